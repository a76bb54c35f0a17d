"""The search in tensors: its definition, the tests' reference for the kernels, and what a GPU trains with.

For a query (h, q), every entity that has been reached has a state z, and h starts with all the mass. In a layer:

    x         = relu(LayerNorm(z W + b)) * film[q]       for the entities that have just received most mass
    attention = softmax((x + focus[q]) . key[r])            over an entity's spans r and the option to stop
    mass      = the entity's mass * attention / size        on each edge of a span; the heaviest are followed
    z        += the mean of x * R[r], weighted by mass^(1/4), and a linear map of log mass and log count

An entity's score is its signature's, s . P[q], plus a small network of z if it was reached.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import layer_norm
from torch_geometric.utils import cumsum, scatter, softmax

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.spans import NOTHING, Spans
from kgpath.members.flow.batch import NO_SCORE, BatchScores, QueryBatch
from kgpath.members.flow.packing import PackedWeights, unpacked
from kgpath.members.flow.search import EPSILON, LEVEL_SHIFT, LOG_MASS_SCALE, TOP_BITS
from kgpath.members.flow.trace import FIRST_STEP, LEVELS, Budget
from kgpath.members.flow.weights import INVERSE, Weights
from kgpath.numerics.torch_tools import ranges


class TensorSpans(NamedTuple):
    """`Spans` on a device."""

    first: Tensor
    start: Tensor
    edge_type: Tensor
    tail: Tensor
    passable: Tensor

    @classmethod
    def of(cls, graph: KnowledgeGraph, device: torch.device) -> "TensorSpans":
        spans = graph.spans
        columns = spans.first, spans.start, spans.edge_type, spans.tail, graph.passable
        return cls(*(torch.from_numpy(column.astype(np.int64)).to(device) for column in columns))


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

    def __call__(self, weights: PackedWeights[Tensor], graph: KnowledgeGraph, batch: QueryBatch) -> BatchScores:
        entity, asked, answers = map(self._on_device, (batch.entity, batch.edge_type, batch.answers))
        known_answer, known_row = map(self._on_device, self._known.answers(batch.entity, batch.edge_type))
        dense = dense_scores(unpacked(weights), self._spans_of(graph), self._budget, entity, asked)
        scores = dense.by_flow + dense.by_signature
        # The first answer stands in for the padding.
        answers = torch.where(answers == NOTHING, answers[:, :1], answers)
        negatives = scores.scatter(1, answers, NO_SCORE)
        negatives[known_row, known_answer] = NO_SCORE
        return BatchScores(scores.gather(1, answers), negatives, dense.mass.gather(1, answers))


def dense_scores(w: Weights[Tensor], graph: TensorSpans, budget: Budget, entity: Tensor, asked: Tensor) -> DenseScores:
    """Answer B queries (entity, asked, ?). A *node* is an entity in one query, `query * entities + entity`."""
    signature = _signatures(w, graph)
    entities = len(signature)
    arrived = torch.arange(len(entity), device=entity.device)  # the rows of `reached` and `state` that just got mass
    reached = arrived * entities + entity
    state = signature[entity] * w.entry[asked] + w.start[asked]
    mass = torch.ones_like(state[:, 0])
    total_mass = state.new_zeros(len(entity) * entities)

    for layer in range(len(w.transform)):
        if layer:
            mass = mass * graph.passable[reached[arrived] % entities]
        is_sender = _within_budget(reached[arrived] // entities, mass, torch.ones_like(arrived), budget.frontier) > 0
        senders = arrived[is_sender]
        query = reached[senders] // entities
        source = reached[senders] % entities
        mixed = state[senders] @ w.transform[layer] + w.shift[layer]
        x = layer_norm(mixed, mixed.shape[1:], eps=EPSILON).relu() * w.film[layer, asked[query]]

        span, sender = ranges(graph.first[source], graph.first[source + 1])
        edge_type = graph.edge_type[span]
        size = graph.start[span + 1] - graph.start[span]
        q = asked[query[sender]]
        key = _by_type(w.key[layer], w.kin_key[layer], edge_type, q) + w.size_key[layer] * size.log()[:, None]
        logit = ((x[sender] + w.focus[layer, q]) * key).sum(1)
        if budget.uniform:
            logit = torch.zeros_like(logit)
        stop = torch.arange(len(senders), device=span.device)
        attention = softmax(torch.cat([logit, logit.new_zeros(len(stop))]), torch.cat([sender, stop]))[: len(span)]
        edge_mass = mass[is_sender][sender] * attention / size

        taken = _within_budget(query[sender], edge_mass, size, budget.edges * (1 if layer else FIRST_STEP))
        edge, option = ranges(graph.start[span], graph.start[span] + taken)
        message = x[sender] * _by_type(w.relation[layer], w.kin_relation[layer], edge_type, q)
        nodes, target = (query[sender][option] * entities + graph.tail[edge]).unique(return_inverse=True)
        mass, update = _receive(w, layer, message[option], edge_mass[option], target)

        new = nodes[~torch.isin(nodes, reached)]
        reached, order = torch.cat([reached, new]).sort()
        state = torch.cat([state, signature[new % entities] * w.entry[asked[new // entities]]])[order]
        arrived = torch.searchsorted(reached, nodes)
        state = state.index_add(0, arrived, update)
        total_mass = total_mass.index_add(0, nodes, mass)

    readout = (state @ w.hidden[0] + w.hidden_shift[asked[reached // entities]]).relu() @ w.output[0]
    by_signature = (w.prior[asked] + signature[entity] * w.prior_by_entity[asked]) @ signature.T
    by_flow = torch.zeros_like(total_mass).index_add(0, reached, readout)
    return DenseScores(by_flow.view_as(by_signature), by_signature, total_mass.view_as(by_signature))


def _signatures(w: Weights[Tensor], graph: TensorSpans) -> Tensor:
    """As `signatures.py` defines them, `[entities, D]`."""
    entities = len(graph.first) - 1
    size = graph.start.diff()
    head = torch.repeat_interleave(graph.first.diff())
    weight = 1 + size.log()
    weight = weight / scatter(weight**2, head, dim_size=entities).sqrt()[head]
    bag = scatter(w.signature[graph.edge_type] * weight[:, None], head, dim_size=entities)
    return bag + w.degree * scatter(size, head, dim_size=entities).log1p()[:, None] / 3


def _by_type(table: Tensor, kin: Tensor, edge_type: Tensor, asked: Tensor) -> Tensor:
    """Each span's row of `table`, plus a row of `kin` if its type is the query's or the inverse."""
    kinship = edge_type ^ asked
    return table[edge_type] + torch.where((kinship <= INVERSE)[:, None], kin[kinship.clamp(max=INVERSE)], 0)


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
