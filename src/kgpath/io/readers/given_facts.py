"""Facts that are given beside a graph, and name its entities: false ones, and changes to it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.graph.dataset import Dataset
from kgpath.io.readers.content import reading
from kgpath.io.readers.encoding import Facts, ids_of, with_refuted
from kgpath.io.readers.facts import Options, read_facts
from kgpath.io.readers.folders import facts_file, read_file
from kgpath.io.readers.headers import FACT_ROLES, ROLES, Columns, parse_option, recognise, word
from kgpath.io.readers.tables import frame_table
from kgpath.io.report import RefusalError, reported
from kgpath.io.source import Source
from kgpath.support.errors import InputError
from kgpath.support.messages import collected_notices


def read_given(table: Any, options: Options) -> tuple[str, Facts]:
    """What to call a file, a DataFrame or a list of triples, and its facts."""
    if isinstance(table, list | tuple) and all(isinstance(row, list | tuple) and len(row) == 3 for row in table):
        table = pd.DataFrame(table, columns=ROLES)
    if not isinstance(table, str | Path | pd.DataFrame):
        raise InputError("Facts must be a file, a DataFrame or a list of (head, relation, tail).")
    try:
        with reported():
            if isinstance(table, pd.DataFrame):
                return "the table", read_facts(frame_table(table), options)
            path = Path(table).expanduser()
            with reading(path, "a file"):
                return str(path), read_file(facts_file(path), options)
    except RefusalError as error:
        # `columns` and `sql` describe the graph, so they are no remedy here.
        remedies = [remedy for remedy in error.remedies if remedy.options.keys().isdisjoint(("columns", "sql"))]
        header = "Give it the header head, relation, tail, and `label` above any column that says which rows are true."
        raise RefusalError(error.cause, remedies, error.otherwise if remedies else header) from None


def read_beside(
    table: Any, graph: Source | Dataset, columns: Columns, skip_bad_rows: bool = False
) -> tuple[str, Facts]:
    """The same, with the graph's `columns` if they find its relations. Positions yield to a header that is clear."""
    options = Options(skip_bad_rows=skip_bad_rows, is_partial=True)
    given = {role: name for role, name in parse_option(columns).items() if role in FACT_ROLES}
    if given:
        with suppress(InputError), collected_notices():
            origin, facts = read_given(table, replace(options, columns=given))
            by_position = all(given[role].isdecimal() for role in ROLES if role in given)
            is_overruled = by_position and (recognise(facts.header) or {}).keys() >= set(ROLES)
            if not is_overruled and any(name in graph.relations.ids for name in facts.relation.values):
                return origin, facts
    return read_given(table, options)


def rejected(facts: Facts) -> Facts:
    """All the rows of a list of rejections; but in a table with a column of verdicts, those that it marks false."""
    if facts.refuted is None:
        return facts
    if "label" not in facts.roles and "refuted" in map(word, facts.header):  # which only says what was known before
        return Facts(
            *(true.followed_by(false) for true, false in zip(facts.columns, facts.refuted.columns, strict=True))
        )
    return facts.refuted


def with_negatives(source: Source, table: Any, columns: Columns, skip_bad_rows: bool = False) -> Source:
    """With the table's rejections as false facts. They may name entities that are gone with the facts rejected."""
    origin, facts = read_beside(table, source, columns, skip_bad_rows)
    false = rejected(facts)
    # In a reviewer's download, which has the column `stored`, the last fact of a relation may be gone too.
    is_download = "stored" in facts.header
    if len(false) and not is_download and (ids_of(false.relation, source.relations) < 0).all():
        raise InputError(
            f"No row of {origin} names a relation and two entities of the graph. Its first is read as "
            f"{tuple(column[0] for column in false.columns)}. Write head, relation and tail as the graph does."
        )
    return with_refuted(source, origin, false)
