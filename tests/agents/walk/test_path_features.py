from itertools import product
from unittest.mock import PropertyMock, patch

import numpy as np
from helpers import all_walks, edge_list, graph_of, graphs
from hypothesis import given, settings
from hypothesis import strategies as st

from kgpath.agents.walk.path_features import PathFeatures
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.path_search import PathSearch
from kgpath.graph.queries import Query

PATHS = [path for length in (1, 2, 3, 4) for path in product(range(4), repeat=length)]


def ends(edges, start, path, barred):
    """Of the walks that never return to the start, stand still, turn straight back or pass a barred entity."""
    return {
        walk[-1]
        for walk in all_walks(edges, start, path)
        if all(walk[i] not in (start, *walk[max(i - 2, 0) : i]) for i in range(1, len(walk)))
        and not barred.intersection(walk[1:-1])
    }


@settings(max_examples=25)
@given(graphs(entities=6, relations=2, max_facts=14), st.sets(st.integers(0, 5), max_size=1))
def test_features_match_a_naive_search(graph, barred):
    edges = edge_list(graph)
    reached = [[ends(edges, head, path, barred) for path in PATHS] for head in range(6)]
    pairs = np.array([*product(range(6), repeat=2), (0, 1)])
    passable = np.array([entity not in barred for entity in range(6)])
    with patch.object(KnowledgeGraph, "passable", PropertyMock(return_value=passable)):
        features = PathFeatures(graph, PATHS).of(pairs)
    assert features.toarray().tolist() == [[tail in found for found in reached[head]] for head, tail in pairs]


def test_more_heads_than_a_word_has_bits_get_the_sums_of_a_search_from_each():
    rng = np.random.default_rng(0)
    graph = graph_of(rng.integers(0, [150, 2, 150], (400, 3)), entities=150)
    paths = [*PATHS, (0, 1, 0, 1, 0, 1), (2, 3, 2, 3, 2)]
    weights = rng.normal(size=(2, len(paths))) * (rng.random((2, len(paths))) < 0.7)
    starts = np.concatenate([rng.permutation(150), [3, 3]])
    sums = PathFeatures(graph, paths).weighted(starts, weights)
    search = PathSearch(graph, paths)
    for row, start in enumerate(starts):
        reached = search.follow(Query(start, 4))
        expected = [np.bincount(reached.entity, of_kind[reached.path], 150) for of_kind in weights]
        np.testing.assert_allclose(sums[:, row], expected, atol=1e-5)
