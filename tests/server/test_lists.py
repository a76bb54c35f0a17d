"""Lists show drafts while they are made, take turns, and end as the commands' lists."""

import asyncio
import threading
import time
from pathlib import Path

import pytest
from curated import LINEAR
from fastapi.testclient import TestClient

import kgpath
from kgpath.answering.auditing import listing
from kgpath.api.browsing import browsers
from kgpath.api.run import Run
from kgpath.io.export import records
from kgpath.server import lists
from kgpath.server.application import application
from kgpath.server.work import StoppedError
from kgpath.storage.review_file import Reviews
from kgpath.support.errors import InputError
from kgpath.support.messages import progress
from kgpath.support.watching import offer_draft, watched_by

CAREERS = Path(__file__).parents[2] / "examples" / "careers.csv"


class Keen:
    """A watcher that has every draft made."""

    def __init__(self):
        self.stage = ""
        self.drafts = []

    def on_progress(self, progress):
        self.stage = progress.stage

    def on_draft(self, draft):
        self.drafts.append((self.stage, draft()))


@pytest.fixture
def client(served_run, tmp_path):
    with TestClient(application(served_run, Reviews(tmp_path / "r.db")), "http://localhost") as client:
        yield client


def facts(rows):
    return [(row["head"], row["relation"], row["tail"]) for row in rows]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def versions(client, view, **arguments):
    """What a page is told, until the list is done."""
    state = {"done": False, "version": ""}
    while not state["done"]:
        answer = client.get(f"/api/page/lists/{view}", params=arguments | {"after": state["version"]})
        state = answer.raise_for_status().json()
        yield state


@pytest.mark.parametrize(
    ("command", "screened", "stages"),
    [
        ("complete", False, {"relations", "searching"}),
        ("audit", False, {"relations", "judging"}),
        ("audit", True, {"relations", "screening", "judging"}),
    ],
)
def test_drafts_come_at_every_long_stage_and_change_nothing(served_run, monkeypatch, command, screened, stages):
    if screened:
        monkeypatch.setattr(listing, "_JUDGED_IN_FULL", 50)
        monkeypatch.setattr(listing, "_FEWEST_SUSPECTS", 50)
    arguments = {"top": 3, "relation": ["worksFor", "spouse"], "where": "name <> 'firm 4'"}
    expected = records(getattr(served_run, command)(**arguments))
    watcher = Keen()
    with watched_by(watcher):
        assert records(getattr(served_run, command)(**arguments)) == expected
    assert {stage for stage, rows in watcher.drafts if rows} == stages
    for _, rows in watcher.drafts:
        assert len(set(facts(rows))) == len(rows) <= 3
        assert all(row["relation"] in arguments["relation"] and row["tail"] != "firm 4" for row in rows)
    last = watcher.drafts[-1][1]
    assert facts(last)[0] == facts(expected)[0]
    assert last[0]["probability"] == pytest.approx(expected[0]["probability"], rel=1e-3)


def test_the_drafts_of_a_graph_with_a_history_judge_only_what_holds_now(tmp_path):
    run = kgpath.train(CAREERS, agent="none", **LINEAR, out=tmp_path / "run")
    expected = records(run.audit(top=5))
    assert any(row["dates"] and row["dates"]["ended"] for row in expected)
    watcher = Keen()
    with watched_by(watcher):
        assert records(run.audit(top=5)) == expected
    assert watcher.drafts[0][1]

    with TestClient(application(run, Reviews(tmp_path / "r.db")), "http://localhost") as client:
        *_, last = versions(client, "doubtful", top=5)
        assert facts(last["rows"]) == facts(expected)
        past = next(row for row in expected if row["dates"] and row["dates"]["ended"])
        entity = client.get("/api/entity", params={"name": past["head"]}).json()
        assert facts([past])[0] in set(facts(entity["ended"])) - set(facts(entity["facts"]))


def test_duplicates_are_drafted_side_by_side_and_end_as_they_would_unwatched(served_run, tmp_path, monkeypatch):
    monkeypatch.setattr("kgpath.answering.duplicates.is_installed", lambda: False)
    browser = browsers(served_run)()
    reviews = Reviews(tmp_path / "r.db").path
    expected = browser.duplicates("entities", 5, reviews)
    watcher = Keen()
    with watched_by(watcher):
        assert browser.duplicates("entities", 5, reviews) == expected
    [(_, rows)] = watcher.drafts
    assert [row.keys() for row in rows] == [row.keys() for row in expected]


