"""When facts held or happened."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from kgpath.graph.calendar import NO_END, NO_START, UNITS, Calendar, moment_text
from kgpath.graph.facts import Facts
from kgpath.numerics.arrays import Ints, Mask, ranges

START, END, START_UNIT, END_UNIT, IS_EVENT, SPLIT = range(6)
"""The columns of `Facts.dates`. They need no calendar, so tables from several files can be joined.

    START, END              The first and the last moment, or `NO_START` and `NO_END`. An event has its last in both.
    START_UNIT, END_UNIT    How exactly each was given, as a position in `UNITS`.
    IS_EVENT                1 if it had a `time`.
    SPLIT                   1 or 2 if it is from the data's own validation or test facts, and else 0.
"""

UNDATED = np.array([NO_START, NO_END, 0, 0, 0, 0])
"""The dates of an occurrence that was given without any. Only a fact that has others too needs such a row."""

_SHOWN = 3
"""The occurrences that `Timeline.text` spells out."""


@dataclass(frozen=True)
class Dating:
    """What a graph's dates are measured against.

    Attributes:
        now: The moment by which facts have ended: the day on which the graph was read, or its last step.
        valid_from: In data that is split by time, the first tick of the validation period.
        test_from: And that of the test period.
    """

    calendar: Calendar
    now: int
    valid_from: int | None = None
    test_from: int | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Dating":
        return cls(Calendar(**content["calendar"]), content["now"], content["valid_from"], content["test_from"])


@dataclass(frozen=True, eq=False)
class Timeline:
    """A row for each of the N occurrences of true facts, sorted by fact and then by start.

    A repeated event has several. A fact without a row is undated, and holds at all times.
    """

    facts: Facts
    dating: Dating

    def __len__(self) -> int:
        return len(self.facts)

    @property
    def calendar(self) -> Calendar:
        return self.dating.calendar

    @property
    def present(self) -> int:
        """The tick by which facts have ended."""
        return int(self.calendar.ticks(self.dating.now))

    @property
    def present_text(self) -> str:
        """Such as "2024-06-30", "2024" or "step 304"."""
        text = moment_text(self.dating.now, UNITS.index(self.calendar.unit))
        return f"step {text}" if self.calendar.unit == "step" else text

    @property
    def valid_from(self) -> int | None:
        return self.dating.valid_from

    @property
    def test_from(self) -> int | None:
        return self.dating.test_from

    @property
    def triples(self) -> Ints:
        """`[N, 3]`."""
        return self.facts.triples

    @cached_property
    def start(self) -> Ints:
        """The first tick of each, or `NO_START`, `[N]`."""
        return self.calendar.ticks(self.facts.dates[:, START])

    @cached_property
    def end(self) -> Ints:
        """The last tick of each, or `NO_END`, `[N]`."""
        return self.calendar.ticks(self.facts.dates[:, END])

    @cached_property
    def is_event(self) -> Mask:
        """Which had a `time`, `[N]`. Their start is their end, and it stays true that they happened."""
        return self.facts.dates[:, IS_EVENT] == 1

    @property
    def split(self) -> Ints:
        """1 or 2 for those of the data's own validation or test facts, and else 0, `[N]`."""
        return self.facts.dates[:, SPLIT]

    @property
    def is_backward(self) -> Mask:
        """Which end before they start, `[N]`. They hold at no time."""
        return self.end < self.start

    def has_ended(self, tick: int) -> Mask:
        """Which were over before a period, `[N]`. No event is."""
        return ~self.is_event & (self.end < tick)

    @property
    def is_current(self) -> Mask:
        """Which are neither over nor yet to start at the present, `[N]`. Events and held-out facts never wait."""
        is_to_come = ~self.is_event & (self.split == 0) & (self.start > self.present)
        return ~self.has_ended(self.present) & ~is_to_come

    def holds(self, tick: int) -> Mask:
        """Which held in a period, or had happened by its end, `[N]`."""
        return (self.start <= tick) & ~self.has_ended(tick)

    def take(self, rows: Mask) -> "Timeline":
        """The rows of a mask `[N]`."""
        return replace(self, facts=self.facts.take(rows))

    def occurrences(self, triples: Ints) -> tuple[Ints, Ints]:
        """The rows of some facts `[M, 3]`, earliest first, and the position in `triples` that owns each."""
        sizes, keys = self._index
        is_inside = ((triples >= 0) & (triples < sizes)).all(1)
        wanted = np.where(is_inside, np.ravel_multi_index(tuple(triples.T), sizes, mode="clip"), -1)
        return ranges(keys.searchsorted(wanted), keys.searchsorted(wanted, "right"))

    @cached_property
    def _index(self) -> tuple[Ints, Ints]:
        sizes = self.triples.max(axis=0, initial=0) + 1
        return sizes, np.asarray(np.ravel_multi_index(tuple(self.triples.T), sizes), np.int64)

    def dates(self, head: int, relation: int, tail: int) -> list[dict[str, str | None]]:
        """A fact's occurrences as they were given, earliest first: each is a "time", or a "start" and an "end"."""
        rows, _ = self.occurrences(np.array([[head, relation, tail]]))
        return [self.dates_of_row(row) for row in rows.tolist()]

    def dates_of_row(self, row: int) -> dict[str, str | None]:
        """One of those. What is not known is None."""
        start, end, start_unit, end_unit, is_event, _ = self.facts.dates[row].tolist()
        if is_event:
            return {"time": moment_text(start, start_unit)}
        return {"start": moment_text(start, start_unit) or None, "end": moment_text(end, end_unit) or None}

    def text(self, head: int, relation: int, tail: int) -> str:
        """Such as "2001 to 2009, since 2015", or "7 times, last 2014-11-02". It is "" for an undated fact."""
        rows, _ = self.occurrences(np.array([[head, relation, tail]]))
        texts = [dates_text(self.dates_of_row(row)) for row in rows[-_SHOWN:].tolist()]
        return ", ".join(texts) if len(rows) <= _SHOWN else f"{len(rows):,} times, last {texts[-1]}"


def dates_text(dates: dict[str, str | None]) -> str:
    """One occurrence in words: "2014-11-02", "2001 to 2009", "since 2015", "until 2009" or "undated"."""
    start = dates.get("start")
    end = dates.get("end")
    if start and end:
        return f"{start} to {end}"
    if start:
        return f"since {start}"
    return f"until {end}" if end else dates.get("time") or "undated"
