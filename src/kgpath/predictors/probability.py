"""The probability that a fact is true, given that the graph lacks it and a known share of all true facts.

A fact is always judged from its head. With s its share of the softmax over the head's new answers,

    odds against = 1 / rate + exclusion * (1 - s) / s

The fact is false if nothing like it is missing, or if a rival takes its place. The logs of the rate and of the
exclusion are linear in `RATE` and `EXCLUSION`. Where a relation takes one answer the exclusion is about 1, and a
head's probabilities add up to no more than that.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgpath.predictors.scored import Scored
from kgpath.support.arrays import Floats, Ints
from kgpath.support.stored import Arrays

RATE = ("log share", "constant", "log ratio of gaps", "log-sum-exp", "has an answer", "log answers", "best log share")
EXCLUSION = ("constant", "log answers")


class Features(NamedTuple):
    """Of M candidate facts.

    Attributes:
        rate: `[M, RATE]`.
        exclusion: `[M, EXCLUSION]`.
        rivals: log((1 - s) / s), `[M]`.
    """

    rate: Floats
    exclusion: Floats
    rivals: Floats

    @classmethod
    def of(cls, scored: Scored, answers: Ints, log_ratio: float) -> "Features":
        _, competition, has_answer, log_answers = scored.context
        log_share = np.minimum(scored.mixed_of(answers).astype(np.float64) - competition, -1e-6)
        of_query = 1, log_ratio, competition, has_answer, log_answers, scored.best - competition
        rate, exclusion = np.empty((len(answers), len(RATE))), np.empty((len(answers), len(EXCLUSION)))
        rate[:, 0], rate[:, 1:], exclusion[:] = log_share, of_query, (1, log_answers)
        return cls(rate, exclusion, np.log(-np.expm1(log_share)) - log_share)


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

    def log_odds(self, features: Features, missing: float) -> Floats:
        """`[M]`, in a graph that lacks the share `missing` of its facts."""
        by_rate, by_exclusion = self.weights[: len(RATE)], self.weights[len(RATE) :]
        log_rate = (features.rate * by_rate).sum(1) + np.log(missing / self.fitted_missing)
        against = np.logaddexp(-log_rate, (features.exclusion * by_exclusion).sum(1) + features.rivals)
        # Laplace's rule of succession: n facts that bore it out warrant no more than (n + 1) / (n + 2).
        return -np.logaddexp(against, -np.log1p(self.checked))

    def to_arrays(self) -> Arrays:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Probability":
        return cls(
            arrays["weights"], float(arrays["fitted_missing"]), int(arrays["checked"]), bool(arrays["beats_chance"])
        )
