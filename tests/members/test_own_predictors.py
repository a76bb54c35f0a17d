"""A user's predictor, from its file to a stored run's answers."""

import json
import sys
from pathlib import Path

import pytest
from helpers import TINY, run_files, staff, write_examples

import kgpath
from kgpath import InputError, viz
from kgpath.api.run import stored_run
from kgpath.cli import main
from kgpath.graph.queries import Queries
from kgpath.numerics.checkpoint import Checkpoint

MINE = """
import numpy as np
import kgpath

class TwoSteps(kgpath.Predictor):
    def fit(self, data):
        self.steps = np.array([2 * data.graph.relations.find(name) for name in ("memberOf", "teamOf")])

    def walks(self, graph, entity):
        first, second = self.steps
        return [[entity, a, b] for a in graph.answers_of(entity, first) for b in graph.answers_of(a, second)]

    def score_queries(self, graph, queries):
        ends = ([walk[-1] for walk in self.walks(graph, query.entity)] for query in queries)
        return np.array([np.bincount(np.array(own, int), minlength=graph.num_entities) for own in ends])

    def reasons(self, graph, query, answers, limit):
        walks = self.walks(graph, query.entity)
        return [[kgpath.Citation(walk, tuple(self.steps), 1) for walk in walks if walk[-1] == a] for a in answers]

class Proposing(TwoSteps):
    parts = ("reached", "even")

    def parts_of(self, graph, query, entities):
        ends = [walk[-1] for walk in self.walks(graph, query.entity)]
        return [np.isin(entities, ends), entities % 2 == 0]

    def score_parts(self, graph, queries):
        assert len(queries) == 2, "only the check after `fit` may score every entity"
        return np.stack([self.parts_of(graph, query, np.arange(graph.num_entities)) for query in queries], axis=1)

    def propose(self, graph, query):
        ends = np.array([walk[-1] for walk in self.walks(graph, query.entity)], int)
        return kgpath.Proposal(ends, lambda entities: np.array(self.parts_of(graph, query, entities), float))

class Narrow(TwoSteps):
    def score_queries(self, graph, queries):
        return np.zeros((len(queries), 3))

class Infinite(TwoSteps):
    def score_queries(self, graph, queries):
        return np.full((len(queries), graph.num_entities), -np.inf)

class Forgetful(TwoSteps):
    def fit(self, data):
        self.steps = [0, 2]

class Wordy(TwoSteps):
    def fit(self, data):
        self.steps = np.array(["memberOf"])
"""


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)
    write_examples(tmp_path)
    yield
    sys.modules.pop("mine", None)


def train(predictor, relation="worksFor", settings=TINY, **options):
    return kgpath.train(staff(), relation, agent="none", predictor=predictor, settings=settings, **options)


def test_the_docs_predictor_has_its_settings_a_row_and_a_part(capsys):
    staff().to_csv("staff.csv", index=False)
    words = (
        "train --data staff.csv --relation worksFor --agent none --without embedding --without flow --out run --json"
    )
    with pytest.raises(SystemExit, match="0"):
        main([*words.split(), "--predictor", "my_predictor:Peers", "--set", "predictors.peers.smoothing=2"])
    rows = json.loads(capsys.readouterr().out)["overall"]
    assert list(rows) == ["reasoner", "linear", "peers", "popularity", "chance"]
    assert rows["peers"]["mrr"] > 2 * rows["chance"]["mrr"]
    run = kgpath.open_run("run", trust=True)
    assert run.settings["predictors"] == {"peers": {"smoothing": 2}}
    assert run.evaluate()["overall"] == rows
    explanation = run.explain("person 1", "firm 1")
    stack, graph = stored_run(run).reasoner(relation := run.data.relations.find("worksFor"))
    head, tail = map(graph.entities.find, ("person 1", "firm 1"))
    query = Queries.of(head, 2 * relation, hidden=tail)
    alone = [*stack.members["linear"].score_parts(graph, query), stack.members["peers"].score_queries(graph, query)]
    weighed = stack.blend(2 * relation).scale * [scores[0, tail] for scores in alone]
    assert [explanation.parts[part] for part in stack.parts] == pytest.approx(weighed, abs=1e-4)
    assert weighed[0] > 0.1
    assert list(explanation.parts) == ["paths", "rules", "popularity", "embedding", "peers", "baseline"]
    report = viz.write_report(run).read_text()
    assert "Peers:</dt> <dd>that predictor alone" in report
    assert "predictors.peers.smoothing=2" in report


