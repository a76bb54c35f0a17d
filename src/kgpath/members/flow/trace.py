"""The record of one search: enough to score from, to explain from, and to run backwards."""

from math import ceil
from typing import NamedTuple

import numpy as np

from kgpath.graph.spans import Spans
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.weights import Weights
from kgpath.numerics.alignment import aligned_zeros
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
    ("level", "u4"),
    ("signature_score", "f4"),  # the entity's
]
_SENDER = [
    ("arrival", "u4"),
    ("first_option", "u4"),  # its options end where the next sender's begin
    ("scale", "f4"),  # of its layer normalisation
    ("mass", "f4"),
    ("share", "f4"),  # the attention on its option to stop
]
_OPTION = [("sender", "u4"), ("span", "u4"), ("size", "u4"), ("level", "u4")]
_EDGE = [
    ("sender", "u4"),
    ("option", "u4"),
    ("edge_type", "u4"),
    ("target", "u4"),  # the arrival that it leads to
    ("mass", "f4"),
    ("weight", "f4"),  # of its message in their mean: mass ** (1 / 4)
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
        arrivals = min(edges, depth * entities) + 3  # with NOWHERE, START and one to overwrite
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
        senders_by_layer: Likewise, as is `edges_by_layer`.
        odds: Each option's attention, as a multiple of that on its sender's option to stop.
        taken: The options whose edges a layer follows.
        edges: Those that are followed.
        state: The entity's state after an arrival; and until that is known, the weighted sum of its messages.
        sender_state: A sender's, and `normed` the same after the layer's transformation.
        load: Room to add up sizes by level.
    """

    latest: np.ndarray
    arrivals: np.ndarray
    arrivals_by_step: np.ndarray
    senders_by_layer: np.ndarray
    edges_by_layer: np.ndarray
    senders: np.ndarray
    options: np.ndarray
    odds: np.ndarray
    taken: np.ndarray
    edges: np.ndarray
    state: np.ndarray
    sender_state: np.ndarray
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
            edges_by_layer=np.zeros(sizes.depth + 1, np.uint32),
            senders=np.empty(sizes.senders, _SENDER),
            options=np.empty(sizes.options, _OPTION),
            odds=np.empty(sizes.options, np.float32),
            taken=np.empty(sizes.edges + 1, np.uint32),
            edges=np.empty(sizes.edges, _EDGE),
            state=aligned_zeros((sizes.arrivals,), row),
            sender_state=aligned_zeros((sizes.senders,), row),
            normed=aligned_zeros((sizes.senders,), row),
            load=np.empty(LEVELS + 1, np.int64),
        )
