"""Constant-time lookup of a node's edges of one type, for compiled kernels."""

from typing import NamedTuple

import numpy as np

from kgpath.support.arrays import Ints


class SpanIndex(NamedTuple):
    """A run is the edges of one node and type. Runs are numbered in the order of the edge table.

    Attributes:
        words: For each node and each 32 edge types, a bit for every type that it has in the low half, and
            the number of its first such run in the high half, `[entities, ceil(types / 32)]`.
        starts: Each run's first edge, and then the number of edges.
        tails: The edges' tails, narrowed to fit the processor's cache better.
    """

    words: Ints
    starts: np.ndarray
    tails: np.ndarray

    @classmethod
    def build(cls, head: Ints, edge_type: Ints, tail: Ints, entities: int, edge_types: int) -> "SpanIndex":
        starts = np.flatnonzero(np.diff(head * edge_types + edge_type, prepend=-1))
        width = (edge_types + 31) // 32
        word = head[starts] * width + edge_type[starts] // 32
        first_runs = np.flatnonzero(np.diff(word, prepend=-1))
        words = np.zeros(entities * width, np.int64)
        words[word[first_runs]] = first_runs << 32 | np.add.reduceat(1 << edge_type[starts] % 32, first_runs)
        return cls(words.reshape(entities, width), np.append(starts, len(head)).astype(np.int32), tail.astype(np.int32))
