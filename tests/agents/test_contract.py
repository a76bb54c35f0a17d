"""Every agent must learn with every reward."""

import pytest
from helpers import ATTNPATH, QUICK

import kgpath
from kgpath.config.plugins import AGENTS
from kgpath.io.sample import PLANTED

SMALL = {
    "attnpath": {"policy.hidden": [128], "policy.lstm_size": 32, "train.updates": 40},
    # No teacher, or the reward would have nothing left to teach.
    "deeppath": {
        "policy.hidden": [128],
        "train.updates": 200,
        "train.lr": 0.002,
        "train.entropy": 0.2,
        "train.teacher_updates": 0,
        "train.teacher_after_miss": 0,
    },
    "minerva": {
        "policy.lstm_size": 32,
        "policy.hidden": 64,
        "train.updates": 40,
        "train.queries": 64,
        "train.walks": 10,
    },
}
PLANTED_TEXT = {" -> ".join(path) for path in PLANTED}


def train(sample, agent, reward, **more):
    settings = QUICK | {"train.lr": 0.005, "reasoner.enabled": False, "walk.path_pairs": 100} | SMALL[agent] | more
    return kgpath.train(sample, "worksFor", agent=agent, reward=reward, settings=settings)


@pytest.mark.parametrize("reward", ["default", "divine", "gail"])
@pytest.mark.parametrize("agent", AGENTS)
def test_each_pairing_learns(planted, agent, reward):
    # ConvE's shaping is off as well, so that the reward under test is the only guide to the target.
    run = train(planted, agent, reward, **{"train.miss": "none"})
    rows = run.metrics["overall"]
    # Without memory, forced steps or its teacher, DeepPath learns only the short rules: from 0.05 to about 0.2.
    assert rows["agent"]["success_rate"] > rows["untrained"]["success_rate"] + (0.1 if agent == "deeppath" else 0.2)
    assert rows["agent"]["link_map"] > rows["chance"]["link_map"] + 0.3
    assert run.paths(top=1)["path"].item() in PLANTED_TEXT
    assert ("new_paths" in rows["agent"]) == (reward != "default")
    assert ("agent_only" in rows) == (reward != "default" and agent != "minerva")


def test_attnpath_recovers_the_planted_rules_and_the_untrained_walker_does_worse(planted):
    run = kgpath.train(planted, "worksFor", settings=ATTNPATH | {"reasoner.enabled": False})
    paths, rows = run.paths(top=4), run.metrics["overall"]
    assert set(paths["path"]) == PLANTED_TEXT
    assert paths["share"].sum() > 0.85
    assert rows["agent"]["success_rate"] > rows["untrained"]["success_rate"] + 0.5
    assert rows["agent"]["link_map"] > rows["chance"]["link_map"] + 0.5


def test_the_history_has_both_success_rates_of_figure_2(sample_run):
    history = sample_run.history()
    assert history["success_total"].tolist() == pytest.approx(history["success_rate"].expanding().mean().tolist())
    assert history["success_last_10"].tail(5).mean() > history["success_last_10"].head(5).mean() + 0.3


def test_deeppaths_teacher_teaches(planted):
    rows = train(planted, "deeppath", "default", **{"train.teacher_updates": 40, "train.updates": 1}).metrics["overall"]
    assert rows["agent"]["success_rate"] > rows["untrained"]["success_rate"] + 0.1


def test_one_minerva_policy_serves_all_relations_of_a_standard_split():
    settings = SMALL["minerva"] | {
        "train.lr": 0.01,
        "walk.max_steps": 2,
        "walk.beam_width": 10,
        "reasoner.enabled": False,
    }
    run = kgpath.train("umls", "all", agent="minerva", settings=settings | {"walk.path_pairs": 5})
    assert [path.name for path in run.path.glob("policies/*.safetensors")] == ["all.safetensors"]
    rows = run.metrics["overall"]
    assert rows["agent"]["tail_mrr"] > rows["untrained"]["tail_mrr"] + 0.2
