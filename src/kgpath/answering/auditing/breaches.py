"""The stored facts that break a constraint, and which of them are to blame."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kgpath.answering.auditing.judges import without_facts
from kgpath.graph.constraints.checks import Checked, check
from kgpath.graph.constraints.constraint import MIRRORING, Constraint
from kgpath.graph.constraints.evidence import NEARLY_ALWAYS
from kgpath.graph.constraints.guard import Guard
from kgpath.graph.constraints.mining import mined
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Floats, Ints, no_rows, row_keys
from kgpath.storage.stored_run import StoredRun

_BREAKING = 0.1
"""The share of a relation's mistakes that break one given constraint. A round number."""

_OF_ONE_FACT = ("head_type", "tail_type", "irreflexive", *MIRRORING)
"""The kinds that a fact breaks by itself, whichever others are removed."""


class Broken(NamedTuple):
    """A constraint that some facts of the `graph` break."""

    checked: Checked
    graph: KnowledgeGraph
    is_declared: bool


class Breach(NamedTuple):
    """A fact's blame for one constraint. The `doubt` is what a mined one casts on it."""

    kind: str
    is_declared: bool
    doubt: float


def broken_constraints(run: StoredRun, relations: Sequence[int]) -> list[Broken]:
    """The declared and the mined constraints of some relations that do not always hold."""
    sharing = defaultdict(list)
    for relation in relations:
        sharing[run.reasoner(relation)[1]].append(relation)
    found = []
    for graph, of_graph in sharing.items():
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
        constraint, support, violations = broken.checked
        keys, violating_keys = row_keys(facts, violations)
        rows = np.flatnonzero(np.isin(keys, violating_keys))
        # Of two facts that break it together, one is to blame. A missing companion is weighed with the mistakes.
        wrong = len(violations) / (1 if constraint.kind in _OF_ONE_FACT else 2)
        doubt = -np.inf if constraint.kind in MIRRORING else np.log(_BREAKING * support / (wrong + 1))
        for row in _blamed(broken, facts, rows[np.argsort(doubts[rows], kind="stable")]):
            breaches[row].append(Breach(constraint.kind, broken.is_declared, doubt))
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
    guard = Guard(without_facts(broken.graph, facts[rows]), [constraint])
    blamed = []
    for row, (head, relation, tail) in zip(rows.tolist(), facts[rows].tolist(), strict=True):
        if guard.forbids(relation, np.array([[head, tail]]))[0]:
            blamed.append(row)
        else:
            guard.add((head, relation, tail))
    return blamed
