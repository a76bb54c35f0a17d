"""Which entities satisfy a condition. It runs in the sandbox of `--sql`, and so can reach no file and no network.

An entity may have several values in a column, as it may have several types. A comparison then holds if it does for
one of them, and a negative one if it does for all. So `type = 'City' AND type = 'Port'` asks for both types, and
`type != 'City'` for no such type.
"""

import re
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.io.conditions import syntax
from kgpath.io.conditions.syntax import Node
from kgpath.io.tables.sql import identifier, reason_of, sandbox
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, closest, quoted

_ENTITY = identifier("(entity)")
_CONJUNCTIONS = {"CONJUNCTION_AND": pc.and_kleene, "CONJUNCTION_OR": pc.or_kleene}
_QUOTES = "\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}“”„\N{ACUTE ACCENT}"

_COLUMNS_NAMED = 20
"""In a message."""


class Outcome(NamedTuple):
    """What a condition makes of N entities.

    Attributes:
        holds: Which satisfy it, `[N]`.
        is_open: For which it is neither true nor false, since they lack a value, `[N]`.
        columns: Those that it reads.
        texts: Its constants that are text.
    """

    holds: np.ndarray
    is_open: np.ndarray
    columns: list[str]
    texts: list[str]


def may_name(expression: str, column: str) -> bool:
    """True of every column that the expression names, and of few others. It takes no parsing."""
    spelling = column.lower().replace('"', '""')
    return spelling in expression.lower() and bool(
        re.search(rf"(?<!\w){re.escape(spelling)}(?!\w)", expression.lower())
    )


def evaluate(expression: str, columns: Mapping[str, pa.Table], known: Sequence[str], count: int) -> Outcome:
    """The outcome for `count` entities.

    Args:
        columns: Those that the expression `may_name`, each as rows of `entity` and `value`.
        known: The names of all columns, for a message.
    """
    import duckdb

    try:
        with sandbox("the entities") as connection:
            tree = syntax.parsed(connection, expression)
            tester = _Tester(connection, columns, count)
            syntax.compare_years(connection, tree, tester.dates)
            try:
                truth = tester.truth(tree)
            except (duckdb.BinderException, duckdb.CatalogException, duckdb.ConversionException) as error:
                raise _refusal(error, tree, tester, known) from None
    except (duckdb.Error, UnicodeError) as error:
        raise InputError(f"{argument('where')} failed: {reason_of(error)}. Correct it.") from None
    except RecursionError:
        raise InputError(f"{argument('where')} is nested too deeply. Use IN for a list of values.") from None
    read = tester.read_by(tree)
    if not read:
        raise InputError(
            f"{argument('where')} names no attribute. Single quotes make text, so leave them off a name, as in "
            f"{syntax.EXAMPLE}. {_listing(known)}"
        )
    holds = truth.fill_null(False).to_numpy(zero_copy_only=False)
    return Outcome(holds, truth.is_null().to_numpy(zero_copy_only=False), read, syntax.texts_in(tree))


class _Tester:
    """Tests conditions on columns, whose names it takes in any case.

    Attributes:
        dates: The names of the columns of dates, in lower case.
    """

    def __init__(self, connection: Any, columns: Mapping[str, pa.Table], count: int) -> None:
        self._connection = connection
        self._count = count
        self.columns = columns
        self.names = {name.lower(): name for name in columns}
        self.dates = {name.lower() for name, rows in columns.items() if pa.types.is_date(rows["value"].type)}
        self._several = {
            name for name, rows in columns.items() if pc.count_distinct(rows["entity"]).as_py() < len(rows)
        }
        self._tables = {name: f"column{position}" for position, name in enumerate(columns)}
        for name, rows in columns.items():
            connection.register(self._tables[name], rows)

    def read_by(self, tree: Node) -> list[str]:
        """The columns that it names."""
        names = (syntax.column_name(node).lower() for node in syntax.nodes(tree))
        return list(dict.fromkeys(self.names[name] for name in names if name in self.names))

    def truth(self, tree: Node) -> pa.ChunkedArray:
        """For each entity: true, false, or null if it lacks a value that would decide."""
        read = self.read_by(tree)
        if self._several.intersection(read):
            if tree["type"] == "OPERATOR_NOT":
                return pc.invert(self.truth(tree["children"][0]))
            if tree["type"] in _CONJUNCTIONS:
                return reduce(_CONJUNCTIONS[tree["type"]], map(self.truth, tree["children"]))
        over_values = "bool_and" if syntax.is_negative(tree) else "bool_or"
        joins = [
            f"LEFT JOIN {self._tables[name]} AS t{at}({_ENTITY}, {identifier(name)}) USING ({_ENTITY})"
            for at, name in enumerate(read)
        ]
        query = (
            f"SELECT {over_values}(CAST({syntax.as_sql(self._connection, tree)} AS BOOLEAN)) "
            f"FROM range({self._count}) AS entities({_ENTITY}) {' '.join(joins)} GROUP BY {_ENTITY} ORDER BY {_ENTITY}"
        )
        return self._connection.sql(query).to_arrow_table().column(0)


def _refusal(error: Exception, tree: Node, tester: _Tester, known: Sequence[str]) -> InputError:
    """Why DuckDB could not apply the condition to the columns, in the user's terms."""
    names = [syntax.column_name(node) for node in syntax.nodes(tree) if node["class"] == "COLUMN_REF"]
    unknown = [name for name in names if name.lower() not in tester.names]
    blamed = [name for name in unknown if f'"{name.split(".")[0]}"' in str(error)]
    if blamed:
        as_text = blamed[0].strip(_QUOTES).replace("'", "''")[:80]
        is_value = blamed[0] in syntax.names_compared_with(tree)
        advice = f"If that is a value, put it in plain single quotes: '{as_text}'. " if is_value else ""
        return InputError(
            f"{argument('where')} names {quoted(blamed[:1])}, which is no attribute or relation. "
            f"{advice}{_listing(known, blamed[0])}"
        )
    reason = reason_of(error).partition(" Candidate ")[0].partition(" Error: ")[2].rstrip(".")
    kinds = [f"{name!r} {_kind_of(name, tester.columns[name])}." for name in tester.read_by(tree)]
    is_of_kinds = kinds and re.search("Conversion Error|cast", str(error))
    advice = " ".join(kinds) if is_of_kinds else f"It takes a condition in DuckDB's SQL, such as {syntax.EXAMPLE}."
    return InputError(f"{argument('where')} failed: {reason}{'' if reason.endswith('?') else '.'} {advice}")


def _kind_of(name: str, rows: pa.Table) -> str:
    """What a column holds, and how it is compared."""
    if pa.types.is_date(rows["value"].type):
        return "holds dates: compare it with a year such as 1990, or in quotes with '1990-12-31'"
    if pa.types.is_floating(rows["value"].type):
        return "holds numbers: compare it with one such as 1234.5"
    return f"holds text: compare it with text in single quotes, or as a number by TRY_CAST({spelled(name)} AS DOUBLE)"


def spelled(name: str) -> str:
    """A column's name as a user would write it in SQL."""
    return name if name.isidentifier() else identifier(name)


def _listing(known: Sequence[str], meant: str = "") -> str:
    """The columns; of many, those that are most like the one that was `meant`."""
    if len(known) <= _COLUMNS_NAMED:
        return f"It can use {', '.join(map(spelled, known))}."
    named = closest(meant, known, _COLUMNS_NAMED // 2) if meant else known[:_COLUMNS_NAMED]
    return f"It can use {', '.join(map(spelled, named))} and {len(known) - len(named):,} others."
