from collections import Counter
from itertools import product

import numpy as np
import pytest
from helpers import all_walks, edge_list, graph_of, graphs
from hypothesis import given
from hypothesis import strategies as st

from kgpath.graph.candidates import CandidatePool
from kgpath.graph.path_mining import mine_paths
from kgpath.graph.path_search import PathSearch
from kgpath.graph.queries import Query
from kgpath.members.linear.named_rules import NamedRules
from kgpath.members.linear.popularity import PopularityFeatures, PopularityPart
from kgpath.members.linear.rules import PathRules
from kgpath.members.linear.settings import LinearSettings

SETTINGS = LinearSettings()
PATHS = [path for length in (1, 2, 3, 4) for path in product(range(4), repeat=length)]
dense_graphs = graphs(entities=7, relations=2, max_facts=22)


def forward_walks(edges, start, path):
    """The walks that never return to the start, stand still or turn straight back."""
    return [
        w
        for w in all_walks(edges, start, path)
        if all(w[i] not in (start, *w[max(i - 2, 0) : i]) for i in range(1, len(w)))
    ]


def reach(search, query):
    reached = search.follow(query)
    return dict(
        zip(zip(reached.path.tolist(), reached.entity.tolist(), strict=True), reached.chance.tolist(), strict=True)
    )