def test_a_predictor_alone_answers_and_its_walks_are_shown(capsys):
    run = train("mine:TwoSteps", without=["linear", "flow", "embedding"], out="run")
    explanation = run.explain("person 1", "firm 1")
    (walk,) = explanation.walks
    assert (walk.entities, walk.part) == (["person 1", "team 1", "firm 1"], "twosteps")
    assert walk.weight == pytest.approx(explanation.parts["twosteps"])
    assert explanation.supported
    with pytest.raises(SystemExit, match="0"):
        main(["predict", "run", "--head", "person 1", "--include-known", "--top", "1", "--trust"])
    assert "person 1 -memberOf-> team 1 -teamOf-> firm 1" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "part"), [("TwoSteps", "twosteps"), ("Proposing", "reached")])
def test_a_predictor_serves_a_shortlist_with_or_without_propose(name, part):
    settings = TINY | {"reasoner.shortlist_above": 0}
    run = train(f"mine:{name}", settings=settings, without=["linear", "flow", "embedding"])
    rows = run.metrics["overall"]
    assert rows["reasoner"]["tail_mrr"] > 0.7 > 5 * rows["chance"]["tail_mrr"]  # some steps of the walks are held out
    explanation = run.explain("person 1", "firm 1")
    assert explanation.parts[part] > 1
    assert explanation.walks[0].weight == pytest.approx(explanation.parts[part])


def test_its_module_is_imported_only_with_consent():
    train("mine:TwoSteps", out="run")
    del sys.modules["mine"]
    run = kgpath.open_run("run")
    assert len(run.paths())
    for ask in (lambda: run.predict("person 1"), run.evaluate, lambda: run.evaluate(graph=staff(60))):
        with pytest.raises(InputError, match="own predictor, 'mine:TwoSteps'.*trust=True"):
            ask()
    assert "mine" not in sys.modules


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Narrow", "must score every entity"),
        ("Infinite", "not finite"),
        ("Forgetful", "lacks `steps`"),
        ("Wordy", "cannot store"),
    ],
)
def test_a_faulty_predictor_is_told_why_and_leaves_nothing(name, message):
    with pytest.raises(InputError, match=message):
        train(f"mine:{name}", ["worksFor", "likes"], out="runs/run")
    assert not list(Path("runs").iterdir())


def test_workers_give_the_same_run():
    both = (train("mine:TwoSteps", ["worksFor", "likes"], workers=workers) for workers in (1, 2))
    assert run_files(next(both)) == run_files(next(both))


def test_a_pykeen_model_needs_no_trust_and_resumes_to_the_same_weights(monkeypatch, caplog):
    settings = TINY | {"predictors.rotate.epochs": 4, "predictors.rotate.embedding_dim": 8}
    whole, save = train("pykeen.models:RotatE", settings=settings), Checkpoint.save_if_due

    def save_then_stop(self, **progress):
        save(self, **progress)
        if progress.get("epochs") == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "INTERVAL_SECONDS", 0)
    monkeypatch.setattr(Checkpoint, "save_if_due", save_then_stop)
    with pytest.raises(KeyboardInterrupt):
        train("pykeen.models:RotatE", settings=settings, out="run")
    assert run_files(train("pykeen.models:RotatE", settings=settings, out="run")) == run_files(whole)
    assert "Resuming from a checkpoint" in caplog.text
    assert kgpath.open_run("run").predict("person 1").equals(whole.predict("person 1"))
