"""How busy a period will be as a whole: on a Sunday or a holiday, every fact is less likely."""

import numpy as np

from kgpath.graph.history import History
from kgpath.numerics.arrays import Floats

_LONGEST_SEASON = 31
"""In periods. It covers a week of days, a year of months and a day of hours."""

_SEASONS = 4
"""That many earlier ones say what a period of the season is like. A round number, not tuned."""


def volume_signs(known: History, tick: int) -> Floats:
    """How much busier the period's place in its season is than the rest, and the last period was than its own, `[2]`.

    Both are differences of log(1 + facts). The season is the lag at which those repeat best.
    """
    window = (_SEASONS + 1) * _LONGEST_SEASON
    first = max(tick - window, int(known.ticks.min(initial=tick)))
    volumes = np.log1p(np.diff(known.start.searchsorted(np.arange(first, tick + 1))))
    lags = range(2, min(_LONGEST_SEASON, (len(volumes) - 1) // _SEASONS) + 1)
    if not lags:
        return np.zeros(2)
    season = min(lags, key=lambda lag: np.mean((volumes[lag:] - volumes[:-lag]) ** 2))
    recent = volumes[-_SEASONS * season :]
    before_last = volumes[-_SEASONS * season - 1 : -1 : season]
    return np.array([recent[::season].mean() - recent.mean(), volumes[-1] - before_last.mean()])
