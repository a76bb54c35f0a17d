"""The record of one search: enough to score from, to explain from, and to run backwards."""

from math import ceil
from typing import NamedTuple

import numpy as np

from kgpath.graph.spans import Spans
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.weights import Weights
from kgpath.numerics.kernels import reused

LEVELS = 512
"""Masses are compared by level, of which eight halve a mass. What lies below the last is dropped."""

FIRST_STEP = 8
"""The first step may follow this many times the edges of another, so that an entity's own neighbours are known."""

NOWHERE, START = 0, 1
"""The arrival of an entity that was not reached, and the first arrival of the query's own."""

_ARRIVAL = [("entity", "u4"), ("previous", "u4"), ("count", "u4"), ("mass", "f4"), ("weight", "f4")]
_ARRIVAL += [("log_mass", "f4"), ("log_count", "f4"), ("level", "u4")]
_SENDER = [("arrival", "u4"), ("first_option", "u4"), ("scale", "f4")]
_OPTION = [("span", "u4"), ("size", "u4"), ("level", "u4"), ("taken", "u4"), ("first_edge", "u4")]
_OPTION += [("attention", "f4"), ("mass", "f4"), ("log_size", "f4")]


class Budget(NamedTuple):
    """The entities that a layer goes on from, the edges that it follows, and whether its attention is uniform."""

    frontier: int
    edges: int
    uniform: bool

    @classmethod
    def of(cls, settings: FlowSettings, times: float = 1) -> "Budget":
        return cls(ceil(times * settings.frontier), ceil(times * settings.edges), settings.attention == "uniform")


class Trace(NamedTuple):
    """Scratch memory, which serves one query after another and one thread at a time.

    An *arrival* is an entity that one layer's mass reaches. A *sender* is an arrival that the next layer goes on
    from. An *option* is one of a sender's spans, of whose edges all or none are `taken`.

    Attributes:
        latest: Each entity's last arrival.
        arrivals: `previous` is the same entity's arrival in an earlier layer.
        arrivals_by_step: The arrivals after k steps are those from `[k]` to `[k + 1]`.
        senders_by_layer: Likewise.
        senders: A sender's options end where the next one's begin.
        options: `mass` is what each edge carries.
        targets: The arrival that each followed edge leads to.
        state: The entity's state after an arrival; and until that is known, the weighted sum of its messages.
        normed: A sender's layer-normalised state.
        load: Room to add up sizes by level.
    """

    latest: np.ndarray
    arrivals: np.ndarray
    arrivals_by_step: np.ndarray
    senders_by_layer: np.ndarray
    senders: np.ndarray
    options: np.ndarray
    targets: np.ndarray
    state: np.ndarray
    normed: np.ndarray
    load: np.ndarray

    @classmethod
    def empty(cls, spans: Spans, w: Weights, budget: Budget, *, reuse: bool = False) -> "Trace":
        """With room for any search in the graph. With `reuse` it is this thread's, and valid until its next search."""
        depth, entities = len(w.transform), len(spans.first) - 1
        # A layer takes ties whole, and so up to twice its budget.
        edges = min(2 * (FIRST_STEP + depth - 1) * budget.edges, depth * len(spans.tail))
        arrivals, senders = min(edges, depth * entities) + 2, depth * min(2 * budget.frontier, entities) + 1
        sizes = depth, entities, edges, arrivals, senders, min(senders * spans.most, depth * len(spans.edge_type))
        return reused(cls._sized, *sizes, w.degree.dtype) if reuse else cls._sized(*sizes, w.degree.dtype)

    @classmethod
    def _sized(
        cls, depth: int, entities: int, edges: int, arrivals: int, senders: int, options: int, row: np.dtype
    ) -> "Trace":
        return cls(
            np.zeros(entities, np.uint32),
            np.empty(arrivals, _ARRIVAL),
            np.zeros(depth + 2, np.uint32),
            np.zeros(depth + 1, np.uint32),
            np.empty(senders, _SENDER),
            np.empty(options, _OPTION),
            np.empty(edges, np.uint32),
            aligned(arrivals, row),
            aligned(senders, row),
            np.empty(LEVELS + 1, np.int64),
        )


def aligned(count: int, row: np.dtype) -> np.ndarray:
    """Zeroed rows that start on a cache line, so that no load straddles two."""
    memory = np.zeros(count * row.itemsize + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][: count * row.itemsize].view(row)
