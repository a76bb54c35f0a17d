"""The entities that are scored for a query: all of them, or in a large graph a shortlist."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Query
from kgpath.numerics.arrays import Floats, Ints, evenly, highest
from kgpath.numerics.kernels import kernel

_SAMPLE_SIZE = 512
"""The entities that stand for all others in a large graph. Not tuned. The scores of stored runs depend on it."""

_BEST_PROPOSED = 256
"""What a predictor that scores every entity adds to a shortlist. As many as the commonest answers; not tuned."""

_LEAST_EXPONENT = -80
"""A floor that changes no sum in single precision, and avoids slow denormal numbers."""

# Why an entity is on a shortlist. Where it has several roles, the lowest counts. They take two bits.
_KNOWN, _PROPOSED, _COMMON, _SAMPLED = range(4)

NO_ENTITIES: Ints = np.empty(0, np.int64)

PartsOf = Callable[[Ints], Floats]
"""Gives the parts of any entities' scores, `[N]` to `[parts, N]`."""


class Proposal(NamedTuple):
    """What a predictor makes of one query, without looking at every entity.

    Attributes:
        entities: Those that its evidence bears on.
        parts_of: Gives the parts of any entities' scores, `[N]` to `[parts, N]`.
    """

    entities: Ints
    parts_of: PartsOf

    @classmethod
    def of_best(cls, parts: Floats) -> "Proposal":
        """That of a predictor which has every entity's parts, `[parts, entities]`."""
        return cls(highest(parts.sum(0), _BEST_PROPOSED), lambda entities: parts[:, entities])


class Candidates(NamedTuple):
    """One query's C candidates.

    Attributes:
        entities: Ascending, `[C]`.
        stands_for: How many new answers each stands for, `[C]`. That is 0 for a known answer and for an entity
            without an edge, more than 1 for one that was sampled, and otherwise 1.
    """

    entities: Ints
    stands_for: Floats

    def competition(self, scores: Floats) -> float:
        """log(sum(exp(score))) over all new answers, or 0 if there is none. `scores` are `[C]`."""
        terms = scores.copy()
        terms[self.stands_for == 0] = -np.inf
        top = terms.max(initial=-np.inf)
        if not np.isfinite(top):
            return 0.0
        terms -= top
        terms.clip(_LEAST_EXPONENT, 0, out=terms)
        np.exp(terms, out=terms)
        terms *= self.stands_for
        return float(top + np.log(terms.sum()))


@dataclass(frozen=True, eq=False)
class CandidatePool:
    """The entities that are candidates of every query: all of a small graph's, or a sample of a large one's.

    Members and the stack score through it, and so are written once for both.

    Attributes:
        entities: Ascending. An average over them stands for one over the graph.
    """

    graph: KnowledgeGraph
    entities: Ints
    is_sample: bool

    @classmethod
    def whole(cls, graph: KnowledgeGraph) -> "CandidatePool":
        return cls(graph, _every_entity(graph), is_sample=False)

    @classmethod
    def sampled(cls, graph: KnowledgeGraph) -> "CandidatePool":
        """An even sample of the entities that have an edge."""
        return cls(graph, _sample(graph), is_sample=True)

    def candidates(self, query: Query, proposed: Ints, known: Ints = NO_ENTITIES) -> Candidates:
        """The pool, the `proposed` entities and the edge type's commonest answers. The `known` are no new answers."""
        if self.is_sample:
            return self._shortlist(query, proposed, known)
        stands_for = _has_edge(self.graph).copy()
        stands_for[known] = 0
        return Candidates(self.entities, stands_for)

    def is_every(self, entities: Ints) -> bool:
        """Whether `entities` is the whole pool's own array, in which an entity's position is its id."""
        return entities is self.entities and not self.is_sample

    def listing(self, entities: Ints) -> Ints:
        """Ascending entities for a `lookup`, among which are these: every entity, unless the pool is a sample."""
        return np.sort(entities) if self.is_sample else self.entities

    def positions(self, listed: Ints, entities: Ints) -> Ints:
        """Where the ascending `listed` has each of `entities`. It must have them all."""
        return entities if self.is_every(listed) else listed.searchsorted(entities)

    def lookup(self, listed: Ints, parts: Floats, otherwise: PartsOf | None = None) -> PartsOf:
        """Gives the `parts` `[P, N]` of N ascending entities, and asks `otherwise` about any that is not `listed`."""
        if self.is_every(listed):
            return lambda entities: parts if entities is listed else parts[:, entities]
        assert otherwise is not None

        def parts_of(entities: Ints) -> Floats:
            if not len(listed):
                return otherwise(entities)
            columns = listed[:-1].searchsorted(entities)
            found = parts.take(columns, axis=1)
            unlisted = np.flatnonzero(listed[columns] != entities)
            if len(unlisted):
                found[:, unlisted] = otherwise(entities[unlisted])
            return found

        return parts_of

    def _shortlist(self, query: Query, proposed: Ints, known: Ints) -> Candidates:
        graph = self.graph
        by_role = {_KNOWN: known, _PROPOSED: proposed, _COMMON: _commonest(graph, query), _SAMPLED: self.entities}
        tagged = [4 * entities + role for role, entities in by_role.items()]
        keys = np.concatenate(tagged, dtype=np.uint32, casting="unsafe")
        keys.sort()
        room = Candidates(np.empty(len(keys), np.int64), np.empty(len(keys), np.float32))
        count = _fill_shortlist(keys, graph.degree, len(graph.connected) - len(known), room)
        return Candidates(room.entities[:count], room.stands_for[:count])


