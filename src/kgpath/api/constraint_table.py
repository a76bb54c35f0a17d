"""A graph's constraints as a table, and in a file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from kgpath.answering.constraint_rows import CONSTRAINT_COLUMNS, constraint_row, found_constraints, minable_graph
from kgpath.answering.export import handover
from kgpath.answering.presentation.display import AnswerTable
from kgpath.answering.presentation.plain_text import fact_text
from kgpath.graph.constraints.constraint import BACKWARDS
from kgpath.graph.constraints.entity_types import entity_types
from kgpath.graph.dataset import Dataset
from kgpath.io import export
from kgpath.io.report import counted
from kgpath.storage.outputs import check_output, note_output
from kgpath.support.arguments import argument, listed
from kgpath.support.errors import InputError
from kgpath.support.files import write_bytes
from kgpath.support.messages import notice

_SHAPES = ".ttl"
_SUFFIXES = (_SHAPES, *export.SUFFIXES, handover.WORKBOOK)


def constraints_of(
    data: Dataset,
    relation: str | Sequence[str] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    sources: Sequence[str] = (),
) -> pd.DataFrame:
    """The table of `kgpath.constraints`. `out` is never one of the data's files, or of its run's `sources`."""
    path = checked_out(out)
    if path:
        check_output(path, inputs=data.files)
        handover.check_files(path, sources, overwrite, "out")
    relations = _relations(data, listed(relation))
    found = found_constraints(data, relations)
    table = AnswerTable([constraint_row(data, checked, relations) for checked in found], columns=CONSTRAINT_COLUMNS)
    table["most"] = table["most"].astype("Int64")
    _note_limits(data)
    if path and path.suffix.lower() == _SHAPES:
        from kgpath.io.shapes import shapes_text

        found = [checked for checked in found if checked.constraint.kind != BACKWARDS]  # no shape can say that
        write_bytes(path, shapes_text(minable_graph(data), found).encode())
        note_output(path)
    elif path:
        handover.write(_readable(table) if path.suffix.lower() == handover.WORKBOOK else table, path, data)
    if path:
        notice(f"Wrote {counted(len(found), 'constraint')} to {out}.")
    return table


def checked_out(out: str | Path | None) -> Path | None:
    """The path, if its format can be written."""
    if out is None:
        return None
    path = Path(out).expanduser()
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"Cannot tell the format of {out}. End its name in {_SHAPES} for SHACL shapes, "
            f"or for a table in one of {', '.join(_SUFFIXES[1:])}."
        )
    handover.check_path(path)
    return path


def _relations(data: Dataset, names: list[str]) -> list[int] | None:
    """Their ids, or None for all."""
    if not names or any(str(name).lower() == "all" and name not in data.relations.ids for name in names):
        return None
    return sorted({data.relations.find_directed(name) >> 1 for name in names})


def _note_limits(data: Dataset) -> None:
    graph = minable_graph(data)
    held_out = len(data.facts) - graph.num_edges // 2
    if data.timeline is not None:
        held_out = int(np.sum(~graph.has(data.facts * np.array([1, 2, 1]))))  # the graph has more: its history
    if held_out > 0:
        notice(f"The {counted(held_out, 'fact')} that the data holds out are neither mined nor checked.")
    if not entity_types(graph).members.nnz:
        notice(f"The entities have no types, so nothing is mined about types. Supply them with {argument('names')}.")


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """Facts and types as lines of text, in place of the lists that programs read."""
    lines = {column: table[column].map("\n".join) for column in ("types", "head_types", "tail_types")}
    violations = table["violations"].map(lambda facts: "\n".join(map(fact_text, facts)))
    return table.assign(violations=violations, **lines)
