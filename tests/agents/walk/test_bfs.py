from itertools import product
from unittest.mock import patch

import networkx as nx
import pytest
import torch
from helpers import edge_list, graph_of, graphs
from hypothesis import given
from hypothesis import strategies as st

from kgpath.agents.walk import bfs, bfs_tensors
from kgpath.agents.walk.edge_table import EdgeTable

both_searches = pytest.mark.parametrize("search", [bfs.shortest_paths, bfs_tensors.search_with_tensors])


def check(graph, pairs, paths, max_length, hidden=None):
    for row, (head, tail) in enumerate(pairs):
        edges = set(edge_list(graph)) - (
            {(head, hidden, tail), (tail, hidden ^ 1, head)} if hidden is not None else set()
        )
        reference = nx.Graph([(h, t) for h, _, t in edges])
        reference.add_nodes_from(range(graph.num_entities))
        distance = nx.single_source_shortest_path_length(reference, head, cutoff=max_length).get(tail, 0)
        nodes, types = paths.nodes[row].tolist(), paths.edge_types[row].tolist()
        assert paths.lengths[row] == distance
        assert (nodes[0], nodes[-1]) == (head, tail if distance else head)
        assert all((nodes[i], types[i], nodes[i + 1]) in edges for i in range(distance))


@both_searches
@given(graphs(entities=12, max_facts=18), st.integers(1, 7), st.sampled_from([None, 0, 3]), st.sampled_from([9, 10**6]))
def test_lengths_equal_networkx_and_every_step_is_an_edge(search, graph, max_length, hidden, at_once):
    pairs = list(product(range(0, 12, 2), range(12)))
    heads, tails = torch.tensor(pairs).T
    with patch.object(bfs_tensors, "EDGES_AT_ONCE", at_once):
        types = None if hidden is None else torch.full_like(heads, hidden)
        paths = search(EdgeTable.of(graph), heads, tails, max_length, types)
    check(graph, pairs, paths, max_length, hidden)


@both_searches
def test_a_long_chain(search):
    graph, pairs = graph_of([(i, i % 2, i + 1) for i in range(12)]), [(0, 12), (12, 1), (3, 9)]
    check(graph, pairs, search(EdgeTable.of(graph), *torch.tensor(pairs).T, 11), 11)


def test_a_hub_between_the_pairs_is_never_opened():
    table = EdgeTable.of(graph_of([(i, 0, 0) for i in range(1, 5001)]))
    listed, edges = [], table.edges
    table.edges = lambda nodes: (listed.append(int(table.degree(nodes).sum())), edges(nodes))[1]
    paths = bfs_tensors.search_with_tensors(table, torch.arange(1, 101), torch.arange(101, 201), 4)
    assert paths.lengths.tolist() == [2] * 100
    assert sum(listed) == 200


@both_searches
def test_ties_are_broken_at_random(search):
    torch.manual_seed(0)
    table = EdgeTable.of(graph_of([(0, 0, 1), (1, 0, 3), (0, 1, 2), (2, 1, 3)]))
    found = search(table, torch.zeros(400, dtype=torch.long), torch.full((400,), 3), 3).frequencies()
    assert found == pytest.approx({(0, 0): 200, (2, 2): 200}, abs=40)
