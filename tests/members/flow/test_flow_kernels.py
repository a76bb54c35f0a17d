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
from kgpath.members.flow.computing import compute
from kgpath.members.flow.fused_search import FusedSearch
from kgpath.members.flow.loss import flow_loss
from kgpath.members.flow.model import FlowModel, shipped_model
from kgpath.members.flow.packing import PackedWeights, packed, unpacked
from kgpath.members.flow.predictor import AttentionFlow
from kgpath.members.flow.rounds import as_queries
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.shards import Shards
from kgpath.members.flow.tables import LearnedTables
from kgpath.members.flow.tensor_search import TensorSearch, dense_scores
from kgpath.members.flow.tensor_tables import TensorSpans
from kgpath.members.flow.trace import FIRST_STEP, Budget
from kgpath.members.flow.weights import Weights, initial_weights, summed_parts

budgets = st.fixed_dictionaries(
    {
        "frontier": st.sampled_from([1, 3, 50]),
        "edges": st.sampled_from([1, 5, 500]),
        "attention": st.sampled_from(["learned", "uniform"]),
    }
)


tables = st.sampled_from(["learned", "computed too"])


def network(graph, depth=3, tables="learned", **settings):
    """With noise in every weight, so that none of the tables that start at zero goes untested."""
    rng, predictor = np.random.default_rng(0), AttentionFlow(FlowSettings(answer_search=1, **settings))
    shipped = shipped_model()
    encoder, depth = (None, depth) if tables == "learned" else (shipped.encoder, shipped.depth)
    initial = summed_parts(*initial_weights(graph.num_edge_types, depth, 32, seed=0))
    weights = Weights(*(table + rng.normal(0, 0.1, table.shape).astype("f4") for table in initial))
    predictor.model = FlowModel(weights, encoder)
    return predictor


def tensors(predictor):
    stacks = packed(predictor.model.weights._asdict())
    return PackedWeights(*(torch.tensor(stack, requires_grad=True) for stack in stacks))


def computed_for(graph, predictor, batch):
    return compute(graph, predictor.model, Queries.of(batch.entity, batch.edge_type))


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
    computed = compute(graph, predictor.model, Queries.of(entity, edge_type))
    asked = torch.tensor(entity), torch.tensor(edge_type)
    expected = dense_scores(unpacked(tensors(predictor)), computed, spans, budget, *asked)
    parts = predictor.score_parts(graph, Queries.of(entity, edge_type))
    by_flow, by_signature = (part.detach().numpy() for part in expected[:2])
    for row, query in enumerate(zip(entity, edge_type, strict=True)):
        if len(negatives := np.setdiff1d(graph.connected, graph.answers_of(*query))):
            by_signature[row] -= logsumexp((by_flow + by_signature)[row, negatives])
    np.testing.assert_allclose(parts, [by_flow, by_signature], atol=2e-4, rtol=1e-4)


def searches(graph, predictor, negatives=10**7):
    """The fused search, by default with so many negatives that they are as good as all, and its reference."""
    budget = Budget.of(predictor.settings)
    return FusedSearch(Shards(graph.spans, budget, negatives), 4), TensorSearch(graph.spans, budget, "cpu")


def loss_and_gradient(search, graph, predictor, batch, guidance):
    weights = tensors(predictor)
    loss = flow_loss(search(weights, graph, batch, computed_for(graph, predictor, batch)), batch, guidance)
    return loss.item(), unpacked(PackedWeights(*torch.autograd.grad(loss, weights)))


def assert_gradients_agree(graph, predictor):
    batch = as_queries(some_triples(graph), np.random.default_rng(0))
    fused, reference = searches(graph, predictor)
    loss, gradient = loss_and_gradient(fused, graph, predictor, batch, 0.3)
    expected_loss, expected_gradient = loss_and_gradient(reference, graph, predictor, batch, 0.3)
    assert loss == pytest.approx(expected_loss, rel=1e-4)
    for name, table, expected in zip(Weights._fields, gradient, expected_gradient, strict=True):
        np.testing.assert_allclose(table, expected, atol=1e-4 * (1 + expected.abs().max().item()), err_msg=name)


