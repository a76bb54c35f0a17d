"""The member `types`: which types a relation's answers have."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kgpath.graph.candidates import Proposal
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries, Query
from kgpath.members.interface import Citation, Predictor
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints

_PSEUDO_COUNT, _FEW_UNTYPED = 2.0, 0.01


class _Groups(NamedTuple):
    """Entities with the same types form a group.

    Attributes:
        of: Each entity's group, `[entities]`.
        share: Each group's share of the entities that have an edge, `[G]`.
    """

    names: list[str]
    of: Ints
    share: Floats


class Types(Predictor):
    """log P(the candidate's types | an answer to an entity of the query's types) / P(those types).

    The counts are those of the graph that it is handed. They are smoothed toward the relation's answers as a whole,
    and those toward all entities.
    """

    parts, reads_attributes = ("types",), True

    def fit(self, data: TrainingData) -> None:
        """There is nothing to learn."""

    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        groups = _groups(graph)
        return np.stack([_log_ratios(graph, query)[groups.of] for query in queries]).astype(np.float32)

    def propose(self, graph: KnowledgeGraph, query: Query) -> Proposal:
        ratios, group = _log_ratios(graph, query).astype(np.float32), _groups(graph).of
        return Proposal(np.empty(0, np.int64), lambda entities: ratios[None, group[entities]])

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        groups, counts, ratios = _groups(graph), _counts(graph, query)[0], _log_ratios(graph, query)

        def cited(group: int) -> Citation:
            own, total, name = int(counts[group]), int(counts.sum()), groups.names[group].replace("|", " and ")
            rule = f"{own / max(total, 1):.0%} of answers are of type {name}" if name else "its type is not known"
            return Citation((), (), float(ratios[group]), "types", rule, own, total, own / max(total, 1))

        return [[cited(groups.of[answer])] for answer in answers]


def _log_ratios(graph: KnowledgeGraph, query: Query) -> Floats:
    share = estimate = _groups(graph).share
    for counts in _counts(graph, query):
        estimate = (counts + _PSEUDO_COUNT * estimate) / (counts.sum() + _PSEUDO_COUNT)
    ratios = np.log(estimate / share)
    if not _groups(graph).names[0] and len(ratios) > 1:
        # To have no type is no evidence against an entity, which may be new: it may have the best.
        ratios[0] = ratios[1:].max() if share[0] < _FEW_UNTYPED else max(ratios[0], 0)
    return ratios


def _counts(graph: KnowledgeGraph, query: Query) -> Floats:
    """The answers in each group: of all entities, and of those in the query's own group, `[2, G]`."""
    groups = _groups(graph)
    counts = _answers(graph, query.edge_type, int(groups.of[query.entity])).copy()
    if query.hidden != NOTHING and query.hidden in graph.answers_of(query.entity, query.edge_type):
        counts[:, groups.of[query.hidden]] -= 1
    return counts


@per_graph
def _answers(graph: KnowledgeGraph, edge_type: int, group: int) -> Floats:
    groups = _groups(graph)
    asking, answering = groups.of[graph.pairs(edge_type)].T
    return np.array([np.bincount(own, minlength=len(groups.names)) for own in (answering, answering[asking == group])])


@per_graph
def _groups(graph: KnowledgeGraph) -> _Groups:
    names, of = np.unique(np.array(graph.entities.types or [""] * graph.num_entities, object), return_inverse=True)
    sizes = np.bincount(of[graph.connected], minlength=len(names))
    return _Groups(names.tolist(), of, sizes.clip(0.5) / max(sizes.sum(), 1))
