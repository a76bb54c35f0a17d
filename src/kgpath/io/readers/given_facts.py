"""Facts that are given beside a graph, and name its entities: false ones, and changes to it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.graph.names import Names
from kgpath.io.readers.fact_tables import read_facts
from kgpath.io.readers.folders import facts_file, read_file
from kgpath.io.readers.named_facts import NamedFacts, ids_of
from kgpath.io.readers.numbering import with_refuted
from kgpath.io.reading import Reading
from kgpath.io.remedies import RefusalError
from kgpath.io.report import Report
from kgpath.io.roles.headers import recognise
from kgpath.io.roles.option import ROLES
from kgpath.io.roles.words import word
from kgpath.io.source import Source
from kgpath.io.tables.content import parsing
from kgpath.io.tables.frames import frame_table
from kgpath.support.errors import InputError
from kgpath.support.messages import collected_notices

_TUPLES = {3: ROLES, 4: (*ROLES, "time"), 5: (*ROLES, "start", "end")}
"""What the items of a tuple are, by its length."""


def read_beside(table: Any, relations: Names, reading: Reading) -> tuple[str, NamedFacts]:
    """What to call a file, a DataFrame or a list of triples, and its facts.

    The graph's own columns apply if they find its `relations`. Positions yield to a header that is clear.
    """
    given = reading.fact_columns
    reading = replace(reading, columns={}, sql=None, is_partial=True, report=Report())
    if given:
        with suppress(InputError), collected_notices():
            origin, facts = _read_given(table, reading.with_columns(given))
            is_by_position = all(given[role].isdecimal() for role in ROLES if role in given)
            is_overruled = is_by_position and (recognise(facts.header) or {}).keys() >= set(ROLES)
            if not is_overruled and any(
                name in relations.ids or name in relations.inverses for name in facts.relation.values
            ):
                return origin, facts
    return _read_given(table, reading)


def rejected(facts: NamedFacts) -> NamedFacts:
    """All the rows of a list of rejections; but in a table with a column of verdicts, those that it marks false."""
    if facts.refuted is None:
        return facts
    if "label" not in facts.roles and "refuted" in map(word, facts.header):  # which only says what was known before
        return facts.followed_by(facts.refuted)
    return facts.refuted


def with_negatives(source: Source, table: Any, reading: Reading) -> Source:
    """With the table's rejections as false facts. They may name entities that are gone with the facts rejected."""
    origin, facts = read_beside(table, source.relations, reading)
    false = rejected(facts)
    # In a reviewer's download, which has the column `stored`, the last fact of a relation may be gone too.
    is_download = "stored" in facts.header
    if len(false) and not is_download and (ids_of(false.relation, source.relations) < 0).all():
        raise InputError(
            f"No row of {origin} names a relation and two entities of the graph. Its first is read as {false[0]}. "
            "Write head, relation and tail as the graph does."
        )
    return with_refuted(source, origin, false)


def _read_given(table: Any, reading: Reading) -> tuple[str, NamedFacts]:
    if isinstance(table, list | tuple) and all(isinstance(row, list | tuple) and len(row) in _TUPLES for row in table):
        rows = [dict(zip(_TUPLES[len(row)], row, strict=True)) for row in table]
        table = pd.DataFrame(rows, dtype=object) if rows else pd.DataFrame(columns=ROLES)
    if not isinstance(table, str | Path | pd.DataFrame):
        raise InputError(
            "Facts must be a file, a DataFrame or a list of (head, relation, tail). Each may go on with a time, or "
            "with a start and an end."
        )
    try:
        if isinstance(table, pd.DataFrame):
            return "the table", read_facts(frame_table(table), reading)
        path = Path(table).expanduser()
        with parsing(path, "a file"):
            return str(path), read_file(facts_file(path), reading)
    except RefusalError as error:
        # `columns` and `sql` describe the graph, so they are no remedy here.
        remedies = [remedy for remedy in error.remedies if remedy.options.keys().isdisjoint(("columns", "sql"))]
        header = (
            "Give it the header head, relation, tail, and `label` above any column that says which rows are true. "
            "Dates go under `time`, or `start` and `end`, as 2009-06-30."
        )
        raise RefusalError(error.cause, remedies, error.otherwise if remedies else header) from None
