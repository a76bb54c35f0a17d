"""A server changes to the run that takes its own run's place, and fails no request."""

import gc
import logging
import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from curated import LINEAR
from fastapi.testclient import TestClient
from helpers import staff

import kgpath
from kgpath.api.run import Run, stored_run
from kgpath.server import served
from kgpath.server.application import application
from kgpath.server.listening import Server, listening_socket
from kgpath.storage import folder
from kgpath.storage.review_file import Reviews
from kgpath.storage.stored_run import StoredRun
from kgpath.support.errors import InputError

QUESTIONS = (
    "/api/predict?head=person 1&relation=worksFor&top=2",
    "/api/complete?top=3",
    "/api/summary",
    "/api/search?text=newcomer",
)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two runs, of which the second knows a newcomer who lacks an employer."""
    home = tmp_path_factory.mktemp("two")
    grown = staff()
    grown.loc[len(grown)] = "newcomer", "memberOf", "team 1"
    graphs = {"first": staff(), "second": grown}
    return [kgpath.train(graph, "worksFor", agent="none", **LINEAR, out=home / name) for name, graph in graphs.items()]


@pytest.fixture(scope="module")
def answers(runs, tmp_path_factory):
    """What a server of each run says to each question."""
    reviews = Reviews(tmp_path_factory.mktemp("answers") / "r.db")
    clients = [TestClient(application(run, reviews), "http://localhost") for run in runs]
    said = [{question: client.get(question).raise_for_status().json() for question in QUESTIONS} for client in clients]
    assert all(said[0][question] != said[1][question] for question in QUESTIONS[1:])
    return said


@pytest.fixture
def live(runs, tmp_path):
    """The folder that is served."""
    runs[0].save(tmp_path / "live")
    return tmp_path / "live"


@pytest.fixture
def app(live):
    return application(kgpath.open_run(live), Reviews(live.with_name("r.db")))


@pytest.fixture
def client(app):
    with TestClient(app, "http://localhost") as client:
        yield client


@contextmanager
def listening(app):
    """The address of a server on a free port of loopback."""
    server = Server(app, "127.0.0.1", listening_socket("127.0.0.1", 0), app.state.stop_work)
    try:
        yield server.url
    finally:
        server.stop()


def said(client):
    return {question: client.get(question).raise_for_status().json() for question in QUESTIONS}


def test_no_request_fails_while_runs_take_turns(app, live, runs, answers):
    is_over = threading.Event()

    def ask(address, question):
        heard = []
        with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
            while not is_over.is_set():
                heard.append(client.get(question).raise_for_status().json())
        return heard

    with listening(app) as address, ThreadPoolExecutor(len(QUESTIONS)) as pool:
        asking = {question: pool.submit(ask, address, question) for question in QUESTIONS}
        try:
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                for turn in (1, 0, 1, 0, 1):
                    runs[turn].save(live, overwrite=True)
                    assert said(client) == answers[turn]
        finally:
            is_over.set()
    for question, heard in asking.items():
        assert heard.result()
        assert all(answer in (answers[0][question], answers[1][question]) for answer in heard.result())


def test_answers_go_on_while_the_run_is_retrained_with_overwrite(app, live, answers):
    grown = staff()
    grown.loc[len(grown)] = "newcomer", "memberOf", "team 1"
    with listening(app) as address, httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
        with ThreadPoolExecutor(1) as pool:
            training = pool.submit(kgpath.train, grown, "worksFor", agent="none", **LINEAR, out=live, overwrite=True)
            while not training.done():
                for question, answer in said(client).items():
                    assert answer in (answers[0][question], answers[1][question])
        training.result()
        assert said(client) == answers[1]


def test_a_run_that_was_replaced_before_it_was_served_is_opened_again(live, runs, answers):
    stale = kgpath.open_run(live)
    runs[1].save(live, overwrite=True)
    assert said(TestClient(application(stale, Reviews(live.with_name("r.db"))), "http://localhost")) == answers[1]


def test_a_request_in_flight_ends_on_its_own_run(client, live, runs, answers, monkeypatch):
    """That run has read none of its models when its folder goes."""
    has_begun = threading.Event()
    may_go_on = threading.Event()
    complete = Run.complete

    def held_up(run, **arguments):
        has_begun.set()
        assert may_go_on.wait(60)
        return complete(run, **arguments)

    monkeypatch.setattr(Run, "complete", held_up)
    with ThreadPoolExecutor(1) as pool:
        in_flight = pool.submit(client.get, QUESTIONS[1])
        assert has_begun.wait(60)
        runs[1].save(live, overwrite=True)
        later = client.get(QUESTIONS[2]).json()
        may_go_on.set()
    assert later == answers[1][QUESTIONS[2]]
    assert in_flight.result().json() == answers[0][QUESTIONS[1]]
    assert said(client) == answers[1]


def test_an_update_is_served_with_the_decisions_that_it_took_in(client, live):
    (listed,) = client.get("/api/predict?head=person 1&relation=worksFor&top=1").json()
    fact = {role: listed[role] for role in ("head", "relation", "tail")}
    client.post("/api/decisions", json=fact | {"decision": "accepted"}).raise_for_status()
    assert not client.get("/api/explain", params=fact).json()["known"]
    kgpath.update(live, reviews=live.with_name("r.db"))
    assert client.get("/api/explain", params=fact).json()["known"]
    assert [row["tail"] for row in client.get("/api/decisions").json()] == [fact["tail"]]


def test_decisions_stay_and_the_earlier_run_is_freed(app, client, live, runs):
    fact = {"head": "person 1", "relation": "worksFor", "tail": "firm 2"}
    client.post("/api/decisions", json=fact | {"decision": "rejected"}).raise_for_status()
    said(client)
    earlier = weakref.ref(stored_run(app.state.switch.served.run))
    runs[1].save(live, overwrite=True)
    client.post("/api/decisions", json=fact | {"head": "newcomer", "decision": "accepted"}).raise_for_status()
    standing = [(row["head"], row["decision"]) for row in client.get("/api/decisions").json()]
    assert standing == [("newcomer", "accepted"), ("person 1", "rejected")]
    gc.collect()
    assert earlier() is None


@pytest.mark.parametrize("large_bytes", [folder.LARGE_BYTES, 0], ids=["small files", "files that are checked late"])
def test_a_run_that_is_half_copied_is_served_once_it_is_whole(
    client, live, runs, answers, large_bytes, monkeypatch, caplog
):
    monkeypatch.setattr(folder, "LARGE_BYTES", large_bytes)
    monkeypatch.setattr(served, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(served, "_RETRY_FACTOR", 0)
    shutil.rmtree(live)
    assert said(client) == answers[0]

    shutil.copytree(runs[1].path, live)
    (live / "metrics.json").write_text('{"format": 3}')
    with caplog.at_level(logging.WARNING, "kgpath"):
        assert said(client) == answers[0]
    assert caplog.text.count("The earlier run is still served") == 1
    assert "metrics.json is missing or damaged" in caplog.text

    shutil.copy(runs[1].path / "metrics.json", live)
    assert said(client) == answers[1]


def test_a_broken_run_is_not_opened_for_every_request(client, live, answers, monkeypatch):
    attempts = []

    def open_run(path, trust):
        attempts.append(path)
        return kgpath.open_run(path, trust=trust)

    monkeypatch.setattr(served, "open_run", open_run)
    monkeypatch.setattr(served, "_RETRY_SECONDS", 600)
    (live / "run.json").unlink()
    (live / "run.json").write_text("{")
    assert said(client) == answers[0]
    assert len(attempts) == 1


def test_a_run_that_cannot_answer_does_not_replace_one_that_can(client, live, runs, answers, monkeypatch):
    """As when it has a predictor of the user's own, and the server was not told to trust such."""

    def require_trust(run, kind):
        if "newcomer" in run.data.entities.ids:
            raise InputError("This needs the run's own predictor.")

    monkeypatch.setattr(StoredRun, "require_trust", require_trust)
    runs[1].save(live, overwrite=True)
    assert said(client) == answers[0]


def test_a_run_with_other_evidence_keeps_it(live, runs):
    moved = kgpath.open_run(live).on(add=[("guest", "memberOf", "team 1")])
    client = TestClient(application(moved, Reviews(live.with_name("r.db"))), "http://localhost")
    runs[1].save(live, overwrite=True)
    assert client.get("/api/predict?head=guest&relation=worksFor").raise_for_status().json()
