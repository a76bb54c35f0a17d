"""Dates as years with a fraction: 2001-07-02 is 2001.5. Pandas parses them, in one stated format at a time."""

import calendar
import datetime
import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress

import pandas as pd

ORDERS = {"%d/%m/%Y": "%d/%m/%y", "%m/%d/%Y": "%m/%d/%y", "%y/%m/%d": "%y/%m/%d"}
"""The orders that can be taken for one another, each with its form for a year of two digits."""

YEAR_FIRST = re.compile(r"([-+]?\d{4})[-/.]([\d#]{1,2})(?:[-/.]([\d#]{1,2}))?Z?")
"""Libraries know neither years before Christ nor YAGO's `1980-##-##`."""

LATEST_YEAR = 3000
"""A larger number may be a spreadsheet's number of a day. This one is a day of 1908."""

_LAST_SHEET_DAY = 80_000
"""A day of 2119."""

_SHEET_DAY_0 = datetime.date(1899, 12, 30)  # Excel's
_CLEAR_FORMATS = ("%m/%Y", "%d/%B/%Y", "%d/%b/%Y", "%B/%d/%Y", "%b/%d/%Y", "%B/%Y", "%b/%Y", "%Y/%b/%d", "%d/%b/%y")
_BESIDE_DATE = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+|,?( +|T)\d\d?:\d\d.*|(?<=\d)(st|nd|rd|th)\b")


def readings(texts: list[str], given: str) -> dict[str, dict[str, float]]:
    """For each order of day, month and year, or else for the `given` format, the texts that it reads."""
    bare = {text: _BESIDE_DATE.sub("", text) for text in texts if re.search(r"\d", text)}
    clear = {}
    for text, date in bare.items():
        match = YEAR_FIRST.fullmatch(date)
        with suppress(ValueError):
            if match:
                clear[text] = _year(*(int((part or "0").replace("#", "0")) for part in match.groups()))
    rest = pd.Series({text: _slashed(date) for text, date in bare.items() if text not in clear}, dtype=object)
    clear |= parsed(rest, _CLEAR_FORMATS)
    if given:
        century = re.search(r"(\d\d)%y", given)
        form = _slashed(re.sub(r"\d\d%y", "%y", given))
        values = parsed(rest, [form])
        if century:
            values = {text: 100 * int(century[1]) + value % 100 for text, value in values.items()}
        return {given: clear | parsed(rest, [form.replace("%y", "%Y")]) | values}
    by_order = {form: clear | parsed(rest, [form, short]) for form, short in ORDERS.items()}
    # Nobody writes the month first and with dots.
    month_first = by_order["%m/%d/%Y"]
    by_order["%m/%d/%Y"] = {text: month_first[text] for text in month_first if text in clear or "." not in bare[text]}
    return by_order


def _slashed(date: str) -> str:
    return re.sub(r"[-./, ]+", "/", date)


def parsed(dates: pd.Series, forms: Sequence[str]) -> dict[str, float]:
    """Those of the dates, by their texts, that one of the formats reads."""
    values: dict[str, float] = {}
    if dates.empty:
        return values
    for form in forms:
        for text, day in pd.to_datetime(dates, format=form, errors="coerce").dropna().items():
            values[str(text)] = _year(day.year, day.month, day.day)
    return values


def from_numbers(texts: Collection[str], counts_days: bool) -> dict[str, float]:
    """The numbers that can be dates: years, 20010714, and perhaps a spreadsheet's numbers of days, where 0 is none."""
    values = {}
    for text in texts:
        with suppress(ValueError):
            number = float(text)
            if re.fullmatch(r"[12]\d{7}", text):
                values[text] = _year(int(text[:4]), int(text[4:6]), int(text[6:]))
            elif abs(number) <= LATEST_YEAR and not re.fullmatch(r"[-+]?\d\.\d{3}", text):
                values[text] = number or math.nan
            elif counts_days and LATEST_YEAR < number < _LAST_SHEET_DAY:
                day = _SHEET_DAY_0 + datetime.timedelta(int(number))
                values[text] = _year(day.year, day.month, day.day)
    return values


def _year(year: int, month: int, day: int) -> float:
    """The year, with the fraction of it that has passed. A month or a day of 0 is not known."""
    is_leap = calendar.isleap(year)
    # In a year that is like this one, since `datetime` has none before Christ.
    within = datetime.date(2000 if is_leap else 2001, month or 1, day or 1).timetuple().tm_yday
    return year + (within - 1) / (365 + is_leap)
