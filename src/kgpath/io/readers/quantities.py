"""Numbers and dates as people write them. One format must read a whole attribute, and no other may differ from it."""

import calendar
import datetime
import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

import pandas as pd

NUMBER_FORMATS = {"1,234.5": (",", "."), "1.234,5": (".", ",")}
"""Each has its mark of thousands and its decimal mark."""

_DATE_FORMATS = {"%d/%m/%Y": "%d/%m/%y", "%m/%d/%Y": "%m/%d/%y", "%y/%m/%d": "%y/%m/%d"}
"""The orders that can be taken for one another, each with its form for a year of two digits."""

_CLEAR_FORMATS = ("%m/%Y", "%d/%B/%Y", "%d/%b/%Y", "%B/%d/%Y", "%b/%d/%Y", "%B/%Y", "%b/%Y", "%Y/%b/%d", "%d/%b/%y")
_SHEET_DAY_0 = datetime.date(1899, 12, 30)
_SHEET_DAYS = (3000, 80_000)
"""A spreadsheet's numbers of the days from 1908 to 2119. A smaller number is a year."""

_MISSING = re.compile(r"(?i)|n/?a|#n/a|nan|null|none|unknown|\?|-|0{8}|0+[-/.]0+[-/.]0+( [0:]+)?")
_DATE_WORDS = {"date", "year", "born", "birth", "death", "died", "founded", "released", "published", "created", "dob"}
_DATE_WORDS |= {"birthday", "birthdate"}
_CURRENCY = r"[$€£¥%]|EUR|USD|GBP|CHF|JPY|CAD|AUD"
_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥"}
_DRESSING = re.compile(rf"(?:^|(?<=^[-+]))(?:{_CURRENCY}) ?| ?(?:{_CURRENCY})$")
_ISO = re.compile(r"([-+]?\d{4})[-/.]([\d#]{1,2})(?:[-/.]([\d#]{1,2}))?Z?")
"""Libraries know neither years before Christ nor YAGO's `1980-##-##`."""

_DOTTED_MONTH = re.compile(r"(0?[1-9]|1[0-2])\.(1[5-9]|20)\d\d|(1[5-9]|20)\d\d\.(0[1-9]|1[0-2])")
_COMPACT_FORMATS = {"%d%m%Y": 8, "%m%d%Y": 8, "%Y%m": 6, "%y%m%d": 6, "%d%m%y": 6}
"""Dates that look like numbers, each with its number of digits."""

_BESIDE_DATE = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+|,?( +|T)\d\d?:\d\d.*|(?<=\d)(st|nd|rd|th)\b")


class Quantities(NamedTuple):
    """One attribute's texts as numbers.

    Attributes:
        values: By text. One that cannot be read is absent, and one that says that there is no value is NaN.
        formats: Where no single format fits, those that the user can choose among.
        doubt: Why none fits. There are then no values.
    """

    values: dict[str, float]
    is_date: bool
    formats: Sequence[str] = ()
    doubt: str = ""


def read_quantities(name: str, texts: Collection[str], is_typed: bool = False, given: str = "") -> Quantities:
    """The values of one attribute.

    Args:
        is_typed: Whether the texts come from a format that has numbers of its own, such as JSON.
        given: One of `NUMBER_FORMATS`, a date format as for `strptime`, or "".
    """
    missing = {text: math.nan for text in texts if _MISSING.fullmatch(text)}
    texts = [text for text in texts if text not in missing]
    if given in NUMBER_FORMATS:
        return Quantities(_numbers(texts, given) | missing, False)
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    numbers = {form: _numbers(texts, form) for form in NUMBER_FORMATS}
    if is_typed and all(repr(value).removesuffix(".0") == text for text, value in numbers["1,234.5"].items()):
        numbers = {"1,234.5": numbers["1,234.5"]} if numbers["1,234.5"] else numbers
    numeric = {text for values in numbers.values() for text in values}
    doubt = None if given else _unusual_dates(texts, _names_date(words)) or _mixed_units(numbers)
    if doubt:
        return doubt
    # 03.1999 is a month, but 3.1999 may be a number.
    months = [text for text in numeric if _DOTTED_MONTH.fullmatch(text)]
    if given or any(text[0] == "0" for text in months) or (_names_date(words) and len(months) == len(numeric) > 1):
        numeric -= set(months)
    dates = _dates([text for text in texts if text not in numeric or given], given)
    written = {text for values in dates.values() for text in values}
    is_dated = bool(given) or (bool(written) and 2 * len(written) >= len(numeric))
    counts_days = _names_date(words) and "year" not in words and (len(words) == 1 or "date" in words)
    # Among many years, one large number is a far year, and no spreadsheet's number of a day.
    is_yearly = len(_numbered_dates(numeric, counts_days=False)) > 0.9 * len(numeric)
    counted = _numbered_dates(numeric - written, is_dated or (counts_days and not is_yearly))
    years = sum(100 <= abs(value) <= _SHEET_DAYS[0] for value in counted.values())
    if is_dated or ((written or _names_date(words)) and years and len(counted) == len(numeric)):
        return _agreed({form: values | counted for form, values in dates.items()}, missing, True, given)
    readings = {form: {text: values[text] for text in numeric & values.keys()} for form, values in numbers.items()}
    return _agreed(readings, missing, False, given)._replace(is_date=_names_date(words) and 2 * years > len(numeric))


