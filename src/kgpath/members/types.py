"""The member `types`: which types a relation's answers have."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kgpath.graph.candidates import NO_ENTITIES, CandidatePool, Proposal
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries, Query
from kgpath.members.declaration import Declaration
from kgpath.members.interface import Citation, Proposer
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints

_PSEUDO_COUNT = 2.0
"""The answers that the broader estimate counts as, in smoothing. Not tuned."""

_FEW_UNTYPED = 0.01
"""Below this share, the entities without a type are too few for their counts to mean anything. Not tuned."""


class _Groups(NamedTuple):
    """Entities with the same types form a group. There are G.

    Attributes:
        names: Ascending, so the group without a type comes first.
        of: Each entity's group, `[entities]`.
        share: Each group's share of the entities that have an edge, `[G]`.
    """

    names: list[str]
    of: Ints
    share: Floats


class Types(Proposer):
    """log P(the candidate's types | an answer to an entity of the query's types) / P(those types).

    The counts are those of the graph that it is handed. They are smoothed toward the relation's answers as a whole,
    and those toward all entities.
    """

    declaration = Declaration("types", needs="types")
    parts = ("types",)
    reads_attributes = True
    serves_new_relations = True

    def fit(self, data: TrainingData) -> None:
        """There is nothing to learn."""

    def propose_each(self, pool: CandidatePool, queries: Queries) -> Iterator[Proposal]:
        return (_proposal(pool.graph, query) for query in queries)

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        groups = _groups(graph)
        counts = _visible_answers(graph, query)[0]
        total = int(counts.sum())
        log_ratios = _log_ratios(graph, query)

        def cite(group: int) -> Citation:
            count = int(counts[group])
            share = count / max(total, 1)
            name = groups.names[group].replace("|", " and ")
            rule = f"{share:.0%} of answers are of type {name}" if name else "its type is not known"
            return Citation((), (), float(log_ratios[group]), "types", rule, count, total, share)

        return [[cite(groups.of[answer])] for answer in answers]


def _proposal(graph: KnowledgeGraph, query: Query) -> Proposal:
    log_ratios = _log_ratios(graph, query).astype(np.float32)
    group_of = _groups(graph).of
    return Proposal(NO_ENTITIES, lambda entities: log_ratios[group_of[entities]][None])


def _log_ratios(graph: KnowledgeGraph, query: Query) -> Floats:
    """Each group's score, `[G]`."""
    groups = _groups(graph)
    estimate = groups.share
    for counts in _visible_answers(graph, query):
        estimate = (counts + _PSEUDO_COUNT * estimate) / (counts.sum() + _PSEUDO_COUNT)
    log_ratios = np.log(estimate / groups.share)
    if not groups.names[0] and len(log_ratios) > 1:
        # To have no type is no evidence against an entity, which may be new: it may have the best.
        log_ratios[0] = log_ratios[1:].max() if groups.share[0] < _FEW_UNTYPED else max(log_ratios[0], 0)
    return log_ratios


def _visible_answers(graph: KnowledgeGraph, query: Query) -> Floats:
    """The `_answers` of the query's edge type and group, less the hidden one, `[2, G]`."""
    groups = _groups(graph)
    counts = _answers(graph, query.edge_type, int(groups.of[query.entity])).copy()
    if query.hidden != NOTHING and query.hidden in graph.answers_of(query.entity, query.edge_type):
        counts[:, groups.of[query.hidden]] -= 1
    return counts


@per_graph
def _answers(graph: KnowledgeGraph, edge_type: int, group: int) -> Floats:
    """The number of answers in each group: to all entities, and to those of `group`, `[2, G]`."""
    groups = _groups(graph)
    head_groups, tail_groups = groups.of[graph.pairs(edge_type)].T
    to_all = np.bincount(tail_groups, minlength=len(groups.names))
    to_group = np.bincount(tail_groups[head_groups == group], minlength=len(groups.names))
    return np.array([to_all, to_group])


@per_graph
def _groups(graph: KnowledgeGraph) -> _Groups:
    types = graph.entities.types or [""] * graph.num_entities
    names, group_of = np.unique(np.array(types, object), return_inverse=True)
    sizes = np.bincount(group_of[graph.connected], minlength=len(names))
    return _Groups(names.tolist(), group_of, sizes.clip(0.5) / max(sizes.sum(), 1))
