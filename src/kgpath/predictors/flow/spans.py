"""A graph by spans. A span is the run of edges that share a head and an edge type."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING
from kgpath.support.arrays import Ints, Mask
from kgpath.support.arrays import spans as ranges
from kgpath.support.simd import inlined, inner


class Spans(NamedTuple):
    """S spans, in the order of the graph's edge table.

    Attributes:
        first: Entity `i` owns the spans `first[i]` to `first[i + 1]`.
        start: Span `s` owns the edges `start[s]` to `start[s + 1]`.
        edge_type: `[S]`.
        log_size: `[S]`.
        tail: `[edges]`.
        most: The most spans that an entity has.
        passable: Whether mass that arrives at each entity may go on.
    """

    first: np.ndarray
    start: np.ndarray
    edge_type: np.ndarray
    log_size: np.ndarray
    tail: np.ndarray
    most: int
    passable: np.ndarray

    @classmethod
    def of(cls, graph: KnowledgeGraph, edges: Mask | slice = slice(None)) -> "Spans":
        """Of some of a graph's edges."""
        head, edge_type, tail = graph.head[edges], graph.edge_type[edges], graph.tail[edges]
        starts = np.flatnonzero(np.diff(head, prepend=-1) | np.diff(edge_type, prepend=-1))
        owned, start = np.bincount(head[starts], minlength=graph.num_entities), np.append(starts, len(head))
        # Unsigned indices spare every lookup the test for a negative one.
        indices = (ids.astype(np.uint32) for ids in (np.append(0, owned.cumsum()), start, edge_type[starts]))
        first, start, types = indices
        log_size = np.log(np.diff(start), dtype="f4")
        return cls(first, start, types, log_size, tail.astype(np.uint32), int(owned.max()), graph.passable)

    def answers(self, entities: Ints, edge_types: Ints) -> tuple[Ints, Ints]:
        """The tails of (entity, edge type) queries, and the position of the query that owns each."""
        owned, owner = ranges(*(self.first[entities + end].astype(np.int64) for end in (0, 1)))
        asked = self.edge_type[owned] == edge_types[owner]
        edges, span = ranges(*(self.start[owned[asked] + end].astype(np.int64) for end in (0, 1)))
        return self.tail[edges].astype(np.int64), owner[asked][span]


@per_graph
def spans_of(graph: KnowledgeGraph) -> Spans:
    return Spans.of(graph)


class Hidden(NamedTuple):
    """A fact that a search must not see: its two entities, spans and edges. All are `NOTHING` if there is none."""

    head: int
    tail: int
    span: int
    inverse_span: int
    edge: int
    inverse_edge: int


@inner
def find_span(spans: Spans, entity: int, edge_type: int) -> int:
    for span in range(spans.first[entity], spans.first[entity + 1]):
        if spans.edge_type[span] == edge_type:
            return np.int64(span)  # type: ignore[return-value]
    return NOTHING


@inner
def _find_edge(spans: Spans, span: int, tail: int) -> int:
    if span != NOTHING:
        for edge in range(spans.start[span], spans.start[span + 1]):
            if spans.tail[edge] == tail:
                return np.int64(edge)  # type: ignore[return-value]
    return NOTHING


@inner
def hide(spans: Spans, head: int, edge_type: int, tail: int) -> Hidden:
    span = find_span(spans, head, edge_type) if tail != NOTHING else NOTHING
    edge = _find_edge(spans, span, tail)
    if edge == NOTHING:
        return Hidden(edge, edge, edge, edge, edge, edge)
    inverse_span = find_span(spans, tail, edge_type ^ 1)
    return Hidden(head, tail, span, inverse_span, edge, _find_edge(spans, inverse_span, head))


@inlined
def visible_size(spans: Spans, hidden: Hidden, span: int) -> tuple[int, np.float32]:
    """The number of a span's edges that are not hidden, and its log."""
    size = np.int64(spans.start[span + 1]) - np.int64(spans.start[span])
    if span == hidden.span or span == hidden.inverse_span:
        return size - 1, np.log(np.float32(size - 1))  # type: ignore[return-value]
    return size, spans.log_size[span]  # type: ignore[return-value]
