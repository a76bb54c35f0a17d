"""Which relations join two entities.

Asking every relation would take a search each. But their `Gaps` tell cheaply whether the head lacks such an answer,
and whether the tail could be one. Only the relations that fit best are asked.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.predictors.gaps import Gaps
from kgpath.support.arrays import Floats, Ints

ASKED = 8
"""The fewest relations that are asked about a pair."""


def fit_of_pairs(graph: KnowledgeGraph, gaps: Sequence[Gaps], pairs: Ints) -> Floats:
    """The log rate at which a relation would lack each pair `[N, 2]` if its heads and tails met at random, `[N]`."""
    tails, heads = gaps
    return tails.of_all(graph)[pairs[:, 0]] + heads.of_all(graph)[pairs[:, 1]] - _log_total(graph, heads)


@per_graph
def _log_total(graph: KnowledgeGraph, gaps: Gaps) -> float:
    return float(logsumexp(gaps.of_all(graph)[graph.connected].astype(np.float64)))
