"""Whether the facts that a graph lacks join entities that have another fact, as its stored facts do."""

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph, with_inverses
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Ints, evenly

_KEPT_APART = 0.1
"""Validation facts count as kept apart if their pairs have other facts below this share of the usual. Not tuned."""

_SAMPLED_EDGES = 5000
"""From how many edges those shares are estimated. A round number, not tuned."""


def linked_log_ratio(data: TrainingData) -> float:
    """log(how often a validation fact's pair has another fact / how often a stored fact's has).

    It is 0 unless the data's own split keeps such pairs out of its validation facts, as that of FB15k-237 does.
    """
    graph = data.graph
    if not data.has_own_validation or not len(data.valid):
        return 0.0
    valid = evenly(with_inverses(data.valid), _SAMPLED_EDGES)
    edges = graph.spans.triples(np.unique(np.linspace(0, graph.num_edges - 1, _SAMPLED_EDGES, dtype=np.int64)))
    found = _count_linked(graph, valid)
    expected = _count_linked(graph, edges) / len(edges) * len(valid)
    ratio = (found + 1) / (expected + 1)  # so that finding none says nothing where few were expected
    return float(np.log(ratio)) if ratio < _KEPT_APART else 0.0


def _count_linked(graph: KnowledgeGraph, triples: Ints) -> int:
    """How many of them have a pair with another fact in the graph."""
    edge_type, pair = graph.between(triples[:, ::2])
    is_loop = triples[pair, 0] == triples[pair, 2]
    is_itself = (edge_type == triples[pair, 1]) | (is_loop & (edge_type == triples[pair, 1] ^ 1))
    return len(np.unique(pair[~is_itself]))
