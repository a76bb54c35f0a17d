"""Where a command's result may go. The command line checks that before any work."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from kgpath.answering.export import handover
from kgpath.api.run import Run, stored_run
from kgpath.graph.dataset import Dataset
from kgpath.storage.default_folder import default_folder, is_taken
from kgpath.storage.layout import is_run
from kgpath.storage.outputs import check_output, note_output
from kgpath.support.files import write_bytes


def check_table(path: Path, inputs: Iterable[object], *, of_facts: bool, of_pairs: bool = False) -> None:
    """Refuse an unknown format, and a file that is a run's or one of the `inputs`. A run's folder is no input."""
    handover.check_path(path, of_facts, of_pairs)
    files = [given for given in inputs if isinstance(given, str | Path) and not is_run(Path(given))]
    for file in handover.files_of(path):
        check_output(file, files)


def check_file(path: Path, run: Run | None, overwrite: bool, option: str = "out") -> None:
    """Refuse a file that is a run's, or that this run was trained on; and without `overwrite`, one of the user's."""
    handover.check_files(path, stored_run(run).sources if run else (), overwrite, option)


def default_run_folder(data: Dataset, relations: Sequence[str], for_seeds: bool, overwrite: bool) -> tuple[Path, bool]:
    """Where `kgpath train` saves without `--out`, and whether it may overwrite what it finds there."""
    folder = default_folder(data, relations, seeds=for_seeds, reuse=overwrite or for_seeds)
    return folder, overwrite and is_taken(folder)  # another command may fill a free folder first


def write_text(path: Path, text: str) -> None:
    """Write a file that has passed `check_file`, so that a later result may replace it."""
    write_bytes(path, text.encode())
    note_output(path)
