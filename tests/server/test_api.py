"""The HTTP API: what it answers, whom it refuses, and what it keeps."""

import json
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import numpy as np
import pytest
from curated import LINEAR, firms, table, triples
from fastapi.testclient import TestClient
from helpers import staff

import kgpath
from kgpath.cli import main
from kgpath.server import schemas
from kgpath.server.application import application
from kgpath.storage.review_file import VERSION, Reviews
from kgpath.storage.reviews import Decisions

FACT = {"head": "person 8", "relation": "worksFor", "tail": "firm 4"}


@pytest.fixture
def connect(served_run, tmp_path):
    def connect(run=served_run, **options):
        return TestClient(application(run, Reviews(tmp_path / "reviews.sqlite"), **options), "http://localhost:8000")

    return connect


@pytest.fixture
def client(connect):
    with connect() as client:
        yield client


def printed(capsys, *arguments):
    with pytest.raises(SystemExit, match="0"):
        main([*map(str, arguments), "--json"])
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("route", "schema", "positional", "options"),
    [
        ("predict", schemas.PredictionRow, {}, {"head": "person 8", "relation": "all", "top": 3}),
        ("predict", schemas.PredictionRow, {}, {"tail": "firm 4", "relation": "worksFor", "avoid": "spouse"}),
        ("explain", schemas.ExplanationRow, {"head": "person 8", "tail": "firm 4"}, {"relation": "worksFor"}),
        ("relate", schemas.PredictionRow, {"head": "firm 4", "tail": "person 8"}, {"top": 2}),
        ("attention", schemas.AttentionRow, {"entity": "person 8"}, {"relation": "worksFor", "top": 1}),
        ("complete", schemas.PredictionRow, {}, {"relation": "worksFor", "top": 4}),
        ("audit", schemas.AuditRow, {}, {"relation": "worksFor", "top": 2}),
        ("complete", schemas.PredictionRow, {}, {"relation": "worksFor", "top": 2, "where": "basedIn = 'city 1'"}),
        ("constraints", schemas.ConstraintRow, {}, {"relation": "worksFor"}),
    ],
)
def test_a_route_gives_what_its_command_prints(client, served_run, capsys, route, schema, positional, options):
    flags = (f"--{name}={value}" for name, value in options.items())
    expected = printed(capsys, route, served_run.path, *positional.values(), *flags)
    assert client.get(f"/api/{route}", params=positional | options).json() == expected
    schema.model_validate(expected[0] if isinstance(expected, list) else expected)
    assert f"/api/{route}" in client.get("/openapi.json").json()["paths"]


def test_every_route_takes_a_condition_as_a_visitors(client, monkeypatch):
    def refuse(*_):
        raise kgpath.InputError("confined")

    monkeypatch.setattr("kgpath.parallel.confined.confined", refuse)
    where = {"where": "name = 'firm 1'"}
    answers = [client.get(f"/api/{route}", params=where) for route in ("predict", "complete", "audit")]
    while (growing := client.get("/api/page/lists/doubtful", params=where)).is_success:
        assert not growing.json()["done"]
    answers.append(growing)
    answers.append(client.post("/api/score", json={"pairs": [FACT], **where}))
    assert [answer.json() for answer in answers] == [{"error": "confined"}] * 5
    assert client.get("/api/predict", params={"where": "x" * 5000}).status_code == 422


def test_the_attention_along_a_walk_is_the_mass_on_its_own_edges(client, served_run):
    edges = served_run.flow("person 8", relation="worksFor")
    walks = client.get("/api/page/fact", params=FACT).json()["walks"]
    shown = next(walk for walk in walks if walk["rule"] == "memberOf -> teamOf")["attention"]
    own = edges.query("(step == 1 and relation == 'memberOf') or (step == 2 and relation == 'teamOf')")
    assert shown == pytest.approx(own["mass"].tolist())


