"""Numbers and dates as people write them. One format must read a whole attribute, and no other may differ from it."""

import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

import pandas as pd

from kgpath.io.attributes import dates
from kgpath.io.dates.forms import MISSING, ORDERS, YEAR_FIRST, parsed

NUMBER_FORMATS = {"1,234.5": (",", "."), "1.234,5": (".", ",")}
"""Each has its mark of thousands and its decimal mark."""

_DATE_WORDS = {
    *("date", "year", "born", "birth", "birthday", "birthdate", "dob", "death", "died"),
    *("founded", "released", "published", "created"),
}
_CURRENCY = r"[$€£¥%]|EUR|USD|GBP|CHF|JPY|CAD|AUD"
_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥"}
_DRESSING = re.compile(rf"(?:^|(?<=^[-+]))(?:{_CURRENCY}) ?| ?(?:{_CURRENCY})$")
_DOTTED_MONTH = re.compile(r"(0?[1-9]|1[0-2])\.(1[5-9]|20)\d\d|(1[5-9]|20)\d\d\.(0[1-9]|1[0-2])")

_COMPACT_FORMATS = {"%d%m%Y": 8, "%m%d%Y": 8, "%Y%m": 6, "%y%m%d": 6, "%d%m%y": 6}
"""Dates that look like numbers, each with its number of digits."""

_SAMPLE = 200
"""Texts that show what a column holds. It is a round number."""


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


def is_quantity(name: str, texts: Sequence[str]) -> bool:
    """Whether most of some texts are numbers or dates."""
    distinct = sorted(set(texts))
    sample = distinct[:: 1 + len(distinct) // _SAMPLE]
    quantities = read_quantities(name, sample)
    unread = len(sample) - len(quantities.values)
    return bool(quantities.doubt) or sum(not math.isnan(value) for value in quantities.values.values()) > unread


def read_quantities(name: str, texts: Collection[str], is_typed: bool = False, given: str = "") -> Quantities:
    """The values of one attribute.

    Args:
        is_typed: Whether the texts come from a format that has numbers of its own, such as JSON.
        given: One of `NUMBER_FORMATS`, a date format as for `strptime`, or "".
    """
    missing = {text: math.nan for text in texts if MISSING.fullmatch(text)}
    texts = [text for text in texts if text not in missing]
    if given in NUMBER_FORMATS:
        return Quantities(_numbers(texts, given) | missing, False)
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    is_named_date = _names_date(words)
    numbers = {form: _numbers(texts, form) for form in NUMBER_FORMATS}
    plain = numbers["1,234.5"]
    if is_typed and plain and all(repr(value).removesuffix(".0") == text for text, value in plain.items()):
        numbers = {"1,234.5": plain}
    doubt = None if given else _unusual_dates(texts, is_named_date) or _mixed_units(numbers)
    if doubt:
        return doubt

    numeric = {text for values in numbers.values() for text in values}
    # 03.1999 is a month, but 3.1999 may be a number.
    months = [text for text in numeric if _DOTTED_MONTH.fullmatch(text)]
    if given or any(text[0] == "0" for text in months) or (is_named_date and len(months) == len(numeric) > 1):
        numeric -= set(months)
    by_order = dates.readings([text for text in texts if text not in numeric or given], given)
    written = {text for values in by_order.values() for text in values}
    is_dated = bool(given) or (bool(written) and 2 * len(written) >= len(numeric))
    counts_days = is_named_date and "year" not in words and (len(words) == 1 or "date" in words)
    # Among many years, one large number is a far year, and no spreadsheet's number of a day.
    is_yearly = len(dates.from_numbers(numeric, counts_days=False)) > 0.9 * len(numeric)
    numbered = dates.from_numbers(numeric - written, is_dated or (counts_days and not is_yearly))
    years = sum(100 <= abs(value) <= dates.LATEST_YEAR for value in numbered.values())
    if is_dated or ((written or is_named_date) and years and len(numbered) == len(numeric)):
        return _agreed({form: values | numbered for form, values in by_order.items()}, missing, True, given)
    readings = {form: {text: values[text] for text in numeric & values.keys()} for form, values in numbers.items()}
    return _agreed(readings, missing, False, given)._replace(is_date=is_named_date and 2 * years > len(numeric))


def _unusual_dates(texts: list[str], is_named_date: bool) -> Quantities | None:
    """The doubt about dates that would pass for others, or for numbers: 1981-17-04, the season 2012-13, 17041981."""
    year_first = [match for match in map(YEAR_FIRST.fullmatch, texts) if match and "." not in match[0]]
    seasons = [match[0] for match in year_first if not match[3] and match[2] == f"{(int(match[1]) + 1) % 100:02}"]
    if len(seasons) == len(year_first) > 1:
        return Quantities({}, True, (), f"{seasons[0]!r} may be a season")
    no_months = [match[0] for match in year_first if match[2].isdecimal() and int(match[2]) > 12]
    if len(no_months) > max(1, len(year_first) / 10):  # fewer are slips
        return Quantities({}, True, (), f"no month follows the year in {no_months[0]!r}")
    if not is_named_date or not texts or not all(map(str.isdecimal, texts)):
        return None
    sizes = set(map(len, texts))
    forms = [form for form, size in _COMPACT_FORMATS.items() if sizes == {size}]
    forms = [form for form in forms if len(parsed(pd.Series(texts, texts), [form])) == len(texts)]
    if forms and len(dates.from_numbers(texts, counts_days=False)) < len(texts):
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
            form = next(iter(fitting))
            forms = [ORDERS.get(form, form).replace("%y", f"{century}%y") for century in (19, 20)]
            return Quantities({}, True, forms, f"the century of {text!r} is not clear")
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
