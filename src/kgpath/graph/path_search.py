"""Following many relation paths from an entity at once, through a trie of their prefixes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath
from kgpath.graph.queries import NOTHING, Query
from kgpath.graph.span_index import edges_by_type
from kgpath.graph.spans import Spans
from kgpath.numerics.arrays import Floats, Ints
from kgpath.numerics.kernels import inlined, inner, kernel, reused

UNLIMITED = 1 << 40

_LEVELS = 7
_LEAST_MASS = np.float32(1e-37)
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
        arriving: By entity, the mass that the step under way has brought. It is all 0 between steps.
        senders: By entity, the first and the last position that it came from.
    """

    nodes: np.ndarray
    mass: np.ndarray
    parents: np.ndarray
    sizes: Ints
    arriving: np.ndarray
    senders: np.ndarray


class _Scratch:
    def __init__(self, depth: int, entities: int) -> None:
        nodes, parents = np.empty((depth, entities + 1), np.uint32), np.empty((depth, entities, 2), np.int32)
        mass, by_entity = (
            np.empty((depth, entities), np.float32),
            (np.zeros(entities, "f4"), np.empty((entities, 2), "i4")),
        )
        self.levels = _Levels(nodes, mass, parents, np.zeros(depth, np.int64), *by_entity)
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
        asked = int(query.entity), int(query.edge_type), int(query.hidden), int(query.companion)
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
    levels.nodes[0, 0], levels.mass[0, 0], levels.sizes[0], count = query[0], 1.0, 1, 0
    for row in range(len(trie)):
        depth, edge_type, path = trie[row, 0], trie[row, 1], trie[row, 2]
        goes_on = len(walks) > 0 or (row + 1 < len(trie) and trie[row + 1, 0] > depth)
        size = _step(spans, words, passable, query, limits, levels, depth, edge_type, goes_on)
        nodes, mass, parents = levels.nodes[depth], levels.mass[depth], levels.parents[depth]
        for i in range(size):
            mass[i], levels.arriving[nodes[i]] = levels.arriving[nodes[i]], 0
        for i in range(size * goes_on):
            first, last = levels.senders[nodes[i], 0], levels.senders[nodes[i], 1]
            parents[i, 0], parents[i, 1] = first, last if last != first else -1
        levels.sizes[depth] = size
        if path >= 0:
            if count + size > len(out.entity):
                return -1
            entity, of_path, chance = out.entity[count:], out.path[count:], out.chance[count:]
            for i in range(size):
                entity[i], of_path[i], chance[i] = nodes[i], path, np.sqrt(mass[i])
            count += size
            for walk in walks:
                if walk[0] == path:
                    _trace(levels, depth, walk[1], walk[2:])
    return count


@inlined
def _step(
    spans: Spans,
    words: Ints,
    passable: np.ndarray,
    query: tuple[int, int, int, int],
    limits: tuple[int, int],
    levels: _Levels,
    depth: int,
    edge_type: int,
    goes_on: bool,
) -> int:
    """List the nodes of level `depth`, and return their number. Only a step that `goes_on` notes their senders."""
    (origin, asked, hidden, companion), (budget, widest), tails = query, limits, spans.tail
    sources, parents, reached = levels.nodes[depth - 1], levels.parents[depth - 1], levels.nodes[depth]
    arriving, senders, before, size = levels.arriving, levels.senders, levels.sizes[depth - 1], np.uint32(0)
    stride = max((before + budget - 1) // budget, 1)
    # The hidden edges leave the origin, and their inverses leave the hidden answer.
    forbidden = hidden if depth == 1 and (edge_type == asked or edge_type == companion) else -1
    turning = edge_type ^ 1 == asked or edge_type ^ 1 == companion
    for i in range(origin % stride, before, stride):
        node = sources[np.uint32(i)]
        start, stop = edges_by_type(spans, words, node, edge_type)
        choices = stop - start
        if choices == 0 or choices > widest:
            continue
        if forbidden >= 0 or (turning and node == hidden):
            for edge in range(start, stop):
                choices -= tails[edge] == (forbidden if forbidden >= 0 else origin)
        if choices == 0 or (depth > 1 and not passable[node]):
            continue
        share = max(np.float32(levels.mass[depth - 1, i] * stride / choices), _LEAST_MASS)
        came_from = levels.nodes[depth - 2, parents[i, 0]] if depth > 1 and parents[i, 1] < 0 else forbidden
        for edge in range(np.uint32(start), np.uint32(stop)):
            end = tails[edge]
            if end == origin or end == came_from or end == node:
                continue
            # No branch asks whether the end is new, since a processor could not foresee that.
            is_new, reached[size] = arriving[end] == 0, end
            size = np.uint32(size + is_new)
            arriving[end] += share
            if goes_on:
                senders[end, 0], senders[end, 1] = i if is_new else senders[end, 0], i
    return np.int64(size)  # type: ignore[return-value]


@inner
def _trace(levels: _Levels, depth: int, end: int, walk: Ints) -> None:
    walk[depth], position = end, 0
    while position + 1 < levels.sizes[depth] and levels.nodes[depth, position] != end:
        position += 1
    for level in range(depth, 0, -1):
        position, other = levels.parents[level, position, 0], levels.parents[level, position, 1]
        if level < depth and levels.nodes[level - 1, position] == walk[level + 1]:
            position = other
        walk[level - 1] = levels.nodes[level - 1, position]
