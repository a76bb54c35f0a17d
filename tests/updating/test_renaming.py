"""Names that the source changes, and files that move."""

from pathlib import Path

import pytest
from updated import FACTS, STORED, decide, is_offered, sides, state, trained, write

import kgpath

REMOVED = ("person 5", "worksFor", "firm 1")


def renamed(fact, names):
    return tuple(names.get(key, key) for key in fact)


def assert_carried_over(before, names):
    assert sides() == {renamed(fact, names): side for fact, side in before.items()}
    assert [state(renamed(fact, names)) for fact in (STORED, REMOVED)] == ["false", "absent"]
    assert not is_offered(renamed(REMOVED, names))


@pytest.fixture
def before(run):
    decide(STORED, "rejected")
    kgpath.update("run", remove=[REMOVED])
    return sides()


def test_a_rename_is_recognised_and_carries_all_over(before, caplog):
    names = {"worksFor": "employer", "firm 1": "Norte"}
    write([renamed(fact, names) for fact in FACTS])
    report = kgpath.update("run")
    assert not any(report[key] for key in ("added", "removed", "new_entities", "new_relations", "merged", "parted"))
    assert "changed 2 names, such as 'worksFor' to 'employer'" in caplog.text
    assert_carried_over(before, names)
    assert not kgpath.update("run", data="graph.csv")["changed"]
    decide(renamed(STORED, names), None)
    write(FACTS)
    kgpath.update("run")
    assert sides().keys() == {*before, STORED}
    assert before.items() <= sides().items()


@pytest.mark.parametrize(("name", "stray"), [("worksFor", "WORKS FOR"), ("firm 1", "FIRM 1")])
def test_a_rename_is_recognised_though_a_merged_spelling_stays(name, stray):
    misspelled = ("person 9", "worksFor", "firm 1")
    others = [fact for fact in FACTS if fact != misspelled]
    write([*others, renamed(misspelled, {name: stray})])
    Path("pairs.csv").write_text(f"first,second\n{name},{stray}\n")
    trained(merge="pairs.csv")
    decide(STORED, "rejected")
    kgpath.update("run", remove=[REMOVED])
    before = sides()
    write([*(renamed(fact, {name: "new name"}) for fact in others), renamed(misspelled, {name: stray})])
    kgpath.update("run")
    assert_carried_over(before, {name: "new name"})


def test_a_pair_says_what_was_renamed(before, caplog):
    names = {"person 1": "Ana", "person 5": "Bo"}
    more = [(name, "likes", f"team {number}") for name in names.values() for number in range(3)]
    write([renamed(fact, names) for fact in FACTS] + more)
    kgpath.update("run", merge=list(names.items()), remove=more)
    assert "seems to have changed" not in caplog.text
    assert_carried_over(before, names)
    assert not kgpath.update("run", merge=list(names.items()))["changed"]


def test_a_later_pair_restores_the_test_facts_and_the_rejections(before):
    held = next(fact for fact, side in before.items() if side == "test" and fact[0].startswith("person 2"))
    names = {"person 1": "Ana", held[0]: "Bo"}
    more = [(name, "likes", f"team {number}") for name in names.values() for number in range(3)]
    write([renamed(fact, names) for fact in FACTS] + more)
    assert kgpath.update("run")["new_entities"] == 2
    kgpath.update("run", merge=list(names.items()))
    assert (sides()[renamed(held, names)], state(renamed(STORED, names))) == ("test", "false")


def test_a_rename_ends_when_it_is_rejected_or_both_names_are_there(before):
    names = {"person 1": "Ana", "person 5": "Bo"}
    facts = [renamed(fact, names) for fact in FACTS]
    write(facts)
    assert not kgpath.update("run")["added"]
    write([*facts, ("person 1", "likes", "team 1")])
    Path("pairs.csv").write_text("first,second,verdict\nperson 5,Bo,rejected\n")
    kgpath.update("run", merge="pairs.csv")
    assert sides().keys() == {*facts, ("person 1", "likes", "team 1")}


def test_a_name_that_two_new_ones_fit_is_not_renamed(run):
    write(sorted({renamed(fact, {"person 1": name}) for fact in FACTS for name in ("Ana", "Bo")}))
    assert kgpath.update("run")["new_entities"] == 2


def test_using_the_other_name_of_a_pair_neither_merges_nor_parts():
    trained(merge=[("person 3", "person 11")])
    write(sorted({renamed(fact, {"person 3": "person 11"}) for fact in FACTS}))
    report = kgpath.update("run")
    assert not any(report[key] for key in ("added", "removed", "merged", "parted"))


def test_a_merge_file_that_has_moved_is_the_runs_own_once_it_is_given(tmp_path, monkeypatch, caplog):
    Path("old").mkdir()
    monkeypatch.chdir("old")
    write(FACTS)
    Path("pairs.csv").write_text("first,second\nperson 3,person 11\n")
    trained(merge="pairs.csv")
    monkeypatch.chdir(tmp_path)
    Path("old").rename("new")
    for _ in range(2):
        kgpath.update("new/run", data="new/graph.csv", merge="new/pairs.csv")
    Path("new/pairs.csv").write_text("first,second\nperson 4,person 12\n")
    report = kgpath.update("new/run")
    assert (report["merged"], report["parted"]) == (1, 1)
    assert "is not there" not in caplog.text
