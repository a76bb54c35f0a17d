"""A visitor updates the run with the decisions so far, and the server moves to the new one."""

import time
from contextlib import contextmanager

import psutil
import pytest
from curated import LINEAR
from fastapi.testclient import TestClient
from helpers import staff

import kgpath
from kgpath.server.application import application
from kgpath.storage.review_file import Reviews

FIRST = {"head": "person 1", "relation": "worksFor", "tail": "firm 2"}
SECOND = {"head": "person 2", "relation": "worksFor", "tail": "firm 3"}
QUERY = "SELECT head, relation, tail FROM data AS theirs"  # no other test types it


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return tmp_path_factory.mktemp("source") / "staff.csv"


@pytest.fixture(scope="module")
def trained(source):
    """By another user, with a query. So it is repeated only if the run is trusted."""
    staff().to_csv(source, index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KGPATH_CACHE", str(source.with_name("their cache")))
        data = kgpath.load(source, sql=QUERY)
        return kgpath.train(data, "worksFor", agent="none", **LINEAR, out=source.with_name("run"))


@pytest.fixture
def connect(trained, source, tmp_path):
    staff().to_csv(source, index=False)
    trained.save(tmp_path / "live")

    @contextmanager
    def connect(run=None, trust=False):
        app = application(run or kgpath.open_run(tmp_path / "live", trust=trust), Reviews(tmp_path / "r.db"))
        with TestClient(app, "http://localhost") as client:
            try:
                yield client
            finally:
                app.state.stop_work()

    return connect


def accept(client, fact):
    client.post("/api/decisions", json=fact | {"decision": "accepted"}).raise_for_status()


def is_known(client, fact):
    return client.get("/api/explain", params=fact).raise_for_status().json()["known"]


def status_once(client, condition=lambda status: status["state"] != "running"):
    deadline = time.monotonic() + 600
    while not condition(status := client.get("/api/update").json()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return status


def updater():
    (process,) = (child for child in psutil.Process().children() if "LokyProcess" in " ".join(child.cmdline()))
    return process


def test_an_update_is_served_and_a_decision_made_meanwhile_waits_for_the_next(connect, tmp_path):
    with connect() as client:
        accept(client, FIRST)
        before = client.get("/api/update").json()
        started = client.post("/api/update")
        assert (before["state"], started.status_code, started.json()["state"]) == ("idle", 202, "running")
        assert client.post("/api/update", json={}).status_code == 409

        # Its workspace shows that it has read the decisions.
        status_once(client, lambda status: (tmp_path / "live.partial").exists() or status["state"] != "running")
        accept(client, SECOND)
        done = status_once(client)
        assert (done["state"], done["error"], done["report"]["added"]) == ("done", None, 1)
        assert before["run"] != done["run"] == client.get("/api/page/run").json()["version"]
        assert (is_known(client, FIRST), is_known(client, SECOND)) == (True, False)
        assert [row["head"] for row in client.get("/api/decisions").json()] == [SECOND["head"], FIRST["head"]]

        assert kgpath.update(tmp_path / "live", reviews=tmp_path / "r.db")["added"] == 1
        assert is_known(client, SECOND)


def test_a_visitor_cannot_make_it_run_a_query_that_the_operator_did_not_trust(connect, source, tmp_path):
    staff()[::-1].to_csv(source, index=False)  # the same facts, but only the query can tell
    with connect() as client:
        for given in ({"trust": True}, {"data": str(source)}, {"out": str(tmp_path / "other")}):
            assert client.post("/api/update", json=given).status_code == 422
            assert client.post("/api/update", params=given).status_code == 422
        client.post("/api/update").raise_for_status()
        failed = status_once(client)
        assert failed["state"] == "failed"
        for part in ("earlier run is still served", QUERY, "--trust", "kgpath update"):
            assert part in failed["error"]
        assert not is_known(client, FIRST)
    with connect(trust=True) as client:
        client.post("/api/update").raise_for_status()
        assert status_once(client)["state"] == "done"


def test_a_killed_update_leaves_the_run_serving_and_stopping_ends_one(connect):
    with connect() as client:
        accept(client, FIRST)
        client.post("/api/update").raise_for_status()
        updater().kill()
        assert "Its process was ended" in status_once(client)["error"]
        assert not is_known(client, FIRST)

        client.post("/api/update").raise_for_status()
        client.app.state.stop_work()
        assert status_once(client)["state"] == "failed"
        assert client.post("/api/update").status_code == 503


def test_a_run_with_other_evidence_is_not_updated(connect, trained):
    with connect(trained.on(add=[("guest", "memberOf", "team 1")])) as client:
        refused = client.post("/api/update")
        assert refused.status_code == 400
        assert "other evidence" in refused.json()["error"] == client.get("/api/page/run").json()["updatable"]
