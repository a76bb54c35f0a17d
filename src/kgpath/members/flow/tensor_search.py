"""The search in tensors: its definition, the tests' reference for the kernels, and what a GPU trains with.

For a query (h, q), every entity that has been reached has a state z, and h starts with all the mass. In a layer:

    x         = relu(LayerNorm(z W + b)) * film[q]       for the entities that have just received most mass
    attention = softmax((x + focus[q]) . key[r])            over an entity's spans r and the option to stop
    mass      = the entity's mass * attention / size        on each edge of a span; the heaviest are followed
    z        += the mean of x * R[r], weighted by mass^(1/4), and a linear map of log mass and log count

An entity's score is its signature's, s . P[q], plus a small network of z if it was reached.
Each table is the sum of a learned part and of one that is computed for the query.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import layer_norm
from torch_geometric.utils import cumsum, scatter, softmax

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.spans import NOTHING, Spans
from kgpath.members.flow.batch import NO_SCORE, BatchScores, QueryBatch
from kgpath.members.flow.computed import Computed
from kgpath.members.flow.packing import PackedWeights, unpacked
from kgpath.members.flow.search import EPSILON, LEVEL_SHIFT, LOG_MASS_SCALE, TOP_BITS
from kgpath.members.flow.tensor_tables import QueryTables, TensorSpans, pick
from kgpath.members.flow.trace import FIRST_STEP, LEVELS, Budget
from kgpath.members.flow.weights import Weights
from kgpath.numerics.torch_tools import ranges


class DenseScores(NamedTuple):
    """Both parts of every entity's score, and the mass that reached it over all layers, `[B, entities]` each."""

    by_flow: Tensor
    by_signature: Tensor
    mass: Tensor


class TensorSearch:
    """A `Search` on any device. Its negatives are all entities but the answers among the `known` facts."""

    def __init__(self, known: Spans, budget: Budget, device: torch.device) -> None:
        self._known = known
        self._budget = budget
        self._on_device = partial(torch.as_tensor, device=device)
        # Training alternates between a round's graph and the whole one.
        self._spans_of = lru_cache(2)(partial(TensorSpans.of, device=device))

    def __call__(
        self, weights: PackedWeights[Tensor], graph: KnowledgeGraph, batch: QueryBatch, computed: Computed
    ) -> BatchScores:
        entity, asked, answers = map(self._on_device, (batch.entity, batch.edge_type, batch.answers))
        known_answer, known_row = map(self._on_device, self._known.answers(batch.entity, batch.edge_type))
        dense = dense_scores(unpacked(weights), computed, self._spans_of(graph), self._budget, entity, asked)
        scores = dense.by_flow + dense.by_signature
        # The first answer stands in for the padding.
        answers = torch.where(answers == NOTHING, answers[:, :1], answers)
        negatives = scores.scatter(1, answers, NO_SCORE)
        negatives[known_row, known_answer] = NO_SCORE
        return BatchScores(scores.gather(1, answers), negatives, dense.mass.gather(1, answers))


def dense_scores(
    w: Weights[Tensor], computed: Computed, graph: TensorSpans, budget: Budget, entity: Tensor, asked: Tensor
) -> DenseScores:
    """Answer B queries (entity, asked, ?). A *node* is an entity in one query, `query * entities + entity`."""
    tables = QueryTables(w, computed, graph, asked)
    entities = tables.entities
    arrived = torch.arange(len(entity), device=entity.device)  # the rows of `reached` and `state` that just got mass
    reached = arrived * entities + entity
    signature = tables.signature(reached)
    state = signature * tables.entry + tables.start
    mass = torch.ones_like(state[:, 0])
    total_mass = state.new_zeros(len(entity) * entities)

    for layer in range(len(w.transform)):
        if layer:
            mass = mass * graph.passable[reached[arrived] % entities]
        is_sender = _within_budget(reached[arrived] // entities, mass, torch.ones_like(arrived), budget.frontier) > 0
        senders = arrived[is_sender]
        query = reached[senders] // entities
        source = reached[senders] % entities
        mixed = pick(state, senders) @ w.transform[layer] + w.shift[layer]
        x = layer_norm(mixed, mixed.shape[1:], eps=EPSILON).relu() * pick(tables.film[layer], query)

        span, sender = ranges(graph.first[source], graph.first[source + 1])
        edge_type = graph.edge_type[span]
        size = graph.start[span + 1] - graph.start[span]
        key = tables.key(layer, query[sender], edge_type) + w.size_key[layer] * size.log()[:, None]
        logit = (pick(x + pick(tables.focus[layer], query), sender) * key).sum(1)
        if budget.uniform:
            logit = torch.zeros_like(logit)
        stop = torch.arange(len(senders), device=span.device)
        attention = softmax(torch.cat([logit, logit.new_zeros(len(stop))]), torch.cat([sender, stop]))[: len(span)]
        edge_mass = pick(mass[is_sender], sender) * attention / size

        taken = _within_budget(query[sender], edge_mass, size, budget.edges * (1 if layer else FIRST_STEP))
        edge, option = ranges(graph.start[span], graph.start[span] + taken)
        message = pick(x, sender) * tables.relation(layer, query[sender], edge_type)
        nodes, target = (query[sender][option] * entities + graph.tail[edge]).unique(return_inverse=True)
        mass, update = _receive(w, layer, pick(message, option), pick(edge_mass, option), target)

        new = nodes[~torch.isin(nodes, reached, assume_unique=True)]
        reached, order = torch.cat([reached, new]).sort()
        state = pick(torch.cat([state, tables.signature(new) * pick(tables.entry, new // entities)]), order)
        arrived = torch.searchsorted(reached, nodes)
        state = state.index_add(0, arrived, update)
        total_mass = total_mass.index_add(0, nodes, mass)

    readout = (state @ w.hidden[0] + pick(tables.hidden_shift, reached // entities)).relu() @ w.output[0]
    prior = tables.prior + signature * tables.prior_by_entity
    by_signature = tables.scores_by_edges(prior)
    by_flow = tables.scores_by_clues(prior).index_add(0, reached, readout)
    return DenseScores(by_flow.view(by_signature.shape), by_signature, total_mass.view(by_signature.shape))


def _receive(w: Weights[Tensor], layer: int, message: Tensor, mass: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """From each edge's message `[edges, D]` and mass, to each target's mass and the update of its state."""
    weight = mass.detach()[:, None] ** 0.25
    total = scatter(mass, target)
    mean = scatter(message * weight, target) / scatter(weight, target)
    log_mass = 1 + LOG_MASS_SCALE * total.log()[:, None]
    log_count = scatter(torch.ones_like(weight), target).log()
    features = w.by_mass[layer] * log_mass + w.by_count[layer] * log_count + w.arrived[layer]
    return total, mean + features


def _within_budget(query: Tensor, mass: Tensor, size: Tensor, room: int) -> Tensor:
    """Each item's `size`, or 0. A query takes whole levels of mass, heaviest first, if half fits its `room`."""
    level = ((TOP_BITS - mass.detach().view(torch.int32)) >> LEVEL_SHIFT).clamp(max=LEVELS)
    groups, group = (query * (LEVELS + 1) + level).unique(return_inverse=True)
    load = scatter(size, group, dim_size=len(groups))
    group_query = groups // (LEVELS + 1)
    before = cumsum(load)[:-1]
    before = before - before[torch.searchsorted(group_query, group_query)]
    fits = load <= 2 * (room - before)
    return torch.where(fits[group] & (level < LEVELS), size, 0)
