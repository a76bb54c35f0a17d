"""When each fact surely held. Facts contradict each other only if their dates leave no other reading.

    a start and an end      from the close of its first period to the opening of its last, so that one job may end in
                            the year in which the next begins. One within a single period meets no other such.
    no start                only as its last period opens
    no dates                from the present on
    an event                from its time on, since it stays true that it happened: nobody is born twice
    a recurring event       in its own periods. Consecutive ones are one spell, as in a graph of yearly snapshots.
    an end before a start   at no time

Instants are moments of the `calendar` with a fraction, which places them within their day or step.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kgpath.graph.calendar import NO_END, NO_START, UNITS, first_moments, last_moments, periods_of
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.timeline import END, END_UNIT, START, START_UNIT, Timeline
from kgpath.numerics.arrays import Floats, Ints, Mask, among, distinct, ranges, row_keys

_OPENING = 0.25
_CLOSE = 0.75

_RECURRING = 0.1
"""A relation's events recur if more than this share do. Fewer may be one event with two dates. A round number."""


class Spells(NamedTuple):
    """S stretches of time in which facts held. No two of one fact meet.

    Attributes:
        facts: Sorted, `[S, 3]`.
        first: The first instant of each, `[S]`.
        last: The last, which may be infinite, `[S]`.
    """

    facts: Ints
    first: Floats
    last: Floats

    def take(self, rows: Mask | Ints) -> "Spells":
        return Spells(self.facts[rows], self.first[rows], self.last[rows])

    def meeting(self, others: "Spells") -> Mask:
        """Which share an instant with one of a few `others`, `[S]`."""
        return np.any((self.first[:, None] <= others.last) & (others.first <= self.last[:, None]), axis=1)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DatedGraph(KnowledgeGraph):
    """Every fact that ever held. Constraints are checked and mined in it with an eye to its `timeline`.

    Attributes:
        present: The graph of those that hold now.
    """

    timeline: Timeline
    present: KnowledgeGraph

    def holds_now(self, facts: Ints) -> Mask:
        """Which (head, relation, tail) of `[N, 3]` the `present` has, `[N]`."""
        return self.present.has(facts * np.array([1, 2, 1]))

    def spells(self, facts: Ints) -> Spells:
        """Those of some of its facts, `[N, 3]`."""
        facts = distinct(facts)
        dated = self._dated_spells
        keys, dated_keys = row_keys(facts, dated.facts)
        rows, _ = ranges(dated_keys.searchsorted(keys), dated_keys.searchsorted(keys, "right"))
        _, owners = self.timeline.occurrences(facts)
        undated = np.delete(facts, owners, axis=0)
        first = np.append(dated.first[rows], np.full(len(undated), _close_of_present(self.timeline)))
        last = np.append(dated.last[rows], np.full(len(undated), np.inf))
        spells = Spells(np.concatenate([dated.facts[rows], undated]), first, last)
        return spells.take(np.argsort(row_keys(spells.facts)[0], kind="stable"))

    @cached_property
    def _dated_spells(self) -> Spells:
        return _spells_of(self.timeline)


def through_time(graph: KnowledgeGraph, timeline: Timeline | None) -> KnowledgeGraph:
    """The `DatedGraph` whose present is `graph`; or without a timeline, that graph itself."""
    return graph if timeline is None else _through_time(graph, timeline)


@per_graph
def _through_time(graph: KnowledgeGraph, timeline: Timeline) -> DatedGraph:
    current = [np.insert(graph.pairs(2 * relation), 1, relation, axis=1) for relation in range(len(graph.relations))]
    facts = distinct(np.concatenate([*current, timeline.triples]))
    ever = KnowledgeGraph.from_facts(graph.entities, graph.relations, facts)
    present = replace(graph)  # the cache must not keep `graph` itself alive
    return DatedGraph(graph.entities, graph.relations, ever.spans, timeline=timeline, present=present)


