"""One query's scores, with what they are made of."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from kgpath.graph.candidates import NO_ENTITIES, CandidatePool, Candidates, PartsOf, Proposal
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, Query
from kgpath.numerics.arrays import Floats, Ints, Mask, highest, places
from kgpath.stacking.blend import Blend


class Scored(NamedTuple):
    """A query's C candidates, scored. Any other entity can be scored on demand.

    Attributes:
        parts: The members' parts, before they are weighed, `[P, C]`.
        mixed: Their weighted sum, `[C]`.
        parts_of: Gives the parts of any entities.
        known: The answers that the graph already has.
        context: See `blend.CONTEXT`, `[4]`.
        is_cited: Which parts are 0 unless there is a walk or a rule to cite, `[P]`.
    """

    query: Query
    candidates: Candidates
    parts: Floats
    mixed: Floats
    parts_of: PartsOf
    known: Ints
    context: Floats
    blend: Blend
    is_cited: Mask

    @classmethod
    def proposed(
        cls, pool: CandidatePool, query: Query, proposal: Proposal, blend: Blend, is_cited: Mask | None = None
    ) -> "Scored":
        """From what the members propose together."""
        known = query.known_answers(pool.graph)
        candidates = pool.candidates(query, proposal.entities, known)
        parts = proposal.parts_of(candidates.entities)
        parts_of = pool.lookup(candidates.entities, parts, proposal.parts_of)
        mixed = blend.mixed(parts)
        context = np.array([1, candidates.competition(mixed), len(known) > 0, np.log1p(len(known))])
        if is_cited is None:
            is_cited = np.zeros(len(parts), bool)
        return cls(query, candidates, parts, mixed, parts_of, known, context, blend, is_cited)

    @classmethod
    def of(cls, graph: KnowledgeGraph, query: Query, parts: Floats, blend: Blend) -> "Scored":
        """From every entity's parts, `[P, entities]`."""
        pool = CandidatePool.whole(graph)
        return cls.proposed(pool, query, Proposal(NO_ENTITIES, pool.lookup(pool.entities, parts)), blend)

    @property
    def entities(self) -> Ints:
        return self.candidates.entities

    def mixed_of(self, entities: Ints) -> Floats:
        """The weighted sum of any N entities' parts, `[N]`."""
        return self.blend.mixed(self.parts_of(entities))

    def log_odds(self, entities: Ints | None = None) -> Floats:
        """The blend's, for some entities or else for the candidates."""
        return self.blend.log_odds(self.mixed if entities is None else self.mixed_of(entities), self.context)

    def select(self, table: np.ndarray) -> np.ndarray:
        """The candidates' rows of a table of all entities."""
        return table if len(table) == len(self.entities) else table[self.entities]

    def best_new(self, allowed: Mask, top: int) -> Ints:
        """The `top` of the `allowed` candidates `[C]` that are not known answers."""
        scores = np.where(allowed, self.log_odds(), -np.inf)
        scores[places(self.entities, self.known)] = -np.inf
        best = highest(scores, top)
        return self.entities[best[np.isfinite(scores[best])]]

    def widened(self, entities: Ints) -> "Scored":
        """With further candidates, which change no score."""
        wider = np.union1d(self.entities, entities)
        stands_for = np.zeros(len(wider), np.float32)
        stands_for[wider.searchsorted(self.entities)] = self.candidates.stands_for
        parts = self.parts_of(wider)
        return self._replace(candidates=Candidates(wider, stands_for), parts=parts, mixed=self.blend.mixed(parts))


Scorer = Callable[[KnowledgeGraph, Queries], Iterator[Scored]]
