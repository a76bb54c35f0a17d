"""A knowledge graph as one sorted edge table."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kgpath.graph.names import Names
from kgpath.graph.span_index import index_spans
from kgpath.graph.spans import NOTHING, Spans
from kgpath.graph.steering import BACKWARDS, UNSTEERED, Steering
from kgpath.graph.type_counts import TypeCounts
from kgpath.numerics.arrays import Floats, Ints, Mask, evenly
from kgpath.support.stored import Arrays, nest, unnest

if TYPE_CHECKING:
    from torch_geometric.data import Data

RelationPath = tuple[int, ...]
"""The edge types that a path follows."""

_STORED_TABLES = ("degree", "connected", "answerable", "span_index")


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
    """The paths that `pack_paths` packed."""
    return [tuple(step for step in row if step >= 0) for row in steps.tolist()]


@dataclass(frozen=True, eq=False)
class KnowledgeGraph:
    """Facts and their inverses, sorted by (head, edge type, tail).

    Relation `r` has two edge types: `2r` forwards and `2r + 1` backwards, as in PyKEEN, so `type ^ 1` is
    the inverse. The edges are packed as `spans`, which is all that the reasoner reads. The plain arrays of the
    edges, and the PyG `data` that shares their memory, are made when first asked for.

    Attributes:
        steering: The walks in it that may count as evidence.
    """

    entities: Names
    relations: Names
    spans: Spans
    steering: Steering = UNSTEERED

    @classmethod
    def from_facts(cls, entities: Names, relations: Names, *facts: Ints) -> "KnowledgeGraph":
        """Build the table from (head, relation, tail) rows, `[N, 3]`, in any order."""
        return cls(entities, relations, Spans.of(list(facts), len(entities), 2 * len(relations)))

    def to_arrays(self) -> Arrays:
        """The edges, and every table that takes a pass over them."""
        spans = self.spans._asdict() | {"most": np.array(self.spans.most)}
        tables = {name: getattr(self, name) for name in _STORED_TABLES}
        return nest("spans", spans) | nest("type_counts", self.type_counts._asdict()) | tables

    @classmethod
    def from_arrays(cls, entities: Names, relations: Names, arrays: Arrays, steering: Steering) -> "KnowledgeGraph":
        """The graph that `to_arrays` gave them. It shares their memory."""
        spans = unnest("spans", arrays)
        graph = cls(entities, relations, Spans(most=int(spans.pop("most")), **spans), steering)
        tables = {name: arrays[name] for name in _STORED_TABLES}
        vars(graph).update(tables, type_counts=TypeCounts(**unnest("type_counts", arrays)))
        return graph

    def __repr__(self) -> str:
        facts = self.num_edges // 2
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
    def num_edges(self) -> int:
        return len(self.spans.tail)

    @cached_property
    def edge_index(self) -> Ints:
        """Heads and tails, `[2, E]`."""
        return np.stack([np.arange(self.num_entities).repeat(self.degree), self.spans.tail])

    @cached_property
    def edge_type(self) -> Ints:
        """`[E]`."""
        return self.spans.edge_type.astype(np.int64).repeat(np.diff(self.spans.start))

    @property
    def head(self) -> Ints:
        return self.edge_index[0]

    @property
    def tail(self) -> Ints:
        return self.edge_index[1]

    @cached_property
    def degree(self) -> Ints:
        """Each entity's number of edges, inverses included."""
        return np.diff(self.spans.start[self.spans.first]).astype(np.int64)

    @cached_property
    def connected(self) -> Ints:
        """The entities that have an edge."""
        return np.flatnonzero(self.degree)

    @cached_property
    def answerable(self) -> Mask:
        """The entities about which anything is known: they have an edge, or a text that is encoded."""
        return (self.degree > 0) | self.entities.attributes.has_vector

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
        return self.keeping(~self.edges_of_relations(self.steering.avoid))

    @cached_property
    def span_index(self) -> Ints:
        """The table with which kernels find a span in constant time."""
        return index_spans(self.spans, self.num_edge_types)

    @cached_property
    def type_counts(self) -> TypeCounts:
        """What the graph has of each edge type."""
        return TypeCounts.of(self.spans, self.num_edge_types)

    def answers(self, entities: Ints, edge_type: int) -> tuple[Ints, Ints]:
        """The tails of the entities' edges of one type, and the position in `entities` that owns each."""
        return self.spans.answers(entities, edge_type)

    def answers_of(self, entity: int, edge_type: int) -> Ints:
        """The tails of one entity's edges of one type, ascending."""
        spans = self.spans
        first, last = spans.first[entity : entity + 2].tolist()
        types = spans.edge_type.data
        span = bisect_left(types, edge_type, first, last)
        if span == last or types[span] != edge_type:
            return np.empty(0, np.int64)
        return spans.tail[spans.start[span] : spans.start[span + 1]].astype(np.int64)

    def times_an_answer(self, entities: Ints, edge_type: int) -> Ints:
        """How many edges of the type lead to each of the `entities`, `[N]`."""
        return self.spans.sizes(self.spans.find(entities, edge_type ^ 1))

    def edges_of(self, entity: int, some: slice = slice(None)) -> Ints:
        """An entity's edges, or `some` of them, as (head, edge type, tail), `[N, 3]`."""
        start, stop = self.spans.start[self.spans.first[entity : entity + 2]]
        edges = range(start, stop)[some]
        return self.spans.triples(np.arange(edges.start, edges.stop))

    def edges_of_relations(self, relations: Sequence[int]) -> Mask:
        """Which edges are of the relations, in either direction, `[E]`."""
        return np.isin(self.spans.edge_type >> 1, relations).repeat(np.diff(self.spans.start))

    def between(self, pairs: Ints) -> tuple[Ints, Ints]:
        """The types of the edges from the first of each pair `[N, 2]` to its second, and the pair that has each."""
        spans, pair = self.spans.owned(pairs[:, 0])
        is_edge = self.spans.find_edges(spans, pairs[pair, 1]) != NOTHING
        return self.spans.edge_type[spans[is_edge]].astype(np.int64), pair[is_edge]

    def has(self, triples: Ints) -> Mask:
        """Whether each (head, edge type, tail) of `[N, 3]` is an edge."""
        return self._find(triples) != NOTHING

    def training_ids(self, count: int, entities: Ints | None = None) -> Ints:
        """Each entity's row in a table of the first `count` entities of the graph that was trained on, or -1."""
        ids = np.arange(self.num_entities) if entities is None else entities
        ids = ids if self.entities.trained_as is None else self.entities.trained_as[ids]
        return np.where(ids < count, ids, -1)

    def heads_of(self, edge_type: int, most: int | None = None) -> Ints:
        """The entities that have an edge of one type, ascending; or an even sample of them."""
        start, stop = self.type_counts.first[edge_type : edge_type + 2]
        heads = self.type_counts.heads[start:stop]
        return evenly(heads, most or len(heads)).astype(np.int64)

    def pairs(self, edge_type: int, most_heads: int | None = None) -> Ints:
        """The (head, tail) of every edge of one type, sorted, `[N, 2]`; or those of an even sample of its heads."""
        heads = self.heads_of(edge_type, most_heads)
        tails, owner = self.answers(heads, edge_type)
        return np.column_stack([heads[owner], tails])

    def keeping(self, edges: Mask) -> "KnowledgeGraph":
        """The graph of the edges of a mask `[E]`, packed anew."""
        return replace(self, spans=self.spans.keeping(edges))

    def without(self, relation: int, keeping: Ints | None = None) -> "KnowledgeGraph":
        """The graph without a relation's facts, but for the (head, tail) pairs in `keeping`."""
        kept = ~self.edges_of_relations([relation])
        if keeping is not None:
            edges = self._find(with_inverses(np.insert(keeping, 1, relation, axis=1)))
            kept[edges[edges != NOTHING]] = True
        return self.keeping(kept)

    def lacking(self, triples: Ints) -> "KnowledgeGraph":
        """The graph without some (head, edge type, tail) edges `[N, 3]`, and without their inverses."""
        inverses = np.column_stack([triples[:, 2], triples[:, 1] ^ 1, triples[:, 0]])
        edges = self._find(np.concatenate([triples, inverses]))
        kept = np.ones(self.num_edges, bool)
        kept[edges[edges != NOTHING]] = False
        return self.keeping(kept)

    def adding(self, relation: int, pairs: Ints) -> "KnowledgeGraph":
        """The graph with the relation's further (head, tail) pairs `[N, 2]`."""
        if not len(pairs):
            return self
        tables = [self._facts, np.insert(pairs, 1, relation, axis=1)]
        return replace(self, spans=Spans.of(tables, self.num_entities, self.num_edge_types))

    @cached_property
    def _facts(self) -> Ints:
        is_forward = self.edge_type % 2 == 0
        return np.column_stack([self.head, self.edge_type >> 1, self.tail])[is_forward]

    def _find(self, triples: Ints) -> Ints:
        return self.spans.find_edges(self.spans.find(triples[:, 0], triples[:, 1]), triples[:, 2])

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

        selection = alike(self.head * self.num_edge_types + self.edge_type) / self.degree[self.head]
        replacement = 1 - 1 / alike(self.head * self.num_entities + self.tail)
        return mean_by_relation(selection), mean_by_relation(replacement)

    def step_name(self, edge_type: int) -> str:
        """An edge type as text: the relation, with `^-1` when it is walked backwards."""
        relation = self.relations[edge_type >> 1]
        return relation + BACKWARDS if edge_type & 1 else relation

    def path_name(self, path: Sequence[int]) -> str:
        """A relation path as text."""
        return " -> ".join(map(self.step_name, path))

    def fact_names(self, start: int, edge_type: int, end: int) -> tuple[str, str, str]:
        """The fact behind one step of a walk, as the data stores it."""
        head, tail = (end, start) if edge_type & 1 else (start, end)
        return self.entities[head], self.relations[edge_type >> 1], self.entities[tail]
