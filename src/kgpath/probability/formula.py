"""The probability that a fact is true, given that the graph lacks it and a known share of all true facts.

A fact is always judged from its head. With s its share of the softmax over the head's new answers,

    odds against = 1 / rate + exclusion * (1 - s) / s

The fact is false if nothing like it is missing, or if a rival takes its place. The logs of the rate and of the
exclusion are linear in `RATE` and `EXCLUSION`. Where a relation takes one answer the exclusion is about 1, and a
head's probabilities add up to no more than that. The result is multiplied by the weight of `constraints`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from kgpath.numerics.arrays import Floats
from kgpath.support.stored import Arrays

RATE = (
    "log share",
    "constant",
    "log ratio of gaps",
    "log-sum-exp",
    "has an answer",
    "log answers",
    "best log share",
    "log of the best answer's evidence",
)
EXCLUSION = ("constant", "log answers")

_SHARPENING = 5
"""It takes 80% of a sure pattern's probability to 99.9% of it, and leaves half of it at half."""


class Features(NamedTuple):
    """Of M candidate facts.

    Attributes:
        rate: `[M, RATE]`.
        exclusion: `[M, EXCLUSION]`.
        rivals: log((1 - s) / s), `[M]`.
        log_weight: What the relation's constraints leave of the probability, `[M]`.
    """

    rate: Floats
    exclusion: Floats
    rivals: Floats
    log_weight: Floats

    @classmethod
    def empty(cls) -> "Features":
        return cls(np.empty((0, len(RATE))), np.empty((0, len(EXCLUSION))), np.empty(0), np.empty(0))


@dataclass(frozen=True, eq=False)
class Probability:
    """One relation's formula.

    Attributes:
        weights: For `RATE` and then for `EXCLUSION`.
        fitted_missing: The share of facts that was missing from the graph on which they were fitted.
        checked: The number of the relation's validation facts that they were fitted to.
        beats_chance: Whether those ranked clearly better than at random.
    """

    weights: Floats
    fitted_missing: float
    checked: int
    beats_chance: bool

    def log_odds(self, features: Features, missing: float, ceiling: Floats | None = None) -> Floats:
        """`[M]`, in a graph that lacks the share `missing` of its facts. The odds are in proportion to that.

        Args:
            ceiling: For a fact that a sure pattern predicts, the probability that this gives it, and else 0, `[M]`.
        """
        by_rate, by_exclusion = self.weights[: len(RATE)], self.weights[len(RATE) :]
        log_rate = (features.rate * by_rate).sum(1)
        excluded = (features.exclusion * by_exclusion).sum(1) + features.rivals
        shift = np.log(missing / self.fitted_missing)
        against = np.logaddexp(-log_rate - shift, excluded)
        if ceiling is not None:
            fitted = scipy.special.expit(-np.logaddexp(-log_rate, excluded))
            against = np.minimum(against, -_nearly_sure(fitted, ceiling, shift))
        # Laplace's rule of succession: n facts that bore it out warrant no more than (n + 1) / (n + 2).
        return weighed(-np.logaddexp(against, -np.log1p(self.checked)), features.log_weight)

    def to_arrays(self) -> Arrays:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Probability":
        return cls(
            arrays["weights"], float(arrays["fitted_missing"]), int(arrays["checked"]), bool(arrays["beats_chance"])
        )


def _nearly_sure(fitted: Floats, ceiling: Floats, shift: float) -> Floats:
    """The log-odds of facts that a sure pattern predicts, `[M]`.

    A few hundred validation facts cannot tell 90% from 100%, though in a graph that lacks little, one means 60% and
    the other still 100%. The pattern tells them apart. So a `fitted` probability that comes near the `ceiling` is
    moved up to it. One far below stays: validation facts have then found what sets the pattern's exceptions apart.
    """
    nearness = scipy.special.logit(np.clip(fitted / np.maximum(ceiling, 1e-12), 1e-12, 1 - 1e-6))
    return scipy.special.logit(np.minimum(ceiling * scipy.special.expit(_SHARPENING * nearness + shift), 1 - 1e-9))


def weighed(log_odds: Floats, log_weight: Floats) -> Floats:
    """The log-odds of each probability times its weight."""
    log_probability = scipy.special.log_expit(log_odds) + log_weight
    return log_probability - np.log(-np.expm1(log_probability))
