"""Several seeds, compare and tune."""

import json
from contextlib import nullcontext, suppress
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from curated import LINEAR, firms, triples
from helpers import TINY, TINY_AGENTS, staff, write_splits

import kgpath
from kgpath.api import tuning
from kgpath.cli import main

FIXED = {"reasoner.without": ["flow", "embedding"], "reasoner.max_length": 2}


def test_each_seed_gets_a_run_and_a_second_call_trains_only_what_is_new(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    firms(100)[0].to_csv("firms.csv", index=False)

    def train(*arguments):
        with pytest.raises(SystemExit):
            main(["train", "--data=firms.csv", "--without=flow", "--without=embedding", "--out=runs", *arguments])
        return capsys.readouterr()

    assert [one["run"][-6:] for one in json.loads(train("--seed=1", "--seed=2", "--json").out)] == ["seed-1", "seed-2"]
    printed = train("--seed=1", "--seed=2", "--seed=3")
    assert printed.err.count("is trained already") == 2
    assert "(1) runs: 3 seeds" in printed.out
    assert [kgpath.open_run(f"runs/seed-{seed}").settings["seed"] for seed in (1, 2, 3)] == [1, 2, 3]
    assert "already holds a finished run" in train("--seed=1", "--seed=2", "--set=reasoner.l2=9").err


def test_compare_pools_the_seeds_of_like_runs(caplog):
    facts = firms(100)[0]
    seeds = kgpath.train_seeds(facts, seeds=[0, 1, 2], **LINEAR)
    other = kgpath.train(facts, **LINEAR | {"settings": LINEAR["settings"] | {"reasoner.l2": 50}})
    lines = kgpath.compare(*seeds, other, seeds[0]).query("row == 'linear' and metric == 'mrr'").to_dict("records")
    values = [run.metrics["overall"]["linear"]["mrr"] for run in seeds]
    assert (lines[0]["mean"], lines[0]["std"]) == pytest.approx((np.mean(values), np.std(values, ddof=1)))
    assert [(line["seeds"], line["settings"]) for line in lines] == [(3, {"reasoner.l2": 10}), (1, {"reasoner.l2": 50})]
    assert "different facts" not in caplog.text
    kgpath.compare(other, kgpath.train(facts[5:], **LINEAR))
    assert "different facts" in caplog.text


def test_tune_resumes_and_writes_settings_that_train_takes(tmp_path, monkeypatch):
    data, out = kgpath.load(firms(100)[0]), tmp_path / "best.yaml"
    whole = kgpath.tune(data, "retiredIn", trials=3, out=tmp_path / "whole.yaml", settings=FIXED)
    assert whole.query("trial == 1")["reasoner.l2"].item() == 10
    assert whole["reasoner.l2"].nunique() == 3

    calls, train = [], tuning.train_what_can_be

    def dying(*arguments, **named):
        calls.append(named["settings"])
        if len(calls) in (1, 3):
            raise KeyboardInterrupt
        return train(*arguments, **named)

    monkeypatch.setattr(tuning, "train_what_can_be", dying)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            kgpath.tune(data, "retiredIn", trials=3, out=out, settings=FIXED)
    assert kgpath.tune(data, "retiredIn", trials=3, out=out, settings=FIXED).equals(whole)
    assert len(calls) == 5

    run = kgpath.train(data, "retiredIn", agent="none", config=out, settings={"evaluate_on": "valid"})
    assert run.metrics["overall"]["reasoner"]["mrr"] == whole["mrr"][0]
    assert "evaluate_on" not in yaml.safe_load(out.read_text())
    with pytest.raises(kgpath.InputError, match="trials on other data or settings"):
        kgpath.tune(data, "livesIn", trials=3, out=out, settings=FIXED)
    out.write_text(out.read_text() + "seed: 1\n")
    with pytest.raises(kgpath.InputError, match="changed after tune wrote it"):
        kgpath.tune(data, "retiredIn", trials=3, out=out, settings=FIXED)


@pytest.mark.parametrize("workers", [1, 4])
def test_a_search_that_is_killed_in_every_trial_draws_as_an_unbroken_one(workers, tmp_path, monkeypatch):
    data, tried = kgpath.load(staff()), []

    def search(name, dies):
        def in_order(jobs):
            for arguments, _ in jobs:
                settings = arguments["settings"]
                if dies and settings not in tried:
                    tried.append(settings)
                    raise KeyboardInterrupt
                yield {"overall": {"reasoner": {"mrr": 1 / (1 + abs(settings["reasoner.l2"] - 20))}}}

        pool = SimpleNamespace(size=workers, in_order=in_order)
        monkeypatch.setattr(tuning, "training_cluster", lambda *_: nullcontext(pool))
        return kgpath.tune(data, trials=14, out=tmp_path / name, settings=FIXED, cluster="a stand-in")

    for _ in range(14):
        with suppress(KeyboardInterrupt):
            search("broken.yaml", dies=True)
    assert search("broken.yaml", dies=True).equals(search("whole.yaml", dies=False))
    assert len(tried) == 14


def test_test_facts_have_no_say_in_tuning(tmp_path):
    rows = triples(firms(100)[0])
    tests = [rows[-8:], [("person 1", "retiredIn", "year 5")]]
    folders = [write_splits(tmp_path / str(at), train=rows[:-8], test=test) for at, test in enumerate(tests)]
    first, second = (
        kgpath.tune(folder, "retiredIn", trials=2, out=folder / "best.yaml", settings=FIXED) for folder in folders
    )
    assert first.equals(second)


def test_an_agent_can_be_tuned_and_no_file_of_yours_is_lost(tmp_path):
    (mine := tmp_path / "mine.yaml").write_text("seed: 1\n")
    with pytest.raises(kgpath.InputError, match="would be lost"):
        kgpath.tune(staff(), out=mine)
    trials = kgpath.tune(
        staff(),
        "worksFor",
        agent="minerva",
        trials=2,
        out=tmp_path / "agent.yaml",
        settings=TINY | TINY_AGENTS["minerva"] | {"train.baseline": "none"},
    )
    assert list(trials.columns) == ["trial", "link_map", "train.lr", "train.entropy"]
    written = yaml.safe_load((tmp_path / "agent.yaml").read_text())
    assert (written["agent"], written["train.baseline"]) == ("minerva", "none")
