"""Following many relation paths from an entity at once, through a trie of their prefixes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath
from kgpath.graph.queries import NOTHING, Query
from kgpath.graph.span_index import edges_by_type
from kgpath.graph.spans import Spans
from kgpath.support.arrays import Floats, Ints
from kgpath.support.kernels import inner, kernel, reused

UNLIMITED = 1 << 40

_LEVELS = 7
_NO_WALKS = np.empty((0, 0), np.int64)


class Reached(NamedTuple):
    """One entry for each path and each entity at its end, `[M]` each.

    Attributes:
        chance: The square root of the probability that a random walk along the path ends there.
    """

    entity: Ints
    path: Ints
    chance: Floats


class _Levels(NamedTuple):
    """Level d holds the entities at the end of the current prefix of length d.

    Attributes:
        parents: Up to two of the positions that led to each. Two tell whether a step must turn straight back.
        position: An entity's place in the level that is being filled, if it is there.
    """

    nodes: np.ndarray
    mass: np.ndarray
    parents: np.ndarray
    sizes: Ints
    position: np.ndarray


class _Scratch:
    def __init__(self, depth: int, entities: int) -> None:
        nodes, parents = np.empty((depth, entities), np.int32), np.empty((depth, entities, 2), np.int32)
        mass, position = np.empty((depth, entities), np.float32), np.zeros(entities, np.int32)
        self.levels = _Levels(nodes, mass, parents, np.zeros(depth, np.int64), position)
        self.make_room(1 << 18)

    def make_room(self, size: int) -> None:
        self.out = Reached(np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.float32))


class PathSearch:
    """Finds where relation paths lead. A walk never returns to its start, or straight back whence it came.
    Nor does it pass an entity that the graph's steering bars.

    `budget` is the most entities from which one step goes on; past it, an even sample stands for the rest.
    A span of more than `widest` edges is not followed.
    """

    def __init__(
        self, graph: KnowledgeGraph, paths: Sequence[RelationPath], budget: int = UNLIMITED, widest: int = UNLIMITED
    ) -> None:
        self.graph, self.paths, self.limits = graph, paths, (budget, widest)
        self._trie = _trie(tuple(paths))
        self._levels = max(int(self._trie[:, 0].max(initial=0)) + 1, _LEVELS)

    def follow(self, query: Query) -> Reached:
        """Where every path leads. The arrays are valid until this thread's next search."""
        return self._run(self._trie, query, _NO_WALKS)

    def walks(self, query: Query, paths: Sequence[int], ends: Sequence[int]) -> list[list[int]]:
        """For each path and an end that it reaches, the entities along one walk."""
        chosen = {path: number for number, path in enumerate(dict.fromkeys(paths))}
        walks = np.empty((len(paths), 2 + self._levels), np.int64)
        walks[:, 0], walks[:, 1] = [chosen[path] for path in paths], ends
        self._run(_trie.__wrapped__(tuple(self.paths[path] for path in chosen)), query, walks)
        return [walk[2 : 3 + len(self.paths[path])] for path, walk in zip(paths, walks.tolist(), strict=True)]

    def _run(self, trie: Ints, query: Query, walks: Ints) -> Reached:
        graph, scratch = self.graph, reused(_Scratch, self._levels, self.graph.num_entities)
        table = graph.spans, graph.span_index, graph.passable
        asked = int(query.entity), int(query.edge_type), int(query.hidden), int(query.mirror_type)
        while (count := _follow(*table, trie, asked, self.limits, scratch.levels, scratch.out, walks)) < 0:
            scratch.make_room(4 * len(scratch.out.entity))
        return Reached._make(column[:count] for column in scratch.out)


@lru_cache(maxsize=1024)
def _trie(paths: tuple[RelationPath, ...]) -> Ints:
    """The distinct prefixes in depth-first order, as rows of (depth, last edge type, path index or -1)."""
    index = {path: i for i, path in enumerate(paths)}
    prefixes = sorted({path[:length] for path in paths for length in range(1, len(path) + 1)})
    rows = [(len(prefix), prefix[-1], index.get(prefix, NOTHING)) for prefix in prefixes]
    return np.array(rows, dtype=np.int64).reshape(-1, 3)


@kernel
def _follow(
    spans: Spans,
    words: Ints,
    passable: np.ndarray,
    trie: Ints,
    query: tuple[int, int, int, int],
    limits: tuple[int, int],
    levels: _Levels,
    out: Reached,
    walks: Ints,
) -> int:
    """Fill `out` and return how many entries it holds, or -1 if it is too small.

    Each row of `walks` names a path and an end, and gets the entities of one walk after those.
    """
    (origin, asked, hidden, mirror), (budget, widest), tails = query, limits, spans.tail
    nodes, mass, parents, sizes, position = levels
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
            start, stop = edges_by_type(spans, words, node, edge_type)
            choices = stop - start
            if choices == 0 or choices > widest:
                continue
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
            if count + size > len(out.entity):
                return -1
            for i in range(size):
                out.entity[count], out.path[count] = nodes[depth, i], path
                out.chance[count] = np.sqrt(mass[depth, i])
                count += 1
            for walk in walks:
                if walk[0] == path:
                    _trace(levels, depth, position[walk[1]], walk[2:])
    return count


@inner
def _trace(levels: _Levels, depth: int, position: int, walk: Ints) -> None:
    walk[depth] = levels.nodes[depth, position]
    for level in range(depth, 0, -1):
        position, other = levels.parents[level, position, 0], levels.parents[level, position, 1]
        if level < depth and levels.nodes[level - 1, position] == walk[level + 1]:
            position = other
        walk[level - 1] = levels.nodes[level - 1, position]
