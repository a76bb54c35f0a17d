import re
import subprocess
import sys

import pandas as pd
import pytest
from helpers import TINY, TINY_AGENTS, staff, write_examples

import kgpath
from kgpath import InputError
from kgpath.config.resolution import chosen_settings, presets, resolve


@pytest.mark.parametrize("preset", presets())
def test_every_preset_trains(preset):
    agent = resolve(chosen_settings(preset, None)).agent
    settings = TINY | TINY_AGENTS[agent] | {"reasoner.enabled": agent == "none", "walk.max_steps": 4}
    if agent == "minerva":  # it ranks by its own beam, where the others fit a classifier to what they find
        settings |= {"train.updates": 40, "train.lr": 0.03}
    rows = kgpath.train(staff(), "worksFor", config=preset, settings=settings).metrics["overall"]
    if agent == "none":
        # One of the four test facts has lost its path to the test too.
        assert rows["reasoner"]["link_map"] > 0.8 > rows["chance"]["link_map"]
    else:
        assert rows["agent"]["link_map"] > rows["chance"]["link_map"] + 0.2


def test_attnpaths_three_variants():
    configs = [resolve(chosen_settings(f"attnpath-{name}", None)) for name in ("plain", "msrr", "force")]
    assert [(c.train.scale_by_difficulty, c.walk.force) for c in configs] == [
        (False, False),
        (True, False),
        (True, True),
    ]


def test_arguments_beat_settings_which_beat_a_file_which_beats_the_agents_defaults(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: minerva\nseed: 1\ntrain: {updates: 7, walks: 3}\n")
    config = resolve(chosen_settings(tmp_path / "mine.yaml", {"train": {"walks": 4}, "seed": 2}, seed=3))
    assert (config.seed, config.train.walks, config.train.updates, config.policy["entity_size"]) == (3, 4, 7, 100)


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"train.update": 1}, "Unknown setting 'train.update'. The closest are 'train.updates'"),
        ({"trian.updates": 1}, "Unknown setting 'trian.updates'. The closest are 'train.updates'"),
        ({"policy.hiden": 1}, "Unknown setting 'policy.hiden'. The closest are 'policy.hidden'"),
        ({"rewards.package": 1}, "Unknown setting 'rewards.package'"),
        ({"rewards.lr": 1}, "Another `reward=` has other settings."),
        ({"train.dropout": 1.5}, "train.dropout cannot be 1.5"),
        ({"train.lr": float("nan")}, "train.lr cannot be nan"),
        ({"flow.wdth": 8}, "Unknown setting 'flow.wdth'. The closest are 'flow.width'"),
        ({"reasoner.without": "flows"}, "reasoner.without cannot be 'flows'. Input should be 'linear', 'flow', 'embe"),
        ({"train": 3}, "train cannot be 3"),
        ({"agent": "deepath"}, "Unknown agent 'deepath'. Choose attnpath"),
        ({"agent": "no_such_module:Agent"}, "Cannot import the agent"),
        ({"reward": "pathlib:Path"}, "must be a subclass of kgpath.Reward"),
        ({"predictor": "RotatE"}, "Unknown predictor 'RotatE'. Choose a PyKEEN model such as pykeen.models:RotatE"),
        ({"predictor": "pathlib:Path"}, "must be a PyKEEN model, or a subclass of kgpath.Predictor"),
        ({"predictor": "kgpath.members.popularity:Popularity"}, "a name that kgpath uses"),
        ({"predictor": ["pykeen.models:RotatE"] * 2}, "have the same name"),
        ({"predictor": "pykeen.models:RotatE", "predictors.rotate.epoch": 1}, "are 'predictors.rotate.epochs'"),
        ({"predictor": "pykeen.models:RotatE", "predictors.epochs": 1}, "These are named: 'rotate'"),
        ({"predictor": "pykeen.models:RotatE", "reasoner.enabled": False}, "which is switched off"),
        ({"predictors.rotate.epochs": 1}, "None is named"),
        ({"agent": "none", "reward": "divine"}, "no policy to reward"),
        ({"agent": "minerva", "train.teacher_updates": 1}, "chooses edges"),
    ],
)
def test_bad_settings_are_refused_with_their_remedy(chosen, message):
    with pytest.raises(InputError, match=re.escape(message)):
        resolve(chosen)


def test_a_relation_that_no_path_connects(tmp_path, caplog):
    lonely = pd.DataFrame([(f"x{i}", "lonely", f"y{i}") for i in range(30)], columns=["head", "relation", "tail"])
    table, settings = pd.concat([staff(), lonely]), TINY | TINY_AGENTS["attnpath"]
    with pytest.raises(InputError, match="No path of up to.*agent='none'"):
        kgpath.train(table, "lonely", settings=settings, out=tmp_path / "run")
    assert not list(tmp_path.iterdir())
    rows = kgpath.train(table, ["lonely", "worksFor"], settings=settings).metrics["relations"]["lonely"]
    assert rows["agent"]["link_map"] == rows["chance"]["link_map"]
    assert "counts at chance" in caplog.text


def test_the_docs_own_agent_and_reward_learn(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_examples(tmp_path)
    settings = {"reasoner.enabled": False, "policy.size": 16, "rewards.decay": 0.8}
    run = kgpath.train(sample, "worksFor", agent="my_agent:Bigram", reward="my_reward:Novelty", settings=settings)
    rows = run.metrics["overall"]
    assert rows["agent"]["success_rate"] > rows["untrained"]["success_rate"] + 0.3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"reward": "divine", "reward.lr": 0.5}, "begin with `rewards.`"),
        ({"agent.hidden": 7}, "begin with `policy.`"),
        ({"seed.train": 1, "seed": 0}, "Unknown setting 'seed.train'"),
    ],
)
def test_a_key_under_a_plain_setting_is_refused(settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        resolve(settings)


@pytest.mark.parametrize("without", ["linear", ["embedding", "linear"]])
def test_leaving_out_a_member_does_not_bring_back_those_that_the_preset_leaves_out(without):
    assert resolve(chosen_settings("quick", None, without=without)).reasoner.without == ("embedding", "linear")


def test_a_member_needs_only_its_own_file_and_the_list():
    """In a fresh process, since the settings' classes are made from the list when they are imported."""
    code = """
import kgpath
from kgpath.members import registry
from kgpath.members.declaration import Declaration

class Degree(kgpath.Predictor):
    declaration = Declaration("degree", needs="types")
    parts = ("busy",)

    class Settings(kgpath.Settings):
        power: float = 1.0

    fit = score_queries = print

registry.MEMBERS += (Degree,)

import pytest
from kgpath.config.members import members_of, name_of
from kgpath.config.resolution import resolve

config = resolve({"agent": "none", "degree.power": 2})
built = members_of(config, ["types"])[-1].build()
assert (type(built), built.settings.power) == (Degree, 2)
assert "degree" not in [member.name for member in members_of(config)]
assert members_of(resolve({"agent": "none", "reasoner.without": "degree"}), ["types"])[-1].name == "types"
for taken in ("mine:Degree", "mine:Busy"):
    pytest.raises(kgpath.InputError, name_of, taken)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
