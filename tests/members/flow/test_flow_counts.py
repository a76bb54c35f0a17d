"""What the shipped network is told about a graph, against slow and obvious counts."""

from collections import Counter, defaultdict

import numpy as np
import pytest
from helpers import edge_list, graph_of, graphs, write_splits
from hypothesis import given
from hypothesis import strategies as st

import kgpath
from kgpath.graph.queries import Queries, Query
from kgpath.members.flow.counts import clues
from kgpath.members.flow.counts.overlaps import DIRECT, count_overlaps
from kgpath.members.flow.counts.profile import profile_of
from kgpath.members.flow.counts.rule_walks import surest_walks
from kgpath.members.flow.counts.rules import ANALOGY, OWN_ROW, TWO_STEPS
from kgpath.members.flow.counts.visible import facts_in_fold, fold_of, hiding
from kgpath.members.flow.model import FlowModel, shipped_model
from kgpath.members.flow.predictor import AttentionFlow
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.weights import initial_weights, summed_parts
from kgpath.numerics.arrays import no_rows

edge_types = st.integers(0, 5)


def shipped(**settings):
    predictor = AttentionFlow(FlowSettings(epochs=0, **settings))
    predictor.model = shipped_model()
    return predictor


def answers_by_head(graph, asked):
    answers = defaultdict(set)
    for head, edge_type, tail in edge_list(graph):
        if edge_type == asked:
            answers[head].add(tail)
    return dict(answers)


def two_step_paths(graph, head):
    edges = edge_list(graph)
    return [
        (first, second, end)
        for start, first, middle in edges
        for source, second, end in edges
        if start == head and source == middle and len({head, middle, end}) == 3
    ]


def row_of(rules):
    return defaultdict(int, {edge_type: OWN_ROW + row for row, edge_type in enumerate(rules.edge_types.tolist())})


@given(graphs(), edge_types)
def test_direct_overlaps_are_the_entities_that_have_both_types(graph, asked):
    with hiding(graph, no_rows(3)) as visible:
        met, counts = count_overlaps(visible, asked)
    assert met[:2].tolist() == [asked, asked ^ 1]
    found = dict(zip(met.tolist(), counts[:, :, DIRECT].tolist(), strict=True))
    for other in range(6):
        heads = set(answers_by_head(graph, other))
        assert found.get(other, [0, 0]) == [len(heads & set(answers_by_head(graph, asked ^ side))) for side in (0, 1)]


@given(graphs(max_facts=40), edge_types)
def test_confidences_are_those_of_a_full_listing(graph, asked):
    rules = profile_of(graph, asked, no_rows(3)).rules
    rows, answers = row_of(rules), answers_by_head(graph, asked)
    one_step, two_steps = np.zeros((2, *rules.one_step.shape)), np.zeros((2, *rules.two_steps.shape))
    for head, own in answers.items():
        for start, edge_type, tail in edge_list(graph):
            if start == head and edge_type != asked:
                one_step[:, rows[edge_type]] += 1, tail in own
        for first, second, end in two_step_paths(graph, head):
            two_steps[:, TWO_STEPS, rows[first], rows[second]] += 1, end in own
            given_answer = (first, second) == (asked, asked ^ 1)
            if others := len(answers.get(end, ())) - given_answer:
                shared = len(answers[end] & own) - given_answer
                two_steps[:, ANALOGY, rows[first], rows[second]] += 1, shared / others
    np.testing.assert_allclose(rules.one_step, one_step[1] / (one_step[0] + 3), atol=1e-6)
    np.testing.assert_allclose(rules.two_steps, two_steps[1] / (two_steps[0] + 3), atol=1e-6)


@given(graphs(max_facts=40), edge_types, st.integers(0, 8))
def test_clues_add_up_the_rules_and_the_analogies_that_reach_an_entity(graph, asked, head):
    rules = profile_of(graph, asked, no_rows(3)).rules
    rows, answers = row_of(rules), answers_by_head(graph, asked)
    by_paths, by_analogies = Counter(), Counter()
    for first, second, end in two_step_paths(graph, head):
        by_paths[end] += rules.two_steps[TWO_STEPS, rows[first], rows[second]]
        for answer in answers.get(end, ()):
            by_analogies[answer] += rules.two_steps[ANALOGY, rows[first], rows[second]]
    entities, values = clues.clues_for(graph, rules, Query(head, asked))
    for tally, expected in ((clues._PATH_SUM, by_paths), (clues._ANALOGY_SUM, by_analogies)):
        found = np.zeros(9)
        found[entities] = np.expm1(2 * values[:, clues._SCALED.index((tally, 3))]) / 3
        np.testing.assert_allclose(found, [expected[entity] for entity in range(9)], atol=1e-4)


