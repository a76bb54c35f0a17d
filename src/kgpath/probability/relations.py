"""Which relations are worth asking about a pair of entities.

Asking every relation would take a search each. But their cardinality models tell cheaply whether the head lacks such
an answer, and whether the tail could be one. Only the relations that fit best are asked.
"""

from collections.abc import Sequence

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.numerics.arrays import Floats, Ints
from kgpath.probability.cardinality import CardinalityModel

RELATIONS_ASKED = 8
"""The fewest relations that are asked about a pair. A round number."""


def pair_log_rates(graph: KnowledgeGraph, models: Sequence[CardinalityModel], pairs: Ints) -> Floats:
    """The log rate at which a relation would lack each pair `[N, 2]` if its heads and tails met at random, `[N]`.

    That is ratio(head) * ratio(tail) / facts, since over all entities a relation's ratios add up to about its facts.
    """
    for_tails, for_heads = models
    of_heads = for_tails.log_ratio(graph, Queries.of(pairs[:, 0], for_tails.edge_type))
    of_tails = for_heads.log_ratio(graph, Queries.of(pairs[:, 1], for_heads.edge_type))
    log_rates = of_heads + of_tails - np.log(max(graph.type_counts.edges[for_tails.edge_type], 1))
    return np.where(graph.degree[pairs].all(1), log_rates, -np.inf)
