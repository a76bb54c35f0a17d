from itertools import permutations

import numpy as np
import pytest
from helpers import graph_of
from hypothesis import given
from hypothesis import strategies as st

from kgpath.evaluation.metrics import Ranking, accuracy, calibration_error, reliability
from kgpath.evaluation.protocol import HeldOut, Result, metrics, overall, score
from kgpath.evaluation.ranks import Ranks
from kgpath.graph.task import Split

rows = st.lists(st.tuples(st.integers(0, 2), st.booleans()), min_size=1, max_size=5)


def over_all_orders(group):
    """AP, reciprocal rank and hits@1, averaged over every order that the scores allow."""
    values = []
    for order in permutations(group):
        ranks = [i + 1 for i, (_, true) in enumerate(sorted(order, key=lambda row: -row[0])) if true]
        values.append([np.mean([(i + 1) / rank for i, rank in enumerate(ranks)]), 1 / ranks[0], ranks[0] == 1])
    return np.mean(values, axis=0)


@given(st.lists(rows, min_size=1, max_size=3).filter(lambda groups: any(true for g in groups for _, true in g)))
def test_ties_count_as_the_average_over_their_orders(groups):
    group, scores, labels = map(np.array, zip(*[(i, *row) for i, g in enumerate(groups) for row in g], strict=True))
    ranking = Ranking(scores.astype(float), labels, group)
    expected = np.mean([over_all_orders(g) for g in groups if any(true for _, true in g)], axis=0)
    assert [ranking.mean_average_precision(), ranking.mean_reciprocal_rank(), ranking.hits(1)] == pytest.approx(
        expected
    )


def test_a_worked_example_with_a_tie():
    # The true rows stand 1st, and 3rd or 4th: AP = (1 + (2/3 + 2/4) / 2) / 2.
    ranking = Ranking(np.array([0.9, 0.8, 0.5, 0.5]), np.array([True, False, True, False]), np.zeros(4, int))
    assert ranking.mean_average_precision() == pytest.approx(19 / 24)
    assert (ranking.mean_reciprocal_rank(), ranking.mean_reciprocal_rank(shared=True)) == (1, 0.5)


def test_filtered_ranks():
    # Entity 0 is another known answer. Entity 2 is then below 1, and level with 3 and 4.
    ranks = Ranks.filtered(np.array([9.0, 5, 2, 2, 2, 0]), np.array([2]), np.array([0, 2]))
    assert ranks.reciprocal() == pytest.approx([(1 / 2 + 1 / 3 + 1 / 4) / 3])
    assert [ranks.hits(k).item() for k in (1, 3, 10)] == pytest.approx([0, 2 / 3, 1])


def test_calibration_error_and_accuracy():
    table = reliability(np.array([0.1, 0.1, 0.8, 1.0]), np.array([False, True, True, True]), np.ones(4))
    assert (calibration_error(table), accuracy(table)) == pytest.approx(((0.8 + 0.2 + 0) / 4, 0.75))


def test_a_true_fact_labelled_false_is_scored_with_its_edge_hidden_and_left_out_of_the_clean_map():
    split = Split(np.array([[0, 2]]), np.array([[0, 1], [0, 2], [0, 3]]), np.array([False, True, False]), True)
    held_out, asked = HeldOut(0, graph_of([(0, 0, 1)], entities=4), split, np.array([[0, 1], [0, 2]])), []

    def scorer(graph, queries):
        asked.extend(query[:3] for query in queries)
        return {"row": np.tile([0.0, 3, 2, 1], (len(queries), 1))}

    found = metrics(held_out, score(held_out, scorer)["row"], score(held_out.backwards, scorer)["row"])
    expected = {"link_map": 0.5, "link_map_clean": 1, "tail_mrr": 1, "head_mrr": 1 / 4, "mrr": 5 / 8}
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    assert asked == [(0, 0, -1), (0, 0, 1), (2, 1, -1)]


def test_overall_averages_pair_metrics_by_relation_and_ranking_metrics_by_query():
    results = [Result({"link_map": 1.0, "tail_mrr": 1.0}, 1), Result({"link_map": 0.0, "tail_mrr": 0.0}, 3)]
    assert overall(results).metrics == {"link_map": 0.5, "tail_mrr": 0.25}
