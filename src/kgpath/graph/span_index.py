"""Constant-time lookup of a node's edges of one type, for compiled kernels.

For each node and each 32 edge types, a word has a bit for every type that the node has in its low half, and the
number of the node's first such span in its high half. Edge types past the last word are found by bisection.
"""

import numpy as np

from kgpath.graph.spans import NOTHING, Spans, find_span
from kgpath.numerics.arrays import Ints
from kgpath.numerics.kernels import inlined, kernel

_MOST_WORDS = 16
"""Of a node. They cover FB15k-237's 474 edge types, and keep the table in proportion to the graph."""


def index_spans(spans: Spans, edge_types: int) -> Ints:
    """The words, `[entities, ceil(edge_types / 32)]`, up to `_MOST_WORDS` each."""
    words = np.zeros((len(spans.first) - 1, min((edge_types + 31) // 32, _MOST_WORDS)), np.int64)
    _fill(spans, words)
    return words


@inlined
def edges_by_type(spans: Spans, words: Ints, node: int, edge_type: int) -> tuple[int, int]:
    """Where a node's edges of one type start and stop."""
    if edge_type >> 5 >= words.shape[1]:
        span = find_span(spans, node, edge_type)
        if span == NOTHING:
            return 0, 0
    else:
        word = words[node, np.uint32(edge_type >> 5)]
        bit = 1 << (edge_type & 31)
        if not word & bit:
            return 0, 0
        span = word >> 32
        earlier_types = word & (bit - 1)
        while earlier_types:
            span += 1
            earlier_types &= earlier_types - 1
    return np.int64(spans.start[np.uint32(span)]), np.int64(spans.start[np.uint32(span + 1)])  # type: ignore[return-value]


@kernel
def _fill(spans: Spans, words: Ints) -> None:
    for node in range(len(words)):
        for span in range(np.int64(spans.first[node]), np.int64(spans.first[node + 1])):
            edge_type = np.int64(spans.edge_type[span])
            column = edge_type >> 5
            if column >= words.shape[1]:
                break
            if not words[node, column]:
                words[node, column] = span << 32
            words[node, column] |= 1 << (edge_type & 31)
