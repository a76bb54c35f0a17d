"""`kgpath.train_seeds`."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kgpath.api.failures import check_finished
from kgpath.api.run import Run
from kgpath.api.training import train_what_can_be
from kgpath.api.training_jobs import TrainingJob, training_cluster
from kgpath.config.resolution import chosen_settings
from kgpath.graph.dataset import Dataset
from kgpath.io.load import load
from kgpath.parallel import check_workers
from kgpath.storage.folder import RunFolder
from kgpath.storage.layout import MANIFEST, is_run
from kgpath.storage.workspace import check_destination
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, WorkerError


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
    reading = ("negatives", "text", "numbers", "merge", "constraints")
    dataset = load(data, **{name: options.pop(name, None) for name in reading})
    folders = {seed: home / f"seed-{seed}" if home else None for seed in seeds}
    reuse = not options.get("overwrite")
    options["relation"] = relation

    runs: dict[int, Run] = {}
    if len(folders) > 1 and options.get("cluster"):
        address = options.pop("cluster")
        check_workers(options.pop("workers", 1), address)
        finished = {seed for seed, folder in folders.items() if reuse and folder and (folder / MANIFEST).is_file()}
        waiting = {seed: folder for seed, folder in folders.items() if seed not in finished}
        runs = _train_on_cluster(address, dataset, waiting, **options)
    for seed, folder in folders.items():
        if seed not in runs:
            runs[seed] = train_what_can_be(dataset, **options, seed=seed, out=folder, _reuse=reuse)
    in_order = [runs[seed] for seed in folders]
    check_finished(in_order)
    return in_order


def _train_on_cluster(
    address: str, data: Dataset, folders: dict[int, Path | None], overwrite: bool = False, **options: Any
) -> dict[int, Run]:
    """The run of each seed. It is saved in that seed's folder as it arrives."""
    for folder in filter(None, folders.values()):
        check_destination(folder, overwrite)
    # A file of settings is read here, since the workers may not have it.
    options["settings"] = chosen_settings(options.pop("config", None), options.get("settings"))
    seeds = list(folders)
    jobs: list[Any] = [TrainingJob(options | {"seed": seed}, returns_files=True) for seed in seeds]
    runs: dict[int, Run] = {}
    with training_cluster(address, data) as pool:
        for position, files in pool.as_completed(jobs):
            if isinstance(files, WorkerError):
                raise files
            seed = seeds[position]
            runs[seed] = _received(files, folders[seed], overwrite)
    return runs


def _received(files: dict[str, bytes], folder: Path | None, overwrite: bool) -> Run:
    scratch = tempfile.TemporaryDirectory(prefix="kgpath-")
    RunFolder(Path(scratch.name), {}).write_files(files)
    run = Run(scratch.name, trust=True, _scratch=scratch)
    if folder is None:
        return run
    run.save(folder, overwrite=overwrite)
    return Run(folder, trust=True)
