"""complete, audit and relate."""

import json
from pathlib import Path

import numpy as np
import pytest
from curated import LINEAR, WRONG, firms, table, triples
from frozen_runs import FROZEN

import kgpath
from kgpath.answering.answers import Ranker
from kgpath.answering.auditing import listing
from kgpath.answering.promise import promising_queries
from kgpath.api.run import stored_run
from kgpath.cli import main
from kgpath.parallel.threads import limited_to
from kgpath.probability.calibrated import CalibratedStack


@pytest.fixture
def _pruned(firms_run, monkeypatch):
    """`complete` asks only the queries that could make the list, as it does in a large graph."""
    monkeypatch.setattr(
        stored_run(firms_run), "config", stored_run(firms_run).config.model_copy(update={"patience": 200})
    )


def test_complete_lists_the_missing_facts_first_with_their_paths(firms_run):
    missing = firms()[1]
    listed = firms_run.complete(top=len(missing))
    assert len(set(triples(listed)) & set(missing)) >= len(missing) - 2
    assert listed["supported"].all()
    assert listed["mirror"].tolist() == (listed["relation"] == "spouse").tolist()


@pytest.mark.usefixtures("_pruned")
def test_complete_agrees_with_asking_every_entity(firms_run):
    listed = firms_run.complete(top=60, relation=["worksFor", "spouse"])
    queries = table(
        [(name, relation, "?") for name in firms_run.data.entities.keys for relation in ("worksFor", "spouse")]
    )
    every = firms_run.predict(queries=queries, top=1).sort_values("score", ascending=False)
    assert listed["score"].tolist() == pytest.approx(every["score"][:60].tolist(), abs=1e-4)


@pytest.mark.usefixtures("_pruned")
def test_the_list_does_not_depend_on_the_threads(firms_run):
    with limited_to(1):
        alone = firms_run.complete(top=30)
    with limited_to(3):
        assert firms_run.complete(top=30).equals(alone)


@pytest.mark.usefixtures("_pruned")
def test_the_limits_of_a_list(firms_run):
    assert firms_run.complete(top=9, per_relation=3)["relation"].value_counts().tolist() == [3, 3, 3]
    likely = firms_run.complete(min_probability=0.5)
    assert len(likely) > 100
    assert likely["probability"].min() >= 0.5 > firms_run.complete(top=len(likely) + 1)["probability"].min()
    assert set(firms_run.complete(top=5, among=["city 2"])["tail"]) == {"city 2"}
    assert firms_run.complete(min_probability=1).empty
    with pytest.raises(kgpath.InputError, match="between 0 and 1"):
        firms_run.complete(min_probability=90)


def test_no_answer_is_above_the_ceiling_of_its_query(firms_run):
    stored = stored_run(firms_run)
    everyone = np.ones(len(stored.data.entities), bool)
    gaps = []
    for relation in stored.answerable:
        ranker = Ranker.of(stored, relation)
        for query in promising_queries(stored, relation, everyone)[:40]:
            gaps += [query["ceiling"] - answer.log_odds for answer in ranker.tails(query["head"], 1, None)]
    assert 0 <= min(gaps) < 0.01


def test_a_search_ends_once_no_query_could_reach_the_list(firms_run, monkeypatch):
    asked = []
    rate_each = Ranker.rate_each

    def counting(ranker, queries):
        asked.extend(queries)
        return rate_each(ranker, queries)

    monkeypatch.setattr(Ranker, "rate_each", counting)
    best = firms_run.complete(top=3)
    few = len(asked)
    monkeypatch.setattr(CalibratedStack, "ceilings", lambda *_: np.full(2, np.inf))
    assert firms_run.complete(top=3).equals(best)
    assert few < len(asked) / 4


def test_no_cap_keeps_the_last_of_many_heads_from_being_asked():
    rows = [(f"p{i:05}", "in", f"team{i % 50}") for i in range(5600)] + [
        (f"team{i}", "of", f"firm{i}") for i in range(50)
    ]
    rows += [(f"p{i:05}", "at", f"firm{i % 50}") for i in range(5599)]
    run = kgpath.train(table(rows), "at", agent="none", **LINEAR)
    assert triples(run.predict(top=1)) == [("p05599", "at", "firm49")]


def test_no_blank_node_is_offered():
    facts, missing = firms(200)
    head, _, tail = missing[0]
    run = kgpath.train(facts.replace({head: "_:someone", "city 4": "_:somewhere"}), **LINEAR)
    for listed in (run.complete(top=300), run.predict("person 8", relation="all", top=50)):
        assert len(listed)
        assert not [name for fact in triples(listed) for name in fact if name.startswith("_:")]
    assert run.predict("_:someone", relation=missing[0][1])["tail"][0] == tail


