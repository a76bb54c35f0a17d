"""A column of dates as text: taking off what tools put around a date, and telling whether it holds any."""

import re
from collections.abc import Collection
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from kgpath.io.dates.forms import MISSING, written_dates
from kgpath.io.tables.column import Column

WHOLE_NUMBER = re.compile(r"-?\d{1,17}", re.ASCII)

YEARS = range(1000, 3000)
"""Whole numbers that are taken for years if all are such."""

_SAMPLE = 200
"""Distinct cells that show what a column holds. It is a round number."""

_TIME_OF_DAY = r"(\d),?(?:T| +)\d\d?:\d\d[\d:.,]* ?(?i:[ap]m)? ?(?:Z|UTC|GMT|[-+]\d\d:?(?:\d\d)?)?(?:\[[\w/+-]+\])?"
"""With any offset, and any zone as Neo4j names it."""

_WRAPPED = re.compile(r"""['"^]*(.*?)"?(?:\^\^\S+)?$""", re.DOTALL)
"""By a spreadsheet's apostrophe, by KGTK's caret, or as a literal of RDF."""

_UNKNOWN = re.compile(r"#+(-#+)*|\S+/\.well-known/genid/\w+|t\d{6,}|_:\w+|-inf(inity)?|[-\u2013\u2014]+|\\N|n\.d\.")
"""As YAGO, Wikidata, databases and bibliographies write it."""

_OPEN = re.compile(
    r"(?i)present|now|today|current|ongoing|open|(till|to) date|\+?inf(inity)?"
    r"|9999[-/.]\d\d[-/.]\d\d|99991231|\d\d?[-/.]\w{1,3}[-/.]9999"
)
_ERA = re.compile(r"(?i)(?:(?:AD|CE) ?)?(\d{1,4}) ?(B\.? ?C\.?(?:E\.?)?|A\.?D\.?|CE)?")
_PADDED = re.compile(r"([-+]?)0*([\d#]{3,4}|0+\d{1,2})-([\d#]{2})-([\d#]{2})(?:/(9|1[0-4]))?")
_KGTK_PARTS = {"9": 1, "10": 2}
"""How many of year, month and day count, by Wikidata's precision."""


def bare(column: Column, role: str) -> Column:
    """The column without times of day, with "" for what is unknown or open, and with years that are sure as dates."""
    # Arrow comes first, since there may be millions of timestamps and only some thousands of days.
    days = pc.replace_substring_regex(pa.array(column.values, pa.large_string()), _TIME_OF_DAY, r"\1")
    column = Column.of(days).take(column.codes).mapped(lambda text: _bare(text, role))
    # The year 9999 is the usual way to say that there is no end. Among steps that go as far, it is one of those.
    large = [text for text in column.values if WHOLE_NUMBER.fullmatch(text) and int(text) >= YEARS.stop]
    return column.mapped(lambda text: "" if text == "9999" else text) if role == "end" and large == ["9999"] else column


def has_times_of_day(column: Column) -> bool:
    """Whether `bare` takes off any but midnight."""
    times = pc.match_substring_regex(pa.array(column.values, pa.large_string()), r"\d[T ][0:]*[1-9]\d?:|:0?[1-9]")
    return bool(times.true_count)


def _bare(cell: str, role: str) -> str:
    text = _WRAPPED.sub(r"\1", cell, count=1)
    text = re.sub(r"^(-?\d+)(\.0|Z)$", r"\1", text)
    text = re.sub(r"^(\d{9,10})\.\d+$", r"\1", text)  # seconds since 1970, with a fraction
    if MISSING.fullmatch(text) or _UNKNOWN.fullmatch(text) or (role == "end" and _OPEN.fullmatch(text)):
        return ""
    if re.fullmatch(r"[-+]?0\d{3}|\+\d{4}", text):
        return f"{text}-00-00"
    era = _ERA.fullmatch(text)
    if era and not text.isdecimal():
        is_before_christ = (era[2] or "").lower().startswith("b")
        return f"{1 - int(era[1]) if is_before_christ else int(era[1]):+05}-00-00"
    padded = _PADDED.fullmatch(text)
    if padded:
        # Of a year such as 19##, a start is the first that it can be, and anything else the last.
        year = padded[2].replace("#", "0" if role == "start" else "9").zfill(4)
        parts = [padded[1] + year, padded[3], padded[4]][: _KGTK_PARTS.get(padded[5], 3)]
        return "-".join([*parts, "00", "00"][:3])
    return text


def may_be_written(text: str) -> bool:
    """Whether a `bare` cell is no plain number, as 2009 and 2009.5 are."""
    return not re.fullmatch(r"[-+]?\d*[.,]?\d*", text)


def readable(texts: Collection[str], given: str = "") -> set[str]:
    """Those of some `bare` cells that are empty, whole numbers, or dates in some order of day, month and year."""
    written = written_dates((text for text in texts if given or may_be_written(text)), given)
    return {text for text in texts if not text or WHOLE_NUMBER.fullmatch(text)}.union(*written.values())


def held_by(column: Column, role: str = "end") -> Literal["dates", "years", "numbers", "nothing", "other"]:
    """What most of a column's distinct cells are. With any written date among them, whole numbers count as such."""
    ordered = sorted(column.values)
    texts = set(bare(Column.of(ordered[:: 1 + len(ordered) // _SAMPLE]), role).values) - {""}
    if not texts:
        return "nothing"
    read = readable(texts)
    if 2 * len(read) < len(texts):
        return "other"
    if not all(map(WHOLE_NUMBER.fullmatch, read)):
        return "dates"
    return "years" if all(int(text) in YEARS for text in read) else "numbers"