def without_fact(graph, *facts):
    kept = [(h, r // 2, t) for h, r, t in edge_list(graph) if r % 2 == 0 and (h, r // 2, t) not in facts]
    return graph_of(kept, graph.num_entities, len(graph.relations))


@given(dense_graphs)
def test_paths_lead_where_a_naive_walk_does(graph):
    search, edges = PathSearch(graph, PATHS), edge_list(graph)
    expected = {i: forward_walks(edges, 0, path) for i, path in enumerate(PATHS)}
    reached = reach(search, Query(0, 0))
    assert set(reached) == {(i, walk[-1]) for i, walks in expected.items() for walk in walks}
    paths, ends = ([pair[side] for pair in list(reached)[::-5]] for side in (0, 1))
    for i, end, walk in zip(paths, ends, search.walks(Query(0, 0), paths, ends), strict=True):
        assert walk in expected[i]
        assert walk[-1] == end


def test_chance_is_the_root_of_the_walk_probability():
    graph = graph_of([(0, 0, 1), (0, 0, 2), (1, 1, 3), (1, 1, 4), (2, 1, 3)])
    assert reach(PathSearch(graph, [(0, 2)]), Query(0, 0)) == pytest.approx({(0, 3): 0.75**0.5, (0, 4): 0.25**0.5})


@given(dense_graphs, st.booleans())
def test_hiding_an_edge_equals_removing_it(graph, mirror):
    for head, tail in graph.pairs(0)[:3].tolist():
        smaller = without_fact(graph, (head, 0, tail), *[(tail, 0, head)] * mirror)
        hidden, plain = Query(head, 0, tail, mirror), Query(head, 0)
        assert reach(PathSearch(graph, PATHS), hidden) == pytest.approx(reach(PathSearch(smaller, PATHS), plain))
        if not mirror and head != tail:
            ours, theirs = NamedRules(graph, 0, SETTINGS), NamedRules(smaller, 0, SETTINGS)
            # The next search writes over the firings, so they are copied.
            np.testing.assert_equal(np.array(ours.by_feature(hidden)), np.array(theirs.by_feature(plain)))
            np.testing.assert_equal(np.array(ours.by_answer(hidden)), np.array(theirs.by_answer(plain)))
            rows = [
                PopularityFeatures(g, 0, SETTINGS.kind_floor).features(q, np.array([tail]))[0, :3]
                for g, q in ((graph, hidden), (smaller, plain))
            ]
            np.testing.assert_allclose(*rows, atol=1e-6)


@given(graphs(entities=8, relations=2, max_facts=14), st.integers(1, 6))
def test_mining_lists_every_simple_path(graph, max_length):
    pairs, expected = graph.pairs(0), Counter()
    for head, tail in pairs.tolist():
        edges = set(edge_list(graph)) - {(head, 0, tail), (tail, 1, head)}
        walks, found = [([head], ())], set()
        for _ in range(max_length):
            walks = [([*w, t], (*p, r)) for w, p in walks for h, r, t in edges if h == w[-1] and t not in w]
            found |= {path for walk, path in walks if walk[-1] == tail}
        expected.update(found)
    assert mine_paths(graph, 0, pairs, max_length=max_length, budget=4000, limit=10**6, seed=0) == expected


def test_budgets_bound_the_work_on_a_hub_and_keep_the_estimate():
    people = range(2, 3002)
    graph = graph_of([(p, 1, 0) for p in people] + [(p, 0, 1) for p in people])
    assert reach(PathSearch(graph, [(2, 3, 0)], budget=50), Query(2, 0)) == pytest.approx({(0, 1): 1}, abs=0.02)
    assert reach(PathSearch(graph, [(2, 3, 0), (0,)], widest=2999), Query(2, 0)) == {(1, 1): 1}
    mined = mine_paths(graph, 0, graph.pairs(0)[:20], max_length=6, budget=100, limit=10, seed=0)
    assert mined == {(2, 3, 0): 20}


def test_rules_count_their_predictions():
    graph = graph_of([(0, 0, 1), (0, 1, 1), (0, 1, 2), (3, 0, 1), (3, 1, 2)])
    rules = PathRules.counted(graph, 0, [(2,), (3,)], np.array([0, 3]), (10, 10))
    assert (rules.predicted.tolist(), rules.correct.tolist()) == ([3, 0], [1, 0])


def test_a_rule_gets_no_credit_for_circling_back_to_the_fact_it_began_with():
    graph = graph_of([(0, 0, 1), (1, 1, 2), (2, 1, 3), (3, 1, 1)])
    rules = PathRules.counted(graph, 0, [(0, 2, 2, 2)], np.array([0]), (10, 10))
    assert (rules.predicted.tolist(), rules.correct.tolist()) == ([0], [0])


def popularity_part(graph):
    pool = CandidatePool.whole(graph)
    weights = np.array([1, -2, 3, 4, 5, -6], np.float32)
    return pool, PopularityPart(pool, PopularityFeatures(graph, 0, SETTINGS.kind_floor), weights)


def test_a_hidden_answer_does_not_make_its_twin_more_popular_than_itself():
    pool, part = popularity_part(graph_of([(0, 0, 1), (1, 1, 3), (2, 1, 3)]))
    _, answer, twin, _ = part(Query(0, 0, hidden=1), pool.entities)
    assert answer == twin


@given(st.sets(st.tuples(st.integers(0, 2), st.integers(3, 8)), min_size=1), graphs(entities=6, relations=2))
def test_the_answers_are_as_popular_with_a_fact_hidden_as_without_the_fact(pairs, among_answers):
    """Entities 0 to 2 ask, and 3 to 8 answer. The average that all are measured from may differ."""
    others = [(3 + h, 1 + r // 2, 3 + t) for h, r, t in edge_list(among_answers) if r % 2 == 0]
    graph = graph_of([(head, 0, tail) for head, tail in pairs] + others, entities=9, relations=3)
    for head, tail in pairs:
        pool, part = popularity_part(graph)
        smaller_pool, smaller_part = popularity_part(without_fact(graph, (head, 0, tail)))
        shift = part(Query(head, 0, tail), pool.entities) - smaller_part(Query(head, 0), smaller_pool.entities)
        assert np.ptp(shift[3:]) < 1e-4


@given(dense_graphs)
def test_popularity_is_the_same_for_every_entity_at_once_as_for_a_shortlist(graph):
    pool, part = popularity_part(graph)
    for query in [Query(0, 0), *(Query(head, 0, tail) for head, tail in graph.pairs(0).tolist())]:
        assert part(query, pool.entities).tolist() == part(query, pool.entities[::-1])[::-1].tolist()


def test_named_rules_in_a_worked_example():
    # Entities 0 to 4 were born in 10. Of them 1 and 2 are citizens of 20, and 3 of 21.
    graph = graph_of([(p, 1, 10) for p in range(5)] + [(1, 0, 20), (2, 0, 20), (3, 0, 21)])
    assert np.transpose(NamedRules(graph, 0, SETTINGS).by_feature(Query(0, 0))).tolist() == [[20, 2, 10, 2, 3]]
    assert np.transpose(NamedRules(graph, 1, SETTINGS).by_answer(Query(20, 1))).tolist() == [
        [p, 2, 10, 2, 5] for p in range(5)
    ]


@given(dense_graphs, st.integers(1, 12))
def test_features_are_an_even_sample_of_the_visible_edges(graph, limit):
    entities, asking, hidden = [1, 2, 4], 0, 3
    edges = [(r, t) for h, r, t in edge_list(graph) if h in entities and t != asking and (r, t) != (0, hidden)]
    sample = [edges[i * len(edges) // min(limit, len(edges))] for i in range(min(limit, len(edges)))]
    found = NamedRules(graph, 0, SETTINGS)._features(np.array(entities), asking, (hidden, 0, -1), limit)
    assert found.tolist() == [tail * graph.num_edge_types + (step ^ 1) for step, tail in sample]
