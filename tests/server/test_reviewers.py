"""Several reviewers on one file."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pandas as pd
import pytest
from browsing import TOKEN, Site, fact_of, ids_of
from helpers import staff
from hypothesis import given
from hypothesis import strategies as st

import kgpath
from kgpath.storage.decision_log import Entry
from kgpath.storage.pair_decisions import Pair
from kgpath.storage.review_file import Reviews
from kgpath.storage.reviews import Choice, Decisions, OverruledError, Position

FACTS = [(f"person {person}", "worksFor", f"firm {firm}") for person in range(10, 35) for firm in (0, 1)]
VERDICTS = ["accepted", "rejected"]


@pytest.fixture(scope="module")
def data():
    return kgpath.load(staff())


@pytest.mark.parametrize("servers", [1, 2])
def test_two_reviewers_making_500_interleaved_decisions_lose_none(served_run, serving, tmp_path, servers):
    """They decide on the same 50 facts, and overrule each other once they are told."""

    def review(client, reviewer):
        rng = random.Random(reviewer)
        replaced = {}
        for turn in range(250):
            fact = ids_of(rng.choice(FACTS))
            note = f"{reviewer} {turn}"
            decision = fact | {"decision": rng.choice(VERDICTS), "reviewer": reviewer, "note": note}
            while (answer := client.post("page/step", json={"step": note, "decisions": [decision]})).status_code == 409:
                decision["replaces"] = client.post("page/history", json=fact).json()[-1]["number"]
            answer.raise_for_status()
            replaced[note] = decision.get("replaces")
        return replaced

    with ExitStack() as stack:
        site = stack.enter_context(Site(served_run, tmp_path / "r.db"))
        clients = [stack.enter_context(site.client()) for _ in range(2)]
        if servers == 2:
            _, address = stack.enter_context(serving(f"--reviews={tmp_path / 'r.db'}", f"--token={TOKEN}"))
            clients[1].base_url = httpx.URL(f"{address}/api/")
        with ThreadPoolExecutor(2) as pool:
            by_ana, by_bo = pool.map(review, clients, ["Ana", "Bo"])
        shown = [{fact_of(row): row["note"] for row in client.get("decisions").json()} for client in clients]

    replaced = by_ana | by_bo
    histories, _ = Decisions(site.reviews, served_run.data).changed_since(Position())
    entries = sorted(itertools.chain(*histories.values()), key=lambda entry: entry.number)
    assert sorted(entry.note for entry in entries) == sorted(replaced)
    assert len(entries) == 500
    assert len(list(itertools.groupby(entry.reviewer for entry in entries))) > 2, "they did not interleave"
    assert shown == [{fact: history[-1].note for fact, history in histories.items()}] * 2
    for history in histories.values():
        for earlier, later in itertools.pairwise(history):
            assert earlier.verdict == later.verdict or replaced[later.note] == earlier.number


_facts = st.lists(st.sampled_from(FACTS[:3]), min_size=1, unique=True)
_actions = st.one_of(st.tuples(_facts, st.sampled_from([*VERDICTS, None])), st.integers(0, 8))


@given(st.lists(_actions, max_size=10))
def test_undoing_any_step_leaves_what_the_others_alone_would(data, tmp_path_factory, actions):
    reviews = Reviews(tmp_path_factory.mktemp("undoing") / "r.db")
    decisions = Decisions(reviews, data)
    steps = {}

    def replayed():
        last = {fact: verdict for facts, verdict in steps.values() for fact in facts}
        return {fact: verdict for fact, verdict in last.items() if verdict}

    for step, action in enumerate(actions):
        if isinstance(action, int):
            decisions.undo(str(action))
            steps.pop(action, None)
            continue
        facts, verdict = action
        before = replayed()
        decisions.take([Choice(Entry(fact, verdict, str(step)), before.get(fact)) for fact in facts])
        steps[step] = [fact for fact in facts if verdict or fact in before], verdict
    assert {decision[:3]: decision.verdict for decision in decisions.standing()} == replayed()
    with reviews.transaction() as database:  # as the manual says: the last row on a fact counts
        rows = database.execute("SELECT head, relation, tail, verdict FROM decisions ORDER BY number").fetchall()
    assert {fact: verdict for fact, verdict in {row[:3]: row[3] for row in rows}.items() if verdict} == replayed()


def test_a_step_is_all_or_nothing_but_one_in_bulk_gives_way(data, tmp_path):
    decisions = Decisions(Reviews(tmp_path / "r.db"), data)
    decisions.take([Choice(Entry(FACTS[1], "rejected", reviewer="Bo"))])
    with pytest.raises(OverruledError, match="Bo has rejected"):
        decisions.take([Choice(Entry(fact, "accepted", "one")) for fact in FACTS[:3]])
    assert len(decisions.standing()) == 1
    decisions.take([Choice(Entry(fact, "accepted", "many", in_bulk=True)) for fact in FACTS[:3]])
    assert list(map(decisions.verdict, FACTS[:3])) == ["accepted", "rejected", "accepted"]
    assert decisions.last_words().in_bulk == {FACTS[0], FACTS[2]}


def test_neither_a_step_nor_its_undoing_may_join_a_rejected_pair(data, tmp_path):
    decisions = Decisions(Reviews(tmp_path / "r.db"), data)
    apart = Pair("person 1", "person 3")
    chain = [Choice(Entry(Pair("person 2", end), "accepted", "chain")) for end in apart[:2]]
    decisions.decide_pair(apart, "rejected", None)
    with pytest.raises(kgpath.InputError, match="found to be different"):
        decisions.take(chain)
    decisions.take([Choice(Entry(apart, None, "back"), "rejected")])
    decisions.take(chain)
    with pytest.raises(kgpath.InputError, match="Accepted pairs make them one"):
        decisions.undo("back")


TWINS = Pair("firm 0", "firm 1")
MERGE = pd.DataFrame({"first": [TWINS.first], "second": [TWINS.second]})


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_no_merge_is_left_to_choose_between_two_verdicts(data, tmp_path, order):
    decisions = Decisions(Reviews(tmp_path / "r.db"), data)
    entries = [Entry(FACTS[0], "accepted", reviewer="Ana"), Entry(FACTS[1], "rejected"), Entry(TWINS, "accepted")]
    *earlier, last = (entries[at] for at in order)
    for entry in earlier:
        decisions.take([Choice(entry)])
    with pytest.raises(kgpath.InputError, match=r"one fact of .*firm 0 \(accepted by Ana\)"):
        decisions.take([Choice(last)])
    decisions.take([Choice(last._replace(in_bulk=True))])
    assert decisions.history(last.subject) == []
    decisions.take([Choice(Entry(earlier[0].subject, None, "back"), earlier[0].verdict)])
    decisions.take([Choice(last)])
    with pytest.raises(kgpath.InputError, match="one fact of"):
        decisions.undo("back")


def test_verdicts_clash_through_inverse_relations_but_not_in_a_repair_of_a_spelling(data, tmp_path):
    decisions = Decisions(Reviews(tmp_path / "r.db"), data)
    decisions.decide_pair(TWINS, "accepted", None)
    decisions.take([Choice(Entry(FACTS[1], "rejected")), Choice(Entry(FACTS[0], "accepted", instead_of=FACTS[1]))])
    decisions.decide_pair(Pair("likes", "worksFor", "relations", inverse=True), "accepted", None)
    decisions.decide(("person 11", "worksFor", "firm 0"), "accepted", None)
    decisions.decide(("person 11", "likes", "firm 1"), "rejected", None)
    with pytest.raises(kgpath.InputError, match="one fact of"):
        decisions.decide(("firm 1", "likes", "person 11"), "rejected", None)


@pytest.mark.parametrize(("stands", "taken_back"), [FACTS[:2], FACTS[1::-1]])
def test_what_was_taken_back_before_a_merge_takes_no_other_decision_with_it(data, tmp_path, stands, taken_back):
    reviews = Reviews(tmp_path / "r.db")
    parted = Decisions(reviews, data)
    parted.decide(stands, "accepted", None)
    parted.decide(taken_back, "rejected", None)
    parted.decide(taken_back, None, "rejected")
    merged = Decisions(reviews, kgpath.load(staff(), merge=MERGE))
    assert merged.verdict(FACTS[0]) == "accepted"
    merged.decide(FACTS[0], "rejected", "accepted")
    merged.decide(FACTS[0], None, "rejected")
    assert merged.standing() == parted.standing() == []