def test_a_draft_that_fails_does_not_cost_the_list(caplog):
    def work():
        until(lambda: offer_draft(lambda: 1 / 0) or "A draft failed" in caplog.text)
        return [{"row": 1}]

    snapshot = asyncio.run(lists.Lists().get("key", work).after(None, 60))
    assert (snapshot.is_done, snapshot.answer.content) == (True, [{"row": 1}])


@pytest.mark.parametrize(("view", "command"), [("missing", "complete"), ("doubtful", "audit")])
def test_the_page_gets_rows_before_the_list_is_done(client, served_run, monkeypatch, view, command):
    expected = records(getattr(served_run, command)(relation="worksFor", top=4))
    is_watched = threading.Event()
    may_end = threading.Event()
    whole = getattr(Run, command)

    def held_up(run, **arguments):
        assert is_watched.wait(60)
        table = whole(run, **arguments)
        assert may_end.wait(60)
        return table

    monkeypatch.setattr(Run, command, held_up)
    monkeypatch.setattr(lists, "_WANTED_SECONDS", 600)
    told = versions(client, view, relation="worksFor", top=4)
    assert next(told)["rows"] == []
    is_watched.set()
    draft = next(state for state in told if state["rows"])
    assert not draft["done"]
    assert draft["progress"]["total"]
    may_end.set()
    *_, last = told
    assert [{key: row[key] for key in expected[0]} for row in last["rows"]] == expected
    assert draft["rows"][0].keys() == last["rows"][0].keys()


def test_a_list_that_fails_says_why_and_is_tried_again(client, monkeypatch):
    def refuse(run, **arguments):
        raise InputError("Not now.")

    with monkeypatch.context() as patch:
        patch.setattr(Run, "constraints", refuse)
        with pytest.raises(Exception, match="400") as refused:
            list(versions(client, "constraints"))
    assert refused.value.response.json() == {"error": "Not now."}
    *_, last = versions(client, "constraints")
    assert len(last["rows"]) == len(client.get("/api/constraints").json())
    assert "spouse" in {fact["relation_id"] for row in last["rows"] for fact in row["violations"]}


def endless(steps):
    """Work that counts its steps in a list."""
    with progress("counting", 0) as bar:
        while True:
            steps.append(None)
            offer_draft(lambda: [{"steps": len(steps)}])
            bar.update()
            time.sleep(0.001)


def test_a_list_that_nobody_waits_for_gives_way_and_goes_on_later(monkeypatch):
    monkeypatch.setattr(lists.GrowingList, "is_wanted", property(lambda growing: growing in wanted))
    wanted = []
    first_steps = []
    second_steps = []
    kept = lists.Lists()
    first = kept.get("first", lambda: endless(first_steps))
    until(lambda: first_steps)
    second = kept.get("second", lambda: endless(second_steps))
    wanted[:] = [second]
    paused_at = len(first_steps)
    until(lambda: len(second_steps) > 50)
    assert len(first_steps) <= paused_at + 1

    wanted[:] = [first]
    until(lambda: len(first_steps) > paused_at + 10)
    kept.forget()
    second.thread.join(60)
    assert (first.is_over, second.is_over) == (False, True)
    kept.stop()
    first.thread.join(60)
    assert first.is_over
    with pytest.raises(StoppedError):
        asyncio.run(first.whole())


def test_a_list_that_gives_way_keeps_no_lock_from_the_one_that_is_wanted():
    lock = threading.Lock()
    has_rival = threading.Event()

    def fitting():
        with lock, progress("fitting", 1) as bar:
            assert has_rival.wait(60)
            bar.update()
        return []

    kept = lists.Lists()
    first = kept.get("first", fitting)
    until(lock.locked)
    until(lambda: not first.is_wanted)
    second = kept.get("second", fitting)
    has_rival.set()
    assert asyncio.run(second.after(None, 60)).is_done


def test_abandoned_lists_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(lists, "_WANTED_SECONDS", 0)
    kept = lists.Lists()
    begun = [kept.get(number, lambda: endless([])) for number in range(10)]
    until(lambda: [growing.is_over for growing in begun] == [True] * 7 + [False] * 3)
    kept.stop()


def test_search_counts_all_and_gives_more_on_request(client, served_run):
    def found(**arguments):
        return client.get("/api/page/entities", params={"text": "PERSON"} | arguments).json()

    people = {name for name in served_run.data.entities.shown if "person" in name}
    assert (found()["count"], len(found()["entities"])) == (len(people), 30)
    pages = [found(top=70, skip=skip)["entities"] for skip in range(0, 280, 70)]
    assert sorted(entity["name"] for page in pages for entity in page) == sorted(people)