def test_audit_finds_the_wrong_facts_and_what_to_believe_instead(firms_run):
    doubted = firms_run.audit(top=2)
    assert set(triples(doubted)) == set(WRONG)
    assert set(doubted["verdict"]) == {"contradicted"}
    assert {(own[0]["head"], own[0]["tail"]) for own in doubted["instead"]} == {
        ("person 2", "firm 1"),
        ("person 4", "city 2"),
    }
    assert all(own[0]["supported"] and own[0]["probability"] > 0.5 for own in doubted["instead"])


def test_audit_tells_contradicted_from_unsupported_and_supported(firms_run):
    added = [("stranger", "worksFor", "firm 1"), ("person 0", "livesIn", "city 3")]
    every = firms_run.audit(top=10_000, relation=["worksFor", "livesIn"], add=added)
    assert every["doubt"].is_monotonic_decreasing
    rows = dict(zip(triples(every), every.to_dict("records"), strict=True))
    assert [rows[fact]["verdict"] for fact in (*added, ("person 20", "worksFor", "firm 0"))] == [
        "unsupported",
        "contradicted",
        "supported",
    ]
    assert (rows[added[1]]["breaks"], rows[added[1]]["instead"]) == (["one_tail"], [])


def test_screening_by_the_network_keeps_the_wrong_facts(firms_run, monkeypatch):
    monkeypatch.setattr(listing, "_JUDGED_IN_FULL", 100)
    monkeypatch.setattr(listing, "_FEWEST_SUSPECTS", 100)
    assert set(triples(firms_run.audit(top=2))) == set(WRONG)


def test_an_embedding_alone_may_not_audit():
    run = kgpath.train(firms(100)[0], "livesIn", agent="none", without=["linear", "flow"], settings=LINEAR["settings"])
    with pytest.raises(kgpath.InputError, match="vouches for the facts"):
        run.audit()


def test_relate_finds_the_relation_whichever_way_it_is_asked(firms_run):
    head, _, tail = fact = next(fact for fact in firms()[1] if fact[1] == "worksFor")
    assert triples(firms_run.relate(head, tail))[0] == triples(firms_run.relate(tail, head))[0] == fact
    stored = firms_run.relate("person 2", "firm 7", top=1)
    assert (triples(stored), stored["known"].tolist()) == ([WRONG[0]], [True])


def test_relation_mrr_stands_beside_its_controls(firms_run):
    mrr = {row: own["relation_mrr"] for row, own in firms_run.metrics["overall"].items() if "relation_mrr" in own}
    count = len(firms_run.data.relations)
    assert mrr["reasoner"] > 0.98 > 0.7 > mrr["popularity"]
    assert mrr["chance"] == pytest.approx(np.mean(1 / np.arange(1, count + 1)))
    assert firms_run.evaluate()["overall"]["reasoner"]["relation_mrr"] == mrr["reasoner"]


def test_a_run_of_format_1_completes_relates_and_audits_with_todays_probabilities():
    run = kgpath.open_run(FROZEN / "format-1" / "split-minerva-gail")
    assert len(run.complete(top=3)) == len(run.relate("p1", "firm1", top=3)) == len(run.audit(top=3)) == 3
    assert "The graph seems to lack" in run.complete(top=1).attrs["meaning"]
    assert run.predict("p30", relation="worksFor")["probability"].max() < 0.1  # it has an employer already
    assert run.explain("p30", "firm0", relation="worksFor").parts["embedding"] == 0


def test_saving_over_a_run_is_refused_with_a_remedy_that_works(firms_run):
    with pytest.raises(kgpath.InputError, match="Give that in place of the graph, or choose another `save=`"):
        kgpath.complete(firms()[0], save=firms_run.path)


def test_one_command_goes_from_a_file_to_a_list(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    facts, missing = firms(200)
    facts.to_csv("my firms.csv", index=False)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(list(arguments))
        assert stopped.value.code == status
        return capsys.readouterr()

    printed = run("complete", "my firms.csv", "--top=5", "--json", "--set=reasoner.without=[flow, embedding]")
    assert all((row["head"], row["relation"], row["tail"]) in missing for row in json.loads(printed.out))
    assert str(Path("runs", "my-firms")) in printed.err
    audited = run("audit", "runs/my-firms").out
    assert "firm 7  (contradicted: wrong tail)\n          instead: person 2 -worksFor-> firm 1" in audited
    assert "A probability is the chance" in run("relate", "runs/my-firms", "person 1", "firm 0").out
    assert "Leave out --seed" in run("complete", "runs/my-firms", "--seed=3", status=2).err
    assert "also an input" in run("audit", "my firms.csv", "--out=my firms.csv", status=2).err
