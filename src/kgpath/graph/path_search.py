"""Following many relation paths from an entity at once, through a trie of their prefixes."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit

from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath
from kgpath.graph.queries import NOTHING, Query
from kgpath.support.arrays import Floats, Ints

UNLIMITED = 1 << 40


class Reached(NamedTuple):
    """One entry for each path and each entity at its end, `[M]` each.

    Attributes:
        chance: The square root of the probability that a random walk along the path ends there.
    """

    entity: Ints
    path: Ints
    chance: Floats


class PathSearch:
    """Finds where relation paths lead. A walk never returns to its start, or straight back whence it came.
    Nor does it pass an entity that the graph's steering bars.

    `budget` is the most entities from which one step goes on; past it, an even sample stands for the rest.
    An instance holds scratch memory, so each thread needs its own.
    """

    def __init__(self, graph: KnowledgeGraph, paths: Sequence[RelationPath], budget: int = UNLIMITED) -> None:
        self.graph, self.paths, self.budget = graph, paths, budget
        self._trie = _trie(tuple(paths))
        levels = (max(map(len, paths), default=0) + 1, graph.num_entities)
        self._nodes, self._parents = np.empty(levels, np.int32), np.empty((*levels, 2), np.int32)
        self._mass, self._sizes = np.empty(levels, np.float32), np.zeros(levels[0], np.int64)
        self._position = np.zeros(graph.num_entities, np.int32)
        self._out = _buffers(1 << 16)

    def follow(self, query: Query) -> Reached:
        """Where every path leads. The arrays are valid until the next call."""
        count = self._run(self._trie, query)
        return Reached._make(column[:count] for column in self._out)

    def walks(self, query: Query, path: int, ends: Sequence[int]) -> list[list[int]]:
        """For each of `ends`, which the path must reach, the entities along one walk to it."""
        depth = len(self.paths[path])
        self._run(_trie.__wrapped__((self.paths[path],)), query)
        last = self._nodes[depth, : self._sizes[depth]]
        return [self._trace(depth, int((last == end).argmax())) for end in ends]

    def _trace(self, depth: int, position: int) -> list[int]:
        walk = [int(self._nodes[depth, position])]
        for level in range(depth, 0, -1):
            position, other = self._parents[level, position]
            if len(walk) > 1 and self._nodes[level - 1, position] == walk[-2]:
                position = other
            walk.append(int(self._nodes[level - 1, position]))
        return walk[::-1]

    def _run(self, trie: Ints, query: Query) -> int:
        asked = (int(query.entity), int(query.edge_type), int(query.hidden), int(query.mirror_type))
        scratch = (self._nodes, self._mass, self._parents, self._sizes, self._position)
        follow: Callable[..., int] = _follow
        while (
            count := follow(
                *self.graph.span_index, self.graph.passable, trie, *asked, self.budget, *scratch, *self._out
            )
        ) < 0:
            self._out = _buffers(4 * len(self._out[0]))
        return count


def _buffers(size: int) -> Reached:
    return Reached(np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.float32))


@lru_cache(maxsize=32)
def _trie(paths: tuple[RelationPath, ...]) -> Ints:
    """The distinct prefixes in depth-first order, as rows of (depth, last edge type, path index or -1)."""
    index = {path: i for i, path in enumerate(paths)}
    prefixes = sorted({path[:length] for path in paths for length in range(1, len(path) + 1)})
    rows = [(len(prefix), prefix[-1], index.get(prefix, NOTHING)) for prefix in prefixes]
    return np.array(rows, dtype=np.int64).reshape(-1, 3)


@njit(cache=True, nogil=True, inline="always")
def span(words: Ints, starts: np.ndarray, node: int, edge_type: int) -> tuple[int, int]:
    """Where a node's edges of one type start and stop, from a `SpanIndex`."""
    word, bit = words[node, edge_type >> 5], 1 << (edge_type & 31)
    if not word & bit:
        return 0, 0
    run, earlier = word >> 32, word & (bit - 1)
    while earlier:
        run, earlier = run + 1, earlier & (earlier - 1)
    return starts[run], starts[run + 1]


@njit(cache=True, nogil=True)
def _follow(
    words: Ints,
    starts: np.ndarray,
    tails: np.ndarray,
    passable: np.ndarray,
    trie: Ints,
    origin: int,
    asked: int,
    hidden: int,
    mirror: int,
    budget: int,
    nodes: np.ndarray,
    mass: np.ndarray,
    parents: np.ndarray,
    sizes: Ints,
    position: np.ndarray,
    out_entity: Ints,
    out_path: Ints,
    out_chance: np.ndarray,
) -> int:
    """Fill the `out` arrays and return how many entries they hold, or -1 if they are too small.

    Level d of the scratch arrays holds the entities at the end of the current prefix of length d, with up
    to two of the positions that led to each. Two are enough to tell whether a step must turn straight back.
    """
    nodes[0, 0], mass[0, 0], sizes[0] = origin, 1.0, 1
    count = 0
    for row in range(len(trie)):
        depth, edge_type, path = trie[row, 0], trie[row, 1], trie[row, 2]
        before, size = sizes[depth - 1], 0
        stride = (before + budget - 1) // budget
        # The hidden edges leave the origin, and their inverses leave the hidden answer.
        forbidden = hidden if depth == 1 and (edge_type == asked or edge_type == mirror) else -1
        turning = edge_type ^ 1 == asked or edge_type ^ 1 == mirror
        for i in range(origin % max(stride, 1), before, max(stride, 1)):
            node = nodes[depth - 1, i]
            start, stop = span(words, starts, node, edge_type)
            choices = stop - start
            if forbidden >= 0 or (turning and node == hidden):
                for edge in range(start, stop):
                    choices -= tails[edge] == (forbidden if forbidden >= 0 else origin)
            if choices == 0 or (depth > 1 and not passable[node]):
                continue
            share = mass[depth - 1, i] * stride / choices
            came_from = forbidden
            if depth > 1 and parents[depth - 1, i, 1] < 0:
                came_from = nodes[depth - 2, parents[depth - 1, i, 0]]
            for edge in range(start, stop):
                end = tails[edge]
                if end == origin or end == came_from or end == node:
                    continue
                at = position[end]
                if at < size and nodes[depth, at] == end:
                    mass[depth, at] += share
                    parents[depth, at, 1] = i
                else:
                    position[end], nodes[depth, size], mass[depth, size] = size, end, share
                    parents[depth, size, 0], parents[depth, size, 1] = i, -1
                    size += 1
        sizes[depth] = size
        if path >= 0:
            if count + size > len(out_entity):
                return -1
            for i in range(size):
                out_entity[count], out_path[count] = nodes[depth, i], path
                out_chance[count] = np.sqrt(mass[depth, i])
                count += 1
    return count
