"""How near two entities are, whatever the relations, without the facts that join them directly.

A random walk starts at each, and what they have in common is set beside what any two long walks would have:

    nearness = (edges / (STEPS + 1)^2) * the sum over all entities e of visits_1(e) * visits_2(e) / degree(e)

So it is about 1 for a random pair of a well-mixed graph. It sees twice `STEPS` far, further than a search.
"""

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.spans import Spans, edges_of
from kgpath.numerics.arrays import Floats, Ints
from kgpath.numerics.kernels import inner, kernel, reused

STEPS = 8
"""Of each walk. With 5, fewer of the wrong tails that are planted in wn18rr are found."""

_LEAST_FLOW = 5e-5
"""An entity is left only if each of its edges would carry that much. So a step follows at most 20,000 edges."""

_CONFINED = 50
"""A walk that reaches no more entities had no chance to meet the other. Chosen on seed 0 of benchmarks/faults.py."""


def nearness(graph: KnowledgeGraph, pairs: Ints) -> Floats:
    """That of each pair of entities `[N, 2]`, `[N]`. It is NaN if the walks never meet and one is confined."""
    masses, listed = reused(_scratch, graph.num_entities)
    overlaps = np.empty(len(pairs))
    _fill_overlaps(graph.spans, np.ascontiguousarray(pairs), masses, listed, overlaps)
    return overlaps * graph.num_edges / (STEPS + 1) ** 2


def _scratch(entities: int) -> tuple[Floats, Ints]:
    """For the two walks' visits, and for the mass before and after a step: each entity's, and those that have any."""
    return np.zeros((4, entities)), np.empty((4, entities), np.int64)


@inner
def _step(spans: Spans, pair: Ints, entity: int, mass: float, out: tuple, count: int) -> int:
    """Spread an entity's mass over its neighbours in `out`, which lists `count` entities. Returns the new count."""
    masses, listed = out
    start, stop = edges_of(spans, entity)
    barred = pair[1] if entity == pair[0] else pair[0] if entity == pair[1] else -1
    edges = stop - start
    if barred >= 0:
        for edge in range(start, stop):
            edges -= spans.tail[edge] == barred
    if edges == 0 or mass / edges < _LEAST_FLOW:
        return count
    for edge in range(start, stop):
        neighbour = spans.tail[edge]
        if neighbour == barred:
            continue
        if masses[neighbour] == 0:
            listed[count] = neighbour
            count += 1
        masses[neighbour] += mass / edges
    return count


@inner
def _walk(spans: Spans, pair: Ints, side: int, masses: Floats, listed: Ints) -> int:
    """Fill the row `side` with the visits of the walk from that end of the pair. Returns how many entities have any."""
    visited = 0
    count = 1
    masses[2, pair[side]] = 1
    listed[2, 0] = pair[side]
    for step in range(STEPS + 1):
        now = 2 + step % 2
        out = masses[5 - now], listed[5 - now]
        reached = 0
        for entity in listed[now, :count]:
            if masses[side, entity] == 0:
                listed[side, visited] = entity
                visited += 1
            masses[side, entity] += masses[now, entity]
            if step < STEPS:
                reached = _step(spans, pair, entity, masses[now, entity], out, reached)
            masses[now, entity] = 0
        count = reached
    return visited


@kernel
def _fill_overlaps(spans: Spans, pairs: Ints, masses: Floats, listed: Ints, out: Floats) -> None:
    for row in range(len(pairs)):
        from_first = _walk(spans, pairs[row], 0, masses, listed)
        from_second = _walk(spans, pairs[row], 1, masses, listed)
        out[row] = 0
        for entity in listed[0, :from_first]:
            start, stop = edges_of(spans, entity)
            out[row] += masses[0, entity] * masses[1, entity] / max(stop - start, 1)
            masses[0, entity] = 0
        for entity in listed[1, :from_second]:
            masses[1, entity] = 0
        if out[row] == 0 and min(from_first, from_second) <= _CONFINED:
            out[row] = np.nan
