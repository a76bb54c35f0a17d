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
"""A limit that no graph reaches."""

_LEVELS = 7
"""Room for paths of six steps at least, so that searches of different depths reuse one scratch memory."""

_LEAST_MASS = np.float32(1e-37)
"""Just above the smallest normal float32. A mass of 0 would mark its entity as not reached."""

_NO_WALKS = np.empty((0, 0), np.int64)  # asks the kernel to trace none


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


class _SearchMemory:
    def __init__(self, depth: int, entities: int) -> None:
        self.levels = _Levels(
            nodes=np.empty((depth, entities + 1), np.uint32),
            mass=np.empty((depth, entities), np.float32),
            parents=np.empty((depth, entities, 2), np.int32),
            sizes=np.zeros(depth, np.int64),
            arriving=np.zeros(entities, np.float32),
            senders=np.empty((entities, 2), np.int32),
        )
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
        self.graph = graph
        self.paths = paths
        self.limits = (budget, widest)
        self._trie = prefix_trie(tuple(paths))
        self._levels = max(int(self._trie[:, 0].max(initial=0)) + 1, _LEVELS)

    def follow(self, query: Query) -> Reached:
        """Where every path leads. The arrays are valid until this thread's next search."""
        return self._run(self._trie, query, _NO_WALKS)

    def walks(self, query: Query, paths: Sequence[int], ends: Sequence[int]) -> list[list[int]]:
        """For each path and an end that it reaches, the entities along one walk."""
        chosen = {path: number for number, path in enumerate(dict.fromkeys(paths))}
        walks = np.empty((len(paths), 2 + self._levels), np.int64)
        walks[:, 0] = [chosen[path] for path in paths]
        walks[:, 1] = ends
        self._run(prefix_trie.__wrapped__(tuple(self.paths[path] for path in chosen)), query, walks)
        return [walk[2 : 3 + len(self.paths[path])] for path, walk in zip(paths, walks.tolist(), strict=True)]

    def _run(self, trie: Ints, query: Query, walks: Ints) -> Reached:
        memory = reused(_SearchMemory, self._levels, self.graph.num_entities)
        table = self.graph.spans, self.graph.span_index, self.graph.passable
        asked = int(query.entity), int(query.edge_type), int(query.hidden), int(query.companion)
        while True:
            count = _follow(*table, trie, asked, self.limits, memory.levels, memory.out, walks)
            if count >= 0:
                return Reached._make(column[:count] for column in memory.out)
            memory.make_room(4 * len(memory.out.entity))


@lru_cache(maxsize=1024)
def prefix_trie(paths: tuple[RelationPath, ...]) -> Ints:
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
    levels.nodes[0, 0] = query[0]
    levels.mass[0, 0] = 1.0
    levels.sizes[0] = 1
    count = 0
    for row in range(len(trie)):
        depth = trie[row, 0]
        edge_type = trie[row, 1]
        path = trie[row, 2]
        goes_on = len(walks) > 0 or (row + 1 < len(trie) and trie[row + 1, 0] > depth)
        size = _step(spans, words, passable, query, limits, levels, depth, edge_type, goes_on)
        nodes = levels.nodes[depth]
        mass = levels.mass[depth]
        for i in range(size):
            mass[i] = levels.arriving[nodes[i]]
            levels.arriving[nodes[i]] = 0
        if goes_on:
            parents = levels.parents[depth]
            for i in range(size):
                first = levels.senders[nodes[i], 0]
                last = levels.senders[nodes[i], 1]
                parents[i, 0] = first
                parents[i, 1] = last if last != first else -1
        levels.sizes[depth] = size
        if path >= 0:
            if count + size > len(out.entity):
                return -1
            entities = out.entity[count:]
            paths = out.path[count:]
            chances = out.chance[count:]
            for i in range(size):
                entities[i] = nodes[i]
                paths[i] = path
                chances[i] = np.sqrt(mass[i])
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
    origin, asked, hidden, companion = query
    budget, widest = limits
    tails = spans.tail
    sources = levels.nodes[depth - 1]
    parents = levels.parents[depth - 1]
    reached = levels.nodes[depth]
    arriving = levels.arriving
    senders = levels.senders
    before = levels.sizes[depth - 1]
    size = np.uint32(0)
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
            is_new = arriving[end] == 0
            reached[size] = end
            size = np.uint32(size + is_new)
            arriving[end] += share
            if goes_on:
                senders[end, 0] = i if is_new else senders[end, 0]
                senders[end, 1] = i
    return np.int64(size)  # type: ignore[return-value]


@inner
def _trace(levels: _Levels, depth: int, end: int, walk: Ints) -> None:
    """Write the entities of one walk to `end`, which is on level `depth`."""
    walk[depth] = end
    position = 0
    while position + 1 < levels.sizes[depth] and levels.nodes[depth, position] != end:
        position += 1
    for level in range(depth, 0, -1):
        other = levels.parents[level, position, 1]
        position = levels.parents[level, position, 0]
        if level < depth and levels.nodes[level - 1, position] == walk[level + 1]:
            position = other
        walk[level - 1] = levels.nodes[level - 1, position]
