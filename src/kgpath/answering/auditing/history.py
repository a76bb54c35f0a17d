"""The rows of an audit that rest on dates alone.

No model judges a fact that has ended, since the graph is of the present. It is listed if it ends before it starts, or
if it held at the same time as another that a constraint sets against it.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kgpath.answering.auditing.breaches import Broken, broken_constraints
from kgpath.answering.fact_dates import named_facts
from kgpath.graph.constraints.checks import rival_spells
from kgpath.graph.constraints.constraint import BACKWARDS, CONFLICTING, MIRRORING
from kgpath.graph.constraints.guard import Fact
from kgpath.graph.constraints.overlaps import Rivals
from kgpath.graph.constraints.spells import DatedGraph
from kgpath.graph.dataset import SPLITS
from kgpath.graph.eras import facts_of
from kgpath.numerics.arrays import Ints, Mask, among, distinct, no_rows
from kgpath.storage.stored_run import StoredRun
from kgpath.support.messages import notice

Row = dict[str, Any]

_RIVALS_SHOWN = 5
"""For one fact. A round number."""


def after_hand_overs(run: StoredRun) -> StoredRun:
    """The run at the close of its present period, since a job that ends in it would put the next one in doubt.

    If no fact begins then and goes on, nothing is handed over: the data may just stop there.
    """
    timeline = run.data.evidence_timeline
    if timeline is None:
        return run
    present = timeline.present
    ends_now = ~timeline.is_event & (timeline.end == present)
    goes_on = timeline.holds(present) & ~ends_now
    ending = facts_of(timeline, ends_now).without(facts_of(timeline, goes_on))
    if not len(ending) or not (goes_on & (timeline.start == present)).any():
        return run
    notice(f"Facts that end in {timeline.calendar.text(present)} are judged by their dates alone: {len(ending):,}.")
    return run.working_on(run.data.with_parts({split: run.data.parts[split].without(ending) for split in SPLITS}))


def with_history(
    run: StoredRun, rows: list[Row], relations: Sequence[int], top: int | None = None, allowed: Mask | None = None
) -> list[Row]:
    """The first `top` of an audit's `rows` and of those for the history of the `relations`.

    Each has `overlaps`: the facts that held at the same time, and break a constraint with it.
    """
    constraints = broken_constraints(run, relations)
    current = {fact_of(run, row): row for row in rows}
    blamed = np.array([fact for fact, row in current.items() if set(row["breaks"]) & set(CONFLICTING)], np.int64)
    faults: dict[Fact, list[Broken]] = defaultdict(list)
    overlaps: dict[Fact, list[Ints]] = defaultdict(list)
    for broken in constraints:
        for fact, rivals in _at_fault(broken, blamed.reshape(-1, 3)):
            overlaps[fact].append(rivals)
            if fact not in current and fact[1] in relations and (allowed is None or allowed[fact[2]]):
                faults[fact].append(broken)

    leading = {
        (key, broken.checked.constraint.kind)
        for broken in constraints
        for key in broken.checked.constraint.relations
        if broken.is_declared and broken.checked.constraint.kind not in MIRRORING
    }

    def priority(listed: tuple[Fact, Row]) -> tuple[bool, float]:
        (_, relation, _), row = listed
        return (run.data.relations.keys[relation], row["fault"]) in leading, row["doubt"]

    past = [(fact, _row(run, fact, of_fact)) for fact, of_fact in faults.items()]
    past.sort(key=lambda listed: (listed[1]["head_id"], listed[1]["relation"], listed[1]["tail_id"]))
    past.sort(key=priority, reverse=True)
    listed = list(heapq.merge(current.items(), past, key=priority, reverse=True))[:top]
    return [row | {"overlaps": _named(run, overlaps[fact])} for fact, row in listed]


def _at_fault(broken: Broken, blamed: Ints) -> Iterator[tuple[Fact, Ints]]:
    """The violations that are history or among the `blamed` facts `[N, 3]`, each with its rivals, `[M, 3]`.

    A fact that is to blame already puts no fact of the past in the wrong.
    """
    graph = broken.graph
    assert isinstance(graph, DatedGraph)
    constraint = broken.checked.constraint
    violations = broken.checked.violations
    past = violations[~graph.holds_now(violations)]
    if constraint.kind == BACKWARDS:
        yield from ((tuple(fact), no_rows(3)) for fact in past.tolist())
    elif constraint.kind in CONFLICTING:
        rivals = Rivals(constraint, rival_spells(graph, constraint))
        for fact in map(tuple, violations[among(violations, blamed)].tolist()):
            yield fact, rivals.of(fact)
        rivals.remove(blamed)
        for fact in map(tuple, past.tolist()):
            if rivals.conflicts(fact):
                yield fact, rivals.of(fact)


def _row(run: StoredRun, fact: Fact, constraints: list[Broken]) -> Row:
    (named,) = named_facts(run.data, np.array([fact]))
    kinds = [broken.checked.constraint.kind for broken in sorted(constraints, key=lambda each: not each.is_declared)]
    return named | {
        "probability": np.nan,
        "verdict": "contradicted",
        "fault": kinds[0],
        "breaks": list(dict.fromkeys(kinds)),
        "instead": [],
        "score": np.nan,
        "doubt": max(broken.doubt for broken in constraints),
    }


def _named(run: StoredRun, rivals: list[Ints]) -> list[Row]:
    named = named_facts(run.data, distinct(np.concatenate([no_rows(3), *rivals])))
    return sorted(named, key=lambda row: (row["head_id"], row["relation"], row["tail_id"]))[:_RIVALS_SHOWN]


def fact_of(run: StoredRun, row: Row) -> Fact:
    """The ids of a row's fact."""
    entities = run.data.entities.ids
    return entities[row["head_id"]], run.data.relations.ids[row["relation"]], entities[row["tail_id"]]
