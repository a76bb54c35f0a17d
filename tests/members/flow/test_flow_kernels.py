"""The fused search against the tensor version, which defines it."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from helpers import edge_list, graph_of, graphs
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from kgpath.graph.queries import Queries, Query
from kgpath.members.flow import search
from kgpath.members.flow.gradients import KernelGradients
from kgpath.members.flow.loss import Objective
from kgpath.members.flow.network import TensorGradients, TensorSpans, flow
from kgpath.members.flow.optimizer import BETAS, CLIP, SHARED_DECAY, AdamW
from kgpath.members.flow.predictor import AttentionFlow
from kgpath.members.flow.rounds import as_queries
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.trace import FIRST_STEP, Budget
from kgpath.members.flow.weights import Weights, initial_weights, joined

budgets = st.fixed_dictionaries(
    {
        "frontier": st.sampled_from([1, 3, 50]),
        "edges": st.sampled_from([1, 5, 500]),
        "attention": st.sampled_from(["learned", "uniform"]),
    }
)


def network(graph, depth=3, **settings):
    """With noise in every weight, so that none of the tables that start at zero goes untested."""
    rng, predictor = np.random.default_rng(0), AttentionFlow(FlowSettings(answer_search=1, **settings))
    tables = joined(*initial_weights(graph.num_edge_types, depth, 32, seed=0))
    predictor.weights = Weights(*(table + rng.normal(0, 0.1, table.shape).astype("f4") for table in tables))
    return predictor


def tensors(predictor):
    return Weights(*(torch.tensor(table, requires_grad=True) for table in predictor.weights))


def awkward_graph():
    """3,000 relations, a hub that has most of them, a span of 300 edges, loops, and entities without an edge."""
    rng = np.random.default_rng(0)
    facts = [(0, relation, 1 + relation % 350) for relation in range(2500)] + [(1, 7, tail) for tail in range(300)]
    facts += [(entity, 2, entity) for entity in range(9)] + rng.integers((350, 3000, 350), size=(900, 3)).tolist()
    return graph_of(facts, entities=400, relations=3000)


def some_triples(graph, count=12):
    rng, (entities, edge_types) = np.random.default_rng(1), (graph.num_entities, graph.num_edge_types)
    drawn = rng.integers((entities, edge_types, entities), size=(count, 3))
    return np.unique([*drawn, (0, 0, 1), (0, 0, 2), (1, 1, 0), (entities - 1, 0, 0)], axis=0)


def assert_scores_agree(graph, predictor):
    entity, edge_type, _ = some_triples(graph).T
    spans, budget = TensorSpans.of(graph, "cpu"), Budget.of(predictor.settings)
    expected = flow(tensors(predictor), spans, budget, torch.tensor(entity), torch.tensor(edge_type))
    parts = predictor.score_parts(graph, Queries.of(entity, edge_type))
    by_flow, by_signature = (part.detach().numpy() for part in expected[:2])
    for row, query in enumerate(zip(entity, edge_type, strict=True)):
        if len(rivals := np.setdiff1d(graph.connected, graph.answers_of(*query))):
            by_signature[row] -= logsumexp((by_flow + by_signature)[row, rivals])
    np.testing.assert_allclose(parts, [by_flow, by_signature], atol=2e-4)


def assert_gradients_agree(graph, predictor):
    spans, budget, weights = graph.spans, Budget.of(predictor.settings), predictor.weights
    batch, objective = as_queries(some_triples(graph), np.random.default_rng(0)), Objective(spans, 10**7, 0.3)
    loss, gradient = KernelGradients(objective, budget)(weights, graph, batch)
    expected_loss, expected = TensorGradients(objective, budget, "cpu")(weights, graph, batch)
    assert loss == pytest.approx(expected_loss, rel=1e-4)
    for name, own, reference in zip(Weights._fields, gradient, expected, strict=True):
        np.testing.assert_allclose(own, reference, atol=1e-4 * (1 + abs(reference).max()), err_msg=name)


@given(graphs(), budgets, st.integers(1, 4))
def test_scores_and_gradients_agree_on_small_graphs(graph, budget, depth):
    assert_scores_agree(graph, network(graph, depth, **budget))
    assert_gradients_agree(graph, network(graph, depth, **budget))


@pytest.mark.parametrize("budget", [{"frontier": 8, "edges": 40}, {"frontier": 64, "edges": 2048}])
def test_they_agree_with_hubs_loops_lone_entities_and_thousands_of_relations(budget):
    graph = awkward_graph()
    assert_scores_agree(graph, network(graph, **budget))
    assert_gradients_agree(graph, network(graph, **budget))


def test_the_weights_grow_in_step_with_the_relations():
    small, large = (sum(table.size for table in joined(*initial_weights(count, 3, 32, 0))) for count in (600, 6000))
    assert large < 10 * small


def test_a_gradient_from_few_rivals_averages_to_the_exact_one():
    graph, rng = awkward_graph(), np.random.default_rng(0)
    predictor, spans = network(graph, frontier=8, edges=40), graph.spans
    weights, budget, batch = predictor.weights, Budget.of(predictor.settings), as_queries(np.array([[5, 3, 9]]), rng)
    exact = TensorGradients(Objective(spans, 1, 0.0), budget, "cpu")(weights, graph, batch)[1].hidden
    many = batch.take(np.zeros(2000, int))._replace(draws=np.linspace([0, 0], [1, 1], 2000, endpoint=False))
    sampled = KernelGradients(Objective(spans, 2, 0.0), budget)(weights, graph, many)[1].hidden / 2000
    assert np.linalg.norm(sampled - exact) < 0.05 * np.linalg.norm(exact)


@given(graphs(), budgets)
def test_hiding_an_edge_is_as_if_the_graph_lacked_it(graph, budget):
    predictor, edges = network(graph, **budget), edge_list(graph)
    for head, edge_type, tail in edges[::5]:
        pair = (head, edge_type, tail), (tail, edge_type ^ 1, head)
        smaller = graph_of([(h, t // 2, e) for h, t, e in edges if t % 2 == 0 and (h, t, e) not in pair], 9, 3)
        np.testing.assert_allclose(
            predictor.score_parts(graph, Queries.of(head, edge_type, tail)),
            predictor.score_parts(smaller, Queries.of(head, edge_type)),
            atol=1e-5,
        )


def test_a_search_keeps_to_its_budget_and_makes_no_mass():
    graph = awkward_graph()
    followed, _ = network(graph, frontier=8, edges=40).follow(graph, Query(0, 0))
    # Ties are taken whole, so a layer follows about its budget, and never more than twice that.
    assert np.bincount(followed.step).tolist() == pytest.approx([0, FIRST_STEP * 40, 40, 40], rel=0.25)
    assert all(len(np.unique(followed.source[followed.step == step])) <= 2 * 8 for step in (2, 3))
    assert all(1 >= before >= after for before, after in pairwise(np.bincount(followed.step, followed.mass)[1:]))


@given(graphs(max_facts=40), budgets, st.permutations(range(9)))
def test_the_order_of_the_names_changes_no_score(graph, budget, order):
    order, facts = np.array(order), np.array([edge for edge in edge_list(graph) if edge[1] % 2 == 0])
    renamed = graph_of(np.column_stack([order[facts[:, 0]], facts[:, 1] // 2, order[facts[:, 2]]]), 9, 3)
    predictor, every = network(graph, **budget), np.arange(9)
    before, after = (
        predictor.score_parts(one, Queries.of(ids, 0))[0] for one, ids in ((graph, every), (renamed, order))
    )
    np.testing.assert_allclose(after[:, order], before, atol=1e-4)


@given(graphs())
def test_the_heaviest_walks_are_those_of_a_full_listing(graph):
    start = int(graph.head[0])
    followed, _ = network(graph).follow(graph, Query(start, 0))
    edges = list(zip(followed.source, followed.edge_type, followed.target, followed.mass, strict=True))
    walks, ends = [], [((start,), (), 1, 1.0)]
    for _ in range(3):
        ends = [
            ((*entities, followed.entity[target]), (*steps, edge_type), target, mass * carried / followed.arrived[at])
            for entities, steps, at, mass in ends
            for source, edge_type, target, carried in edges
            if source == at
        ]
        walks += ends
    for answer in set(range(9)) - {start}:
        arriving = [walk for walk in walks if walk[0][-1] == answer]
        simple = {(path, steps): mass for path, steps, _, mass in arriving if len(set(path)) == len(path)}
        (found,) = followed.heaviest_walks([answer], 4)
        assert [walk.mass for walk in found] == pytest.approx(sorted(simple.values(), reverse=True)[:4], rel=1e-3)
        assert [walk.mass for walk in found] == pytest.approx([simple[walk[:2]] for walk in found], rel=1e-3)


def test_a_graph_may_have_relations_that_the_network_never_saw():
    known, larger = graph_of([(0, 0, 1), (1, 0, 2)]), graph_of([(0, 0, 1), (1, 0, 2)], relations=40)
    predictor, queries = network(known), Queries.of([0, 1], 0)
    np.testing.assert_array_equal(predictor.score_parts(larger, queries), predictor.score_parts(known, queries))


def test_a_weight_that_is_not_a_number_moves_no_mass():
    graph = graph_of([(0, 0, 1), (1, 0, 2)])
    (predictor := network(graph)).weights.key[:] = np.nan
    assert len(predictor.follow(graph, Query(0, 0))[0].mass) == 0


def test_they_agree_without_a_table_of_signatures(monkeypatch):
    monkeypatch.setattr(search, "_TABLE_ROWS", 0)
    assert_scores_agree(graph := awkward_graph(), network(graph, frontier=8, edges=40))
    assert_gradients_agree(graph, network(graph, frontier=8, edges=40))


def test_the_fused_optimizer_steps_as_torchs_does():
    rng, optimizer = np.random.default_rng(0), AdamW(*(parts := initial_weights(6, 2, 8, 0)), own_decay=0.3)
    shared, own = ({name: torch.tensor(table, requires_grad=True) for name, table in one.items()} for one in parts)
    groups = [{"params": shared.values()}, {"params": own.values(), "weight_decay": 0.3}]
    reference = torch.optim.AdamW(groups, lr=0.05, betas=BETAS, weight_decay=SHARED_DECAY)
    for scale in (1, 0.001, 0.1, 1):
        gradient = Weights(*(rng.normal(size=table.shape).astype("f4") for table in optimizer.weights()))
        assert optimizer.step(gradient, scale, 0.05)
        reference.zero_grad()
        torch.autograd.backward(joined(shared, own), [scale * torch.tensor(table) for table in gradient])
        torch.nn.utils.clip_grad_norm_([*shared.values(), *own.values()], CLIP)
        reference.step()
    for table, expected in zip(optimizer.weights(), joined(shared, own), strict=True):
        np.testing.assert_allclose(table, expected.detach(), atol=1e-4)
