"""Probabilities, fitted to graphs whose facts were drawn with known odds."""

from functools import cache

import numpy as np
import pytest
from helpers import graph_of, graphs
from hypothesis import given
from scipy.optimize import approx_fprime
from scipy.special import expit

from kgpath.graph.queries import NOTHING, Queries
from kgpath.graph.task import Split, Task
from kgpath.probability.calibration import VAGUE_PRIOR, draw_sample, fit_formula, sample_heads
from kgpath.probability.cardinality import CardinalityModel
from kgpath.probability.distribution import answer_distributions
from kgpath.probability.formula import RATE_FEATURES, Features, Formula
from kgpath.probability.missing_share import MissingShare
from kgpath.stacking.blend import Blend
from kgpath.stacking.scored import Scored

HEADS, TAILS = 6000, 40
RNG = np.random.default_rng(0)
SCORES = np.hstack([np.full((HEADS, HEADS), -50, np.float32), 4 * RNG.normal(size=(HEADS, TAILS)).astype(np.float32)])
SHARE = Blend(np.ones(1, np.float32), np.array([1.0, 0, -1, 0, 0]))
RING = [(entity, 1, (entity + 1) % (HEADS + TAILS)) for entity in range(HEADS + TAILS)]


def scorer(graph, queries):
    return (Scored.of(graph, query, SCORES[None, query.entity % HEADS], SHARE) for query in queries)


def task_of(pairs, refuted=()):
    """A tenth of the true pairs is missing, and a tenth of the rest is for validation."""
    draw = np.random.default_rng(1).random(len(pairs))
    train, valid = (
        Split(pairs[own], pairs[:0], np.empty(0, bool), False) for own in (draw > 0.19, (draw > 0.1) & (draw <= 0.19))
    )
    graph = graph_of([*RING, *np.insert(train.facts, 1, 0, axis=1).tolist()])
    return Task(0, graph, train, valid, np.array(refuted, int).reshape(-1, 2), 10.0), pairs[draw <= 0.1]


def drawn_sample(task):
    cardinality = CardinalityModel.fit(task.graph, 0, (), 3000, seed=0)
    return draw_sample(
        task, scorer, cardinality, MissingShare(0.1, "setting"), 1000, np.random.default_rng(2)
    ), cardinality


def stated_and_true(task, missing, heads):
    """For each head's first new answers."""
    sample, cardinality = drawn_sample(task)
    probability, graph, queries = (
        fit_formula(sample, VAGUE_PRIOR),
        task.validated_graph,
        Queries.of(heads, 0),
    )
    stated, true, missing = [], [], set(map(tuple, missing.tolist()))
    for distribution in answer_distributions(graph, queries, scorer, cardinality):
        first = distribution.top_answers[:4]
        stated.append(expit(probability.log_odds(distribution.features(first), 0.1)))
        true.append([(distribution.scored.query.entity, tail) in missing for tail in first])
    return np.array(stated), np.array(true)


def one_answer_each():
    tails = (SCORES[:, HEADS:] + np.random.default_rng(3).gumbel(size=(HEADS, TAILS))).argmax(1)
    return np.column_stack([np.arange(HEADS), HEADS + tails])


def independent_answers():
    heads, tails = np.nonzero(np.random.default_rng(3).random((HEADS, TAILS)) < expit(SCORES[:, HEADS:] - 8))
    return np.column_stack([heads, HEADS + tails])


@cache
def fitted_to(draw):
    """The missing pairs, and `stated_and_true` for every head."""
    task, missing = task_of(draw())
    return missing, *stated_and_true(task, missing, np.arange(HEADS))


@pytest.mark.parametrize("draw", [one_answer_each, independent_answers])
def test_the_first_answers_are_right_as_often_as_their_probabilities_say(draw):
    _, stated, true = fitted_to(draw)
    assert stated.sum() == pytest.approx(true.sum(), rel=0.15)
    for low, high, within in ((0, 0.03, 0.04), (0.03, 0.1, 0.04), (0.1, 0.3, 0.06), (0.3, 0.7, 0.1), (0.7, 1, 0.1)):
        rows = (stated > low) & (stated <= high)
        assert rows.sum() > 30
        assert stated[rows].mean() == pytest.approx(true[rows].mean(), abs=within)


