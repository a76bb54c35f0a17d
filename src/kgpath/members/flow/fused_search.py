"""The fused search as one torch operation: from the tables to scores, and back to the tables' gradients."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.members.flow.batch import ANSWERS, BatchScores, QueryBatch
from kgpath.members.flow.computed import Computed
from kgpath.members.flow.packing import PackedWeights
from kgpath.members.flow.shards import Shards


class FusedSearch:
    """A `Search` by the Numba kernels, on the CPU. It keeps the traces of its last call only.

    A batch is cut into `shard_count` shards however many threads or processes work on them, and their gradients are
    added in one order. So the result does not depend on how the work is shared.
    """

    def __init__(self, shards: Shards, shard_count: int) -> None:
        self.shards = shards
        self.shard_count = shard_count
        self.calls = 0

    def __call__(
        self, weights: PackedWeights[Tensor], graph: KnowledgeGraph, batch: QueryBatch, computed: Computed
    ) -> BatchScores:
        self.calls += 1
        tables = *weights, torch.as_tensor(computed.own), torch.as_tensor(computed.by_row)
        return BatchScores(*_SearchFunction.apply(self, graph, batch, computed, *tables))


class _SearchFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, search: FusedSearch, graph: KnowledgeGraph, batch: QueryBatch, computed: Computed, *tables: Tensor
    ) -> tuple[Tensor, ...]:
        context.search = search
        context.call = search.calls
        context.rows = np.array_split(np.arange(len(batch.entity)), search.shard_count)
        by_type, common, own, by_row = (table.detach().numpy() for table in tables)
        computed = computed._replace(own=own, by_row=by_row)
        is_trained = any(context.needs_input_grad[-2:])
        batches = [(batch.take(rows), computed.take(rows), is_trained) for rows in context.rows]
        by_shard = search.shards.forward(PackedWeights(by_type, common), graph.spans, graph.passable, batches)
        scores, mass = map(np.concatenate, zip(*by_shard, strict=True))
        return tuple(map(torch.from_numpy, (scores[:, :ANSWERS], scores[:, ANSWERS:], mass)))

    @staticmethod
    def backward(context: Any, d_answers: Tensor, d_negatives: Tensor, d_mass: Tensor) -> tuple[Tensor | None, ...]:
        if context.call != context.search.calls:
            raise RuntimeError("A later search has overwritten this one's traces. Call backward before the next.")
        d_scores = np.concatenate([d_answers.numpy(), d_negatives.numpy()], axis=1)
        by_shard = [(d_scores[rows], d_mass.numpy()[rows]) for rows in context.rows]
        by_table = zip(*context.search.shards.backward(by_shard), strict=True)
        pairs = zip(by_table, context.needs_input_grad[-4:], strict=True)
        return None, None, None, None, *(_sum_in_order(arrays) if is_needed else None for arrays, is_needed in pairs)


def _sum_in_order(arrays: Sequence[np.ndarray]) -> Tensor:
    total = arrays[0].copy()
    for array in arrays[1:]:
        total += array
    return torch.from_numpy(total)