def test_pairs_are_scored_in_any_of_their_forms(client, served_run, capsys, tmp_path):
    (tmp_path / "pairs.csv").write_text("person 8,worksFor,firm 4\nnobody,worksFor,firm 4\n")
    expected = printed(capsys, "score", served_run.path, tmp_path / "pairs.csv")
    for body in (
        [FACT, ["nobody", "worksFor", "firm 4"]],
        {"pairs": [["person 8", "firm 4"], {"head": "nobody", "tail": "firm 4"}], "relation": "worksFor"},
    ):
        answer = client.post("/api/score", json=body)
        assert answer.json() == expected
        assert "Line 2 is skipped" in answer.headers["Kgpath-Notices"]


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/api/predict?head=persn+8&relation=all", 400, "The closest are 'person 8'"),
        ("/api/predict?head=person+8", 400, "Choose one with `relation=`"),
        ("/api/predict?head=person+8&top=1001", 422, "top: .* 1000"),
        ("/api/predict?head=person+8&graph=graph.csv", 422, "graph: Extra"),
        ("/api/predict?head=person+8&relation=all&among=pyproject.toml", 400, "Unknown entity 'pyproject.toml'"),
        ("/api/explain?head=person+8", 422, "tail: Field required"),
        ("/page/..%2Fapp.py", 404, "Not Found"),
        ("/api/score", 405, "Not Allowed"),
    ],
)
def test_bad_input_gets_a_message(client, path, status, message):
    answer = client.get(path)
    assert answer.status_code == status
    assert pytest.RaisesExc(match=message).matches(ValueError(answer.json()["error"]))


