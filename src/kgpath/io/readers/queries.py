"""The pairs that `score` takes and the queries that `predict` takes."""

from collections.abc import Container, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from kgpath.io.readers import rdf
from kgpath.io.readers.folders import facts_file, read_file
from kgpath.io.reading import Reading
from kgpath.io.roles import headers
from kgpath.io.roles.option import ENDS, IN_ORDER, ROLES, Roles, parse_columns
from kgpath.io.roles.words import word
from kgpath.io.tables.content import suffix_of
from kgpath.io.tables.files import read_table
from kgpath.io.tables.table import Shape, Table
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError

Need = Literal["pairs", "queries"]


def read_queries(
    source: str | Path | pd.DataFrame, reading: Reading, *, need: Need, columns: str | Sequence[str] | None = None
) -> pd.DataFrame:
    """A table of `head`, `relation`, `tail` and `line`. A field that is absent or malformed is ""."""
    if isinstance(source, str | Path):
        source = facts_file(Path(source).expanduser())
        if suffix_of(source) in (*rdf.SUFFIXES, ".cypher"):
            facts = read_file(source, reading)
            source = pd.DataFrame({role: column.tolist() for role, column in zip(ROLES, facts.columns, strict=True)})
    sizes = (2, 3) if need == "pairs" else (1, 2, 3)
    given = parse_columns(columns, sizes)

    def is_header(row: list[str], top: list[list[str]]) -> bool:
        return headers.holds_names(row, given) or _is_header(row, top, need)

    table = read_table(source, Shape(is_header, fields=2, spaced=need == "pairs"), reading)
    if not len(table):
        raise InputError(f"{table.origin} holds no {need}. Give it rows of head and tail.")
    roles = headers.chosen(table, given, reading.report) if given else _roles(table, need, sizes)
    frame = pd.DataFrame({role: [""] * len(table) for role in ROLES})
    for role in roles.keys() & set(ROLES):
        column = table.column(roles[role])
        absent = table.malformed | (column.equals("?") & (need == "queries"))
        frame[role] = np.where(absent, "", np.array(column.tolist(), dtype=object)).tolist()
    return frame.assign(line=table.lines)


def _suffices(roles: Container[str], need: Need) -> bool:
    found = [end in roles for end in ENDS]
    return all(found) if need == "pairs" else any(found)


def _is_header(row: list[str], top: list[list[str]], need: Need) -> bool:
    # One word makes a header only if it is the word itself: "start" or "source" could be an entity.
    words = [word(cell) for cell in row if cell]
    return headers.names_facts(row, top) or _suffices(words, need) or (need, words) == ("queries", ["entity"])


def _roles(table: Table, need: Need, sizes: Sequence[int]) -> Roles:
    named = headers.recognise(table.header or [])
    if named is not None:
        if _suffices(named, need):
            return named
        # An empty column of a query is the one asked for, but that of a pair is a stray separator.
        columns = headers.data_columns(table, 2 if need == "pairs" else 3)
        if len(columns) in sizes:
            roles = dict(zip(IN_ORDER[len(columns)], columns, strict=True))
            if named.items() <= roles.items():
                return roles
    raise InputError(
        f"Cannot tell the head and the tail among the columns of {table.origin}: {table.listing()}. "
        f"Give it the header `head,tail` or `head,relation,tail`, or choose with {argument('columns')}."
    )
