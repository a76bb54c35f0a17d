"""Columns that say whether a row is true."""

import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np

from kgpath.data.readers.headers import VERDICT_NAMES, VERDICTS, Roles, word
from kgpath.data.readers.table import Table, counted
from kgpath.support.arrays import Mask
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

_WIDEST = 20
_MINUS_ONE = ("(1)", "1-")


def false_rows(table: Table, roles: Roles) -> Mask | None:
    """The rows that a column of verdicts marks false, if there is one."""
    marked = []
    for index in verdict_columns(table, roles.values()):
        column, name = table.column(index), table.header[index] if table.header else ""
        called, negated = repr(name) if table.header else f"column {index + 1}", word(name) == "negated"
        marked.append(rows := column.equals(*(one for one in column.values if _verdict(one) is negated)))
        unclear = column.equals(*(one for one in column.values if _verdict(one) is None and (one or not negated)))
        unclear &= ~table.malformed & ~table.column(roles["head"]).equals("") & ~(column.equals(name) & bool(name))
        if rows.any() and unclear.any():
            row = int(unclear.argmax())
            raise InputError(
                f"In {table.origin}, {called} marks rows as true or false, but is "
                f"{repr(column[row][:40]) if column[row] else 'empty'} in {table.unit} {table.lines[row]}. "
                "Correct it, or delete such rows."
            )
        if rows.any():
            notice(f"Took {counted(rows.sum(), 'row')} of {table.origin} that {called} marks false as negatives.")
    return np.any(marked, axis=0) if marked else None


def verdict_columns(table: Table, taken: Collection[int] = ()) -> list[int]:
    """Those that hold verdicts; or under a fitting name, mostly verdicts and no other number."""
    if table.header:
        named: Iterable[int] = (i for i, name in enumerate(table.header) if word(name) in VERDICT_NAMES)
    else:
        named = range(table.width if 3 < table.width <= _WIDEST else 0)
    found = []
    for index in (index for index in named if index not in taken):
        column = table.column(index).take(~table.malformed)
        if table.header:
            others = [value for value in column.values if value and _verdict(value) is None]
            is_rare = 2 * column.equals(*others).sum() < np.count_nonzero(~column.equals(""))
            fits = is_rare and not any(other.lstrip("-").replace(".", "").isdecimal() for other in others)
        else:
            # Zeros and ones could be anything, and count only in the last column.
            fits = all(not value or _verdict(value) is not None for value in column.values) and any(column.values)
            fits = fits and (index == table.width - 1 or not set(column.values) <= {"", "0", "1", "0.0", "1.0"})
        if fits:
            found.append(index)
    return found


def _verdict(cell: str) -> bool | None:
    cell = unicodedata.normalize("NFKC", cell).lower().replace("\N{MINUS SIGN}", "-")
    with suppress(ValueError):
        return {1.0: True, 0.0: False, -1.0: False}.get(-1 if cell in _MINUS_ONE else float(cell.replace(",", ".")))
    return VERDICTS.get(cell)