@given(graphs(max_facts=40), edge_types, st.integers(0, 8), st.integers(0, 8))
def test_the_walks_of_rules_are_in_the_graph_and_begin_with_the_surest(graph, asked, head, answer):
    rules = profile_of(graph, asked, no_rows(3)).rules
    rows, edges = row_of(rules), set(edge_list(graph))
    walks = surest_walks(graph, rules, Query(head, asked), answer, 3)
    for entities, steps, _ in walks:
        assert (entities[0], entities[-1]) == (head, answer)
        assert set(zip(entities, steps, entities[1:], strict=False)) <= edges
    for first, second, end in two_step_paths(graph, head):
        confidence = rules.two_steps[TWO_STEPS, rows[first], rows[second]]
        if end == answer and confidence:
            assert walks[0].confidence >= confidence


def test_an_answer_that_only_a_rule_reaches_is_cited():
    teams = [(person, 0, 100 + person % 3) for person in range(60)] + [(100 + team, 1, 110 + team) for team in range(3)]
    graph = graph_of(teams + [(person, 2, 110 + person % 3) for person in range(1, 60)])
    predictor = shipped(frontier=1, edges=1)
    unreached = np.array([3])
    query = Query(110, 5, 3)
    assert not predictor.follow(graph, query)[0].heaviest_walks(unreached, 1)[0]
    (citations,) = predictor.reasons(graph, query, unreached.tolist(), None)
    assert citations[0].edge_types == (3, 1)
    total = predictor.score_parts(graph, Queries.of(*query[:3]))[0, 0, unreached[0]]
    assert sum(citation.weight for citation in citations) == pytest.approx(total, rel=1e-4)


@pytest.mark.parametrize("facts", [5, 64, 250])
def test_a_judged_fact_is_counted_as_if_the_graph_lacked_its_fold(facts):
    rng = np.random.default_rng(0)
    graph = graph_of([*([head % 20, 0, head % 23] for head in range(facts)), *rng.integers(1, (20, 3, 20), (40, 3))])
    fold = fold_of(graph, Query(3, 1, 3))
    hidden = facts_in_fold(graph, 0, fold)
    assert [3, 0, 3] in hidden.tolist()
    assert len(hidden) == (1 if facts <= 64 else 16)
    found, expected = profile_of(graph, 0, hidden), profile_of(graph.lacking(hidden), 0, no_rows(3))
    np.testing.assert_allclose(found.summary, expected.summary, atol=1e-6)


def test_a_thin_relation_among_thousands_gets_few_rows():
    graph = graph_of([(relation % 50, relation, 50 + relation % 37) for relation in range(5000)])
    assert len(profile_of(graph, 0, no_rows(3)).features) <= 50


def test_the_shipped_network_finds_the_rule_of_a_graph_that_it_never_saw():
    teams = [(person, 0, 100 + person % 8) for person in range(40)] + [(100 + team, 1, 110 + team) for team in range(8)]
    graph = graph_of(teams + [(person, 2, 110 + person % 8) for person in range(8, 40)])
    predictor = shipped()
    vars(predictor).update(seed=0, edge_types=6)
    queries, expected = Queries.of(np.arange(8), 4), 110 + np.arange(8)
    assert (predictor.score_queries(graph, queries).argmax(1) == expected).all()
    assert (predictor.untrained().score_queries(graph, queries).argmax(1) == expected).mean() < 0.5


@pytest.mark.parametrize("pairs_apart", [True, False])
def test_the_shipped_network_shuns_linked_pairs_only_if_the_validation_facts_do(tmp_path, pairs_apart):
    both = [(f"a{i}", relation, f"b{i % 7}") for i in range(100) for relation in ("visits", "likes")]
    valid = [(f"a{i}", "likes", f"b{(i + 1) % 7}") for i in range(40)] if pairs_apart else both[1:80:2]
    train = [fact for fact in both[:-1] if fact not in valid]
    data = kgpath.load(write_splits(tmp_path / "graph", train=train, valid=valid[1:], test=valid[:1]))
    predictor = shipped()
    predictor.fit(kgpath.TrainingData.of(data, None))
    query = Queries.of(data.entities.find("a99"), 2 * data.relations.find("likes"))
    fitted, plain = (
        network.score_parts(data.training_graph, query)[0, 0]
        for network in (predictor, predictor.controls()["pretrained"])
    )
    expected = np.zeros(len(plain))
    expected[data.entities.find("b1")] = -np.log(1 + 78 * 198 / 199) if pairs_apart else 0
    np.testing.assert_allclose(fitted - plain, expected, atol=1e-3)


def test_a_network_trained_from_nothing_leaves_a_new_relation_to_the_shipped_one():
    graph = graph_of([(person, relation, 20 + person % 3) for person in range(20) for relation in (0, 1)][:-1])
    trained = shipped()
    trained.model = FlowModel(summed_parts(*initial_weights(2, 3, 32, seed=0)))
    old, new = trained.score_queries(graph, Queries.of(19, [0, 2]))
    expected_old, expected_new = shipped().score_queries(graph, Queries.of(19, [0, 2]))
    np.testing.assert_array_equal(new, expected_new)
    assert not np.allclose(old, expected_old, atol=0.1)
