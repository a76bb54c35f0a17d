"""How many answers a query still lacks, judged by its entity's other edges and by the answers that it has.

If a share m of the facts is missing at random, a query with features x lacks m / (1 - m) * ratio(x) answers, where

    ratio(x) = (stored facts whose query has features x once they are hidden) / (queries that have features x).

That is a density ratio, whose log is the log-odds of a logistic regression that tells the two groups apart. So it
learns that only people are born, that they are born once, and that those who have retired work nowhere.

The features are a few counts, and a column for each other edge type that the entity has. A fact is hidden with its
companions. So an edge that implies an answer counts as that answer, and as nothing else.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import scipy

from kgpath.graph.companions import accompanied
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries
from kgpath.graph.spans import Spans, edges_of, find_edge, find_span, size_of
from kgpath.members.losses import Prior, Problem, fit_linear, logistic_loss
from kgpath.numerics.arrays import Floats, Ints, Mask, at_most, highest, stable_hash
from kgpath.numerics.kernels import inner, kernel
from kgpath.support.stored import Arrays

_COUNTS = 8
"""The number of features that `_count_features` fills."""

_HAS_ANSWER = 1
"""The column of those that decides which row of `type_weights` applies."""

_COUNT_PRECISION = 0.05
"""Of the Gaussian prior on the counts' weights: next to none, as every query bears on them. A round number."""

_TYPE_PRECISION = 1.0
"""The same for an edge type's weight, on which few queries may bear. A round number."""

_TOLERANCE = 1e-5
"""Of the fit. On NELL-995 and FB15k-237, a tenth of it takes a third longer and lowers the loss by under 0.1%."""

_MOST_TYPES = 512
"""The edge types with the largest weights that are kept, to bound the size of a run. A round number."""

_NEIGHBOURS = 16
"""The entities of like text from which a cold-start entity's answers are counted. A round number."""

_STORED_FOR_A_MISSING = 9
"""(1 - m) / m at the fallback's missing share of a tenth, which is the share that `cold_start` fits at."""


