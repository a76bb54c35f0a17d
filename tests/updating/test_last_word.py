"""Who wins: the source, the user or a reviewer."""

import random
from pathlib import Path

import pytest
from curated import table
from updated import (
    FACTS,
    MISSING,
    STORED,
    WRONG,
    decide,
    decide_pair,
    is_offered,
    sides,
    sides_of,
    state,
    trained,
    write,
)

import kgpath
from kgpath.graph.ledger import keys_by_id

OTHER = ("newcomer", "memberOf", "team 2")
WITHOUT = [fact for fact in FACTS if fact != STORED]
TWIN = [("P. One", "memberOf", "team 1"), ("P. One", "likes", "firm 0")]


def counts(report, *keys):
    return tuple(report[key] for key in keys)


def test_all_that_was_said_survives_a_source_that_lacks_it(run):
    decide(MISSING, "accepted")
    decide(WRONG, "rejected")
    added = ("guest", "visits", "firm 0")
    report = kgpath.update("run", add=[added], remove=[STORED], merge=[("firm 2", "team 2")])
    assert counts(report, "new_entities", "new_relations", "new_false", "merged", "decisions") == (1, 1, 1, 1, 2)
    Path("run.reviews.sqlite").unlink()

    def check():
        assert [state(fact) for fact in (MISSING, WRONG, added, STORED)] == ["true", "false", "true", "absent"]
        assert state(("newcomer", "memberOf", "firm 2")) == "true"
        assert not is_offered(STORED)
        assert is_offered(STORED, include_known=True)

    write([*FACTS, OTHER])
    check()
    assert counts(kgpath.update("run"), "added", "removed", "new_entities") == (1, 0, 1)
    check()
    assert not kgpath.update("run")["changed"]


def test_a_fact_that_the_source_dropped_is_not_offered_and_may_return(run):
    side = sides()[STORED]
    assert STORED[2] in run.predict(STORED[0], relation=STORED[1], remove=[STORED])["tail"].tolist()
    write(WITHOUT)
    assert not is_offered(STORED)
    kgpath.update("run")
    assert not is_offered(STORED)
    write(FACTS)
    assert counts(kgpath.update("run"), "added", "askable") == (1, 0)
    assert sides()[STORED] == side


def test_a_rejection_outlasts_the_source_until_the_user_adds_the_fact(run, caplog):
    decide(WRONG, "rejected")
    kgpath.update("run")
    write([*FACTS, WRONG])
    assert state(WRONG) == "false"
    assert kgpath.update("run")["added"] == 0
    assert "The source has gained 1 rejected fact" in caplog.text
    assert state(WRONG) == "false"
    kgpath.update("run", add=[WRONG])
    assert not kgpath.update("run")["changed"]
    assert state(WRONG) == "true"


def test_once_the_source_has_caught_up_it_speaks_for_the_fact(run):
    decide(MISSING, "accepted")
    kgpath.update("run", remove=[STORED])
    answers = kgpath.open_run("run").complete()
    write([*WITHOUT, MISSING])
    assert counts(kgpath.update("run"), "added", "removed", "metrics") == (0, 0, None)
    assert kgpath.open_run("run").complete().equals(answers)
    write(FACTS)
    kgpath.update("run")
    assert (state(MISSING), state(STORED)) == ("absent", "true")


@pytest.mark.parametrize("source", ["graph.csv", table(FACTS)], ids=["file", "frame"])
def test_a_decision_that_is_taken_back_leaves_no_trace(source):
    trained(source)
    kgpath.update("run", add=[OTHER])
    before = sides()
    for fact, verdict in ((MISSING, "accepted"), (STORED, "rejected"), (OTHER, "rejected")):
        decide(fact, verdict)
    assert counts(kgpath.update("run"), "added", "removed") == (1, 2)
    assert sides()[MISSING] == "train"
    for fact in (MISSING, STORED, OTHER):
        decide(fact, None)
    assert counts(kgpath.update("run"), "added", "removed", "decisions") == (2, 1, 3)
    assert sides() == before
    assert not len(kgpath.open_run("run").data.refuted)
    assert is_offered(MISSING)


