"""The counts and the graph of a period's past, against loops over the occurrences."""

from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgpath.graph.calendar import NO_END, NO_START
from kgpath.graph.decayed_counts import CHANNELS, HALF_LIVES
from kgpath.graph.history import History
from kgpath.graph.knowledge_graph import with_inverses
from kgpath.graph.names import Names
from kgpath.graph.past import BANDS, PastGraph, asked_type, plain_type
from kgpath.members.history.evidence import Witness
from kgpath.members.history.perceptron import initial_perceptron, score_parts
from kgpath.members.history.rules import Confidences, RuleCounts

ENTITIES = 5
RELATIONS = 2

facts = st.tuples(st.integers(0, ENTITIES - 1), st.integers(0, RELATIONS - 1), st.integers(0, ENTITIES - 1))
spans = st.one_of(
    st.integers(0, 8).map(lambda tick: (tick, tick)),
    st.tuples(st.integers(0, 8), st.integers(0, 60)).map(lambda span: (span[0] - span[1], span[0])),
    st.integers(0, 8).map(lambda tick: (tick, NO_END)),
    st.just((NO_START, NO_END)),
)
occurrences = st.lists(st.tuples(facts, spans), min_size=1, max_size=30, unique=True)


def history_of(rows):
    rows = sorted(rows, key=lambda row: row[1])
    start, end = np.array([span for _, span in rows]).T
    entities = Names("entity", list("abcde"))
    relations = Names("relation", ["r", "s"])
    triples = np.array([fact for fact, _ in rows])
    return History(entities, relations, np.arange(ENTITIES), np.arange(RELATIONS), triples, start, end)


def slow_weights(rows, tick):
    weights = defaultdict(lambda: np.zeros(CHANNELS))
    for (head, relation, tail), (start, end) in rows:
        if start < tick:
            age = tick - (start if end >= tick else end)
            for edge in ((head, 2 * relation, tail), (tail, 2 * relation + 1, head)):
                weights[edge] += [*(0.5 ** ((age - 1) / half_life) for half_life in HALF_LIVES), end >= tick]
    return weights


@given(occurrences, st.integers(0, 10))
def test_counts_decay_by_the_age_of_each_occurrence(rows, tick):
    counts = PastGraph.of(history_of(rows), tick).counts
    expected = slow_weights(rows, tick)
    found = dict(zip(map(tuple, counts.edges.tolist()), counts.weights.T, strict=True))
    assert found.keys() == expected.keys()
    for edge, weights in expected.items():
        assert found[edge] == pytest.approx(weights)


@given(occurrences, st.integers(0, 10))
def test_only_what_still_holds_is_a_known_answer(rows, tick):
    graph = PastGraph.of(history_of(rows), tick)
    for head in range(ENTITIES):
        for relation in range(RELATIONS):
            holding = {fact[2] for fact, (start, end) in rows if fact[:2] == (head, relation) and start < tick <= end}
            assert set(graph.answers_of(head, asked_type(2 * relation)).tolist()) == holding


@pytest.mark.parametrize(("age", "band"), [(1, 1), (2, 2), (3, 2), (4, 3), (10, 3), (11, 4), (40, 4), (41, 5)])
def test_an_edge_has_the_type_of_its_age(age, band):
    graph = PastGraph.of(history_of([((0, 1, 2), (0, 0))]), age)
    ((_, edge_type, _),) = graph.edges_of(0).tolist()
    assert edge_type == 2 * (BANDS + band)
    assert plain_type(edge_type) == 2
    assert plain_type(edge_type + 1) == 3


@given(occurrences)
def test_rules_count_what_followed_their_bodies(rows):
    history = history_of(rows)
    rules = RuleCounts.none(2 * RELATIONS)
    hits = Counter()
    trials = Counter()
    for tick in range(9):
        begun = with_inverses(history.beginning(tick))
        rules = rules.adding(PastGraph.of(history, tick).counts, begun)
        begun = set(map(tuple, begun.tolist()))
        for (head, body, tail), weights in slow_weights(rows, tick).items():
            for asked in {edge_type for entity, edge_type, _ in begun if entity == head}:
                trials[asked, body] += weights[2]
                hits[asked, body] += weights[2] * ((head, asked, tail) in begun)
    keys = [divmod(key, 2**32) for key in rules.keys.tolist()]
    assert set(keys) == set(trials)
    assert rules.trials[2] == pytest.approx([trials[key] for key in keys])
    assert rules.hits[2] == pytest.approx([hits[key] for key in keys])


@given(occurrences, st.integers(0, ENTITIES - 1), st.integers(0, 2 * RELATIONS - 1))
def test_the_parts_add_up_to_the_perceptron_that_was_trained(rows, entity, edge_type):
    rng = np.random.default_rng(0)
    weights = initial_perceptron(rng)._replace(output=rng.normal(size=32).astype(np.float32))
    witness = Witness(PastGraph.of(history_of(rows), 9).counts, Confidences(RuleCounts.none(0)))
    evidence = witness.evidence(entity, edge_type)
    features = evidence.features(np.arange(ENTITIES))
    parts = score_parts(weights, evidence.context, features)

    joined = np.hstack(features)
    hidden = joined @ weights.by_feature + evidence.context @ weights.by_context + weights.bias
    assert parts.sum(0) == pytest.approx(joined @ weights.linear + hidden.clip(0) @ weights.output, abs=1e-3)
    repeats = {tail for head, asked, tail in slow_weights(rows, 9) if (head, asked) == (entity, edge_type)}
    assert set(np.flatnonzero(parts[1]).tolist()) == repeats


@given(occurrences, st.integers(0, 8), st.integers(3, 12))
def test_sampled_periods_stand_for_all(rows, first, most):
    history = history_of([*rows, ((0, 0, 1), (20, 20))])
    ticks, stands_for = history.sampled_periods(first, most, np.random.default_rng(0))
    assert len(set(ticks)) == len(ticks) <= most
    assert first <= ticks.min() <= ticks.max() <= 20
    assert stands_for.sum() == pytest.approx(21 - first)
    assert stands_for[np.isin(ticks, history.ticks)].sum() == pytest.approx((history.ticks >= first).sum())
