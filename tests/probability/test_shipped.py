"""The counted inputs of the shipped probabilities, against counts by hand."""

import numpy as np
import pytest
from helpers import all_walks, edge_list, graph_of, graphs
from hypothesis import given

from kgpath.graph.queries import NOTHING, Queries, Query
from kgpath.probability.constraints import log_weight_of_sharing
from kgpath.probability.distribution import AnswerDistribution
from kgpath.probability.peers import likely_heads, peer_features
from kgpath.probability.rules import Predictions, regularity
from kgpath.probability.shipped import (
    ShippedCardinality,
    ShippedFormula,
    ShippedWeights,
    cardinality_features,
    shipped_weights,
)
from kgpath.stacking.blend import Blend
from kgpath.stacking.scored import Scored
from kgpath.support.errors import InputError

WORKS_FOR, MEMBER_OF, TEAM_OF, RETIRED_IN = range(4)


def firm(lacking=(0,)):
    """Ten members of two teams work for their team's firm, but for those `lacking`. Four more have retired."""
    facts = [(person, MEMBER_OF, 20 + person % 2) for person in range(10)]
    facts += [(person, WORKS_FOR, 22 + person % 2) for person in range(10) if person not in lacking]
    facts += [(20, TEAM_OF, 22), (21, TEAM_OF, 23)]
    return graph_of(facts + [(person, RETIRED_IN, 24) for person in range(10, 14)])


def peer_counts(graph, entity, hidden=NOTHING):
    return np.expm1(peer_features(graph, 2 * WORKS_FOR, np.array([entity]), hidden)[0]).round()


def rule_features(graph, head, tail, hidden=NOTHING):
    query = Query(head, 2 * WORKS_FOR, hidden)
    return np.expm1(Predictions.of(graph, query, query.known_answers(graph)).features(np.array([tail]))[0])


def test_peers_are_counted_by_whether_they_have_fewer_answers_as_many_or_more():
    for_more, against_more, of_its_kind, everyone = peer_counts(firm(), 0)[:16].reshape(4, 4).tolist()
    assert for_more == of_its_kind == [0, 0, 9, 9]
    assert against_more == [0, 0, 4, 4]  # its own team
    assert everyone == [0, 9, 9, 9]
    assert peer_counts(firm(), 1)[8:12].tolist() == [1, 8, 0, 0]
    assert peer_counts(firm(), 10)[:4].tolist() == [0, 3, 0, 0]


def test_a_rule_is_counted_without_the_fact_that_is_judged():
    assert rule_features(firm(), 0, 22)[:2] == pytest.approx([0, 9])
    assert rule_features(firm(lacking=(0, 1)), 0, 22)[:2] == pytest.approx([1, 8])
    assert not rule_features(firm(), 0, 23)[:18].any()


def test_a_hidden_fact_is_counted_as_an_absent_one():
    whole = firm(lacking=())
    assert peer_counts(whole, 0, hidden=22).tolist() == peer_counts(firm(), 0).tolist()
    assert rule_features(whole, 0, 22, hidden=22)[:15] == pytest.approx(rule_features(firm(), 0, 22)[:15])


