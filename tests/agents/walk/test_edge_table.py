from collections import Counter

import numpy as np
import pytest
import torch
from helpers import edge_list, graph_of, graphs
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data

from kgpath.agents.walk.edge_table import EdgeTable
from kgpath.agents.walk.paths import NO_STEP, Paths

batches = st.lists(st.integers(0, 8), min_size=1, max_size=12)


@given(graphs())
def test_the_table_is_sorted_and_holds_every_inverse(graph):
    edges = edge_list(graph)
    assert edges == sorted(set(edges))
    assert {(t, r ^ 1, h) for h, r, t in edges} == set(edges)
    assert isinstance(graph.data, Data)
    assert graph.data.validate()
    assert graph.data.edge_type.tolist() == [r for _, r, _ in edges]


@given(graphs(), batches)
def test_edges_and_valid_types_match_a_scan(graph, nodes):
    table, edges = EdgeTable.of(graph), edge_list(graph)
    ids, owner = table.edges(torch.tensor(nodes))
    expected = [(i, edge) for i, node in enumerate(nodes) for edge in edges if edge[0] == node]
    assert [(i, edges[edge]) for i, edge in zip(owner.tolist(), ids.tolist(), strict=True)] == expected
    valid = {tuple(pair) for pair in table.valid_types(torch.tensor(nodes)).nonzero().tolist()}
    assert valid == {(i, edge[1]) for i, edge in expected}


@given(graphs(), batches, st.integers(0, 5))
def test_a_random_tail_is_a_tail_or_the_node_itself(graph, nodes, edge_type):
    tails = EdgeTable.of(graph).random_tail(torch.tensor(nodes), torch.tensor(edge_type))
    for node, tail in zip(nodes, tails.tolist(), strict=True):
        assert tail in ([t for h, r, t in edge_list(graph) if (h, r) == (node, edge_type)] or [node])


def test_random_tails_are_uniform():
    torch.manual_seed(0)
    table = EdgeTable.of(graph_of([(0, 0, 1), (0, 0, 2), (0, 0, 3), (0, 1, 4)]))
    drawn = table.random_tail(torch.zeros(3000, dtype=torch.long), torch.tensor(0)).bincount() / 3000
    assert drawn.tolist() == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3], abs=0.03)


def test_a_capped_hub_keeps_its_rare_relation():
    table = EdgeTable.of(graph_of([(0, 0, i) for i in range(1, 200)] + [(0, 1, 200)])).capped(5)
    assert Counter(table.edge_type[table.head == 0].tolist()) == {0: 4, 2: 1}
    assert (table.head != 0).sum() == 200


@given(graphs())
def test_selection_and_replacement_rates_follow_the_equations(graph):
    edges = edge_list(graph)
    msr, mrr = graph.selection_and_replacement_rates()
    for relation in {r // 2 for _, r, _ in edges}:
        own = [edge for edge in edges if edge[1] == 2 * relation]
        selection = [np.mean([e[1] == r for e in edges if e[0] == h]) for h, r, _ in own]
        replacement = [np.mean([e[1] != r for e in edges if e[::2] == (h, t)]) for h, r, t in own]
        assert (msr[relation], mrr[relation]) == pytest.approx((np.mean(selection), np.mean(replacement)))


@given(graphs())
def test_a_relation_can_be_removed_but_for_some_pairs(graph):
    kept = graph.pairs(0)[::2]
    expected = [(h, r, t) for h, r, t in edge_list(graph) if r > 1 or ([t, h] if r else [h, t]) in kept.tolist()]
    assert edge_list(graph.without(0, keeping=kept)) == expected


@given(st.lists(st.integers(0, 4), min_size=2, max_size=12))
def test_cutting_loops_leaves_a_simple_path_with_the_same_ends(nodes):
    types = [NO_STEP if a == b else 5 * a + b for a, b in zip(nodes, nodes[1:], strict=False)]  # noqa: RUF007
    cut = Paths(torch.tensor([nodes]), torch.tensor([types])).without_loops()
    length = int(cut.lengths)
    visited = cut.nodes[0, : length + 1].tolist()
    assert (visited[0], visited[-1], len(set(visited))) == (nodes[0], nodes[-1], length + 1)
    assert cut.edge_types[0, :length].tolist() == [5 * visited[i] + visited[i + 1] for i in range(length)]
    assert set(cut.edge_types[0, :length].tolist()) <= set(types)


@given(graphs())
def test_has_matches_a_scan(graph):
    asked = torch.cartesian_prod(torch.arange(9), torch.arange(-1, 6), torch.arange(9))
    assert [tuple(edge) for edge in asked[EdgeTable.of(graph).has(*asked.T)].tolist()] == edge_list(graph)
