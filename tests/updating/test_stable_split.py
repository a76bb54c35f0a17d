"""A fact keeps its side of the split while others come and go."""

import shutil
from pathlib import Path

import frozen_runs
import pytest
from curated import table
from helpers import write_splits
from hypothesis import given, settings
from hypothesis import strategies as st
from updated import FACTS, MISSING, sides, sides_of, trained

import kgpath
from kgpath.graph.ledger import PairEdit
from kgpath.io.updating import succeeding
from kgpath.io.updating.pairs import merged_by

NEW = [(f"person {number}", "memberOf", f"team {number % 8}") for number in range(40, 240)]


@settings(max_examples=10)
@given(st.lists(st.sets(st.sampled_from(FACTS + NEW[:40]), max_size=60), min_size=2, max_size=4))
def test_no_fact_ever_changes_sides(absences):
    data = kgpath.load(table(FACTS))
    first_seen = sides_of(data)
    for absent in absences:
        facts = [fact for fact in FACTS + NEW[:40] if fact not in absent]
        data = succeeding(data, kgpath.load(table(facts)))
        now = sides_of(data)
        first_seen = now | first_seen
        assert now == {fact: first_seen[fact] for fact in facts}
        assert data.without_tests().entities.keys == sorted(
            data.without_tests().entities.keys, key=lambda key: data.entities.ids[key] > data.train[:, ::2].max()
        )


def test_new_facts_are_held_out_too_but_not_those_that_kgpath_listed():
    old = kgpath.load(table(FACTS))
    drawn = sides_of(succeeding(old, kgpath.load(table(FACTS + NEW))))
    assert 10 <= sum(drawn[fact] == "test" for fact in NEW) <= 30
    listed = sides_of(succeeding(old, kgpath.load(table(FACTS + NEW)), listed=NEW))
    assert {listed[fact] for fact in NEW} == {"train"}


def test_a_new_mirror_goes_where_its_fact_is():
    couples = [(f"person {number}", "spouse", f"partner {number}") for number in range(400)]
    mirrors = [fact[::-1] for fact in couples]
    old = kgpath.load(table(couples + mirrors[:100]))
    now = sides_of(succeeding(old, kgpath.load(table(couples + mirrors)), listed=mirrors[300:]))
    assert sum(now[fact] == "test" for fact in mirrors[100:]) > 10
    assert [now[fact] for fact in mirrors[100:]] == [now[fact] for fact in couples[100:]]


def test_a_test_fact_stays_one_when_it_is_merged_with_a_training_fact_and_parted_again():
    source = kgpath.load(table(FACTS))
    before = sides_of(source)
    held = next(fact for fact in FACTS if before[fact] == "test" and fact[1] == "worksFor")
    twin = next(fact for fact in FACTS if before[fact] == "train" and fact[1:] == held[1:])
    merged = succeeding(source, merged_by(source, [PairEdit(twin[0], held[0], "entities", False, True, "user")]))
    assert sides_of(merged)[twin] == "test"
    assert not len(merged.ledger.former)
    parted = sides_of(succeeding(merged, source))
    assert parted.keys() == before.keys()
    assert all(parted[fact] == "test" for fact in FACTS if before[fact] == "test")


def test_the_datas_own_split_says_where_a_new_fact_goes_but_moves_none(caplog):
    trained(write_splits(Path("data"), train=FACTS[:-16], valid=FACTS[-16:-8], test=FACTS[-8:]))
    before = sides()
    write_splits(Path("data"), train=[*FACTS[1:-16], FACTS[-1], NEW[0]], test=[*FACTS[-8:-1], FACTS[0], MISSING])
    kgpath.update("run", add=[FACTS[-2], NEW[1]])
    assert sides() == before | {NEW[0]: "train", NEW[1]: "train", MISSING: "test"}
    assert "has 2 facts in another split" in caplog.text
    assert "the data holds 1 out" in caplog.text
    with pytest.raises(kgpath.InputError, match="no split of its own"):
        kgpath.update("run", data="graph.csv")


@pytest.mark.parametrize("name", ["format-1/no-embedding", "format-2/no-embedding"])
def test_a_run_of_an_earlier_release_keeps_its_split(name):
    frozen_runs.write_data()
    shutil.copytree(frozen_runs.FROZEN / name, "run")
    before = sides()
    assert not kgpath.update("run")["changed"]
    held = next(fact for fact, side in before.items() if side == "test")
    new = ("p1", "memberOf", "team2")
    report = kgpath.update("run", add=[new], remove=[held])
    assert (report["added"], report["removed"]) == (1, 1)
    kgpath.update("run", add=[held])
    assert {fact: side for fact, side in sides().items() if fact != new} == before
    assert len(kgpath.open_run("run").predict("p1", relation="worksFor"))


def test_a_benchmark_of_tasks_is_refused():
    shutil.copytree(frozen_runs.FROZEN / "format-2/tasks-deeppath-divine", "run")
    with pytest.raises(kgpath.InputError, match="benchmark of labelled tasks"):
        kgpath.update("run")