def _unusual_dates(texts: list[str], is_named_date: bool) -> Quantities | None:
    """The doubt about dates that would pass for others, or for numbers: 1981-17-04, the season 2012-13, 17041981."""
    year_first = [match for match in map(_ISO.fullmatch, texts) if match and "-" in match[0][1:]]
    no_months = [match[0] for match in year_first if match[2].isdecimal() and int(match[2]) > 12]
    if len(no_months) > max(1, len(year_first) / 10):  # fewer are slips
        return Quantities({}, True, (), f"no month follows the year in {no_months[0]!r}")
    if not is_named_date or not texts or not all(map(str.isdecimal, texts)):
        return None
    sizes = set(map(len, texts))
    dates = pd.Series(texts, texts)
    forms = [form for form, size in _COMPACT_FORMATS.items() if sizes == {size}]
    forms = [form for form in forms if len(_parsed(dates, [form])) == len(texts)]
    if forms and len(_numbered_dates(texts, counts_days=False)) < len(texts):
        return Quantities({}, True, forms, f"{texts[0]!r} may be a date")
    return None


def _mixed_units(readings: dict[str, dict[str, float]]) -> Quantities | None:
    """The doubt about numbers that do not compare: $5 beside €6, or 5% beside 0.3."""
    values = {text: value for reading in readings.values() for text, value in reading.items()}
    example_of = {}
    has_percent = any("%" in text for text in values)
    for text in sorted(values):
        unit = re.search(_CURRENCY, unicodedata.normalize("NFKC", text))
        if unit:
            example_of[_SIGNS.get(unit[0], unit[0])] = text
        elif 0 < abs(values[text]) < 1 and has_percent:
            example_of["fraction"] = text
    if len(example_of) < 2:
        return None
    return Quantities({}, False, (), "{!r} and {!r} have different units".format(*example_of.values()))


def _names_date(words: list[str]) -> bool:
    """As `born`, `date_of_birth` and `created_at` do, and `death_toll` and `pay_per_year` do not."""
    words = [word for word in words if word not in ("at", "on", "in")]
    return bool(words) and "per" not in words and (words[-1] in _DATE_WORDS or not {"date", "year"}.isdisjoint(words))


def _agreed(readings: dict[str, dict[str, float]], missing: dict[str, float], is_date: bool, given: str) -> Quantities:
    """The reading of the formats that read all that any format reads, if they agree."""
    readable = sorted({text for values in readings.values() for text in values})
    fitting = {form: values for form, values in readings.items() if len(values) == len(readable)}
    if not fitting:
        forms = [form for form, values in readings.items() if values]
        unread = (next(text for text in readable if text not in readings[form]) for form in forms[:2])
        return Quantities({}, is_date, (), "no one format fits both {!r} and {!r}".format(*unread))
    first, *others = fitting.values()
    for text in readable:
        if any(other[text] != first[text] and not math.isnan(first[text]) for other in others):
            return Quantities({}, is_date, list(fitting), f"{text!r} can be read in more than one way")
        # Python takes the years 69 to 99 for the last century, and any other for this one, where a birth may not be.
        if is_date and not given and first[text] >= 2000 and not re.search(r"\d{4}", text):
            forms = [
                _DATE_FORMATS.get(form, form).replace("%y", f"{century}%y") for form in fitting for century in (19, 20)
            ]
            return Quantities({}, True, forms[:2], f"the century of {text!r} is not clear")
    return Quantities(first | missing, is_date)


