"""The probability that a fact is true, given that the graph lacks it and a known share of all true facts.

A fact is always judged from its head. With s its probability in the softmax over the head's new answers,

    odds against = 1 / odds  +  exclusion * (1 - s) / s  +  1 / (n + 1)
    probability  = weight / (1 + odds against)

    odds          = rate * sqrt(1 + rate) * missing share / that of the graph on which w was fitted
    log rate      = w . RATE_FEATURES
    log exclusion = v . EXCLUSION_FEATURES

The three terms are three ways of being false: nothing like the fact is missing; another answer takes its place; or
the n validation facts were too few to show a flaw (Laplace's rule of succession). Where a relation takes one answer
the exclusion is about 1, so a head's probabilities add up to no more than that. The weight is from `constraints`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgpath.numerics.arrays import Floats
from kgpath.probability.logistic import expit, log_expit, logit
from kgpath.support.stored import Arrays

RATE_FEATURES = (
    "log s",
    "intercept",
    "log ratio of the cardinality model",
    "log normalizer of the softmax",
    "has an answer",
    "log(1 + answers)",
    "log s of the best answer",
    "log(1 + what walks and rules add to the best answer)",
)
EXCLUSION_FEATURES = ("intercept", "log(1 + answers)")

_BEND = 0.5
"""The power of 1 + rate in the odds. Unlikely facts are the most, and set the weights. With 0, the likely ones of
codex-s are stated up to 0.13 too low, and with 1 some of wn18rr 0.12 too high. Chosen on the benchmark's seed 0."""

_SHARPENING = 5
"""It takes 80% of a sure pattern's probability to 99.9% of it, and leaves half of it at half. A round number."""


class Features(NamedTuple):
    """The formula's inputs for M facts.

    Attributes:
        rate: `[M, RATE_FEATURES]`, or the inputs of a `ShippedFormula`.
        exclusion: `[M, EXCLUSION_FEATURES]`.
        softmax_log_odds: log(s / (1 - s)), `[M]`.
        log_weight: The log of the constraints' weight, `[M]`.
    """

    rate: Floats
    exclusion: Floats
    softmax_log_odds: Floats
    log_weight: Floats

    @classmethod
    def empty(cls) -> "Features":
        return cls(np.empty((0, len(RATE_FEATURES))), np.empty((0, len(EXCLUSION_FEATURES))), np.empty(0), np.empty(0))


@dataclass(frozen=True, eq=False)
class Formula:
    """One relation's fitted formula. The fields' names are the keys under which runs store them.

    Attributes:
        weights: w and then v.
        fitted_missing: The missing share of the graph on which they were fitted.
        checked: n, the number of validation facts that they were fitted to.
        beats_chance: Whether those ranked clearly better than at random.
    """

    weights: Floats
    fitted_missing: float
    checked: int
    beats_chance: bool

    def log_odds(self, features: Features, missing_share: float, by_patterns: Floats | None = None) -> Floats:
        """The log-odds of M facts in a graph with that `missing_share`, `[M]`.

        Args:
            by_patterns: For a fact that a sure pattern predicts, the probability that this gives it, and else 0, `[M]`.
        """
        log_rate = (features.rate * self.weights[: len(RATE_FEATURES)]).sum(1)
        by_rate, _ = log_odds_of_rate(log_rate)
        log_exclusion = (features.exclusion * self.weights[len(RATE_FEATURES) :]).sum(1)
        log_displaced = log_exclusion - features.softmax_log_odds
        shift = np.log(missing_share / self.fitted_missing)
        log_against = np.logaddexp(-by_rate - shift, log_displaced)
        if by_patterns is not None:
            as_fitted = expit(-np.logaddexp(-by_rate, log_displaced))
            log_against = np.minimum(log_against, -raised_to_patterns(as_fitted, by_patterns, shift))
        log_against = np.logaddexp(log_against, -self.ceiling)
        return weighted_log_odds(-log_against, features.log_weight)

    @property
    def ceiling(self) -> float:
        """The highest log-odds that it gives."""
        return np.log1p(self.checked)

    def to_arrays(self) -> Arrays:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Formula":
        return cls(
            arrays["weights"], float(arrays["fitted_missing"]), int(arrays["checked"]), bool(arrays["beats_chance"])
        )


def log_odds_of_rate(log_rate: Floats) -> tuple[Floats, Floats]:
    """log(rate * sqrt(1 + rate)) and its derivative with respect to the log rate, `[M]` each."""
    return log_rate + _BEND * np.logaddexp(0, log_rate), 1 + _BEND * expit(log_rate)


def raised_to_patterns(as_fitted: Floats, by_patterns: Floats, shift: float) -> Floats:
    """logit(q * sigmoid(5 * logit(p / q) + shift)), for the formula's probability p and the patterns' q, `[M]`.

    A few hundred validation facts cannot tell 90% from 100%, though in a graph that lacks little, the first means 60%
    and the second still 100%. The pattern tells them apart. So a p that comes near q is moved up to it. A p far below
    stays: validation facts have then found what sets the pattern's exceptions apart.
    """
    ratio = np.clip(as_fitted / np.maximum(by_patterns, 1e-12), 1e-12, 1 - 1e-6)
    sharpened = expit(_SHARPENING * logit(ratio) + shift)
    return logit(np.minimum(by_patterns * sharpened, 1 - 1e-9))


def weighted_log_odds(log_odds: Floats, log_weight: Floats) -> Floats:
    """logit(weight * sigmoid(log_odds)), `[M]`."""
    log_probability = log_expit(log_odds) + log_weight
    return log_probability - np.log(-np.expm1(log_probability))
