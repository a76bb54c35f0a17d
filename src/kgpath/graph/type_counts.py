"""What a graph has of each edge type, from one pass over it."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.spans import NOTHING, Spans, find_edge, size_of
from kgpath.numerics.arrays import Ints, Mask
from kgpath.numerics.kernels import kernel

BUSIEST = 256
"""So many of a relation's commonest answers are on every shortlist. A round number, on which stored runs depend."""


class TypeCounts(NamedTuple):
    """For T edge types.

    Attributes:
        first: The heads of type `t` are `heads[first[t]:first[t + 1]]`, ascending.
        edges: How many there are, `[T]`.
        loops: Whether one of them leads back to its head, `[T]`.
        crowded: The K types that have more than `BUSIEST` heads, ascending.
        busiest: Their heads that have most edges, `[K, BUSIEST]`.
    """

    first: Ints
    heads: np.ndarray
    edges: Ints
    loops: Mask
    crowded: Ints
    busiest: np.ndarray

    @classmethod
    def of(cls, spans: Spans, edge_types: int) -> "TypeCounts":
        heads_by_type = np.bincount(spans.edge_type, minlength=edge_types)
        crowded = np.flatnonzero(heads_by_type > BUSIEST)
        stats = cls(
            first=np.append(0, heads_by_type.cumsum()),
            heads=np.empty(len(spans.edge_type), np.uint32),
            edges=np.zeros(edge_types, np.int64),
            loops=np.zeros(edge_types, bool),
            crowded=crowded,
            busiest=np.empty((len(crowded), BUSIEST), np.int32),
        )
        rows = np.full(edge_types, NOTHING, np.int64)
        rows[crowded] = np.arange(len(crowded))
        _count(spans, stats, rows, np.zeros(stats.busiest.shape, np.uint32), np.zeros((3, edge_types), np.int64))
        return stats

    def busiest_heads(self, edge_type: int) -> Ints:
        """Up to `BUSIEST` heads that have most edges of the type, in no order."""
        start, stop = self.first[edge_type : edge_type + 2]
        if stop - start <= BUSIEST:
            return self.heads[start:stop].astype(np.int64)
        return self.busiest[self.crowded.searchsorted(edge_type)].astype(np.int64)


@kernel
def _count(spans: Spans, stats: TypeCounts, rows: Ints, sizes: np.ndarray, scratch: Ints) -> None:
    """Fill `stats`. `rows` `[T]` lead into `busiest`, and `sizes` holds the numbers of edges of its heads so far."""
    listed = scratch[0]  # by edge type: its heads so far,
    least = scratch[1]  # the smallest of its `sizes`,
    place = scratch[2]  # and which of them that is
    for head in range(len(spans.first) - 1):
        for span in range(np.int64(spans.first[head]), np.int64(spans.first[head + 1])):
            span_type = spans.edge_type[span]
            size = size_of(spans, span)
            stats.heads[stats.first[span_type] + listed[span_type]] = head
            listed[span_type] += 1
            stats.edges[span_type] += size
            stats.loops[span_type] |= find_edge(spans, span, head) != NOTHING
            row = rows[span_type]
            if row == NOTHING or size <= least[span_type]:
                continue
            stats.busiest[row, place[span_type]] = head
            sizes[row, place[span_type]] = size
            if listed[span_type] < BUSIEST:
                place[span_type] += 1
                continue
            least[span_type] = size
            for other in range(BUSIEST):
                if sizes[row, other] < least[span_type]:
                    least[span_type] = sizes[row, other]
                    place[span_type] = other
