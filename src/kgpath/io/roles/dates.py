"""Columns that say when a fact held or happened."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from kgpath.io.dates.cells import held_by
from kgpath.io.remedies import RefusalError, Remedy
from kgpath.io.roles.cells import is_annotated, is_measured
from kgpath.io.roles.headers import recognise
from kgpath.io.roles.option import ENDS, NO_COLUMN, TIME_ROLES, Roles, columns_option
from kgpath.io.roles.words import VERDICTS, is_measure, word
from kgpath.io.tables.column import Column
from kgpath.io.tables.table import TOP, Table
from kgpath.support.errors import quoted

_UNITS = "date|time|datetime|timestamp|year|step"
_NAMES = {
    "time": re.compile(rf"(event)?({_UNITS})|time(step|year)|day|month|when|pointintime"),
    "start": re.compile(rf"({_UNITS}|valid|effective)?(start(ed)?|begin|since|from)({_UNITS}|at)?|validat"),
    "end": re.compile(rf"({_UNITS}|valid|effective)?(end(ed)?|until|till|to|thru)({_UNITS}|at)?|invalidat"),
}
_ENDS_BESIDE_START = re.compile(
    rf"({_UNITS})?(finish(ed)?|stop(ped)?|terminat(ion|ed)|expir(y|es|ation))({_UNITS}|at)?"
)
"""Without a start, they may as well be of something else than the fact."""

_ALSO_ENDS = ("start", "end", "from", "to")
"""Headings that may be those of a head and a tail, or of places in a text."""

_MARKED_ENDS = ("_start", "_end", "_from", "_to", "~from", "~to")
"""Those of APOC, ArangoDB and Gremlin, which surely are."""

_WRITTEN = re.compile(r"\d{4}[-/.][\d#]|\d[-/.]\d+[-/.]\d|[A-Za-z]{3}\W+(\d\d?\W+)?\d{4}")
"""A quick test that spares most columns of names and numbers a closer look."""

_WITH_YEAR = re.compile(r"(?<![\d.])(1[,. ]?[5-9]|2[,. ]?0)\d\d(?!\d)|e\+?0?3$", re.IGNORECASE)
_DECIMAL = re.compile(r"\d{1,3}[.,]\d*[1-9]\d*")


def named_dates(table: Table, taken: Roles) -> dict[str, list[int]]:
    """By role, the columns whose heading says it and whose cells allow it. None if the fact would lack them."""
    found = defaultdict(list)
    for index in range(len(table.header or ())):
        role = _role(table, index)
        if role and index not in taken.values() and _may_hold_dates(table.column(index), role):
            found[role].append(index)
    if "start" in found and "end" not in found:
        found |= _ends_beside_start(table, taken)
    indexes = [index for columns in found.values() for index in columns]
    rest = [name for index, name in enumerate(table.header or ()) if index not in indexes and name]
    if not indexes or (recognise(rest) or {}).keys() | taken.keys() >= set(ENDS):
        return found
    may_be_ends = [index for index in indexes if word(table.heading(index)) in _ALSO_ENDS]
    if not may_be_ends:
        return found if len(rest) >= 3 else {}
    # The less they look like dates, the more of a fact must come before them.
    held = {held_by(table.column(index)) for index in may_be_ends}
    if "dates" not in held and len(_possible_ends(rest)) < 2:
        return {}
    if "numbers" in held:
        return found if len(rest) == 3 == min(may_be_ends) else {}
    return found if len(rest) >= 2 and ("years" not in held or min(may_be_ends) >= 2) else {}


def _ends_beside_start(table: Table, taken: Roles) -> dict[str, list[int]]:
    named = [index for index in range(table.width) if _ENDS_BESIDE_START.fullmatch(word(table.heading(index)))]
    ends = [index for index in named if index not in taken.values() and _is_of_calendar(table.column(index))]
    return {"end": ends} if ends else {}


def _is_of_calendar(column: Column) -> bool:
    return held_by(column) in ("dates", "years")


def _possible_ends(names: list[str]) -> list[str]:
    """The headings that are neither the relation's, nor an id or a measure of the fact."""
    relation = (recognise(names) or {}).get("relation")
    return [
        name for index, name in enumerate(names) if index != relation and word(name) != "id" and not is_measure(name)
    ]


def _may_hold_dates(column: Column, role: str) -> bool:
    """Cells with a year in them, as "Q1 2009" is, must be corrected or declined.

    A time of day is no date, nor is a duration such as 12.5, nor Gephi's list of times.
    """
    held = held_by(column, role)
    if held == "numbers":
        return not any(map(_DECIMAL.fullmatch, column.values))
    if held != "other":
        return True
    filled = [text for text in column.values if text and not text.startswith("<[")]
    return 2 * sum(bool(_WITH_YEAR.search(text)) for text in filled) > len(filled)


def date_roles(table: Table, named: Mapping[str, list[int]], roles: Roles, given: Mapping[str, str]) -> Roles:
    """Those of the `named_dates` that are sure, or of a table without a header. A doubt is refused."""
    if not table.header:
        return {} if given.keys() & set(TIME_ROLES) else _by_position(table, roles, given)
    # If the user has given a date its column, a column of the other kind is not wanted.
    chosen = roles.keys() & set(TIME_ROLES)
    wanted = [role for role in TIME_ROLES if not chosen or ("time" not in chosen and role != "time")]
    found = {}
    for role in wanted:
        columns = [index for index in named.get(role, ()) if held_by(table.column(index), role) != "nothing"]
        if role in given or not columns:
            continue
        columns = _without_parts(table, columns)
        if len(columns) > 1:
            choices = {f"For {table.heading(index)!r}": {role: table.name(index)} for index in columns}
            cause = f"Several columns of {table.origin} could be the {role}: {quoted(map(table.heading, columns))}."
            raise refusal(cause, choices | {"For none": {role: NO_COLUMN}}, given)
        found[role] = columns[0]
    _check_places(table, found, roles, given)
    return found


