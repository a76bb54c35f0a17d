"""Columns that say whether a row is true."""

from collections.abc import Collection, Iterable

import numpy as np

from kgpath.data.readers.headers import VERDICT_NAMES, VERDICTS, Roles, word
from kgpath.data.readers.table import Table, counted
from kgpath.support.arrays import Mask
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

_BITS = {"0", "0.0", "1", "1.0"}
_WIDEST = 20


def false_rows(table: Table, roles: Roles) -> Mask | None:
    """The rows that a column of verdicts marks false, if there is one."""
    marked = []
    for index in verdict_columns(table, roles.values()):
        column, name = table.column(index), table.header[index] if table.header else ""
        is_false = word(name) == "negated"
        marked.append(rows := column.equals(*(one for one in column.values if VERDICTS.get(one.lower()) is is_false)))
        called = repr(name) if table.header else f"column {index + 1}"
        unmarked = column.equals("") & ~table.malformed & ~table.column(roles["head"]).equals("")
        if rows.any() and unmarked.any() and not is_false:
            raise InputError(
                f"In {table.origin}, {called} marks rows as true or false, but is empty in {table.unit} "
                f"{table.lines[unmarked.argmax()]}. Fill it in, or delete such rows."
            )
        if rows.any():
            notice(f"Took {counted(rows.sum(), 'row')} of {table.origin} that {called} marks false as negatives.")
    return np.any(marked, axis=0) if marked else None


def verdict_columns(table: Table, taken: Collection[int] = ()) -> list[int]:
    """Without a header, 0 and 1 could be anything, and count only in the last column."""
    if table.header:
        named: Iterable[int] = (i for i, name in enumerate(table.header) if word(name) in VERDICT_NAMES)
    else:
        named = range(table.width if 3 < table.width <= _WIDEST else 0)
    found = []
    for index in (index for index in named if index not in taken):
        values = {value.lower() for value in table.column(index).take(~table.malformed).values} - {""}
        if values and values <= VERDICTS.keys() and (table.header or index == table.width - 1 or values - _BITS):
            found.append(index)
    return found
