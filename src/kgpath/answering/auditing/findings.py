"""Judging stored facts in full: each one's doubt, and its likeliest fault."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kgpath.answering.auditing.beliefs import belief_in
from kgpath.answering.auditing.breaches import Breach, Broken, breaches_by_fact
from kgpath.answering.auditing.conflicts import reconciled
from kgpath.answering.auditing.judges import Judge, blocks_of
from kgpath.answering.auditing.mistakes import MISTAKES, REVERSED, Mistakes, mistakes_behind
from kgpath.answering.auditing.rewrites import Rewrites, add_rewrites
from kgpath.graph.constraints.constraint import MIRRORING
from kgpath.graph.constraints.guard import Fact
from kgpath.graph.queries import NOTHING
from kgpath.numerics.arrays import Floats, Ints
from kgpath.parallel.pool import Pool
from kgpath.storage.stored_run import StoredRun
from kgpath.support.messages import progress

OnDoubts = Callable[[Ints, Floats], None]
"""Is told of a block of facts `[N, 3]` and their doubts `[N]`, as soon as those are known."""


class Finding(NamedTuple):
    """What is wrong with a fact, if anything is.

    Attributes:
        mistake: The position in `MISTAKES` of the one that explains it best.
        is_added: Whether that left the true fact in the graph.
        is_likely: Whether the graph believes what it replaced, about as much as a stored fact.
        original: The fact that it replaced, if one stands out already.
        breaches: The constraints that the fact is to blame for, declared ones first.
    """

    fact: Fact
    doubt: float
    mistake: int
    is_added: bool
    is_likely: bool
    original: Fact | None
    breaches: list[Breach]

    @property
    def declared(self) -> list[str]:
        """The kinds of the declared constraints that it breaks. Those that only ask for another fact come last."""
        kinds = [breach.kind for breach in self.breaches if breach.is_declared]
        return sorted(kinds, key=lambda kind: kind in MIRRORING)

    @property
    def priority(self) -> tuple[bool, bool, float]:
        """The higher, the earlier it is listed."""
        return any(kind not in MIRRORING for kind in self.declared), bool(self.declared), self.doubt

    @property
    def fault(self) -> str:
        """A declared constraint's kind; a mined one's, where that says more than the mistake; or else the mistake.

        A wrong end often breaks a count or a type as well, but only the mistake tells which part to change.
        """
        if self.declared:
            return self.declared[0]
        telling = ["irreflexive"]
        if not (self.mistake == REVERSED and (self.is_added or self.is_likely)):
            telling += ["asymmetric", "acyclic"]
        if self.is_added and self.mistake != REVERSED:
            telling += ["one_tail", "one_head", "disjoint_with"]
        broken = {breach.kind for breach in self.breaches}
        return next((kind for kind in telling if kind in broken), MISTAKES[self.mistake])


def findings_of(
    run: StoredRun,
    facts: Ints,
    rewrites: Rewrites,
    constraints: Sequence[Broken],
    pool: Pool[StoredRun],
    on_doubts: OnDoubts | None = None,
) -> list[Finding]:
    """One for each of the stored `facts` `[N, 3]`. Where facts conflict, any that is not among them counts as true."""
    mistakes = _mistakes(run, facts, pool, on_doubts)
    add_rewrites(run, facts, rewrites, mistakes, pool)
    breaches = breaches_by_fact(constraints, facts, mistakes.doubts)
    doubts = reconciled(run, facts, mistakes, pool)
    for row, of_fact in breaches.items():
        doubts[row] = np.logaddexp(doubts[row], max(breach.doubt for breach in of_fact))

    likeliest = mistakes.likeliest.tolist()
    are_added = mistakes.are_added.tolist()
    findings = []
    for row, (head, relation, tail) in enumerate(facts.tolist()):
        original = tuple(mistakes.originals[row, likeliest[row]].tolist())
        finding = Finding(
            fact=(head, relation, tail),
            doubt=float(doubts[row]),
            mistake=likeliest[row],
            is_added=are_added[row],
            is_likely=bool(mistakes.replacing[row, likeliest[row]] > 0),
            original=None if NOTHING in original else original,
            breaches=breaches.get(row, []),
        )
        findings.append(finding)
    return findings


def _mistakes(run: StoredRun, facts: Ints, pool: Pool[StoredRun], on_doubts: OnDoubts | None) -> Mistakes:
    blocks = blocks_of(run, facts)
    jobs = [partial(_mistakes_of_block, facts[rows]) for rows in blocks]
    mistakes = Mistakes.none(len(facts))
    with progress("judging", len(facts)) as bar:
        for rows, found in zip(blocks, pool.in_order(jobs), strict=True):
            mistakes.put(rows, found)
            bar.update(len(rows))
            if on_doubts:
                on_doubts(facts[rows], found.doubts)
    return mistakes


def _mistakes_of_block(facts: Ints, run: StoredRun) -> Mistakes:
    judge = Judge.of(run, int(facts[0, 1]))
    pairs = facts[:, ::2]
    return mistakes_behind(judge, pairs, belief_in(judge, pairs))
