"""Who wins: the source, the user or a reviewer."""

from pathlib import Path

import numpy as np
import pytest
from curated import table, triples
from hypothesis import given, settings
from hypothesis import strategies as st
from updated import (
    FACTS,
    MISSING,
    STORED,
    WRONG,
    decide,
    decide_pair,
    decisions,
    is_offered,
    sides,
    sides_of,
    state,
    trained,
    write,
)

import kgpath
from kgpath.answering.export.downloads import downloaded_table
from kgpath.graph.ledger import Edit, keys_by_id, rows_of
from kgpath.io.updating import succeeding
from kgpath.io.updating.edits import edited, unedited, with_decisions, with_given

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


def test_the_rows_of_an_audit_can_be_removed_whatever_its_verdicts():
    write([*FACTS, WRONG])
    run = trained()
    doubtful = run.audit(top=3)
    assert doubtful["verdict"].nunique() > 1
    run.write(doubtful, "doubtful.csv")
    assert kgpath.update("run", remove="doubtful.csv")["removed"] == 3
    assert {state(fact) for fact in triples(doubtful)} == {"absent"}


def test_a_half_edited_column_of_an_audits_verdicts_is_refused(run):
    run.audit(top=3).assign(verdict=["contradicted", "keep", "unsupported"]).to_csv("doubtful.csv", index=False)
    with pytest.raises(kgpath.InputError, match="may say which rows are false"):
        kgpath.update("run", remove="doubtful.csv")


def test_a_fact_can_be_given_again_after_a_reviewer_has_overruled_it(run):
    kgpath.update("run", add=[MISSING], remove=[STORED])
    decide(MISSING, "rejected")
    decide(STORED, "accepted")
    kgpath.update("run")
    kgpath.update("run", add=[MISSING], remove=[STORED])
    assert (state(MISSING), state(STORED)) == ("true", "absent")
    data = kgpath.open_run("run").data
    assert set(triples(downloaded_table(data, decisions(), "graph"))) == {*WITHOUT, MISSING}
    assert downloaded_table(data, decisions(), "rejected").empty
    assert downloaded_table(data, decisions(), "accepted").empty


def test_the_downloads_follow_a_decision_that_is_taken_back_after_an_update(run):
    decide(MISSING, "accepted")
    decide(STORED, "rejected")
    kgpath.update("run")
    decide(MISSING, None)
    decide(STORED, None)
    data = kgpath.open_run("run").data
    assert set(triples(downloaded_table(data, decisions(), "graph"))) == set(FACTS)
    assert downloaded_table(data, decisions(), "rejected").empty


def test_what_was_said_of_merged_names_holds_when_they_are_parted():
    rejected, removed, dropped, accepted = twin = [*TWIN, ("P. One", "likes", "firm 2"), ("P. One", "likes", "team 5")]
    write(FACTS + twin)
    trained()
    added = ("person 1", "likes", "team 3")
    kgpath.update("run", add=[added])
    decide_pair("person 1", "P. One", "accepted")
    kgpath.update("run")
    decide(("person 1", *rejected[1:]), "rejected")
    decide(("person 1", *accepted[1:]), "accepted")
    write([*FACTS, rejected, removed, accepted, ("P. One", "likes", "team 4")])
    assert kgpath.update("run", remove=[removed])["decisions"] == 2
    decide_pair("person 1", "P. One", None, "accepted")
    assert counts(kgpath.update("run"), "added", "removed", "parted") == (0, 0, 1)
    assert [state(fact) for fact in (*twin, added)] == ["false", "absent", "absent", "true", "true"]
    assert state(("person 1", *accepted[1:])) == "absent"
    assert {removed, dropped} <= barred(kgpath.open_run("run").data)
    decide(("person 1", *rejected[1:]), None)
    kgpath.update("run")
    assert state(rejected) == "true"


def barred(data):
    rows = [np.insert(data.removed(relation), 1, relation, axis=1) for relation in range(len(data.relations))]
    return set(keys_by_id(np.concatenate(rows), data.entities, data.relations))


def by_the_rule(words, in_source):
    """A fact's state after all that was said of it, and whether anybody but a reviewer ever had it in the graph."""
    state = "true" if in_source else "absent"
    for by, said in words:
        if state != "false" or (said == "true" and by != "source"):
            state = said
    return state, in_source or any(by != "reviewer" for by, _ in words)


STEP = st.tuples(st.booleans(), st.sampled_from(["", "", "accepted", "rejected", None]), st.sampled_from([0, 0, 1, 2]))


@settings(max_examples=40)
@given(st.lists(st.tuples(STEP, STEP), min_size=3, max_size=7))
def test_random_histories_end_as_the_rule_says(steps):
    facts = [MISSING, STORED]
    source = set(FACTS)
    data = kgpath.load(table(FACTS))
    first_seen = sides_of(data)
    words = {fact: [] for fact in facts}
    for time, step in enumerate(steps):
        decided = []
        said = []
        for fact, (is_flipped, verdict, command) in zip(facts, step, strict=True):
            if is_flipped:
                source ^= {fact}
                words[fact].append(("source", "true" if fact in source else "absent"))
            if verdict != "":
                decided.append((*fact, verdict, str(time)))
                words[fact] = [word for word in words[fact] if word[0] != "reviewer"]
                words[fact] += [("reviewer", "true" if verdict == "accepted" else "false")] if verdict else []
            if command == 1 or (command == 2 and fact in first_seen):
                said.append(Edit(*fact, "true" if command == 1 else "absent", "user"))
                words[fact].append(("user", said[-1].state))
        read = kgpath.load(table(sorted(source)))
        ledgers = []
        for _ in range(2):  # the same command again, on the run's own copy
            edits = with_given(with_decisions(rows_of(Edit, data.ledger.edits), decided, data), said, data)
            data = succeeding(data, edited(read, edits, data))
            ledgers.append(data.ledger)
            read = unedited(data)
        assert ledgers[0] == ledgers[1]
        now = sides_of(data)
        first_seen = now | first_seen
        assert now.items() <= first_seen.items()
        false = keys_by_id(data.refuted, data.entities, data.relations)
        for fact in facts:
            expected, is_vouched = by_the_rule(words[fact], fact in FACTS)
            assert ("true" if fact in now else "false" if fact in false else "absent") == expected
            if expected == "absent" and fact in first_seen:
                assert (fact in barred(data)) == is_vouched
