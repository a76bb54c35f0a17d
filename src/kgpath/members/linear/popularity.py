"""What can be said of a candidate answer before looking at any path."""

import numpy as np

from kgpath.graph.candidates import typical
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Query
from kgpath.graph.spans import Spans, edges_of, find_span, size_of
from kgpath.numerics.arrays import Floats, Ints
from kgpath.numerics.kernels import kernel

FEATURES = ("log times an answer", "ever an answer", "log degree", "best kind", "mean kind", "is the query")


_SAMPLED_ANSWERS = 2048


class PopularityFeatures:
    """Each entity's `FEATURES` as an answer to one edge type.

    An entity's kinds are the types of its edges, which tell a city from a person in a graph without types. A kind
    is worth the share of the other entities of that kind that are answers.

    Attributes:
        table: The features of every entity, `[entities, 6]`; or if `sampled`, of some typical ones.
    """

    def __init__(self, graph: KnowledgeGraph, edge_type: int, floor: float, sampled: bool = False) -> None:
        self._spans, self._floor, self._answer_kind = graph.spans, floor, int(edge_type) ^ 1
        self._members = np.diff(graph.census.first)
        answers = graph.heads_of(self._answer_kind, _SAMPLED_ANSWERS if sampled else None)
        answering = np.bincount(self._kinds(answers), minlength=graph.num_edge_types)
        self._answering = np.minimum(answering * self._members[self._answer_kind] / max(len(answers), 1), self._members)
        self._worth = self._scaled(self._answering)
        self.table = self._rows(typical(graph) if sampled else np.arange(graph.num_entities), NOTHING, self._worth)

    def features(self, query: Query, entities: Ints) -> Floats:
        """The rows of `entities`, as they would be if the query's hidden answer had one edge fewer."""
        worth, hidden = self._worth, np.array([query.hidden])
        if query.hidden != NOTHING and self._spans.sizes(self._spans.find(hidden, self._answer_kind)) == 1:
            worth = self._scaled(self._answering - np.bincount(self._kinds(hidden), minlength=len(self._answering)))
        rows = self._rows(entities, int(query.hidden), worth)
        rows[entities == query.entity, -1] = 1
        return rows

    def _kinds(self, entities: Ints) -> np.ndarray:
        return self._spans.edge_type[self._spans.owned(entities)[0]]

    def _scaled(self, answering: Floats) -> Floats:
        """The log of each kind's worth, moved to lie between 0 and 1: for an entity that is no answer, and for one."""
        worth = np.maximum(answering - [[0], [1]], 0) / (self._members + 1)
        return np.log1p(worth / self._floor) / np.log1p(1 / self._floor)

    def _rows(self, entities: Ints, hidden: int, worth: Floats) -> Floats:
        rows = np.zeros((len(entities), len(FEATURES)), np.float32)
        _fill(self._spans, np.ascontiguousarray(entities, np.int64), self._answer_kind, hidden, worth, rows)
        return rows


popularity_features = per_graph(PopularityFeatures)


@kernel
def _fill(spans: Spans, entities: Ints, answer_kind: int, hidden: int, worth: Floats, rows: Floats) -> None:
    for row in range(len(entities)):
        entity = entities[row]
        own, (start, stop) = find_span(spans, entity, answer_kind), edges_of(spans, entity)
        count = max((0 if own == NOTHING else size_of(spans, own)) - (entity == hidden), 0)
        best, total, kinds = 0.0, 0.0, 0
        for span in range(np.int64(spans.first[entity]), np.int64(spans.first[entity + 1])):
            if span != own:
                value = worth[min(count, 1), spans.edge_type[span]]
                best, total, kinds = max(best, value), total + value, kinds + 1
        if count:
            rows[row, 0], rows[row, 1] = np.log(np.float32(1 + count)), 1
        rows[row, 2] = np.log(np.float32(max(1 + stop - start - (entity == hidden), 1))) / 2
        rows[row, 3], rows[row, 4] = best, total / max(kinds, 1)
