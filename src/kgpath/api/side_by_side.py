"""Two entities or relations that may be one, as the review page sets them side by side."""

from typing import Any

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.io.left_out import ROLES
from kgpath.numerics.arrays import Ints, Mask, among

_FACTS_SHOWN = 6
"""Of each of the two."""

_MOST_HEADS = 10_000
"""Of a relation, whose facts are looked through for some to show."""


def entity_facts(graph: KnowledgeGraph, entity: int, other: int) -> dict[str, Any]:
    """The entity's `degree`, and some of its `facts`, each `shared` if the other has it too.

    Facts between the two come first, and then those of a relation that both have, since they can be compared.
    """
    edges = graph.edges_of(entity)
    others = graph.edges_of(other)
    is_shared = among(edges[:, 1:], others[:, 1:])
    by_type = np.lexsort((~is_shared, edges[:, 1]))
    edges = edges[by_type]
    is_shared = is_shared[by_type]
    # One fact of each relation goes before a second of any.
    place_in_type = np.arange(len(edges)) - edges[:, 1].searchsorted(edges[:, 1])
    best_first = np.lexsort((~np.isin(edges[:, 1], others[:, 1]), place_in_type, edges[:, 2] != other))
    shown = np.sort(best_first[:_FACTS_SHOWN])
    return {"degree": len(edges), "facts": _rows(graph, edges[shown], is_shared[shown])}


def relation_facts(graph: KnowledgeGraph, edge_type: int, other: int) -> dict[str, Any]:
    """The same for a relation, as one of two edge types. Up to half of the facts are those that the other has too."""
    pairs = graph.pairs(edge_type, _MOST_HEADS)
    is_shared = graph.has(np.insert(pairs, 1, other, axis=1))
    shared = np.flatnonzero(is_shared)
    half = _FACTS_SHOWN // 2
    shown = np.concatenate([shared[:half], np.flatnonzero(~is_shared), shared[half:]])[:_FACTS_SHOWN]
    edges = np.insert(pairs[shown], 1, edge_type, axis=1)
    return {"degree": int(graph.type_counts.edges[edge_type]), "facts": _rows(graph, edges, is_shared[shown])}


def _rows(graph: KnowledgeGraph, edges: Ints, is_shared: Mask) -> list[dict[str, Any]]:
    return [
        {**dict(zip(ROLES, graph.fact_names(*edge), strict=True)), "shared": shared}
        for edge, shared in zip(edges.tolist(), is_shared.tolist(), strict=True)
    ]
