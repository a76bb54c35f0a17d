"""The ways in which people write a date. Pandas parses them, in one stated format at a time."""

import calendar
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd

ORDERS = {"%d/%m/%Y": "%d/%m/%y", "%m/%d/%Y": "%m/%d/%y", "%y/%m/%d": "%y/%m/%d"}
"""The orders that can be taken for one another, each with its form for a year of two digits."""

YEAR_FIRST = re.compile(r"([-+]?\d{4})[-/.]([\d#]{1,2})(?:[-/.]([\d#]{1,2}))?Z?")
"""Libraries know neither years before Christ nor YAGO's `1980-##-##`."""

MISSING = re.compile(r"(?i)|n/?a|#n/a|nan|nat|null|none|unknown|\?|-|0{8}|0+[-/.]0+[-/.]0+( [0:]+)?")
"""What a cell says when it has no value."""

_CLEAR_FORMATS = ("%m/%Y", "%d/%B/%Y", "%d/%b/%Y", "%B/%d/%Y", "%b/%d/%Y", "%B/%Y", "%b/%Y", "%Y/%b/%d")
_CLEAR_BUT_FOR_CENTURY = ("%d/%b/%y", "%b/%y")
"""As Excel shows a day and a month."""

_BESIDE_DATE = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+|,?( +|T)\d\d?:\d\d.*|(?<=\d)(st|nd|rd|th)\b")
_SEPT = re.compile(r"(?i)\bsept\b")


class Date(NamedTuple):
    """A month or a day of 0 is not known. The year 0 is 1 BC, as in ISO 8601."""

    year: int
    month: int = 0
    day: int = 0

    @property
    def exists(self) -> bool:
        # In a year that is like this one, since `calendar` has none before Christ.
        year = 2000 if calendar.isleap(self.year) else 2001
        return self.month <= 12 and self.day <= calendar.monthrange(year, self.month or 1)[1]


def written_dates(texts: Iterable[str], given: str = "") -> dict[str, dict[str, Date]]:
    """For each order of day, month and year, or else for the `given` format, the texts that it reads."""
    bare = {text: _SEPT.sub("Sep", _BESIDE_DATE.sub("", text)) for text in texts if re.search(r"\d", text)}
    clear = {}
    for text, written in bare.items():
        match = YEAR_FIRST.fullmatch(written)
        if match:
            date = Date(*(int((part or "0").replace("#", "0")) for part in match.groups()))
            if date.exists:
                clear[text] = date
    rest = pd.Series({text: _slashed(date) for text, date in bare.items() if text not in clear}, dtype=object)
    clear |= parsed(rest, _CLEAR_FORMATS)
    if given:
        century = re.search(r"(\d\d)%y", given)
        form = _slashed(re.sub(r"\d\d%y", "%y", given))
        dates = parsed(rest, [*_CLEAR_BUT_FOR_CENTURY, form])
        if century:
            dates = {text: date._replace(year=100 * int(century[1]) + date.year % 100) for text, date in dates.items()}
        return {given: clear | parsed(rest, [form.replace("%y", "%Y")]) | dates}
    clear |= parsed(rest, _CLEAR_BUT_FOR_CENTURY)
    by_order = {form: clear | parsed(rest, [form, short]) for form, short in ORDERS.items()}
    # Nobody writes the month first and with dots.
    month_first = by_order["%m/%d/%Y"]
    by_order["%m/%d/%Y"] = {text: month_first[text] for text in month_first if text in clear or "." not in bare[text]}
    return by_order


def parsed(texts: pd.Series, forms: Sequence[str]) -> dict[str, Date]:
    """Those of the texts, by their index, that one of the formats reads."""
    dates: dict[str, Date] = {}
    if texts.empty:
        return dates
    for form in forms:
        has_month = bool(re.search("%[mbB]", form))
        for text, day in pd.to_datetime(texts, format=form, errors="coerce").dropna().items():
            dates[str(text)] = Date(day.year, day.month if has_month else 0, day.day if "%d" in form else 0)
    return dates


def is_date_format(how: str) -> bool:
    """Whether it is one that `written_dates` takes as given."""
    directives = re.findall("%(.?)", how)
    return bool({"Y", "y"} & {*directives}) and len({*directives} & {*"dmYybB"}) == len(directives)


def _slashed(date: str) -> str:
    return re.sub(r"[-./, ]+", "/", date)