def test_a_body_has_limits(client):
    bodies = {"content": b" " * (2**20 + 1)}, {"content": iter([b"[]"])}, {"json": [FACT] * 1001}, {"content": b"{"}
    answers = [client.post("/api/score", **body) for body in bodies]
    assert [one.status_code for one in answers] == [413, 411, 422, 422]
    assert "at most 1000" in answers[2].json()["error"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "[::1]:8000"}, 200),
        ({"Origin": "http://localhost:8000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "other.example"}, 400),
        ({"Host": "localhost.other.example"}, 400),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_other_sites_and_names_are_refused(client, headers, status):
    assert client.get("/api/decisions", headers=headers).status_code == status


@pytest.mark.parametrize(
    ("name", "origin", "headers", "status"),
    [
        ("kg.example", "https://kg.example", {}, 200),
        ("https://KG.example/graphs/", "https://kg.example", {}, 200),
        ("kg.example:8443", "https://kg.example:8443", {}, 200),
        ("kg.example", "http://kg.example:8080", {"Content-Type": "application/json"}, 200),
        ("2001:db8::1", "http://[2001:db8::1]", {}, 200),
        ("kg.example", "http://kg.example:8080", {"Content-Type": "text/plain; application/json"}, 403),
        ("kg.example:8443", "https://kg.example:9000", {"Content-Type": "application/json"}, 403),
        ("kg.example", "https://kg.example", {"Sec-Fetch-Site": "same-site"}, 403),
        ("kg.example", "https://sub.kg.example", {}, 403),
        ("kg.example", "http://localhost:9000", {"Content-Type": "application/json"}, 403),
        ("null", "null", {"Content-Type": "application/json"}, 403),
    ],
)
def test_a_page_behind_a_proxy_must_have_the_allowed_name(connect, name, origin, headers, status):
    assert connect(names=[name]).get("/api/decisions", headers=headers | {"Origin": origin}).status_code == status


@pytest.mark.parametrize("name", ["*", "a.example,b.example", "", "kg.example:port"])
def test_a_name_that_no_request_could_have_is_refused(served_run, name):
    with pytest.raises(kgpath.InputError, match="no host's name"):
        kgpath.serve(served_run, allow_host=[name])


def test_a_token_guards_all_that_is_of_the_graph(connect):
    client, right = connect(host="0.0.0.0", token="secret", names=["kg.example"]), {"Authorization": "Bearer secret"}
    tried = [
        {},
        {"Authorization": "Bearer wrong"},
        right,
        right | {"Host": "kg.example"},
        right | {"Host": "x.example"},
    ]
    assert [client.get("/api/page/run", headers=one).status_code for one in tried] == [401, 401, 200, 200, 400]
    assert client.get("/healthz").json() == {"status": "ok"}


def test_serving_is_refused_without_a_token_or_a_port(served_run, monkeypatch):
    monkeypatch.delenv("KGPATH_TOKEN", raising=False)
    with pytest.raises(kgpath.InputError, match="needs a token"):
        kgpath.serve(served_run, host="0.0.0.0")
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(kgpath.InputError, match="Cannot listen"):
        kgpath.serve(served_run, port=taken.getsockname()[1])


def test_an_unsaved_run_is_not_served_since_its_decisions_would_go_with_it():
    with pytest.raises(kgpath.InputError, match="not saved"):
        kgpath.serve(kgpath.train(staff(30), "worksFor", agent="none", **LINEAR))


def test_every_request_is_warned_of_a_relation_that_ranks_by_chance(connect):
    pairs = np.random.default_rng(0).integers(400, size=(1200, 2))
    facts = table([(f"person {head}", "likes", f"person {tail}") for head, tail in pairs])
    with connect(kgpath.train(facts, agent="none", **LINEAR)) as client:
        answers = [client.get("/api/predict", params={"head": "person 1", "include_known": True}) for _ in range(2)]
    assert all("Nothing was learned" in one.headers["Kgpath-Notices"] for one in answers)


def test_a_reviewer_overrules_another_only_knowingly(client):
    steps = [("accepted", None), ("rejected", None), ("rejected", "accepted"), (None, "rejected")]
    for (decision, replaces), status, standing in zip(steps, [200, 409, 200, 200], "aar ", strict=True):
        assert (
            client.post("/api/decisions", json=FACT | {"decision": decision, "replaces": replaces}).status_code
            == status
        )
        assert "".join(one["decision"][0] for one in client.get("/api/decisions").json()) == standing.strip()


def test_decisions_improve_the_next_run_and_outlive_this_one(client, connect, served_run, odd, tmp_path):
    new, wrong = (odd["person 6"], "worksFor", odd["firm 3"]), ("person 2", "worksFor", "firm 7")
    for fact, decision in ((new, "accepted"), (wrong, "rejected")):
        client.post("/api/decisions", json=dict(zip(FACT, fact, strict=True)) | {"decision": decision})
    for kind in ("xlsx", "csv", "jsonl"):
        for which in ("graph", "rejected"):
            (tmp_path / f"{which}.{kind}").write_bytes(client.get(f"/api/decisions/{which}.{kind}").content)
        data = kgpath.load(tmp_path / f"graph.{kind}", negatives=tmp_path / f"rejected.{kind}")
        assert (len(data.facts), len(data.refuted)) == (len(served_run.data.facts), 1)
    retrained = kgpath.train(data, "worksFor", agent="none", **LINEAR)
    assert retrained.score([new, wrong])[["known", "refuted"]].to_numpy().tolist() == [[True, False], [False, True]]
    before = client.get("/api/decisions").json()
    assert connect(retrained).get("/api/decisions").json() == [row | {"known": not row["known"]} for row in before]


def test_a_file_that_is_no_file_of_reviews_is_left_alone(served_run, tmp_path):
    (tmp_path / "graph.csv").write_text(content := "a,r,b\n" * 200)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE mine (x)")
    with closing(sqlite3.connect(Reviews(tmp_path / "later.db").path)) as later:
        later.execute(f"PRAGMA user_version = {VERSION + 1}")
    paths = {
        tmp_path / "graph.csv": "no file of",
        tmp_path / "other.db": "no file of",
        tmp_path / "later.db": "Upgrade",
    }
    for path, message in (paths | {served_run.path / "reviews.db": "would be lost"}).items():
        with pytest.raises(kgpath.InputError, match=message):
            Reviews(path)
    assert (tmp_path / "graph.csv").read_text() == content


def test_many_clients_get_their_own_answers_and_their_decisions_survive_a_kill(serving, served_run, tmp_path):
    people = [f"person {number}" for number in range(10, 42)]
    with (
        serving(f"--reviews={tmp_path / 'r.db'}") as (process, address),
        httpx.Client(trust_env=False, timeout=60) as web,
    ):

        def review(person):
            (row,) = web.get(f"{address}/api/predict", params={"head": person, "relation": "worksFor", "top": 1}).json()
            web.post(f"{address}/api/decisions", json={key: row[key] for key in FACT} | {"decision": "accepted"})
            return row["head"], row["relation"], row["tail"]

        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(review, people))
        process.kill()
    assert answers == [triples(served_run.predict(person, relation="worksFor", top=1))[0] for person in people]
    assert {one[:3] for one in Decisions(Reviews(tmp_path / "r.db"), served_run.data).standing()} == set(answers)


def test_an_instant_run_is_served_down_to_a_relation_of_one_fact(connect):
    facts = firms(40)[0].reset_index(drop=True)
    facts.loc[len(facts)] = "person 1", "founded", "firm 1"
    run = kgpath.train(facts, config="instant")
    fact = {"head": "person 1", "relation": "founded", "tail": "firm 1"}
    with connect(run) as client:
        assert client.get("/api/page/fact", params=fact).json()["verdict"] == "unsupported"
        for route in ("complete", "audit"):
            rows = client.get(f"/api/{route}", params={"relation": "founded"}).json()
            assert {row["relation"] for row in rows} == {"founded"}
