"""A graph as the counts see it: without the stored facts that are being judged, and without a copy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph, with_inverses
from kgpath.graph.queries import Query
from kgpath.graph.spans import NOTHING, Spans, size_of
from kgpath.numerics.arrays import Ints, Mask, no_rows
from kgpath.numerics.kernels import inlined, reused

_COUNTED_ALONE = 64
"""Up to so many facts, a relation is counted anew without each. A round number, not tuned."""

_FEWEST_FOLDS = 8
"""A larger one is counted without a fold of its facts, which bounds the cost of judging them all. Not tuned."""


class VisibleGraph(NamedTuple):
    """For E edges, S spans and T edge types.

    Attributes:
        first: The heads of type `t` are `heads[first[t]:first[t + 1]]`, among them any whose span is all hidden.
        is_hidden: `[E]`.
        hidden_edges: How many of each span's edges are hidden, `[S]`.
        hidden_heads: How many of each type's heads have hidden edges only, `[T]`.
    """

    spans: Spans
    first: Ints
    heads: np.ndarray
    is_hidden: Mask
    hidden_edges: Ints
    hidden_heads: Ints

    def head_counts(self, edge_types: Ints) -> Ints:
        """How many entities have a visible edge of each type."""
        return self.first[edge_types + 1] - self.first[edge_types] - self.hidden_heads[edge_types]


@inlined
def visible_edges(graph: VisibleGraph, span: int) -> int:
    """How many the span has. `NOTHING` has none."""
    return 0 if span == NOTHING else size_of(graph.spans, span) - graph.hidden_edges[span]


@contextmanager
def hiding(graph: KnowledgeGraph, facts: Ints) -> Iterator[VisibleGraph]:
    """The graph without some of its (head, relation, tail) facts `[N, 3]`, for this thread and this block."""
    spans = graph.spans
    is_hidden, hidden_edges, hidden_heads = reused(_unmarked, len(spans.tail), len(spans.start), graph.num_edge_types)
    visible = VisibleGraph(
        spans, graph.type_counts.first, graph.type_counts.heads, is_hidden, hidden_edges, hidden_heads
    )
    if not len(facts):
        yield visible
        return
    head, edge_type, tail = with_inverses(facts).T
    owners = spans.find(head, edge_type)
    edges = spans.find_edges(owners, tail)
    try:
        is_hidden[edges] = True
        np.add.at(hidden_edges, owners, 1)
        emptied = np.unique(owners[hidden_edges[owners] == spans.sizes(owners)])
        np.add.at(hidden_heads, spans.edge_type[emptied], 1)
        yield visible
    finally:
        is_hidden[edges] = False
        hidden_edges[owners] = 0
        hidden_heads[edge_type] = 0


def fold_of(graph: KnowledgeGraph, query: Query) -> int:
    """The fold of its relation's facts that has the query's hidden fact, or `NOTHING` if the graph hides none."""
    if query.hidden == NOTHING:
        return NOTHING
    head, tail = (query.hidden, query.entity) if query.edge_type & 1 else (query.entity, query.hidden)
    keys = _pair_keys(graph, query.edge_type >> 1)
    key = head * graph.num_entities + tail
    position = int(keys.searchsorted(key))
    if position == len(keys) or keys[position] != key:
        return NOTHING
    return position % _fold_count(len(keys))


def facts_in_fold(graph: KnowledgeGraph, relation: int, fold: int) -> Ints:
    """As (head, relation, tail), `[N, 3]`."""
    if fold == NOTHING:
        return no_rows(3)
    keys = _pair_keys(graph, relation)
    head, tail = np.divmod(keys[fold :: _fold_count(len(keys))], graph.num_entities)
    return np.column_stack([head, np.full_like(head, relation), tail])


def _fold_count(facts: int) -> int:
    return min(facts, max(_FEWEST_FOLDS, _COUNTED_ALONE**2 // facts))


@per_graph
def _pair_keys(graph: KnowledgeGraph, relation: int) -> Ints:
    """One number for each of the relation's facts, ascending."""
    head, tail = graph.pairs(2 * relation).T
    return head * graph.num_entities + tail


def _unmarked(edges: int, spans: int, edge_types: int) -> tuple[Mask, Ints, Ints]:
    return np.zeros(edges, bool), np.zeros(spans, np.int64), np.zeros(edge_types, np.int64)
