"""Facts that go together: a fact and its mirror, its inverse in another relation, or its copy.

Whoever leaves one of them out of a graph leaves out the others too. So they are hidden together, or a model would
learn that a missing fact always has its mirror beside it.
"""

from typing import NamedTuple

import numpy as np

from kgpath.graph.derived import counted_once
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Floats, Ints, Mask, evenly

SAMPLE = 5000
"""The facts of a relation that are counted. That gives a share to within about 0.01."""

_USUALLY = 0.5
"""The share of one type's edges that must have an edge of the other beside them: a simple majority."""

_OFTEN = 0.2
"""The same the other way round. It admits `sonOf` beside `parentOf`, but not `leads` beside `worksFor`."""

FEWEST_SHARED = 5
"""Fewer pairs in common may be a coincidence. A round number, not tuned."""


class Companion(NamedTuple):
    """Another edge type that joins the same pairs, in the same direction.

    Attributes:
        implies: The share of its edges that have an edge of the first type beside them.
        implied: The share of the first type's edges that have one of its edges beside them.
    """

    edge_type: int
    implies: float
    implied: float


@counted_once
def companions(graph: KnowledgeGraph, edge_type: int, sample: int | None = SAMPLE) -> tuple[Companion, ...]:
    """The edge type's companions, the commonest first. A mirror has the type `edge_type ^ 1`."""
    pairs = sampled_pairs(graph, edge_type, sample)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]  # a loop is its own mirror
    types, shared = np.unique(graph.between(pairs)[0], return_counts=True)
    implied = shared / max(len(pairs), 1)
    implies = np.minimum(implied * graph.type_counts.edges[edge_type] / graph.type_counts.edges[types], 1)
    is_companion = (np.maximum(implies, implied) >= _USUALLY) & (np.minimum(implies, implied) >= _OFTEN)
    is_companion &= (types != edge_type) & (shared >= FEWEST_SHARED)
    found = [Companion(int(types[at]), float(implies[at]), float(implied[at])) for at in np.flatnonzero(is_companion)]
    return tuple(sorted(found, key=lambda companion: -companion.implied))


def sampled_pairs(graph: KnowledgeGraph, edge_type: int, sample: int | None = SAMPLE) -> Ints:
    """An even sample of the type's (head, tail) pairs, `[N, 2]`; or with no `sample`, all."""
    pairs = graph.pairs(edge_type, most_heads=sample)
    return evenly(pairs, sample or len(pairs))


def travel_together(graph: KnowledgeGraph, relation: int, sample: int | None = SAMPLE) -> float:
    """How often the relation's facts travel with their companions: 0 if they have none, and 1 if always."""
    shares = [max(companion.implies, companion.implied) for companion in companions(graph, 2 * relation, sample)]
    return max(shares, default=0.0)


def accompanied(graph: KnowledgeGraph, pairs: Ints, edge_types: tuple[int, ...]) -> Mask:
    """Which pairs `[N, 2]` are joined by an edge of one of the types, `[N]`. A loop is no companion of itself."""
    found = np.zeros(len(pairs), bool)
    for edge_type in edge_types:
        found |= graph.has(np.insert(pairs, 1, edge_type, axis=1))
    return found & (pairs[:, 0] != pairs[:, 1])


def hidden_together(graph: KnowledgeGraph, relation: int, held_out: Ints) -> float:
    """How often training should hide the relation's facts with their companions.

    That is as often as they travel together, unless the relation's `held_out` pairs `[N, 2]` have left their
    companions in the graph, as those of WN18RR have. Training then prepares for such questions.
    """
    types = tuple(companion.edge_type for companion in companions(graph, 2 * relation))
    if not types or not len(held_out):
        return travel_together(graph, relation)
    usual = accompanied(graph, sampled_pairs(graph, 2 * relation), types).mean()
    are_left = accompanied(graph, held_out, types).mean() > (1 - _USUALLY / 2) * usual
    return 0.0 if are_left else travel_together(graph, relation)


def hidden_together_by_relation(graph: KnowledgeGraph, held_out: Ints) -> Floats:
    """`hidden_together` for every relation, from held-out (head, relation, tail) rows, `[relations]`."""
    shares = np.zeros(len(graph.relations))
    for relation in np.flatnonzero(graph.type_counts.edges[::2] >= FEWEST_SHARED).tolist():
        if companions(graph, 2 * relation):
            shares[relation] = hidden_together(graph, relation, held_out[held_out[:, 1] == relation, ::2])
    return shares
