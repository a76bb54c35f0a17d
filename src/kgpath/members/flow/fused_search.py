"""The fused search as one torch operation: from the tables to scores, and back to the tables' gradients."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.members.flow.batch import ANSWERS, BatchScores, QueryBatch
from kgpath.members.flow.shards import Shards
from kgpath.members.flow.weights import Weights, views_like


class FusedSearch:
    """A `Search` by the Numba kernels, on the CPU. It keeps the traces of its last call only.

    A batch is cut into `shard_count` shards however many threads or processes work on them, and their gradients are
    added in one order. So the result does not depend on how the work is shared.
    """

    def __init__(self, shards: Shards, shard_count: int) -> None:
        self.shards = shards
        self.shard_count = shard_count
        self.calls = 0

    def __call__(self, weights: Weights[Tensor], graph: KnowledgeGraph, batch: QueryBatch) -> BatchScores:
        self.calls += 1
        scores, mass = _SearchFunction.apply(self, graph, batch, *weights)
        answers, negatives = scores.split([ANSWERS, scores.shape[1] - ANSWERS], dim=1)
        return BatchScores(answers, negatives, mass)


class _SearchFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, search: FusedSearch, graph: KnowledgeGraph, batch: QueryBatch, *tables: Tensor
    ) -> tuple[Tensor, Tensor]:
        context.search = search
        context.call = search.calls
        context.weights = Weights(*(np.ascontiguousarray(table.detach().numpy()) for table in tables))
        context.rows = np.array_split(np.arange(len(batch.entity)), search.shard_count)
        batches = [batch.take(rows) for rows in context.rows]
        scores, mass = zip(*search.shards.forward(context.weights, graph.spans, graph.passable, batches), strict=True)
        return torch.from_numpy(np.concatenate(scores)), torch.from_numpy(np.concatenate(mass))

    @staticmethod
    def backward(context: Any, d_scores: Tensor, d_mass: Tensor) -> tuple[Tensor | None, ...]:
        if context.call != context.search.calls:
            raise RuntimeError("A later search has overwritten this one's traces. Call backward before the next.")
        by_shard = [(d_scores.numpy()[rows], d_mass.numpy()[rows]) for rows in context.rows]
        first, *others = context.search.shards.backward(by_shard)
        total = first.copy()
        for gradient in others:
            total += gradient
        return None, None, None, *map(torch.from_numpy, views_like(context.weights, total))
