"""The record of one search: enough to score from, to explain from, and to run backwards."""

from math import ceil
from typing import NamedTuple

import numpy as np

from kgpath.graph.spans import Spans
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.weights import Weights
from kgpath.numerics.kernels import reused

LEVELS = 512
"""Masses are compared by level, of which eight halve a mass. What lies below the last, 2^-64, is dropped."""

FIRST_STEP = 8
"""The first step may follow this many times the edges of another, to see the entity's neighbours. Not tuned."""

NOWHERE = 0
"""The arrival of an entity that was not reached."""

START = 1
"""The first arrival, which is that of the query's entity."""

_ARRIVAL = [
    ("entity", "u4"),
    ("previous", "u4"),  # the same entity's arrival in an earlier layer
    ("count", "u4"),  # of its messages
    ("mass", "f4"),
    ("weight", "f4"),  # the sum of its messages' weights
    ("log_mass", "f4"),
    ("log_count", "f4"),
    ("level", "u4"),
]
_SENDER = [
    ("arrival", "u4"),
    ("first_option", "u4"),  # its options end where the next sender's begin
    ("scale", "f4"),  # of its layer normalisation
]
_OPTION = [
    ("span", "u4"),
    ("size", "u4"),
    ("level", "u4"),
    ("taken", "u4"),  # how many of its edges are followed: all or none
    ("first_edge", "u4"),  # in `targets`
    ("attention", "f4"),
    ("mass", "f4"),  # on each edge
    ("log_size", "f4"),
]


class Budget(NamedTuple):
    """The entities that a layer goes on from, the edges that it follows, and whether its attention is uniform."""

    frontier: int
    edges: int
    uniform: bool

    @classmethod
    def of(cls, settings: FlowSettings, times: float = 1) -> "Budget":
        return cls(ceil(times * settings.frontier), ceil(times * settings.edges), settings.attention == "uniform")


class TraceSizes(NamedTuple):
    """What a `Trace` has room for."""

    depth: int
    entities: int
    edges: int
    arrivals: int
    senders: int
    options: int

    @classmethod
    def largest(cls, spans: Spans, depth: int, budget: Budget) -> "TraceSizes":
        """Room for any search in the graph. A layer takes ties whole, and so up to twice its budget."""
        entities = len(spans.first) - 1
        edges = min(2 * (FIRST_STEP + depth - 1) * budget.edges, depth * len(spans.tail))
        arrivals = min(edges, depth * entities) + 2  # with NOWHERE and START
        senders = depth * min(2 * budget.frontier, entities) + 1  # with one that ends the last one's options
        options = min(senders * spans.most, depth * len(spans.edge_type))
        return cls(depth, entities, edges, arrivals, senders, options)

    def doubled(self) -> "TraceSizes":
        """Room for twice as many searches."""
        return self._replace(
            edges=2 * self.edges, arrivals=2 * self.arrivals, senders=2 * self.senders, options=2 * self.options
        )


class Trace(NamedTuple):
    """Scratch memory, which serves one query after another and one thread at a time.

    An *arrival* is an entity that one layer's mass reaches. A *sender* is an arrival that the next layer goes on
    from. An *option* is one of a sender's spans.

    Attributes:
        latest: Each entity's last arrival. It is all `NOWHERE` between searches.
        arrivals_by_step: The arrivals after k steps are those from `[k]` to `[k + 1]`.
        senders_by_layer: Likewise.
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
        sizes = TraceSizes.largest(spans, len(w.transform), budget)
        return reused(cls.sized, sizes, w.degree.dtype) if reuse else cls.sized(sizes, w.degree.dtype)

    @classmethod
    def sized(cls, sizes: TraceSizes, row: np.dtype) -> "Trace":
        return cls(
            latest=np.zeros(sizes.entities, np.uint32),
            arrivals=np.empty(sizes.arrivals, _ARRIVAL),
            arrivals_by_step=np.zeros(sizes.depth + 2, np.uint32),
            senders_by_layer=np.zeros(sizes.depth + 1, np.uint32),
            senders=np.empty(sizes.senders, _SENDER),
            options=np.empty(sizes.options, _OPTION),
            targets=np.empty(sizes.edges, np.uint32),
            state=aligned(sizes.arrivals, row),
            normed=aligned(sizes.senders, row),
            load=np.empty(LEVELS + 1, np.int64),
        )


def aligned(count: int, row: np.dtype) -> np.ndarray:
    """Uninitialised rows that start on a cache line, so that no load straddles two."""
    memory = np.empty(count * row.itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + count * row.itemsize].view(row)
