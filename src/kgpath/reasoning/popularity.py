"""What can be said of a candidate answer before looking at any path."""

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.reasoning.search import Query
from kgpath.support.arrays import Floats, Ints

FEATURES = ("log times an answer", "ever an answer", "log degree", "best kind", "mean kind", "is the query")
_FLOOR = 1e-3


class Popularity:
    """Each entity's `FEATURES` as an answer to one edge type.

    An entity's kinds are the types of its other edges. A kind is worth the share of the other entities of
    that kind that are answers, which tells a city from a person in a graph without types.

    Attributes:
        count: How often each entity is an answer, `[entities]`.
        reflexive: Whether any entity is its own answer.
        fit: The worth of each entity's best kind, from 0 to 1, `[entities]`.
        table: The features, `[entities, 6]`.
    """

    def __init__(self, graph: KnowledgeGraph, edge_type: int) -> None:
        self.graph, size = graph, graph.num_entities
        asking, answers = graph.pairs(edge_type).T
        self.count, self.reflexive = np.bincount(answers, minlength=size), bool((asking == answers).any())
        first = (np.diff(graph.slot, prepend=-1) > 0) & (graph.edge_type != edge_type ^ 1)
        entity, kind = graph.head[first], graph.edge_type[first]
        is_answer = self.count[entity] > 0
        worth = (np.bincount(kind, is_answer)[kind] - is_answer) / (np.bincount(kind)[kind] + 1)
        self.fit = np.zeros(size)
        np.maximum.at(self.fit, entity, worth)
        mean = np.bincount(entity, _scaled(worth), size) / np.bincount(entity, minlength=size).clip(1)
        columns = [*_counts(self.count, graph.degree), _scaled(self.fit), mean, np.zeros(size)]
        self.table = np.stack(columns, axis=1).astype(np.float32)

    def features(self, query: Query, entities: Ints) -> Floats:
        """The rows of `entities`, as they would be without the query's hidden edge."""
        rows = self.table[entities]
        rows[entities == query.entity, -1] = 1
        if query.hidden >= 0:
            rows[entities == query.hidden, :3] = _counts(
                self.count[query.hidden] - 1, self.graph.degree[query.hidden] - 1
            )
        return rows


def _counts(count: np.ndarray, degree: np.ndarray) -> list[np.ndarray]:
    return [np.log1p(count), count > 0, np.log1p(degree) / 2]


def _scaled(worth: np.ndarray) -> np.ndarray:
    """A share's log, moved to lie between 0 and 1."""
    return np.log1p(worth / _FLOOR) / np.log1p(1 / _FLOOR)
