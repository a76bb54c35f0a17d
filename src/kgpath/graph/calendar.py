"""The periods in which a graph's time passes.

A *moment* is a day, counted from 1970-01-01, or a step number as the data has it. A *tick* numbers a period.
"""

import datetime
import re
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from kgpath.numerics.arrays import Ints
from kgpath.support.errors import InputError, quoted

Unit = Literal["day", "month", "year", "step"]
UNITS: tuple[Unit, ...] = get_args(Unit)
DAY, MONTH, YEAR, STEP = range(len(UNITS))

NO_START = -(2**60)
"""The moment and the tick of an unknown start. It is before all others, and a difference with it cannot overflow."""

NO_END = 2**60
"""Those of an open or unknown end."""

_NUMPY_UNITS = ("datetime64[D]", "datetime64[M]", "datetime64[Y]")
_ISO_DATE = re.compile(r"([-+]?\d{1,4})(?:[-/](\d\d?)(?:[-/](\d\d?)(?:[T ]\d\d:.*)?)?)?", re.ASCII)


def periods_of(moments: Any, unit: int) -> Ints:
    """The day, month or year of each moment, counted from that of 1970-01-01. A step is its own period."""
    moments = np.asarray(moments, np.int64)
    if unit in (DAY, STEP):
        return moments
    return moments.astype(_NUMPY_UNITS[DAY]).astype(_NUMPY_UNITS[unit]).astype(np.int64)


def first_moments(periods: Any, unit: int) -> Ints:
    """The moment at which each of the periods of `periods_of` begins."""
    periods = np.asarray(periods, np.int64)
    if unit in (DAY, STEP):
        return periods
    return periods.astype(_NUMPY_UNITS[unit]).astype(_NUMPY_UNITS[DAY]).astype(np.int64)


def last_moments(moments: Any, unit: int) -> Ints:
    """The last moment of the day, month, year or step of each."""
    return first_moments(periods_of(moments, unit) + 1, unit) - 1


def moment_text(moment: int, unit: int) -> str:
    """Its period in ISO 8601, such as "2009-06" or "-0043"; or a step's number; or "" if it is not known."""
    if moment in (NO_START, NO_END):
        return ""
    if unit == STEP:
        return str(moment)
    year, month, day = str(np.datetime64(moment, "D")).rsplit("-", 2)
    sign = "-" if year.startswith("-") else ""
    return "-".join([sign + year.lstrip("-").zfill(4), month, day][: YEAR + 1 - unit])


def iso_moment(text: str) -> tuple[int, int] | None:
    """The first moment and the unit of a year, a month or a day that has its year first. None for any other text."""
    match = _ISO_DATE.fullmatch(text)
    if not match or (match[2] and len(match[1].lstrip("+-")) < 4):
        return None
    parts = [part.zfill(2) for part in match.groups() if part]
    try:
        date = np.datetime64("-".join([str(int(parts[0])).zfill(5), *parts[1:]]))
    except ValueError:
        return None
    return int(date.astype(_NUMPY_UNITS[DAY]).astype(np.int64)), YEAR + 1 - len(parts)


def today() -> int:
    """As a moment."""
    return int(np.datetime64(datetime.date.today(), "D").astype(np.int64))


@dataclass(frozen=True)
class Calendar:
    """Numbers periods so that consecutive ones have consecutive ticks. `dataclasses.asdict` gives it as JSON.

    Attributes:
        stride: The units in a period, such as 7 days, or 24 steps.
        offset: The first unit of tick 0.
    """

    unit: Unit
    stride: int = 1
    offset: int = 0

    def tick(self, date: Any) -> int:
        """The period of a user's date. A year or a month of several periods stands for the last: "by 2009"."""
        return self.span(date)[1]

    def span(self, date: Any) -> tuple[int, int]:
        """The first and the last tick of a user's date: text, a number, or a date of Python, NumPy or pandas."""
        text = str(date).strip().removesuffix(".0")
        if self.unit == "step":
            if not re.fullmatch(r"[-+]?\d{1,17}", text, re.ASCII):
                raise InputError(f"{quoted([text])} is no step. This graph counts time in steps: give a whole number.")
            tick = int(self.ticks(int(text)))
            return tick, tick
        found = (today(), DAY) if text.lower() in ("today", "now") else iso_moment(text)
        if found is None or re.fullmatch(r"\d\d?", text):  # 09 hardly means the year 0009
            raise InputError(f"{quoted([text])} is no date. Give one such as 2009-06-30, 2009-06 or 2009, or today.")
        moment, unit = found
        return int(self.ticks(moment)), int(self.ticks(last_moments(moment, unit)))

    def text(self, tick: int) -> str:
        """The date or the step at which a period begins, which `tick` reads. It is "" for `NO_START` and `NO_END`."""
        return "" if tick in (NO_START, NO_END) else moment_text(self.moment(tick), UNITS.index(self.unit))

    def ticks(self, moments: Any) -> Ints:
        """The period of each moment. `NO_START` and `NO_END` stay as they are."""
        is_known = np.abs(moments) != NO_END
        periods = periods_of(np.where(is_known, moments, 0), UNITS.index(self.unit))
        return np.where(is_known, (periods - self.offset) // self.stride, moments)

    def moment(self, tick: int) -> int:
        """The first moment of a period."""
        return int(first_moments(int(tick) * self.stride + self.offset, UNITS.index(self.unit)))

    @property
    def period(self) -> str:
        """Such as "day" or "24 steps"."""
        return self.unit if self.stride == 1 else f"{self.stride} {self.unit}s"
