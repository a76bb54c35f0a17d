"""What held when, and in which split, against the rules spelled out on sets."""

import datetime

import numpy as np
import pandas as pd
import pytest
from dated import evidence, frame, loaded, named, occurrences
from hypothesis import given, settings
from hypothesis import strategies as st

import kgpath
from kgpath.graph.calendar import Calendar
from kgpath.io.load import load_with_report
from kgpath.support.errors import InputError

YEARS = st.integers(2000, 2006)
DATES = st.one_of(st.tuples(YEARS), st.tuples(st.none() | YEARS | st.just(2980), st.none() | YEARS | st.just(2990)))
ROWS = st.lists(st.tuples(st.sampled_from("abc"), st.just("r"), st.sampled_from("de"), DATES), max_size=12).map(
    lambda rows: [("x", "r", "y", 1990), *((*row[:3], *row[3]) for row in rows)]
)


def standing(rows):
    """Without the open rows that another with the same start closes."""
    closed = {row[:4] for row in rows if len(row) == 5 and row[3] and row[4]}
    return [row for row in rows if len(row) == 4 or row[4] or row[:4] not in closed]


def holding(rows, year):
    def holds(start, end=None):
        return (start or 0) <= year <= (end or 9999)

    return {" ".join(row[:3]) for row in standing(rows) if holds(*row[3:])}


@settings(max_examples=25, derandomize=True, deadline=None)
@given(ROWS, YEARS)
def test_evidence_is_what_held(rows, year):
    data = loaded(rows)
    this_year = datetime.date.today().year
    current = holding(rows, this_year)
    assert evidence(data) == current
    assert {f"{data.entities[head]} r {data.entities[tail]}" for head, tail in data.removed(0)} == named(
        data, data.facts_ever.triples
    ) - current
    assert evidence(data.as_of(data.timeline.calendar.tick(year))) == holding(rows, year)
    assert loaded(rows[::-1]).fingerprint == data.fingerprint


@settings(max_examples=15, derandomize=True, deadline=None)
@given(ROWS, ROWS, YEARS)
def test_the_datas_own_test_facts_are_never_evidence(tmp_path_factory, train, test, year):
    folder = tmp_path_factory.mktemp("splits")
    test = [*test[1:], ("y", "r", "x", 1991)]
    for name, rows in (("train", train), ("test", test)):
        frame(rows).to_csv(folder / f"{name}.csv", index=False)
    data = kgpath.load(folder)
    assert evidence(data.as_of(data.timeline.calendar.tick(year))) == holding(set(train) - set(test), year)
    assert not named(data, data.test) & evidence(data)
    assert not (data.without_tests().timeline.split == 2).any()


def test_a_row_with_an_end_closes_the_open_one_of_its_start():
    rows = [("a", "r", "b", 2001, None), ("a", "r", "b", 2001, 2005), ("c", "r", "d", 2001, None)]
    assert occurrences(loaded(rows)) == {"a r b 2001..2005", "c r d 2001.."}


def test_a_fact_that_is_yet_to_start_is_no_evidence(caplog):
    data = loaded([("a", "r", "b", 2001, 2979), ("a", "r", "c", 2980, None)])
    assert (evidence(data), len(data.ended)) == ({"a r b"}, 0)
    assert "are no evidence yet: 1" in caplog.text
    assert evidence(data.as_of(data.timeline.calendar.tick(2985))) == {"a r c"}
    with pytest.raises(InputError, match="or starts after"):
        loaded([("a", "r", "c", 2980, None)])


def test_a_users_year_of_two_digits_is_no_date():
    with pytest.raises(InputError, match="'09' is no date"):
        Calendar("year").tick("09")
    assert Calendar("year").text(Calendar("year").tick("0009")) == "0009"


def test_a_held_out_repeat_takes_nothing_out_of_training(tmp_path):
    splits = {
        "train": [("a", "r", "b", 1)],
        "valid": [("b", "r", "c", 2)],
        "test": [("a", "r", "b", 3), ("a", "r", "c", 3)],
    }
    for name, rows in splits.items():
        frame(rows).to_csv(tmp_path / f"{name}.csv", index=False)
    data = kgpath.load(tmp_path)
    assert (named(data, data.train), named(data, data.test)) == ({"a r b"}, {"a r c"})
    assert data.evidence_timeline.text(*data.train[0]) == "1"


def test_the_present_of_steps_is_the_last_one():
    data = loaded([("a", "r", "b", 1, 4), ("a", "r", "c", 2, 5)])
    assert (data.timeline.present_text, evidence(data)) == ("step 5", {"a r c"})


