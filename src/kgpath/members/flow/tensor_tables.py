"""What the tensor search reads for a batch of queries: the learned tables plus the computed ones."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag
from torch_geometric.utils import scatter

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.members.flow.computed import (
    BY_CLUE,
    BY_SIZE,
    ENTRY,
    FILM,
    FOCUS,
    HIDDEN_SHIFT,
    KEY,
    ORIGIN,
    PER_LAYER,
    PRIOR,
    PRIOR_BY_ENTITY,
    RELATION,
    SIGNATURE,
    Computed,
)
from kgpath.members.flow.counts.rules import OWN_ROW
from kgpath.members.flow.signatures import MANY_SPANS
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


def pick(table: Tensor, rows: Tensor) -> Tensor:
    """`table[rows]`. On a GPU the gradient of that form is slow where rows repeat."""
    return table.index_select(0, rows)


class QueryTables:
    """For B queries. A *node* is an entity in one query, `query * entities + entity`.

    The attributes that are named as in `Weights` have a row for each query, `[B, D]` or `[L, B, D]`.
    """

    def __init__(self, w: Weights[Tensor], computed: Computed, graph: TensorSpans, asked: Tensor) -> None:
        own, by_row, row_types, first_row, clued, clues, parts = (
            torch.as_tensor(field, device=asked.device) for field in computed
        )
        which, first_clue, last_clue = parts.T
        own = pick(own, which).transpose(0, 1)
        self.start = w.start[asked] + own[ORIGIN]
        self.entry = w.entry[asked] + own[ENTRY]
        self.hidden_shift = w.hidden_shift[asked] + own[HIDDEN_SHIFT]
        self.prior = w.prior[asked] + own[PRIOR]
        self.prior_by_entity = w.prior_by_entity[asked] + own[PRIOR_BY_ENTITY]
        self.film = w.film[:, asked] + own[FILM::PER_LAYER]
        self.focus = w.focus[:, asked] + own[FOCUS::PER_LAYER]
        self.entities = len(graph.first) - 1

        self._w = w
        self._graph = graph
        self._asked = asked
        self._by_size = own[BY_SIZE:BY_CLUE]
        self._by_row = by_row.transpose(0, 1).contiguous().unbind()
        self._row_of = _rows_by_type(row_types, first_row, len(w.signature))[which]

        size = graph.start.diff()
        head = torch.repeat_interleave(graph.first.diff())
        self._weight = 1 + size.log()
        squares = scatter(self._weight**2, head)[head]
        self._share = self._weight / (squares + scatter(self._weight, head)[head] ** 2 / MANY_SPANS).sqrt()
        bag = scatter(
            pick(w.signature, graph.edge_type) * (self._weight / squares.sqrt())[:, None], head, dim_size=self.entities
        )
        self._learned = bag + w.degree * scatter(size, head, dim_size=self.entities).log1p()[:, None] / 3

        places, self._clue_query = ranges(first_clue, last_clue)
        self._by_clue = own[BY_CLUE:FILM].transpose(0, 1)
        self._clued = self._clue_query * self.entities + clued[places]
        self._clues = torch.cat([clues[places], clues.new_zeros(1, FILM - BY_CLUE)])
        self._place_of = asked.new_full([len(asked) * self.entities], len(places))  # that of the zeros
        self._place_of[self._clued] = torch.arange(len(places), device=asked.device)

    def key(self, layer: int, query: Tensor, edge_type: Tensor) -> Tensor:
        """Of N edge types, each in a query, `[N, D]`."""
        return self._by_type(self._w.key[layer], self._w.kin_key[layer], KEY + PER_LAYER * layer, query, edge_type)

    def relation(self, layer: int, query: Tensor, edge_type: Tensor) -> Tensor:
        """Likewise."""
        w = self._w
        return self._by_type(w.relation[layer], w.kin_relation[layer], RELATION + PER_LAYER * layer, query, edge_type)

    def signature(self, nodes: Tensor) -> Tensor:
        """As `signatures.py` defines it, `[N, D]`."""
        graph = self._graph
        query = nodes // self.entities
        entity = nodes % self.entities
        span, node = ranges(graph.first[entity], graph.first[entity + 1])
        edge_type = graph.edge_type[span]
        offsets = torch.searchsorted(node, torch.arange(len(nodes), device=nodes.device))
        rows = self._row_of[query[node], edge_type]
        by_edges = embedding_bag(
            rows, self._by_row[SIGNATURE], offsets, mode="sum", per_sample_weights=self._share[span]
        )

        kinship = (edge_type ^ self._asked[query[node]]).clamp(max=INVERSE + 1)
        sizes = by_edges.new_zeros(len(nodes), INVERSE + 2)
        sizes[node, kinship] = self._weight[span]
        numbers = torch.cat([sizes[:, : INVERSE + 1], self._clues[self._place_of[nodes]]], 1)
        vectors = torch.cat([self._by_size.transpose(0, 1), self._by_clue], 1)
        slots = query[:, None] * numbers.shape[1] + torch.arange(numbers.shape[1], device=nodes.device)
        by_numbers = embedding_bag(slots, vectors.flatten(0, 1), mode="sum", per_sample_weights=numbers)
        return pick(self._learned, entity) + by_edges + by_numbers

    def scores_by_edges(self, prior: Tensor) -> Tensor:
        """The products of each query's `prior` `[B, D]` with all signatures, without their clues, `[B, entities]`."""
        by_type = (prior @ self._by_row[SIGNATURE].T).gather(1, self._row_of)
        kin = torch.stack([self._asked, self._asked ^ INVERSE], 1)
        by_size = torch.zeros_like(by_type).scatter(1, kin, (self._by_size * prior).sum(2).T)
        computed = self._over_spans(by_type, self._share) + self._over_spans(by_size, self._weight)
        return prior @ self._learned.T + computed

    def scores_by_clues(self, prior: Tensor) -> Tensor:
        """The rest of those products, for every node."""
        by_clue = (self._by_clue * prior[:, None]).sum(2)
        scores = (pick(by_clue, self._clue_query) * self._clues[:-1]).sum(1)
        return prior.new_zeros(len(self._place_of)).index_add(0, self._clued, scores)

    def _over_spans(self, by_type: Tensor, weights: Tensor) -> Tensor:
        """From `[B, T]` to the weighted sum over each entity's spans, `[B, entities]`."""
        graph = self._graph
        return embedding_bag(graph.edge_type, by_type.T, graph.first[:-1], mode="sum", per_sample_weights=weights).T

    def _by_type(self, learned: Tensor, kin: Tensor, vector: int, query: Tensor, edge_type: Tensor) -> Tensor:
        """A type's learned row and its computed one, plus a row of `kin` if it is the query's type or the inverse."""
        kinship = edge_type ^ self._asked[query]
        is_kin = torch.stack([kinship == 0, kinship == INVERSE], 1).to(kin.dtype)
        return pick(learned, edge_type) + pick(self._by_row[vector], self._row_of[query, edge_type]) + is_kin @ kin


def _rows_by_type(row_types: Tensor, first_row: Tensor, edge_types: int) -> Tensor:
    """The row that each of the Q types has for each of all T, `[Q, T]`."""
    row_of = first_row[:-1, None].repeat(1, edge_types)
    rows, owner = ranges((first_row[:-1] + OWN_ROW).minimum(first_row[1:]), first_row[1:])
    row_of[owner, row_types[rows]] = rows
    return row_of
