"""Ranked, explained answers about one relation."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from kgpath.answering.explanation import Explanation, explain
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries, group_pairs
from kgpath.predictors.calibrated import Calibrated, Rated
from kgpath.predictors.scored import Scored
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arrays import Floats, Ints, Mask, places

CITED = 3
"""The reasons of each kind that a prediction shows."""

_FEWEST_HEADS, _SPARE_HEADS = 20, 10

_MOST_ADDED = 10_000
"""Up to that many entities that a question is limited to all join a shortlist."""


class Answer(NamedTuple):
    """One answer to a rated query."""

    log_odds: float
    rated: Rated
    entity: int


@dataclass(frozen=True, eq=False)
class Ranker:
    """A relation's model, asked about one edge type of one graph.

    Attributes:
        refuted: The (entity, answer) pairs that are known to be false, and are not offered, `[N, 2]`.
    """

    model: Calibrated
    graph: KnowledgeGraph
    edge_type: int
    refuted: Ints

    @classmethod
    def of(cls, run: StoredRun, relation: int, asked: str = "tail") -> "Ranker":
        """What is `asked` for is a "tail", a "head", or whether a "pair" is true."""
        model, graph = run.calibrated(relation)
        if asked == "pair" and model.probability is None:
            model = Calibrated(model.stack.for_pairs())
        ranker = cls(model, graph, 2 * relation, run.refuted(relation) if model.probability else np.empty((0, 2), int))
        return ranker.turned if asked == "head" else ranker

    @property
    def turned(self) -> "Ranker":
        return replace(self, edge_type=self.edge_type ^ 1, refuted=self.refuted[:, ::-1])

    @property
    def asks_from_heads(self) -> bool:
        """Whether its answers are heads, each of which must be asked in turn, so that a fact has one probability."""
        return bool(self.edge_type & 1) and self.model.probability is not None

    def answers(self, entity: int, top: int, allowed: Mask | None, include_known: bool = False) -> list[Answer]:
        """The best answers to one query, among the `allowed` entities or else among all."""
        queries = Queries.of(entity, self.edge_type)
        if self.asks_from_heads:
            (scored,) = self.model.stack.score_each(self.graph, queries)
            count = max(top + _SPARE_HEADS, _FEWEST_HEADS)
            found, again = [], self.offered(*_limited(scored, allowed), count, include_known)
        else:
            (rated,) = self.rate_each(queries)
            new = self.offered(*_limited(scored := rated.scored, allowed), top, include_known)
            found, again = (
                [Answer(*row) for row in zip(rated.log_odds(new), [rated] * len(new), new, strict=True)],
                new[:0],
            )
        if include_known:
            again = np.append(again, scored.known if allowed is None else scored.known[allowed[scored.known]])
        pairs = np.column_stack([np.full(len(again), entity), again])
        return heapq.nlargest(top, chain(found, (one for _, one in self.judge(pairs))), key=lambda one: one.log_odds)

    def offered(self, scored: Scored, allowed: Mask, top: int, with_refuted: bool = False) -> Ints:
        """The best new answers among the `allowed` candidates. Under steering, an allowed walk must lead to them."""
        entity, graph = scored.query.entity, self.graph
        kept = allowed & scored.select(graph.answerable) if self.model.probability else allowed.copy()
        barred = [entity] * (not graph.census.loops[self.edge_type])
        barred += [] if with_refuted else self.refuted[self.refuted[:, 0] == entity, 1].tolist()
        kept[places(scored.entities, np.array(barred, np.int64))] = False
        return scored.best_new(kept & self.reached(scored.parts) if graph.steering.restricts else kept, top)

    def reached(self, parts: Floats) -> Mask:
        """Whether some walk or rule bears on each entity of `parts` `[P, N]`; or on all, if the stack cites none."""
        stack = self.model.stack
        cited = [part in stack.cited_parts for part in stack.parts]
        return np.logical_or(parts[cited].any(0), not any(cited))

    def judge(self, pairs: Ints) -> Iterator[tuple[int, Answer]]:
        """Each (entity, answer) pair with its position, a query at a time. A stored fact has its own edge hidden."""
        if self.asks_from_heads:
            yield from self.turned.judge(pairs[:, ::-1])
            return
        if not len(pairs):
            return
        queries, positions = group_pairs(self.graph, self.edge_type, pairs)
        for rated, own in zip(self.rate_each(queries), positions, strict=True):
            for position, log_odds in zip(own.tolist(), rated.log_odds(pairs[own, 1]), strict=True):
                yield position, Answer(log_odds, rated, pairs[position, 1])

    def score_pairs(self, pairs: Ints) -> tuple[Floats, Mask]:
        """Each pair's log-odds, and whether the graph has it."""
        scores, known = np.zeros(len(pairs)), np.zeros(len(pairs), bool)
        for position, answer in self.judge(pairs):
            scores[position], known[position] = answer.log_odds, answer.rated.scored.query.hidden != NOTHING
        return scores, known

    def explain_pairs(self, pairs: Ints, limit: int | None = CITED) -> list[Explanation]:
        explained: dict[int, Explanation] = {}
        for _, group in groupby(self.judge(pairs), key=lambda row: row[1].rated.scored.query):
            positions, answers = zip(*group, strict=True)
            explained |= dict(zip(positions, self.explain(answers, limit), strict=True))
        return [explained[position] for position in range(len(pairs))]

    def explain(self, answers: Sequence[Answer], limit: int | None = CITED) -> list[Explanation]:
        """Those of one query are explained together, in one search."""
        by_query = defaultdict(list)
        for position, answer in enumerate(answers):
            by_query[answer.rated.scored.query].append(position)
        explained: dict[int, Explanation] = {}
        for own in by_query.values():
            entities = np.array([answers[position].entity for position in own])
            explained |= zip(
                own, explain(self.model.stack, self.graph, answers[own[0]].rated, entities, limit), strict=True
            )
        return [explained[position] for position in range(len(answers))]

    def rate_each(self, queries: Queries) -> Iterator[Rated]:
        return self.model.rate_each(self.graph, queries)


def _limited(scored: Scored, allowed: Mask | None) -> tuple[Scored, Mask]:
    """The query's candidates, and which of them are allowed."""
    if allowed is None:
        return scored, np.ones(len(scored.entities), bool)
    if len(allowed) > len(scored.entities) and np.count_nonzero(allowed) <= _MOST_ADDED:
        scored = scored.widened(np.flatnonzero(allowed))
    return scored, scored.select(allowed)
