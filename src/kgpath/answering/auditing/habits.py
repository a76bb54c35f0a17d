"""What a relation's facts are usually like, counted once in the whole graph."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.companions import accompanied, sampled_pairs
from kgpath.graph.derived import counted_once
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Floats, Ints
from kgpath.probability.cardinality import CardinalityModel

_FEWEST_FACTS = 30
"""A smaller relation has no cardinality models of its own. A round number."""

_CARDINALITY_SAMPLE = 2500
"""Of each group that the regression tells apart. A round number."""

_OFTEN_MIRRORED = 0.1
"""A relation with a higher share of mirrored facts has no wrong way round. Mistakes alone would mirror fewer."""


class Habits(NamedTuple):
    """Of one relation.

    Attributes:
        cardinality_models: For a head's tails and for a tail's heads, fitted to this graph; or none.
        accompanied: The share of its facts that have a companion, or 0 if it has none.
        lone_ends: The shares of its facts whose tail, and whose head, has no other fact, `[2]`.
        lone_entities: The number of the graph's entities that have one fact, and at least 1.
        linking_types: The K edge types that join any of its pairs, ascending.
        linked_facts: How many of its facts each of those joins, `[K]`.
    """

    cardinality_models: tuple[CardinalityModel, ...]
    accompanied: float
    goes_both_ways: bool
    lone_ends: Floats
    lone_entities: int
    linking_types: Ints
    linked_facts: Floats

    @property
    def implied_rate(self) -> float:
        """The rate of a fact whose companion is stored."""
        return self.accompanied / (1 - self.accompanied)


@counted_once
def habits_of(graph: KnowledgeGraph, edge_type: int, implying: tuple[int, ...], is_fitted: bool) -> Habits:
    """With `is_fitted`, the run has cardinality models of the relation's own already."""
    pairs = sampled_pairs(graph, edge_type)
    has_companion = accompanied(graph, pairs, implying)
    is_lone = graph.degree[pairs[:, ::-1]] <= 1 + has_companion[:, None]
    linking_types, linked = np.unique(graph.between(pairs)[0], return_counts=True)
    return Habits(
        cardinality_models=_fitted(graph, edge_type, implying) if len(pairs) >= _FEWEST_FACTS and not is_fitted else (),
        accompanied=has_companion.sum() / (len(pairs) + 1),
        goes_both_ways=accompanied(graph, pairs, (edge_type ^ 1,)).sum() > _OFTEN_MIRRORED * len(pairs),
        lone_ends=(is_lone.sum(0) + 0.5) / (len(pairs) + 1),
        lone_entities=_lone_entities(graph),
        linking_types=linking_types,
        linked_facts=linked * graph.type_counts.edges[edge_type] / max(len(pairs), 1),
    )


def _fitted(graph: KnowledgeGraph, edge_type: int, implying: tuple[int, ...]) -> tuple[CardinalityModel, ...]:
    return tuple(
        CardinalityModel.fit(graph, edge_type ^ side, tuple(other ^ side for other in implying), _CARDINALITY_SAMPLE, 0)
        for side in (0, 1)
    )


@counted_once
def _lone_entities(graph: KnowledgeGraph) -> int:
    return max(int((graph.degree == 1).sum()), 1)
