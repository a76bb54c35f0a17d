"""A scored query, once the relation's companions and constraints have had their say on its answers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.numerics.arrays import Floats, Ints, Mask, highest, places
from kgpath.probability.constraints import constraints
from kgpath.probability.formula import EXCLUSION, RATE, Features
from kgpath.probability.gaps import Gaps
from kgpath.stacking.scored import Scored, Scorer

LEADERS = 16
"""A query's first answers, which are what a user sees. They hold nearly all of the softmax that matters."""

_LEAST_RIVALS = 1e-6
"""What an answer's rivals keep of the softmax, however far it leads. Below that, rounding decides."""


class Contest(NamedTuple):
    """The new answers of one query, which compete for its softmax.

    Attributes:
        graph: The one that was searched.
        implied: The new answers whose companion is stored, such as bare mirrors. They are sure, and no rivals.
        log_ratio: What `Gaps` makes of the query.
        leaders: The first answers by their scores, `[L]`.
        leaders_log_weight: The weights that the constraints give them, `[L]`.
        total: The log-sum-exp of the new answers, in which a leader counts by its weight beside the best weight.
    """

    graph: KnowledgeGraph
    scored: Scored
    implied: Ints
    log_ratio: float
    leaders: Ints
    leaders_log_weight: Floats
    total: float

    @classmethod
    def of(cls, graph: KnowledgeGraph, scored: Scored, implying: tuple[int, ...], log_ratio: float) -> "Contest":
        query = scored.query
        implied = implied_answers(graph, query.entity, implying, scored.known)
        stands_for = scored.candidates.stands_for.copy()
        stands_for[places(scored.entities, implied)] = 0
        first = highest(np.where(stands_for > 0, scored.mixed, -np.inf), LEADERS)
        first = first[stands_for[first] > 0]
        leaders = scored.entities[first]
        log_weight = _log_weight(graph, scored, leaders)
        total = scored.context[1]
        if len(implied) or log_weight.any():
            stands_for[first] *= np.exp(log_weight - log_weight.max(initial=-np.inf))
            total = scored.candidates._replace(stands_for=stands_for).competition(scored.mixed)
        return cls(graph, scored, implied, log_ratio, leaders, log_weight, total)

    def shortlist(self, allowed: Mask, top: int) -> Ints:
        """The `top` new answers among the `allowed` candidates `[C]` by score and by weight, and every implied one."""
        scored = self.scored
        # The constraints may sink the first answers, so some more are looked at.
        answers = scored.best_new(allowed, top + LEADERS)
        obeying = highest(self.log_weight(answers), top)
        answers = answers[np.union1d(np.arange(min(top, len(answers))), obeying)]
        implied = places(scored.entities, self.implied)
        return np.append(answers, np.setdiff1d(scored.entities[implied[allowed[implied]]], answers))

    def features(self, answers: Ints) -> Features:
        """Those of any N answers."""
        scored = self.scored
        log_weight = self.log_weight(answers)
        # An answer is not weighed against itself: its weight multiplies its probability instead.
        is_leader = (answers[:, None] == self.leaders).any(1)
        counted = np.where(is_leader, log_weight - self.leaders_log_weight.max(initial=-np.inf), 0)
        counted[self.graph.degree[answers] == 0] = -np.inf  # it has no part in the total
        score = scored.mixed_of(answers).astype(np.float64) - self.total
        rivals = np.log(np.maximum(-np.expm1(np.minimum(score + counted, 0)), _LEAST_RIVALS)) - score
        known = len(scored.known) + len(self.implied)
        best_parts = scored.blend.mixing * scored.parts_of(self.leaders[:1]).sum(1)
        best = min(best_parts.sum() - self.total, 0)
        # A share cannot tell a sure answer from the least bad one. What walks and rules add to it can.
        evidence = np.log1p(max(best_parts[scored.is_cited].sum(), 0))

        rate = np.empty((len(answers), len(RATE)))
        rate[:, 0] = -np.logaddexp(0, rivals)
        rate[:, 1:] = 1, self.log_ratio, self.total, known > 0, np.log1p(known), best, evidence
        exclusion = np.empty((len(answers), len(EXCLUSION)))
        exclusion[:] = 1, np.log1p(known)
        return Features(rate, exclusion, rivals, log_weight)

    def log_weight(self, answers: Ints) -> Floats:
        """The log of what the constraints leave of each answer's probability, `[N]`."""
        return self.leaders_log_weight if answers is self.leaders else _log_weight(self.graph, self.scored, answers)


def contests(graph: KnowledgeGraph, queries: Queries, scorer: Scorer, gaps: Gaps) -> Iterator[Contest]:
    """Each query's in turn."""
    for scored, log_ratio in zip(scorer(graph, queries), gaps.log_ratio(graph, queries), strict=True):
        yield Contest.of(graph, scored, gaps.implying, log_ratio)


def implied_answers(graph: KnowledgeGraph, entity: int, implying: tuple[int, ...], known: Ints) -> Ints:
    """The entities, other than the `known` answers, to which an edge of an `implying` type leads."""
    if not implying:
        return known[:0]
    ends = np.concatenate([graph.answers_of(entity, edge_type) for edge_type in implying])
    return np.setdiff1d(ends[ends != entity], known)


def _log_weight(graph: KnowledgeGraph, scored: Scored, answers: Ints) -> Floats:
    query = scored.query
    pairs = np.column_stack([np.full(len(answers), query.entity), answers])
    return constraints(graph, query.edge_type).log_weight(pairs, query.hidden)
