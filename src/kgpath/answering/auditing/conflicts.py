"""Taking back the doubt that a wrong fact casts on its neighbours.

Each fact is first judged as if all others were true. So a wrong team puts a person's true employer in doubt, and a
second birthplace the first. A *culprit* is a suspect that is in more doubt than any other at its ends. The suspects
beside it are judged again without the culprits. For such a suspect s and its culprit c, with w the odds of being wrong
beside the other and w' the odds without it, the four cases add up to

    odds(s) = (w_s + w_c * w'_s) / (1 + w_c)            odds(c) = w_c * (1 + w'_s) / (1 + w_s)

So if only one of two facts can be true and nothing tells which, each is left with even odds.
"""

from functools import partial

import numpy as np

from kgpath.answering.auditing.beliefs import belief_in
from kgpath.answering.auditing.judges import by_relation, judges_without, relation_sizes
from kgpath.answering.auditing.mistakes import REVERSED, Mistakes, mistakes_behind, tempered
from kgpath.graph.companions import accompanied
from kgpath.graph.queries import NOTHING
from kgpath.numerics.arrays import Floats, Ints
from kgpath.parallel.pool import Pool
from kgpath.storage.stored_run import StoredRun
from kgpath.support.messages import progress

LOG_PRIOR_ODDS = np.log(0.01)
"""That any fact is wrong. A round number."""

SUSPECT = np.log(3)
"""A fact in less doubt neither casts any nor is judged again. A round number."""

MOST_NEIGHBOURS = 64
"""Two facts of an entity that has more seldom bear on each other. A round number."""

_JOBS = 4
"""Each builds the graph without the culprits."""


def reconciled(run: StoredRun, facts: Ints, mistakes: Mistakes, pool: Pool[StoredRun]) -> Floats:
    """The doubts of stored facts `[N, 3]`, once those that conflict have been weighed against each other, `[N]`."""
    sizes = relation_sizes(run, facts)
    doubts = tempered(mistakes.doubts, sizes)
    culprit_of = _culprits(run, facts, doubts)
    suspects = np.flatnonzero(culprit_of != NOTHING)
    if not len(suspects):
        return doubts
    culprits = np.unique(culprit_of[suspects])
    restored = _implied_originals(run, mistakes.of(culprits))
    blocks = np.array_split(suspects[np.argsort(facts[suspects, 1], kind="stable")], min(_JOBS, len(suspects)))
    jobs = [partial(_doubts_without, facts[rows], mistakes.of(rows), facts[culprits], restored) for rows in blocks]
    alone = doubts.copy()
    with progress("reconciling", len(suspects)) as bar:
        for rows, found in zip(blocks, pool.in_order(jobs), strict=True):
            alone[rows] = np.minimum(tempered(found, sizes[rows]), doubts[rows])
            bar.update(len(rows))
    return weighed_together(doubts, alone, culprit_of)


def weighed_together(doubts: Floats, alone: Floats, culprit_of: Ints) -> Floats:
    """The module's formulas, from each fact's doubt beside its culprit and without it, `[N]` each.

    A culprit is weighed against the one suspect that excuses it most.
    """
    suspects = np.flatnonzero(culprit_of != NOTHING)
    culprits = culprit_of[suspects]
    of_culprit = doubts[culprits] + LOG_PRIOR_ODDS
    result = doubts.copy()
    result[suspects] = np.logaddexp(doubts[suspects], of_culprit + alone[suspects]) - np.logaddexp(0, of_culprit)
    excuses = np.logaddexp(0, doubts[suspects] + LOG_PRIOR_ODDS) - np.logaddexp(0, alone[suspects] + LOG_PRIOR_ODDS)
    np.minimum.at(result, culprits, doubts[culprits] - excuses)
    return result


def _culprits(run: StoredRun, facts: Ints, doubts: Floats) -> Ints:
    """For each fact, the position of the culprit in most doubt at its ends; or `NOTHING`, as for a culprit, `[N]`."""
    _, graph = run.reasoner(int(facts[0, 1]))
    culprit_of = np.full(len(facts), NOTHING)
    culprit_at: dict[int, int] = {}
    suspects = np.flatnonzero(doubts > SUSPECT)
    for row in suspects[np.argsort(-doubts[suspects], kind="stable")].tolist():
        ends = [end for end in facts[row, ::2].tolist() if graph.degree[end] <= MOST_NEIGHBOURS]
        beside = [culprit_at[end] for end in ends if end in culprit_at]
        if beside:
            culprit_of[row] = max(beside, key=doubts.__getitem__)
        else:
            culprit_at |= dict.fromkeys(ends, row)
    return culprit_of


def _implied_originals(run: StoredRun, mistakes: Mistakes) -> Ints:
    """The facts that the likeliest mistakes replaced, where their companions are still stored, `[M, 3]`."""
    originals = mistakes.originals[np.arange(len(mistakes.log_rates)), mistakes.likeliest]
    originals = originals[originals[:, 1] != NOTHING]
    is_implied = np.zeros(len(originals), bool)
    for relation, rows in by_relation(originals):
        model, graph = run.calibrated(relation)
        is_implied[rows] = accompanied(graph, originals[rows, ::2], model.implying)
    return originals[is_implied]


def _doubts_without(facts: Ints, before: Mistakes, culprits: Ints, restored: Ints, run: StoredRun) -> Floats:
    """The doubts of stored facts `[N, 3]` once the culprits are mended, `[N]`. Their rewrites keep their rates."""
    judge_of = judges_without(run, culprits, restored)
    doubts = np.empty(len(facts))
    for relation, rows in by_relation(facts):
        judge = judge_of(relation)
        pairs = facts[rows, ::2]
        mistakes = mistakes_behind(judge, pairs, belief_in(judge, pairs))
        mistakes.replacing[:, REVERSED:] = before.replacing[rows, REVERSED:]
        doubts[rows] = mistakes.doubts
    return doubts
