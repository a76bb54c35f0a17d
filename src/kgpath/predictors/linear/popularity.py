"""What can be said of a candidate answer before looking at any path."""

import numpy as np

from kgpath.graph.derived import per_graph
from kgpath.graph.kinds import kinds_of
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Query
from kgpath.support.arrays import Floats, Ints, spans

FEATURES = ("log times an answer", "ever an answer", "log degree", "best kind", "mean kind", "is the query")


class PopularityFeatures:
    """Each entity's `FEATURES` as an answer to one edge type.

    A kind of entity is worth the share of the other entities of that kind that are answers.

    Attributes:
        count: How often each entity is an answer, `[entities]`.
        reflexive: Whether any entity is its own answer.
        table: The features, `[entities, 6]`.
    """

    def __init__(self, graph: KnowledgeGraph, edge_type: int, floor: float) -> None:
        self._degree, self._floor, size = graph.degree, floor, graph.num_entities
        asking, answers = graph.pairs(edge_type).T
        self.count, self.reflexive = np.bincount(answers, minlength=size), bool((asking == answers).any())
        kinds = kinds_of(graph)
        self._ptr, self._kinds, self._answer_kind = kinds.indptr, kinds.indices, edge_type ^ 1
        self._members = np.bincount(self._kinds, minlength=graph.num_edge_types)
        self._answering = np.bincount(kinds[np.unique(answers)].indices, minlength=graph.num_edge_types)
        self.table = self._rows(np.arange(size), NOTHING)

    def features(self, query: Query, entities: Ints) -> Floats:
        """The rows of `entities`, as they would be if the query's hidden answer had one edge fewer."""
        rows = self.table[entities] if query.hidden == NOTHING else self._rows(entities, query.hidden)
        rows[entities == query.entity, -1] = 1
        return rows

    def _rows(self, entities: Ints, hidden: int) -> Floats:
        is_hidden, answering = entities == hidden, self._answering.copy()
        count, degree = self.count[entities] - is_hidden, self._degree[entities] - is_hidden
        if hidden != NOTHING and self.count[hidden] == 1:
            answering[self._kinds[self._ptr[hidden] : self._ptr[hidden + 1]]] -= 1
        positions, owner = spans(self._ptr[entities], self._ptr[entities + 1])
        other = self._kinds[positions] != self._answer_kind
        kind, owner = self._kinds[positions[other]], owner[other]
        worth = (answering[kind] - (count > 0)[owner]) / (self._members[kind] + 1)
        fit = np.zeros(len(entities))
        np.maximum.at(fit, owner, worth)
        mean = np.bincount(owner, self._scaled(worth), len(fit)) / np.bincount(owner, minlength=len(fit)).clip(1)
        columns = [np.log1p(count), count > 0, np.log1p(degree) / 2, self._scaled(fit), mean, np.zeros(len(fit))]
        return np.stack(columns, axis=1).astype(np.float32)

    def _scaled(self, worth: np.ndarray) -> np.ndarray:
        """A share's log, moved to lie between 0 and 1."""
        return np.log1p(worth / self._floor) / np.log1p(1 / self._floor)


popularity_features = per_graph(PopularityFeatures)
