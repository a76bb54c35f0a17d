"""The entities that are scored for a query: all of them, or in a large graph a shortlist."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Query
from kgpath.numerics.arrays import Floats, Ints, evenly
from kgpath.numerics.kernels import kernel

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
        lists = known, proposed, _commonest(graph, query), typical(graph)
        keys = np.concatenate([4 * own + role for role, own in enumerate(lists)], dtype=np.uint32, casting="unsafe")
        keys.sort()
        room = cls(np.empty(len(keys), np.int64), np.empty(len(keys), np.float32))
        count = _weigh(keys, graph.degree, len(graph.connected) - len(known), room)
        return cls(room.entities[:count], room.stands_for[:count])

    def competition(self, scores: Floats) -> float:
        """log(sum(exp(score))) over all new answers, or 0 if there is none. `scores` are `[C]`."""
        rivals = np.where(self.stands_for > 0, scores, -np.inf)
        if not np.isfinite(top := rivals.max(initial=-np.inf)):
            return 0.0
        rivals -= top
        # The floor changes no sum, and avoids slow denormal numbers.
        np.exp(np.maximum(rivals, -80, out=rivals), out=rivals)
        return float(top + np.log(np.multiply(rivals, self.stands_for, out=rivals).sum()))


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
    answers = graph.census.busiest[query.edge_type ^ 1].astype(np.int64)
    if query.hidden != NOTHING and len(graph.answers_of(query.hidden, query.edge_type ^ 1)) == 1:
        answers = answers[answers != query.hidden]
    return answers[answers != NOTHING]


@kernel
def _weigh(keys: np.ndarray, degree: Ints, new_answers: int, out: Candidates) -> int:
    """A key is 4 times an entity, plus 0 if it is known, 1 or 2 if it is listed, and 3 if it is sampled."""
    count, listed, sampled, entity, role = 0, 0, 0, -1, 0
    for key in keys:
        if key >> 2 != entity:
            entity, role = int(np.int64(key >> 2)), int(key & 3)  # Numba would keep the first unsigned
        if key & 3 and (count == 0 or out.entities[count - 1] != entity):
            is_new = role > 0 and degree[entity] > 0
            out.entities[count], out.stands_for[count] = entity, -1 if is_new and role == 3 else int(is_new)
            count, listed, sampled = count + 1, listed + (is_new and role < 3), sampled + (is_new and role == 3)
    for row in range(count):
        if out.stands_for[row] < 0:
            out.stands_for[row] = (new_answers - listed) / sampled
    return count
