"""Listing the relation paths that join a relation's training pairs."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath
from kgpath.graph.spans import NOTHING, Spans, edges_of, type_of
from kgpath.numerics.arrays import Ints
from kgpath.numerics.kernels import inlined, kernel

ALWAYS = 3
"""Paths this short are always listed. Longer ones are listed where the graph is sparse enough to list all."""

_LEVELS = 4
"""A tree holds its root and three steps, so that two trees give paths of up to six."""

_SLOTS = 1 << 16
"""The size of the hash set of one pair's paths. It is filled to half at most, and further paths are dropped."""

_JOINS_PER_WALK = 8
"""Two levels are joined in at most so many ways for each walk of the budget. A round number, not tuned."""

# A row of a tree is one walk: where it ends, the edge type of its last step, and its row on the level before.
_NODE, _STEP, _PARENT = range(3)


def mine_paths(
    graph: KnowledgeGraph, edge_type: int, pairs: Ints, *, max_length: int, budget: int, limit: int, seed: int
) -> Counter[RelationPath]:
    """The `limit` paths that join the most `pairs` `[N, 2]` without repeating an entity, and how many each joins.

    Each pair's own edge is hidden. A tree of walks grows from either end, and the two are joined where they
    meet. Past `budget` walks on a level, a seeded, even sample of each node's edges is taken.
    """
    found = _codes_by_pair(graph, edge_type, pairs, max_length, budget, seed)
    codes, support = np.unique(np.concatenate([np.empty(0, np.int64), *found]), return_counts=True)
    # Codes ascend with length, so a stable sort puts the shorter of two equally supported paths first.
    best = np.argsort(-support, kind="stable")[:limit]
    return Counter({_decode(int(codes[i]), graph.num_edge_types + 1): int(support[i]) for i in best})


def connected_share(graph: KnowledgeGraph, edge_type: int, pairs: Ints) -> float:
    """The share of `pairs` that some short path joins, their own edges aside."""
    found = _codes_by_pair(graph, edge_type, pairs, max_length=4, budget=1000, seed=0)
    joined = [len(codes) > 0 for codes in found]
    return sum(joined) / max(len(joined), 1)


