"""`kgpath.train_seeds`."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from kgpath.api.failures import check_finished
from kgpath.api.remote import training_cluster
from kgpath.api.run import Run
from kgpath.api.training import train_what_can_be
from kgpath.config.resolution import chosen_settings
from kgpath.graph.dataset import Dataset
from kgpath.io.load import load
from kgpath.storage.folder import MANIFEST, RunFolder, is_run
from kgpath.storage.workspace import check_destination
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, WorkerError
from kgpath.training.dispatch import check_pool


def train_seeds(
    data: Any,
    relation: str | Sequence[str] | None = None,
    *,
    seeds: Sequence[int],
    out: str | Path | None = None,
    **options: Any,
) -> list[Run]:
    """`train` with each seed, on one split, into the folders `out/seed-N`. The same call resumes.

    With a `cluster`, each seed is one worker's job. A run that ends without some relations stops no other seed:
    the error comes last, and its `runs` holds them all.
    """
    home = None if out is None else Path(out).expanduser()
    if home and (is_run(home) or home.is_file()):
        raise InputError(f"{out} is taken, and cannot hold a run for each seed. Choose another {argument('out')}.")
    dataset = load(data, **{name: options.pop(name, None) for name in ("negatives", "text", "numbers")})
    folders, reuse = {seed: home and home / f"seed-{seed}" for seed in seeds}, not options.get("overwrite")
    runs: dict[int, Run] = {}
    if len(folders) > 1 and (address := options.pop("cluster", None)):
        check_pool(options.pop("workers", 1), address)
        waiting = {seed: own for seed, own in folders.items() if not (reuse and own and (own / MANIFEST).is_file())}
        runs = dict(_on_cluster(address, dataset, waiting, options | {"relation": relation}))
    finished = [
        runs.get(seed) or train_what_can_be(dataset, relation=relation, **options, seed=seed, out=folder, _reuse=reuse)
        for seed, folder in folders.items()
    ]
    check_finished(finished)
    return finished


def _on_cluster(
    address: str, data: Dataset, folders: dict[int, Path | None], options: dict[str, Any]
) -> Iterator[tuple[int, Run]]:
    """Each run is saved as it arrives."""
    overwrite, seeds = bool(options.pop("overwrite", False)), list(folders)
    for destination in filter(None, folders.values()):
        check_destination(destination, overwrite)
    # A file of settings is read here, since the workers may not have it.
    options["settings"] = chosen_settings(options.pop("config", None), options.get("settings"))
    with training_cluster(address, data) as cluster:
        for position, files in cluster.results([(options | {"seed": seed}, True) for seed in seeds]):
            if isinstance(files, WorkerError):
                raise files
            scratch = tempfile.TemporaryDirectory(prefix="kgpath-")
            RunFolder(Path(scratch.name), {}).write_files(files)
            run = Run(scratch.name, trust=True, _scratch=scratch)
            if folder := folders[seeds[position]]:
                run.save(folder, overwrite=overwrite)
                run = Run(folder, trust=True)
            yield seeds[position], run
