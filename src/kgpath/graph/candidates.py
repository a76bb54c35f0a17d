"""The entities that are scored for a query: all of them, or in a large graph a shortlist."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Query
from kgpath.support.arrays import Floats, Ints, evenly, places

_SAMPLE = 512
"""Stored runs depend on it, and on `census.BUSIEST`."""


class Proposal(NamedTuple):
    """What a predictor makes of one query, without looking at every entity.

    Attributes:
        entities: Those that its evidence bears on.
        parts_of: Gives the parts of any entities' scores, `[N]` to `[parts, N]`.
    """

    entities: Ints
    parts_of: Callable[[Ints], Floats]


class Candidates(NamedTuple):
    """C entities, ascending.

    Attributes:
        stands_for: How many new answers each stands for, `[C]`. That is 0 for a known answer and for an entity
            without an edge, more than 1 for one that was sampled, and otherwise 1.
    """

    entities: Ints
    stands_for: Floats

    @classmethod
    def every(cls, graph: KnowledgeGraph, known: Ints) -> "Candidates":
        entities, stands_for = _every(graph)
        stands_for = stands_for.copy()
        stands_for[known] = 0
        return cls(entities, stands_for)

    @classmethod
    def shortlist(cls, graph: KnowledgeGraph, query: Query, proposed: Ints, known: Ints) -> "Candidates":
        """The proposed entities, the edge type's commonest answers, and a sample that stands for all others."""
        listed, sample = np.concatenate([proposed, _commonest(graph, query)]), typical(graph)
        # An entity that is both listed and sampled sorts as listed first.
        keys = np.sort(np.concatenate([2 * listed, 2 * sample + 1]).astype(np.uint32))
        keys = keys[np.append(True, keys[1:] >> 1 != keys[:-1] >> 1)]
        entities, is_sampled = (keys >> 1).astype(np.int64), (keys & 1).astype(bool)
        stands_for = (graph.degree[entities] > 0).astype(np.float32)
        stands_for[places(entities, known)] = 0
        if sampled := stands_for[is_sampled].sum():
            stands_for[is_sampled] *= (len(graph.connected) - len(known) - stands_for[~is_sampled].sum()) / sampled
        return cls(entities, stands_for)

    def competition(self, scores: Floats) -> tuple[float, float]:
        """log(sum(exp(score))) and the best score, over all new answers; or 0 and 0. `scores` are `[C]`."""
        rivals = np.where(self.stands_for > 0, scores, -np.inf)
        if not np.isfinite(top := rivals.max(initial=-np.inf)):
            return 0.0, 0.0
        rivals -= top
        # The floor changes no sum, and avoids slow denormal numbers.
        np.exp(np.maximum(rivals, -80, out=rivals), out=rivals)
        return float(top + np.log(np.multiply(rivals, self.stands_for, out=rivals).sum())), float(top)


class Shortlist(NamedTuple):
    """A query's ranking in a large graph: some entities by their scores, and then all others, tied.

    Attributes:
        entities: Ascending.
        score_of: Gives any entities' scores, for judging a given pair.
    """

    entities: Ints
    scores: Floats
    score_of: Callable[[Ints], Floats]

    @classmethod
    def of(cls, graph: KnowledgeGraph, query: Query, proposal: Proposal) -> "Shortlist":
        """That of one predictor alone."""
        entities = Candidates.shortlist(graph, query, proposal.entities, np.empty(0, np.int64)).entities
        return cls(entities, proposal.parts_of(entities).sum(0), lambda asked: proposal.parts_of(asked).sum(0))


Rankings = Floats | list[Shortlist]
"""Every entity's score for each query, `[B, entities]`, or a shortlist for each."""


def listed_parts(
    entities: Ints, parts: Floats, otherwise: Callable[[Ints], Floats] | None = None
) -> Callable[[Ints], Floats]:
    """A `parts_of` that has `parts` `[P, N]` for N ascending entities. Any other gets 0, unless `otherwise` says."""
    entities, parts = np.append(entities, NOTHING), np.column_stack([parts, np.zeros(len(parts), np.float32)])

    def parts_of(asked: Ints) -> Floats:
        at = entities[:-1].searchsorted(asked)
        at[others := np.flatnonzero(entities[at] != asked)] = -1
        found = parts.take(at, axis=1)
        if otherwise and len(others):
            found[:, others] = otherwise(asked[others])
        return found

    return parts_of


@per_graph
def typical(graph: KnowledgeGraph) -> Ints:
    """An even sample of the entities that have an edge."""
    return evenly(graph.connected, _SAMPLE)


@per_graph
def _every(graph: KnowledgeGraph) -> Candidates:
    return Candidates(np.arange(graph.num_entities), (graph.degree > 0).astype(np.float32))


def _commonest(graph: KnowledgeGraph, query: Query) -> Ints:
    answers = graph.census.busiest[query.edge_type ^ 1]
    is_hidden_only = query.hidden != NOTHING and graph.times_an_answer(np.array([query.hidden]), query.edge_type) <= 1
    return answers[(answers != NOTHING) & ~((answers == query.hidden) & is_hidden_only)]
