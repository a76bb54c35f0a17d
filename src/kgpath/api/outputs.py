"""Checks of where a result is to go, which the command line makes before any work."""

from collections.abc import Iterable
from pathlib import Path

from kgpath.answering import handover
from kgpath.api.run import Run, stored_run
from kgpath.storage.folder import is_run
from kgpath.storage.outputs import check_output


def check_table(path: Path, inputs: Iterable[object], *, of_facts: bool) -> None:
    """Refuse an unknown format, and a file that is a run's or one of the `inputs`. A run's folder is no input."""
    handover.check_path(path, of_facts)
    inputs = [one for one in inputs if isinstance(one, str | Path) and not is_run(Path(one))]
    for file in handover.files_of(path):
        check_output(file, inputs)


def check_file(path: Path, run: Run | None, overwrite: bool, option: str = "out") -> None:
    """Refuse a file that is a run's, or that this run was trained on; and without `overwrite`, one of the user's."""
    handover.check_files(path, stored_run(run).sources if run else (), overwrite, option)
