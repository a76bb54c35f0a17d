"""Which relations are worth asking about a pair of entities.

Asking every relation would take a search each. But their cardinality models tell cheaply whether the head lacks such
an answer, and whether the tail could be one. Only the relations that fit best are asked.
"""

from collections.abc import Sequence

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.numerics.arrays import Floats, Ints
from kgpath.probability.cardinality import Cardinality

RELATIONS_ASKED = 8
"""The fewest that are asked about a pair, counting a relation once for each direction. A round number."""


def pair_log_rates(graph: KnowledgeGraph, models: Sequence[Cardinality], pairs: Ints) -> Floats:
    """The log rate at which a relation would lack each pair `[N, 2]` if its heads and tails met at random, `[N]`.

    An entity's ratio is the number of answers that it lacks, up to a factor for the share that is missing. Over all
    entities those add up to about the relation's facts, so the rate is ratio(head) * ratio(tail) / facts.
    """
    forwards, backwards = models
    head_ratios = forwards.log_ratio(graph, Queries.of(pairs[:, 0], forwards.edge_type))
    tail_ratios = backwards.log_ratio(graph, Queries.of(pairs[:, 1], backwards.edge_type))
    log_rates = head_ratios + tail_ratios - np.log(max(graph.type_counts.edges[forwards.edge_type], 1))
    return np.where(graph.degree[pairs].all(1), log_rates, -np.inf)
