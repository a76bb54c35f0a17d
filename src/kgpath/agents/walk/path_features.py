"""Which relation paths join which pairs, for 64 heads at once. Each head is one bit of a word."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath
from kgpath.graph.path_search import prefix_trie
from kgpath.graph.span_index import edges_by_type
from kgpath.graph.spans import NOTHING, Spans, find_edge, find_span
from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.numerics.kernels import inlined, kernel

_HEADS_AT_ONCE = 64  # the bits of a word


class _Levels(NamedTuple):
    """Level d is the end of the current prefix of length d.

    Attributes:
        edge_type: The step that led to each level, `[levels]`.
        size: How many entities each has reached, `[levels]`.
        nodes: Those entities, `[levels, entities + 1]`.
        once: The heads that reach each entity, `[levels, entities]`.
        twice: Those that reach it from two entities or more, and so may go on to any.
    """

    edge_type: Ints
    size: Ints
    nodes: Ints
    once: Ints
    twice: Ints


class _Wanted(NamedTuple):
    """What a search from H heads fills in. Either half may be empty.

    Attributes:
        pairs: (head, tail) rows, `[N, 2]`.
        joined: Whether each path joins each of them, `[P, N]`.
        weights: K kinds of weights of the paths, `[K, P]`.
        sums: The weight of the paths that lead to each entity from each head, `[K, entities, H]`.
    """

    pairs: Ints = np.empty((0, 2), np.int64)
    joined: Mask = np.empty((0, 0), bool)
    weights: Floats = np.empty((0, 0))
    sums: Floats = np.empty((0, 0, 0))


class PathFeatures:
    """Paths as binary features of a pair. Walks go as in `PathSearch`, which follows them from one head."""

    def __init__(self, graph: KnowledgeGraph, paths: Sequence[RelationPath]) -> None:
        self.graph = graph
        self.paths = paths
        self._trie = prefix_trie(tuple(paths))
        depth = int(self._trie[:, 0].max(initial=0)) + 1
        self._levels = _Levels(
            edge_type=np.zeros(depth, np.int64),
            size=np.zeros(depth, np.int64),
            nodes=np.zeros((depth, graph.num_entities + 1), np.int64),
            once=np.zeros((depth, graph.num_entities), np.int64),
            twice=np.zeros((depth, graph.num_entities), np.int64),
        )

    def of(self, pairs: Ints) -> "scipy.sparse.csr_array":
        """Whether each path joins each (head, tail) of `pairs` `[N, 2]`, `[N, P]`."""
        entries = [np.empty((2, 0), np.int32)]
        for heads, rows in _batches(pairs[:, 0]):
            joined = np.zeros((len(self.paths), len(rows)), bool)
            self._search(heads, _Wanted(pairs=pairs[rows].astype(np.int64), joined=joined))
            path, place = joined.nonzero()
            entries.append(np.array([rows[place], path], np.int32))
        row, path = np.concatenate(entries, axis=1)
        return scipy.sparse.csr_array((np.ones(len(row)), (row, path)), shape=(len(pairs), len(self.paths)))

    def weighted(self, starts: Ints, weights: Floats) -> Floats:
        """For `weights` `[K, P]`, their sums over the paths from `starts` `[B]` to each entity, `[K, B, entities]`."""
        # Rounded to single precision, so that equal sums tie whatever their order: 1/2 + 1/3 + 1/6 is 1.
        scores = np.empty((len(weights), len(starts), self.graph.num_entities), np.float32)
        for heads, rows in _batches(starts):
            sums = np.zeros((len(weights), self.graph.num_entities, len(heads)))
            self._search(heads, _Wanted(weights=np.array(weights, np.float64, order="C"), sums=sums))
            scores[:, rows] = sums.astype(np.float32).transpose(0, 2, 1)[:, heads.searchsorted(starts[rows])]
        return scores

    def _search(self, heads: Ints, wanted: _Wanted) -> None:
        levels = self._levels
        levels.size[0] = len(heads)
        levels.nodes[0, : len(heads)] = heads
        levels.once[0, heads] = 1 << np.arange(len(heads))
        _follow(self.graph.spans, self.graph.span_index, self.graph.passable, self._trie, levels, wanted)
        levels.once[0, heads] = 0


def _batches(heads: Ints) -> Iterator[tuple[Ints, Ints]]:
    """The distinct heads in order, a word's worth at a time, and the positions that have them."""
    distinct = np.unique(heads)
    for first in range(0, len(distinct), _HEADS_AT_ONCE):
        batch = distinct[first : first + _HEADS_AT_ONCE]
        yield batch, np.flatnonzero((heads >= batch[0]) & (heads <= batch[-1]))


@kernel
def _follow(spans: Spans, words: Ints, passable: Mask, trie: Ints, levels: _Levels, wanted: _Wanted) -> None:
    """Follow the trie from the heads on level 0, and fill in what is `wanted`."""
    pairs, joined, weights, sums = wanted
    for row in range(len(trie)):
        depth = trie[row, 0]
        path = trie[row, 2]
        levels.edge_type[depth] = trie[row, 1]
        _step(spans, words, passable, levels, depth)
        if path == NOTHING or not levels.size[depth]:
            continue
        for pair in range(len(pairs)):
            joined[path, pair] = (levels.once[0, pairs[pair, 0]] & levels.once[depth, pairs[pair, 1]]) != 0
        for kind in range(len(weights)):
            weight = weights[kind, path]
            if weight == 0:
                continue
            for i in range(levels.size[depth]):
                node = levels.nodes[depth, i]
                heads = levels.once[depth, node]
                for bit in range(sums.shape[2]):
                    sums[kind, node, bit] += weight if (heads >> bit) & 1 else 0.0


@inlined
def _step(spans: Spans, words: Ints, passable: Mask, levels: _Levels, depth: int) -> None:
    """Make level `depth` anew from the level before it."""
    nodes = levels.nodes[depth]
    once = levels.once[depth]
    twice = levels.twice[depth]
    for i in range(levels.size[depth]):
        once[nodes[i]] = 0
        twice[nodes[i]] = 0
    size = 0
    for i in range(levels.size[depth - 1]):
        node = levels.nodes[depth - 1, i]
        start, stop = edges_by_type(spans, words, node, levels.edge_type[depth])
        if start == stop or (depth > 1 and not passable[node]):
            continue
        present = levels.once[depth - 1, node]
        for edge in range(start, stop):
            end = spans.tail[edge]
            if end == node:
                continue
            arriving = present & ~levels.once[0, end]
            if passable[end]:
                arriving &= ~_came_from(spans, levels, depth - 1, node, np.int64(end))
            nodes[size] = end
            size += (once[end] == 0) & (arriving != 0)
            twice[end] |= once[end] & arriving
            once[end] |= arriving
    levels.size[depth] = size


@inlined
def _came_from(spans: Spans, levels: _Levels, depth: int, node: int, other: int) -> int:
    """The heads whose only way to `node` on level `depth` was from `other`.

    They had to be at `other` a level earlier, and not only by way of `node`. That is the same question one level
    back with the two entities exchanged, so the levels add and remove heads by turns.
    """
    heads = 0
    possible = -1
    for level in range(depth, 1, -1):
        possible &= levels.once[level, node] & ~levels.twice[level, node] & levels.once[level - 1, other]
        if not possible or find_edge(spans, find_span(spans, other, levels.edge_type[level]), node) == NOTHING:
            break
        heads ^= possible
        node, other = other, node
    return heads
