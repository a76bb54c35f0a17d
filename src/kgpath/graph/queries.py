"""Queries (entity, edge type, ?), one at a time and in batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.spans import NOTHING as NOTHING
from kgpath.numerics.arrays import Ints

_SCORES_AT_ONCE = 1_000_000
"""Bounds the memory of a batch, at 4 MB for each part of a score."""


class Query(NamedTuple):
    """Asks for the answers to (entity, edge type, ?).

    Attributes:
        hidden: An answer whose edge, and that edge's inverse, must not be seen; or `NOTHING`.
        companion: The type of a further edge from the entity to `hidden` that must not be seen; or `NOTHING`.
            Only the linear member asks so, in its training.
    """

    entity: int
    edge_type: int
    hidden: int = NOTHING
    companion: int = NOTHING

    def known_answers(self, graph: KnowledgeGraph) -> Ints:
        """The answers that the graph has, but for the hidden one."""
        answers = graph.answers_of(self.entity, self.edge_type)
        return answers[answers != self.hidden]


@dataclass(frozen=True, eq=False)
class Queries:
    """A batch of B queries, with the fields of `Query` as arrays, `[B]` each."""

    entity: Ints
    edge_type: Ints
    hidden: Ints

    @classmethod
    def of(cls, entity: ArrayLike, edge_type: ArrayLike, hidden: ArrayLike = NOTHING) -> "Queries":
        """The arguments broadcast."""
        return cls(*np.array(np.broadcast_arrays(entity, edge_type, hidden), np.int64).reshape(3, -1))

    def __len__(self) -> int:
        return len(self.entity)

    def __getitem__(self, rows: slice | Ints) -> "Queries":
        return Queries(self.entity[rows], self.edge_type[rows], self.hidden[rows])

    def __iter__(self) -> Iterator[Query]:
        return map(Query, self.entity.tolist(), self.edge_type.tolist(), self.hidden.tolist())

    def batches(self, graph: KnowledgeGraph) -> Iterator["Queries"]:
        """Runs of queries that are few enough for their scores of every entity to be held at once."""
        size = max(1, _SCORES_AT_ONCE // graph.num_entities)
        return (self[start : start + size] for start in range(0, len(self), size))


def group_triples(graph: KnowledgeGraph, triples: Ints) -> tuple[Queries, list[Ints]]:
    """The queries that cover (entity, edge type, answer) rows `[N, 3]`, and for each the positions of its rows.

    A row that is already an edge gets a query of its own with that edge hidden, so it is scored like any other.
    """
    if not len(triples):
        return Queries.of([], []), []
    hidden = np.where(graph.has(triples), triples[:, 2], NOTHING)
    asked = np.column_stack([triples[:, :2], hidden])
    queries, query_of, sizes = np.unique(asked, axis=0, return_inverse=True, return_counts=True)
    by_query = np.argsort(query_of.ravel(), kind="stable")
    return Queries.of(*queries.T), np.split(by_query, sizes.cumsum()[:-1])


def group_pairs(graph: KnowledgeGraph, edge_type: int, pairs: Ints) -> tuple[Queries, list[Ints]]:
    """`group_triples` for the (entity, answer) pairs `[N, 2]` of one edge type."""
    return group_triples(graph, np.insert(pairs, 1, edge_type, axis=1))
