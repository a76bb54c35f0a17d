"""Scoring given pairs with models that score all answers of a query."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.reasoning.search import NOTHING, Query
from kgpath.support.arrays import Ints, among


class Grouped(NamedTuple):
    """The queries that cover some pairs, and for each the positions of its pairs."""

    queries: list[Query]
    members: list[Ints]


def group_pairs(graph: KnowledgeGraph, edge_type: int, pairs: Ints) -> Grouped:
    """Group (entity, answer) pairs `[N, 2]` by entity.

    A pair that is already an edge gets a query of its own with that edge hidden, so it is scored like any other.
    """
    if not len(pairs):
        return Grouped([], [])
    entities = np.unique(pairs[:, 0])
    answers, owner = graph.answers(entities, edge_type)
    hidden = np.where(among(pairs, np.stack([entities[owner], answers], axis=1)), pairs[:, 1], NOTHING)
    keys, group = np.unique(np.stack([pairs[:, 0], hidden], axis=1), axis=0, return_inverse=True)
    members = np.split(np.argsort(group.ravel(), kind="stable"), np.bincount(group.ravel()).cumsum()[:-1])
    return Grouped([Query(entity, edge_type, hidden) for entity, hidden in keys.tolist()], members)
