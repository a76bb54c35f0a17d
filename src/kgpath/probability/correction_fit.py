"""Fitting a `Correction` to labels: a Bayesian logistic regression that allows for how facts came to be decided.

That decided facts are the top of a list biases nothing, since the regression is on the very log-odds that put them
there. It does leave the rest of the curve unseen, which the prior fills in. It takes a shift to be the sum of:

    a constant      as an error in the missing share would give
    a ramp          which is 0 but for the surest facts: a rule that seems exact may not be, and all else still hold
    a local part    which is alike at near knots

A relation departs from the others by a constant and a ramp of its own.

What would bias it is a reviewer who records one verdict more readily than the other. With p a fact's corrected
probability, and a and b the chances that a true and a false fact get their decision:

    on the list:    P(accepted) = a * p    P(rejected) = b * (1 - p)    P(passed over) = the rest
    elsewhere:      P(accepted | decided) = a * p / (a * p + b * (1 - p))

The *leaning* log(a / b) is unknown, so the posterior is averaged over a few. Where nothing was passed over, a and b
are both 1 and the decisions count in full. Acceptances among facts that were passed over only set a floor under p,
and change nothing if p is above it already. Rejections alone set a ceiling in the same way.
Each batch of labels has a leaning of its own, and its posterior, by Laplace's approximation, is the next one's prior.
"""

from typing import NamedTuple

import numpy as np
import scipy

from kgpath.numerics.arrays import Floats, Ints
from kgpath.probability.correction import KNOTS, Correction
from kgpath.probability.labels import ACCEPTED, PASSED_OVER, REJECTED, Labels
from kgpath.probability.logistic import expit

# The prior's standard deviations, in log-odds. They were chosen on the development cases of benchmarks/decisions.py.
_COMMON = 0.4, 1.2  # of the constant's weight and of the ramp's
_OF_A_RELATION = 0.8, 0.4  # the same for a relation's departure
_LOCAL = 0.3
_REACH = 3.0  # the distance over which the local part fades

_SHAPES = np.array([np.ones(len(KNOTS)), np.logaddexp(0, KNOTS - 3)])
"""The constant and the ramp, `[2, KNOTS]`. The ramp bends at 95%, which was chosen with the prior."""

_LEANINGS = {0: 10, 1: 1, -1: 1, 2: 1, -2: 1, 4: 2, -4: 2, 12: 1000, -12: 1000}
"""With their prior weights, in round numbers. The last two are reviewers who only accept, and only reject. To mistake
one of those for an even-handed one would ruin a run, so they are presumed until the other verdict has been seen."""

_ONE_SIDED = 4
"""A leaning from which one verdict is next to never recorded."""

_FEW_PASSED_OVER = 0.1
"""Up to this share of a list, the bound that one verdict sets is as good as a count. A round number."""

_MISJUDGED = 0.01
"""The share of facts that a reviewer is taken to judge wrongly, so that one surprise moves little. A round number."""

_LEAST_CHANCE = 1e-6
"""That of any outcome. It only keeps the logarithms finite."""

_LOG_DILIGENCE = -5.0, 0.0
"""The bounds of log(max(a, b))."""

_DILIGENT = 3
"""The prior on max(a, b) counts as so many facts that got their decision. Of the probabilities that one verdict alone
allows, those at its bound are then preferred to any far beyond it. A round number."""


class _Gaussian(NamedTuple):
    """Over K weights: the common shifts, and then each relation's two. The covariance is `[K, K]`."""

    mean: Floats
    covariance: Floats


def fit_correction(labels: Labels) -> Correction:
    """The posterior mean. Labels whose relation is gone count as those of one further relation."""
    relations = np.unique(labels.facts[:, 1])
    belief = _prior(len(relations))
    one_sided = 0
    for batch in labels.batches():
        if not batch.decisions:
            continue
        design = _design(batch, relations)
        chance_of_one_side = 1.0
        if not _is_bound_that_holds(batch, batch.log_odds + design @ belief.mean):
            belief, chance_of_one_side = _updated(belief, batch, design)
        is_whole = batch.is_on_list[0] and np.mean(batch.outcomes == PASSED_OVER) <= _FEW_PASSED_OVER
        if chance_of_one_side > 0.5 and not is_whole:
            one_sided += batch.decisions
    common, of_relations = np.split(belief.mean, [len(KNOTS)])
    return Correction(labels, common, relations, of_relations.reshape(-1, len(_SHAPES)) @ _SHAPES, one_sided)


def _prior(relations: int) -> _Gaussian:
    distances = np.abs(KNOTS[:, None] - KNOTS)
    of_knots = _SHAPES.T * np.square(_COMMON) @ _SHAPES + _LOCAL**2 * np.exp(-distances / _REACH)
    covariance = scipy.linalg.block_diag(of_knots, np.diag(np.tile(np.square(_OF_A_RELATION), relations)))
    return _Gaussian(np.zeros(len(covariance)), covariance)


