"""Facts that were picked from a list lower the missing share only by their number, however they reach the graph."""

import numpy as np
import pytest
import worlds

import kgpath
from kgpath.api.run import stored_run
from kgpath.probability.missing_share import estimate_missing
from kgpath.probability.patterns import graph_patterns

KEPT, REMOVED = worlds.without_facts(worlds.staff(np.random.default_rng(0), people=500), 0.4, np.random.default_rng(0))
NAMED = {entity for fact in KEPT for entity in fact[::2]}
MISSING = sorted(fact for fact in REMOVED if NAMED.issuperset(fact[::2]))


def shares(run):
    stored = stored_run(run)
    return {run.data.relations[relation]: stored.calibrated(relation)[0].missing.share for relation in stored.relations}


@pytest.fixture(scope="module")
def lacking(tmp_path_factory):
    out = tmp_path_factory.mktemp("gains") / "run"
    return kgpath.train(worlds.table(KEPT), config="instant", out=out, _is_scored=False)


@pytest.fixture(scope="module")
def picked(lacking):
    return list(lacking.complete(top=100)[["head", "relation", "tail"]].itertuples(index=False, name=None))


def assert_lowered_by(added, before, after):
    for relation, share in before.items():
        stored = sum(fact[1] == relation for fact in KEPT)
        gained = sum(fact[1] == relation for fact in added)
        assert share == pytest.approx(0.4, abs=0.05)
        assert 1 - (1 - share) * (1 + gained / stored) - 1e-9 <= after[relation] <= share


def test_counted_anew_they_would_make_the_share_collapse(picked):
    data = kgpath.load(worlds.table(KEPT + picked))
    patterns = graph_patterns(data.training_graph)
    assert min(estimate_missing(data.graph, relation, patterns).share for relation in data.targets()) < 0.15


def test_added_for_a_question(lacking, picked):
    assert_lowered_by(picked, shares(lacking), shares(lacking.on(add=picked)))
    assert_lowered_by(picked, shares(lacking), shares(lacking.on(worlds.table(KEPT + picked))))


def test_copied_into_the_source_over_two_updates(lacking, picked, tmp_path):
    kgpath.update(lacking, data=worlds.table(KEPT + picked[:-1]), out=tmp_path / "next")
    kgpath.update(tmp_path / "next", data=worlds.table(KEPT + picked))
    assert_lowered_by(picked, shares(lacking), shares(kgpath.open_run(tmp_path / "next")))


def test_a_fair_half_of_the_missing_facts_halves_the_share(lacking):
    assert np.median(list(shares(lacking.on(add=MISSING[::2])).values())) == pytest.approx(0.2, abs=0.03)
