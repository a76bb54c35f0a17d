"""Ranked, explained answers about one relation."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from kgpath.answering.backdating import has_seen_later_facts
from kgpath.answering.explanation import Explanation, explain
from kgpath.answering.fact_dates import DatesOf, dates_of, undated
from kgpath.answering.folds import folds_of, view_of
from kgpath.graph.constraints.guard import Guard
from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries, Query, group_pairs
from kgpath.numerics.arrays import Floats, Ints, Mask, places
from kgpath.probability.calibrated import CalibratedStack
from kgpath.probability.distribution import AnswerDistribution
from kgpath.probability.rated_query import RatedQuery
from kgpath.stacking.scored import Scored
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError

CITED = 3
"""The reasons of each kind that a prediction shows."""

_FEWEST_HEADS = 20
"""A tail's best heads by score that are asked for their probability. Each costs a search. A round number."""

_SPARE_HEADS = 10
"""That many more than are listed are asked, since probabilities order heads otherwise than scores. A round number."""

_ALWAYS_ADDED = 10_000
"""Up to that many entities that a question is limited to all join a shortlist. A round number."""

_BEST_SHORTLISTED = 64
"""A shortlist is trusted to hold that many of a query's best answers. A round number, a quarter of the commonest
answers that it always has."""


class RatedAnswer(NamedTuple):
    """One answer to a rated query."""

    log_odds: float
    rated: RatedQuery
    entity: int

    @property
    def query(self) -> Query:
        return self.rated.scored.query


