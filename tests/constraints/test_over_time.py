"""Constraints on dated facts, against a check of every instant."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import graph_of
from hypothesis import given
from hypothesis import strategies as st
from ruled import EVERY_FORM, slow_violations

import kgpath
from kgpath.graph.calendar import NO_END, NO_START, STEP, Calendar
from kgpath.graph.constraints.checks import check, rival_spells
from kgpath.graph.constraints.constraint import CONFLICTING, Constraint
from kgpath.graph.constraints.guard import Guard
from kgpath.graph.constraints.overlaps import Rivals
from kgpath.graph.constraints.spells import through_time
from kgpath.graph.facts import Facts
from kgpath.graph.timeline import Dating, Timeline

PRESENT = 5
TICKS = st.integers(0, PRESENT)
FACTS = st.tuples(st.integers(0, 3), st.integers(0, 1), st.integers(0, 3))
OCCURRENCES = st.lists(st.tuples(FACTS, TICKS, TICKS | st.just(NO_END)), min_size=4, max_size=20)
OF_CONFLICTS = [constraint for constraint in EVERY_FORM if constraint.kind in CONFLICTING]
COLUMNS = ["head", "relation", "tail", "start", "end"]


def dated_graph(occurrences, undated=()):
    rows = np.array([[*fact, start, end, STEP, STEP, 0, 0] for fact, start, end in occurrences])
    timeline = Timeline(Facts.from_rows(rows).distinct(), Dating(Calendar("step"), PRESENT))
    current = {fact for fact, _, end in occurrences if end >= PRESENT} | set(undated)
    graph = graph_of(sorted(current), entities=4, relations=2)
    graph = replace(graph, entities=replace(graph.entities, types=["A", "B", "C", "A|B"]))
    return through_time(graph, timeline)


def instants(occurrences, undated):
    """The facts that surely held together: between two periods, and within one beside each that is as brief."""
    for tick in range(PRESENT + 1):
        between = {fact for fact, start, end in occurrences if start <= tick < end}
        yield between | undated if tick == PRESENT else between
        throughout = {fact for fact, start, end in occurrences if start < tick < end}
        yield from (throughout | {fact} for fact, start, end in occurrences if start == tick == end)


@given(OCCURRENCES, st.sets(FACTS, max_size=3))
def test_facts_conflict_only_if_they_do_at_some_instant(occurrences, undated):
    undated -= {fact for fact, _, _ in occurrences}
    graph = dated_graph(occurrences, undated)
    for constraint in OF_CONFLICTS:
        expected = set().union(*(slow_violations(graph, constraint, held) for held in instants(occurrences, undated)))
        assert set(map(tuple, check(graph, constraint).violations.tolist())) == expected, constraint


@given(OCCURRENCES)
def test_a_fact_conflicts_beside_those_that_are_kept(occurrences):
    graph = dated_graph(occurrences)
    for kind in CONFLICTING:
        constraint = Constraint("r0", kind, other="r1" if kind == "disjoint_with" else "")
        violations = check(graph, constraint).violations
        rivals = Rivals(constraint, rival_spells(graph, constraint))
        rivals.remove(violations[::2])
        removed = set(map(tuple, violations[::2].tolist()))
        for fact in map(tuple, violations.tolist()):
            kept = [held - (removed - {fact}) for held in instants(occurrences, set())]
            assert rivals.conflicts(fact) == any(fact in slow_violations(graph, constraint, held) for held in kept)


def test_a_fact_that_still_holds_needs_a_mirror_that_does():
    ended_together = [((0, 0, 1), 1, 2), ((1, 0, 0), 1, 2)]
    graph = dated_graph([*ended_together, ((2, 0, 3), 1, NO_END), ((3, 0, 2), 1, 2), ((0, 0, 3), NO_START, 2)])
    assert check(graph, Constraint("r0", "symmetric")).violations.tolist() == [[0, 0, 3], [2, 0, 3]]


def with_one_employer(rows, columns=COLUMNS):
    others = [("Bo", "knows", "Cy", *[None] * (len(columns) - 3))]
    data = kgpath.load(pd.DataFrame([("Ana", "worksFor", *row) for row in rows] + others, columns=columns))
    return replace(data, constraints=(Constraint("worksFor", "one_tail"),))


def conflicting(data):
    (violations,) = kgpath.constraints(data).query("declared")["violations"]
    return "".join(fact["tail"] for fact in violations)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("2001", "2009"), ("2009", None), ""),
        (("2001", "2010"), ("2009", "2012"), "XY"),
        (("2001-03-01", "2009-06-30"), ("2009-06-30", None), ""),
        (("2001-03-01", "2009-07-01"), ("2009-06-30", None), "XY"),
        (("2001", "2009"), ("2009-02-01", None), ""),
        (("2001", "2009-11-30"), ("2009", None), ""),
        (("2009", "2009"), ("2009", "2009"), ""),
        (("2009", "2009"), ("2001", None), "XY"),
        ((None, "2004"), (None, "2009"), ""),
        ((None, "2004"), ("2001", "2009"), "XY"),
        (("2001", "2004"), (None, None), ""),
        (("2001", None), (None, None), "XY"),
        (("2012", "2003"), ("2001", None), ""),
    ],
)
def test_dates_as_people_give_them(first, second, expected):
    assert conflicting(with_one_employer([("X", *first), ("Y", *second)])) == expected


@pytest.mark.parametrize(
    ("years", "expected"),
    [
        ({"X": [2001], "Y": [2005]}, "XY"),
        ({"X": [2001, 2002, 2003], "Y": [2003, 2004]}, ""),
        ({"X": [2001, 2002, 2003], "Y": [2002]}, "XY"),
        ({"X": [2001, 2005], "Y": [2002, 2003]}, ""),
        ({"X": [2001, 2005], "Y": [2005]}, "XY"),
    ],
)
def test_an_event_stays_true_unless_its_relation_recurs(years, expected):
    rows = [(tail, str(year)) for tail, of_tail in years.items() for year in of_tail]
    assert conflicting(with_one_employer(rows, ["head", "relation", "tail", "time"])) == expected


@pytest.mark.parametrize(
    ("rows", "dates", "is_forbidden"),
    [
        ([("X", "2001", "2004")], ["start", "end"], False),
        ([("X", "2001", None)], ["start", "end"], True),
        ([("X", "2001")], ["time"], True),
        ([("X", "2001"), ("X", "2002")], ["time"], False),
    ],
)
def test_a_fact_whose_time_is_over_bars_no_other(rows, dates, is_forbidden):
    data = with_one_employer(rows, [*COLUMNS[:3], *dates])
    pair = np.array([[data.entities.ids["Ana"], data.entities.ids["Cy"]]])
    assert Guard.of(data, data.graph).forbids(data.relations.ids["worksFor"], pair).tolist() == [is_forbidden]


def test_mining_finds_what_holds_at_each_time_and_not_what_brief_facts_obey_by_chance():
    rng = np.random.default_rng(0)
    rows = []
    for person, turn in product(range(40), range(3)):
        start = 1000 + 300 * turn + person
        rows.append((f"p{person}", "worksFor", f"f{(person + turn) % 7}", start, start + 300 if turn < 2 else None))
        day = int(rng.integers(1000, 1900))
        rows.append((f"p{person}", "visits", f"f{(person + turn) % 7}", day, day + 2))
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"end": "Int64"})

    def with_one_tail(table):
        return kgpath.constraints(table).query("kind == 'one_tail'")["relation"].tolist()

    assert with_one_tail(table) == ["worksFor"]
    assert with_one_tail(table[COLUMNS[:3]]) == []
