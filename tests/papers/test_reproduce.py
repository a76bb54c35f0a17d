"""`reproduce`, with a small graph standing in for NELL-995."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from helpers import TINY, staff

import kgpath
from kgpath import InputError
from kgpath.cli import main
from kgpath.config.resolution import resolve
from kgpath.embeddings.cache import cached_embedding
from kgpath.embeddings.settings import EmbeddingSettings
from kgpath.evaluation.metrics import Ranking
from kgpath.graph.dataset import Dataset
from kgpath.papers import comparison, examples, experiments
from kgpath.papers.baselines import baseline_metrics
from kgpath.papers.markdown import markdown
from kgpath.papers.methods import BASELINES, METHODS, papers_settings_of
from kgpath.papers.pipeline import DATA, TABLES

SMALL = TINY | {"train.updates": 2, "train.teacher_updates": 0, "train.teacher_after_miss": 0, "walk.path_walks": 4}
COMMITTED_RESULTS = Path(__file__).parents[2] / "benchmarks" / "results" / "papers" / "results"
CELLS = [cell for file in comparison.FILES.values() for cell in comparison.cells(yaml.safe_load(file.read_bytes()))]


@pytest.fixture(autouse=True)
def trainings(monkeypatch):
    """The names of the runs that get trained."""
    facts = staff(24, names=["concept_athlete_brandon_marshall"]).query("relation != 'likes'")
    data, trained = kgpath.load(facts.replace({"worksFor": "athletePlaysInLeague"})), []

    def train(*arguments, out, **more):
        trained.append(out.name)
        return kgpath.train(*arguments, out=out, **more)

    # Only a benchmark's own labelled pairs are scored by DeepPath's evaluators, so the drawn ones stand in for those.
    split = Dataset.split
    monkeypatch.setattr(Dataset, "split", lambda *given, **more: replace(split(*given, **more), given=True))
    monkeypatch.setattr(experiments, "load", lambda name: data)
    monkeypatch.setattr(experiments, "train", train)
    return trained


def reproduce(table, out, **more):
    return kgpath.reproduce(table, **{"data": "nell-995", "out": out, "settings": SMALL} | more)


def test_a_cell_is_the_mean_of_its_runs_and_tables_share_them(tmp_path, trainings):
    table = reproduce("divine-4", tmp_path, seed=[0, 1])
    runs = [kgpath.open_run(tmp_path / f"runs/nell-995.deeppath-gail.seed{seed}").metrics["overall"] for seed in (0, 1)]
    (cell,) = (row for row in table["rows"] if (row["section"], row["row"]) == ("original GAIL", "fact MAP"))
    ours = [run["agent"]["released_fact_map"] for run in runs]
    assert cell["own_form"] == pytest.approx(fmean(run["agent"]["fact_map"] for run in runs), abs=2e-4)
    assert (cell["ours"], cell["spread"]) == pytest.approx((fmean(ours), stdev(ours)), abs=2e-4)
    assert (cell["published"], cell["difference"]) == pytest.approx((0.468, cell["ours"] - 0.468))
    for control in ("untrained", "chance"):
        assert cell[control] == pytest.approx(fmean(run[control]["released_fact_map"] for run in runs), abs=2e-4)
    assert json.loads((tmp_path / "divine-4.json").read_text()) == table
    assert f"| fact MAP | 0.468 | {cell['ours']:.3f} ± " in (tmp_path / "divine-4.md").read_text("utf-8")

    assert reproduce("divine-4", tmp_path, seed=[1, 0]) == table
    ablations = reproduce("divine-5", tmp_path, train=False)
    assert [row["ours"] is not None for row in ablations["rows"]] == [True, False, False, False]
    assert "| without demonstrations | 0.796 | not run |" in markdown(ablations)
    assert len(trainings) == 4
    with pytest.raises(InputError, match="made with other settings"):
        reproduce("divine-4", tmp_path, settings=SMALL | {"train.updates": 3})

    result = tmp_path / "results/nell-995.deeppath-gail.seed0.json"
    result.write_text(result.read_text()[:50])
    with pytest.raises(InputError, match="damaged. Delete it"):
        reproduce("divine-4", tmp_path)
    result.unlink()
    with pytest.raises(InputError, match="made with other settings"):
        reproduce("divine-4", tmp_path, settings=TINY)
    assert reproduce("divine-4", tmp_path, seed=[0, 1], train=False) == table
    assert len(trainings) == 4
    assert "--seed 1 --set embeddings.dim=8" in table["command"]

    result.write_text(json.dumps(json.loads(result.read_text()) | {"failed": {"memberOf": "MemoryError"}}))
    assert "count there at chance: memberOf." in markdown(reproduce("divine-4", tmp_path))


def test_a_result_without_the_released_metrics_is_not_set_beside_the_published_figure(tmp_path, caplog):
    shutil.copytree(COMMITTED_RESULTS, tmp_path / "results")
    assert reproduce("divine-4", tmp_path, settings={}, train=False)["rows"][-1]["ours"] is not None
    assert "not measured with DeepPath's evaluators" not in caplog.text
    result = tmp_path / "results/nell-995.deeppath-gail.seed0.json"
    result.write_text(result.read_text().replace("released_", "other_"))
    cell = reproduce("divine-4", tmp_path, settings={}, train=False)["rows"][-1]
    assert (cell["ours"], cell["difference"]) == (None, None)
    assert 0 < cell["own_form"] <= 1
    assert "not measured with DeepPath's evaluators" in caplog.text


def test_the_papers_settings_reach_the_runs_and_need_their_own_folder(tmp_path):
    table = reproduce("divine-4", tmp_path, papers_settings=True)
    settings = kgpath.open_run(tmp_path / "runs/nell-995.deeppath-divine.seed0").settings
    assert (settings["walk"]["max_steps"], settings["rewards"]["hidden"], settings["train"]["updates"]) == (50, 1024, 2)
    assert "--papers-settings" in table["command"]
    with pytest.raises(InputError, match="made with other settings"):
        reproduce("divine-4", tmp_path)


def test_the_papers_settings_keep_what_makes_each_method_itself():
    for data in DATA:
        chosen = {method: resolve(papers_settings_of(method, data)) for method in METHODS}
        variants = [chosen[method] for method in ("attnpath-plain", "attnpath-msrr", "attnpath")]
        assert [(one.walk.force, one.train.scale_by_difficulty) for one in variants] == [(0, 0), (0, 1), (1, 1)]
        assert {(one.train.updates, one.train.invalid_penalty) for one in variants} == {(500, 1)}
        assert variants[0].train.dropout == (0.15 if "fb" in data else 0.1)
        assert chosen["deeppath-no-dynamic"].rewards["sampling"] == "static"
        assert (chosen["minerva-divine"].agent, chosen["minerva-divine"].reward) == ("minerva", "divine")
        assert chosen["minerva"].train.updates == (3000 if "qa" in data else 100)


def test_paths_and_attention_are_those_of_the_run(tmp_path, monkeypatch):
    asked = ("nell-995", "concept_athlete_brandon_marshall", "athletePlaysInLeague", "Golf")
    monkeypatch.setattr(examples, "_ATTENDED", [asked])
    paths, attention = (reproduce(table, tmp_path)["rows"] for table in ("attnpath-4", "attnpath-5"))
    run = kgpath.open_run(tmp_path / "runs/nell-995.attnpath.seed0")
    shown = [row["row"] for row in paths if row["section"].endswith("AttnPath")]
    assert shown == run.paths(relation=asked[2], top=5)["path"].tolist() != []
    assert [row["row"] for row in attention] == run.attention(asked[1], relation=asked[2])["neighbor"].tolist() != []


@pytest.mark.parametrize("model", BASELINES)
def test_a_baseline_ranks_by_the_models_own_score(model):
    data = kgpath.load(pd.concat([staff(), staff().replace({"likes": "knows"})]))
    settings = EmbeddingSettings(dim=8, min_steps=10, epochs=1, seed=0)
    embedding, relation = cached_embedding(model, data, settings, "cpu"), data.relations.find("worksFor")
    split = data.split(relation, "test")
    asked = torch.tensor([[head, 2 * relation] for head in split.pairs[:, 0]])
    scores = embedding.model().score_t(asked).numpy()[np.arange(len(asked)), split.pairs[:, 1]]
    expected = Ranking(scores, split.labels, split.pairs[:, 0]).mean_average_precision()
    rows = baseline_metrics(embedding, data, "test")["relations"]["worksFor"]
    assert rows["embedding"]["link_map"] == pytest.approx(expected)
    assert "tail_mrr" not in rows["embedding"]


@pytest.mark.parametrize("table", sorted(set(TABLES) - {"attnpath-3"}))
def test_an_empty_folder_gives_a_table_of_nothing_run(table, tmp_path, capsys):
    with pytest.raises(SystemExit) as stopped:
        main(["reproduce", table, "--no-train", "--out", str(tmp_path), "--json"])
    assert stopped.value.code == 0
    assert {row["ours"] for row in json.loads(capsys.readouterr().out)["rows"]} == {None}
    assert "not run" in (tmp_path / f"{table}.md").read_text("utf-8")


def test_every_cell_names_a_known_method_and_data_set_and_tables_agree():
    assert {cell["method"] for cell in CELLS} == {*METHODS, comparison.GRAPH}
    assert {cell["data"] for cell in CELLS} == set(DATA)
    published = {}
    for cell in CELLS:
        what = tuple(cell.get(key) for key in ("data", "method", "metric", "relation"))
        assert published.setdefault(what, cell["published"]) == cell["published"], what


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"table": "divine-9"}, "Choose among attnpath-2"),
        ({"data": "umls"}, "do not use 'umls'"),
        ({"data": "fb15k-237"}, "does not use fb15k-237"),
        ({"seed": []}, "No seed"),
        ({"settings": {"agent": "minerva"}}, "The table decides agent"),
        ({"settings": {"walk.force": True}}, "The table decides walk.force"),
        ({"table": "divine-3", "settings": {"train.teacher_updates": 5}}, "The teacher shows relations"),
        ({"workers": 0}, "Cannot use 0 workers"),
        ({"settings": {"train.updatez": 1}}, "Unknown setting"),
    ],
)
def test_bad_input_is_refused_before_any_work(arguments, message, tmp_path):
    with pytest.raises(InputError, match=re.escape(message)):
        kgpath.reproduce(**{"table": "divine-4", "out": tmp_path} | arguments)
    assert not any(tmp_path.iterdir())


def test_names_stay_text_in_markdown():
    row = {"section": "<b>", "row": "a|b *c* _d_ e_f [g](h)\n", "ours": 1.0}
    page = markdown({"title": "", "command": "", "note": None, "rows": [row]})
    assert r"## \<b\>" in page
    assert r"| a\|b \*c\* \_d\_ e_f \[g\](h)\\n | 1.000 |" in page
