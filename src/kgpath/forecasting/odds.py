"""From an answer's share of its query to the odds that it happens in the period.

A share says which answer it will be if there is one. Whether there is any depends on how active the head has been.
"""

from typing import NamedTuple

import numpy as np

from kgpath.forecasting.outlook import FEATURES, LOG_ACTIVITY, LOG_SHARE
from kgpath.members.losses import Prior, Problem, fit_linear, logistic_loss
from kgpath.numerics.arrays import Floats, Mask

_KNOTS = np.array([-6.0, -4, -3, -2, -1, 0, 1, 2])
"""The log-odds at which the second stage may bend. Round numbers."""

_PRECISION = 2.0
"""Of the prior on each weight of the first stage. A round number, not tuned."""

_BEND_PRECISION = 30.0
"""And on each bend of the second, which keeps the order of the answers in all but odd data. Not tuned."""

_STEPS = 400


class Outcomes(NamedTuple):
    """N answers' `features` `[N, FEATURES]`, whether each `came_true`, and the `weights` by which they count."""

    features: Floats
    came_true: Mask
    weights: Floats


class Odds(NamedTuple):
    """A logistic regression on `Outlook.features`, and then a broken line that mends its ends.

    Attributes:
        weights: `[FEATURES]`.
        bends: A constant, a slope, and the change of slope at each knot.
    """

    weights: Floats
    bends: Floats

    @classmethod
    def fit(cls, outcomes: Outcomes) -> "Odds":
        """Without data, the odds are the query's activity times the answer's share."""
        mean = np.zeros(FEATURES)
        mean[[LOG_ACTIVITY, LOG_SHARE]] = 1
        precision = np.full(FEATURES, _PRECISION)
        precision[0] /= 10
        weights = _fitted(outcomes, Prior(mean, precision))
        straight = np.append([0.0, 1.0], np.zeros(len(_KNOTS)))
        prior = Prior(straight, np.full(len(straight), _BEND_PRECISION))
        return cls(weights, _fitted(outcomes._replace(features=_hinges(outcomes.features @ weights)), prior))

    def log_odds(self, features: Floats) -> Floats:
        """`[N, FEATURES]` to `[N]`. No matrix product, whose rounding differs by position and would break ties."""
        return (_hinges((features * self.weights).sum(1)) * self.bends).sum(1)


def _hinges(scores: Floats) -> Floats:
    return np.column_stack([np.ones(len(scores)), scores, np.maximum(scores[:, None] - _KNOTS, 0)])


def _fitted(outcomes: Outcomes, prior: Prior) -> Floats:
    features, came_true, weights = outcomes
    problem = Problem(features, logistic_loss(came_true, weights), int(came_true.sum()))
    return fit_linear([problem], prior, steps=_STEPS, tolerance=1e-9)
