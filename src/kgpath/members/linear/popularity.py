"""What can be said of a candidate answer before looking at any path.

A query's hidden answer has one edge fewer, in its own features and in every count that other candidates' rest on.
So it scores exactly as its twin does that never had the edge, in training and in answering alike.
"""

import numpy as np

from kgpath.graph.candidates import CandidatePool
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Query
from kgpath.graph.spans import Spans, edges_of, find_span, size_of
from kgpath.numerics.arrays import Floats, Ints
from kgpath.numerics.kernels import kernel

FEATURES = ("log times an answer", "ever an answer", "log degree", "best kind", "mean kind", "is the query")
_TIMES, _EVER, _DEGREE, _BEST_KIND, _MEAN_KIND, _IS_QUERY = range(len(FEATURES))

_SAMPLED_ANSWERS = 2048
"""In a large graph, the answers whose kinds are counted. Not tuned. The scores of stored runs depend on it."""


class PopularityFeatures:
    """Each entity's `FEATURES` as an answer to one edge type.

    An entity's kinds are the types of its edges, which tell a city from a person in a graph without types. A kind
    is worth the share of the other entities of that kind that are answers.

    Attributes:
        pooled: The entities of the graph's `CandidatePool`, `[N]`.
        table: Their features where nothing is hidden, `[N, 6]`.
    """

    def __init__(self, graph: KnowledgeGraph, edge_type: int, floor: float, sampled: bool = False) -> None:
        self._spans = graph.spans
        self._floor = floor
        self._answer_kind = int(edge_type) ^ 1
        self._kind_sizes = np.diff(graph.type_counts.first)
        answers = graph.heads_of(self._answer_kind, _SAMPLED_ANSWERS if sampled else None)
        scaled_up = self._count_kinds(answers) * self._kind_sizes[self._answer_kind] / max(len(answers), 1)
        self._worth = self._worth_of(np.minimum(scaled_up, self._kind_sizes))
        self.pooled = (CandidatePool.sampled(graph) if sampled else CandidatePool.whole(graph)).entities
        self.table = self.rows(self.pooled, self._worth)

    def features(self, query: Query, entities: Ints) -> Floats:
        """The features of N candidates of a query, `[N, 6]`."""
        worth = self.worth_without(query.hidden) if self.loses_an_answer(query) else self._worth
        rows = self.rows(entities, worth, int(query.hidden))
        rows[entities == query.entity, _IS_QUERY] = 1
        return rows

    def loses_an_answer(self, query: Query) -> bool:
        """Whether the hidden entity is an answer only through the hidden edge. Its kinds are then worth less."""
        if query.hidden == NOTHING:
            return False
        return _times_an_answer(self._spans, int(query.hidden), self._answer_kind) == 1

    def worth_without(self, answer: int) -> Floats:
        """Each kind's worth if that entity were no answer, `[2, kinds]`."""
        kinds = self._spans.edge_type[self._spans.first[answer] : self._spans.first[answer + 1]]
        worth = self._worth[:2].copy()
        worth[:, kinds] = self._worth[1:, kinds]
        return worth

    def rows(self, entities: Ints, worth: Floats, hidden: int = NOTHING) -> Floats:
        """The features of N entities if kinds have that `worth`, and `hidden` has one edge fewer, `[N, 6]`."""
        rows = np.zeros((len(entities), len(FEATURES)), np.float32)
        _fill(self._spans, np.ascontiguousarray(entities, np.int64), self._answer_kind, hidden, worth, rows)
        return rows

    def _count_kinds(self, entities: Ints) -> Ints:
        """How many of the entities have each kind, `[kinds]`."""
        spans, _ = self._spans.owned(entities)
        return np.bincount(self._spans.edge_type[spans], minlength=len(self._kind_sizes))

    def _worth_of(self, answers_by_kind: Floats) -> Floats:
        """The log of each kind's worth, scaled to 0..1, with none, one and two of its answers left out, `[3, kinds]`.

        An entity that is an answer leaves itself out.
        """
        other_answers = np.maximum(answers_by_kind - [[0], [1], [2]], 0)
        share = other_answers / (self._kind_sizes + 1)
        return np.log1p(share / self._floor) / np.log1p(1 / self._floor)


