"""Fitting a correction to simulated decisions, whose true probabilities are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

from kgpath.probability import correction_fit
from kgpath.probability.correction import KNOTS, Correction
from kgpath.probability.correction_fit import fit_correction
from kgpath.probability.labels import ACCEPTED, PASSED_OVER, REJECTED, Labels


def labelled(log_odds, outcomes, relation=0, round=0, on_list=True):
    count = len(outcomes)
    facts = np.full((count, 3), relation)
    log_odds = np.broadcast_to(log_odds, count).astype(float)
    return Labels(facts, log_odds, np.asarray(outcomes), np.full(count, round), np.full(count, on_list))


def reviewed(count, error, seed=0, **where):
    """Facts that are stated at 25% to 90%, and whose true log-odds are higher by `error`."""
    log_odds = np.linspace(2.2, -1.1, count)
    is_true = np.random.default_rng(seed).random(count) < expit(log_odds + error)
    return labelled(log_odds, np.where(is_true, ACCEPTED, REJECTED), **where)


def recording(labels, verdict):
    """The same from a reviewer who passes over the facts that deserve the other verdict."""
    labels = labels._replace(outcomes=np.where(labels.outcomes == verdict, verdict, PASSED_OVER))
    return labels.take(labels.is_on_list | (labels.outcomes == verdict))


def corrected(labels, stated=0.5, relation=0):
    return float(expit(fit_correction(labels).curve(relation)(logit(stated))))


@pytest.mark.parametrize("error", [-2, 0, 2])
def test_a_hundred_decisions_find_a_wrong_missing_share(error):
    found = [corrected(reviewed(100, error, seed)) for seed in range(5)]
    assert np.mean(found) == pytest.approx(expit(error), abs=0.06)


def test_the_fit_is_the_posterior_mean_that_sampling_gives():
    labels = reviewed(40, 1.0).extended(reviewed(20, -1.0, relation=1))
    prior = correction_fit._prior(2)
    draws = np.random.default_rng(0).multivariate_normal(prior.mean, prior.covariance, 40_000)
    departures = draws[:, len(KNOTS) :].reshape(len(draws), 2, -1) @ correction_fit._SHAPES
    shifts = draws[:, None, : len(KNOTS)] + departures
    weights = np.ones(len(draws))
    for log_odds, relation, outcome in zip(labels.log_odds, labels.facts[:, 1], labels.outcomes, strict=True):
        shift = shifts[:, relation] @ [np.interp(log_odds, KNOTS, unit) for unit in np.eye(len(KNOTS))]
        weights *= 0.01 + 0.98 * expit(outcome * (log_odds + shift))
    fitted = fit_correction(labels)
    seen = slice(2, 5)
    expected = np.average(shifts, axis=0, weights=weights)[:, seen]
    assert (fitted.common + fitted.departures)[:, seen] == pytest.approx(expected, abs=0.15)


def test_sure_facts_that_prove_false_lower_the_sure_ones_most():
    labels = labelled(logit(0.999), [ACCEPTED, ACCEPTED, ACCEPTED, REJECTED] * 25)
    assert corrected(labels, 0.999) == pytest.approx(0.75, abs=0.05)
    assert corrected(labels, 0.3) > 0.2
    assert corrected(labelled(logit(0.999), [ACCEPTED] * 99 + [REJECTED]), 0.999) > 0.99


def test_few_decisions_move_little():
    moves = [corrected(labelled(0.0, [ACCEPTED, ACCEPTED, REJECTED] * times)) - 0.5 for times in (1, 10, 100)]
    assert 0 < moves[0] < 0.1 < moves[1] < moves[2]
    assert moves[2] == pytest.approx(1 / 6, abs=0.01)
    assert corrected(labelled(logit(0.999), [REJECTED, ACCEPTED, REJECTED]), 0.999) > 0.99


@pytest.mark.parametrize("on_list", [True, False])
@pytest.mark.parametrize("verdict", [ACCEPTED, REJECTED])
def test_a_reviewer_who_records_one_verdict_leaves_sound_probabilities_alone(verdict, on_list):
    batches = [recording(reviewed(150, 0, seed, on_list=on_list), verdict) for seed in range(4)]
    assert np.mean([corrected(labels) for labels in batches]) == pytest.approx(0.5, abs=0.1)
    assert all(fit_correction(labels).one_sided == labels.decisions for labels in batches)


@pytest.mark.parametrize("error", [-0.5, -1, -3])
def test_a_reviewer_who_only_accepts_lifts_no_fact_of_an_overconfident_run(error):
    for seed in range(4):
        labels = recording(reviewed(100, error, seed), ACCEPTED)
        assert (fit_correction(labels).curve(0).shifts <= 1e-9).all()


def test_rejections_among_sure_facts_that_were_passed_over_do_not_condemn_those():
    labels = labelled(logit(0.999), [REJECTED, PASSED_OVER] * 50)
    assert 0.4 < corrected(labels, 0.999) < 0.6


def test_rejections_alone_lower_probabilities_to_their_bound_and_no_further():
    labels = labelled(np.linspace(6.9, 3.5, 100), [REJECTED, PASSED_OVER] * 50)
    assert 0.35 < corrected(labels, 0.99) < 0.6


def test_one_rejection_does_not_make_such_a_reviewer_even_handed():
    labels = recording(reviewed(150, 0), ACCEPTED)
    labels.outcomes[np.flatnonzero(labels.outcomes == PASSED_OVER)[0]] = REJECTED
    assert corrected(labels) < 0.65


def test_accepting_a_whole_list_counts_in_full():
    labels = labelled(0.0, [ACCEPTED] * 100)
    assert corrected(labels) > 0.93
    assert not fit_correction(labels).one_sided


def test_decisions_on_both_sides_count_off_the_list_too():
    assert corrected(reviewed(200, -1.5, on_list=False)) < 0.33


def test_relations_differ_as_far_as_their_decisions_show():
    labels = reviewed(400, 1.5).extended(reviewed(400, -1.5, relation=1)).extended(labelled(0.0, [REJECTED], 2))
    high, low, thin, unseen = (corrected(labels, relation=relation) for relation in range(4))
    assert high > 0.72
    assert low < 0.28
    assert low < thin < unseen < thin + 0.1


def test_rounds_add_up_to_what_one_round_gives():
    labels = reviewed(120, 1.5)
    in_rounds = labels._replace(rounds=np.arange(120) % 4)
    assert corrected(in_rounds) == pytest.approx(corrected(labels), abs=0.03)


def test_each_round_has_a_reviewer_of_its_own():
    first = reviewed(100, -1.5)
    both = first.extended(recording(reviewed(200, -1.5, seed=1, round=1), ACCEPTED))
    assert corrected(both) == pytest.approx(expit(-1.5), abs=0.08)


ROWS = st.tuples(st.floats(-30, 30), st.integers(-1, 1), st.integers(-1, 2), st.integers(0, 1), st.booleans())


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(ROWS, min_size=1, max_size=8), st.integers(1, 40))
def test_any_labels_give_a_rising_curve_that_can_be_stored(rows, times):
    log_odds, outcomes, relations, rounds, on_list = map(np.array, zip(*rows * times, strict=True))
    labels = Labels(np.tile(relations[:, None], 3), log_odds, outcomes, rounds, on_list | (outcomes == PASSED_OVER))
    fitted = fit_correction(labels)
    stored = Correction.from_arrays(fitted.to_arrays())
    stated = np.linspace(-12, KNOTS[-1], 200)
    for relation in range(4):
        curve = stored.curve(relation)(stated)
        assert (np.diff(curve) > 0).all()
        assert curve[-1] <= KNOTS[-1] + 1e-9
        assert (curve == fitted.curve(relation)(stated)).all()
        assert (expit(curve) <= stored.curve(relation).most_gain * expit(stated) * (1 + 1e-9)).all()
