"""A run as what the jobs of `complete` and `audit` share."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from kgpath.graph.dataset import Dataset
from kgpath.parallel.pool import Unpack
from kgpath.storage.folder import RunFolder
from kgpath.storage.stored_run import StoredRun


def pack_run(run: StoredRun) -> Unpack[StoredRun]:
    """A worker is sent the run's files, and the graph that the run was moved to, if any."""
    moved_to = replace(run.data) if run.moved else None  # the copy has none of the graphs that were built
    return partial(_unpack_run, run.folder.read_whole(), run.trusted, moved_to)


def _unpack_run(files: dict[str, bytes], trusted: bool, moved_to: Dataset | None, home: Path) -> StoredRun:
    RunFolder(home, {}).write_files(files)
    run = StoredRun(home, trusted)
    return run if moved_to is None else run.working_on(moved_to, is_encoded=True)