def test_where_a_relation_takes_one_answer_the_probabilities_share_one():
    missing, stated, _ = fitted_to(one_answer_each)
    totals = stated.sum(1)
    assert np.delete(totals, missing[:, 0]).max() < 0.02
    assert 0.85 < totals[missing[:, 0]].mean() < totals.max() < 1.1


def test_false_facts_lower_the_probability_of_those_like_them():
    missing, before, _ = fitted_to(one_answer_each)
    rejected = np.column_stack([missing[:, 0], SCORES[missing[:, 0]].argmax(1)])[::2]
    heads = missing[1::2, 0]
    after, _ = stated_and_true(task_of(one_answer_each(), rejected)[0], missing, heads)
    assert after[:, 0].mean() < before[heads, 0].mean() - 0.1


@pytest.mark.parametrize(("rate", "odds"), [(0.001, 0.001), (3, 6), (99, 990)])
def test_the_odds_are_a_low_rate_and_bend_above_a_high_one(rate, odds):
    weights = np.zeros(len(VAGUE_PRIOR.mean))
    weights[RATE_FEATURES.index("intercept")] = np.log(rate)
    unrivalled = Features(np.ones((1, len(RATE_FEATURES))), np.ones((1, 2)), np.array([50.0]), np.zeros(1))
    formula = Formula(weights, fitted_missing=0.1, checked=10**9, beats_chance=True)
    assert np.exp(formula.log_odds(unrivalled, 0.1)) == pytest.approx([odds], rel=1e-3)


def test_the_gradient_is_that_of_the_loss():
    _, missing = task_of(one_answer_each())
    features, loss, *_ = drawn_sample(task_of(one_answer_each(), missing[:20])[0])[0].problem()
    weights = VAGUE_PRIOR.mean + 0.1
    numeric = approx_fprime(weights, lambda at: loss(features @ at)[0], 1e-7)
    np.testing.assert_allclose(loss(features @ weights)[1] @ features, numeric, rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("count", [5, 300, 10_000])
def test_sampled_heads_stand_for_all(count):
    task, _ = task_of(one_answer_each())
    graph = task.graph
    cardinality = CardinalityModel.fit(graph, 0, (), 3000, seed=0)
    draws = [sample_heads(graph, cardinality, count, np.random.default_rng(seed)) for seed in range(200)]
    assert np.mean([len(heads) for heads, _ in draws]) == pytest.approx(min(count, graph.num_entities), rel=0.05)
    lacks = np.exp(cardinality.all_log_ratios(graph))
    assert np.mean([lacks[heads] @ weights for heads, weights in draws]) == pytest.approx(lacks.sum(), rel=0.05)


def test_the_cardinality_models_ratios_are_as_counted():
    """Of 900 members, 600 have one answer and 100 two. Of 300 retired ones, none has any."""
    facts = [(person, 1 + (person >= 900), 1200) for person in range(1200)]
    facts += [(person, 0, 1201) for person in range(700)] + [(person, 0, 1202) for person in range(100)]
    graph = graph_of(facts)
    ratios = np.exp(CardinalityModel.fit(graph, 0, (), 3000, seed=0).all_log_ratios(graph))
    assert ratios[[800, 300]] == pytest.approx([600 / 200, 2 * 100 / 600], rel=0.1)
    assert ratios[[0, 1000, 1200]].max() < 0.1


@pytest.mark.parametrize("implying", [(), (1,), (1, 3)])
@given(graph=graphs())
def test_the_cardinality_model_treats_a_hidden_fact_and_its_companions_as_absent(graph, implying):
    cardinality, pairs = CardinalityModel.fit(graph, 0, implying, 3000, seed=0), graph.pairs(0)
    for head, tail in pairs[pairs[:, 0] != pairs[:, 1]][:3]:
        smaller = graph.lacking(np.array([(head, edge_type, tail) for edge_type in (0, *implying)]))
        absent = cardinality.log_ratio(smaller, Queries.of(head, 0, NOTHING))
        assert cardinality.log_ratio(graph, Queries.of(head, 0, tail)) == pytest.approx(absent)
