"""A graph's edges, packed by spans. A span is the run of edges that share a head and an edge type."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kgpath.numerics.arrays import Ints, Mask, ranges
from kgpath.numerics.kernels import inlined, kernel

NOTHING = -1
"""In place of an id: no such span, edge or entity."""


class Spans(NamedTuple):
    """E edges in S spans, sorted by (head, edge type, tail). That takes about 10 bytes an edge.

    The numbers are unsigned, which spares a kernel's every lookup the test for a negative index.

    Attributes:
        first: Entity `i` owns the spans `first[i]` to `first[i + 1]`.
        start: Span `s` owns the edges `start[s]` to `start[s + 1]`.
        edge_type: `[S]`.
        tail: `[E]`.
        most: The most spans that an entity has.
    """

    first: np.ndarray
    start: np.ndarray
    edge_type: np.ndarray
    tail: np.ndarray
    most: int

    @classmethod
    def of(cls, tables: list[Ints], entities: int, edge_types: int) -> "Spans":
        """Of the (head, relation, tail) rows of some tables, in any order and with repeats, and of their inverses."""
        keys = np.empty(2 * sum(map(len, tables)), np.int64)
        count = 0
        for facts in tables:
            _write_keys(np.require(facts, np.int64, ["C", "W"]), entities, edge_types, keys[count:])
            count += 2 * len(facts)
        keys.sort()
        room = _room_for(entities, len(keys), len(keys))
        return room._trimmed(_unpack_keys(keys, edge_types, room))

    def keeping(self, edges: Mask) -> "Spans":
        """Those of the edges of a mask `[E]`."""
        room = _room_for(len(self.first) - 1, len(self.edge_type), int(np.count_nonzero(edges)))
        return room._trimmed(_keep(self, edges, room))

    def owned(self, entities: Ints) -> tuple[Ints, Ints]:
        """The entities' spans, and the position in `entities` that owns each."""
        return ranges(self.first[entities].astype(np.int64), self.first[entities + 1].astype(np.int64))

    def find(self, entities: Ints, edge_types: ArrayLike) -> Ints:
        """The span of each (entity, edge type), or `NOTHING`."""
        rows = np.empty((2, len(entities)), np.int64)
        rows[0] = entities
        rows[1] = edge_types
        _find_spans(self, rows)
        return rows[0]

    def find_edges(self, spans: Ints, tails: Ints) -> Ints:
        """The edge of each span that leads to its tail, or `NOTHING`."""
        rows = np.array([spans, tails], np.int64, order="C")
        _find_edges(self, rows)
        return rows[0]

    def bounds(self, spans: Ints) -> tuple[Ints, Ints]:
        """Where their edges start and stop. `NOTHING` has none."""
        return self.start[np.maximum(spans, 0)].astype(np.int64), self.start[spans + 1].astype(np.int64)

    def sizes(self, spans: Ints) -> Ints:
        """How many edges each has."""
        start, stop = self.bounds(spans)
        return stop - start

    def answers(self, entities: Ints, edge_types: ArrayLike) -> tuple[Ints, Ints]:
        """The tails of (entity, edge type) queries, and the position of the query that owns each."""
        edges, owner = ranges(*self.bounds(self.find(entities, edge_types)))
        return self.tail[edges].astype(np.int64), owner

    def triples(self, edges: Ints) -> Ints:
        """The (head, edge type, tail) of some edges, `[N, 3]`."""
        spans = self.start.searchsorted(edges.astype(np.uint32), "right") - 1
        heads = self.first.searchsorted(spans.astype(np.uint32), "right") - 1
        return np.column_stack([heads, self.edge_type[spans], self.tail[edges]])

    def _trimmed(self, spans: int) -> "Spans":
        most = int(np.diff(self.first).max(initial=0))
        return Spans(self.first, self.start[: spans + 1], self.edge_type[:spans], self.tail[: self.start[spans]], most)


def _room_for(entities: int, spans: int, edges: int) -> Spans:
    """What is never written to takes no memory."""
    return Spans(
        first=np.zeros(entities + 1, np.uint32),
        start=np.zeros(spans + 1, np.uint32),
        edge_type=np.zeros(spans, np.uint32),
        tail=np.zeros(edges, np.uint32),
        most=0,
    )


