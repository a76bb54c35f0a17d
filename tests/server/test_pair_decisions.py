"""Decisions on duplicates: how they are kept, and which are refused."""

import sqlite3
from contextlib import closing
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from curated import LINEAR, table
from fastapi.testclient import TestClient
from helpers import staff
from hypothesis import given, settings
from hypothesis import strategies as st

import kgpath
from kgpath.server import schemas
from kgpath.server.app import application
from kgpath.storage.pair_decisions import Pair, PairDecision, check_chains
from kgpath.storage.review_file import Reviews
from kgpath.storage.reviews import Decisions, OverruledError, decided_pairs

PAIR = Pair("person 1", "person 2")


@pytest.fixture(scope="module")
def data():
    return kgpath.load(staff())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "r.db"


def verdicts(decisions):
    return {decision.pair: decision.verdict for decision in decisions}


def test_the_last_decision_on_a_pair_counts_in_either_order(path, data):
    decisions = Decisions(Reviews(path), data)
    turned = Pair("person 2", "person 1")
    inverses = Pair("worksFor", "likes", "relations", inverse=True)
    decisions.decide_pair(PAIR, "accepted", None)
    decisions.decide_pair(inverses, "accepted", None)
    with pytest.raises(OverruledError, match="has accepted this pair"):
        decisions.decide_pair(turned, "rejected", None)
    decisions.decide_pair(turned, "rejected", "accepted")
    assert verdicts(decided_pairs(path, data)) == {turned: "rejected", inverses: "accepted"}
    decisions.decide_pair(PAIR, None, "rejected")
    assert verdicts(decided_pairs(path, data)) == {inverses: "accepted"}


def test_another_graph_gets_no_pair(path, data):
    Decisions(Reviews(path), data).decide_pair(PAIR, "accepted", None)
    other = kgpath.load(staff().replace(r"^(team|firm)", r"other \1", regex=True))
    assert decided_pairs(path, other) == []
    assert Decisions(Reviews(path), other).count_of_others() == 1


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_file_keeps_its_decisions_and_is_upgraded_only_to_be_written(path, data, version):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(Path(__file__).with_name(f"reviews-version-{version}.sql").read_text())
    before = path.read_bytes()
    assert decided_pairs(path, data) == []
    assert path.read_bytes() == before
    decisions = Decisions(Reviews(path), data)
    pair = Pair("person 1", "person 5")
    decisions.decide_pair(pair, "accepted", None)
    assert decisions.standing()[-1] == ("person 1", "worksFor", "firm 2", "accepted", "2020-01-01 10:00:00")
    assert verdicts(decided_pairs(path, data)) == {pair: "accepted"}


def test_reading_makes_no_file(path, data):
    with pytest.raises(kgpath.InputError, match="There is no file"):
        decided_pairs(path, data)
    assert not path.exists()


def test_decisions_on_facts_follow_their_names_into_a_merged_graph(path):
    facts = pd.concat([staff(), table([(f"firm {i % 4}", "employs", f"person {i}") for i in range(20)])])
    decisions = Decisions(Reviews(path), kgpath.load(facts))
    decisions.decide(("firm 3", "employs", "person 2"), "accepted", None)
    decisions.decide(("person 1", "likes", "person 2"), "accepted", None)
    decisions.decide_pair(PAIR, "accepted", None)
    decisions.decide_pair(Pair("person 3", "person 2"), "rejected", None)
    merge = pd.DataFrame(
        {"first": ["person 1", "worksFor"], "second": ["person 2", "employs"], "inverse": [False, True]}
    )
    merged = Decisions(Reviews(path), kgpath.load(facts, merge=merge))
    fact = ("person 1", "worksFor", "firm 3")
    assert [decision[:4] for decision in merged.standing()] == [(*fact, "accepted")]
    assert verdicts(merged.on_pairs()) == {Pair("person 3", "person 1"): "rejected"}
    with pytest.raises(OverruledError):
        merged.decide(fact, "rejected", None)
    merged.decide(fact, None, "accepted")
    assert merged.standing() == []


