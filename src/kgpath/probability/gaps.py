"""Whether an entity lacks an answer at all, judged by its other edges and by how many answers it has.

If facts go missing at random, those that a query lacks are in proportion to

    (stored facts whose query looks like this one once they are hidden) / (queries that look like this one).

A logistic regression that tells the two apart gives the log of that ratio. So it learns that only people are born,
that they are born once, and that those who have retired work nowhere.

A fact is hidden with its companions. So an edge that implies an answer counts as that answer, and as nothing else.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from kgpath.graph.companions import accompanied
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries
from kgpath.graph.spans import Spans, edges_of, find_edge, find_span, size_of
from kgpath.members.losses import Prior, Problem, fit_linear, logistic_loss
from kgpath.numerics.arrays import Floats, Ints, at_most, highest
from kgpath.numerics.kernels import inner, kernel
from kgpath.support.stored import Arrays

_MOST_KINDS = 512
_COUNTS = 8
_ALIKE, _TRUE_FOR_A_MISSING = 16, 9


@dataclass(frozen=True, eq=False)
class Gaps:
    """The regression of one edge type.

    Attributes:
        implying: The types of the companions that would always have an edge of this type beside them.
        by_count: The weights of `_count`.
        kinds: The edge types that have weights, ascending, `[K]`.
        by_kind: Those for an entity without an answer, and for one that has some, `[2, K]`.
    """

    edge_type: int
    implying: tuple[int, ...]
    by_count: Floats
    kinds: Ints
    by_kind: Floats

    @classmethod
    def fit(
        cls, graph: KnowledgeGraph, edge_type: int, implying: tuple[int, ...], rng: np.random.Generator, sample: int
    ) -> "Gaps":
        facts, answered, unanswered = graph.pairs(edge_type), graph.heads_of(edge_type), graph.degree > 0
        unanswered[answered] = False
        # A missing fact of an entity that has no other edge could not be asked about.
        is_askable = graph.degree[facts[:, 0]] > 1 + accompanied(graph, facts, implying)
        groups = facts[is_askable], answered, np.flatnonzero(unanswered)
        samples = [at_most(group, sample, rng) for group in groups]
        weight = np.concatenate(
            [np.full(len(s), len(g) / max(len(s), 1)) for g, s in zip(groups, samples, strict=True)]
        )
        entity = np.concatenate([samples[0][:, 0], *samples[1:]])
        hidden = np.append(samples[0][:, 1], np.full(len(entity) - len(samples[0]), NOTHING))

        counts = np.empty((len(entity), _COUNTS))
        _fill_counts(graph.spans, (int(edge_type), np.array(implying, np.int64), entity, hidden), counts)
        spans, row = graph.spans.owned(entity)
        is_other = ~np.isin(graph.spans.edge_type[spans], (edge_type, *implying))
        spans, row = spans[is_other], row[is_other]
        kinds, column = np.unique(graph.spans.edge_type[spans].astype(np.int64), return_inverse=True)
        column += _COUNTS + len(kinds) * (counts[row, 1] > 0)
        values, dense = _of_size(graph.spans.sizes(spans)), counts.nonzero()
        entries = np.append(counts[dense], values), (np.append(dense[0], row), np.append(dense[1], column))
        features = scipy.sparse.csr_array(entries, shape=(len(entity), _COUNTS + 2 * len(kinds)))
        precision = np.repeat([0.05, 1.0], [_COUNTS, 2 * len(kinds)])
        problem = Problem(features, logistic_loss(hidden != NOTHING, weight / max(weight[0], 1)), len(entity))
        weights = fit_linear([problem], Prior(np.zeros(len(precision)), precision), steps=150)

        tables = weights[_COUNTS:].reshape(2, -1)
        kept = np.sort(np.argsort(-np.abs(tables).max(0), kind="stable")[:_MOST_KINDS])
        return cls(edge_type, implying, weights[:_COUNTS], kinds[kept], tables[:, kept])

    def log_ratio(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        """`[B]`. If a tenth of all facts are missing, a query lacks a ninth of its exponential."""
        ratios = self._by_edges(graph, queries.entity, queries.hidden)
        for lone in np.flatnonzero(graph.answerable[queries.entity] & (graph.degree[queries.entity] == 0)):
            # One that has only a text lacks all the answers that entities of like text have.
            alike = _alike(graph, int(queries.entity[lone]))
            ratios[lone] = np.log(_TRUE_FOR_A_MISSING * len(graph.answers(alike, self.edge_type)[0]) / _ALIKE + 1e-3)
        return ratios

    def of_all(self, graph: KnowledgeGraph) -> Floats:
        """Every entity's `log_ratio`, and minus infinity for one without an edge."""
        return _of_all(graph, self)

    def _by_edges(self, graph: KnowledgeGraph, entities: Ints, hidden: Ints) -> Floats:
        by_kind, ratios = np.zeros((2, graph.num_edge_types)), np.empty(len(entities))
        by_kind[:, self.kinds] = self.by_kind
        implying = np.array(self.implying, np.int64)
        queries = int(self.edge_type), implying, np.ascontiguousarray(entities), np.ascontiguousarray(hidden)
        _fill_ratios(graph.spans, queries, self.by_count.astype(np.float64), by_kind, np.empty(_COUNTS), ratios)
        return ratios

    def to_arrays(self) -> Arrays:
        weights = {"by_count": self.by_count, "kinds": self.kinds, "by_kind": self.by_kind}
        return weights | {"implying": np.array(self.implying, np.int64)}

    @classmethod
    def from_arrays(cls, edge_type: int, arrays: Arrays) -> "Gaps":
        return cls(
            edge_type, tuple(arrays["implying"].tolist()), arrays["by_count"], arrays["kinds"], arrays["by_kind"]
        )