@dataclass(frozen=True, eq=False)
class Cardinality(ABC):
    """A model of one edge type's ratio.

    Attributes:
        implying: The types of the companions that would always have an edge of this type beside them.
    """

    edge_type: int
    implying: tuple[int, ...]

    def log_ratio(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        """log ratio(x) of each query, `[B]`."""
        log_ratios = self._regressed(graph, queries.entity, queries.hidden)
        for row in np.flatnonzero(is_cold_start(graph, queries.entity)):
            # It lacks all the answers that entities of like text have.
            neighbours = _nearest_by_text(graph, int(queries.entity[row]))
            answers, _ = graph.answers(neighbours, self.edge_type)
            log_ratios[row] = np.log(_STORED_FOR_A_MISSING * len(answers) / _NEIGHBOURS + 1e-3)
        return log_ratios

    def all_log_ratios(self, graph: KnowledgeGraph) -> Floats:
        """Every entity's `log_ratio`, and minus infinity for one without an edge, `[entities]`."""
        return _cached_log_ratios(graph, self)

    def likely_heads(self, graph: KnowledgeGraph) -> tuple[Ints, Floats]:
        """The entities that may lack an answer, ascending, and their `log_ratio`, `[N]` each."""
        return graph.connected, self.all_log_ratios(graph)[graph.connected]

    @abstractmethod
    def _regressed(self, graph: KnowledgeGraph, entities: Ints, hidden: Ints) -> Floats:
        """log ratio(x) of N entities that have an edge, `[N]`."""


@dataclass(frozen=True, eq=False)
class CardinalityModel(Cardinality):
    """The regression that is fitted to one edge type.

    Attributes:
        count_weights: `[COUNTS]`.
        other_types: The K edge types that have weights, ascending.
        type_weights: Theirs, for an entity without an answer and for an entity with some, `[2, K]`.
    """

    count_weights: Floats
    other_types: Ints
    type_weights: Floats

    @classmethod
    def fit(
        cls, graph: KnowledgeGraph, edge_type: int, implying: tuple[int, ...], sample_size: int, seed: int
    ) -> "CardinalityModel":
        """From up to `sample_size` each of stored facts, entities with an answer, and entities without."""
        rng = np.random.default_rng(stable_hash(seed, "gaps", edge_type & 1))
        queries, sample_weights = _training_queries(graph, edge_type, implying, sample_size, rng)
        features, other_types = _design_matrix(graph, edge_type, implying, *queries.T.copy())
        is_fact = queries[:, 1] != NOTHING
        problem = Problem(features, logistic_loss(is_fact, sample_weights), len(queries))
        precision = np.repeat([_COUNT_PRECISION, _TYPE_PRECISION], [_COUNTS, 2 * len(other_types)])
        prior = Prior(np.zeros(len(precision)), precision)
        weights = fit_linear([problem], prior, steps=150, tolerance=_TOLERANCE)

        type_weights = weights[_COUNTS:].reshape(2, -1)
        kept = np.sort(np.argsort(-np.abs(type_weights).max(0), kind="stable")[:_MOST_TYPES])
        return cls(edge_type, implying, weights[:_COUNTS], other_types[kept], type_weights[:, kept])

    def _regressed(self, graph: KnowledgeGraph, entities: Ints, hidden: Ints) -> Floats:
        type_weights = np.zeros((2, graph.num_edge_types))
        type_weights[:, self.other_types] = self.type_weights
        count_weights = self.count_weights.astype(np.float64)
        queries = _for_kernel(self.edge_type, self.implying, entities, hidden)
        log_ratios = np.empty(len(entities))
        _fill_log_ratios(graph.spans, queries, count_weights, type_weights, np.empty(_COUNTS), log_ratios)
        return log_ratios

    def to_arrays(self) -> Arrays:
        return {
            "by_count": self.count_weights,
            "kinds": self.other_types,
            "by_kind": self.type_weights,
            "implying": np.array(self.implying, np.int64),
        }

    @classmethod
    def from_arrays(cls, edge_type: int, arrays: Arrays) -> "CardinalityModel":
        implying = tuple(arrays["implying"].tolist())
        return cls(edge_type, implying, arrays["by_count"], arrays["kinds"], arrays["by_kind"])


def is_cold_start(graph: KnowledgeGraph, entities: Ints | int) -> Mask:
    """Which of the entities have a text and no edge."""
    return graph.answerable[entities] & (graph.degree[entities] == 0)


def _training_queries(
    graph: KnowledgeGraph, edge_type: int, implying: tuple[int, ...], sample_size: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """A stratified sample, as rows of (entity, hidden answer or `NOTHING`), `[N, 2]`; and their weights, `[N]`."""
    facts = graph.pairs(edge_type)
    # A missing fact of an entity that has no other edge could not be asked about.
    is_askable = graph.degree[facts[:, 0]] > 1 + accompanied(graph, facts, implying)
    answered = graph.heads_of(edge_type)
    is_unanswered = graph.degree > 0
    is_unanswered[answered] = False

    queries = []
    weights = []
    for stratum in (facts[is_askable], answered, np.flatnonzero(is_unanswered)):
        sample = at_most(stratum, sample_size, rng)
        queries.append(sample if sample.ndim == 2 else np.column_stack([sample, np.full(len(sample), NOTHING)]))
        weights += [len(stratum) / max(len(sample), 1)] * len(sample)
    return np.concatenate(queries), np.array(weights) / max(weights[0], 1)


def _design_matrix(
    graph: KnowledgeGraph, edge_type: int, implying: tuple[int, ...], entities: Ints, hidden: Ints
) -> tuple["scipy.sparse.csr_array", Ints]:
    """The features of N queries, `[N, COUNTS + 2 * K]`, and the K other edge types that their entities have."""
    counts = np.empty((len(entities), _COUNTS))
    _fill_counts(graph.spans, _for_kernel(edge_type, implying, entities, hidden), counts)
    count_rows, count_columns = counts.nonzero()

    spans, type_rows = graph.spans.owned(entities)
    is_other = ~np.isin(graph.spans.edge_type[spans], (edge_type, *implying))
    spans = spans[is_other]
    type_rows = type_rows[is_other]
    other_types, type_columns = np.unique(graph.spans.edge_type[spans].astype(np.int64), return_inverse=True)
    type_columns += _COUNTS + len(other_types) * (counts[type_rows, _HAS_ANSWER] > 0)

    values = np.append(counts[count_rows, count_columns], _type_feature(graph.spans.sizes(spans)))
    rows = np.append(count_rows, type_rows)
    columns = np.append(count_columns, type_columns)
    shape = len(entities), _COUNTS + 2 * len(other_types)
    return scipy.sparse.csr_array((values, (rows, columns)), shape=shape), other_types


def _for_kernel(edge_type: int, implying: tuple[int, ...], entities: Ints, hidden: Ints) -> tuple:
    """Always in the same types, so that a kernel is compiled once."""
    return int(edge_type), np.array(implying, np.int64), np.ascontiguousarray(entities), np.ascontiguousarray(hidden)


@per_graph
def _cached_log_ratios(graph: KnowledgeGraph, model: Cardinality) -> Floats:
    log_ratios = np.full(graph.num_entities, -np.inf, np.float32)
    log_ratios[graph.connected] = model._regressed(graph, graph.connected, np.full(len(graph.connected), NOTHING))
    return log_ratios


@per_graph
def _nearest_by_text(graph: KnowledgeGraph, entity: int) -> Ints:
    """The entities with an edge whose texts are most like this one's."""
    vectors = np.asarray(graph.entities.attributes.vectors)
    distance = np.square(vectors[graph.connected].astype(np.float32) - vectors[entity]).sum(1)
    return graph.connected[highest(-distance, _NEIGHBOURS)]


def _type_feature(edges: Ints) -> Floats:
    """The value in an edge type's column, for an entity that has that many edges of it."""
    return 1 + np.log(edges) / 4


_compiled_type_feature = inner(_type_feature)


@inner
def _edges_to_new_ends(spans: Spans, span: int, answers: int, entity: int, hidden: int) -> int:
    """How many edges of the entity's `span` lead neither to itself, nor to `hidden`, nor into its span of `answers`."""
    count = 0
    if span != NOTHING:
        for edge in range(spans.start[span], spans.start[span + 1]):
            end = spans.tail[edge]
            count += end != entity and end != hidden and find_edge(spans, answers, end) == NOTHING
    return count


@inner
def _count_features(spans: Spans, edge_type: int, implying: Ints, entity: int, hidden: int, out: Floats) -> None:
    """Fill `out` `[COUNTS]` from a query's known answers, the unmirrored facts toward it, and its other edges."""
    answers = find_span(spans, entity, edge_type)
    incoming = find_span(spans, entity, edge_type ^ 1)
    start, stop = edges_of(spans, entity)
    stored = 0 if answers == NOTHING else size_of(spans, answers)
    known = stored - (find_edge(spans, answers, hidden) != NOTHING)
    other_edges = stop - start - stored
    unmirrored = _edges_to_new_ends(spans, incoming, answers, entity, hidden)
    unmirrored += hidden != entity and find_edge(spans, incoming, hidden) != NOTHING
    implied = 0
    for companion in implying:
        span = find_span(spans, entity, companion)
        implied = max(implied, _edges_to_new_ends(spans, span, answers, entity, hidden))
        other_edges -= 0 if span == NOTHING else size_of(spans, span)
        if companion == edge_type ^ 1:
            unmirrored = 0
    known += implied
    out[0] = 1
    out[_HAS_ANSWER] = known > 0
    out[2] = known > 1
    out[3] = np.log1p(known) if known else 0.0
    out[4] = unmirrored > 0
    out[5] = np.log1p(unmirrored) if unmirrored else 0.0
    out[6] = np.log(1 + other_edges)
    out[7] = out[6] if known else 0.0


@kernel
def _fill_counts(spans: Spans, queries: tuple, out: Floats) -> None:
    edge_type, implying, entities, hidden = queries
    for row in range(len(entities)):
        _count_features(spans, edge_type, implying, entities[row], hidden[row], out[row])


@kernel
def _fill_log_ratios(
    spans: Spans, queries: tuple, count_weights: Floats, type_weights: Floats, counts: Floats, out: Floats
) -> None:
    """The design matrix times the weights, without that matrix, which would be too large for all entities."""
    edge_type, implying, entities, hidden = queries
    for row in range(len(entities)):
        _count_features(spans, edge_type, implying, entities[row], hidden[row], counts)
        log_ratio = 0.0
        for column in range(_COUNTS):
            log_ratio += counts[column] * count_weights[column]
        weights = type_weights[int(counts[_HAS_ANSWER])]
        for span in range(spans.first[entities[row]], spans.first[entities[row] + 1]):
            if spans.edge_type[span] != edge_type:
                size = size_of(spans, span)
                log_ratio += weights[spans.edge_type[span]] * (1.0 if size == 1 else _compiled_type_feature(size))
        out[row] = log_ratio
