"""Dates as years with a fraction: 2001-07-02 is 2001.5."""

import calendar
import datetime
import math
import re
from collections.abc import Collection
from contextlib import suppress

from kgpath.io.dates.forms import written_dates

LATEST_YEAR = 3000
"""A larger number may be a spreadsheet's number of a day. This one is a day of 1908."""

_LAST_SHEET_DAY = 80_000
"""A day of 2119."""

_SHEET_DAY_0 = datetime.date(1899, 12, 30)  # Excel's


def readings(texts: list[str], given: str) -> dict[str, dict[str, float]]:
    """For each order of day, month and year, or else for the `given` format, the texts that it reads."""
    by_form = written_dates(texts, given)
    return {form: {text: _year(*date) for text, date in dates.items()} for form, dates in by_form.items()}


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