popularity_features = per_graph(PopularityFeatures)


class PopularityPart:
    """The weighted features, less the average entity's, so that the part reads as a bonus or a penalty.

    A model that has an `intercept` adds that instead.
    """

    def __init__(
        self, pool: CandidatePool, features: PopularityFeatures, weights: Floats, intercept: float | None = None
    ) -> None:
        self._pool = pool
        self._features = features
        self._weights = weights
        self._by_counts = _weighted(features.table[:, :_BEST_KIND], weights)
        self._unhidden = self._by_counts + _weighted(features.table[:, _BEST_KIND:], weights[_BEST_KIND:])
        if intercept is None:
            intercept = -float(self._unhidden[pool.graph.degree[features.pooled] > 0].mean())
        self._intercept = np.float32(intercept)

    def __call__(self, query: Query, entities: Ints) -> Floats:
        """The part of N candidates of a query, `[N]`."""
        if self._pool.is_every(entities) and len(self._unhidden) == len(entities):
            return self._of_every(query)
        rows = self._features.features(query, entities)
        by_counts = _weighted(rows[:, :_BEST_KIND], self._weights)
        return by_counts + _weighted(rows[:, _BEST_KIND:], self._weights[_BEST_KIND:]) + self._intercept

    def _of_every(self, query: Query) -> Floats:
        """The same numbers for every entity, `[entities]`. Only what the query changes is worked out again."""
        scores = self._unhidden
        if self._features.loses_an_answer(query):
            examples, group_of = _same_kinds(self._pool.graph)
            rows = self._features.rows(examples, self._features.worth_without(query.hidden))
            scores = self._by_counts + _weighted(rows[:, _BEST_KIND:], self._weights[_BEST_KIND:])[group_of]
        scores = scores + self._intercept
        ends = np.array([query.entity] if query.hidden == NOTHING else [query.entity, query.hidden])
        scores[ends] = self(query, ends)
        return scores


def _weighted(rows: Floats, weights: Floats) -> Floats:
    """`[N, F]` by the first F weights, `[N]`. A matrix product's rounding would differ by position, and break ties."""
    total = rows[:, 0] * weights[0]
    for column in range(1, rows.shape[1]):
        total += rows[:, column] * weights[column]
    return total


@per_graph
def _same_kinds(graph: KnowledgeGraph) -> tuple[Ints, Ints]:
    """Entities with the same kinds form a group. Returns one of each group, and each entity's group, `[entities]`."""
    # A set of kinds is told by the sum of a random 64-bit code for each.
    codes = np.random.default_rng(0).integers(2**64, size=graph.num_edge_types, dtype=np.uint64)
    running_sums = np.insert(codes[graph.spans.edge_type].cumsum(), 0, 0)
    _, examples, group_of = np.unique(np.diff(running_sums[graph.spans.first]), return_index=True, return_inverse=True)
    return examples, group_of


@kernel
def _times_an_answer(spans: Spans, entity: int, answer_kind: int) -> int:
    span = find_span(spans, entity, answer_kind)
    return 0 if span == NOTHING else size_of(spans, span)


@kernel
def _fill(spans: Spans, entities: Ints, answer_kind: int, hidden: int, worth: Floats, rows: Floats) -> None:
    for row in range(len(entities)):
        entity = entities[row]
        answer_span = find_span(spans, entity, answer_kind)
        times = 0 if answer_span == NOTHING else size_of(spans, answer_span)
        start, stop = edges_of(spans, entity)
        degree = stop - start
        if entity == hidden:
            times = max(times - 1, 0)
            degree = max(degree - 1, 0)
        best = total = 0.0
        kinds = 0
        for span in range(np.int64(spans.first[entity]), np.int64(spans.first[entity + 1])):
            if span != answer_span:
                value = worth[min(times, 1), spans.edge_type[span]]
                best = max(best, value)
                total += value
                kinds += 1
        if times:
            rows[row, _TIMES] = np.log(np.float32(1 + times))
            rows[row, _EVER] = 1
        rows[row, _DEGREE] = np.log(np.float32(1 + degree)) / 2
        rows[row, _BEST_KIND] = best
        rows[row, _MEAN_KIND] = total / max(kinds, 1)
