"""Where `train` saves, what it takes, and how it ends when a relation fails."""

import json
from pathlib import Path

import pandas as pd
import pytest
from helpers import TINY, staff, write_splits

import kgpath
from kgpath.cli import main
from kgpath.training.trainer import Trainer

LINEAR = {"reasoner.without": ["flow", "embedding"], "reasoner.max_length": 2}
SMALL = [f"--set={key}={value}" for key, value in LINEAR.items()]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    staff().to_csv("staff.csv", index=False)
    Path("other").mkdir()
    staff(44).to_csv("other/staff.csv", index=False)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main([*arguments, *SMALL])
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed

    return run


@pytest.fixture
def likes_fails(monkeypatch):
    learn = Trainer.learn

    def failing(trainer, relation):
        if trainer.data.relations[relation] == "likes":
            raise kgpath.InputError("On purpose.")
        learn(trainer, relation)

    monkeypatch.setattr(Trainer, "learn", failing)


def saved():
    return {path.parent.as_posix(): kgpath.open_run(path.parent).data.name for path in Path("runs").rglob("run.json")}


@pytest.mark.parametrize(
    ("options", "folder"),
    [
        ([], "runs/staff{}"),
        (["--relation=worksFor", "--agent=none"], "runs/worksfor{}"),
        (["--seed=1", "--seed=2"], "runs/staff-seeds{}/seed-1"),
    ],
)
def test_overwrite_replaces_only_the_same_graphs_run_and_names_it(command, options, folder):
    command("train", "--data=staff.csv", *options)
    assert "Replacing" not in command("train", "--data=other/staff.csv", *options, "--overwrite").err
    before = saved()
    assert [before[folder.format(number)] for number in ("", "-2")] == ["staff.csv", "other/staff.csv"]
    staff(48).to_csv("other/staff.csv", index=False)
    printed = command("train", "--data=other/staff.csv", *options, "--overwrite")
    assert f"Replacing the run of other/staff.csv in {Path(folder.format('-2')).resolve()}" in printed.err
    assert saved() == before


def test_another_graph_at_the_same_path_gets_another_folder(command):
    command("train", "--data=staff.csv")
    staff().replace("person", "robot", regex=True).to_csv("staff.csv", index=False)
    command("train", "--data=staff.csv", "--overwrite")
    assert sorted(saved()) == ["runs/staff", "runs/staff-2"]


def test_each_graph_resumes_its_own_unfinished_run(command, likes_fails):
    command("train", "--data=staff.csv", status=2)
    command("train", "--data=other/staff.csv", "--overwrite", status=2)
    for graph in ("other/staff.csv", "staff.csv"):
        assert "Resuming" in command("train", f"--data={graph}", status=1).err
    assert saved() == {"runs/staff": "staff.csv", "runs/staff-2": "other/staff.csv"}


@pytest.mark.parametrize(
    "arguments", [["train", "--data=staff.csv"], ["complete", "staff.csv"], ["audit", "staff.csv"]]
)
def test_a_relation_that_fails_twice_fails_the_command_and_the_others_answer(command, likes_fails, arguments):
    command(*arguments, status=2)
    assert "Error: 'likes' failed: On purpose.\nThe run is saved in runs" in command(*arguments, status=1).err
    assert len(kgpath.open_run("runs/staff").predict("person 1", relation="worksFor"))


def test_a_failed_relation_says_why_and_no_list_leaves_it_out_silently(likes_fails, caplog):
    with pytest.raises(RuntimeError) as raised:
        kgpath.train(staff(), settings=LINEAR)
    (run,) = raised.value.runs
    for ask in (run.predict, run.complete, run.audit, run.paths, run.history):
        with pytest.raises(kgpath.InputError, match="'likes' gives no answers, since its training failed: On purpose"):
            ask(relation="likes")
    for job, arguments in (("complete", ()), ("audit", ()), ("paths", ()), ("relate", ("person 1", "firm 2"))):
        caplog.clear()
        assert "likes" not in set(getattr(kgpath.open_run(run.path), job)(*arguments)["relation"])
        assert caplog.text.count("'likes' is left out, since its training failed: On purpose") == 1


def test_an_unlearned_relation_is_not_taken_for_a_learned_one():
    run = kgpath.train(staff().replace({"worksFor": "ex:likes"}), "ex:likes", agent="none", settings=LINEAR)
    with pytest.raises(kgpath.InputError, match="has not learned 'likes'"):
        run.predict("person 1", relation="Likes")


def test_a_failed_relation_stops_no_other_seed_and_fails_every_repeat(command, likes_fails):
    arguments = ["train", "--data=staff.csv", "--seed=1", "--seed=2", "--json"]
    for status in (2, 2, 1, 1):
        printed = command(*arguments, status=status)
    assert [metrics["failed"] for metrics in json.loads(printed.out)] == [{"likes": "On purpose."}] * 2


def test_without_a_folder_the_error_holds_the_run_and_tune_scores_none(likes_fails, tmp_path):
    with pytest.raises(RuntimeError, match="'likes' failed: On purpose") as raised:
        kgpath.train(staff(), settings=LINEAR)
    assert len(raised.value.runs[0].predict("person 1", relation="worksFor"))
    with pytest.raises(RuntimeError, match="trial 1 has no score"):
        kgpath.tune(staff(), settings=LINEAR, out=tmp_path / "best.yaml")


@pytest.mark.parametrize("has_split", [False, True])
def test_stats_calls_learnable_what_train_learns(has_split, tmp_path):
    lonely = pd.DataFrame([(f"x{i}", "lonely", f"y{i}") for i in range(30)], columns=["head", "relation", "tail"])
    facts = pd.concat([lonely, staff()])
    rows = facts.to_numpy().tolist()
    data = kgpath.load(write_splits(tmp_path, train=rows[:-6], test=rows[-6:]) if has_split else facts)
    learnable = sorted(kgpath.stats(data).query("learnable")["relation"])
    assert learnable == sorted(kgpath.train(data, settings=LINEAR).relations)
    assert "lonely" in learnable


def test_a_fast_run_lists_the_paths_that_the_linear_member_would(tmp_path):
    settings = TINY | {"flow.min_queries": 100, "reasoner.max_length": 2}
    kgpath.train(staff(), "worksFor", config="fast", settings=settings, out=tmp_path / "fast")
    fast = kgpath.open_run(tmp_path / "fast")
    linear = kgpath.train(staff(), "worksFor", agent="none", settings=LINEAR)
    assert fast.paths()["path"][0] == "memberOf -> teamOf"
    assert fast.paths().equals(linear.paths())
    assert fast.export_rules("anyburl", top=1) == linear.export_rules("anyburl", top=1)