def test_decisions_on_pairs_overrule_a_merge_file_and_can_be_taken_back():
    write(FACTS + TWIN)
    Path("pairs.csv").write_text("first,second\nperson 1,P. One\n")
    trained(merge="pairs.csv")
    before = sides()
    decide_pair("person 1", "P. One", "rejected")
    decide_pair("worksFor", "likes", "accepted", of="relations")
    assert counts(kgpath.update("run"), "added", "removed", "merged", "parted", "new_relations") == (0, 0, 1, 1, 0)
    assert state(("P. One", "worksFor", "firm 0")) == "true"
    assert "likes" not in kgpath.open_run("run").relations
    assert not kgpath.update("run")["changed"]
    decide_pair("person 1", "P. One", None, "rejected")
    decide_pair("worksFor", "likes", None, "accepted", of="relations")
    kgpath.update("run")
    assert sides().keys() == before.keys()
    assert all(sides()[fact] == "test" for fact, side in before.items() if side == "test")


def test_names_cannot_be_parted_without_the_source():
    trained(table(FACTS + TWIN))
    decide_pair("person 1", "P. One", "accepted")
    assert kgpath.update("run")["merged"] == 1
    decide_pair("person 1", "P. One", None, "accepted")
    with pytest.raises(kgpath.InputError, match="which of the two has which facts"):
        kgpath.update("run")
    assert kgpath.update("run", data=table(FACTS + TWIN))["parted"] == 1


def test_a_command_can_be_repeated_but_removes_no_unknown_fact(run):
    changes = {"add": [OTHER], "remove": [STORED], "merge": [("person 3", "person 11")]}
    assert kgpath.update("run", **changes)["changed"]
    assert not kgpath.update("run", **changes)["changed"]
    with pytest.raises(kgpath.InputError, match="has no fact"):
        kgpath.update("run", remove=[WRONG])


def expected_state(words, in_source):
    """By the rule in the docs: the last word that still holds, or else the source's."""
    return words[-1][1] if words else "true" if in_source else "absent"


def test_random_histories_end_as_the_rule_says(run):
    rng = random.Random(0)
    facts = [MISSING, WRONG, STORED, FACTS[20]]
    source = set(FACTS)
    first_seen = sides()
    words = {fact: [] for fact in facts}
    verdicts = {}
    for _ in range(6):
        given = {"add": [], "remove": []}
        for fact in facts:
            action = rng.choice(["source", "source", "add", "remove", "accepted", "rejected", None])
            before = expected_state(words[fact], fact in source)
            if action == "source":
                source ^= {fact}
                words[fact] = [word for word in words[fact] if word[1] == "false"]
            elif action == "add" or (action == "remove" and before == "true"):
                given[action].append(fact)
                said = "true" if action == "add" else "absent"
                words[fact] = [word for word in words[fact] if word == ("reviewer", said)] + [("user", said)]
            elif action != "remove" and verdicts.get(fact) != action:
                decide(fact, action)
                verdicts[fact] = action
                words[fact] = [word for word in words[fact] if word[0] == "user"]
                words[fact] += [("reviewer", "true" if action == "accepted" else "false")] if action else []
            # A word that only repeats what holds anyway is not kept.
            if words[fact] and words[fact][-1][1] == expected_state(words[fact][:-1], fact in source):
                words[fact].pop()
        write(sorted(source))
        kgpath.update("run", **{name: rows or None for name, rows in given.items()})
        assert not kgpath.update("run", data="graph.csv")["changed"]
        data = kgpath.open_run("run").data
        now = sides_of(data)
        false = keys_by_id(data.refuted, data.entities, data.relations)
        found = ["true" if fact in now else "false" if fact in false else "absent" for fact in facts]
        assert found == [expected_state(words[fact], fact in source) for fact in facts]
        first_seen = now | first_seen
        assert now.items() <= first_seen.items()
