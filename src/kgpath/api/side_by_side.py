"""Two entities or relations that may be one, as the review page sets them side by side."""

from typing import Any

import numpy as np

from kgpath.answering.fact_dates import dates_of
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.timeline import Timeline
from kgpath.io.left_out import ROLES
from kgpath.numerics.arrays import Ints, Mask, among

_FACTS_SHOWN = 6
"""Of each of the two."""

_MOST_HEADS = 10_000
"""Of a relation, whose facts are looked through for some to show."""


def entity_facts(graph: KnowledgeGraph, timeline: Timeline | None, entity: int, other: int) -> dict[str, Any]:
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
    return {"degree": len(edges), "facts": _rows(graph, timeline, edges[shown], is_shared[shown])}


def relation_facts(graph: KnowledgeGraph, timeline: Timeline | None, edge_type: int, other: int) -> dict[str, Any]:
    """The same for a relation, as one of two edge types. Up to half of the facts are those that the other has too."""
    pairs = graph.pairs(edge_type, _MOST_HEADS)
    is_shared = graph.has(np.insert(pairs, 1, other, axis=1))
    shared = np.flatnonzero(is_shared)
    half = _FACTS_SHOWN // 2
    shown = np.concatenate([shared[:half], np.flatnonzero(~is_shared), shared[half:]])[:_FACTS_SHOWN]
    edges = np.insert(pairs[shown], 1, edge_type, axis=1)
    return {"degree": int(graph.type_counts.edges[edge_type]), "facts": _rows(graph, timeline, edges, is_shared[shown])}


def fact_rows(graph: KnowledgeGraph, edges: Ints, timeline: Timeline | None) -> list[dict[str, Any]]:
    """The stored fact behind each edge `[N, 3]`, by its names, and with its `dates` if it has any."""
    triples = np.where(edges[:, [1]] & 1, edges[:, ::-1], edges) >> [0, 1, 0]
    return [
        dict(zip(ROLES, graph.fact_names(*edge), strict=True)) | ({"dates": dates} if dates else {})
        for edge, dates in zip(edges.tolist(), dates_of(timeline, triples), strict=True)
    ]


def _rows(graph: KnowledgeGraph, timeline: Timeline | None, edges: Ints, is_shared: Mask) -> list[dict[str, Any]]:
    rows = fact_rows(graph, edges, timeline)
    return [row | {"shared": shared} for row, shared in zip(rows, is_shared.tolist(), strict=True)]
