"""Numbers and dates as people write them. How a comma or a slash is meant is decided for a whole attribute."""

import calendar
import datetime
import math
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from dateutil import parser

_EXCEL_DAY_0 = 1900 - 2 / 365
_MISSING = {"", "na", "n/a", "nan", "null", "none", "unknown", "?", "-"}
_DATE_WORDS = {"date", "year", "born", "birth", "death", "died", "founded", "released", "published", "created", "dob"}
_OTHER_WORDS = {"weight", "per", "rate", "count", "age", "number", "years"}

_DRESSING = re.compile(r"[\s'’$€£¥%]")  # noqa: RUF001
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{other}\d+)?") for mark, other in (",.", ".,")}
_COMMA_FRACTION = re.compile(r"[-+]?[\d.]*\d,\d+")
_ISO = re.compile(r"([-+]?\d{4})[-/.]([\d#]{1,2})(?:[-/.]([\d#]{1,2}))?(?:[T ][\d:.+Z-]+|Z)?")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4})(?: [\d:]+(?: ?[AP]M)?)?")


class Quantities(NamedTuple):
    """One attribute's texts as numbers.

    Attributes:
        values: By text. One that cannot be read is absent, and one that says that there is no value is NaN.
        doubt: What had to be assumed, if anything.
    """

    values: dict[str, float]
    is_date: bool
    doubt: str


def read_quantities(name: str, texts: Collection[str], separator: str = "") -> Quantities:
    missing = {text: math.nan for text in texts if text.lower() in _MISSING}
    given = [text for text in texts if text not in missing]
    numbers, doubt = _numbers(given, separator)
    dates, date_doubt = _dates([text for text in given if text not in numbers])
    years = {text: value for text, value in numbers.items() if 100 <= abs(value) <= 3000}
    words = set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    words = set() if words & _OTHER_WORDS else words
    if words & _DATE_WORDS and numbers and all(re.fullmatch(r"\d{8}", text) for text in numbers):
        dashed = {f"{text[:4]}-{text[4:6]}-{text[6:]}": text for text in numbers}
        return Quantities({dashed[text]: day for text, day in _dates([*dashed])[0].items()} | dates | missing, True, "")
    if words & (_DATE_WORDS - {"year"}) and numbers and all(3000 < value < 80_000 for value in numbers.values()):
        days = {text: _EXCEL_DAY_0 + value / 365.2425 for text, value in numbers.items()}
        return Quantities(days | dates | missing, True, f"{min(days)!r} is read as a spreadsheet's number of a day")
    if dates and len(dates) + len(years) >= len(numbers):
        return Quantities(years | dates | missing, True, date_doubt)
    return Quantities(numbers | missing, bool(words & _DATE_WORDS) and 2 * len(years) > len(numbers), doubt)


def _numbers(texts: list[str], separator: str) -> tuple[dict[str, float], str]:
    bare = {
        text: _DRESSING.sub("", unicodedata.normalize("NFKC", text)).replace("\N{MINUS SIGN}", "-") for text in texts
    }
    commas = [one for one in bare.values() if _COMMA_FRACTION.fullmatch(one)]
    unclear = [one for one in bare.values() if one.count(",") + one.count(".") == 1 and _is_grouped(one)]
    dots_group = any(one.count(".") > 1 and _GROUPED["."].fullmatch(one) for one in bare.values())
    by_comma = dots_group or any(not _GROUPED[","].fullmatch(one) for one in commas)
    by_dot = any(
        ("." in one or one.count(",") > 1) and one not in unclear and one not in commas for one in bare.values()
    )
    doubt = ""
    if (
        not by_comma
        and not by_dot
        and (example := next((one for one in unclear if "," in one or separator == ";"), ""))
    ):
        by_comma = separator == ";"
        meant = "a decimal mark" if ("," in example) == by_comma else "a mark of thousands"
        doubt = f"the mark in {example!r} is read as {meant}"
    group, point = ".," if by_comma else ",."
    numbers = {}
    for text, one in bare.items():
        one = (one.replace(group, "") if _GROUPED[group].fullmatch(one) else one).replace(point, ".")
        if _PLAIN.fullmatch(one) and math.isfinite(float(one)):
            numbers[text] = float(one)
    return numbers, doubt


def _is_grouped(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _GROUPED.values())


def _dates(texts: list[str]) -> tuple[dict[str, float], str]:
    ending = [match for text in texts if (match := _YEAR_LAST.fullmatch(text))]
    day_first = any(int(match[1]) > 12 or match[2] == "." for match in ending)
    is_unclear = bool(ending) and day_first == any(int(match[3]) > 12 for match in ending)
    dates = {}
    for text in texts:
        with suppress(ValueError, OverflowError):
            if match := _ISO.fullmatch(text):
                year, month, day = (int((part or "0").replace("#", "0")) for part in match.groups())
            elif match := _YEAR_LAST.fullmatch(text):
                year, (day, month) = int(match[4]), map(int, match.group(1, 3) if day_first else match.group(3, 1))
                day, month = (0, 0) if is_unclear else (day, month)
            elif re.search(r"\d{4}", text) and re.search("[A-Za-z]{3}", text):
                year, month, day = parser.parse(text, default=datetime.datetime(1, 1, 1), ignoretz=True).timetuple()[:3]
            else:
                continue
            # In a year that is like this one, since `datetime` has none before Christ.
            within = datetime.date(2000 + (not calendar.isleap(year)), month or 1, day or 1).timetuple().tm_yday
            dates[text] = year + (within - 1) / (365 + calendar.isleap(year))
    doubt = f"the day cannot be told from the month in {ending[0][0]!r}, so only the years count" if is_unclear else ""
    return dates, doubt
