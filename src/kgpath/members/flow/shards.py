"""Running the fused search's two passes over the shards of a batch, on threads."""

from functools import partial

import numpy as np

from kgpath.graph.spans import Spans
from kgpath.members.flow.backward import TraceGradient, batch_backward
from kgpath.members.flow.batch import ANSWERS, QueryBatch
from kgpath.members.flow.computed import Computed, Lookup
from kgpath.members.flow.forward import NegativePool, batch_forward
from kgpath.members.flow.network import Network
from kgpath.members.flow.packing import PackedWeights, unpacked
from kgpath.members.flow.signatures import fill_signatures
from kgpath.members.flow.tape import Tape
from kgpath.members.flow.trace import Budget, Trace, TraceSizes
from kgpath.members.flow.weights import for_kernels
from kgpath.numerics.alignment import aligned_zeros
from kgpath.parallel.threads import side_by_side

ShardQueries = tuple[QueryBatch, Computed, bool]
"""A shard's queries, what is computed for them, and whether the gradient of that is wanted."""

ShardGradient = tuple[np.ndarray, ...]
"""That of the two `PackedWeights`, and then of `Computed.own` and `Computed.by_row`."""

ShardScores = tuple[np.ndarray, np.ndarray]
"""The scores `[B, ANSWERS + K]` and the mass `[B, ANSWERS]` of a shard's queries, or their gradients."""


class Shards:
    """Searches any graph whose edges are among the `known` facts. `backward` belongs to the last `forward`."""

    def __init__(self, known: Spans, budget: Budget, negatives: int) -> None:
        self._known = known
        self._budget = budget
        self._negatives = negatives
        self._shards: list[_Shard] = []
        self._net: Network | None = None

    def forward(
        self, weights: PackedWeights[np.ndarray], spans: Spans, passable: np.ndarray, batches: list[ShardQueries]
    ) -> list[ShardScores]:
        if self._net is None:
            # Copying new weights into the same memory is faster than making the kernels' views of them.
            self._weights = _zeros_like(weights)
            self._net = Network.of(spans, passable, unpacked(self._weights), self._budget)
            self._shards = [_Shard(weights, self._known, self._budget, self._negatives) for _ in batches]
        for kept, new in zip(self._weights, weights, strict=True):
            np.copyto(kept, new)
        net = self._net._replace(spans=spans, passable=passable)
        fill_signatures(spans, net.w, net.signatures)
        pairs = zip(self._shards, batches, strict=True)
        return side_by_side(*(partial(shard.forward, net, *batch) for shard, batch in pairs))

    def backward(self, gradients: list[ShardScores]) -> list[ShardGradient]:
        """Each shard's gradient, which is valid until the next call."""
        pairs = zip(self._shards, gradients, strict=True)
        return side_by_side(*(partial(shard.backward, *gradient) for shard, gradient in pairs))


class _Shard:
    """The memory in which one thread works, and what its last forward pass left for the backward pass."""

    def __init__(self, weights: PackedWeights[np.ndarray], known: Spans, budget: Budget, negatives: int) -> None:
        self._known = known
        self._negatives = negatives
        self._gradient = _zeros_like(weights)
        self._d_weights = for_kernels(unpacked(self._gradient))
        self._row = self._d_weights.degree.dtype
        self._most = TraceSizes.largest(known, len(self._d_weights.transform), budget)
        self._pool = NegativePool.empty(self._most)
        self._lookup = Lookup.empty(len(self._d_weights.signature), self._most.entities)
        self._d_lookup = Lookup.empty(len(self._d_weights.signature), self._most.entities)
        self._d_trace = TraceGradient.empty(self._most, self._row)
        self._room = self._most
        self._memory = Trace.sized(self._room, self._row)

    def forward(self, net: Network, batch: QueryBatch, computed: Computed, is_trained: bool) -> ShardScores:
        asked = batch, computed.for_kernels(), self._lookup
        queries = len(batch.entity)
        self._trained = computed if is_trained else Computed.zero(self._most.depth, computed.own.shape[2], queries)
        scores = np.zeros((queries, ANSWERS + min(self._negatives, self._most.entities)), np.float32)
        mass = np.zeros((queries, ANSWERS), np.float32)
        while True:
            tape = Tape.empty(self._memory, self._most, *scores.shape)
            if batch_forward(net, self._known, *asked, self._negatives, self._pool, tape, scores, mass):
                self._last_forward = net, *asked, tape
                return scores, mass
            self._room = self._room.doubled()
            self._memory = Trace.sized(self._room, self._row)

    def backward(self, d_scores: np.ndarray, d_mass: np.ndarray) -> ShardGradient:
        for tables in self._gradient:
            tables.fill(0)
        d_own = np.zeros_like(self._trained.own)
        d_by_row = np.zeros_like(self._trained.by_row)
        d_computed = self._trained._replace(own=d_own, by_row=d_by_row).for_kernels()
        d_tables = self._d_weights, d_computed, self._d_lookup
        batch_backward(*self._last_forward, d_scores, d_mass, self._d_trace, *d_tables)
        return *self._gradient, d_own, d_by_row


def _zeros_like(weights: PackedWeights[np.ndarray]) -> PackedWeights[np.ndarray]:
    return PackedWeights(*(aligned_zeros(stack.shape) for stack in weights))