class CandidateScores(NamedTuple):
    """A query's ranking: its C candidates by their scores, and then any other entities, tied.

    Attributes:
        entities: Ascending, `[C]`.
        scores: `[C]`.
        score_of: Gives any entities' scores, for judging a given pair.
    """

    entities: Ints
    scores: Floats
    score_of: Callable[[Ints], Floats]

    @classmethod
    def of(cls, pool: CandidatePool, query: Query, proposal: Proposal) -> "CandidateScores":
        """That of one predictor alone."""

        def score_of(entities: Ints) -> Floats:
            return proposal.parts_of(entities).sum(0)

        entities = pool.candidates(query, proposal.entities).entities
        return cls(entities, score_of(entities), score_of)

    @classmethod
    def of_every(cls, graph: KnowledgeGraph, scores: Floats) -> "CandidateScores":
        """From every entity's score, `[entities]`."""
        return cls(_every_entity(graph), scores, scores.take)


ALL_TIED = CandidateScores(NO_ENTITIES, np.empty(0), np.zeros_like)
"""The ranking of chance."""


@per_graph
def _every_entity(graph: KnowledgeGraph) -> Ints:
    return np.arange(graph.num_entities)


@per_graph
def _sample(graph: KnowledgeGraph) -> Ints:
    return evenly(graph.connected, _SAMPLE_SIZE)


@per_graph
def _has_edge(graph: KnowledgeGraph) -> Floats:
    return (graph.degree > 0).astype(np.float32)


def _commonest(graph: KnowledgeGraph, query: Query) -> Ints:
    """The edge type's commonest answers, without one that is an answer only through the hidden edge."""
    answers = graph.type_counts.busiest_heads(query.edge_type ^ 1)
    if query.hidden != NOTHING and len(graph.answers_of(query.hidden, query.edge_type ^ 1)) == 1:
        answers = answers[answers != query.hidden]
    return answers


@kernel
def _fill_shortlist(keys: np.ndarray, degree: Ints, new_answers: int, out: Candidates) -> int:
    """Fill `out` from ascending keys, each 4 times an entity plus a role. Returns the number of candidates."""
    count = listed = sampled = role = 0
    entity = -1
    for key in keys:
        if key >> 2 != entity:
            entity = int(np.int64(key >> 2))  # Numba would keep it unsigned
            role = int(key & 3)
        if key & 3 == _KNOWN or (count > 0 and out.entities[count - 1] == entity):
            continue
        out.entities[count] = entity
        if role == _KNOWN or degree[entity] == 0:
            out.stands_for[count] = 0
        elif role == _SAMPLED:
            out.stands_for[count] = -1  # until the sample is counted
            sampled += 1
        else:
            out.stands_for[count] = 1
            listed += 1
        count += 1
    for row in range(count):
        if out.stands_for[row] < 0:
            out.stands_for[row] = (new_answers - listed) / sampled
    return count
