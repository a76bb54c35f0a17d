"""A knowledge graph as one sorted edge table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kgpath.graph.names import Names
from kgpath.graph.span_index import SpanIndex
from kgpath.graph.steering import UNSTEERED, Steering
from kgpath.support.arrays import Floats, Ints, Mask, among, distinct, spans

if TYPE_CHECKING:
    from torch_geometric.data import Data

RelationPath = tuple[int, ...]
"""The edge types that a path follows."""


def with_inverses(facts: Ints) -> Ints:
    """Facts `[N, 3]` as (head, edge type, tail) rows in both directions, `[2N, 3]`."""
    head, relation, tail = facts.T
    return np.concatenate([np.stack([head, 2 * relation, tail], 1), np.stack([tail, 2 * relation + 1, head], 1)])


def reverse(path: Sequence[int]) -> RelationPath:
    """The same path, walked from its end."""
    return tuple(edge_type ^ 1 for edge_type in path[::-1])


def pack_paths(paths: Sequence[RelationPath]) -> Ints:
    """Paths as rows padded with -1, for storage."""
    width = max(map(len, paths), default=0)
    rows = [path + (-1,) * (width - len(path)) for path in paths]
    return np.array(rows, dtype=np.int64).reshape(len(paths), width)


def unpack_paths(steps: Ints) -> list[RelationPath]:
    return [tuple(step for step in row if step >= 0) for row in steps.tolist()]


@dataclass(frozen=True, eq=False)
class KnowledgeGraph:
    """Facts and their inverses, sorted by (head, edge type, tail).

    Relation `r` has two edge types: `2r` forwards and `2r + 1` backwards, as in PyKEEN, so `type ^ 1` is
    the inverse. The table is NumPy memory that `data` shares, which spares commands that only read a run
    the import of torch.

    Attributes:
        edge_index: Heads and tails, `[2, E]`.
        edge_type: `[E]`.
        steering: The walks in it that may count as evidence.
    """

    entities: Names
    relations: Names
    edge_index: Ints
    edge_type: Ints
    steering: Steering = UNSTEERED

    @classmethod
    def from_facts(cls, entities: Names, relations: Names, facts: Ints) -> "KnowledgeGraph":
        """Build the table from (head, relation, tail) rows, `[N, 3]`, in any order."""
        head, edge_type, tail = distinct(with_inverses(facts)).T
        return cls(entities, relations, np.stack([head, tail]), np.ascontiguousarray(edge_type))

    def __repr__(self) -> str:
        facts = len(self.edge_type) // 2
        return f"KnowledgeGraph({self.num_entities:,} entities, {len(self.relations):,} relations, {facts:,} facts)"

    @cached_property
    def data(self) -> "Data":
        """The graph as PyG `Data`, with `edge_index` and `edge_type`."""
        import torch
        from torch_geometric.data import Data

        return Data(
            edge_index=torch.from_numpy(self.edge_index),
            edge_type=torch.from_numpy(self.edge_type),
            num_nodes=self.num_entities,
        )

    @property
    def num_entities(self) -> int:
        return len(self.entities)

    @property
    def num_edge_types(self) -> int:
        return 2 * len(self.relations)

    @property
    def head(self) -> Ints:
        return self.edge_index[0]

    @property
    def tail(self) -> Ints:
        return self.edge_index[1]

    @cached_property
    def degree(self) -> Ints:
        """Each entity's number of edges, inverses included."""
        return np.bincount(self.head, minlength=self.num_entities)

    @cached_property
    def connected(self) -> Ints:
        """The entities that have an edge."""
        return np.flatnonzero(self.degree)

    @cached_property
    def answerable(self) -> Mask:
        """The entities about which anything is known: they have an edge, or a text that is encoded."""
        return (self.degree > 0) | self.entities.attributes.has_vector

    @cached_property
    def ptr(self) -> Ints:
        """Entity `i` owns the edges `ptr[i]` to `ptr[i + 1]`."""
        return np.concatenate([[0], self.degree.cumsum()])

    @cached_property
    def slot(self) -> Ints:
        """One ascending number an edge, shared by the edges of one head and type."""
        return self.head * self.num_edge_types + self.edge_type

    @cached_property
    def passable(self) -> Mask:
        """The entities that a walk may pass through."""
        passable = np.full(self.num_entities, not self.steering.through)
        for kind in self.steering.through:
            passable[self.entities.of_type(kind, "through")] = True
        return passable

    @property
    def walkable(self) -> "KnowledgeGraph":
        """The graph without the relations that walks avoid."""
        return self._without_avoided if self.steering.avoid else self

    @cached_property
    def _without_avoided(self) -> "KnowledgeGraph":
        return self._keeping(~np.isin(self.edge_type >> 1, self.steering.avoid))

    @cached_property
    def span_index(self) -> SpanIndex:
        return SpanIndex.build(self.head, self.edge_type, self.tail, self.num_entities, self.num_edge_types)

    def answers(self, entities: Ints, edge_type: int) -> tuple[Ints, Ints]:
        """The tails of the entities' edges of one type, and the position in `entities` that owns each."""
        slots = entities * self.num_edge_types + edge_type
        edges, owner = spans(np.searchsorted(self.slot, slots), np.searchsorted(self.slot, slots + 1))
        return self.tail[edges], owner

    def answers_of(self, entity: int, edge_type: int) -> Ints:
        """The tails of one entity's edges of one type, ascending."""
        first = self.ptr[entity]
        start, stop = first + self.edge_type[first : self.ptr[entity + 1]].searchsorted([edge_type, edge_type + 1])
        return self.tail[start:stop]

    def edge_types_between(self, start: int, end: int) -> Ints:
        """Those of the edges from one entity to another."""
        edges = slice(self.ptr[start], self.ptr[start + 1])
        return self.edge_type[edges][self.tail[edges] == end]

    def has(self, triples: Ints) -> Mask:
        """Whether each (head, edge type, tail) of `[N, 3]` is an edge."""
        slots = np.unique(triples[:, 0] * self.num_edge_types + triples[:, 1])
        edges, _ = spans(self.slot.searchsorted(slots), self.slot.searchsorted(slots + 1))
        return among(triples, np.stack([self.head[edges], self.edge_type[edges], self.tail[edges]], axis=1))

    def training_ids(self, count: int) -> Ints:
        """Each entity's row in a table of the first `count` entities of the graph that was trained on, or -1."""
        ids = np.arange(self.num_entities) if self.entities.trained_as is None else self.entities.trained_as
        return np.where(ids < count, ids, -1)

    def pairs(self, edge_type: int) -> Ints:
        """The (head, tail) of every edge of one type, sorted, `[N, 2]`."""
        return self.edge_index[:, self.edge_type == edge_type].T

    def without(self, relation: int, keeping: Ints | None = None) -> "KnowledgeGraph":
        """The graph without a relation's facts, but for the (head, tail) pairs in `keeping`."""
        keep: Mask = self.edge_type >> 1 != relation
        if keeping is not None:
            own = np.flatnonzero(~keep)
            backwards = self.edge_type[own] & 1
            head, tail = self.edge_index[backwards, own], self.edge_index[1 - backwards, own]
            keep[own] = np.isin(head * self.num_entities + tail, keeping @ [self.num_entities, 1])
        return self._keeping(keep)

    def adding(self, relation: int, pairs: Ints) -> "KnowledgeGraph":
        """The graph with the relation's further (head, tail) pairs `[N, 2]`."""
        edges = distinct(with_inverses(np.insert(pairs, 1, relation, axis=1)))
        head, edge_type, tail = edges[~self.has(edges)].T
        slots = head * self.num_edge_types + edge_type
        at = (self.slot * self.num_entities + self.tail).searchsorted(slots * self.num_entities + tail)
        edge_index = np.ascontiguousarray(np.insert(self.edge_index, at, np.stack([head, tail]), axis=1))
        return replace(self, edge_index=edge_index, edge_type=np.insert(self.edge_type, at, edge_type))

    def _keeping(self, edges: Mask) -> "KnowledgeGraph":
        return replace(
            self, edge_index=np.ascontiguousarray(self.edge_index[:, edges]), edge_type=self.edge_type[edges]
        )

    def selection_and_replacement_rates(self) -> tuple[Floats, Floats]:
        """Each relation's MSR and MRR (AttnPath, equations 9 to 12), with inverse edges counted.

        A fact's selection rate is its relation's share of its head's edges. Its replacement rate is the
        other relations' share of the edges from its head to its tail.
        """

        def alike(keys: Ints) -> Ints:
            _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
            return sizes[group]

        def mean_by_relation(rates: Floats) -> Floats:
            totals = np.bincount(self.edge_type, rates, self.num_edge_types)
            return (totals / np.bincount(self.edge_type, minlength=self.num_edge_types).clip(1))[::2]

        selection = alike(self.slot) / self.degree[self.head]
        replacement = 1 - 1 / alike(self.head * self.num_entities + self.tail)
        return mean_by_relation(selection), mean_by_relation(replacement)

    def step_name(self, edge_type: int) -> str:
        """An edge type as text: the relation, with `^-1` when it is walked backwards."""
        return self.relations[edge_type >> 1] + "^-1" * (edge_type & 1)

    def path_name(self, path: Sequence[int]) -> str:
        """A relation path as text."""
        return " -> ".join(map(self.step_name, path))

    def fact_names(self, start: int, edge_type: int, end: int) -> tuple[str, str, str]:
        """The fact behind one step of a walk, as the data stores it."""
        head, tail = (end, start) if edge_type & 1 else (start, end)
        return self.entities[head], self.relations[edge_type >> 1], self.entities[tail]
