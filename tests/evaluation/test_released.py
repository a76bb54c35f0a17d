from itertools import permutations

import numpy as np
import pytest
from helpers import graph_of

from kgpath.evaluation.protocol import HeldOut, Scores, metrics
from kgpath.graph.task import Split


def average_precision(rows):
    """Of (score, label) rows, as the mean over every order in which ties could fall."""

    def in_order(order):
        places = [place for place, (_, label) in enumerate(sorted(order, key=lambda row: -row[0]), 1) if label]
        return np.mean([found / place for found, place in enumerate(places, 1)]) if places else 0

    return np.mean([in_order(order) for order in permutations(rows)])


def scored(facts, pairs, labels, scores, given=True, **fact_scores):
    split = Split(pairs[labels], pairs, labels, given)
    return metrics(HeldOut(0, graph_of(facts), split, pairs[labels]), Scores(scores, []), fact_scores=fact_scores)


@pytest.mark.parametrize("seed", range(20))
def test_the_released_link_map_is_that_of_a_slow_reference(seed):
    rng = np.random.default_rng(seed)
    others = [(0, 1, 6), *((head, 1, tail) for head, tail in rng.integers(12, size=(5, 2)).tolist())]
    # The relation's own edges do not put an entity into its task's graph.
    facts = [*others, *((entity, 0, 11) for entity in range(11))]
    pairs = np.array([(head, tail) for head in range(5) for tail in range(6, 11)])
    labels, scores = rng.random(len(pairs)) < 0.3, rng.integers(3, size=len(pairs)).astype(float)
    labels[0] = True

    present, by_head = {end for head, _, tail in others for end in (head, tail)}, {}
    for (head, tail), score, label in zip(pairs.tolist(), scores, labels, strict=True):
        if {head, tail} <= present:
            by_head.setdefault(head, []).append((score, label))
    expected = np.mean([average_precision(rows) for rows in by_head.values()])
    assert scored(facts, pairs, labels, scores)["released_link_map"] == pytest.approx(expected)


FACTS = [(0, 1, 2), (1, 1, 3), (0, 0, 4)]
PAIRS, LABELS = np.array([[0, 2], [0, 3], [1, 4], [1, 3]]), np.array([True, False, True, False])
PERFECT = LABELS.astype(float)


def test_a_perfect_scorer_loses_the_head_whose_answer_has_no_edge():
    found = scored(FACTS, PAIRS, LABELS, PERFECT)
    assert (found["link_map"], found["released_link_map"], found["released_link_hits@1"]) == (1, 0.5, 0.5)
    assert found["released_fact_map"] == found["fact_map"] == 1


def test_the_released_fact_map_ranks_by_its_own_score():
    found = scored(FACTS, PAIRS, LABELS, PERFECT, fact=PERFECT, released_fact=-PERFECT)
    assert (found["fact_map"], found["released_fact_map"]) == (1, pytest.approx((1 / 3 + 2 / 4) / 2))


def test_the_released_forms_are_left_out_where_they_do_not_apply():
    assert "released_fact_map" not in scored(FACTS, PAIRS, LABELS, PERFECT, fact=PERFECT)
    assert not [name for name in scored(FACTS, PAIRS, LABELS, PERFECT, given=False) if "released" in name]
