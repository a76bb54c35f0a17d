"""One query's scores, with what they are made of."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, Query
from kgpath.predictors.blend import Blend, competition
from kgpath.support.arrays import Floats, Ints, Mask, highest


class Scored(NamedTuple):
    """Every entity, scored as a query's answer.

    Attributes:
        parts: The members' parts, before they are weighed, `[P, entities]`.
        mixed: Their weighted sum, `[entities]`.
        known: The answers that the graph already has.
        context: See `blend.CONTEXT`.
        best: The highest of `mixed` among the new answers.
        log_odds: The blend's, `[entities]`.
    """

    query: Query
    parts: Floats
    mixed: Floats
    known: Ints
    context: Floats
    best: float
    log_odds: Floats
    blend: Blend

    @classmethod
    def of(cls, graph: KnowledgeGraph, query: Query, parts: Floats, blend: Blend) -> "Scored":
        mixed, known = blend.mixed(parts), query.known_answers(graph)
        total, best = competition(mixed, known, graph.connected)
        context = np.array([1, total, len(known) > 0, np.log1p(len(known))])
        return cls(query, parts, mixed, known, context, best, blend.log_odds(mixed, context), blend)

    def best_new(self, allowed: Mask, top: int) -> Ints:
        """The `top` of the `allowed` entities that are not known answers."""
        scores = np.where(allowed, self.log_odds, -np.inf)
        scores[self.known] = -np.inf
        best = highest(scores, top)
        return best[np.isfinite(scores[best])]


Scorer = Callable[[KnowledgeGraph, Queries], Iterator[Scored]]
