"""A batch's loss and gradient, by the kernels on a CPU."""

from functools import partial

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.spans import Spans
from kgpath.members.flow.backward import Slopes
from kgpath.members.flow.loss import Batch, Objective, Rivals, add_gradient
from kgpath.members.flow.search import Network
from kgpath.members.flow.trace import Budget, Trace
from kgpath.members.flow.weights import Weights, for_kernels, views
from kgpath.parallel.threads import side_by_side

Shares = list[tuple[float, np.ndarray]]
"""Each shard's ranking loss, and its gradient in one piece."""


class _Shard:
    """One thread's scratch memory, with a gradient of its own."""

    def __init__(self, like: Weights[np.ndarray], objective: Objective, budget: Budget) -> None:
        self.flat = np.zeros(sum(table.size for table in like), np.float32)
        self._views = for_kernels(Weights(**views(self.flat, like._asdict())))
        self._trace = Trace.empty(objective.known, self._views, budget)
        self._scratch = Slopes.of(self._trace), Rivals.of(self._trace, objective)

    def __call__(self, net: Network, objective: Objective, batch: Batch) -> tuple[float, np.ndarray]:
        self.flat.fill(0)
        return add_gradient(net, objective, batch, self._trace, *self._scratch, self._views), self.flat


class KernelGradients:
    """Searches in parallel over queries. It serves any graph whose edges are among `objective.known`.

    A batch is cut into `shards` whatever the number of threads, so that sums are always taken in one order.
    """

    def __init__(self, objective: Objective, budget: Budget, shards: int = 4) -> None:
        self.objective, self.budget, self.shards = objective, budget, shards
        self._shards: list[_Shard] = []

    def __call__(
        self, weights: Weights[np.ndarray], graph: KnowledgeGraph, batch: Batch
    ) -> tuple[float, Weights[np.ndarray]]:
        """The summed ranking loss, and the gradient of the whole loss. That is valid until the next call."""
        losses, (total, *others) = zip(*self.by_shard(weights, graph.spans, graph.passable, batch), strict=True)
        for other in others:
            total += other
        return sum(losses), Weights(**views(total, weights._asdict()))

    def by_shard(self, weights: Weights[np.ndarray], spans: Spans, passable: np.ndarray, batch: Batch) -> Shares:
        return self.some_shards(weights, spans, passable, batch, slice(None))

    def some_shards(
        self, weights: Weights[np.ndarray], spans: Spans, passable: np.ndarray, batch: Batch, some: slice
    ) -> Shares:
        net = Network.of(spans, passable, weights, self.budget)
        parts = [batch.take(rows) for rows in np.array_split(np.arange(len(batch.entity)), self.shards)[some]]
        self._shards = self._shards or [_Shard(weights, self.objective, self.budget) for _ in parts]
        calls = (partial(shard, net, self.objective, part) for shard, part in zip(self._shards, parts, strict=True))
        return side_by_side(*calls)
