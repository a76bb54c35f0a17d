"""Dates on their way out, and through changes to a run."""

from pathlib import Path

import pytest
from dated import evidence, frame, loaded, named, occurrences
from updated import decide, trained

import kgpath
from kgpath.answering.export.exporting import fact_table, with_date_columns
from kgpath.answering.export.handover import SUFFIXES
from kgpath.graph import dated_facts, periods
from kgpath.graph.calendar import Calendar
from kgpath.io.load import load_with_report
from kgpath.io.updating import succeeding
from kgpath.storage.source_files import SourceFiles
from kgpath.storage.stored_run import StoredRun
from kgpath.support.errors import InputError

ROWS = [
    *((f"p{person}", "worksFor", f"f{person % 3}", str(2000 + person), "") for person in range(12)),
    ("p0", "worksFor", "f1", "1990", "1999-06"),
    ("p1", "worksFor", "f1", "1991", "1995"),
    ("p2", "advises", "f0", "2010", "2990-06-30"),
    ("p3", "advises", "f0", "2009", "2001"),
    ("p0", "met", "p1", "2014-11-02"),
    ("p0", "met", "p1", "2014-11-09"),
    ("p0", "met", "p1"),
    ("f0", "near", "f1"),
    ("f1", "near", "f2", "-0043-03-15", ""),
]
OTHER_UNITS = {
    "steps like years": ([("a", "r", "b", 1000), ("a", "r", "c", 2000, 2001)], "time=step"),
    "years like steps": ([("a", "r", "b", 5000), ("a", "r", "c", 800)], "time=year"),
}


@pytest.fixture
def run(_in_a_folder):
    save(ROWS)
    return trained()


def save(rows):
    frame(rows).to_csv("graph.csv", index=False)


def stored():
    return occurrences(kgpath.open_run("run").data)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_round_trip_loses_no_date(tmp_path, suffix):
    for number, (rows, read_as) in enumerate([(ROWS, ()), *OTHER_UNITS.values()]):
        path = tmp_path / f"facts{number}{suffix}"
        kgpath.preview(frame(rows), read_as=read_as, out=path)
        assert kgpath.load(path).fingerprint == loaded(rows, read_as=read_as).fingerprint
    assert len(occurrences(loaded(ROWS))) == len(ROWS)


def test_rdf_asserts_only_what_has_not_ended(tmp_path):
    kgpath.preview(frame([("a", "r", "b", 2001, 2009), ("a", "r", "c", 2010, "")]), out=tmp_path / "facts.nt")
    asserted = [line for line in (tmp_path / "facts.nt").read_text().splitlines() if line.startswith("<urn:kgpath:")]
    assert asserted == ["<urn:kgpath:a> <urn:kgpath:r> <urn:kgpath:c> ."]


def test_a_relation_that_is_left_out_keeps_its_dates_for_a_download():
    data = loaded(ROWS, leave_out=["met", "advises"])
    whole = loaded(ROWS)
    table = with_date_columns(data, fact_table(whole, whole.facts_ever.triples))
    assert kgpath.load(table).fingerprint == whole.fingerprint


def test_a_run_stores_and_exports_its_dates(run):
    data = kgpath.open_run("run").data
    assert (occurrences(data), data.dating) == (occurrences(loaded(ROWS)), loaded(ROWS).dating)
    run.export(splits="splits")
    again = kgpath.load("splits")
    assert occurrences(again) == occurrences(data)
    assert named(again, again.test) == named(data, data.test)
    assert kgpath.stats(data).set_index("relation").loc["worksFor", ["ended", "first"]].tolist() == [1, "1990"]


