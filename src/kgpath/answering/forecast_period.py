"""Which period a forecast is for, and what was known before it."""

from dataclasses import replace
from typing import Any

import numpy as np

from kgpath.forecasting.histories import check_last_dates, check_length, timeline_of
from kgpath.graph.calendar import NO_START, Calendar
from kgpath.graph.dataset import Dataset
from kgpath.graph.history import History
from kgpath.graph.periods import calendar_before
from kgpath.graph.timeline import Dating, Timeline
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.messages import notice


def in_periods_before(data: Dataset, at: Any) -> Dataset:
    """With the calendar that its facts before the date have. A later one could turn weeks into days."""
    timeline = timeline_of(data)
    finest = Calendar("step" if timeline.calendar.unit == "step" else "day")
    calendar = calendar_before(timeline.facts, finest.span(at)[0]) or timeline.calendar
    return replace(data, dating=Dating(calendar, timeline.dating.now))


def asked_tick(timeline: Timeline, at: Any) -> int:
    """The period that is asked for: by default, the one after the last in which anything began or ended."""
    calendar = timeline.calendar
    if at is None:
        check_last_dates(timeline, f", or give {argument('at')}")
        return 1 + int(max(timeline.start.max(), timeline.end[timeline.end <= timeline.present].max(initial=NO_START)))
    first, last = calendar.span(at)
    if first != last:
        raise InputError(
            f"A forecast is for one period ({calendar.period}), and {str(at)!r} has several. "
            f"Give one, as in {argument('at', calendar.text(first))}."
        )
    return first


def history_before(history: History, calendar: Calendar, tick: int) -> History:
    """The history before that period. It must be long enough, and must not have gone quiet for too long."""
    known = history.before(tick)
    check_length(known)
    latest = int(max(known.ticks[-1], known.end[known.end < tick].max(initial=NO_START)))
    if tick - latest > latest - known.ticks[0]:
        raise InputError(
            f"The facts end at {calendar.text(latest)}, too long before {calendar.text(tick)} to say anything of it. "
            f"Add later ones, or give {argument('at', calendar.text(latest + 1))}."
        )
    if tick - latest > np.diff(known.ticks).max():
        notice(
            f"The facts end at {calendar.text(latest)}, and this takes it that nothing has happened since. "
            "They have no gap as long, so the probabilities are unreliable."
        )
    return known
