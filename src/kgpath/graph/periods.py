"""The calendar and the present of some occurrences, and where time is cut for a forecast."""

import numpy as np

from kgpath.graph.calendar import DAY, MONTH, NO_END, STEP, UNITS, YEAR, Calendar, first_moments, periods_of, today
from kgpath.graph.facts import Facts
from kgpath.graph.splits import HELD_OUT
from kgpath.graph.timeline import END, END_UNIT, IS_EVENT, SPLIT, START, START_UNIT, Dating
from kgpath.numerics.arrays import Ints
from kgpath.support.errors import InputError

_FEWEST_REGULAR = 3
"""Two dates are always one stride apart, so it takes three to show a rhythm."""

FEWEST_TRAINING_PERIODS = 2
"""One to forecast, and one to forecast it from."""


def dating_of(occurrences: Facts, earlier: Dating | None = None) -> Dating | None:
    """None if no date is known. Of an `earlier` dating, the day of its present stays, and all of a split by time."""
    dates = occurrences.dates
    is_known = np.abs(dates[:, [START, END]]) != NO_END
    moments = dates[:, [START, END]][is_known]
    units = dates[:, [START_UNIT, END_UNIT]][is_known]
    is_split_by_time = earlier is not None and earlier.test_from is not None
    if not len(moments):
        return earlier if is_split_by_time else None
    has_steps = units.max() == STEP
    had_steps = earlier is not None and earlier.calendar.unit == "step"
    if (has_steps and units.min() != STEP) or (is_split_by_time and has_steps != had_steps):
        raise InputError("The facts have both dates and step numbers. Give all of them one kind.")

    if has_steps:
        # The data's own held-out facts must not decide which of the others have ended.
        is_counted = np.broadcast_to((dates[:, [SPLIT]] == 0) | is_split_by_time, is_known.shape)[is_known]
        now = int(moments[is_counted].max(initial=moments.min()))
    else:
        now = today() if earlier is None or had_steps else earlier.now
    if earlier is not None and is_split_by_time:
        return Dating(earlier.calendar, now, earlier.valid_from, earlier.test_from)
    are_events = bool(dates[is_known.any(1), IS_EVENT].all())
    return Dating(_calendar(np.unique(moments), int(units.min()), are_events), now)


def calendar_before(occurrences: Facts, moment: int) -> Calendar | None:
    """That of the dates before a moment alone, if there are any."""
    earlier = occurrences.take(occurrences.dates[:, START] < moment)
    earlier.dates[earlier.dates[:, END] >= moment, END] = NO_END
    dating = dating_of(earlier)
    return None if dating is None else dating.calendar


def _calendar(moments: Ints, unit: int, are_events: bool) -> Calendar:
    """The finest unit that was given. Events that come at regular times, such as each Monday, have those periods."""
    if not are_events or len(moments) < _FEWEST_REGULAR:
        return Calendar(UNITS[unit])
    if unit == DAY:
        fitting = (
            coarse for coarse in (YEAR, MONTH) if (first_moments(periods_of(moments, coarse), coarse) == moments).all()
        )
        unit = next(fitting, DAY)
    periods = periods_of(moments, unit)
    gaps = np.diff(periods)
    stride = int(np.gcd.reduce(gaps))
    if 2 * np.sum(gaps == stride) <= len(gaps):
        return Calendar(UNITS[unit])
    return Calendar(UNITS[unit], stride, int(periods[0] % stride))


def cut_at_periods(ticks: Ints, held_out: int) -> list[int] | None:
    """The first tick of each of one or two held-out periods, or None if there are too few periods.

    They hold about as many of the occurrences that start at the `ticks`, `[N]`, as a drawn split would.
    """
    periods, counts = np.unique(ticks, return_counts=True)
    if len(periods) < FEWEST_TRAINING_PERIODS + held_out:
        return None
    share_before = (counts.cumsum() - counts) / len(ticks)
    training = 1 - 2 * HELD_OUT
    cuts = []
    earliest = FEWEST_TRAINING_PERIODS
    for number in range(held_out):
        wanted = (training + number * HELD_OUT) / (training + held_out * HELD_OUT)
        place = int(np.clip(np.abs(share_before - wanted).argmin(), earliest, len(periods) - held_out + number))
        cuts.append(int(periods[place]))
        earliest = place + 1
    return cuts
