"""Facts that are given beside a graph, and name its entities: false ones, and changes to it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.data.dataset import Dataset
from kgpath.data.readers.content import reading
from kgpath.data.readers.encoding import Facts, with_refuted
from kgpath.data.readers.facts import Options, read_facts
from kgpath.data.readers.folders import facts_file, read_file
from kgpath.data.readers.headers import ROLES, parse_option, recognise
from kgpath.data.readers.tables import frame_table
from kgpath.data.source import Source
from kgpath.support.errors import InputError
from kgpath.support.messages import collected_notices


def read_given(table: Any, columns: str | Sequence[str] | None = None) -> tuple[str, Facts]:
    """What to call a file, a DataFrame or a list of triples, and its facts."""
    options = Options(parse_option(columns, [3, 2]))
    if isinstance(table, str | Path):
        with reading(path := Path(table).expanduser(), "a file"):
            return str(path), read_file(facts_file(path), options)
    if isinstance(table, list | tuple) and all(isinstance(row, list | tuple) and len(row) == 3 for row in table):
        table = pd.DataFrame(table, columns=ROLES)
    if not isinstance(table, pd.DataFrame):
        raise InputError("Facts must be a file, a DataFrame or a list of (head, relation, tail).")
    return "the table", read_facts(frame_table(table), options)


def read_beside(table: Any, graph: Source | Dataset, columns: str | Sequence[str] | None) -> tuple[str, Facts]:
    """The same, with the graph's `columns` if they find its relations. Positions yield to a header that is clear."""
    if columns is not None:
        with suppress(InputError), collected_notices():
            origin, facts = read_given(table, columns)
            by_position = all(part.isdecimal() for part in parse_option(columns, [3, 2]) or ())
            is_overruled = by_position and (recognise(facts.header) or {}).keys() >= set(ROLES)
            if not is_overruled and any(name in graph.relations.ids for name in facts.relation.values):
                return origin, facts
    return read_given(table)


def rejected(facts: Facts) -> Facts:
    """All the rows of a list of rejections; but in a table with a column of verdicts, those that it marks false."""
    return facts if facts.refuted is None else facts.refuted


def with_negatives(source: Source, table: Any, columns: str | Sequence[str] | None) -> Source:
    origin, facts = read_beside(table, source, columns)
    false = rejected(facts)
    refuting = with_refuted(source, origin, false)
    if len(false) and len(refuting.refuted) == len(source.refuted):
        raise InputError(
            f"No row of {origin} names a relation and two entities of the graph. Its first is read as "
            f"{tuple(column[0] for column in false.columns)}. Write head, relation and tail as the graph does."
        )
    return refuting
