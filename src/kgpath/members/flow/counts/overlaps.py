"""Which edge types meet the query's, and on how many entities. The cost does not grow with the number of types."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.spans import find_span
from kgpath.members.flow.counts.visible import VisibleGraph, visible_edges
from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.numerics.kernels import inlined, inner, kernel, reused

# The shipped network was trained with the next constants. They are round numbers that bound the work.
_DIRECT_HEADS = 512
"""The sample of the query type's heads, and of its tails, on which direct overlaps are counted."""

_INDIRECT_HEADS = 24
"""The sample of each type that was met, through which further types are met."""

_MOST_SPANS = 256
"""An entity with more kinds of edges says little about any of them, and is passed over."""

_MOST_RELATIONS = 96
"""That get tables of their own. A thin relation gets the fewest, and a few more for each of its heads and tails."""

_FEWEST_RELATIONS = 20
_RELATIONS_PER_ENTITY = 2

_INDIRECT_WEIGHT = 0.2
"""Of an indirect overlap, in choosing those relations."""

DIRECT, INDIRECT = range(2)


class Overlaps(NamedTuple):
    """Of the N edge types that meet the query's type q. They are q, its inverse, and then other pairs of inverses.

    Attributes:
        edge_types: `[N]`.
        counts: `[N, side, kind]`, where side 0 is that of q's heads and 1 that of its tails. `DIRECT` is how many of
            those entities have the type. `INDIRECT` sums, over the type's heads, how often their other types go with q.
    """

    edge_types: Ints
    counts: Floats


class _Tally(NamedTuple):
    """Scratch memory, all zero between calls: the counts `[T, side, kind]`, and the relations that have any."""

    counts: Floats
    is_met: Mask
    met: Ints

    @classmethod
    def empty(cls, edge_types: int) -> "_Tally":
        relations = edge_types // 2
        return cls(np.zeros((edge_types, 2, 2)), np.zeros(relations, bool), np.empty(relations, np.int64))


def count_overlaps(graph: VisibleGraph, asked: int) -> Overlaps:
    """Those of the relations that meet the edge type `asked` most."""
    tally = reused(_Tally.empty, len(graph.hidden_heads))
    met = tally.met[: _tally_overlaps(graph, asked, tally)]
    closeness = np.empty(len(met), np.float32)
    _measure_closeness(graph, asked, met, tally, closeness)
    ends = graph.head_counts(np.array([asked, asked ^ 1])).sum()
    room = min(_FEWEST_RELATIONS + _RELATIONS_PER_ENTITY * ends, _MOST_RELATIONS)
    # Those that tie for the last place all stay out, since only their names could choose among them.
    kept = met if len(met) <= room else met[closeness > np.sort(closeness)[-room - 1]]
    edge_types = np.ravel(2 * kept[:, None] + np.array([asked & 1, ~asked & 1]))
    overlaps = Overlaps(edge_types, tally.counts[edge_types])
    tally.counts.reshape(len(tally.met), -1)[met] = 0
    tally.is_met[met] = False
    return overlaps


@inlined
def _head_count(graph: VisibleGraph, edge_type: int) -> int:
    return graph.first[edge_type + 1] - graph.first[edge_type] - graph.hidden_heads[edge_type]


@kernel
def _measure_closeness(graph: VisibleGraph, asked: int, met: Ints, tally: _Tally, out: Floats) -> None:
    """For each relation, the sum of the cosines between the entities at its two ends and at those of `asked`."""
    for position, relation in enumerate(met):
        total = 0.0
        for edge_type in range(2 * relation, 2 * relation + 2):
            for side in range(2):
                counts = tally.counts[edge_type, side]
                sizes = (_head_count(graph, edge_type) + 1) * (_head_count(graph, asked ^ side) + 1)
                total += (counts[DIRECT] + _INDIRECT_WEIGHT * counts[INDIRECT]) / np.sqrt(sizes)
        out[position] = total
    out[0] = np.inf


@kernel
def _tally_overlaps(graph: VisibleGraph, asked: int, tally: _Tally) -> int:
    """Fill the tally. Returns the number of relations that were met, of which the first is the one asked for."""
    tally.met[0] = asked >> 1
    tally.is_met[asked >> 1] = True
    met = np.int64(1)
    for side in range(2):
        met = _spread(graph, asked ^ side, side, np.int64(DIRECT), 1.0, tally, met)
    for position in range(1, met):
        for direction in range(2):
            edge_type = 2 * tally.met[position] + direction
            heads = graph.first[edge_type + 1] - graph.first[edge_type]
            for side in range(2):
                shared = tally.counts[edge_type, side, DIRECT]
                if shared > 0:
                    met = _spread(graph, edge_type, side, np.int64(INDIRECT), shared / (heads + 1), tally, met)
    return met  # type: ignore[return-value]


@inner
def _spread(graph: VisibleGraph, source: int, side: int, kind: int, weight: float, tally: _Tally, met: int) -> int:
    """Add `weight` from each head of the type `source` to that head's types. Returns the number of relations met."""
    spans = graph.spans
    heads = graph.first[source + 1] - graph.first[source]
    sampled = min(heads, _DIRECT_HEADS if kind == DIRECT else _INDIRECT_HEADS)
    for number in range(sampled):
        entity = np.int64(graph.heads[graph.first[source] + number * heads // sampled])
        owned = range(np.int64(spans.first[entity]), np.int64(spans.first[entity + 1]))
        if len(owned) > _MOST_SPANS or not visible_edges(graph, find_span(spans, entity, source)):
            continue
        share = weight * heads / sampled
        if kind == INDIRECT:
            kinds = 0
            for span in owned:
                kinds += visible_edges(graph, span) > 0
            share /= kinds
        for span in owned:
            edge_type = np.int64(spans.edge_type[span])
            if not visible_edges(graph, span) or (kind == INDIRECT and edge_type == source):
                continue
            tally.counts[edge_type, side, kind] += share
            if not tally.is_met[edge_type >> 1]:
                tally.is_met[edge_type >> 1] = True
                tally.met[met] = edge_type >> 1
                met += 1
    return met
