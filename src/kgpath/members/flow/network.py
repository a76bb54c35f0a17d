"""Attention flow in tensors: its definition, the reference for the kernels, and what a GPU trains with.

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
from torch.nn.functional import layer_norm, softplus
from torch_geometric.utils import cumsum, scatter, softmax

from kgpath.graph.edge_table import ranges
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.spans import Spans
from kgpath.members.flow.loss import LEAST_MASS, Batch, Objective
from kgpath.members.flow.search import EPSILON, LEVEL_SHIFT, LOG_MASS_SCALE, TOP_BITS
from kgpath.members.flow.trace import FIRST_STEP, LEVELS, Budget
from kgpath.members.flow.weights import INVERSE, Weights


class TensorSpans(NamedTuple):
    """`Spans` on a device."""

    first: Tensor
    start: Tensor
    edge_type: Tensor
    tail: Tensor
    passable: Tensor

    @classmethod
    def of(cls, graph: KnowledgeGraph, device: torch.device) -> "TensorSpans":
        return cls(*(torch.from_numpy(one.astype(np.int64)).to(device) for one in (*graph.spans[:4], graph.passable)))


class Flowed(NamedTuple):
    """Both parts of every entity's score, and the mass that reached it over all layers, `[B, entities]` each."""

    by_flow: Tensor
    by_signature: Tensor
    mass: Tensor


def signatures(w: Weights[Tensor], graph: TensorSpans) -> Tensor:
    """See `signatures.py`, `[entities, D]`."""
    entities, size = len(graph.first) - 1, graph.start.diff()
    owner, weight = torch.repeat_interleave(graph.first.diff()), 1 + size.log()
    weight = weight / scatter(weight**2, owner, dim_size=entities).sqrt()[owner]
    bag = scatter(w.signature[graph.edge_type] * weight[:, None], owner, dim_size=entities)
    return bag + w.degree * scatter(size, owner, dim_size=entities).log1p()[:, None] / 3