@given(graphs(), budgets, st.integers(1, 4), tables)
def test_scores_and_gradients_agree_on_small_graphs(graph, budget, depth, tables):
    assert_scores_agree(graph, network(graph, depth, tables, **budget))
    assert_gradients_agree(graph, network(graph, depth, tables, **budget))


@pytest.mark.parametrize("budget", [{"frontier": 8, "edges": 40}, {"frontier": 64, "edges": 2048}])
@pytest.mark.parametrize("tables", ["learned", "computed too"])
def test_they_agree_with_hubs_loops_lone_entities_and_thousands_of_relations(budget, tables):
    graph = awkward_graph()
    assert_scores_agree(graph, network(graph, tables=tables, **budget))
    assert_gradients_agree(graph, network(graph, tables=tables, **budget))


@pytest.mark.parametrize("depth", [1, 3])
def test_training_starts_from_the_weights_of_the_untrained_control(depth):
    tables = unpacked(LearnedTables(*initial_weights(6, depth, 8, seed=0))())
    for table, expected in zip(tables, summed_parts(*initial_weights(6, depth, 8, seed=0)), strict=True):
        np.testing.assert_array_equal(table.detach().numpy(), expected, strict=True)


def test_the_weights_grow_in_step_with_the_relations():
    small, large = (
        sum(table.size for table in summed_parts(*initial_weights(count, 3, 32, 0))) for count in (600, 6000)
    )
    assert large < 10 * small


def test_the_loss_is_the_cross_entropy_among_all_but_the_known_answers_plus_the_guidance():
    graph = graph_of([(0, 0, 1), (0, 1, 2), (1, 1, 3), (2, 1, 4), (3, 1, 5)])
    predictor = network(graph, depth=2)
    batch = as_queries(np.array([[0, 0, 2], [0, 0, 3]]), np.random.default_rng(0))
    scores = predictor.score_queries(graph, Queries.of(0, 0))[0]
    followed, _ = predictor.follow(graph, Query(0, 0))
    expected = 0
    for answer in (2, 3):
        expected += logsumexp(scores[[answer, 0, 4, 5]]) - scores[answer]
        expected -= 0.3 * np.log(followed.mass[followed.entity[followed.target] == answer].sum())
    fused, _ = searches(graph, predictor, negatives=2)
    assert loss_and_gradient(fused, graph, predictor, batch, 0.3)[0] == pytest.approx(expected, rel=1e-4)


def test_a_gradient_from_few_negatives_averages_to_the_exact_one():
    graph = awkward_graph()
    predictor = network(graph, frontier=8, edges=40)
    fused, reference = searches(graph, predictor, negatives=2)
    batch = as_queries(np.array([[5, 3, 9]]), np.random.default_rng(0))
    many = batch.take(np.zeros(2000, int))._replace(draws=np.linspace([0, 0], [1, 1], 2000, endpoint=False))
    exact = loss_and_gradient(reference, graph, predictor, batch, 0)[1].hidden
    sampled = loss_and_gradient(fused, graph, predictor, many, 0)[1].hidden / 2000
    assert (sampled - exact).norm() < 0.05 * exact.norm()


def test_the_gradient_of_any_loss_reaches_whatever_computed_the_tables():
    graph = awkward_graph()
    predictor = network(graph, frontier=8, edges=40)
    batch = as_queries(some_triples(graph), np.random.default_rng(0))
    computed = computed_for(graph, predictor, batch)
    gradients = []
    for search in searches(graph, predictor):
        mixing = torch.eye(32, requires_grad=True)
        scores = search(PackedWeights(*(stack @ mixing for stack in tensors(predictor))), graph, batch, computed)
        loss = scores.answers[:, 0].square() + scores.negatives.logsumexp(1) + scores.mass[:, 0]
        gradients.append(torch.autograd.grad(loss.mean(), mixing))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@given(graphs(), budgets)