def test_the_download_is_a_merge_file_that_keeps_what_the_run_has_merged(path, tmp_path):
    def serve(merge):
        run = kgpath.train(kgpath.load(staff(), merge=merge), "worksFor", agent="none", **LINEAR)
        return TestClient(application(run, Reviews(path)), "http://localhost")

    def decide(first, second, decision, **more):
        body = {"first": first, "second": second, "decision": decision, **more}
        return client.post("/api/decisions/pairs", json=body)

    def downloaded(kind="csv"):
        file = tmp_path / f"merges.{kind}"
        file.write_bytes(client.get(f"/api/decisions/{file.name}").raise_for_status().content)
        return file

    def aliases(file):
        data = kgpath.load(staff(), merge=file)
        return {key: names[kept] for names in (data.entities, data.relations) for key, kept in names.aliases.items()}

    own = {"first": ["person 0", "person 8"], "second": ["person 8", "person 9"], "verdict": ["accepted", "rejected"]}
    client = serve(pd.DataFrame(own))
    assert decide("person 9", "person 1", "accepted").is_success
    refusal = decide("person 0", "person 1", "accepted")
    assert refusal.status_code == 400
    assert "'person 0' = 'person 1' = 'person 9'" in refusal.json()["error"]
    assert decide("likes", "worksFor", "rejected", of="relations").is_success
    assert decide("person 1", "Person 1", "accepted").status_code == 400
    assert decide("person 1", "person 2", "accepted", inverse=True).status_code == 400
    for kind in ("xlsx", "jsonl", "csv"):
        assert aliases(downloaded(kind)) == {"person 8": "person 0", "person 1": "person 9"}

    # Once the download is applied, a decision can still be taken back.
    client = serve(downloaded())
    assert [pair["second"] for pair in client.get("/api/decisions/pairs").json()] == ["worksFor", "person 1"]
    assert decide("person 9", "person 1", None, replaces="accepted").is_success
    assert aliases(downloaded()) == {"person 8": "person 0"}


def test_the_lists_learn_from_decisions_and_the_pages_only_when_asked(path, monkeypatch):
    monkeypatch.setattr("kgpath.answering.duplicates.is_installed", lambda: False)
    facts = staff(names=["Ana Lopez", "Bruno Diaz", "Carla Ruiz", *(f"P{i}" for i in range(5)), "Ana Lopes"])
    names = pd.DataFrame({"id": ["Ana Lopez"], "type": ["Person"], "country": ["ES"]})
    run = kgpath.train(kgpath.load(facts, names=names), "worksFor", agent="none", **LINEAR)
    client = TestClient(application(run, Reviews(path)), "http://localhost")

    def twins(route):
        rows = client.get(f"/api/{route}").raise_for_status().json()
        while route.startswith("page/") and not rows["done"]:
            rows = client.get(f"/api/{route}").raise_for_status().json()
        rows = rows["rows"] if route.startswith("page/") else rows
        return [row for row in rows if {row["first"], row["second"]} == {"Ana Lopez", "Ana Lopes"}]

    with client:
        (listed,) = twins("duplicates")
        assert schemas.DuplicateRow.model_validate(listed).probability < 1
        (shown,) = twins("page/lists/duplicates")
        (side,) = [side for side in shown["sides"] if side["name"] == "Ana Lopez"]
        assert side["strings"] == [["country", "ES"]]
        assert {fact["relation"]: fact["shared"] for fact in side["facts"]} == {
            "memberOf": True,
            "worksFor": True,
            "likes": False,
        }
        client.post("/api/decisions/pairs", json={"first": "Ana Lopez", "second": "Ana Lopes", "decision": "accepted"})
        assert twins("duplicates")[0]["probability"] == 1
        assert twins("page/lists/duplicates") == [shown]
        assert twins("page/lists/duplicates?ranked=1") == []


def can_be_merged(standing):
    """By the components of a graph that has each relation twice, once for either direction."""
    graph = nx.Graph()
    graph.add_nodes_from((key, is_turned) for key in "abcde" for is_turned in (False, True))
    for first, second, _, inverse, verdict, _ in standing:
        if verdict == "accepted":
            graph.add_edges_from(((first, is_turned), (second, is_turned != inverse)) for is_turned in (False, True))
    apart = [((key, False), (key, True)) for key in "abcde"]
    for first, second, _, _, verdict, _ in standing:
        if verdict == "rejected":
            apart += [((first, False), (second, is_turned)) for is_turned in (False, True)]
    return not any(nx.has_path(graph, *ends) for ends in apart)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.permutations("abcde"), st.booleans(), st.sampled_from(["accepted", "accepted", "rejected"])),
        min_size=6,
        max_size=12,
    )
)
def test_a_decision_is_refused_just_if_the_decisions_could_not_be_merged(steps):
    standing = {}
    for keys, inverse, verdict in steps:
        pair = Pair(keys[0], keys[1], "relations", inverse)
        after = standing | {pair.identity: PairDecision(*pair, verdict, "")}
        if can_be_merged(after.values()):
            check_chains(pair, verdict, standing.values(), str)
            standing = after
        else:
            with pytest.raises(kgpath.InputError, match=" = "):
                check_chains(pair, verdict, standing.values(), str)
