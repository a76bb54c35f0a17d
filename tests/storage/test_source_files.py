"""A run whose files have changed, and facts that the user calls true or false after training."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from curated import LINEAR, table, triples
from helpers import staff, write_splits

import kgpath
from kgpath.storage import source_files
from kgpath.support import cache

MISSING = ("person 39", "worksFor", "firm 3")
STORED = ("person 1", "worksFor", "firm 1")
FACTS = [fact for fact in triples(staff()) if fact != MISSING]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(FACTS)


def write(facts, name="graph.csv"):
    table(facts).to_csv(name, index=False)


def trained(data="graph.csv", **options):
    return kgpath.train(data, "worksFor", agent="none", **LINEAR, **options)


def marks(run, fact, **evidence):
    return run.score([fact], **evidence)[["known", "refuted"]].to_numpy().tolist()[0]


def test_a_fact_that_was_just_added_is_not_offered(caplog, monkeypatch):
    before = trained(kgpath.load("graph.csv", leave_out="likes"), out="run")
    assert MISSING in triples(before.complete())
    metrics = before.evaluate()["overall"]
    write([*(fact for fact in FACTS if fact != STORED), MISSING, ("newcomer", "memberOf", "team 2")])
    monkeypatch.chdir("run")
    for run in (before, kgpath.open_run(".")):
        caplog.clear()
        assert MISSING not in triples(run.complete())
        assert STORED not in triples(run.audit(top=1000))
        assert run.predict("newcomer", top=1)["tail"].tolist() == ["firm 2"]
        assert marks(run, MISSING, remove=[MISSING]) == [False, False]
        assert caplog.text.count("graph.csv has changed") == 1
        assert "2 added and 1 removed" in caplog.text
        assert run.evaluate()["overall"] == metrics


def test_a_stored_query_runs_only_for_its_author_or_with_trust(caplog, monkeypatch, tmp_path):
    trained(kgpath.load("graph.csv", sql="FROM data"), out="run")
    write([*FACTS, MISSING])
    assert marks(kgpath.open_run("run"), MISSING) == [True, False]
    monkeypatch.setenv("KGPATH_CACHE", str(tmp_path / "cache of another user"))
    assert marks(kgpath.open_run("run"), MISSING) == [False, False]
    assert "The answers are of the graph as it was" in caplog.text
    assert marks(kgpath.open_run("run", trust=True), MISSING) == [True, False]


def test_a_changed_list_of_false_facts_counts_too():
    write([MISSING], "false.csv")
    run = trained(negatives="false.csv")
    write([("person 2", "worksFor", "firm 0")], "false.csv")
    assert marks(run, ("person 2", "worksFor", "firm 0")) == [False, True]
    assert marks(run, MISSING) == [False, False]


def test_a_new_test_fact_of_the_datas_own_is_no_evidence():
    folder = write_splits(Path("data"), train=FACTS[:-8], test=FACTS[-8:])
    run = trained(folder)
    trusted = ("person 1", "worksFor", "firm 2")
    write_splits(folder, train=[*FACTS[:-8], trusted], test=[*FACTS[-8:], MISSING])
    assert marks(run, trusted) == [True, False]
    assert marks(run, MISSING) == [False, False]


def test_a_file_that_is_the_same_or_gone_is_not_mentioned_nor_hashed_again(caplog, monkeypatch):
    monkeypatch.setattr(cache, "_HASHED_AT_ONCE", 0)
    trained(out="run")
    with monkeypatch.context() as patch:
        patch.setattr(cache, "sha256", None)
        kgpath.open_run("run").complete()
    write(FACTS)
    kgpath.open_run("run").complete()
    Path("graph.csv").unlink()
    kgpath.open_run("run").complete()
    assert "changed" not in caplog.text


@pytest.mark.parametrize("change", ["another graph", "far more facts", "no graph", "too large"])
def test_a_file_that_cannot_be_followed_is_named_and_not_used(caplog, monkeypatch, change):
    run = trained()
    listed = triples(run.complete())
    if change == "no graph":
        Path("graph.csv").write_text("secret\n")
    elif change == "too large":
        monkeypatch.setattr(source_files, "_MOST_BYTES_REREAD", 10)
        write([*FACTS, MISSING])
    else:
        secrets = [(f"secret {number}", "worksFor", "firm 1") for number in range(200)]
        write(secrets + FACTS * (change == "far more facts"))
    assert triples(run.complete()) == listed
    assert "The answers are of the graph as it was" in caplog.text
    assert "secret" not in caplog.text


def test_no_file_is_read_that_the_run_does_not_list():
    shutil.move("graph.csv", "kg_edges.csv")
    run = trained("kg_edges.csv")
    write([*FACTS, MISSING], "kg_edges.csv")
    Path("kg_nodes.csv").write_text("id,name\nfirm 1,Norte\n")
    with pytest.MonkeyPatch.context() as patch:
        opened = []
        real = Path.open
        patch.setattr(Path, "open", lambda path, *rest, **named: opened.append(path.name) or real(path, *rest, **named))
        assert MISSING not in triples(run.complete())
    assert "kg_nodes.csv" not in opened


def test_a_run_without_checksums_goes_by_the_time_and_the_facts(caplog):
    run = trained(replace(kgpath.load("graph.csv"), checksums={}), out="run")
    os.utime("run/run.json", (0, 0))
    assert MISSING in triples(run.complete())
    assert "changed" not in caplog.text
    write([*FACTS, MISSING])
    assert MISSING not in triples(run.complete())


def test_the_users_latest_word_on_a_fact_wins():
    run = trained(negatives=[MISSING])
    assert marks(run, STORED, add=table([STORED, FACTS[0]]).assign(label=[0, 1])) == [False, True]
    assert marks(run, MISSING, graph=pd.concat([table(FACTS), table([MISSING])])) == [False, True]
    assert marks(run, MISSING, add=[MISSING]) == [True, False]
    assert not len(run.on(add=[MISSING]).data.refuted)