def _without_parts(table: Table, columns: list[int]) -> list[int]:
    """Of some columns of one role, those that do not just give the year, the month or the day of another."""
    if len(columns) == 1:
        return columns
    held = {index: held_by(table.column(index)) for index in columns}
    dated = [table.column(index) for index in columns if held[index] == "dates"]

    def is_part(index: int) -> bool:
        if held[index] == "numbers":
            return word(table.heading(index)) in ("month", "day")
        return held[index] == "years" and any(_is_year_of(table.column(index), dates) for dates in dated)

    return [index for index in columns if not is_part(index)] or columns


def _is_year_of(years: Column, dates: Column) -> bool:
    pairs = np.unique(np.column_stack([years.codes, dates.codes]), axis=0)
    return all(years.values[year].removesuffix(".0") in dates.values[date] for year, date in pairs.tolist())


def unused_dates(table: Table, ignored: list[int], settled: Collection[str]) -> list[int]:
    """Those of some columns without a role that seem to hold dates, by their first rows.

    Args:
        settled: The roles of dates that have a column, or that the user has declined. Only another one is then missed.
    """
    top = table.take(np.arange(min(len(table), 10 * TOP)))
    found = []
    for index in ignored[:TOP]:
        column = top.column(index)
        if table.heading(index).startswith("dates."):  # kgpath's own lists show those that the graph has
            continue
        role = _role(table, index)
        may_be_end = not role and set(settled) == {"start"}
        if settled and not may_be_end and ("time" in (role, *settled) or role in ("", *settled)):
            continue
        if may_be_end:
            is_dated = _is_of_calendar(column)
        elif role:
            is_dated = held_by(column) != "nothing" and _may_hold_dates(column, role)
        else:
            is_dated = any(map(_WRITTEN.search, column.values)) and held_by(column) == "dates"
        if is_dated:
            found.append(index)
    return found


def role_for(table: Table, index: int, settled: Collection[str]) -> str:
    """The role that a column of dates would most likely have, beside the `settled` ones."""
    return _role(table, index) or ("end" if "start" in settled else "time")


def refusal(cause: str, choices: Mapping[str, Mapping[str, str]], given: Mapping[str, str]) -> RefusalError:
    """With a remedy for each choice of columns by role, under the words that say when it is right."""
    remedies = [Remedy(when, columns_option({**given, **columns})) for when, columns in choices.items()]
    return RefusalError(cause, remedies, "Put `time`, or `start` and `end`, above its dates and above nothing else.")


def _role(table: Table, index: int) -> str:
    """By its heading. That of `properties.since` counts, but `source.date` is of the head."""
    if table.heading(index) in _MARKED_ENDS:
        return ""
    owner, _, name = table.heading(index).rpartition(".")
    if word(owner) not in ("", "properties", "attributes", "data", "qualifiers", "r", "e", "rel", "edge", "valid"):
        name = table.heading(index)
    return next((role for role, pattern in _NAMES.items() if pattern.fullmatch(word(name))), "")


def _check_places(table: Table, found: Roles, roles: Roles, given: Mapping[str, str]) -> None:
    """Refuse whole numbers under `start` and `end` beside other columns: they may be places in a text or a genome."""
    others = set(range(table.width)) - {*found.values(), *roles.values()}
    unclear = {
        role: table.name(index)
        for role, index in found.items()
        if word(table.heading(index)) in _ALSO_ENDS and held_by(table.column(index), role) == "numbers"
    }
    if unclear and any(table.heading(index) and any(table.column(index).values) for index in others):
        cause = f"In {table.origin}, the numbers under {quoted(unclear.values())} may say when a fact held."
        raise refusal(cause, {"If they do": unclear, "If not": dict.fromkeys(unclear, NO_COLUMN)}, given)


def _by_position(table: Table, roles: Roles, given: Mapping[str, str]) -> Roles:
    """One column of dates after the fact is its time, and two are its start and its end. Numbers could be anything."""
    if table.width <= 3 or not is_annotated(table):
        return {}
    held = {}
    for index in range(max(roles.values()) + 1, min(table.width, TOP)):
        if not is_measured(table.column(index)) and held_by(table.column(index)) == "other":
            break  # a word before a date may say of what it is the date
        held[index] = held_by(table.column(index))
    dates = [index for index in held if held[index] == "dates"]
    numbers = [index for index in held if held[index] in ("years", "numbers") and _varies(table, index)]
    if len(dates) == 1:  # beside which years count too, and so does a column that only says "present"
        dates = [
            index for index in held if held[index] in ("dates", "years", "nothing") and any(table.column(index).values)
        ]
    candidates = dates or numbers
    if not candidates:
        return {}
    found = dict(zip(("start", "end"), candidates, strict=True)) if len(candidates) == 2 else {"time": candidates[0]}
    # The temporal benchmarks pad their steps with a fifth column.
    is_padded = numbers == [3] and table.width == 5 and table.column(4).values in (["0"], ["-1"])
    if is_padded or 0 < len(dates) <= 2:
        return found
    columns = {role: table.name(index) for role, index in found.items()}
    cause = f"{table.origin} has no header, and its column {candidates[0] + 1} may say when a fact held or happened."
    raise refusal(cause, {"If it does": columns, "If not": {"time": NO_COLUMN}}, given)


def _varies(table: Table, index: int) -> bool:
    """Whether a column of whole numbers is more than padding or verdicts."""
    values = set(table.column(index).values) - {""}
    return len(values) > 1 and not values <= VERDICTS.keys()