def _numbers(texts: list[str], form: str) -> dict[str, float]:
    """The texts that one of `NUMBER_FORMATS` reads."""
    group, point = NUMBER_FORMATS[form]
    marks = f"[{group} '\N{RIGHT SINGLE QUOTATION MARK}]"
    whole = rf"[1-9]\d{{0,2}}(?:{marks}\d{{3}})+|\d+"
    pattern = re.compile(rf"[-+]?(?:(?:{whole})(?:\{point}\d*)?|\{point}\d+)(?:[eE][-+]?\d+)?", re.ASCII)
    numbers = {}
    for text in texts:
        bare = _DRESSING.sub("", unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-"))
        bare = re.sub(rf"\{point}-+$", "", bare)  # a price without cents
        if pattern.fullmatch(bare):
            numbers[text] = float(re.sub(marks, "", bare).replace(point, "."))
    return {text: value for text, value in numbers.items() if math.isfinite(value)}


def _dates(texts: list[str], given: str) -> dict[str, dict[str, float]]:
    """For each order of day, month and year, the texts that it reads."""
    bare = {text: _BESIDE_DATE.sub("", text) for text in texts if re.search(r"\d", text)}
    clear = {}
    for text, date in bare.items():
        match = _ISO.fullmatch(date)
        with suppress(ValueError):
            if match:
                clear[text] = _year(*(int((part or "0").replace("#", "0")) for part in match.groups()))
    rest = pd.Series({text: _slashed(date) for text, date in bare.items() if text not in clear}, dtype=object)
    clear |= _parsed(rest, _CLEAR_FORMATS)
    if given:
        century = re.search(r"(\d\d)%y", given)
        form = _slashed(re.sub(r"\d\d%y", "%y", given))
        values = _parsed(rest, [form])
        if century:
            values = {text: 100 * int(century[1]) + value % 100 for text, value in values.items()}
        return {given: clear | _parsed(rest, [form.replace("%y", "%Y")]) | values}
    readings = {form: clear | _parsed(rest, [form, short]) for form, short in _DATE_FORMATS.items()}
    # Nobody writes the month first and with dots.
    readings["%m/%d/%Y"] = {
        text: value for text, value in readings["%m/%d/%Y"].items() if text in clear or "." not in bare[text]
    }
    return readings


def _slashed(date: str) -> str:
    return re.sub(r"[-./, ]+", "/", date)


def _parsed(dates: pd.Series, forms: Sequence[str]) -> dict[str, float]:
    """Those of the dates, by their texts, that one of the formats reads."""
    values = {}
    for form in forms if len(dates) else ():
        for text, day in pd.to_datetime(dates, format=form, errors="coerce").dropna().items():
            values[str(text)] = _year(day.year, day.month, day.day)
    return values


def _numbered_dates(texts: Collection[str], counts_days: bool) -> dict[str, float]:
    """The numbers that can be dates: years, 20010714, and perhaps a spreadsheet's numbers of days, where 0 is none."""
    values = {}
    for text in texts:
        with suppress(ValueError):
            number = float(text)
            if re.fullmatch(r"[12]\d{7}", text):
                values[text] = _year(int(text[:4]), int(text[4:6]), int(text[6:]))
            elif abs(number) <= _SHEET_DAYS[0] and not re.fullmatch(r"[-+]?\d\.\d{3}", text):
                values[text] = number or math.nan
            elif counts_days and _SHEET_DAYS[0] < number < _SHEET_DAYS[1]:
                day = _SHEET_DAY_0 + datetime.timedelta(int(number))
                values[text] = _year(day.year, day.month, day.day)
    return values


def _year(year: int, month: int, day: int) -> float:
    """The year, with the fraction of it that has passed. A month or a day of 0 is not known."""
    is_leap = calendar.isleap(year)
    # In a year that is like this one, since `datetime` has none before Christ.
    within = datetime.date(2000 if is_leap else 2001, month or 1, day or 1).timetuple().tm_yday
    return year + (within - 1) / (365 + is_leap)
