"""The facts between the same two entities that a stored fact may stand for: its reversal, or another relation's.

Each costs two searches, in a graph without the stored fact, which would otherwise speak against it. So a *fit* chooses
those worth asking: the rate that a fact would have if its relation's heads and tails met at random.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kgpath.answering.auditing.beliefs import belief_in, log_fits, log_rates_by_links, log_ratios
from kgpath.answering.auditing.judges import Judge, by_relation, groups_of, judges_without
from kgpath.answering.auditing.mistakes import (
    REVERSED,
    WRONG_RELATION,
    Mistakes,
    log_chance_of_relation,
)
from kgpath.graph.companions import accompanied
from kgpath.graph.queries import NOTHING
from kgpath.numerics.arrays import Floats, Ints, highest
from kgpath.parallel.pool import Pool
from kgpath.storage.stored_run import StoredRun
from kgpath.support.messages import progress

_KINDS = np.array([REVERSED, WRONG_RELATION, WRONG_RELATION])
"""The mistake behind each of a fact's rewrites. The two relations that fit best had 99% of the planted originals."""

_LEAST_GAINS = np.array([0.5, 2.0, 2.0])
"""A rewrite is asked if it fits that much better than the fact. On seed 0 that kept over 97% of the planted ones."""

_MOST_RELATIONS = 256
"""Only the largest are put in another's place, which bounds the cost among thousands. A round number."""

_COMMON = 0.02
"""A relation with that share of all facts is tried even where neither entity has it yet. A round number."""


class Rewrites(NamedTuple):
    """Three for each of N stored facts: its reversal, and the two other relations that fit best.

    Attributes:
        facts: `[N, 3, 3]`.
        log_fits: Minus infinity where there is no such fact, or where it is stored, `[N, 3]`.
        own_log_fits: Of the stored facts, or what another fact between the same two entities gives them, `[N]`.
    """

    facts: Ints
    log_fits: Floats
    own_log_fits: Floats

    @classmethod
    def of(cls, run: StoredRun, facts: Ints, others: Sequence[int] | None = None) -> "Rewrites":
        """For stored facts `[N, 3]`. If some `others` are given, no further relation is tried."""
        rewritten = np.stack([facts[:, ::-1], facts, facts], 1)
        rewrites = cls(rewritten, np.full((len(facts), 3), -np.inf), np.empty(len(facts)))
        for relation, rows in by_relation(facts):
            judge = Judge.of(run, relation)
            pairs = facts[rows, ::2]
            rewrites.own_log_fits[rows] = np.maximum(_log_fits(judge, pairs), log_rates_by_links(judge, pairs))
            if not judge.habits.goes_both_ways:
                rewrites.log_fits[rows, 0] = _log_fits_if_new(judge, pairs[:, ::-1])
        tried = [relation for relation in _largest_relations(run) if others is None or relation in others]
        with progress("fitting", len(tried)) as bar:
            for relation in tried:
                rewrites._try(run, relation, facts[:, ::2])
                bar.update()
        return rewrites

    def of_rows(self, rows: Ints) -> "Rewrites":
        return Rewrites(self.facts[rows], self.log_fits[rows], self.own_log_fits[rows])

    def gains(self, log_rates: Floats) -> Floats:
        """How much better each fits than its stored fact does, or than that is believed, `[N, 3]`."""
        return self.log_fits - np.minimum(self.own_log_fits, log_rates)[:, None]

    def _try(self, run: StoredRun, relation: int, pairs: Ints) -> None:
        """Put the relation among the two best of those pairs `[N, 2]` that it fits well enough."""
        model, graph = run.calibrated(relation)
        edge_type = 2 * relation
        rows = np.arange(len(pairs))
        if graph.type_counts.edges[edge_type] < _COMMON * graph.num_edges / 2:
            is_head = np.isin(pairs[:, 0], graph.heads_of(edge_type))
            is_tail = np.isin(pairs[:, 1], graph.heads_of(edge_type ^ 1))
            rows = np.flatnonzero(is_head | is_tail | accompanied(graph, pairs, model.implying))
        if not len(rows):
            return
        fits = np.column_stack([self.log_fits[rows, 1:], _log_fits_if_new(Judge.of(run, relation), pairs[rows])])
        relations = np.column_stack([self.facts[rows, 1:, 1], np.full(len(rows), relation)])
        best = np.argsort(-fits, axis=1, kind="stable")[:, :2]
        self.log_fits[rows, 1:] = np.take_along_axis(fits, best, 1)
        self.facts[rows, 1:, 1] = np.take_along_axis(relations, best, 1)


