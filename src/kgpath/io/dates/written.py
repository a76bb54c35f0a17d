"""From the date columns of a graph's tables to `Facts.dates`. All are read in one way, and none by a guess."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kgpath.graph.calendar import DAY, MONTH, STEP, YEAR, first_moments, last_moments
from kgpath.graph.timeline import END, END_UNIT, IS_EVENT, START, START_UNIT, UNDATED
from kgpath.io.dates.cells import WHOLE_NUMBER, YEARS, bare, may_be_written
from kgpath.io.dates.columns import DATE_COLUMNS
from kgpath.io.dates.forms import ORDERS, Date, is_date_format, parsed, written_dates
from kgpath.io.remedies import RefusalError, Remedy
from kgpath.io.roles.words import word
from kgpath.io.tables.column import Column
from kgpath.numerics.arrays import Ints, Mask

NUMBER_READINGS = {
    "year": "years",
    "step": "step numbers",
    "unix": "seconds or milliseconds since 1970",
    "excel": "a spreadsheet's numbers of days",
}
"""What `read_as` can say of whole numbers, beside a format such as %Y%m."""

_HINTS = ("year", "step", "timestamp", "date")

_SHEET_DAY_0 = -25_569
"""Excel's day 0, which is 1899-12-30, as a moment."""

_SHEET_DAYS = range(20_000, 60_000)
"""1954 to 2064."""

_UNIX_TIMES = range(10**8, 10**13)
"""From 1973 in seconds, to 2286 in milliseconds."""

_FIRST_MILLISECONDS = 10**11
"""As seconds it would be in the year 5138."""

_USUAL_YEARS = range(1000, 2200)

_PLACEHOLDERS = ("0", "-1")
"""Among years and dates, they stand for one that is not known."""

_RECENT = 1800
"""A round number."""

_COMPACT_MONTH = r"[12]\d{3}(0[1-9]|1[0-2])"

Moments = dict[str, tuple[int, int]]
"""By its text, the first moment of each date and its unit."""


@dataclass(frozen=True)
class WrittenDates:
    """The dates of N rows as text.

    Attributes:
        origin: Their file.
        columns: By role, `bare`.
        how: What the user says of how to read them, or "".
        hint: What their headings say: one of `_HINTS`, or "".
    """

    origin: str
    columns: Mapping[str, Column]
    how: str = ""
    hint: str = ""

    @classmethod
    def of(cls, origin: str, rows: Sequence[Mapping[str, str]]) -> "WrittenDates | None":
        """From each row's dates under the headings that kgpath writes. None if no row has any."""
        names = {name.partition("_")[0]: name for name in DATE_COLUMNS if any(name in row for row in rows)}
        columns = {role: bare(Column.of(row.get(name, "") for row in rows), role) for role, name in names.items()}
        return cls(origin, columns, hint=hint_of(names)) if names else None

    def take(self, rows: Mask) -> "WrittenDates":
        return replace(self, columns={role: column.take(rows) for role, column in self.columns.items()})

    def followed_by(self, other: "WrittenDates") -> "WrittenDates":
        """The rows of both, which are of one table."""
        columns = {role: column.followed_by(other.columns[role]) for role, column in self.columns.items()}
        return replace(self, columns=columns)


def rules_for(name: str, read_as: Sequence[str]) -> list[str]:
    """What `read_as` says of one attribute or column, the last word first. The name `*` stands for all."""
    rules = [rule.partition("=") for rule in reversed(read_as)]
    return [how for attribute, _, how in rules if (word(attribute) or attribute) == (word(name) or name)]


def how_to_read(names: Mapping[str, str], read_as: Sequence[str]) -> str:
    """For date columns with those names by role: the user's rule for any of them, or ""."""
    rules = [how for name in (*names.values(), *names, "*") for how in rules_for(name, read_as)]
    return next((how for how in rules if how in NUMBER_READINGS or is_date_format(how)), "")


def hint_of(names: Mapping[str, str]) -> str:
    """The first of `_HINTS` that is in the name of such a column, or ""."""
    return next((hint for hint in _HINTS for name in names.values() if hint in word(name)), "")


