"""What reviewers' decisions have shown to be wrong with a run's probabilities.

    corrected log-odds = log-odds + shift(log-odds)

The shift is linear between a few knots, and constant beyond them. A relation that has decisions has shifts of its own.
`correction_fit` finds them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgpath.numerics.arrays import Floats, Ints
from kgpath.probability.labels import Labels
from kgpath.support.stored import Arrays, nest, unnest

KNOTS = np.log(999) * np.linspace(-1, 1, 7)
"""The log-odds of 0.1%, 1%, 9%, 50%, 91%, 99% and 99.9%."""

_LEAST_SLOPE = 0.05
"""A correction keeps the order of a relation's facts. Any small number above 0 would do."""

_MOST_FOR_A_DECISION = 0.25
"""No shift is larger than this for each decision. The first few facts of a list are often of one rule, and so no
independent checks. A round number, which binds on none of the benchmark's cases."""


class Curve(NamedTuple):
    """One relation's correction.

    Attributes:
        shifts: What is added to log-odds that lie at each of the `KNOTS`.
    """

    shifts: Floats

    def __call__(self, log_odds: Floats) -> Floats:
        return log_odds + np.interp(log_odds, KNOTS, self.shifts)

    @property
    def most_gain(self) -> float:
        """No probability grows by a larger factor. It is at least 1."""
        return float(np.exp(max(self.shifts.max(), 0)))


@dataclass(frozen=True, eq=False)
class Correction:
    """A run keeps it as it was fitted, so that no release changes its answers.

    Attributes:
        labels: What it was fitted to. The next update fits it to those again, with its own.
        common: The shifts of a relation without labels, at the `KNOTS`.
        relations: The ids of the R that have some, `[R]`.
        departures: What each of those adds to them, `[R, KNOTS]`.
        one_sided: How many of the decisions count for less, since one verdict seems to have gone unrecorded.
    """

    labels: Labels
    common: Floats
    relations: Ints
    departures: Floats
    one_sided: int

    @property
    def decisions(self) -> int:
        return self.labels.decisions

    def curve(self, relation: int) -> Curve:
        """It rises throughout, and takes nothing up past the last knot, which too few decisions could warrant."""
        shifts = self.common + self.departures[self.relations == relation].sum(0)
        most = _MOST_FOR_A_DECISION * self.decisions
        corrected = np.minimum(KNOTS + shifts.clip(-most, most), KNOTS[-1])
        above_least_rise = corrected - _LEAST_SLOPE * KNOTS
        rising = np.minimum.accumulate(above_least_rise[::-1])[::-1] + _LEAST_SLOPE * KNOTS
        return Curve(rising - KNOTS)

    def to_arrays(self) -> Arrays:
        return nest("labels", self.labels._asdict()) | {
            "common": self.common,
            "relations": self.relations,
            "departures": self.departures,
            "one_sided": np.array(self.one_sided),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Correction":
        labels = Labels(**unnest("labels", arrays))
        return cls(labels, arrays["common"], arrays["relations"], arrays["departures"], int(arrays["one_sided"]))