def test_a_fact_that_ends_before_it_starts_is_kept_and_never_holds():
    data = loaded([("a", "r", "b", 2009, 2001), ("c", "r", "d")])
    assert "a r b 2009..2001" in occurrences(data)
    assert data.timeline.is_backward.tolist() == [True]
    assert all(evidence(data.as_of(year - 1970)) == {"c r d"} for year in (2001, 2005, 2009))


def test_a_graph_of_which_all_has_ended_names_a_way_to_read_it():
    rows = [("a", "r", "b", 2001, 2009)]
    with pytest.raises(InputError, match="Every fact .* has ended .* end=none"):
        loaded(rows)
    assert evidence(loaded(rows, columns="end=none")) == {"a r b"}
    assert evidence(load_with_report(frame(rows), at=2005)[0]) == {"a r b"}
    assert kgpath.preview(frame(rows))["dates"]["ended"] == 1


def test_a_split_by_time_cuts_at_whole_periods():
    rows = [(f"e{step}", "r", tail, step) for step in range(20) for tail in "ab"]
    data = loaded([*rows, ("e0", "r", "a", 19), ("x", "r", "y"), ("j", "r", "k", 2, 3)], forecast=True)
    assert (data.timeline.valid_from, data.timeline.test_from) == (16, 18)
    assert named(data, data.test) == {f"e{step} r {tail}" for step in (18, 19) for tail in "ab"}
    assert named(data, data.train) >= {"e0 r a", "x r y", "j r k"}
    assert evidence(data) == named(data, data.facts) - {"j r k"}
    assert data.without_tests().timeline.start.max() == 17
    assert kgpath.load(loaded(rows), forecast=True).fingerprint == loaded(rows, forecast=True).fingerprint


def test_a_date_of_the_test_period_does_not_decide_the_calendar():
    mondays = [("a", "r", f"b{week % 3}", np.datetime64("2024-01-01") + 7 * week) for week in range(20)]
    weekly = loaded(mondays, forecast=True)
    with_a_tuesday = loaded([*mondays[:-1], ("a", "r", "b0", "2024-05-14")], forecast=True)
    assert with_a_tuesday.timeline.calendar.period == "7 days"
    assert with_a_tuesday.without_tests().fingerprint == weekly.without_tests().fingerprint


def test_a_split_that_is_not_in_order_of_time_is_made_afresh(tmp_path):
    for name, steps in (("train", range(1, 20, 2)), ("test", range(0, 20, 2))):
        frame([(f"e{step}", "r", "a", step) for step in steps]).to_csv(tmp_path / f"{name}.csv", index=False)
    data = kgpath.load(tmp_path, forecast=True)
    assert (data.protocol, named(data, data.test)) == ("drawn", {"e18 r a", "e19 r a"})


@pytest.mark.parametrize(("rows", "cause"), [([("a", "r", "b")], "no dates"), ([("a", "r", "b", 1)], "in 1 period,")])
def test_a_forecast_needs_periods(rows, cause):
    with pytest.raises(InputError, match=cause):
        loaded(rows, forecast=True)


def test_merging_keeps_all_occurrences():
    rows = [("a", "r", "b", 2001, 2002), ("A", "r", "b"), ("A", "r", "c", 2003), ("c", "s", "a", 2004)]
    merged = {"a r b 2001..2002", "a r b", "a r c 2003", "c s a 2004"}
    for data in (loaded(rows, merge=[("a", "A")]), kgpath.load(loaded(rows), merge=[("a", "A")])):
        assert occurrences(data) == merged
        assert evidence(data) == {"a r b", "a r c", "c s a"}


def test_an_empty_column_of_dates_changes_nothing():
    data = loaded([("a", "r", "b", ""), ("b", "r", "c", "")])
    assert data.timeline is None
    assert data.fingerprint == loaded([("a", "r", "b"), ("b", "r", "c")]).fingerprint


@pytest.mark.parametrize(
    "date", ["2009-06-30", datetime.date(2009, 6, 30), pd.Timestamp("2009-06-30 08:00"), "2009-06"]
)
def test_a_users_date(date):
    assert Calendar("day").tick(date) == np.datetime64("2009-06-30").astype(int)


@pytest.mark.parametrize(("unit", "date"), [("day", "03/04/2020"), ("day", "2009-02-30"), ("step", "2009-06")])
def test_a_users_date_that_is_none(unit, date):
    with pytest.raises(InputError, match="is no (date|step)"):
        Calendar(unit).tick(date)
