"""What training hands to a search, and what it gets back."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from kgpath.graph.spans import NOTHING

if TYPE_CHECKING:
    from torch import Tensor

    from kgpath.graph.knowledge_graph import KnowledgeGraph
    from kgpath.members.flow.computed import Computed
    from kgpath.members.flow.packing import PackedWeights

ANSWERS = 4
"""The most hidden answers that share one search, since a query with hundreds would outweigh the rest. Not tuned."""

NO_SCORE = -1e30
"""The score of what is no candidate. It is finite, since a softmax over nothing but -inf is not a number."""


class QueryBatch(NamedTuple):
    """B training queries.

    Attributes:
        answers: Each one's hidden answers, padded with `NOTHING`, `[B, ANSWERS]`.
        draws: Two uniform random numbers for each, which choose its negatives, `[B, 2]`.
    """

    entity: np.ndarray
    edge_type: np.ndarray
    answers: np.ndarray
    draws: np.ndarray

    @property
    def answered_types(self) -> np.ndarray:
        """The edge type of each answer that is no padding, row by row."""
        return np.repeat(self.edge_type, (self.answers != NOTHING).sum(1))

    def take(self, rows: np.ndarray) -> "QueryBatch":
        return QueryBatch(*(column[rows] for column in self))


class BatchScores(NamedTuple):
    """What a loss needs of B searches. Where `QueryBatch.answers` is padded, `answers` and `mass` mean nothing.

    Attributes:
        answers: The hidden answers' scores, `[B, ANSWERS]`.
        negatives: The scores of entities that are no known answer, padded with `NO_SCORE`, `[B, K]`. If they are a
            sample, each has its log importance weight added, so that their log-sum-exp is that of all.
        mass: What reached each answer, over all layers, `[B, ANSWERS]`.
    """

    answers: "Tensor"
    negatives: "Tensor"
    mass: "Tensor"


class Search(Protocol):
    """From the network's tables to scores, differentiably. The tables may come from any torch computation."""

    def __call__(
        self, weights: "PackedWeights[Tensor]", graph: "KnowledgeGraph", batch: QueryBatch, computed: "Computed"
    ) -> BatchScores: ...