CHANGES = {
    "a new event": ({"add": [("p0", "met", "p2", "2015")]}, {"p0 met p2 2015"}, set()),
    "a repeat": ({"add": [("p0", "met", "p1", "2015")]}, {"p0 met p1 2015"}, {"p0 met p1"}),
    "an end": (
        {"add": [("p4", "worksFor", "f1", None, 2020)]},
        {"p4 worksFor f1 2004..2020"},
        {"p4 worksFor f1 2004.."},
    ),
    "a first date": ({"add": [("f0", "near", "f1", 2001, None)]}, {"f0 near f1 2001.."}, {"f0 near f1"}),
    "no news": ({"add": [("p4", "worksFor", "f1")]}, set(), set()),
    "a return": ({"add": [("p0", "worksFor", "f1")]}, {"p0 worksFor f1"}, set()),
    "one occurrence": ({"remove": [("p0", "met", "p1", "2014-11-02")]}, set(), {"p0 met p1 2014-11-02"}),
    "an ended fact": ({"remove": [("p3", "advises", "f0")]}, set(), {"p3 advises f0 2009..2001"}),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_a_change_means_the_same_to_a_question_and_to_an_update(run, kind):
    change, gained, lost = CHANGES[kind]
    expected = (stored() - lost) | gained
    asked = run.on(**change).data
    assert occurrences(asked) == expected
    assert kgpath.update("run", **change)["removed"] == (kind == "an ended fact")
    assert stored() == expected
    assert evidence(kgpath.open_run("run").data) == evidence(asked)
    assert not kgpath.update("run", **change)["changed"]
    save([*ROWS, ("f2", "near", "f0")])
    kgpath.update("run")
    assert stored() == expected | {"f2 near f0"}


def test_an_occurrence_that_is_not_stored_cannot_be_removed(run):
    for remove in (run.on, lambda **change: kgpath.update("run", **change)):
        with pytest.raises(InputError, match=r"\(since 2004\), but not at the date"):
            remove(remove=[("p4", "worksFor", "f1", 2005, None)])


def test_an_event_that_was_added_and_removed_leaves_nothing(run):
    before = stored()
    kgpath.update("run", add=[("p5", "met", "p6", "2015")])
    kgpath.update("run", remove=[("p5", "met", "p6", "2015")])
    assert stored() == before


def test_the_source_has_the_last_word_on_an_occurrence(run):
    kgpath.update("run", add=[("p4", "worksFor", "f1", 2004, 2020)])
    save([(*row[:4], "2021") if row[0] == "p4" else row for row in ROWS])
    assert "p4 worksFor f1 2004..2021" in occurrences(SourceFiles(StoredRun(Path("run"), False)).current().data)
    kgpath.update("run")
    assert {row for row in stored() if row.startswith("p4")} == {"p4 worksFor f1 2004..2021"}


def test_a_rejection_that_is_taken_back_restores_the_dates(run):
    before = stored()
    decide(("p1", "worksFor", "f1"), "rejected")
    kgpath.update("run")
    assert len(before - stored()) == 2
    decide(("p1", "worksFor", "f1"), None)
    kgpath.update("run")
    assert stored() == before


def test_an_update_moves_the_present(run, monkeypatch):
    assert "p2 advises f0" in evidence(run.data)
    for module in (dated_facts, periods):
        monkeypatch.setattr(module, "today", lambda: Calendar("day").tick("2991-01-01"))
    assert "p2 advises f0" in evidence(kgpath.open_run("run").data)
    report = kgpath.update("run")
    assert (report["present"], report["ended"], report["removed"]) == ("2991-01-01", 1, 0)
    assert "p2 advises f0" not in evidence(kgpath.open_run("run").data)


def test_a_fact_that_is_yet_to_start_is_kept_until_it_does(run, monkeypatch):
    kgpath.update("run", add=[("p0", "worksFor", "f2", "2980", "")])
    waiting = kgpath.open_run("run")
    assert "p0 worksFor f2 2980.." in occurrences(waiting.data)
    assert "p0 worksFor f2" not in evidence(waiting.data)
    assert "f2" not in set(waiting.predict("p0", relation="worksFor", top=99)["tail"])
    for module in (dated_facts, periods):
        monkeypatch.setattr(module, "today", lambda: Calendar("day").tick("2991-01-01"))
    kgpath.update("run")
    assert "p0 worksFor f2" in evidence(kgpath.open_run("run").data)


def test_dates_since_a_run_was_made_count_when_they_are_added(run, monkeypatch):
    monkeypatch.setattr(dated_facts, "today", lambda: Calendar("day").tick("2981-01-01"))
    moved = run.on(add=[("p0", "worksFor", "f0", None, "2980"), ("p0", "worksFor", "f2", "2980", "")])
    assert {fact for fact in evidence(moved.data) if fact.startswith("p0 worksFor")} == {"p0 worksFor f2"}


def test_another_graph_and_a_merge_bring_their_dates(run):
    other = [*ROWS[:12], ("p0", "met", "p5", "2016")]
    assert occurrences(run.on(frame(other)).data) == occurrences(loaded(other))
    merged = run.on(merge=[("f0", "f1")]).data
    assert {"p0 worksFor f0 1990..1999-06", "p0 worksFor f0 2000.."} <= occurrences(merged)


def test_a_split_by_time_keeps_its_periods():
    rows = [(f"e{step}", "r", "a", step) for step in range(20)]
    old = loaded(rows, forecast=True)
    current, _ = load_with_report(frame([*rows, *((f"n{step}", "r", "a", step) for step in range(17, 40))]), like=old)
    new = succeeding(old, current)
    assert (new.timeline.valid_from, new.timeline.test_from, new.timeline.present) == (16, 18, 39)
    assert named(new, new.train) == named(old, old.train)
    assert named(new, new.valid) == named(old, old.valid) | {"n17 r a"}
