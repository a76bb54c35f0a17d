"""Convex losses of scores, and a linear model fitted to one under a Gaussian prior."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.sparse import csr_array
from scipy.special import expit

from kgpath.support.arrays import Floats, Ints, Mask

Loss = Callable[[Floats], tuple[float, Floats]]
"""From scores `[M]` to a loss and its gradient."""


def softmax_loss(starts: Ints, log_weight: Floats) -> Loss:
    """Each group of rows, which begins at one of `starts`, should pick its first row.

    A sampled row stands for `exp(log_weight)` candidates.
    """
    sizes = np.diff(starts, append=len(log_weight))

    def loss(scores: Floats) -> tuple[float, Floats]:
        logits = scores + log_weight
        logits -= np.maximum.reduceat(logits, starts).repeat(sizes)
        gradient = np.exp(logits)
        totals = np.add.reduceat(gradient, starts)
        gradient /= totals.repeat(sizes)
        gradient[starts] -= 1
        return float((np.log(totals) - logits[starts]).sum()), gradient

    return loss


def logistic_loss(labels: Mask, weight: Floats | float = 1.0, *, offset: bool = False) -> Loss:
    """Each row's score should be the log-odds of its label; with `offset`, up to a constant."""

    def loss(scores: Floats) -> tuple[float, Floats]:
        if offset:
            # The best constant zeroes its own gradient, so it adds nothing to that of the scores.
            bounds = -scores.max() - 30, -scores.min() + 30
            scores = scores + brentq(lambda shift: (weight * (expit(scores + shift) - labels)).sum(), *bounds)
        value = (weight * (np.logaddexp(0, scores) - labels * scores)).sum()
        return float(value), weight * (expit(scores) - labels)

    return loss


def fit_linear(
    features: Floats | csr_array,
    loss: Loss,
    prior: Floats,
    precision: Floats,
    *,
    floor: Floats | None = None,
    steps: int = 60,
) -> Floats:
    """Minimise `loss(features @ w) + sum(precision * (w - prior)^2) / 2`, with `w >= floor`."""
    if not features.shape[0]:
        return prior.astype(np.float32)

    def objective(w: Floats) -> tuple[float, Floats]:
        value, gradient = loss((features @ w.astype(features.dtype)).astype(np.float64))
        pull = precision * (w - prior)
        return float(value + pull @ (w - prior) / 2), gradient.astype(features.dtype) @ features + pull

    bounds = None if floor is None else [(low, None) for low in floor]
    result = minimize(
        objective, prior, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": steps, "ftol": 1e-6}
    )
    return result.x.astype(np.float32)