def lapsed_facts(timeline: Timeline) -> Ints:
    """Those that leave room for others, `[N, 3]`: they have ended, or are recurring events of earlier periods."""
    has_lapsed = (timeline.end < timeline.present) & (~timeline.is_event | _are_recurring(timeline))
    lapsed = distinct(timeline.triples[has_lapsed])
    return lapsed[~among(lapsed, timeline.triples[~has_lapsed])]


def _spells_of(timeline: Timeline) -> Spells:
    """Those of its dated facts."""
    timeline = timeline.take(~timeline.is_backward)
    dates = timeline.facts.dates
    is_recurring = timeline.is_event & _are_recurring(timeline)
    # A run of consecutive occurrences is one row, with the end of the last.
    continues = np.zeros(len(timeline), bool)
    continues[1:] = _is_same_fact(timeline.triples) & is_recurring[1:] & is_recurring[:-1]
    continues[1:] &= np.diff(timeline.start) <= 1
    starts = np.flatnonzero(~continues)
    ends = np.append(starts, len(timeline))[1:] - 1

    first = _bounds(dates[starts, START], dates[starts, START_UNIT], is_last=True) + _CLOSE
    last = _bounds(dates[ends, END], dates[ends, END_UNIT], is_last=False) + _OPENING
    is_event = timeline.is_event[starts]
    last[is_event & ~is_recurring[starts]] = np.inf
    first = np.where(np.isinf(first), np.where(np.isinf(last), _close_of_present(timeline), last), first)

    # Within its period, a brief spell gets an instant of its own. Events share all of theirs.
    is_brief = first > last
    own = np.arange(1, is_brief.sum() + 1) / (is_brief.sum() + 1)
    opening = last[is_brief]
    first[is_brief] = opening + (_CLOSE - _OPENING) * np.where(is_event[is_brief], own[:1], own)
    last[is_brief] = opening + (_CLOSE - _OPENING) * np.where(is_event[is_brief], own[-1:], own)
    return _merged(Spells(timeline.triples[starts], first, last))


def _are_recurring(timeline: Timeline) -> Mask:
    """Which rows are of a relation whose events recur, `[N]`."""
    events = timeline.triples[timeline.is_event]
    _, rows, counts = np.unique(row_keys(events)[0], return_index=True, return_counts=True)
    size = timeline.triples[:, 1].max(initial=0) + 1
    repeated = np.bincount(events[rows[counts > 1], 1], minlength=size)
    return (repeated > _RECURRING * np.bincount(events[rows, 1], minlength=size))[timeline.triples[:, 1]]


def _bounds(moments: Ints, units: Ints, *, is_last: bool) -> Floats:
    """The first or the last moment of the period in which each was given, or an infinity if it is unknown, `[N]`."""
    bounds = np.where(moments == NO_START, -np.inf, np.inf)
    for unit in range(len(UNITS)):
        rows = (units == unit) & (moments != NO_START) & (moments != NO_END)
        known = moments[rows]
        bounds[rows] = last_moments(known, unit) if is_last else first_moments(periods_of(known, unit), unit)
    return bounds


def _close_of_present(timeline: Timeline) -> float:
    return timeline.calendar.moment(timeline.present + 1) - 1 + _CLOSE


def _is_same_fact(facts: Ints) -> Mask:
    """Whether each but the first of `[N, 3]` is the one before, `[N - 1]`."""
    return (facts[1:] == facts[:-1]).all(1)


def _merged(spells: Spells) -> Spells:
    """With one spell in place of those of a fact that meet."""
    order, depth = sweep(row_keys(spells.facts)[0], spells)
    is_start = order < len(spells.facts)
    starts = order[is_start & (depth == 1)]
    ends = order[depth == 0] - len(spells.facts)
    return Spells(spells.facts[starts], spells.first[starts], spells.last[ends])


def sweep(groups: Ints, spells: Spells) -> tuple[Ints, Ints]:
    """The starts (0 to S - 1) and the ends (from S on) of spells in `groups` `[S]`, by group and then in time.

    With each comes the number of the group's spells that hold just after it, `[2S]` each.
    """
    steps = np.repeat([1, -1], len(groups))
    order = np.lexsort((-steps, np.append(spells.first, spells.last), np.tile(groups, 2)))
    return order, steps[order].cumsum()
