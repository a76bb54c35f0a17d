"""What `Run` writes: its tables, its parts for other programs, and copies of itself."""

import shlex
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


def export(
    run: StoredRun, out: str | Path | None, vectors: str | Path | None, splits: str | Path | None, overwrite: bool
) -> list[Path]:
    """Return the files. None is written until all are known to be allowed."""
    if out is None and vectors is None and splits is None:
        options = f"{argument('out')}, {argument('vectors')} or {argument('splits')}"
        raise InputError(f"There is nothing to export. Give {options}.")
    split_files = {} if splits is None else exporting.split_files(run, Path(splits).expanduser())
    tables = {}
    for option, given, make_table in (("out", out, _reviewed_graph), ("vectors", vectors, exporting.vector_table)):
        if given is None:
            continue
        path = Path(given).expanduser()
        if path in tables:
            raise InputError(f"{path} cannot hold both the graph and the vectors. Give each a file of its own.")
        handover.check_path(path, of_facts=option == "out")
        handover.check_files(path, run.sources, overwrite, option)
        tables[path] = make_table(run)
    for path, table in tables.items():
        handover.write(table, path, run.data)
    for path, content in split_files.items():
        write_bytes(path, content)
    return [*tables, *split_files]


def _reviewed_graph(run: StoredRun) -> pd.DataFrame:
    """All of the run's facts, with the accepted ones and without the rejected ones."""
    from kgpath.answering.export.downloads import decided_facts  # the readers are slow to import
    from kgpath.storage.reviews import decisions_now, default_reviews

    reviews = default_reviews(run.folder.path)
    if not reviews.is_file():
        return decided_facts(run.data, [], "graph")
    with decisions_now(reviews, run.data, run.folder.path) as decisions:
        if any(pair.verdict == "accepted" for pair in decisions.on_pairs()):
            raise InputError(
                "Some duplicates were accepted but are not merged yet. "
                f"Run `kgpath update {shlex.quote(str(run.folder.path))}` first."
            )
        return decided_facts(run.data, decisions.last_words().on_facts, "graph")


def copy_run(run: StoredRun, destination: Path, overwrite: bool) -> None:
    """Every file is checked as it is copied, and the folder appears whole or not at all."""
    if run.moved:
        raise InputError("A run is saved with the graph it was trained on. Save the run itself, not run.on(graph).")
    check_destination(destination, overwrite)
    with staged(destination, "copy", overwrite) as workspace, writing(destination):
        workspace.folder.copy_files(run.folder, run.folder.checksums)
        workspace.folder.write_manifest(run.manifest)