@dataclass(frozen=True, eq=False)
class Ranker:
    """A relation's model, asked about the facts of one graph. A fact is always judged from its head.

    Attributes:
        refuted: The (head, tail) pairs that are false, were removed or have ended, and are not offered, `[N, 2]`.
        data: Its declared constraints are those that no offered fact breaks.
        dating: Gives the dates that its explanations show.
    """

    model: CalibratedStack
    graph: KnowledgeGraph
    edge_type: int
    refuted: Ints
    data: Dataset
    dating: DatesOf = undated

    @classmethod
    def of(cls, run: StoredRun, relation: int) -> "Ranker":
        model, graph = run.calibrated(relation)
        if has_seen_later_facts(run):
            model = _without_memory(model)
        timeline = run.data.evidence_timeline
        dating = undated if timeline is None else partial(dates_of, timeline)
        return cls(model, graph, 2 * relation, run.barred(relation), run.data, dating)

    @cached_property
    def guard(self) -> Guard:
        """Holds new facts to the declared constraints."""
        return Guard.of(self.data, self.graph)

    def tails(self, head: int, top: int, allowed: Mask | None, include_known: bool = False) -> list[RatedAnswer]:
        """The likeliest tails of one head, among the `allowed` entities or else among all."""
        (rated,) = self.rate_each(Queries.of(head, self.edge_type))
        scored, is_allowed = _limited(rated.scored, allowed, top)
        rated = rated._replace(distribution=rated.distribution._replace(scored=scored))
        answers = self.likeliest(rated, is_allowed, top, include_known)
        if include_known:
            known = _among(scored.known, allowed)
            answers += [answer for _, answer in self.judge(np.column_stack([np.full(len(known), head), known]))]
        return likeliest_first(answers, top)

    def heads(self, tail: int, top: int, allowed: Mask | None, include_known: bool = False) -> list[RatedAnswer]:
        """The likeliest facts with one tail. The best heads by score are each asked for their probability."""
        turned = replace(self, edge_type=self.edge_type ^ 1, refuted=self.refuted[:, ::-1])
        (scored,) = self.model.stack.score_each(self.graph, Queries.of(tail, turned.edge_type))
        scored, is_allowed = _limited(scored, allowed, top)
        implying = self.model.cardinality_models[1].implying
        distribution = AnswerDistribution.of(self.graph, scored, implying, log_ratio=0.0)
        count = max(top + _SPARE_HEADS, _FEWEST_HEADS)
        heads = distribution.shortlist(turned.offered(scored, is_allowed, include_known), count)
        if include_known:
            heads = np.append(heads, _among(scored.known, allowed))
        answers = (answer for _, answer in self.judge(np.column_stack([heads, np.full(len(heads), tail)])))
        return likeliest_first(answers, top)

    def likeliest(self, rated: RatedQuery, allowed: Mask, top: int, with_refuted: bool = False) -> list[RatedAnswer]:
        """The best new answers among the `allowed` candidates `[C]` of a rated query."""
        entities, log_odds = rated.likeliest(self.offered(rated.scored, allowed, with_refuted), top)
        return [RatedAnswer(odds, rated, entity) for odds, entity in zip(log_odds, entities, strict=True)]

    def offered(self, scored: Scored, allowed: Mask, with_refuted: bool = False) -> Mask:
        """Which of the `allowed` candidates `[C]` may be offered. Under steering, an allowed walk must lead there."""
        entity = scored.query.entity
        barred = self.graph.answers_of(entity, self.edge_type).tolist()
        if not self.graph.type_counts.loops[self.edge_type]:
            barred.append(entity)
        if not with_refuted:
            barred += self.refuted[self.refuted[:, 0] == entity, 1].tolist()
        kept = allowed & scored.select(self.graph.answerable)
        kept[places(scored.entities, np.array(barred, np.int64))] = False
        if self.guard.concerns(self.edge_type >> 1):
            kept[kept] = ~self._are_forbidden(scored.query, scored.entities[kept])
        return kept & self._walked_to(scored.parts) if self.graph.steering.restricts else kept

    def _walked_to(self, parts: Floats) -> Mask:
        """As `reached`, without what is cited from attributes, such as a like text."""
        stack = self.model.stack
        walking = [member for member in stack.members.values() if not member.reads_attributes]
        is_walked = np.isin(stack.parts, [part for member in walking for part in member.cited_parts])
        return np.logical_or(parts[is_walked].any(0), not is_walked.any())

    def _are_forbidden(self, query: Query, answers: Ints) -> Mask:
        """Which of N answers would break a declared constraint, in place of the query's hidden one if any, `[N]`."""
        relation = self.edge_type >> 1
        pairs = np.column_stack([np.full(len(answers) + 1, query.entity), np.append(query.hidden, answers)])
        if self.edge_type & 1:
            pairs = pairs[:, ::-1]
        head, tail = pairs[0].tolist()
        hidden = [] if query.hidden == NOTHING else [(head, relation, tail)]
        return self.guard.without(hidden).forbids(relation, pairs[1:])

    def reached(self, parts: Floats) -> Mask:
        """Whether some walk or rule bears on each entity of `parts` `[P, N]`; or on all, if the stack cites none."""
        is_cited = self.model.stack.is_cited
        return np.logical_or(parts[is_cited].any(0), not is_cited.any())

    def supported(self, parts: Floats) -> Mask:
        """The same, but the walks or rules must speak for the entity, and not against it."""
        is_cited = self.model.stack.is_cited
        return np.logical_or((parts[is_cited] > 0).any(0), not is_cited.any())

    def folds(self, pairs: Ints) -> Ints:
        """For each (head, tail) pair `[N, 2]`, the number of the graph that it is judged in."""
        return folds_of(self.graph, self.edge_type, self.model.implying, pairs)

    def view(self, fold: int) -> KnowledgeGraph:
        return view_of(self.graph, self.edge_type, self.model.implying, fold)

    def judge(self, pairs: Ints) -> Iterator[tuple[int, RatedAnswer]]:
        """Each (head, tail) pair's position and answer, by query. A stored fact is hidden with its companions."""
        folds = self.folds(pairs)
        for fold in np.unique(folds).tolist():
            rows = np.flatnonzero(folds == fold)
            graph = self.view(fold)
            queries, positions = group_pairs(graph, self.edge_type, pairs[rows])
            for rated, asked in zip(self.model.rate_each(graph, queries), positions, strict=True):
                tails = pairs[rows[asked], 1]
                for position, tail, log_odds in zip(rows[asked].tolist(), tails, rated.log_odds(tails), strict=True):
                    yield position, RatedAnswer(log_odds, rated, tail)

    def score_pairs(self, pairs: Ints) -> tuple[Floats, Mask]:
        """Each pair's log-odds, and whether the graph has it, `[N]` each."""
        scores = np.zeros(len(pairs))
        is_known = np.zeros(len(pairs), bool)
        for position, answer in self.judge(pairs):
            scores[position] = answer.log_odds
            is_known[position] = answer.query.hidden != NOTHING
        return scores, is_known

    def explain_pairs(self, pairs: Ints, limit: int | None = CITED) -> list[Explanation]:
        """In the order of the (head, tail) pairs `[N, 2]`. Only one query's scores are held at a time."""
        explained: dict[int, Explanation] = {}
        for _, group in groupby(self.judge(pairs), key=lambda row: row[1].query):
            positions, answers = zip(*group, strict=True)
            explained |= zip(positions, self.explain(answers, limit), strict=True)
        return [explained[position] for position in range(len(pairs))]

    def explain(self, answers: Sequence[RatedAnswer], limit: int | None = CITED) -> list[Explanation]:
        """Those of one query are explained together, in one search."""
        by_query = defaultdict(list)
        for position, answer in enumerate(answers):
            by_query[answer.query].append(position)
        explained: dict[int, Explanation] = {}
        for positions in by_query.values():
            entities = np.array([answers[position].entity for position in positions])
            explanations = explain(answers[positions[0]].rated, entities, limit, self.dating)
            explained |= zip(positions, explanations, strict=True)
        return [explained[position] for position in range(len(answers))]

    def rate_each(self, queries: Queries) -> Iterator[RatedQuery]:
        return self.model.rate_each(self.graph, queries)


def likeliest_first(answers: Iterable[RatedAnswer], top: int) -> list[RatedAnswer]:
    """The `top` answers. Tied ones keep their order."""
    return heapq.nlargest(top, answers, key=lambda answer: answer.log_odds)


def _without_memory(model: CalibratedStack) -> CalibratedStack:
    if all(member.remembers_facts for member in model.stack.members.values()):
        raise InputError(
            f"An embedding or a text model alone remembers later facts, so it cannot answer with {argument('at')}. "
            "Train with `flow` or `linear` too."
        )
    return replace(model, stack=model.stack.without_memory())


def _limited(scored: Scored, allowed: Mask | None, top: int) -> tuple[Scored, Mask]:
    """The query's candidates, and which of them are allowed. They have the `top` allowed answers."""
    if allowed is None:
        return scored, np.ones(len(scored.entities), bool)
    if len(allowed) > len(scored.entities):  # a large graph's shortlist
        best = scored.best_new(scored.candidates.stands_for > 0, _BEST_SHORTLISTED)
        if np.count_nonzero(allowed) <= _ALWAYS_ADDED or np.count_nonzero(allowed[best]) < top:
            scored = scored.widened(np.flatnonzero(allowed))
    return scored, scored.select(allowed)


def _among(entities: Ints, allowed: Mask | None) -> Ints:
    return entities if allowed is None else entities[allowed[entities]]