@per_graph
def _of_all(graph: KnowledgeGraph, gaps: Gaps) -> Floats:
    ratios = np.full(graph.num_entities, -np.inf, np.float32)
    ratios[graph.connected] = gaps._by_edges(graph, graph.connected, np.full(len(graph.connected), NOTHING))
    return ratios


@per_graph
def _alike(graph: KnowledgeGraph, entity: int) -> Ints:
    """The entities with an edge whose texts are most like this one's."""
    vectors = np.asarray(graph.entities.attributes.vectors)
    distance = np.square(vectors[graph.connected].astype(np.float32) - vectors[entity]).sum(1)
    return graph.connected[highest(-distance, _ALIKE)]


def _of_size(size: Ints) -> Floats:
    """The value of a kind of which an entity has that many edges."""
    return 1 + np.log(size) / 4


_of_one_size = inner(_of_size)


@inner
def _unanswered(spans: Spans, span: int, answers: int, entity: int, hidden: int) -> int:
    """How many edges of the entity's `span` lead neither to itself, nor to `hidden`, nor into its span of `answers`."""
    count = 0
    if span != NOTHING:
        for edge in range(spans.start[span], spans.start[span + 1]):
            end = spans.tail[edge]
            count += end != entity and end != hidden and find_edge(spans, answers, end) == NOTHING
    return count


@inner
def _count(spans: Spans, edge_type: int, implying: Ints, entity: int, hidden: int, out: Floats) -> None:
    """Of a query's known answers, of the facts toward it that have no mirror, and of its other edges."""
    answers = find_span(spans, entity, edge_type)
    toward = find_span(spans, entity, edge_type ^ 1)
    start, stop = edges_of(spans, entity)
    size = 0 if answers == NOTHING else size_of(spans, answers)
    known = size - (find_edge(spans, answers, hidden) != NOTHING)
    others = stop - start - size
    one_way = _unanswered(spans, toward, answers, entity, hidden)
    one_way += hidden != entity and find_edge(spans, toward, hidden) != NOTHING
    implied = 0
    for companion in implying:
        span = find_span(spans, entity, companion)
        implied = max(implied, _unanswered(spans, span, answers, entity, hidden))
        others -= 0 if span == NOTHING else size_of(spans, span)
        one_way *= companion != edge_type ^ 1
    known += implied
    out[0], out[1], out[2], out[4] = 1, known > 0, known > 1, one_way > 0
    out[3], out[5] = np.log1p(known) if known else 0.0, np.log1p(one_way) if one_way else 0.0
    out[6] = np.log(1 + others)
    out[7] = out[6] * (known > 0)


@kernel
def _fill_counts(spans: Spans, queries: tuple, out: Floats) -> None:
    edge_type, implying, entities, hidden = queries
    for row in range(len(entities)):
        _count(spans, edge_type, implying, entities[row], hidden[row], out[row])


@kernel
def _fill_ratios(spans: Spans, queries: tuple, by_count: Floats, by_kind: Floats, counts: Floats, out: Floats) -> None:
    edge_type, implying, entities, hidden = queries
    for row in range(len(entities)):
        _count(spans, edge_type, implying, entities[row], hidden[row], counts)
        total, weights = 0.0, by_kind[int(counts[1])]
        for column in range(_COUNTS):
            total += counts[column] * by_count[column]
        for span in range(spans.first[entities[row]], spans.first[entities[row] + 1]):
            if spans.edge_type[span] != edge_type:
                size = size_of(spans, span)
                total += weights[spans.edge_type[span]] * (1.0 if size == 1 else _of_one_size(size))
        out[row] = total
