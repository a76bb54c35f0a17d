import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime, minimize_scalar
from scipy.special import expit, logsumexp
from sklearn.linear_model import LogisticRegression

from kgpath.members.losses import Prior, Problem, fit_linear, logistic_loss, pooled_prior, softmax_loss

seeds = st.integers(0, 1000)


def check(loss, reference, scores):
    value, gradient = loss(scores.copy())
    assert value == pytest.approx(reference(scores), abs=1e-6)
    np.testing.assert_allclose(gradient, approx_fprime(scores, reference, 1e-6), atol=1e-4)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=4), seeds)
def test_the_softmax_loss_is_each_groups_weighted_cross_entropy(sizes, seed):
    (scores, log_weight), starts = np.random.default_rng(seed).normal(size=(2, sum(sizes))), np.cumsum([0, *sizes[:-1]])

    def reference(scores):
        return sum(logsumexp(group) - group[0] for group in np.split(scores + log_weight, starts[1:]))

    check(softmax_loss(starts, log_weight), reference, scores)


@given(seeds)
def test_with_a_power_it_is_the_pseudospherical_score(seed):
    copies = np.array([1, 3, 1, 2])

    def reference(scores):
        shares = np.exp(scores - logsumexp(scores, b=copies))
        return 3 * (1 - (shares[0] / np.linalg.norm(shares.repeat(copies), 1.5)) ** 0.5)

    check(softmax_loss(np.array([0]), np.log(copies), 1.5), reference, np.random.default_rng(seed).normal(size=4))


@given(seeds, st.booleans())
def test_the_logistic_loss_is_the_weighted_log_likelihood_under_the_best_offset(seed, offset):
    rng, labels = np.random.default_rng(seed), np.array([True, False, False, True, False])
    weight = rng.uniform(0.5, 2, 5)

    def plain(scores):
        return -weight @ np.log(np.where(labels, expit(scores), expit(-scores)))

    def shifted(scores):
        return minimize_scalar(lambda shift: plain(scores + shift), tol=1e-10).fun

    check(logistic_loss(labels, weight, offset=offset), shifted if offset else plain, rng.normal(size=5))


def test_huge_scores_do_not_overflow():
    scores = np.array([-2000.0, 2000])
    assert softmax_loss(np.array([0]), np.zeros(2))(scores)[0] == 4000
    assert logistic_loss(np.array([True, False]))(scores)[0] == 4000


def regression(size, weights, seed=0):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(size, len(weights)))
    labels = rng.random(size) < expit(features @ weights)
    return Problem(features, logistic_loss(labels), size), labels


def test_a_linear_fit_equals_scikit_learns():
    problem, labels = regression(300, [2, -1, 0])
    theirs = LogisticRegression(C=1 / 3, fit_intercept=False, tol=1e-8).fit(problem.features, labels).coef_[0]
    np.testing.assert_allclose(fit_linear([problem], Prior(np.zeros(3), np.full(3, 3.0))), theirs, atol=5e-3)


def test_a_floor_holds_and_no_data_leaves_the_prior():
    prior = Prior(np.array([0.5, 0.5]), np.ones(2))
    assert fit_linear([regression(300, [2, -1])[0]], prior, floor=np.zeros(2))[1] == 0
    assert fit_linear([regression(0, [2, -1])[0]], prior).tolist() == [0.5, 0.5]


def test_a_pooled_prior_counts_as_many_observations_as_it_is_worth():
    pooled, own = regression(20_000, [0.2])[0], regression(2000, [0.6], seed=1)[0]
    vague = Prior(np.zeros(1), np.full(1, 0.01))
    shared, alone = (fit_linear([problem], vague) for problem in (pooled, own))
    shrunk = fit_linear([own], pooled_prior([pooled], shared, vague, worth=2000))
    assert shrunk == pytest.approx((shared + alone) / 2, abs=0.02)