def _codes_by_pair(
    graph: KnowledgeGraph, edge_type: int, pairs: Ints, max_length: int, budget: int, seed: int
) -> Iterator[Ints]:
    """For each pair, the codes of the distinct paths that join it."""
    base = graph.num_edge_types + 1
    while base**max_length >= 1 << 63:
        max_length -= 1
    graph = graph.walkable
    depth = (max_length + 1) // 2
    seed %= 1 << 31
    table = graph.spans, graph.passable
    trees = np.empty((2, _LEVELS, budget, 3), np.int64)
    scratch = (
        np.full(graph.num_entities, -1, np.int32),
        np.empty(budget, np.int64),
        np.empty(_LEVELS, np.int64),
        np.zeros((_SLOTS, 2), np.int64),
    )
    out = np.empty(_SLOTS // 2, np.int64)
    for stamp, (head, tail) in enumerate(pairs.tolist(), start=1):
        sizes = np.zeros((2, _LEVELS), np.int64)
        complete = _grow(*table, head, tail, int(edge_type), depth, seed, trees[0], sizes[0])
        complete += _grow(*table, tail, head, int(edge_type) ^ 1, depth, seed, trees[1], sizes[1])
        longest = min(max_length, max(ALWAYS, complete))
        yield out[: _join(trees, sizes, longest, base, scratch, stamp, out)].copy()


def _decode(code: int, base: int) -> RelationPath:
    """A code has one digit a step, the edge type plus 1, with the first step highest."""
    steps = []
    while code:
        code, digit = divmod(code, base)
        steps.append(digit - 1)
    return tuple(steps[::-1])


@kernel
def _grow(
    spans: Spans,
    passable: np.ndarray,
    root: int,
    other: int,
    hidden: int,
    depth: int,
    seed: int,
    tree: Ints,
    sizes: Ints,
) -> int:
    """Fill `tree[level]` with walks from `root`, which stop at `other`. Return how many levels have all their walks."""
    tree[0, 0, _NODE] = root
    sizes[0] = 1
    budget = tree.shape[1]
    whole = depth
    for level in range(1, depth + 1):
        parents = sizes[level - 1]
        total = 0
        for parent in range(parents):
            start, stop = edges_of(spans, tree[level - 1, parent, _NODE])
            total += stop - start
        if total > budget:
            whole = min(whole, level - 1)
            if 2 * level - 1 > ALWAYS and whole < level - 1:
                break
        size = 0
        for parent in range(parents):
            node = tree[level - 1, parent, _NODE]
            start, stop = edges_of(spans, node)
            degree = stop - start
            if node == other or degree == 0:
                continue
            taken = degree if total <= budget else min(degree, (budget - size) // (parents - parent))
            offset = (seed + 7919 * root + node) % degree  # any prime would do
            came_from = tree[level - 2, tree[level - 1, parent, _PARENT], _NODE] if level > 1 else -1
            for turn in range(taken):
                edge = start + (offset + turn * degree // taken) % degree
                end = np.int64(spans.tail[edge])
                step = type_of(spans, node, edge)
                is_barred = end == root or end == node or end == came_from or not (passable[end] or end == other)
                is_hidden = level == 1 and end == other and step == hidden
                if not is_barred and not is_hidden:
                    tree[level, size, _NODE] = end
                    tree[level, size, _STEP] = step
                    tree[level, size, _PARENT] = parent
                    size += 1
        sizes[level] = size
    return whole


@kernel
def _join(trees: Ints, sizes: Ints, longest: int, base: int, scratch: tuple, stamp: int, out: Ints) -> int:
    """Write the distinct codes of the walks that meet to `out`, shortest first, and return their count.

    In `scratch`, `first` and `chain` list the tail's walks by the node at which they end, and `visited` holds the
    nodes of one of the head's walks. `seen` is a hash set of codes, in which only the entries with this `stamp` count.
    """
    first, chain, visited, seen = scratch
    from_head = trees[0]
    from_tail = trees[1]
    most_joins = _JOINS_PER_WALK * trees.shape[2]
    count = 0
    for length in range(1, longest + 1):
        for back in range(length // 2, (length + 1) // 2 + 1):
            forth = length - back
            joins = 0
            for tail_walk in range(sizes[1, back]):
                end = from_tail[back, tail_walk, _NODE]
                chain[tail_walk] = first[end]
                first[end] = tail_walk
            for head_walk in range(sizes[0, forth]):
                tail_walk = first[from_head[forth, head_walk, _NODE]]
                if tail_walk < 0:
                    continue
                prefix = _code_from_head(from_head, forth, head_walk, base, visited)
                while tail_walk >= 0 and joins < most_joins and count < len(out):
                    code = _code_to_tail(from_tail, back, tail_walk, base, prefix, visited[:forth])
                    if code != NOTHING and _add_if_new(seen, stamp, code):
                        out[count] = code
                        count += 1
                    tail_walk = chain[tail_walk]
                    joins += 1
            for tail_walk in range(sizes[1, back]):
                first[from_tail[back, tail_walk, _NODE]] = -1
    return count


@inlined
def _code_from_head(tree: Ints, steps: int, row: int, base: int, visited: Ints) -> int:
    """The code of one of the head's walks. Its nodes but the last go to `visited`."""
    code = 0
    place = 1
    for level in range(steps, 0, -1):
        code += (tree[level, row, _STEP] + 1) * place
        place *= base
        row = tree[level, row, _PARENT]
        visited[level - 1] = tree[level - 1, row, _NODE]
    return code


@inlined
def _code_to_tail(tree: Ints, steps: int, row: int, base: int, code: int, visited: Ints) -> int:
    """`code` continued backwards along one of the tail's walks, or `NOTHING` if that meets a `visited` node."""
    repeats = False
    for level in range(steps, 0, -1):
        code = code * base + (tree[level, row, _STEP] ^ 1) + 1
        row = tree[level, row, _PARENT]
        for position in range(len(visited)):
            repeats |= visited[position] == tree[level - 1, row, _NODE]
    return NOTHING if repeats else code


@inlined
def _add_if_new(seen: Ints, stamp: int, code: int) -> bool:
    """Put the code into the hash set, whose rows are (stamp, code), and return whether the set lacked it."""
    slot = code % 65521  # the largest prime below `_SLOTS`
    while seen[slot, 0] == stamp:
        if seen[slot, 1] == code:
            return False
        slot = (slot + 257) % _SLOTS  # an odd stride reaches every slot
    seen[slot, 0] = stamp
    seen[slot, 1] = code
    return True
