"""`--config instant`, which `complete` and `audit` choose for a graph of moderate size."""

import json
import shlex
import subprocess
import sys

import pytest
from helpers import staff

import kgpath
from kgpath.api import default_preset
from kgpath.cli import main

WITHOUT_TORCH = """
import sys
from kgpath.cli import main
for command in ("train --data staff.csv --config instant --out run", "complete staff.csv", "audit staff.csv"):
    try:
        main(command.split())
    except SystemExit as exit:
        assert not exit.code, command
assert not {"torch", "pykeen", "sklearn"} & sys.modules.keys()
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that has staff.csv, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    staff().to_csv("staff.csv", index=False)

    def run(line):
        with pytest.raises(SystemExit, match="0"):
            main(shlex.split(line))
        return capsys.readouterr()

    return run


def test_it_imports_no_torch(command):
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH], check=True, capture_output=True)


@pytest.mark.parametrize(
    "making", ["train --data staff.csv --config instant --out run", "complete staff.csv --save run"]
)
def test_every_command_reads_its_run(command, making, tmp_path):
    command(making)
    (tmp_path / "pairs.csv").write_text("head,relation,tail\nperson 1,worksFor,firm 2\n")
    for line in (
        "evaluate run",
        "predict run --relation teamOf --head 'team 1'",
        "predict run --relation all --tail 'firm 1'",
        "explain run 'person 1' 'firm 1' --relation worksFor",
        "score run pairs.csv",
        "complete run",
        "audit run",
        "relate run 'person 1' 'firm 1'",
        "paths run",
        "paths run --format anyburl",
        "attention run 'person 1' --relation worksFor",
        "compare run run",
    ):
        assert command(line).out, line
    command("report run --out run.html")
    command("report run --head 'person 1' --out person.html")
    command("export run --splits splits --vectors vectors.csv")


def test_a_run_for_a_list_is_scored_only_when_its_metrics_are_asked_for(command, tmp_path):
    command("complete staff.csv --save run")
    assert "overall" not in json.loads((tmp_path / "run" / "metrics.json").read_text())
    trained = kgpath.train("staff.csv", config="instant")
    assert kgpath.open_run("run").metrics["overall"] == trained.metrics["overall"]


def test_it_says_what_a_longer_training_would_cost(command):
    said = command("complete staff.csv --leave-out likes").err
    assert "This is --config instant." in said
    assert "takes about a minute: kgpath train --data staff.csv --leave-out likes\n" in said
    assert "longer training" not in command("audit staff.csv --config instant").err


def test_it_refuses_to_follow_paths_and_says_what_would():
    remedy = "config='quick'"
    with pytest.raises(kgpath.InputError, match=remedy):
        kgpath.train(staff(), config="instant", follow="memberOf -> teamOf")
    with pytest.raises(kgpath.InputError, match=remedy):
        kgpath.train(staff(), config="instant").on(follow="memberOf -> teamOf")


def test_the_preset_follows_the_size_and_the_options(monkeypatch):
    data = kgpath.load(staff())
    assert default_preset.preset_for(data, {"follow": []}) == "instant"
    assert default_preset.preset_for(data, {"follow": ["memberOf -> teamOf"]}) == "quick"
    assert default_preset.preset_for(data, {"settings": {"reasoner.missing_share": 0.2}}) == "instant"
    assert default_preset.preset_for(data, {"settings": {"flow": {"epochs": 2}}}) == "quick"
    monkeypatch.setattr(default_preset, "_MOST_FOR_INSTANT", 100)
    assert default_preset.preset_for(data, {}) == "quick"
    monkeypatch.setattr(default_preset, "LARGE", 110)
    assert default_preset.preset_for(data, {}) == "large"
