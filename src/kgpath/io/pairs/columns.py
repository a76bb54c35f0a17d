"""What the columns of a table of pairs mean.

first, second          the one to keep and the other, or a header of `_KEPT` and one of `_MERGED`
first_id, second_id    they decide where they are filled
verdict                which rows are merged. An empty cell is undecided. Without the column, all are merged.
inverse                whether the second relation's facts are turned round
of                     entities or relations, for names that are both
probability            it selects nothing
"""

from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np

from kgpath.io.pairs.decided import End, NamedPairs
from kgpath.io.roles.words import VERDICT_NAMES, VERDICTS, are_twins, is_measure, word
from kgpath.io.tables.column import Column
from kgpath.io.tables.table import TOO_LONG, Shape, Table
from kgpath.numerics.arrays import Ints, Mask
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice

_KEPT = (
    *("first", "keep", "kept", "canonical", "canonicalname", "preferred", "preferredname", "master", "main"),
    *("primary", "original", "new", "newname", "to", "into", "mergeinto", "mergedinto", "duplicateof", "target"),
)
_MERGED = (
    *("second", "alias", "aliases", "synonym", "variant", "duplicate", "drop", "merge", "merged"),
    *("old", "oldname", "from", "source"),
)
_EITHER = ("entity", "relation", "name", "id", "node", "left", "right", "a", "b", "other", "same", "sameas")
_VERDICT_NAMES = (
    *VERDICT_NAMES,
    *("decision", "decided", "accept", "accepted", "approve", "approved", "confirmed", "status", "ok", "review"),
    *("merge", "same", "issame", "match", "ismatch", "duplicate", "isduplicate"),
)
_OF_FACTS = ({"head", "tail"}, {"subject", "object"})
_KNOWN = {*_KEPT, *_MERGED, *_EITHER, *_VERDICT_NAMES}.union(*_OF_FACTS)

# A spreadsheet saves its truth values in the user's language.
_TRUE = ("y", "t", "wahr", "vrai", "verdadero", "vero", "waar", "ja", "oui")
_FALSE = ("n", "f", "falsch", "faux", "falso", "onwaar", "nein", "non")
_TRUTHS = VERDICTS | dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
_ACCEPTING = (
    "accepted",
    "accept",
    "approved",
    "ok",
    "same",
    "merge",
    "match",
    "\N{CHECK MARK}",
    "\N{HEAVY CHECK MARK}",
)
_REJECTING = ("rejected", "reject", "different", "distinct", "\N{BALLOT X}", "\N{CROSS MARK}")
_DECISIONS = _TRUTHS | dict.fromkeys(_ACCEPTING, True) | dict.fromkeys(_REJECTING, False)
_MARKS = {*_DECISIONS, "x", "*", "+", "wrong", "right", "correct", "incorrect", "skip", "keep", "delete", "remove"}
_KINDS = {"entities": "entity", "entity": "entity", "relations": "relation", "relation": "relation", "": ""}

_HEADER = "Give it the header first, second, and `verdict` above any column that says which rows to merge."


def pairs_shape(is_name: Callable[[str], bool]) -> Shape:
    """A header is the first full row, if it has the usual words. Those may be names in the graph, which `is_name`."""

    def is_header(row: list[str], top: list[list[str]]) -> bool:
        words = [word(cell) for cell in row if cell]
        if {"first", "second"} <= set(words) or {"firstid", "secondid"} <= set(words):
            return True
        first_full = next((other for other in top if sum(map(bool, other)) > 1), row)
        if row != first_full or len(words) < 2 or any(map(is_name, row)):
            return False
        return are_twins(*words[:2]) or not _KNOWN.isdisjoint(words)

    return Shape(is_header, fields=2)


def table_pairs(table: Table) -> NamedPairs:
    """The table's rows. None is ever skipped, since it may be a rejection."""
    for fault, rows in table.faults.items():
        if rows.any():
            remedy = _HEADER if fault.startswith(TOO_LONG) else "Correct it."
            raise InputError(f"In {table.origin}, {table.unit} {table.lines[rows][0]} {fault}. {remedy}")
    roles = _roles(table) if len(table) else {}
    blank = Column.constant("", len(table))
    columns = {role: table.column(index) for role, index in roles.items()}
    first = End(columns.get("first", blank), columns.get("firstid", blank))
    second = End(columns.get("second", blank), columns.get("secondid", blank))
    lacks_first, lacks_second = (end.names.equals("") & end.ids.equals("") for end in (first, second))
    if (lacks_first & lacks_second).any():
        return table_pairs(table.take(np.flatnonzero(~(lacks_first & lacks_second))))
    if (lacks_first | lacks_second).any():
        line = table.lines[lacks_first | lacks_second][0]
        raise InputError(f"In {table.origin}, {table.unit} {line} has only one name. Give each row two, or delete it.")

    verdicts = np.ones(len(table), np.int64)
    if "verdict" in roles:
        verdicts = _decoded(table, roles["verdict"], _DECISIONS, "accepted or rejected, or leave it empty")
    inverse = np.full(len(table), -1)
    if "inverse" in roles:
        inverse = _decoded(table, roles["inverse"], _TRUTHS, "true or false")
    # `duplicates` writes ids, and for relations alone the column `inverse`.
    usual_kinds = Column(["entity" if "firstid" in roles else "", "relation"], (inverse >= 0).astype(np.int64))
    kinds = _kinds(table, roles["of"]) if "of" in roles else blank
    is_unlikely = columns.get("probability", blank).where(_is_under_half)
    return NamedPairs(
        table.origin, table.unit, table.lines, first, second, verdicts, inverse == 1, kinds, usual_kinds, is_unlikely
    )


