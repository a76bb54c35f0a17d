"""What a graph has of each edge type, from one pass over it."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.spans import NOTHING, Spans, find_edge, size_of
from kgpath.numerics.arrays import Ints, Mask
from kgpath.numerics.kernels import kernel

BUSIEST = 256


class Census(NamedTuple):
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
    def of(cls, spans: Spans, edge_types: int) -> "Census":
        first, edges = np.zeros(edge_types + 1, np.int64), np.zeros(edge_types, np.int64)
        heads, busiest = np.empty(len(spans.edge_type), np.uint32), np.full((edge_types, BUSIEST), NOTHING, np.int32)
        census = cls(first, heads, edges, np.zeros(edge_types, bool), busiest)
        _count(spans, census, np.zeros((edge_types, BUSIEST), np.uint32), np.zeros((3, edge_types), np.int64))
        return census


@kernel
def _count(spans: Spans, census: Census, sizes: np.ndarray, scratch: Ints) -> None:
    """`sizes` are those of the busiest so far. `least` is the smallest of them, and `place` says which it is."""
    listed, least, place = scratch[0], scratch[1], scratch[2]
    for edge_type in spans.edge_type:
        census.first[edge_type + 1] += 1
    for edge_type in range(len(listed)):
        census.first[edge_type + 1] += census.first[edge_type]
    for head in range(len(spans.first) - 1):
        for span in range(np.int64(spans.first[head]), np.int64(spans.first[head + 1])):
            own, size = spans.edge_type[span], size_of(spans, span)
            census.heads[census.first[own] + listed[own]] = head
            listed[own] += 1
            census.edges[own] += size
            census.loops[own] |= find_edge(spans, span, head) != NOTHING
            if size > least[own]:
                census.busiest[own, place[own]], sizes[own, place[own]] = head, size
                if listed[own] < BUSIEST:
                    place[own] += 1
                    continue
                least[own] = size
                for other in range(BUSIEST):
                    if sizes[own, other] < least[own]:
                        least[own], place[own] = sizes[own, other], other
