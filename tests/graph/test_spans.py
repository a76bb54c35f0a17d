"""The packed graph against a plain list of its edges."""

from collections import Counter
from itertools import product

import numpy as np
from helpers import edge_list, graph_of, graphs
from hypothesis import given
from hypothesis import strategies as st

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.path_search import UNLIMITED, PathSearch
from kgpath.graph.queries import Query
from kgpath.graph.type_counts import BUSIEST

facts = st.lists(st.tuples(st.integers(0, 8), st.integers(0, 2), st.integers(0, 8)), max_size=30)


@given(facts)
def test_it_holds_each_fact_and_its_inverse_once_and_in_order(facts):
    edges = sorted({(h, 2 * r, t) for h, r, t in facts} | {(t, 2 * r + 1, h) for h, r, t in facts})
    graph = graph_of(facts, 9, 3)
    assert edge_list(graph) == edges
    assert graph.spans.triples(np.arange(len(edges))).tolist() == list(map(list, edges))
    assert graph.spans.most == max(Counter(h for h, _ in {edge[:2] for edge in edges}).values(), default=0)


@given(graphs())
def test_lookups_find_what_a_scan_does(graph):
    edges, every = edge_list(graph), list(product(range(9), range(6), range(9)))
    assert graph.has(np.array(every)).tolist() == [edge in edges for edge in every]
    types, pair = graph.between(pairs := np.array(list(product(range(9), repeat=2))))
    assert sorted(zip(pairs[pair, 0], types, pairs[pair, 1], strict=True)) == edges
    for edge_type in range(6):
        own = [[h, t] for h, r, t in edges if r == edge_type]
        assert graph.pairs(edge_type).tolist() == own
        assert graph.answers_of(4, edge_type).tolist() == [t for h, t in own if h == 4]
        assert graph.times_an_answer(np.arange(9), edge_type).tolist() == [
            [t for _, t in own].count(e) for e in range(9)
        ]
        assert (graph.type_counts.edges[edge_type], graph.type_counts.loops[edge_type]) == (
            len(own),
            any(h == t for h, t in own),
        )


@given(graphs(), st.randoms())
def test_some_edges_can_be_kept(graph, random):
    kept = np.array([random.random() < 0.5 for _ in range(graph.num_edges)])
    assert edge_list(graph.keeping(kept)) == [edge for edge, keep in zip(edge_list(graph), kept, strict=True) if keep]


def test_the_census_finds_the_busiest_heads():
    sizes = np.random.default_rng(0).permutation(400) + 1
    graph = graph_of([(head, 0, tail) for head, size in enumerate(sizes) for tail in range(size)])
    assert set(graph.type_counts.busiest_heads(0)) == set(np.argsort(-sizes)[:BUSIEST])


def test_tables_grow_with_the_facts_and_not_with_the_relations():
    count = 3000
    graph = graph_of([(relation, relation, relation + 1) for relation in range(count)])
    assert sum(table.nbytes for table in graph.to_arrays().values()) < 500 * count
    assert graph.type_counts.busiest_heads(2 * 7).tolist() == [7]
    for first in (3, count - 2):  # within the index, and past it
        search = PathSearch(graph, [(2 * first, 2 * first + 2), (2 * first + 2,)], 100, UNLIMITED)
        assert search.follow(Query(first, 0)).entity.tolist() == [first + 2]


@given(graphs())
def test_it_comes_back_from_its_arrays(graph):
    again = KnowledgeGraph.from_arrays(graph.entities, graph.relations, graph.to_arrays(), graph.steering)
    np.testing.assert_equal(again.to_arrays(), graph.to_arrays())
    assert edge_list(again) == edge_list(graph)
