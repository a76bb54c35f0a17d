"""What `Run` writes: its tables, its parts for other programs, and copies of itself."""

from pathlib import Path

import pandas as pd

from kgpath.answering.export import exporting, handover
from kgpath.graph.dataset import Dataset
from kgpath.storage.outputs import check_output
from kgpath.storage.stored_run import StoredRun
from kgpath.storage.workspace import check_destination, staged
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.files import write_bytes, writing


def write_table(run: StoredRun, table: pd.DataFrame, path: Path, overwrite: bool) -> None:
    """In the format that the suffix names, but never over the run or its data."""
    handover.check_files(path, run.sources, overwrite, "path")
    handover.write(table, path, run.data)


def write_table_of(data: Dataset, table: pd.DataFrame, path: Path, overwrite: bool, option: str = "out") -> None:
    """The same for a graph that has no run. The user gave the path as `option`."""
    for file in handover.files_of(path):
        check_output(file, inputs=data.files, option=option)
    handover.check_files(path, (), overwrite, option)
    handover.write(table, path, data)


def export(run: StoredRun, vectors: str | Path | None, splits: str | Path | None, overwrite: bool) -> list[Path]:
    """Return the files. None is written until all are known to be allowed."""
    if vectors is None and splits is None:
        raise InputError(f"There is nothing to export. Give {argument('vectors')}, {argument('splits')} or both.")
    split_files = {} if splits is None else exporting.split_files(run, Path(splits).expanduser())
    written = []
    if vectors is not None:
        path = Path(vectors).expanduser()
        handover.check_path(path, of_facts=False)
        handover.check_files(path, run.sources, overwrite, "vectors")
        handover.write(exporting.vector_table(run), path, run.data)
        written.append(path)
    for path, content in split_files.items():
        write_bytes(path, content)
        written.append(path)
    return written


def copy_run(run: StoredRun, destination: Path, overwrite: bool) -> None:
    """Every file is checked as it is copied, and the folder appears whole or not at all."""
    if run.moved:
        raise InputError("A run is saved with the graph it was trained on. Save the run itself, not run.on(graph).")
    check_destination(destination, overwrite)
    with staged(destination, "copy", overwrite) as workspace, writing(destination):
        workspace.folder.copy_files(run.folder, run.folder.checksums)
        workspace.folder.write_manifest(run.manifest)
