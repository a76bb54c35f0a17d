"""One query's scores, with what they are made of."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Query
from kgpath.predictors.blend import Blend, query_context
from kgpath.support.arrays import Floats, Ints, Mask, highest


class Scored(NamedTuple):
    """Every entity, scored as a query's answer.

    Attributes:
        parts: The members' parts, before they are weighed, `[P, entities]`.
        mixed: Their weighted sum, `[entities]`.
        known: The answers that the graph already has.
        context: See `blend.CONTEXT`.
        log_odds: `[entities]`.
    """

    query: Query
    parts: Floats
    mixed: Floats
    known: Ints
    context: Floats
    log_odds: Floats

    @classmethod
    def of(cls, graph: KnowledgeGraph, query: Query, parts: Floats, blend: Blend) -> "Scored":
        mixed, known = blend.mixed(parts), query.known_answers(graph)
        context = query_context(mixed, known, graph.connected)
        return cls(query, parts, mixed, known, context, blend.log_odds(mixed, context))

    def best_new(self, allowed: Mask, top: int) -> Ints:
        """The `top` of the `allowed` entities that are not known answers."""
        scores = np.where(allowed, self.log_odds, -np.inf)
        scores[self.known] = -np.inf
        best = highest(scores, top)
        return best[np.isfinite(scores[best])]