def add_rewrites(run: StoredRun, facts: Ints, rewrites: Rewrites, mistakes: Mistakes, pool: Pool[StoredRun]) -> None:
    """Complete the `mistakes` behind stored facts `[N, 3]` with those that replaced one of their `rewrites`."""
    is_asked = rewrites.gains(mistakes.log_rates) > _LEAST_GAINS
    asking = np.flatnonzero(is_asked.any(1))
    groups = [asking[group] for group in groups_of(run, facts[asking])]
    jobs = [partial(_log_rates, facts[rows], rewrites.facts[rows][is_asked[rows]]) for rows in groups]
    log_rates = np.full(is_asked.shape, -np.inf)
    with progress("rewriting", len(asking)) as bar:
        for rows, found in zip(groups, pool.in_order(jobs), strict=True):
            row, column = is_asked[rows].nonzero()
            log_rates[rows[row], column] = found
            bar.update(len(rows))

    _, graph = run.reasoner(int(facts[0, 1]))
    log_rates[:, _KINDS == WRONG_RELATION] += log_chance_of_relation(graph, facts[:, [1]])
    for kind in (REVERSED, WRONG_RELATION):
        columns = np.flatnonzero(kind == _KINDS)
        mistakes.replacing[:, kind] = np.logaddexp.reduce(log_rates[:, columns], axis=1)
        best = rewrites.facts[np.arange(len(facts)), columns[log_rates[:, columns].argmax(1)]]
        mistakes.originals[:, kind] = np.where(is_asked[:, columns].any(1, keepdims=True), best, NOTHING)


def _log_rates(stored: Ints, rewritten: Ints, run: StoredRun) -> Floats:
    """Of the `rewritten` facts `[M, 3]`, in a graph without the `stored` ones, `[M]`."""
    judge_of = judges_without(run, stored)
    log_rates = np.empty(len(rewritten))
    for relation, rows in by_relation(rewritten):
        judge = judge_of(relation)
        pairs = rewritten[rows, ::2]
        log_rates[rows] = _with_company(judge, pairs, belief_in(judge, pairs).log_rates)
    return log_rates


def _largest_relations(run: StoredRun) -> list[int]:
    relations = np.array(run.answerable)
    _, graph = run.reasoner(run.answerable[0])
    sizes = graph.type_counts.edges[2 * relations]
    largest = highest(sizes.astype(float), _MOST_RELATIONS)
    return relations[largest[sizes[largest] > 0]].tolist()


def _log_fits(judge: Judge, pairs: Ints) -> Floats:
    """Of any pairs `[N, 2]`, `[N]`."""
    return log_fits(judge, log_ratios(judge, judge.ranker.graph, pairs))


def _log_fits_if_new(judge: Judge, pairs: Ints) -> Floats:
    is_stored = judge.ranker.graph.has(np.insert(pairs, 1, judge.ranker.edge_type, axis=1))
    return np.where(is_stored, -np.inf, _with_company(judge, pairs, _log_fits(judge, pairs)))


def _with_company(judge: Judge, pairs: Ints, log_rates: Floats) -> Floats:
    """The rates of new pairs `[N, 2]`, once it is known whether their companions are stored, `[N]`."""
    is_implied = accompanied(judge.ranker.graph, pairs, judge.ranker.model.implying)
    if_implied = np.maximum(log_rates, np.log(max(judge.habits.implied_rate, 1)))
    return np.where(is_implied, if_implied, log_rates + np.log1p(-judge.habits.accompanied))