def _design(batch: Labels, relations: Ints) -> Floats:
    """What each weight adds to each label's log-odds, `[N, K]`."""
    of_knots = np.column_stack([np.interp(batch.log_odds, KNOTS, unit) for unit in np.eye(len(KNOTS))])
    is_of_relation = batch.facts[:, 1, None] == relations
    of_relations = is_of_relation[:, :, None] * (of_knots @ _SHAPES.T)[:, None]
    return np.column_stack([of_knots, of_relations.reshape(len(of_knots), -1)])


def _is_bound_that_holds(batch: Labels, log_odds: Floats) -> bool:
    """Whether the batch has one verdict only, and no more of it than those log-odds expect among its facts."""
    verdicts = np.unique(batch.outcomes[batch.outcomes != PASSED_OVER])
    return len(verdicts) == 1 and batch.decisions <= expit(verdicts[0] * log_odds).sum()


def _updated(prior: _Gaussian, batch: Labels, design: Floats) -> tuple[_Gaussian, float]:
    """The posterior after one batch, and the probability that its reviewer recorded only one verdict."""
    root = np.linalg.cholesky(prior.covariance)
    log_odds = batch.log_odds + design @ prior.mean
    whitened = design @ root
    fits = [_laplace(batch, log_odds, whitened, leaning) for leaning in _LEANINGS]
    log_evidence = np.array([evidence for _, evidence in fits])
    chances = scipy.special.softmax(log_evidence + np.log(list(_LEANINGS.values())))

    # One Gaussian with the mean and the covariance of the mixture.
    mean = chances @ [posterior.mean for posterior, _ in fits]
    covariance = np.zeros_like(root)
    for chance, (posterior, _) in zip(chances, fits, strict=True):
        covariance += chance * (posterior.covariance + np.outer(posterior.mean - mean, posterior.mean - mean))
    is_one_sided = np.abs(list(_LEANINGS)) >= _ONE_SIDED
    return _Gaussian(prior.mean + root @ mean, root @ covariance @ root.T), float(chances[is_one_sided].sum())


def _laplace(batch: Labels, log_odds: Floats, design: Floats, leaning: float) -> tuple[_Gaussian, float]:
    """The posterior of weights that have a standard normal prior, and the log evidence, under one leaning.

    The log of the *diligence* max(a, b) is fitted beside them.
    """

    def outcome_chances(weights: Floats, log_diligence: float) -> tuple[Floats, Floats, Floats]:
        return _outcome_chances(log_odds + design @ weights, leaning, log_diligence, bool(batch.is_on_list[0]))

    happened = batch.outcomes == np.array([[ACCEPTED], [REJECTED], [PASSED_OVER]])

    def loss(parameters: Floats) -> tuple[float, Floats]:
        weights = parameters[:-1]
        chances, by_log_odds, by_diligence = outcome_chances(weights, parameters[-1])
        gradient = weights - (happened * by_log_odds / chances).sum(0) @ design
        value = weights @ weights / 2 - np.log(chances[happened]).sum() - _DILIGENT * parameters[-1]
        return value, np.append(gradient, -(by_diligence / chances)[happened].sum() - _DILIGENT)

    count = design.shape[1]
    start = np.append(np.zeros(count), np.log(batch.decisions / len(log_odds)))
    bounds = [(None, None)] * count + [_LOG_DILIGENCE]
    best = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds)

    # Fisher's information, less what the diligence could account for instead.
    chances, by_log_odds, by_diligence = outcome_chances(best.x[:-1], best.x[-1])
    precision = np.eye(count) + design.T * (by_log_odds**2 / chances).sum(0) @ design
    if (batch.outcomes == PASSED_OVER).any():
        shared = (by_log_odds * by_diligence / chances).sum(0) @ design
        precision -= np.outer(shared, shared) / (by_diligence**2 / chances).sum()
    log_evidence = -best.fun - np.linalg.slogdet(precision)[1] / 2
    return _Gaussian(best.x[:-1], np.linalg.inv(precision)), log_evidence


def _outcome_chances(
    log_odds: Floats, leaning: float, log_diligence: float, is_on_list: bool
) -> tuple[Floats, Floats, Floats]:
    """The chances that each of N facts is accepted, rejected and passed over, `[3, N]`.

    With them come their derivatives with respect to the fact's log-odds, and to the log of the diligence.
    """
    p = expit(log_odds)
    seems_true = _MISJUDGED + (1 - 2 * _MISJUDGED) * p
    slope = (1 - 2 * _MISJUDGED) * p * (1 - p)
    if_true, if_false = np.exp(log_diligence + np.minimum([leaning, -leaning], 0))
    decided = np.array([if_true * seems_true, if_false * (1 - seems_true)])
    if is_on_list:
        by_log_odds = np.outer([if_true, -if_false, if_false - if_true], slope)
        by_diligence = np.vstack([decided, -decided.sum(0)])
    else:
        by_log_odds = np.outer([1, -1, 0], if_true * if_false * slope / decided.sum(0) ** 2)
        by_diligence = np.zeros_like(by_log_odds)
        decided /= decided.sum(0)
    return np.vstack([decided, 1 - decided.sum(0)]) + _LEAST_CHANCE, by_log_odds, by_diligence
