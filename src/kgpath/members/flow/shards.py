"""Running the fused search's two passes over the shards of a batch, on threads."""

from functools import partial

import numpy as np

from kgpath.graph.spans import Spans
from kgpath.members.flow.backward import TraceGradient, batch_backward
from kgpath.members.flow.batch import ANSWERS, QueryBatch
from kgpath.members.flow.forward import NegativePool, batch_forward
from kgpath.members.flow.search import Network
from kgpath.members.flow.tape import Tape
from kgpath.members.flow.trace import Budget, Trace, TraceSizes
from kgpath.members.flow.weights import Weights, for_kernels, views_like
from kgpath.parallel.threads import side_by_side

ShardScores = tuple[np.ndarray, np.ndarray]
"""The scores `[B, ANSWERS + K]` and the mass `[B, ANSWERS]` of a shard's queries, or their gradients."""


class Shards:
    """Searches any graph whose edges are among the `known` facts. `backward` belongs to the last `forward`."""

    def __init__(self, known: Spans, budget: Budget, negatives: int) -> None:
        self.known = known
        self.budget = budget
        self.negatives = negatives
        self._shards: list[_Shard] = []

    def forward(
        self, weights: Weights[np.ndarray], spans: Spans, passable: np.ndarray, batches: list[QueryBatch]
    ) -> list[ShardScores]:
        net = Network.of(spans, passable, weights, self.budget)
        if not self._shards:
            self._shards = [_Shard(weights, self.known, self.budget, self.negatives) for _ in batches]
        pairs = zip(self._shards, batches, strict=True)
        return side_by_side(*(partial(shard.forward, net, batch) for shard, batch in pairs))

    def backward(self, gradients: list[ShardScores]) -> list[np.ndarray]:
        """Each shard's gradient of all the tables, in one flat array that is valid until the next call."""
        pairs = zip(self._shards, gradients, strict=True)
        return side_by_side(*(partial(shard.backward, *gradient) for shard, gradient in pairs))


class _Shard:
    """The memory in which one thread works, and what its last forward pass left for the backward pass."""

    def __init__(self, weights: Weights[np.ndarray], known: Spans, budget: Budget, negatives: int) -> None:
        self._known = known
        self._negatives = negatives
        self._flat_gradient = np.zeros(sum(table.size for table in weights), np.float32)
        self._d_weights = for_kernels(views_like(weights, self._flat_gradient))
        self._row = self._d_weights.degree.dtype
        self._most = TraceSizes.largest(known, len(weights.transform), budget)
        self._pool = NegativePool.empty(self._most)
        self._d_trace = TraceGradient.empty(self._most, self._row)
        self._room = self._most
        self._memory = Trace.sized(self._room, self._row)

    def forward(self, net: Network, batch: QueryBatch) -> ShardScores:
        queries = len(batch.entity)
        scores = np.zeros((queries, ANSWERS + min(self._negatives, self._most.entities)), np.float32)
        mass = np.zeros((queries, ANSWERS), np.float32)
        while True:
            tape = Tape.empty(self._memory, self._most, *scores.shape)
            if batch_forward(net, self._known, batch, self._negatives, self._pool, tape, scores, mass):
                self._last_forward = net, batch, tape
                return scores, mass
            self._room = self._room.doubled()
            self._memory = Trace.sized(self._room, self._row)

    def backward(self, d_scores: np.ndarray, d_mass: np.ndarray) -> np.ndarray:
        self._flat_gradient.fill(0)
        batch_backward(*self._last_forward, d_scores, d_mass, self._d_trace, self._d_weights)
        return self._flat_gradient
