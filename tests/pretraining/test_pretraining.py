import os
from pathlib import Path

import numpy as np
import pytest
from helpers import staff

import kgpath
from kgpath.graph.queries import Queries
from kgpath.io.download import fetch, remotes
from kgpath.members.flow.computing import compute
from kgpath.members.flow.counts.rules import OWN_ROW
from kgpath.members.flow.encoder import encode
from kgpath.members.flow.model import SHIPPED_FILE, shipped_model
from kgpath.numerics.arrays import among
from kgpath.numerics.checkpoint import Checkpoint
from kgpath.pretraining import corpus
from kgpath.pretraining.episodes import Curriculum, episode_of
from kgpath.pretraining.generated import GENERATORS
from kgpath.pretraining.network import PretrainedNetwork
from kgpath.pretraining.training import Recipe, mean_loss, pretrain_network
from kgpath.pretraining.variation import RealGraph, reworded
from kgpath.support.stored import read_arrays

HAS_CORPUS = Path(os.environ.get("KGPATH_DATA_DIR", "absent"), "wikitopics").is_dir()


@pytest.fixture(scope="module")
def family():
    return GENERATORS["family"](np.random.default_rng(3))


def test_the_shipped_file_is_small_and_was_made_by_the_recipe():
    assert SHIPPED_FILE.stat().st_size < 5e6
    assert Recipe(**read_arrays(SHIPPED_FILE)[1]["recipe"]) == Recipe()
    made = PretrainedNetwork(0).model().to_arrays()
    assert {name: table.shape for name, table in shipped_model().to_arrays().items()} == {
        name: table.shape for name, table in made.items()
    }


def test_an_episode_asks_for_true_facts_that_it_hides(family):
    curriculum, rng = Curriculum({"real": family}), np.random.default_rng(0)
    for episode in (curriculum.episode(rng) for _ in range(30)):
        row, column = np.nonzero(episode.queries.answers >= 0)
        entity, edge_type, answers, _ = episode.queries
        asked = np.column_stack([entity[row], edge_type[row], answers[row, column]])
        assert not episode.graph.has(asked).any()
        assert (episode.known.find_edges(episode.known.find(asked[:, 0], asked[:, 1]), asked[:, 2]) >= 0).all()
        assert episode.graph.degree.all()
        assert np.isfinite(episode.features).all()


def test_pretraining_computes_the_tables_that_answering_does(family):
    episode = episode_of(family, np.random.default_rng(0), 1, 0.2)
    first_row = episode.computed.first_row
    owner = np.arange(len(first_row) - 1).repeat(np.diff(first_row))
    rows = owner, first_row[:-1] + OWN_ROW, np.arange(len(owner)) ^ 1
    own, by_row = encode(shipped_model().encoder, episode.features, episode.summary, *rows)
    expected = compute(episode.graph, shipped_model(), Queries.of(*episode.queries[:2]))
    for found, field in zip(episode.computed._replace(own=own, by_row=by_row), expected, strict=True):
        np.testing.assert_allclose(found, field, atol=1e-4)


def test_a_part_is_no_larger_than_asked_and_rewording_keeps_ids_dense(family):
    rng = np.random.default_rng(0)
    for _ in range(40):
        part = RealGraph(family).part(50, rng)
        assert 0 < len(part) <= 50
        changed = reworded(part, rng)
        assert len(np.unique(changed[:, 1])) == changed[:, 1].max() + 1
        assert among(part[:, ::2], np.concatenate([changed[:, ::2], changed[:, ::-2]])).all()


def test_it_learns_what_carries_over_to_another_graph_and_resumes(family, tmp_path, monkeypatch):
    recipe, networks = Recipe(steps=30, episodes=1, lr=0.015), []
    monkeypatch.setattr(PretrainedNetwork, "model", lambda network: networks.append(network))
    pretrain_network({"real": family}, {}, recipe)
    checks = [episode_of(kgpath.load(staff(200)).train, np.random.default_rng(0), 1, 0.1)]
    assert mean_loss(networks[0], checks) < 0.85 * mean_loss(PretrainedNetwork(0), checks)

    monkeypatch.setattr(Checkpoint, "INTERVAL_SECONDS", 0)
    rate = Recipe.rate
    monkeypatch.setattr(Recipe, "rate", lambda recipe, step: rate(recipe, step) / (step != 9))
    with pytest.raises(ZeroDivisionError):
        pretrain_network({"real": family}, {}, recipe, tmp_path / "checkpoint")
    monkeypatch.setattr(Recipe, "rate", rate)
    pretrain_network({"real": family}, {}, recipe, tmp_path / "checkpoint")
    assert mean_loss(networks[1], checks) == mean_loss(networks[0], checks)


@pytest.mark.skipif(not HAS_CORPUS and not os.environ.get("CI"), reason="the corpus is not under KGPATH_DATA_DIR")
def test_the_corpus_has_no_fact_of_a_graph_that_is_measured(monkeypatch):
    monkeypatch.setattr(corpus, "_numbered", set)
    graphs = corpus.training_graphs()
    facts = set().union(*graphs.values())
    measured = [path for path in remotes() if path.startswith("ingram-")]
    measured += [f"{name}/{split}.txt" for name in ("codex-s", "wn18rr") for split in ("valid", "test")]
    for path in measured:
        lines = fetch(remotes()[path]).read_text(encoding="utf-8").splitlines()
        assert not facts & {tuple(line.split("\t")) for line in lines}, path
    assert not graphs.keys() & corpus.held_out_graphs().keys()