def read_dates(tables: Sequence[WrittenDates], known_unit: str = "") -> list[Ints]:
    """The dates of each table's rows, `[N, 6]`.

    Args:
        known_unit: That of the graph which the facts are for, if it has dates.
    """
    texts = sorted({text for table in tables for column in table.columns.values() for text in column.values} - {""})
    how = next((table.how for table in tables if table.how), "")
    hint = next((table.hint for table in tables if table.hint), "")
    how = how or ("step" if hint == "step" else "")
    if "step" not in (how, known_unit):
        texts = _without_placeholders(texts)
    moments = _moments(texts, known_unit, replace(tables[0], how=how, hint=hint))
    return [_rows(table, moments) for table in tables]


def number_readings(numbers: Collection[int]) -> list[str]:
    """The ways in which whole numbers with nothing beside them could be meant. If there is one, it is taken."""
    if all(number in YEARS for number in numbers):
        return ["year"]
    # One mistyped cell must not turn the others into steps.
    days = [bool(re.fullmatch(_COMPACT_MONTH + r"[0-3]\d", str(number))) for number in numbers]
    if _most(days):
        return ["%Y%m%d"] if all(days) else ["%Y%m%d", "step"]
    if _most([bool(re.fullmatch(_COMPACT_MONTH, str(number))) for number in numbers]):
        return ["%Y%m", "step"]
    if all(number in _SHEET_DAYS for number in numbers):
        return ["excel", "step"]
    if _most([number in _UNIX_TIMES for number in numbers]):
        return ["unix", "step"]
    are_mostly_years = 2 * sum(number in _USUAL_YEARS for number in numbers) >= len(numbers)
    return ["year", "step"] if are_mostly_years or min(numbers) < 0 else ["step"]


def _most(marks: list[bool]) -> bool:
    return 2 * sum(marks) > len(marks)


def _without_placeholders(texts: list[str]) -> list[str]:
    """All the texts, unless the others are sure to be days, or years that are too far from 0 to be steps after it."""
    others = [text for text in texts if text not in _PLACEHOLDERS]
    numbers = [int(text) for text in others if WHOLE_NUMBER.fullmatch(text)]
    are_dates = number_readings(numbers) in (["year"], ["%Y%m%d"]) and all(number >= _RECENT for number in numbers)
    return others if others and are_dates else texts


def _readings(numbers: Collection[int], hint: str) -> list[str]:
    """The `number_readings` that a heading leaves."""
    if hint == "year":
        return ["year"] if not all(0 <= number < 100 for number in numbers) else ["year", "step"]
    readings = number_readings(numbers)
    is_day_and_time = any(re.fullmatch(r"(19|20)\d\d(\d\d){3,4}", str(number)) for number in numbers)
    if hint in ("timestamp", "date") and readings[0] == "unix" and not is_day_and_time:
        return ["unix"]
    return readings[:1] if hint == "date" and readings[0] in ("excel", "%Y%m", "%Y%m%d") else readings


def _moments(texts: list[str], known_unit: str, first: WrittenDates) -> Moments:
    """The `first` table has what is said of how to read all."""
    how = first.how
    numbers = {text: int(text) for text in texts if WHOLE_NUMBER.fullmatch(text)}
    given = how if is_date_format(how) else ""
    written = [text for text in texts if text not in numbers]
    for text in written:
        if not given and not may_be_written(text):
            raise _doubt(first, f"{text!r} is no date", [])
    moments = _of_dates(_agreed(written, given, first))
    if not numbers:
        return moments
    if not how:
        is_for_steps = known_unit == "step" and not moments and first.hint != "year"
        readings = ["step"] if is_for_steps else _readings(numbers.values(), first.hint)
        if moments or known_unit not in ("", "step"):  # among dates, no number is a step
            readings = [reading for reading in readings if reading != "step"] or ["year"]
            is_sure = readings != ["year"] or min(numbers.values()) >= 100
            if not is_sure:
                raise _doubt(first, f"{min(numbers, key=numbers.__getitem__)!r} is no sure year", readings)
        if len(readings) > 1:
            raise _doubt(first, f"numbers such as {max(numbers)!r} can be read in several ways", readings)
        how = readings[0]
    of_numbers = _of_numbers(numbers, how)
    unread = numbers.keys() - of_numbers.keys()
    if unread:
        raise _doubt(first, f"{min(unread)!r} does not fit {NUMBER_READINGS.get(how, how)}, as the others do", [])
    if how == "step" and moments:
        raise _doubt(first, f"{min(moments)!r} is a date among step numbers", [])
    return moments | of_numbers