def flow(w: Weights[Tensor], graph: TensorSpans, budget: Budget, entity: Tensor, asked: Tensor) -> Flowed:
    """Answer B queries (entity, asked, ?). A *node* is an entity in one query, `query * entities + entity`."""
    signature = signatures(w, graph)
    entities, rows = len(signature), torch.arange(len(entity), device=entity.device)
    reached = rows * entities + entity
    state = signature[entity] * w.entry[asked] + w.start[asked]
    arrived, mass = rows, torch.ones_like(state[:, 0])  # `arrived` are rows of `reached` and `state`
    total_mass = state.new_zeros(len(entity) * entities)

    for layer in range(len(w.transform)):
        mass = mass * graph.passable[reached[arrived] % entities] if layer else mass
        sending = _within_budget(reached[arrived] // entities, mass, torch.ones_like(arrived), budget.frontier) > 0
        senders, mass = arrived[sending], mass[sending]
        query, source = reached[senders] // entities, reached[senders] % entities
        mixed = state[senders] @ w.transform[layer] + w.shift[layer]
        x = layer_norm(mixed, mixed.shape[1:], eps=EPSILON).relu() * w.film[layer, asked[query]]

        span, sender = ranges(graph.first[source], graph.first[source + 1])
        edge_type, size, q = graph.edge_type[span], graph.start.diff()[span], asked[query[sender]]
        key = _by_type(w.key[layer], w.kin_key[layer], edge_type, q) + w.size_key[layer] * size.log()[:, None]
        logit = ((x[sender] + w.focus[layer, q]) * key).sum(1) * (not budget.uniform)
        stop = torch.arange(len(senders), device=span.device)
        attention = softmax(torch.cat([logit, logit.new_zeros(len(stop))]), torch.cat([sender, stop]))[: len(span)]
        mass = mass[sender] * attention / size

        taken = _within_budget(query[sender], mass, size, budget.edges * (1 if layer else FIRST_STEP))
        edge, option = ranges(graph.start[span], graph.start[span] + taken)
        message = (x[sender] * _by_type(w.relation[layer], w.kin_relation[layer], edge_type, q))[option]
        nodes, target = _in_order_of_appearance(query[sender][option] * entities + graph.tail[edge])
        mass, update = _receive(w, layer, message, mass[option], target)

        new = nodes[~torch.isin(nodes, reached)]
        reached, order = torch.cat([reached, new]).sort()
        state = torch.cat([state, signature[new % entities] * w.entry[asked[new // entities]]])[order]
        arrived = torch.searchsorted(reached, nodes)
        state, total_mass = state.index_add(0, arrived, update), total_mass.index_add(0, nodes, mass)

    readout = (state @ w.hidden[0] + w.hidden_shift[asked[reached // entities]]).relu() @ w.output[0]
    by_signature = (w.prior[asked] + signature[entity] * w.prior_by_entity[asked]) @ signature.T
    by_flow = torch.zeros_like(total_mass).index_add(0, reached, readout)
    return Flowed(by_flow.view_as(by_signature), by_signature, total_mass.view_as(by_signature))


def losses(w: Weights[Tensor], graph: TensorSpans, known: Spans, budget: Budget, batch: Batch) -> tuple[Tensor, Tensor]:
    """Summed over every answer a: log(1 + sum_rivals exp(s_r - s_a)), and -log(the mass that reached a).

    The second is the exact form of what REINFORCE estimates by sampling walks, and it teaches the attention.
    """
    tails, owners = known.answers(batch.entity, batch.edge_type)
    on_device = (torch.from_numpy(ids).to(graph.tail.device) for ids in (*batch[:3], tails, owners))
    entity, asked, answers, tail, owner = on_device
    row, answer = (answers >= 0).nonzero()[:, 0], answers[answers >= 0]
    flowed = flow(w, graph, budget, entity, asked)
    scores = flowed.by_flow + flowed.by_signature
    rivals = scores.index_put((torch.cat([owner, row]), torch.cat([tail, answer])), scores.new_tensor(-1e30))
    ranking = softplus(rivals.logsumexp(1)[row] - scores[row, answer])
    return ranking.sum(), -(flowed.mass[row, answer] + LEAST_MASS).log().sum()


class TensorGradients:
    """What `KernelGradients` gives, by autograd on any device, and with every entity as a rival."""

    def __init__(self, objective: Objective, budget: Budget, device: torch.device) -> None:
        self.objective, self.budget = objective, budget
        self._device, self._moved = device, lru_cache(2)(partial(TensorSpans.of, device=device))

    @torch.enable_grad()
    def __call__(
        self, weights: Weights[np.ndarray], graph: KnowledgeGraph, batch: Batch
    ) -> tuple[float, Weights[np.ndarray]]:
        w = Weights(*(torch.tensor(table, device=self._device, requires_grad=True) for table in weights))
        ranking, guiding = losses(w, self._moved(graph), self.objective.known, self.budget, batch)
        gradient = torch.autograd.grad(ranking + self.objective.guidance * guiding, w, materialize_grads=True)
        return ranking.item(), Weights(*(table.cpu().numpy() for table in gradient))


def _by_type(table: Tensor, kin: Tensor, edge_type: Tensor, asked: Tensor) -> Tensor:
    """Each span's row of `table`, plus a row of `kin` if its type is the query's or the inverse."""
    kinship = edge_type ^ asked
    return table[edge_type] + kin[kinship.clamp(max=INVERSE)] * (kinship <= INVERSE)[:, None]


def _receive(w: Weights[Tensor], layer: int, message: Tensor, mass: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """From each edge's message `[edges, D]` and mass, to each target's mass and the update of its state."""
    weight, total = mass.detach()[:, None] ** 0.25, scatter(mass, target)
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
    owner = groups // (LEVELS + 1)
    before = cumsum(load)[:-1]
    before = before - before[torch.searchsorted(owner, owner)]
    fits = load <= 2 * (room - before)
    return size * (fits[group] & (level < LEVELS))


def _in_order_of_appearance(nodes: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct nodes, and each node's position among them."""
    distinct, group = nodes.unique(return_inverse=True)
    order = scatter(torch.arange(len(nodes), device=nodes.device), group, reduce="min").argsort()
    return distinct[order], order.argsort()[group]
