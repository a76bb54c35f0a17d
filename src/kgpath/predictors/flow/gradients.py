"""A batch's loss and gradient, by the kernels on a CPU or by the tensors on any device."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from kgpath.predictors.flow.backward import Slopes
from kgpath.predictors.flow.loss import Batch, Candidates, Objective, add_gradient
from kgpath.predictors.flow.search import Network
from kgpath.predictors.flow.spans import Spans
from kgpath.predictors.flow.trace import Budget, Trace
from kgpath.predictors.flow.weights import Weights, for_kernels
from kgpath.support.threads import side_by_side

SHARDS = 4
"""A batch is cut into this many parts whatever the number of threads, so that sums are always taken in one order."""


class _Shard:
    """One thread's scratch memory, with a gradient of its own."""

    def __init__(self, like: Weights[np.ndarray], objective: Objective, budget: Budget) -> None:
        ends = np.cumsum([table.size for table in like])
        self.flat = np.zeros(ends[-1], np.float32)
        parts = np.split(self.flat, ends[:-1])
        self.gradient = Weights(*(part.reshape(table.shape) for part, table in zip(parts, like, strict=True)))
        self._views = for_kernels(self.gradient)
        self._trace = Trace.empty(objective.known, self._views, budget)
        self._scratch = Slopes.of(self._trace), Candidates.of(self._trace, objective)

    def __call__(self, net: Network, objective: Objective, batch: Batch) -> float:
        self.flat.fill(0)
        return add_gradient(net, objective, batch, self._trace, *self._scratch, self._views)


class KernelGradients:
    """Searches in parallel over queries. It serves any graph whose edges are among `objective.known`."""

    def __init__(self, like: Weights[Tensor], objective: Objective, budget: Budget) -> None:
        self.objective, self.budget = objective, budget
        self._shards = [_Shard(as_arrays(like), objective, budget) for _ in range(SHARDS)]

    def __call__(self, weights: Weights[Tensor], graph: Spans, batch: Batch) -> tuple[float, Weights[Tensor]]:
        """The summed ranking loss, and the gradient of the whole loss. That is valid until the next call."""
        net = Network.of(graph, as_arrays(weights), self.budget)
        parts = np.array_split(np.arange(len(batch.entity)), SHARDS)
        calls = (
            partial(one, net, self.objective, batch.take(rows)) for one, rows in zip(self._shards, parts, strict=True)
        )
        loss, (first, *others) = sum(side_by_side(*calls)), self._shards
        for shard in others:
            first.flat += shard.flat
        return loss, Weights(*map(torch.from_numpy, first.gradient))


class TensorGradients:
    """The same by autograd, with every entity as a rival."""

    def __init__(self, objective: Objective, budget: Budget) -> None:
        self.objective, self.budget = objective, budget

    def __call__(self, weights: Weights[Tensor], graph: Spans, batch: Batch) -> tuple[float, Weights[Tensor]]:
        from kgpath.predictors.flow.network import TensorSpans, losses  # PyG takes seconds to import

        on_device = TensorSpans.of(graph, weights.degree.device)
        ranking, guiding = losses(weights, on_device, self.objective.known, self.budget, batch)
        total = ranking + self.objective.guidance * guiding
        return ranking.item(), Weights(*torch.autograd.grad(total, weights, materialize_grads=True))


def as_arrays(weights: Weights[Tensor]) -> Weights[np.ndarray]:
    return Weights(*(table.detach().cpu().numpy() for table in weights))
