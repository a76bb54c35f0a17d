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
        busiest: The heads that have most, padded with `NOTHING`, `[T, BUSIEST]`.
    """

    first: Ints
    heads: np.ndarray
    edges: Ints
    loops: Mask
    busiest: np.ndarray

    @classmethod
    def of(cls, spans: Spans, edge_types: int) -> "TypeCounts":
        stats = cls(
            first=np.zeros(edge_types + 1, np.int64),
            heads=np.empty(len(spans.edge_type), np.uint32),
            edges=np.zeros(edge_types, np.int64),
            loops=np.zeros(edge_types, bool),
            busiest=np.full((edge_types, BUSIEST), NOTHING, np.int32),
        )
        _count(spans, stats, np.zeros((edge_types, BUSIEST), np.uint32), np.zeros((3, edge_types), np.int64))
        return stats


@kernel
def _count(spans: Spans, stats: TypeCounts, sizes: np.ndarray, scratch: Ints) -> None:
    """Fill `stats`. `sizes` `[T, BUSIEST]` holds the numbers of edges of the busiest heads so far."""
    listed = scratch[0]  # by edge type: its heads so far,
    least = scratch[1]  # the smallest of its `sizes`,
    place = scratch[2]  # and which of them that is
    for edge_type in spans.edge_type:
        stats.first[edge_type + 1] += 1
    for edge_type in range(len(listed)):
        stats.first[edge_type + 1] += stats.first[edge_type]
    for head in range(len(spans.first) - 1):
        for span in range(np.int64(spans.first[head]), np.int64(spans.first[head + 1])):
            span_type = spans.edge_type[span]
            size = size_of(spans, span)
            stats.heads[stats.first[span_type] + listed[span_type]] = head
            listed[span_type] += 1
            stats.edges[span_type] += size
            stats.loops[span_type] |= find_edge(spans, span, head) != NOTHING
            if size <= least[span_type]:
                continue
            stats.busiest[span_type, place[span_type]] = head
            sizes[span_type, place[span_type]] = size
            if listed[span_type] < BUSIEST:
                place[span_type] += 1
                continue
            least[span_type] = size
            for other in range(BUSIEST):
                if sizes[span_type, other] < least[span_type]:
                    least[span_type] = sizes[span_type, other]
                    place[span_type] = other
