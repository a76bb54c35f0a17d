"""Whose decisions they are, what the downloads hold, and what is said when their file fails."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from curated import LINEAR, table, triples
from fastapi.testclient import TestClient
from frozen_runs import FROZEN
from helpers import staff

import kgpath
from kgpath.server.app import application
from kgpath.storage import review_file
from kgpath.storage.review_file import Reviews
from kgpath.storage.reviews import Decisions

NEW = ("person 1", "worksFor", "firm 2")
WRONG = ("person 2", "worksFor", "firm 2")
LONE = ("loner", "founded", "firm 1")


def namesake():
    """Another graph, with the same relations, and with the names of `NEW`."""
    return staff().replace(r"^(person (?!1$)|team |firm (?!2$))", r"other \1", regex=True)


def trained(data, **options):
    return kgpath.train(data, "worksFor", agent="none", **LINEAR, **options)


def standing(path, facts, **reading):
    return {
        decision[:3]: decision.verdict
        for decision in Decisions(Reviews(path), kgpath.load(facts, **reading)).standing()
    }


def decide(client, fact, decision):
    body = dict(zip(("head", "relation", "tail"), fact, strict=True), decision=decision)
    assert client.post("/api/decisions", json=body).status_code == 200


def downloaded(client, name):
    Path(name).write_bytes(client.get(f"/api/decisions/{name}").raise_for_status().content)
    return name


@pytest.fixture
def connect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda run: TestClient(application(run, Reviews(tmp_path / "r.db")), "http://localhost")


@pytest.fixture(scope="module")
def lone_run():
    """`LONE` is the only fact of its head and of its relation, and only that head has attributes."""
    text = pd.DataFrame({"id": ["loner"], "text": ["Keeps to himself"]})
    numbers = pd.DataFrame({"id": ["loner"], "age": [40]})
    return trained(kgpath.load(pd.concat([staff(), table([LONE])]), text=text, numbers=numbers), text_model="ngrams")


@pytest.fixture
def version_1(tmp_path):
    with closing(sqlite3.connect(tmp_path / "r.db")) as database:
        database.executescript(Path(__file__).with_name("reviews-version-1.sql").read_text())
    return tmp_path / "r.db"


def test_another_graph_under_the_same_names_gets_no_decision(connect):
    def serve(facts):
        facts.to_csv("graph.csv", index=False)
        return connect(trained("graph.csv", out="run", overwrite=True))

    decide(serve(staff()), NEW, "accepted")
    second = serve(namesake())
    assert second.get("/api/decisions").json() == []
    assert set(triples(pd.read_csv(downloaded(second, "graph.csv")))) == set(triples(namesake()))
    decide(second, NEW, "rejected")
    assert standing(Path("r.db"), staff()) == {NEW: "accepted"}
    assert standing(Path("r.db"), namesake()) == {NEW: "rejected"}


def test_decisions_follow_their_graph_through_edits(tmp_path):
    path = tmp_path / "r.db"
    decisions = Decisions(Reviews(path), kgpath.load(staff()))
    decisions.decide(NEW, "accepted", None)
    decisions.decide(WRONG, "rejected", None)
    both = {NEW: "accepted", WRONG: "rejected"}
    assert standing(path, staff(400)) == both
    assert standing(path, staff(28)) == both
    assert standing(path, staff(), leave_out=["worksFor", "likes"]) == both
    # An accepted fact must not bring back an entity that was deleted.
    assert standing(path, staff().query("head != 'person 1'")) == {WRONG: "rejected"}
    Decisions(Reviews(path), kgpath.load(staff(50))).decide(NEW, None, "accepted")
    assert standing(path, staff()) == {WRONG: "rejected"}


def test_a_file_of_version_1_opens_whole_and_only_for_its_graph(version_1):
    assert standing(version_1, namesake()) == {}
    assert Decisions(Reviews(version_1), kgpath.load(staff())).standing() == [
        (*WRONG, "rejected", "2020-01-01 10:01:00"),
        (*NEW, "accepted", "2020-01-01 10:00:00"),
    ]
    history = Decisions(Reviews(version_1), kgpath.load(staff())).history(("person 3", "likes", "firm 0"))
    assert [entry.verdict for entry in history] == ["accepted", None]
    with closing(sqlite3.connect(version_1)) as database:
        assert database.execute("SELECT count(*) FROM decisions").fetchone() == (4,)
        assert database.execute("PRAGMA user_version").fetchone() == (review_file.VERSION,)


def test_two_graphs_in_a_file_of_version_1_get_their_own_decisions(version_1, connect):
    run = trained(namesake())
    later = ("other person 5", "worksFor", "firm 2")
    with closing(sqlite3.connect(version_1)) as database, database:
        database.execute("INSERT INTO decisions VALUES (5, ?, ?, ?, 'accepted', datetime('now', '+1 minute'))", later)
    assert triples(pd.DataFrame(connect(run).get("/api/decisions").json())) == [later]
    assert standing(version_1, staff()) == {NEW: "accepted", WRONG: "rejected"}


@pytest.mark.parametrize("kind", ["xlsx", "csv", "jsonl"])
def test_the_downloads_hold_all_that_was_given(connect, kind):
    false = [("person 3", "worksFor", "firm 0"), ("person 3", "likes", "team 0"), NEW]
    names = pd.DataFrame({"id": ["firm 1", "person 1"], "name": ["Norte", "Ana"], "type": ["Firm|Employer", "Person"]})
    attributes = {"text": pd.DataFrame({"id": ["firm 1"], "text": ["Makes nails"]})}
    attributes["numbers"] = pd.DataFrame({"id": ["firm 1", "firm 2"], "staff": [10.5, 20]})
    data = kgpath.load(staff(), leave_out="likes", negatives=false, names=names, **attributes)
    run = trained(data, out="run", text_model="ngrams")
    client = connect(kgpath.open_run("run"))
    decide(client, NEW, "accepted")
    decide(client, WRONG, "rejected")
    files = {which: downloaded(client, f"{which}.{kind}") for which in ("graph", "rejected", "text", "numbers")}
    back = kgpath.load(files["graph"], negatives=files["rejected"], text=files["text"], numbers=files["numbers"])

    def keys(facts):
        return {(back.entities.keys[h], back.relations.keys[r], back.entities.keys[t]) for h, r, t in facts}

    assert keys(back.facts) == {*triples(staff()), NEW} - {WRONG}
    assert keys(back.refuted) == {*false, WRONG} - {NEW}
    assert set(back.entities.shown) == set(data.entities.shown)
    pd.testing.assert_frame_equal(back.attributes.sort_index(), run.data.attributes.sort_index())
    assert standing(Path("r.db"), back) == {NEW: "accepted", WRONG: "rejected"}


def test_a_false_fact_with_a_name_that_the_graph_lacks_stays_in_the_download(connect):
    false = [NEW, ("gone", "worksFor", "firm 1")]
    client = connect(trained(staff(), negatives=false))
    assert set(triples(pd.read_csv(downloaded(client, "rejected.csv")))) == set(false)


def test_a_run_on_another_graph_downloads_the_relations_that_it_ignores(connect):
    facts = pd.concat([staff(), table([("firm 1", "owns", "firm 2")])])
    client = connect(trained(staff()).on(facts))
    assert set(triples(pd.read_csv(downloaded(client, "graph.csv")))) == set(triples(facts))


def test_an_older_run_gives_no_graph_that_lacks_a_relation(connect):
    client = connect(kgpath.open_run(shutil.copytree(FROZEN / "format-2" / "no-embedding", "run")))
    assert "did not keep the facts of 'wears'" in client.get("/api/decisions/graph.csv").json()["error"]
    assert client.get("/api/decisions/accepted.csv").status_code == 200


def test_the_server_follows_its_source_file(connect):
    staff().iloc[:-2].to_csv("mine.csv", index=False)
    client = connect(trained("mine.csv"))
    added = ("person 39", "worksFor", "firm 3")
    assert added in triples(pd.DataFrame(client.get("/api/complete").json()))
    staff(41).to_csv("mine.csv", index=False)
    answer = client.get("/api/complete")
    assert "has changed" in answer.headers["Kgpath-Notices"]
    assert added not in [(row["head"], row["relation"], row["tail"]) for row in answer.json()]
    assert client.get("/api/page/entity", params={"name": "person 40"}).json()["degree"] == 3
    assert set(triples(pd.read_csv(downloaded(client, "graph.csv")))) == set(triples(staff(41)))


@pytest.mark.parametrize("name", ["\\ud800", "x" * 900_000], ids=["surrogate", "long"])
def test_an_odd_name_gets_a_short_refusal_from_every_route(connect, name):
    client = connect(trained(staff()))
    bodies = [
        ("decisions", '{"head": "NAME", "relation": "worksFor", "tail": "firm 1", "decision": "accepted"}'),
        ("decisions", '{"head": "person 1", "relation": "NAME", "tail": "firm 1", "decision": null}'),
        ("decisions", '{"head": "person 1", "relation": "worksFor", "tail": "firm 1", "decision": "NAME"}'),
        ("decisions", '{"head": "person 1", "relation": "worksFor", "tail": "firm 1", "decision": null, "NAME": 1}'),
        ("score", '[["NAME", "firm 1"]]'),
        ("score", '[{"head": "person 1", "relation": "NAME", "tail": "firm 1"}]'),
        ("score", '{"pairs": [["person 1", "firm 1"]], "relation": "NAME"}'),
        *(("score", f'{{"pairs": [["person 1", "firm 1"]], "{key}": ["NAME"]}}') for key in ("avoid", "follow")),
    ]
    json = {"Content-Type": "application/json"}
    answers = [client.post(f"/api/{route}", content=body.replace("NAME", name), headers=json) for route, body in bodies]
    quoted = "%ED%A0%80" if len(name) < 10 else name[:15_000]
    asked = ["predict?head=N", "explain?head=N&tail=N", "relate?head=N&tail=N", "attention?entity=N"]
    asked += ["complete?relation=N", "audit?relation=N", "page/entity?name=N", "page/fact?head=N&relation=N&tail=N"]
    asked += ["page/drawing/flow?head=N&relation=N&tail=N", "decisions/N.csv"]
    answers += [client.get(f"/api/{route.replace('N', quoted)}") for route in asked]
    for answer in answers:
        assert 400 <= answer.status_code < 500
        assert len(answer.json()["error"]) <= 1000


def test_a_locked_or_damaged_file_gets_its_own_remedy(version_1, monkeypatch):
    monkeypatch.setattr(review_file, "_WAIT_SECONDS", 0)
    with closing(sqlite3.connect(version_1)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(kgpath.InputError, match="Another program holds it"):
            Reviews(version_1)
    version_1.write_bytes(version_1.read_bytes()[:5000])
    with pytest.raises(kgpath.InputError, match="It is damaged"):
        Reviews(version_1)
    with pytest.raises(kgpath.InputError, match="Check that it is a file"):
        Reviews(version_1.parent)


@pytest.mark.parametrize(
    ("limit", "remedy"), [("query_only = 1", "Allow writing"), ("max_page_count = 1", "Free some")]
)
def test_a_file_that_takes_no_more_gets_its_own_remedy(tmp_path, limit, remedy):
    def write():
        with Reviews(tmp_path / "r.db").transaction() as database:
            database.execute(f"PRAGMA {limit}")
            database.execute("INSERT INTO graphs (sample) VALUES (?)", ["x" * 100_000])

    with pytest.raises(kgpath.InputError, match=remedy):
        write()


@pytest.mark.parametrize("kind", ["xlsx", "csv", "jsonl"])
@pytest.mark.parametrize("decision", ["accepted", "rejected"])
def test_downloads_load_though_empty_or_only_about_an_entity_that_is_gone(connect, lone_run, kind, decision):
    client = connect(lone_run)
    decide(client, LONE, decision)
    client.post("/api/decisions/pairs", json={"first": "loner", "second": "person 1", "decision": "rejected"})
    files = {"negatives": "rejected", "merge": "merges", "text": "text", "numbers": "numbers"}
    options = {option: downloaded(client, f"{which}.{kind}") for option, which in files.items()}
    back = kgpath.load(downloaded(client, f"graph.{kind}"), **options)
    assert len(back.facts) == len(staff()) + (decision == "accepted")
    assert standing(Path("r.db"), back) == {LONE: decision}


def test_the_graphs_download_keeps_dates_and_facts_that_have_ended(connect):
    jobs = [(*NEW, "2001", "2004"), (*NEW, "2007", "2009"), ("person 3", "worksFor", "firm 2", "1999", "2000")]
    dated = pd.DataFrame(jobs, columns=["head", "relation", "tail", "start", "end"])
    client = connect(trained(pd.concat([staff(), dated]).fillna("")))
    decide(client, jobs[2][:3], "rejected")
    assert client.get("/api/decisions").json()[0]["known"]
    graph = pd.read_csv(downloaded(client, "graph.csv"), dtype=str)
    assert list(graph.dropna().itertuples(index=False, name=None)) == jobs[:2]
    assert len(graph) == len(staff()) + 2