def test_the_gradients_of_the_computed_tables_agree(graph, budget):
    predictor = network(graph, tables="computed too", **budget)
    batch = as_queries(some_triples(graph), np.random.default_rng(0))
    computed = computed_for(graph, predictor, batch)
    own, by_row = (torch.tensor(vectors, requires_grad=True) for vectors in computed[:2])
    gradients = []
    for search in searches(graph, predictor):
        scores = search(tensors(predictor), graph, batch, computed._replace(own=own, by_row=by_row))
        gradients.append(torch.autograd.grad(flow_loss(scores, batch, 0.3), [own, by_row]))
    for found, expected in zip(*gradients, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4 * (1 + expected.abs().max().item()))


def test_a_search_whose_traces_are_overwritten_refuses_its_gradient():
    graph = graph_of([(0, 0, 1), (1, 0, 2)])
    predictor = network(graph)
    fused, _ = searches(graph, predictor)
    batch = as_queries(np.array([[0, 0, 2]]), np.random.default_rng(0))
    earlier = fused(tensors(predictor), graph, batch, computed_for(graph, predictor, batch))
    fused(tensors(predictor), graph, batch, computed_for(graph, predictor, batch))
    with pytest.raises(RuntimeError, match="overwritten"):
        flow_loss(earlier, batch).backward()


@given(graphs(), budgets, tables)
def test_hiding_an_edge_is_as_if_the_graph_lacked_it(graph, budget, tables):
    predictor, edges = network(graph, tables=tables, **budget), edge_list(graph)
    for head, edge_type, tail in edges[::5]:
        pair = (head, edge_type, tail), (tail, edge_type ^ 1, head)
        smaller = graph_of([(h, t // 2, e) for h, t, e in edges if t % 2 == 0 and (h, t, e) not in pair], 9, 3)
        np.testing.assert_allclose(
            predictor.score_parts(graph, Queries.of(head, edge_type, tail)),
            predictor.score_parts(smaller, Queries.of(head, edge_type)),
            atol=1e-4,
        )


def test_a_search_keeps_to_its_budget_and_makes_no_mass():
    graph = awkward_graph()
    followed, _ = network(graph, frontier=8, edges=40).follow(graph, Query(0, 0))
    # Ties are taken whole, so a layer follows about its budget, and never more than twice that.
    assert np.bincount(followed.step).tolist() == pytest.approx([0, FIRST_STEP * 40, 40, 40], rel=0.25)
    assert all(len(np.unique(followed.source[followed.step == step])) <= 2 * 8 for step in (2, 3))
    assert all(1 >= before >= after for before, after in pairwise(np.bincount(followed.step, followed.mass)[1:]))


@given(graphs(max_facts=40), budgets, st.permutations(range(9)), tables)
def test_the_order_of_the_names_changes_no_score(graph, budget, order, tables):
    order, facts = np.array(order), np.array([edge for edge in edge_list(graph) if edge[1] % 2 == 0])
    renamed = graph_of(np.column_stack([order[facts[:, 0]], facts[:, 1] // 2, order[facts[:, 2]]]), 9, 3)
    predictor, every = network(graph, tables=tables, **budget), np.arange(9)
    before, after = (
        predictor.score_parts(named, Queries.of(ids, 0))[0] for named, ids in ((graph, every), (renamed, order))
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
    (predictor := network(graph)).model.weights.key[:] = np.nan
    assert len(predictor.follow(graph, Query(0, 0))[0].mass) == 0


def test_they_agree_without_a_table_of_signatures(monkeypatch):
    monkeypatch.setattr("kgpath.members.flow.network._TABLE_ROWS", 0)
    assert_scores_agree(graph := awkward_graph(), network(graph, frontier=8, edges=40))
    assert_gradients_agree(graph, network(graph, frontier=8, edges=40))


@given(graphs(), tables)
def test_scoring_alike_entities_once_changes_no_score(graph, tables):
    predictor, queries = network(graph, tables=tables), Queries.of(np.arange(9), 0)
    expected = predictor.score_parts(graph, queries)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kgpath.members.flow.scoring._MANY_ENTITIES", 0)
        np.testing.assert_array_equal(predictor.score_parts(graph, queries), expected)
