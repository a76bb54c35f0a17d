"""A few of the graphs of `benchmarks/small_graphs.py`, on which no shipped weight was fitted."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import small_graphs
import small_worlds
import worlds
from curated import triples

import kgpath
from kgpath.probability import calibrated


@cache
def trials(world):
    rng = np.random.default_rng(1)
    return [small_graphs.trial(world, rng, "instant") for _ in range(6)]


@pytest.mark.parametrize(("world", "least"), [(small_worlds.family, 0.85), (small_worlds.team, 0.5)])
def test_hidden_facts_lead_the_list_and_the_audit_judges_every_fact(world, least):
    assert small_graphs.summary(trials(world))["leading"] >= least
    assert small_graphs.judged_share(trials(world)[:1]) == 1


def test_probabilities_hold_over_many_small_graphs():
    listed = pd.concat([trial.listed for world in small_graphs.WORLDS for trial in trials(world)])
    for low, high in ((0.1, 0.5), (0.5, 1)):
        band = listed[listed["probability"].between(low, high)]
        assert len(band) >= 50
        assert band["probability"].mean() == pytest.approx((band["found"] > 0).mean(), abs=0.1)


def test_nothing_in_a_random_graph_is_above_a_tenth():
    assert all((trial.listed["probability"] < 0.1).all() for trial in trials(small_worlds.random))


def test_rivals_for_a_heads_one_answer_share_a_probability_of_one():
    for trial in trials(small_worlds.team):
        for head, relation, _ in trial.hidden:
            if relation in ("memberOf", "sitsIn", "reportsTo"):
                listed = trial.listed[(trial.listed["head"] == head) & (trial.listed["relation"] == relation)]
                assert listed["probability"].sum() < 1.001


def test_a_stated_missing_share_moves_the_probabilities():
    trial = trials(small_worlds.team)[0]
    totals = []
    for share in (0.001, 0.02, 0.3):
        run = kgpath.train(worlds.table(trial.kept), config="instant", settings={"reasoner.missing_share": share})
        totals.append(run.score(triples(trial.listed))["probability"].sum())
    assert 1.5 * totals[0] < totals[1] < totals[2] / 1.5


def test_a_saved_run_does_not_read_the_shipped_probabilities_again(tmp_path, monkeypatch):
    trial = trials(small_worlds.family)[0]
    run = kgpath.train(worlds.table(trial.kept), config="instant", out=tmp_path / "run")
    monkeypatch.delattr(calibrated, "shipped_weights")
    listed = kgpath.open_run(run.path).complete(top=small_graphs.LISTED)
    assert listed["probability"].tolist() == pytest.approx(trial.listed["probability"].tolist())
