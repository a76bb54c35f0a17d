"""A query's softmax over its new answers, and the features that `formula` takes from it.

An answer a with score x_a has the probability

    s_a = exp(x_a) / (exp(x_a) + the sum over the other new answers b of c_b * exp(x_b))

For a top answer, c_b is its constraints' weight over the best such weight, so that an impossible answer displaces
no other. For the rest it is the number of entities that the candidate stands for. An answer whose companion is
stored is sure, and displaces none either.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.numerics.arrays import Floats, Ints, Mask, highest, places
from kgpath.probability.cardinality import Cardinality
from kgpath.probability.constraints import constraints
from kgpath.probability.formula import EXCLUSION_FEATURES, RATE_FEATURES, Features
from kgpath.stacking.scored import Scored, Scorer

_TOP_ANSWERS = 16
"""A query's first answers, which are what a user sees, and hold nearly all of its softmax. A round number."""

LEAST_REMAINDER = 1e-6
"""The floor of 1 - s. Below that, the rounding of single-precision scores would decide."""


class AnswerDistribution(NamedTuple):
    """The softmax of one query.

    Attributes:
        graph: The graph that was searched.
        implied: The new answers whose companion is stored, such as bare mirrors.
        log_ratio: The cardinality model's, for the query.
        top_answers: The T new answers with the highest scores, highest first, `[T]`.
        top_log_weights: The logs of their constraints' weights, `[T]`.
        log_normalizer: The log of the sum over all new answers b of c_b * exp(x_b).
    """

    graph: KnowledgeGraph
    scored: Scored
    implied: Ints
    log_ratio: float
    top_answers: Ints
    top_log_weights: Floats
    log_normalizer: float

    @classmethod
    def of(
        cls, graph: KnowledgeGraph, scored: Scored, implying: tuple[int, ...], log_ratio: float
    ) -> "AnswerDistribution":
        implied = implied_answers(graph, scored.query.entity, implying, scored.known)
        stands_for = scored.candidates.stands_for.copy()
        stands_for[places(scored.entities, implied)] = 0
        top = highest(np.where(stands_for > 0, scored.mixed, -np.inf), _TOP_ANSWERS)
        top = top[stands_for[top] > 0]
        top_answers = scored.entities[top]
        log_weights = _log_weights(graph, scored, top_answers)
        log_normalizer = scored.context[1]  # the stack's, which holds unless some c_b changes
        if len(implied) or log_weights.any():
            stands_for[top] *= np.exp(log_weights - log_weights.max(initial=-np.inf))
            log_normalizer = scored.candidates._replace(stands_for=stands_for).competition(scored.mixed)
        return cls(graph, scored, implied, log_ratio, top_answers, log_weights, log_normalizer)

    def shortlist(self, allowed: Mask, top: int) -> Ints:
        """Of the `allowed` candidates `[C]`: the `top` new answers by score, those by weight, and all implied ones."""
        scored = self.scored
        # The constraints may sink the first answers, so some more are looked at.
        answers = scored.best_new(allowed, top + _TOP_ANSWERS)
        by_score = np.arange(min(top, len(answers)))
        by_weight = highest(self.log_weight(answers), top)
        answers = answers[np.union1d(by_score, by_weight)]
        implied = places(scored.entities, self.implied)
        return np.append(answers, np.setdiff1d(scored.entities[implied[allowed[implied]]], answers))

    def features(self, answers: Ints) -> Features:
        """The formula's inputs for any N answers."""
        scored = self.scored
        log_weight = self.log_weight(answers)
        softmax_log_odds = self.softmax_log_odds(answers, log_weight)
        known = len(scored.known) + len(self.implied)
        best_parts = scored.blend.mixing * scored.parts_of(self.top_answers[:1]).sum(1)
        best_log_s = min(best_parts.sum() - self.log_normalizer, 0)
        # A softmax cannot tell a sure answer from the least bad one. What walks and rules add to it can.
        evidence = np.log1p(max(best_parts[scored.is_cited].sum(), 0))

        rate = np.empty((len(answers), len(RATE_FEATURES)))
        rate[:, 0] = -np.logaddexp(0, -softmax_log_odds)
        rate[:, 1:] = 1, self.log_ratio, self.log_normalizer, known > 0, np.log1p(known), best_log_s, evidence
        exclusion = np.empty((len(answers), len(EXCLUSION_FEATURES)))
        exclusion[:] = 1, np.log1p(known)
        return Features(rate, exclusion, softmax_log_odds, log_weight)

    def log_weight(self, answers: Ints) -> Floats:
        """The log of each answer's constraints' weight, `[N]`."""
        if answers is self.top_answers:
            return self.top_log_weights
        return _log_weights(self.graph, self.scored, answers)

    def softmax_log_odds(self, answers: Ints, log_weight: Floats) -> Floats:
        """log(s / (1 - s)), `[N]`: an answer's term over the normalizer, from which its own part is taken out."""
        is_top = (answers[:, None] == self.top_answers).any(1)
        log_c = np.where(is_top, log_weight - self.top_log_weights.max(initial=-np.inf), 0)
        log_c[self.graph.degree[answers] == 0] = -np.inf  # it has no part in the normalizer
        log_term = self.scored.mixed_of(answers).astype(np.float64) - self.log_normalizer
        remainder = -np.expm1(np.minimum(log_term + log_c, 0))
        return log_term - np.log(np.maximum(remainder, LEAST_REMAINDER))


def answer_distributions(
    graph: KnowledgeGraph, queries: Queries, scorer: Scorer, cardinality: Cardinality
) -> Iterator[AnswerDistribution]:
    """Each query's in turn."""
    for scored, log_ratio in zip(scorer(graph, queries), cardinality.log_ratio(graph, queries), strict=True):
        yield AnswerDistribution.of(graph, scored, cardinality.implying, log_ratio)


def implied_answers(graph: KnowledgeGraph, entity: int, implying: tuple[int, ...], known: Ints) -> Ints:
    """The entities, other than the `known` answers, to which an edge of an `implying` type leads."""
    if not implying:
        return known[:0]
    ends = np.concatenate([graph.answers_of(entity, edge_type) for edge_type in implying])
    return np.setdiff1d(ends[ends != entity], known)


def _log_weights(graph: KnowledgeGraph, scored: Scored, answers: Ints) -> Floats:
    query = scored.query
    pairs = np.column_stack([np.full(len(answers), query.entity), answers])
    return constraints(graph, query.edge_type).log_weight(pairs, query.hidden)
