"""The stored facts that break a constraint, and which of them are to blame."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kgpath.answering.auditing.judges import without_facts
from kgpath.graph.constraints.checks import Checked, backward_facts, check, rival_spells
from kgpath.graph.constraints.constraint import BACKWARDS, MIRRORING, Constraint
from kgpath.graph.constraints.evidence import NEARLY_ALWAYS
from kgpath.graph.constraints.guard import Guard
from kgpath.graph.constraints.mining import mined
from kgpath.graph.constraints.overlaps import Rivals
from kgpath.graph.constraints.spells import DatedGraph, through_time
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Floats, Ints, no_rows, row_keys
from kgpath.storage.stored_run import StoredRun

_BREAKING = 0.1
"""The share of a relation's mistakes that break one given constraint. A round number."""

_OF_ONE_FACT = ("head_type", "tail_type", "irreflexive", BACKWARDS, *MIRRORING)
"""The kinds that a fact breaks by itself, whichever others are removed."""


class Broken(NamedTuple):
    """A constraint that some facts of the `graph` break. That no fact ends before it starts counts as declared."""

    checked: Checked
    graph: KnowledgeGraph
    is_declared: bool

    @property
    def doubt(self) -> float:
        """What it casts on a fact that is to blame. A missing companion is weighed with the mistakes instead."""
        kind = self.checked.constraint.kind
        # Of two facts that break it together, one is to blame.
        wrong = len(self.checked.violations) / (1 if kind in _OF_ONE_FACT else 2)
        return -np.inf if kind in MIRRORING else float(np.log(_BREAKING * self.checked.support / (wrong + 1)))


class Breach(NamedTuple):
    """A fact's blame for one constraint. The `doubt` is what a mined one casts on it."""

    kind: str
    is_declared: bool
    doubt: float


def broken_constraints(run: StoredRun, relations: Sequence[int]) -> list[Broken]:
    """The declared and the mined constraints of some relations that do not always hold, or did not in the past."""
    sharing = defaultdict(list)
    for relation in relations:
        present = run.reasoner(relation)[1] if run.has_reasoner(relation) else run.data.evidence(relation, "predict")
        sharing[present].append(relation)
    found = []
    for present, of_graph in sharing.items():
        graph = through_time(present, run.data.evidence_timeline)
        found += [Broken(checked, graph, is_declared=True) for checked in backward_facts(graph, of_graph)]
        keys = {graph.relations.keys[relation] for relation in of_graph}
        declared = [constraint for constraint in run.data.constraints if keys.intersection(constraint.relations)]
        found += [Broken(check(graph, constraint), graph, is_declared=True) for constraint in declared]
        found += [Broken(checked, graph, is_declared=False) for checked in _usual(graph, of_graph)]
    return [broken for broken in found if len(broken.checked.violations)]


def violations_of(constraints: Sequence[Broken]) -> Ints:
    """All facts that break one of them, `[N, 3]`."""
    return np.concatenate([no_rows(3), *(broken.checked.violations for broken in constraints)])


def breaches_by_fact(constraints: Sequence[Broken], facts: Ints, doubts: Floats) -> dict[int, list[Breach]]:
    """For the positions of those `facts` `[N, 3]` that are to blame for any constraint, declared ones first."""
    breaches = defaultdict(list)
    for broken in sorted(constraints, key=lambda broken: not broken.is_declared):
        keys, violating_keys = row_keys(facts, broken.checked.violations)
        rows = np.flatnonzero(np.isin(keys, violating_keys))
        for row in _blamed(broken, facts, rows[np.argsort(doubts[rows], kind="stable")]):
            breaches[row].append(Breach(broken.checked.constraint.kind, broken.is_declared, broken.doubt))
    return breaches


def _usual(graph: KnowledgeGraph, relations: list[int]) -> list[Checked]:
    """The mined constraints; and that against loops even where it goes without saying, so that a loop is named."""
    found = mined(graph, relations)
    listed = {checked.constraint for checked in found}
    looping = [relation for relation in relations if graph.type_counts.loops[2 * relation]]
    against_loops = [check(graph, Constraint(graph.relations.keys[relation], "irreflexive")) for relation in looping]
    return found + [each for each in against_loops if each.holds >= NEARLY_ALWAYS and each.constraint not in listed]


def _blamed(broken: Broken, facts: Ints, rows: Ints) -> list[int]:
    """Which of the `rows` of violations must go. They are put back in that order, for as long as none breaks it."""
    constraint = broken.checked.constraint
    if constraint.kind in _OF_ONE_FACT or not len(rows):
        return rows.tolist()
    if isinstance(broken.graph, DatedGraph):
        return _blamed_at_once(broken.graph, constraint, facts, rows)
    guard = Guard(without_facts(broken.graph, facts[rows]), [constraint])
    blamed = []
    for row, (head, relation, tail) in zip(rows.tolist(), facts[rows].tolist(), strict=True):
        if guard.forbids(relation, np.array([[head, tail]]))[0]:
            blamed.append(row)
        else:
            guard.add((head, relation, tail))
    return blamed


def _blamed_at_once(graph: DatedGraph, constraint: Constraint, facts: Ints, rows: Ints) -> list[int]:
    """The same with dates. Where a fact of the past is in the conflict, that one is listed instead, by `history`."""
    spells = rival_spells(graph, constraint)
    rivals = Rivals(constraint, spells.take(graph.holds_now(spells.facts)))
    rivals.remove(facts[rows])
    blamed = []
    for row, fact in zip(rows.tolist(), map(tuple, facts[rows].tolist()), strict=True):
        if rivals.conflicts(fact):
            blamed.append(row)
        else:
            rivals.add(fact)
    return blamed
