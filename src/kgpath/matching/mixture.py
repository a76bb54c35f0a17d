"""From comparisons to log-odds, without labels.

A pair's log-odds of being one thing are z = b + w.x, with an intercept b for its group, which is the likeness of its
names, and a weight w for each comparison, as in the model of Fellegi and Sunter (1969). Planted twins are known
duplicates, and the graph's own pairs are a mixture. With k twins for each true duplicate, a pair is a planted one
with the chance

    k e^z / (1 + e^z + k e^z)

That levels off below 1 if some of the graph's pairs look just like twins, which tells how many duplicates it has.
This is learning from positive and unlabelled examples (Elkan and Noto, 2008), with a k for each group.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from kgpath.numerics.arrays import Floats, Ints, Mask, highest

_INTERCEPT_SPREAD = 2.0
_WEIGHT_SPREAD = 0.3
"""The standard deviations around what is expected. That of a weight is a share of it. Round numbers."""

_WEIGHT_RANGE = (0.25, 2.5)
"""In multiples of the expected weight. Twins never conflict and real duplicates may, so twins must not decide alone."""

_FEWEST_DUPLICATES = 0.5
"""In a group. The likeliest number is often none, and then a lone duplicate would be missed however clear it is."""

_FITTED = 30_000
"""The likeliest pairs that are fitted, and the size of a sample that stands for the rest."""


class Evidence(NamedTuple):
    """Of N pairs: the group of each, which has an intercept, `[N]`; and the comparisons' values, `[N, C]`."""

    groups: Ints
    values: Floats

    def take(self, rows: Ints | Mask) -> "Evidence":
        return Evidence(self.groups[rows], self.values[rows])


class Weights(NamedTuple):
    """An intercept for each of G groups, `[G]`, and a weight for each of C comparisons, `[C]`."""

    intercepts: Floats
    comparisons: Floats

    def log_odds(self, evidence: Evidence) -> Floats:
        """`[N]`."""
        return self.intercepts[evidence.groups] + evidence.values @ self.comparisons.astype(evidence.values.dtype)


def learned_from_twins(own: Evidence, twins: Evidence, expected: Weights, rng: np.random.Generator) -> Weights:
    """The likeliest weights that are near the `expected` ones. A group without twins keeps its intercept."""
    group_count = len(expected.intercepts)
    planted = np.bincount(twins.groups, minlength=group_count)
    own = own.take(planted[own.groups] > 0)
    rows, counts = _sample(expected.log_odds(own), rng)
    groups = np.concatenate([own.groups[rows], twins.groups])
    values = np.concatenate([own.values[rows], twins.values]).astype(np.float64)
    is_twin = np.arange(len(groups)) >= len(rows)
    counts = np.append(counts, np.ones(len(twins.groups)))
    # The parameters are each group's log k, and then the intercepts and the weights.
    centre = np.concatenate([np.log1p(planted), *expected])
    precision = np.zeros(len(centre))
    precision[group_count : 2 * group_count] = _INTERCEPT_SPREAD**-2
    precision[2 * group_count :] = (_WEIGHT_SPREAD * expected.comparisons) ** -2

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        log_ratios, intercepts, weights = np.split(parameters, [group_count, 2 * group_count])
        log_odds = intercepts[groups] + values @ weights
        as_twin = log_odds + log_ratios[groups]
        as_own = np.logaddexp(0, log_odds)
        as_either = np.logaddexp(as_twin, as_own)
        loss = counts @ (as_either - np.where(is_twin, as_twin, as_own))
        by_ratio = counts * (np.exp(as_twin - as_either) - is_twin)
        by_log_odds = by_ratio * expit(-log_odds)
        by_group = [np.bincount(groups, slopes, group_count) for slopes in (by_ratio, by_log_odds)]
        gradient = np.concatenate([*by_group, by_log_odds @ values])
        distance = parameters - centre
        return loss + precision @ distance**2 / 2, gradient + precision * distance

    bounds = [
        *((None, most) for most in np.log((planted + 1) / _FEWEST_DUPLICATES)),
        *((None, None) for _ in expected.intercepts),
        *(sorted(weight * np.array(_WEIGHT_RANGE)) for weight in expected.comparisons),
    ]
    fitted = minimize(loss_and_gradient, centre, jac=True, bounds=bounds, options={"maxcor": 40}).x
    return Weights(*np.split(fitted[group_count:], [group_count]))


def _sample(log_odds: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Some rows, and how many each stands for. The likeliest are all there, or a few duplicates would be missed."""
    counts = np.zeros(len(log_odds))
    counts[highest(log_odds, _FITTED)] = 1
    rest = np.flatnonzero(counts == 0)
    drawn = rng.permutation(rest)[:_FITTED]
    counts[drawn] = len(rest) / max(len(drawn), 1)
    rows = np.flatnonzero(counts)
    return rows, counts[rows]