def _agreed(texts: list[str], given: str, first: WrittenDates) -> dict[str, Date]:
    """The dates in the one order of day, month and year that reads all of them."""
    by_order = written_dates(texts, given)
    fitting = {form: dates for form, dates in by_order.items() if len(dates) == len(texts)}
    if not fitting:
        best = max(by_order.values(), key=len)
        raise _doubt(first, f"{min(set(texts) - best.keys())!r} is not written as the other dates are", [])
    dates = next(iter(fitting.values()))
    differing = [text for text in texts if len({other[text] for other in fitting.values()}) > 1]
    short = [text for text in texts if not re.search(r"\d{4}", text)]
    if short and not given:
        orders = list(fitting) if differing else list(fitting)[:1]
        forms = [ORDERS[form].replace("%y", century + "%y") for form in orders for century in ("20", "19")]
        if all(re.fullmatch(r"[A-Za-z]+\W+\d\d", text) for text in texts):
            forms = ["%b-20%y", "%b-19%y"]
        raise _doubt(first, f"the year of {short[0]!r} has two digits", forms)
    if first.hint == "year" and len(texts) > 1 and not given and all(map(_may_be_season, texts)):
        raise _doubt(first, f"{texts[0]!r} may be a month, or two years", ["%Y-%m"])
    if differing:
        raise _doubt(first, f"{differing[0]!r} may have its day or its month first", list(fitting))
    return dates


def _may_be_season(text: str) -> bool:
    """As 2009-10 may."""
    match = re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", text)
    return match is not None and int(match[1]) + 1 == int(match[2])


def _doubt(table: WrittenDates, cause: str, readings: Sequence[str]) -> RefusalError:
    role = next(iter(table.columns))
    remedies = [
        Remedy(f"If they are {NUMBER_READINGS.get(how, f'written as {how}')}", {"read_as": f"{role}={how}"}, "reads it")
        for how in readings
    ]
    return RefusalError(f"In the dates of {table.origin}, {cause}.", remedies, "Write them all as 2009-06-30.")


def _of_numbers(numbers: dict[str, int], how: str) -> Moments:
    """Those that the reading fits. Beside a format, a number may also be a year."""
    if how == "step":
        return {text: (number, STEP) for text, number in numbers.items()}
    if how == "unix":
        per_day = 86_400_000 if max(map(abs, numbers.values())) >= _FIRST_MILLISECONDS else 86_400
        return {text: (number // per_day, DAY) for text, number in numbers.items() if abs(number) < _UNIX_TIMES.stop}
    if how == "excel":
        return {text: (_SHEET_DAY_0 + number, DAY) for text, number in numbers.items() if 0 < number < 10**6}
    dates = {text: Date(number) for text, number in numbers.items() if abs(number) <= 9999}
    if how != "year":
        longer = pd.Series({text: text for text in numbers.keys() - dates.keys()}, dtype=object)
        dates |= parsed(longer, [how])
    return _of_dates(dates)


def _of_dates(dates: dict[str, Date]) -> Moments:
    year, month, day = np.array(list(dates.values()), np.int64).reshape(-1, 3).T
    day = np.where(month > 0, day, 0)
    moments = first_moments(12 * (year - 1970) + (month - 1).clip(0), MONTH) + (day - 1).clip(0)
    units = np.select([day > 0, month > 0], [DAY, MONTH], YEAR)
    return dict(zip(dates, zip(moments.tolist(), units.tolist(), strict=True), strict=True))


def _rows(table: WrittenDates, moments: Moments) -> Ints:
    """A start is the first moment of its period. An end is the last, and so is a time: by then it has happened."""
    rows = np.tile(UNDATED, (len(next(iter(table.columns.values()))), 1))
    for role, column in table.columns.items():
        moment, unit = np.array([moments.get(text, (0, DAY)) for text in column.values], np.int64).reshape(-1, 2).T
        if role != "start":
            for coarse in (MONTH, YEAR):
                moment[unit == coarse] = last_moments(moment[unit == coarse], coarse)
        is_known = column.where(moments.__contains__)
        codes = column.codes[is_known]
        if role != "end":
            rows[is_known, START] = moment[codes]
            rows[is_known, START_UNIT] = unit[codes]
        if role != "start":
            rows[is_known, END] = moment[codes]
            rows[is_known, END_UNIT] = unit[codes]
        rows[is_known, IS_EVENT] = role == "time"
    return rows
