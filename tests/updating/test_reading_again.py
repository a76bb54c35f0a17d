"""What an update reads, what it refuses, and what it reports."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, quote

import pandas as pd
import pyoxigraph
import pytest
from curated import table
from helpers import write_splits
from updated import FACTS, MISSING, STORED, WRONG, decide, is_offered, sides, snapshot, state, trained, write

import kgpath
from kgpath.api import updating
from kgpath.cli import main
from kgpath.storage import folder


def test_an_update_without_a_change_writes_nothing(run):
    decide(WRONG, "rejected")
    kgpath.update("run")
    before = snapshot()
    assert not kgpath.update("run")["changed"]
    assert not kgpath.update("run", data="graph.csv")["changed"]
    assert snapshot() == before


def test_a_file_in_another_order_changes_no_answer_and_ends_the_notice(run, caplog):
    answers = run.complete()
    write(FACTS[::-1])
    run.complete()
    assert "kgpath update" in caplog.text
    kgpath.update("run")
    caplog.clear()
    assert kgpath.open_run("run").complete().equals(answers)
    assert "has changed" not in caplog.text


def test_the_source_is_read_with_all_its_options_from_any_folder(monkeypatch):
    def write_all(facts, false, name):
        table(facts).iloc[:, ::-1].set_axis(["c", "b", "a"], axis=1).to_csv("odd.csv", sep="|", index=False)
        write(false, "false.csv")
        Path("names.csv").write_text(f"id,name\nfirm 1,{name}\n")

    write_all(FACTS, [MISSING], "Norte")
    Path("numbers.csv").write_text("id,size\nfirm 1,3\nfirm 2,5\n")
    Path("shapes.ttl").write_text("<urn:x:worksFor> a <http://www.w3.org/2002/07/owl#FunctionalProperty> .")
    sides_files = {
        "names": "names.csv",
        "negatives": "false.csv",
        "numbers": "numbers.csv",
        "constraints": "shapes.ttl",
    }
    old = trained(kgpath.load("odd.csv", columns="a,b,c", leave_out="likes", **sides_files)).data
    write_all([*FACTS, MISSING, ("person 1", "likes", "team 1")], [WRONG], "Sur")
    Path("numbers.csv").unlink()
    monkeypatch.chdir("..")
    path = Path(next(iter(old.checksums))).with_name("run")
    assert kgpath.update(path)["added"] == 1
    new = kgpath.open_run(path).data
    assert (state(MISSING, path), state(WRONG, path)) == ("true", "false")
    assert new.attributes.loc["firm 2", "size"] == 5
    assert new.entities[new.entities.ids["firm 1"]] == "Sur"
    assert (new.read_with, new.constraints, len(new.left_out)) == (old.read_with, old.constraints, 41)
    assert len(new.constraints) == 1
    assert not kgpath.update(path)["changed"]


def test_only_a_relation_that_is_new_can_be_left_out(run):
    write([*FACTS, MISSING, ("person 1", "paidBy", "firm 1")])
    with pytest.raises(kgpath.InputError, match="has learned from 'likes'"):
        kgpath.update("run", leave_out="likes")
    assert kgpath.update("run", leave_out="paidBy")["added"] == 1
    assert not kgpath.update("run", data="graph.csv", leave_out="paidBy")["changed"]


def test_other_data_becomes_the_source_and_the_old_run_may_stay(run):
    before = snapshot("run")
    write([*FACTS, MISSING], "next.csv")
    kgpath.update(run, data="next.csv", out="next")
    assert snapshot("run") == before
    write([*FACTS, MISSING, WRONG], "next.csv")
    assert kgpath.update("next")["added"] == 1
    with pytest.raises(kgpath.InputError, match="already holds a finished run"):
        kgpath.update("run", out="next")
    history = json.loads(Path("next/updates.json").read_text())
    assert (history["format"], [entry["facts"] for entry in history["updates"]]) == (3, [128, 129])


def test_a_source_that_is_gone_is_named_and_the_rest_goes_on(run, caplog):
    Path("graph.csv").rename("away.csv")
    assert kgpath.update("run", add=[MISSING])["added"] == 1
    assert "graph.csv, is no file" in caplog.text
    write([*FACTS, WRONG])
    assert kgpath.update("run")["facts"] == len(FACTS) + 2


def test_a_source_that_has_lost_most_of_its_facts_needs_overwrite(run):
    before = snapshot("run")
    write(FACTS[:50])
    with pytest.raises(kgpath.InputError, match="remove 77 of the run's 127 facts"):
        kgpath.update("run", trust=True)
    Path("graph.csv").write_text("")
    with pytest.raises(kgpath.InputError, match="is empty"):
        kgpath.update("run")
    assert snapshot("run") == before
    write(FACTS[:50])
    assert kgpath.update("run", overwrite=True)["removed"] == 77


def test_a_run_does_not_take_in_a_far_larger_file_unasked(run):
    write(FACTS + [(f"guest {number}", "likes", "firm 1") for number in range(200)])
    with pytest.raises(kgpath.InputError, match=r"Most facts of graph\.csv are new"):
        kgpath.update("run")
    assert kgpath.update("run", data="graph.csv")["new_entities"] == 200


def test_a_stored_query_runs_only_for_its_author_or_with_trust(monkeypatch, tmp_path):
    query = "FROM data WHERE relation <> 'likes'"
    trained(kgpath.load("graph.csv", sql=query))
    write([*FACTS, MISSING])
    assert kgpath.update("run", out="own")["added"] == 1
    write(FACTS)
    monkeypatch.setenv("KGPATH_CACHE", str(tmp_path / "cache of another user"))
    kgpath.open_run("run").on("graph.csv")
    assert not kgpath.update("run")["changed"]
    write([*FACTS, MISSING])
    for data in (None, "graph.csv"):
        with pytest.raises(kgpath.InputError, match="would run its query"):
            kgpath.update("run", data=data)
    assert kgpath.update("run", trust=True, out="trusted")["added"] == 1
    with pytest.raises(kgpath.InputError, match="would run its query"):
        kgpath.update("run")
    kgpath.update("run", sql=query, out="typed")
    assert kgpath.update("run")["added"] == 1


def test_a_new_file_in_the_sources_folder_is_read_only_with_trust():
    trained(write_splits(Path("data"), train=FACTS[:-8], test=FACTS[-8:]))
    write_splits(Path("data"), valid=[MISSING])
    with pytest.raises(kgpath.InputError, match=r"valid\.txt .* does not list it"):
        kgpath.update("run")
    assert kgpath.update("run", trust=True)["added"] == 1


def test_a_stored_endpoint_is_asked_only_for_its_author_or_with_trust(monkeypatch, tmp_path):
    store = pyoxigraph.Store()
    queries = []

    def serve(facts):
        store.extend(pyoxigraph.Quad(*(pyoxigraph.NamedNode(f"urn:x:{quote(key)}") for key in fact)) for fact in facts)

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            queries.extend(parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["query"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(store.query(queries[-1]).serialize(format=pyoxigraph.QueryResultsFormat.JSON))

        def log_message(self, *_):
            pass

    monkeypatch.delenv("KGPATH_OFFLINE")
    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            serve(FACTS)
            trained(kgpath.load(f"http://127.0.0.1:{server.server_port}/sparql", sparql=True))
            serve([MISSING])
            assert kgpath.update("run", out="own")["added"] == 1
            monkeypatch.setenv("KGPATH_CACHE", str(tmp_path / "cache of another user"))
            queries.clear()
            with pytest.raises(kgpath.InputError, match=r"would ask 'http://127\.0\.0\.1"):
                kgpath.update("run")
            assert not queries
            assert kgpath.update("run", trust=True)["added"] == 1
        finally:
            server.shutdown()


def test_confirmed_counts_what_predict_had_listed_and_nobody_took_from_it(monkeypatch):
    hidden = [fact for fact in FACTS if fact[1] != "teamOf"][::7]
    odd = [("person 3", "memberOf", f"person {number}") for number in (5, 6)]
    write([fact for fact in FACTS if fact not in hidden])
    trained()
    foreseen = sum(map(is_offered, hidden[2:] + odd))
    assert 0 < foreseen < len(hidden)
    decide(hidden[0], "accepted")
    write([*FACTS, *odd, ("newcomer", "likes", "firm 1"), ("person 1", "visits", "firm 1")])
    listed = table(hidden[1:2]).assign(probability=0.9)
    report = kgpath.update("run", add=listed, out="all")
    assert (report["confirmed"], report["asked"], report["added"]) == (foreseen, len(hidden), len(hidden) + 4)
    monkeypatch.setattr(updating, "_MOST_ASKED", 5)
    report = kgpath.update("run", add=listed, out="some")
    assert (report["asked"], report["askable"]) == (5, len(hidden))


def test_the_metrics_are_each_runs_own_on_the_facts_that_both_hold_out(run):
    before = run.metrics["overall"]["reasoner"]
    new = [(f"person {number}", "knows", f"person {number + 1}") for number in range(39)]
    compared = kgpath.update("run", add=new)["metrics"]
    assert compared["scored"] == len(run.data.test) < list(sides().values()).count("test")
    assert compared["before"] == pytest.approx({key: before[key] for key in compared["before"]})
    by_relation = kgpath.open_run("run").metrics["relations"]
    after = pd.Series([by_relation[fact[1]]["reasoner"]["mrr"] for fact in FACTS if sides()[fact] == "test"])
    assert compared["after"]["mrr"] == pytest.approx(after.mean())
    assert "overall" not in json.loads(Path("run/metrics.json").read_text())


def test_runs_that_were_scored_on_the_same_facts_are_compared_by_their_results(monkeypatch):
    monkeypatch.setattr(updating, "_MOST_ASKED", 2)
    data = write_splits(Path("data"), train=FACTS[:-8], test=FACTS[-8:])
    before = kgpath.train(data, config="instant", out="run").metrics["overall"]["reasoner"]
    compared = kgpath.update("run", remove=FACTS[10:70:2])["metrics"]
    after = kgpath.open_run("run").metrics["overall"]["reasoner"]
    assert (compared["scored"], compared["before"]["mrr"], compared["after"]["mrr"]) == (8, before["mrr"], after["mrr"])
    assert before["mrr"] != after["mrr"]
    assert kgpath.update("run", remove=FACTS[-1:])["metrics"]["scored"] == 2


def test_a_run_whose_graph_is_mapped_from_an_index_is_updated_alike(monkeypatch):
    monkeypatch.setattr(folder, "LARGE_BYTES", 0)
    Path("names.csv").write_text("id,name\nfirm 1,Norte\n")
    trained(kgpath.load("graph.csv", names="names.csv"), merge=[("person 3", "person 11")])
    before = sides()
    assert not kgpath.update("run", data="graph.csv")["changed"]
    kgpath.update("run", add=[("newcomer", "likes", "Norte")], remove=[STORED])
    assert sides().keys() ^ before.keys() == {("newcomer", "likes", "firm 1"), STORED}
    assert not is_offered(STORED)


def test_the_command_says_what_changed(run, capsys):
    write([*FACTS, MISSING])
    write([STORED], "gone.csv")
    for expected in ("127 facts: 1 added and 1 removed.\n\nConfirmed: 1 of 1 ", "Nothing has changed"):
        with pytest.raises(SystemExit, match="0"):
            main(["update", "run", "--remove", "gone.csv"])
        assert expected in capsys.readouterr().out
    with pytest.raises(SystemExit, match="0"):
        main(["update", "run", "--full", "--json"])
    report = json.loads(capsys.readouterr().out)
    assert report.keys() >= {"run", "added", "removed", "new_entities", "new_relations", "seconds", "confirmed"}
    assert (report["changed"], state(STORED)) == (True, "absent")