def _roles(table: Table) -> dict[str, int]:
    """The position of each column that has a meaning. One that may have another is refused."""
    words = {index: word(table.heading(index)) for index in range(table.width)}
    if any(names <= set(words.values()) for names in _OF_FACTS):
        raise InputError(
            f"{table.origin} looks like facts: {table.listing()}. "
            "If they are pairs to merge, head their columns first and second."
        )
    exact = ("first", "second", "firstid", "secondid", "probability", "inverse", "of", "for", "against")
    roles = {name: index for index, name in words.items() if name in exact}
    others = [index for index in words if index not in roles.values() and _holds_data(table, index)]
    if not ({"first", "firstid"} & roles.keys() and {"second", "secondid"} & roles.keys()):
        candidates = sorted([*others, *(roles.pop(name) for name in exact[:4] if name in roles)])
        roles["first"], roles["second"] = _ends(table, candidates)
        others = [index for index in candidates if index not in roles.values()]

    verdicts = [index for index in words if words[index] in _VERDICT_NAMES and index not in roles.values()]
    if not table.header and len(others) == 1 and _holds_decisions(table.column(others[0])):
        verdicts = others
    filled = [index for index in verdicts if index in others]
    if len(filled) > 1:
        names = quoted(map(table.heading, filled))
        raise InputError(f"Several columns of {table.origin} may say which rows to merge: {names}. Keep one.")
    if verdicts:
        roles["verdict"] = (filled or verdicts)[0]
    _check_ignored(table, [index for index in others if index not in verdicts])
    roles.pop("for", None)
    roles.pop("against", None)
    return roles


def _check_ignored(table: Table, columns: list[int]) -> None:
    """Refuse a column without a role that may hold verdicts, and name the others."""
    if columns and not table.header:
        raise InputError(f"{table.origin} has more than two columns: {table.listing()}. {_HEADER}")
    called = {index: repr(table.heading(index)) if table.heading(index) else f"column {index + 1}" for index in columns}
    for index in columns:
        if not is_measure(table.heading(index)) and _holds_marks(table.column(index)):
            raise InputError(
                f"In {table.origin}, {called[index]} may say which rows to merge. "
                "If it does, give it the header `verdict` and the words accepted and rejected. If not, delete it."
            )
    if columns:
        notice(f"These columns of {table.origin} have no say in what is merged: {', '.join(called.values())}.")


def _ends(table: Table, columns: list[int]) -> tuple[int, int]:
    """Of some columns, the one with the names to keep and the one with the others."""
    words = {index: word(table.heading(index)) for index in columns}
    kept = [index for index in columns if words[index] in _KEPT and not _holds_marks(table.column(index))]
    merged = [index for index in columns if words[index] in _MERGED and not _holds_marks(table.column(index))]
    if kept and merged:
        return kept[0], merged[0]
    if len(columns) < 2:
        raise InputError(f"{table.origin} needs two columns of names, and has {table.listing()}. {_HEADER}")
    first, second = columns[:2]
    if second in kept or first in merged:
        return second, first
    return first, second


def _holds_data(table: Table, index: int) -> bool:
    """Whether a column is neither empty nor the row numbers that pandas and R write."""
    column = table.column(index)
    if table.header and word(table.heading(index)) in ("", "unnamed0", "index", "row") and index == 0:
        return not all(value.isdecimal() for value in column.values)
    return any(column.values)


def _holds_marks(column: Column) -> bool:
    """Whether any cell is a word such as "no", or all are numbers such as 0 and 1. A lone sign counts as a word."""
    cells = {value.casefold() for value in column.values if value}
    words = {cell for cell in cells if not cell[-1].isdecimal()}
    are_signs = all(len(cell) == 1 and not cell.isalnum() for cell in cells)
    return bool(cells) and (cells <= _MARKS or are_signs or not words.isdisjoint(_MARKS))


def _holds_decisions(column: Column) -> bool:
    """Without a header, "true" or 1 could as well mark an inverse."""
    return {value.casefold() for value in column.values} <= {"", "yes", "no", *_ACCEPTING, *_REJECTING}


def _decoded(table: Table, index: int, meanings: Mapping[str, bool], expected: str) -> Ints:
    """1 or 0 for each row, or -1 where it is empty, `[N]`."""
    column = table.column(index)
    codes = {"": -1, "undecided": -1, **meanings}
    _check_words(table, index, column.where(lambda value: value.casefold() not in codes), expected)
    return np.array([codes[value.casefold()] for value in column.values], np.int64)[column.codes]


def _kinds(table: Table, index: int) -> Column:
    column = table.column(index)
    _check_words(table, index, column.where(lambda value: value.casefold() not in _KINDS), "entities or relations")
    return column.mapped(lambda value: _KINDS[value.casefold()])


def _check_words(table: Table, index: int, is_unknown: Mask, expected: str) -> None:
    if is_unknown.any():
        row = int(is_unknown.argmax())
        raise InputError(
            f"In {table.origin}, {table.unit} {table.lines[row]} has {table.column(index)[row][:40]!r} under "
            f"{table.heading(index)!r}. Write {expected}."
        )


def _is_under_half(cell: str) -> bool:
    """A spreadsheet may have saved 0.25 as 0,25 or 25%."""
    with suppress(ValueError):
        return float(cell.removesuffix("%").replace(",", ".")) < (50 if cell.endswith("%") else 0.5)
    return False