@inlined
def lower_bound(ascending: np.ndarray, low: int, high: int, value: int) -> int:
    """The first position from `low` to `high` that has `value` or more."""
    position = np.int64(low)
    count = np.int64(high) - position
    while count > 0:
        half = count >> 1
        if ascending[np.uint32(position + half)] < value:
            position += half + 1
            count -= half + 1
        else:
            count = half
    return position  # type: ignore[return-value]


@inlined
def find_span(spans: Spans, entity: int, edge_type: int) -> int:
    """The entity's span of the type, or `NOTHING`."""
    stop = np.int64(spans.first[entity + 1])
    span = lower_bound(spans.edge_type, spans.first[entity], stop, edge_type)
    return span if span < stop and spans.edge_type[span] == edge_type else NOTHING


@inlined
def find_edge(spans: Spans, span: int, tail: int) -> int:
    """The span's edge to `tail`, or `NOTHING`."""
    if span == NOTHING:
        return NOTHING
    stop = np.int64(spans.start[span + 1])
    edge = lower_bound(spans.tail, spans.start[span], stop, tail)
    return edge if edge < stop and spans.tail[edge] == tail else NOTHING


@inlined
def size_of(spans: Spans, span: int) -> int:
    return np.int64(spans.start[span + 1]) - np.int64(spans.start[span])  # type: ignore[return-value]


@inlined
def edges_of(spans: Spans, entity: int) -> tuple[int, int]:
    """Where an entity's edges start and stop."""
    first = spans.first[entity]
    last = spans.first[entity + 1]
    return np.int64(spans.start[first]), np.int64(spans.start[last])  # type: ignore[return-value]


@inlined
def type_of(spans: Spans, entity: int, edge: int) -> int:
    """The edge type of one of the entity's edges."""
    span = lower_bound(spans.start, spans.first[entity], spans.first[entity + 1], edge + 1) - 1
    return np.int64(spans.edge_type[span])  # type: ignore[return-value]


@kernel
def _write_keys(facts: Ints, entities: int, edge_types: int, keys: Ints) -> None:
    """One number for each edge, by which edges sort."""
    for row in range(len(facts)):
        head = facts[row, 0]
        relation = facts[row, 1]
        tail = facts[row, 2]
        keys[2 * row] = (head * edge_types + 2 * relation) * entities + tail
        keys[2 * row + 1] = (tail * edge_types + 2 * relation + 1) * entities + head


@kernel
def _unpack_keys(keys: Ints, edge_types: int, out: Spans) -> int:
    """Fill `out` from ascending keys, and return the number of spans."""
    entities = len(out.first) - 1
    spans = 0
    edges = 0
    span_key = -entities - 1  # the key that the current span's edge to entity 0 would have
    previous_key = -1
    for key in keys:
        if key - span_key >= entities:
            head_and_type = key // entities
            span_key = head_and_type * entities
            out.edge_type[spans] = head_and_type % edge_types
            spans += 1
            out.first[head_and_type // edge_types + 1] = spans
        if key != previous_key:
            previous_key = key
            out.tail[edges] = key - span_key
            edges += 1
            out.start[spans] = edges
    for entity in range(entities):
        out.first[entity + 1] = max(out.first[entity + 1], out.first[entity])
    return spans


@kernel
def _keep(old: Spans, kept: Mask, out: Spans) -> int:
    """Fill `out` with the kept edges, and return the number of spans."""
    spans = 0
    edges = 0
    for entity in range(len(old.first) - 1):
        for span in range(old.first[entity], old.first[entity + 1]):
            for edge in range(old.start[span], old.start[span + 1]):
                if kept[edge]:
                    out.tail[edges] = old.tail[edge]
                    edges += 1
            if edges > out.start[spans]:
                out.edge_type[spans] = old.edge_type[span]
                spans += 1
                out.start[spans] = edges
        out.first[entity + 1] = spans
    return spans


@kernel
def _find_spans(spans: Spans, rows: Ints) -> None:
    for i in range(rows.shape[1]):
        rows[0, i] = find_span(spans, rows[0, i], rows[1, i])


@kernel
def _find_edges(spans: Spans, rows: Ints) -> None:
    for i in range(rows.shape[1]):
        rows[0, i] = find_edge(spans, rows[0, i], rows[1, i])
