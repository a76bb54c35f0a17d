"""Losses of scores, and a linear model fitted to one under a Gaussian prior.

They are in NumPy since answering fits such models too, and must not import torch.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from kgpath.numerics.arrays import Floats, Ints, Mask

Loss = Callable[[Floats], tuple[float, Floats]]
"""From scores `[M]` to a loss and its gradient."""


def softmax_loss(starts: Ints, log_weight: Floats, power: float = 1.0) -> Loss:
    """Each group of rows, which begins at one of `starts`, should pick its first row.

    A sampled row stands for `exp(log_weight)` candidates. With a `power` of 1 it is the log loss. Above 1 it is the
    pseudospherical score, which the true probabilities minimise too. But that is bounded, so, as with the reciprocal
    rank, an answer far down its list hardly counts.
    """
    sizes = np.diff(starts, append=len(log_weight))
    exponent = 1 - 1 / power

    def loss(scores: Floats) -> tuple[float, Floats]:
        logits = power * scores + log_weight
        logits -= np.maximum.reduceat(logits, starts).repeat(sizes)
        gradient = np.exp(logits)
        totals = np.add.reduceat(gradient, starts)
        gradient /= totals.repeat(sizes)
        gradient[starts] -= 1
        log_shares = logits[starts] - np.log(totals)
        if not exponent:
            return float(-log_shares.sum()), gradient
        rewards = np.exp(exponent * log_shares)
        return float((1 - rewards).sum() / exponent), gradient * (power * rewards).repeat(sizes)

    return loss


def logistic_loss(labels: Mask, weight: Floats | float = 1.0, *, offset: bool = False) -> Loss:
    """Each row's score should be the log-odds of its label; with `offset`, up to a constant."""

    def loss(scores: Floats) -> tuple[float, Floats]:
        if offset:
            # The best constant zeroes its own gradient, so it adds nothing to that of the scores.
            scores = scores + best_offset(scores, labels, weight)
        value = (weight * (np.logaddexp(0, scores) - labels * scores)).sum()
        return float(value), weight * (scipy.special.expit(scores) - labels)

    return loss


def best_offset(scores: Floats, labels: Mask, weight: Floats | float = 1.0) -> float:
    """The constant that, added to all scores, gives the least logistic loss."""

    def gradient(offset: float) -> float:
        return (weight * (scipy.special.expit(scores + offset) - labels)).sum()

    # At these bounds, every probability is all but 0 or all but 1.
    return scipy.optimize.brentq(gradient, -scores.max() - 30, -scores.min() + 30)


class Problem(NamedTuple):
    """Rows `[M, weights]`, the loss of their scores, and the number of observations that they come from.

    Attributes:
        convex_loss: If the loss is not convex, a like one that is. A fit starts from its minimum.
    """

    features: "Floats | scipy.sparse.csr_array"
    loss: Loss
    size: int
    convex_loss: Loss | None = None


class Prior(NamedTuple):
    """A Gaussian over W weights.

    Attributes:
        mean: `[W]`.
        precision: `[W, W]`, or its diagonal.
    """

    mean: Floats
    precision: Floats

    def gradient(self, weights: Floats) -> Floats:
        """The gradient of its negative log density."""
        distance = weights - self.mean
        return self.precision * distance if self.precision.ndim == 1 else self.precision @ distance

    def cost_of_zeros(self, zeros: Mask) -> float:
        """How much log density is lost if those weights are 0 and the others make up for it as best they can."""
        covariance = np.linalg.inv(self.precision)[np.ix_(zeros, zeros)]
        weights = self.mean[zeros]
        return float(weights @ np.linalg.solve(covariance, weights) / 2)

    def with_zeros(self, zeros: Mask) -> "Prior":
        """Those weights at 0, and tied to no other, so that they stay there unless data moves them."""
        tied = np.outer(~zeros, ~zeros) | np.eye(len(zeros), dtype=bool)
        return Prior(self.mean * ~zeros, self.precision * tied)


def fit_linear(
    problems: Sequence[Problem],
    prior: Prior,
    *,
    floor: Floats | None = None,
    zeros: Mask | None = None,
    steps: int = 60,
    tolerance: float = 1e-6,
) -> Floats:
    """The weights `[W]` that minimise the sum of `loss(features @ w)` and `(w - mean)' precision (w - mean) / 2`.

    No weight goes below its `floor`, and with a floor, the `zeros` are held at 0. It stops after that many
    `steps`, or at one that gains less than the share `tolerance`.
    """
    held = np.zeros(len(prior.mean), bool) if zeros is None else zeros
    bounds = None if floor is None else scipy.optimize.Bounds(np.where(held, 0, floor), np.where(held, 0, np.inf))
    options = {"maxiter": steps, "ftol": tolerance}

    def minimum(total_loss: Loss, start: Floats) -> Floats:
        def objective(weights: Floats) -> tuple[float, Floats]:
            value, gradient = total_loss(weights)
            prior_gradient = prior.gradient(weights)
            return float(value + prior_gradient @ (weights - prior.mean) / 2), gradient + prior_gradient

        return scipy.optimize.minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x

    start = prior.mean
    if any(problem.convex_loss for problem in problems):
        convex = [problem._replace(loss=problem.convex_loss or problem.loss) for problem in problems]
        start = minimum(_total_loss(convex), start)
    return minimum(_total_loss(problems), start).astype(np.float32)


def pooled_prior(problems: Sequence[Problem], weights: Floats, vague: Prior, worth: float) -> Prior:
    """A prior around the `weights` that were fitted to all `problems`, as firm as `worth` of their observations.

    Its precision is the loss's curvature, so it holds each weight as firmly whatever the scale of its feature.
    """
    size = sum(problem.size for problem in problems)
    steps = np.diag(1e-2 / np.sqrt(vague.precision))
    total_loss = _total_loss(problems)
    gradients_above = np.array([total_loss(weights + step)[1] for step in steps])
    gradients_below = np.array([total_loss(weights - step)[1] for step in steps])
    curvature = (gradients_above - gradients_below) / (2 * steps.diagonal()[:, None])
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
    information = vectors * values.clip(0) @ vectors.T  # differences leave errors that could make it indefinite
    return Prior(weights, information * min(worth / max(size, 1), 1) + np.diag(vague.precision))


def _total_loss(problems: Sequence[Problem]) -> Loss:
    """The problems' summed loss, as a function of the weights."""
    problems = [problem for problem in problems if problem.features.shape[0]]
    # Transposing a small sparse matrix costs as much as multiplying by it, so it is done once.
    transposes = [problem.features.T for problem in problems]

    def total_loss(weights: Floats) -> tuple[float, Floats]:
        total = 0.0
        gradient = np.zeros(len(weights))
        for (features, loss, *_), transposed in zip(problems, transposes, strict=True):
            scores = features @ weights.astype(features.dtype)
            value, score_gradient = loss(scores.astype(np.float64))
            total += value
            gradient += transposed @ score_gradient.astype(features.dtype)
        return total, gradient

    return total_loss
