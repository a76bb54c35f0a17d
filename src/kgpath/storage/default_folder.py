"""Where a run goes if no folder is given. Two graphs never share one."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from kgpath.graph.dataset import Dataset
from kgpath.storage.folder import RunFolder
from kgpath.storage.layout import MANIFEST, is_run
from kgpath.storage.same_graph import continues
from kgpath.storage.workspace import numbered, partial_of, unfinished_graph
from kgpath.support.errors import InputError

_LONGEST_NAME = 60
"""In characters. At up to four bytes each, a name stays within the 255 bytes that file systems allow."""


def default_folder(data: Dataset, relations: Sequence[str] = (), *, seeds: bool = False, reuse: bool = False) -> Path:
    """A folder under `runs/`, named after the relations as they were typed, or else after the graph.

    It is the one with this graph's unfinished work; with `reuse`, else one with its finished work; or else a new one.
    """
    words = [Path(data.name).name.partition(".")[0]] if list(relations) in ([], ["all"]) else list(relations)
    if seeds:
        words.append("seeds")
    name = re.sub(r"[\W_]+", "-", "-".join(words).lower())[-_LONGEST_NAME:].strip("-") or "run"
    names = {path.name.removesuffix(".partial") for path in Path("runs").glob(f"{name}*")}
    taken = [Path("runs", other) for other in names if re.fullmatch(rf"{name}(-\d+)?", other)]
    is_of_graph = _holds_seeds_of if seeds else _belongs_to
    # What is unfinished comes first, so that repeating a command resumes it.
    for folder in sorted(taken, key=lambda folder: (not partial_of(folder).exists(), len(folder.name), folder.name)):
        if (reuse or not folder.exists()) and is_of_graph(folder, data):
            return folder
    return next(folder for folder in numbered(Path("runs", name)) if not is_taken(folder))


def is_taken(folder: Path) -> bool:
    return folder.exists() or partial_of(folder).exists()


def _holds_seeds_of(folder: Path, data: Dataset) -> bool:
    runs = {path.with_suffix("") for path in folder.glob("seed-*")}
    return folder.is_dir() and not is_run(folder) and all(_belongs_to(run, data) for run in runs)


def _belongs_to(folder: Path, data: Dataset) -> bool:
    """Whether all the work in and beside the folder, finished or not, is on this graph."""
    if partial_of(folder).exists() and unfinished_graph(folder) != data.links_fingerprint:
        return False
    return not folder.exists() or ((folder / MANIFEST).is_file() and _was_trained_on(folder, data))


def _was_trained_on(run: Path, data: Dataset) -> bool:
    """Whether the run's data came from the same place as `data`, which still has most of its facts."""
    try:
        folder, manifest = RunFolder.open(run)
        # The working folder holds `runs/`, so a relative path means what it meant then.
        if os.path.realpath(manifest.data.name) != os.path.realpath(data.name):
            return False
        trained = folder.read_data()
    except InputError:
        return False
    return continues(data, trained)