@pytest.mark.parametrize(
    "likes", [[(0, 1), (0, 3), (2, 1), (2, 3)], [(0, 1), (1, 0)], [(0, 1), (1, 0), (2, 3), (3, 2), (4, 1)]]
)
def test_a_hidden_fact_is_no_step_toward_its_relations_other_facts(likes):
    others = [(person, 1, 6 + person // 3) for person in range(6)]
    stored, absent = (graph_of([*others, *((head, 0, tail) for head, tail in pairs)]) for pairs in (likes, likes[1:]))
    counted = []
    for graph, hidden in ((stored, 1), (absent, NOTHING)):
        query = Query(0, 0, hidden)
        by_rules = Predictions.of(graph, query, query.known_answers(graph)).features(np.array([1]))
        of_head = cardinality_features(graph, 0, np.array([0]), np.array([hidden]))
        counted.append(np.append(by_rules, of_head[0, :-1]))  # all but the graph's mean degree
    assert counted[0] == pytest.approx(counted[1])


@given(graph=graphs())
def test_rules_predict_the_ends_of_their_walks(graph):
    for head, tail in graph.pairs(0)[:3].tolist():
        query = Query(head, 0, tail)
        predictions = Predictions.of(graph, query, query.known_answers(graph))
        edges = [edge for edge in edge_list(graph) if edge not in ((head, 0, tail), (tail, 1, head))]
        for rule, steps in enumerate(predictions.rules.steps):
            walks = all_walks(edges, head, steps[steps != NOTHING].tolist())
            ends = {walk[-1] for walk in walks if len(set(walk)) == len(walk)}
            assert sorted(predictions.end[predictions.rule == rule]) == sorted(ends)


def test_exceptions_to_sure_rules_show_in_the_regularity():
    miss_rates = [regularity(firm(lacking))[2] for lacking in ((), (0,), (0, 1))]
    assert miss_rates == sorted(set(miss_rates))


def test_a_member_lacks_an_employer_and_no_one_else_does():
    cardinality = ShippedCardinality(2 * WORKS_FOR, (), shipped_weights().cardinality)
    member, *others = np.exp(cardinality.log_ratio(firm(), Queries.of([0, 1, 10, 20, 22], 2 * WORKS_FOR)))
    assert member > 2
    assert max(others) < 0.2


def test_the_heads_that_are_worth_asking_follow_the_relation_and_not_the_graph():
    facts = [(entity, 1, 5000) for entity in range(5000)] + [(entity, 2, 5001) for entity in range(6)]
    graph = graph_of([*facts, (0, 0, 5002), (1, 0, 5002)])
    assert likely_heads(graph, 0).tolist() == list(range(6))


def test_a_pair_that_another_relation_joins_is_unlikely_where_none_shares_its_pair():
    graph = graph_of([(0, 0, tail) for tail in range(1, 300)] + [(0, 1, 300), (301, 1, 0)])
    weights = np.exp(log_weight_of_sharing(graph, Query(0, 0), np.array([300, 301])))
    assert weights == pytest.approx([0.05, 1])


def test_weights_for_other_inputs_are_refused():
    arrays = shipped_weights().to_arrays()
    with pytest.raises(InputError, match="another version"):
        ShippedWeights.from_arrays(arrays | {"version": arrays["version"] + 1})


@pytest.mark.parametrize("first", [1000, 1010, 1020])
def test_a_rule_does_not_seem_exact_because_a_sample_skips_its_few_misses(first):
    """Of 3,000 entities with an edge of type 1, 20 reach the answer by it and have the fact, and 30 lack it."""
    reaching = [*range(20), *range(first, first + 30)]
    facts = [(entity, 1, 3000 if entity in reaching else 3001) for entity in range(3000)]
    graph = graph_of([*facts, (3000, 2, 3002), *((entity, WORKS_FOR, 3002) for entity in range(20))])
    assert rule_features(graph, first, 3002)[:2] == pytest.approx([29, 20])


def test_a_large_relations_rule_is_counted_as_if_it_had_256_heads():
    """Of 1,024 people, 8 work for another firm than their team's. An even sample of 256 has none of them."""
    facts = [(person, MEMBER_OF, 2000 + person % 64) for person in range(1024)]
    facts += [(2000 + team, TEAM_OF, 3000 + team) for team in range(64)]
    facts += [(person, WORKS_FOR, 4000 if person % 128 == 1 else 3000 + person % 64) for person in range(1024)]
    rules = Predictions.of(graph_of(facts), Query(1, 2 * WORKS_FOR), np.array([4000])).rules
    assert rules.steps[0].tolist() == [2 * MEMBER_OF, 2 * TEAM_OF, NOTHING]
    assert rules.counts[0].sum((0, 1)) == pytest.approx([8 / 4, 1016 / 4])


def test_a_second_missing_fact_does_not_sink_the_mirror_of_a_stored_one():
    pairs = [(person, person + 1) for person in range(0, 60, 2)]
    graph = graph_of([(head, 0, tail) for head, tail in [*pairs, *(pair[::-1] for pair in pairs), (2, 0)]])
    formula = ShippedFormula(shipped_weights())

    def log_odds(rivals_score):
        scores = np.zeros((1, graph.num_entities), np.float32)
        scores[0, 4] = rivals_score
        scored = Scored.of(graph, Query(0, 0), scores, Blend(np.ones(1, np.float32), np.array([1.0, 0, -1, 0, 0])))
        features = formula.features(AnswerDistribution.of(graph, scored, (1,), 0.0), np.array([2, 6]))
        return features.softmax_log_odds, formula.log_odds(features, 0.1)

    (mirror, other), likely = log_odds(5)
    (mirror_beside_rival, other_beside_rival), still_likely = log_odds(12)
    assert other_beside_rival < other - 6
    assert mirror_beside_rival == pytest.approx(mirror, abs=0.01)
    assert still_likely[0] == pytest.approx(likely[0], abs=0.3)
