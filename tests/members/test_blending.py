"""Blends, fitted to answers that were drawn from a known formula."""

from functools import partial

import numpy as np
import pytest
from helpers import graph_of
from scipy.special import expit

from kgpath.graph.queries import Query
from kgpath.stacking.blend import Blend
from kgpath.stacking.blending import BlendPrior, Parts, fit_blend
from kgpath.stacking.scored import Scored
from kgpath.stacking.validation import Validation

NONE = np.zeros(3, bool)
SIZE = 600
GRAPH = graph_of([(entity, 1, (entity + 1) % SIZE) for entity in range(SIZE)])
PARTS = np.random.default_rng(0).normal(size=(SIZE, 3, SIZE)).astype(np.float32)


def scorer(graph, queries, blend, units=1):
    return (Scored.of(graph, query, PARTS[query.entity] * units, blend) for query in queries)


def facts(weights, heads):
    """One answer for each head, drawn from the softmax of its weighted parts."""
    rng = np.random.default_rng(1)
    tails = (np.array(weights) @ PARTS[heads] + rng.gumbel(size=(len(heads), SIZE))).argmax(1)
    return Validation(GRAPH, 0, np.column_stack([heads, tails]), None, SIZE, rng)


def fitted(sets, prior=None, units=1):
    return fit_blend(partial(scorer, units=units), Parts(np.zeros(3), NONE, NONE), sets, prior, worth=30)[1]


def test_the_score_in_a_worked_example():
    blend = Blend(np.array([2.0, 1]), np.array([0.5, -1, -1, 3, 0]))
    parts = np.array([[9, 0, 1, 0], [0, np.log(3), -2, 5]])
    # Entity 0 is a known answer and entity 3 has no edge, so the rivals are 1 and 2: log(3 + 1).
    scored = Scored.of(graph_of([(1, 0, 0), (1, 1, 2)], entities=4), Query(1, 0), parts, blend)
    assert scored.log_odds() == pytest.approx(0.5 * np.array([18, np.log(3), 0, 5]) - 1 - np.log(4) + 3)
    assert scored.best_new(np.ones(4, bool), 2).tolist() == [3, 1]


def test_the_true_weights_are_found_and_none_is_negative():
    assert fitted([facts([2, 1, -1], np.arange(SIZE))]).blend.mixing == pytest.approx([2, 1, 0], abs=0.25)


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_a_members_unit_does_not_matter(unit):
    units = np.array([unit, 1, 1], np.float32)
    blend = fitted([facts([2, 1, 0], np.arange(SIZE))], units=units[:, None]).blend
    assert blend.mixing * units == pytest.approx([2, 1, 0], abs=0.25)


def test_a_relation_leaves_the_pooled_weights_as_far_as_its_facts_warrant():
    pooled = fitted([facts([2, 0, 0], np.arange(SIZE))])
    none, few, many = (fitted([facts([0, 2, 0], np.arange(count))], pooled).blend.mixing for count in (0, 5, SIZE))
    assert none.tolist() == pooled.blend.mixing.tolist()
    assert few[0] > 1.5 > 0.5 > many[0]
    assert few[1] < 0.5 < 1.5 < many[1]


def test_a_stored_fact_is_mixed_without_the_parts_that_remember():
    blend, _ = fit_blend(
        scorer, Parts(np.zeros(3), np.arange(3) == 1, NONE), [facts([2, 1, 0], np.arange(SIZE))], None, 30
    )
    assert blend.mixing == pytest.approx([2, 1, 0], abs=0.25)
    assert blend.for_stored_facts().mixing == pytest.approx([2, 0, 0], abs=0.25)
    assert blend.for_stored_facts().mixing[1] == 0


def test_labelled_pairs_give_back_the_odds_that_they_were_drawn_with():
    rng = np.random.default_rng(2)
    pairs = rng.integers(SIZE, size=(6000, 2))
    odds = PARTS[pairs[:, 0], :, pairs[:, 1]] @ [1.5, 0, 0.5] - 1
    blend = fitted([Validation(GRAPH, 0, pairs, rng.random(6000) < expit(odds), SIZE, rng)]).blend
    scores = [Scored.of(GRAPH, Query(head, 0), PARTS[head], blend).log_odds()[tail] for head, tail in pairs[:200]]
    np.testing.assert_allclose(expit(scores), expit(odds[:200]), atol=0.05)


def test_only_many_labelled_pairs_move_the_weights_from_the_classifier():
    rng = np.random.default_rng(3)
    pairs = rng.integers(SIZE, size=(6000, 2))
    labels = rng.random(6000) < expit(PARTS[pairs[:, 0], :, pairs[:, 1]] @ [1, 1, 0])
    prior = BlendPrior.of_classifier(np.array([True, False, False]))
    few, many = (fitted([Validation(GRAPH, 0, pairs[:n], labels[:n], SIZE, rng)], prior).blend for n in (100, 6000))
    assert few.mixing == pytest.approx([1, 0, 0], abs=0.1)
    assert many.mixing[1] > 0.5
