"""Whether an entity lacks an answer at all, judged by its other edges and by how many answers it has.

If facts go missing at random, those that a query lacks are in proportion to

    (stored facts whose query looks like this one once they are hidden) / (queries that look like this one).

A logistic regression that tells the two apart gives the log of that ratio. So it learns that only people are born,
that they are born once, and that those who have retired work nowhere.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from kgpath.graph.derived import per_graph
from kgpath.graph.kinds import kinds_of
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries
from kgpath.predictors.losses import Prior, Problem, fit_linear, logistic_loss
from kgpath.support.arrays import Floats, Ints, among, at_most, highest, spans
from kgpath.support.stored import Arrays

_SAMPLE, _MOST_KINDS = 3000, 512
_COUNTS = 8
_ALIKE, _TRUE_FOR_A_MISSING = 16, 9


@dataclass(frozen=True, eq=False)
class Gaps:
    """The regression of one edge type.

    Attributes:
        by_count: The weights of `_counts`.
        kinds: The edge types that have weights, ascending, `[K]`.
        by_kind: Those for an entity without an answer, and for one that has some, `[2, K]`.
    """

    edge_type: int
    by_count: Floats
    kinds: Ints
    by_kind: Floats

    @classmethod
    def fit(cls, graph: KnowledgeGraph, edge_type: int, rng: np.random.Generator) -> "Gaps":
        facts = graph.pairs(edge_type)
        answered = np.unique(facts[:, 0])
        # A missing fact of an entity that has no other edge could not be asked about.
        groups = [facts[graph.degree[facts[:, 0]] > 1]] + [
            np.column_stack([entities, np.full(len(entities), NOTHING)])
            for entities in (answered, np.setdiff1d(graph.connected, answered))
        ]
        samples = [at_most(group, _SAMPLE, rng) for group in groups]
        weight = np.concatenate(
            [np.full(len(s), len(g) / max(len(s), 1)) for g, s in zip(groups, samples, strict=True)]
        )
        entity, hidden = np.concatenate(samples).T
        queries = Queries.of(entity, edge_type, hidden)

        counts, (row, kind, value) = _counts(graph, edge_type, queries), _kinds(graph, edge_type, entity)
        kinds, column = np.unique(kind, return_inverse=True)
        column += len(kinds) * (counts[row, 1] > 0)
        by_kind = csr_array((value, (row, column)), shape=(len(entity), 2 * len(kinds)))
        features = csr_array(hstack([csr_array(counts), by_kind]))
        precision = np.repeat([0.05, 1.0], [_COUNTS, 2 * len(kinds)])
        problem = Problem(features, logistic_loss(hidden != NOTHING, weight / max(weight[0], 1)), len(entity))
        weights = fit_linear([problem], Prior(np.zeros(len(precision)), precision), steps=150)

        tables = weights[_COUNTS:].reshape(2, -1)
        kept = np.sort(np.argsort(-np.abs(tables).max(0), kind="stable")[:_MOST_KINDS])
        return cls(edge_type, weights[:_COUNTS], kinds[kept], tables[:, kept])

    def log_ratio(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        """`[B]`. If a tenth of all facts are missing, a query lacks a ninth of its exponential."""
        counts, (row, kind, value) = (
            _counts(graph, self.edge_type, queries),
            _kinds(graph, self.edge_type, queries.entity),
        )
        table = np.zeros((2, graph.num_edge_types))
        table[:, self.kinds] = self.by_kind
        by_kind = np.bincount(row, value * table[counts[row, 1].astype(np.int64), kind], len(queries))
        ratios = (counts * self.by_count).sum(1) + by_kind
        for lone in np.flatnonzero(graph.answerable[queries.entity] & (graph.degree[queries.entity] == 0)):
            # One that has only a text lacks all the answers that entities of like text have.
            alike = _alike(graph, int(queries.entity[lone]))
            ratios[lone] = np.log(_TRUE_FOR_A_MISSING * len(graph.answers(alike, self.edge_type)[0]) / _ALIKE + 1e-3)
        return ratios

    def of_all(self, graph: KnowledgeGraph) -> Floats:
        """Every entity's `log_ratio`, and minus infinity for one without an edge."""
        return _of_all(graph, self)

    def to_arrays(self) -> Arrays:
        return {"by_count": self.by_count, "kinds": self.kinds, "by_kind": self.by_kind}

    @classmethod
    def from_arrays(cls, edge_type: int, arrays: Arrays) -> "Gaps":
        return cls(edge_type, **arrays)


@per_graph
def _of_all(graph: KnowledgeGraph, gaps: Gaps) -> Floats:
    ratios = np.full(graph.num_entities, -np.inf, np.float32)
    ratios[graph.connected] = gaps.log_ratio(graph, Queries.of(graph.connected, gaps.edge_type))
    return ratios


@per_graph
def _alike(graph: KnowledgeGraph, entity: int) -> Ints:
    """The entities with an edge whose texts are most like this one's."""
    vectors = np.asarray(graph.entities.attributes.vectors)
    distance = np.square(vectors[graph.connected].astype(np.float32) - vectors[entity]).sum(1)
    return graph.connected[highest(-distance, _ALIKE)]


def _counts(graph: KnowledgeGraph, edge_type: int, queries: Queries) -> Floats:
    """Of a query's known answers, of the facts toward it that have no mirror, and of its other edges, `[B, 8]`."""
    answers, owner = graph.answers(queries.entity, edge_type)
    shown = np.column_stack([owner, answers])[answers != queries.hidden[owner]]
    sources, target = graph.answers(queries.entity, edge_type ^ 1)
    lone = ~among(np.column_stack([target, sources]), shown) & (sources != queries.entity[target])
    known, one_way = (np.bincount(rows, minlength=len(queries)) for rows in (shown[:, 0], target[lone]))
    others = np.log1p(graph.degree[queries.entity] - np.bincount(owner, minlength=len(queries)))
    columns = np.ones(len(queries)), known > 0, known > 1, np.log1p(known), one_way > 0, np.log1p(one_way)
    return np.column_stack([*columns, others, others * (known > 0)])


def _kinds(graph: KnowledgeGraph, edge_type: int, entities: Ints) -> tuple[Ints, Ints, Floats]:
    """The entities' other kinds, as a position in `entities`, an edge type and a value that grows with its edges."""
    table = kinds_of(graph)
    entries, row = spans(table.indptr[entities], table.indptr[entities + 1])
    other = table.indices[entries] != edge_type
    return row[other], table.indices[entries[other]].astype(np.int64), 1 + np.log(table.data[entries[other]]) / 4
