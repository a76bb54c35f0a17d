"""An audit's list as it stands while the audit goes on, for someone who watches it.

Each draft judges a few more suspects in full, by themselves. The audit itself uses none of that.
"""

import heapq
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from kgpath.answering.auditing.breaches import Broken, violations_of
from kgpath.answering.auditing.findings import Finding, findings_of
from kgpath.answering.auditing.judges import by_relation
from kgpath.answering.auditing.rewrites import Rewrites
from kgpath.graph.constraints.constraint import MIRRORING
from kgpath.graph.constraints.guard import Fact
from kgpath.numerics.arrays import Floats, Ints, Mask, evenly, highest, no_rows
from kgpath.parallel.pool import Pool
from kgpath.storage.stored_run import StoredRun
from kgpath.support.watching import current_watcher, offer_draft

Row = dict[str, Any]

# Budgets of one draft's work, in round numbers.
_FITTED = 5000  # the facts of a relation among which its worst fits are sought
_JUDGED = 16
_EXPLAINED = 8
_FIRST_EXPLAINED = 3  # the first rows should come soon

_SUSPECTS_FOR_A_ROW = 3
"""Rough doubts err, so drafts look that much further down than the list is long. A round number."""


class Drafts:
    """Of the `top` facts in most doubt.

    Args:
        are_wanted: Says which of some facts `[N, 3]` may be listed.
        explain: Gives findings their rows.
    """

    def __init__(
        self,
        run: StoredRun,
        constraints: Sequence[Broken],
        top: int,
        pool: Pool[StoredRun],
        are_wanted: Callable[[Ints], Mask],
        explain: Callable[[list[Finding]], list[Row]],
    ) -> None:
        self._run = run
        self._constraints = constraints
        self._top = top
        self._pool = pool
        self._are_wanted = are_wanted
        self._explain = explain
        self._relations: list[int] = []  # those whose judges are ready
        self._suspects = [no_rows(3)]
        self._doubts: list[Floats] = [np.empty(0)]
        self._findings: dict[Fact, Finding] = {}
        self._rows: dict[Fact, Row] = {}

    def meet(self, relation: int, facts: Ints) -> None:
        """Offer a draft, now that a further relation has its judge. It has the `facts` `[N, 3]`."""
        self._relations.append(relation)
        offer_draft(partial(self._early_draft, facts))

    def suspect(self, facts: Ints, doubts: Floats) -> None:
        """Offer a draft, now that the doubts `[N]` of some facts `[N, 3]` are roughly known."""
        if current_watcher() is None:
            return
        wanted = np.flatnonzero(self._are_wanted(facts))
        worst = wanted[highest(doubts[wanted], self._top)]
        self._suspects.append(facts[worst])
        self._doubts.append(doubts[worst])
        offer_draft(self._later_draft)

    def _early_draft(self, facts: Ints) -> list[Row]:
        """Before any search, the suspects are the facts that break a constraint, and a relation's worst fits."""
        telling = [broken for broken in self._constraints if broken.checked.constraint.kind not in MIRRORING]
        telling.sort(key=lambda broken: (not broken.is_declared, -broken.checked.holds))
        breaking = self._unjudged(self._stored(violations_of(telling)), _JUDGED // 4)
        facts = evenly(facts[self._are_wanted(facts)], _FITTED)
        fits = Rewrites.of(self._run, facts, []).own_log_fits
        misfits = self._unjudged(facts[np.argsort(fits, kind="stable")], _JUDGED // 2)
        return self._draft(breaking + misfits, self._relations)

    def _later_draft(self) -> list[Row]:
        worst = np.argsort(-np.concatenate(self._doubts), kind="stable")[: _SUSPECTS_FOR_A_ROW * self._top]
        return self._draft(self._unjudged(np.concatenate(self._suspects)[worst], _JUDGED))

    def _draft(self, suspects: list[Fact], others: list[int] | None = None) -> list[Row]:
        """Judge the suspects, and explain some more of the facts that are in most doubt so far.

        Only the `others` are tried in the place of a suspect's relation, if they are given.
        """
        if suspects:
            facts = np.array(sorted(set(suspects)))
            rewrites = Rewrites.of(self._run, facts, others)
            for finding in findings_of(self._run, facts, rewrites, self._constraints, self._pool):
                self._findings[finding.fact] = finding
        listed = heapq.nlargest(self._top, self._findings.values(), key=lambda finding: finding.priority)
        unexplained = [finding for finding in listed if finding.fact not in self._rows]
        unexplained = unexplained[: _EXPLAINED if self._rows else _FIRST_EXPLAINED]
        for finding, row in zip(unexplained, self._explain(unexplained), strict=True):
            self._rows[finding.fact] = row
        return [self._rows[finding.fact] for finding in listed if finding.fact in self._rows]

    def _stored(self, facts: Ints) -> Ints:
        """The wanted facts among some `[N, 3]` that the graph has now. Ended ones can break a constraint too."""
        facts = facts[self._are_wanted(facts)]
        is_stored = np.zeros(len(facts), bool)
        for relation, rows in by_relation(facts):
            _, graph = self._run.reasoner(relation)
            is_stored[rows] = graph.has(facts[rows] * np.array([1, 2, 1]))
        return facts[is_stored]

    def _unjudged(self, facts: Ints, count: int) -> list[Fact]:
        """The first of the facts `[N, 3]` that are wanted, and that no draft has judged."""
        first = facts[self._are_wanted(facts)][: count + len(self._findings)]
        return [fact for fact in map(tuple, first.tolist()) if fact not in self._findings][:count]
