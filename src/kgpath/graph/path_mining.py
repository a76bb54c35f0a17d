"""Listing the relation paths that join a relation's training pairs."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath
from kgpath.graph.spans import Spans, edges_of, type_of
from kgpath.numerics.arrays import Ints
from kgpath.numerics.kernels import kernel

ALWAYS = 3
"""Paths this short are always listed. Longer ones are listed where the graph is sparse enough to list all."""

_LEVELS = 4
_SLOTS = 1 << 16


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
    joined = [len(codes) > 0 for codes in _codes_by_pair(graph, edge_type, pairs, 4, 1000, 0)]
    return sum(joined) / max(len(joined), 1)


def _codes_by_pair(
    graph: KnowledgeGraph, edge_type: int, pairs: Ints, max_length: int, budget: int, seed: int
) -> Iterator[Ints]:
    base = graph.num_edge_types + 1
    while base**max_length >= 1 << 63:
        max_length -= 1
    graph, depth, seed = graph.walkable, (max_length + 1) // 2, seed % (1 << 31)
    table = graph.spans, graph.passable
    trees = np.empty((2, _LEVELS, budget, 3), np.int64)
    first, seen = np.full(graph.num_entities, -1, np.int32), np.zeros((_SLOTS, 2), np.int64)
    scratch = first, np.empty(budget, np.int64), np.empty(_LEVELS, np.int64), seen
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
    """Fill `tree[level]` with rows of (node, edge type, parent row). Return how many levels are complete."""
    tree[0, 0, 0], sizes[0] = root, 1
    budget, whole = tree.shape[1], depth
    for level in range(1, depth + 1):
        before, size, total = sizes[level - 1], 0, 0
        for i in range(before):
            start, stop = edges_of(spans, tree[level - 1, i, 0])
            total += stop - start
        if total > budget:
            whole = min(whole, level - 1)
            if 2 * level - 1 > ALWAYS and whole < level - 1:
                break
        for i in range(before):
            node = tree[level - 1, i, 0]
            start, stop = edges_of(spans, node)
            degree = stop - start
            if node == other or degree == 0:
                continue
            taken = degree if total <= budget else min(degree, (budget - size) // (before - i))
            offset = (seed + 7919 * root + node) % degree
            grandparent = tree[level - 2, tree[level - 1, i, 2], 0] if level > 1 else -1
            for j in range(taken):
                edge = start + (offset + j * degree // taken) % degree
                end, step = np.int64(spans.tail[edge]), type_of(spans, node, edge)
                barred = end == root or end == node or end == grandparent or not (passable[end] or end == other)
                if not barred and not (level == 1 and end == other and step == hidden):
                    tree[level, size, 0], tree[level, size, 1], tree[level, size, 2] = end, step, i
                    size += 1
        sizes[level] = size
    return whole


@kernel
def _join(trees: Ints, sizes: Ints, longest: int, base: int, scratch: tuple, stamp: int, out: Ints) -> int:
    """Write the distinct codes of the walks that meet to `out`, shortest first, and return their count.

    `first` and `chain` list the tail's walks by the node at which they end. `seen` is a hash set of codes,
    in which only the entries with this `stamp` count.
    """
    (first, chain, near, seen), budget, count = scratch, trees.shape[2], 0
    for length in range(1, longest + 1):
        for back in range(length // 2, (length + 1) // 2 + 1):
            forth, joins = length - back, 0
            for j in range(sizes[1, back]):
                chain[j], first[trees[1, back, j, 0]] = first[trees[1, back, j, 0]], j
            for i in range(sizes[0, forth]):
                j = first[trees[0, forth, i, 0]]
                if j < 0:
                    continue
                prefix, place, row = 0, 1, i
                for level in range(forth, 0, -1):
                    prefix += (trees[0, level, row, 1] + 1) * place
                    place, row = place * base, trees[0, level, row, 2]
                    near[level - 1] = trees[0, level - 1, row, 0]
                while j >= 0 and joins < 8 * budget and count < len(out):
                    code, row, simple = prefix, j, True
                    for level in range(back, 0, -1):
                        code = code * base + (trees[1, level, row, 1] ^ 1) + 1
                        row = trees[1, level, row, 2]
                        for k in range(forth):
                            simple &= near[k] != trees[1, level - 1, row, 0]
                    if simple:
                        slot = code % 65521
                        while seen[slot, 0] == stamp and seen[slot, 1] != code:
                            slot = (slot + 257) % _SLOTS
                        if seen[slot, 0] != stamp:
                            seen[slot, 0], seen[slot, 1], out[count] = stamp, code, code
                            count += 1
                    j, joins = chain[j], joins + 1
            for j in range(sizes[1, back]):
                first[trees[1, back, j, 0]] = -1
    return count
