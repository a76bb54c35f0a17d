"""Which relations join two entities.

Asking every relation would take a search each. But their `Gaps` tell cheaply whether the head lacks such an answer,
and whether the tail could be one. Only the relations that fit best are asked.
"""

from collections.abc import Sequence

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.numerics.arrays import Floats, Ints
from kgpath.probability.gaps import Gaps

ASKED = 8
"""The fewest relations that are asked about a pair."""


def fit_of_pairs(graph: KnowledgeGraph, gaps: Sequence[Gaps], pairs: Ints) -> Floats:
    """The log rate at which a relation would lack each pair `[N, 2]` if its heads and tails met at random, `[N]`."""
    tails, heads = (one.log_ratio(graph, Queries.of(pairs[:, side], one.edge_type)) for side, one in enumerate(gaps))
    # Over all entities, the ratios of a relation add up to about its facts.
    fit = tails + heads - np.log(max(graph.census.edges[gaps[0].edge_type], 1))
    return np.where(graph.degree[pairs].all(1), fit, -np.inf)
