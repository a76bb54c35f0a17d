"""The learning in an update: what is kept, what is learned, and that every kind of run has a next one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from frozen_runs import FROZEN, facts
from helpers import TINY, run_files

import kgpath
from kgpath.api.run import stored_run
from kgpath.api.training_update import relearn
from kgpath.graph.facts import Facts
from kgpath.io.assemble import _renumbered
from kgpath.storage.workspace import Workspace, staged
from kgpath.support.errors import InputError
from kgpath.training.validation_check import ValidationRanks

SMALL = TINY | {"embeddings.dim": 16, "embeddings.min_steps": 100, "embeddings.negatives": 64, "flow.max_queries": 4000}
SMALL |= {"reasoner.queries": 60, "reasoner.validation_facts": 30, "reasoner.gap_entities": 100}
SMALL |= {"reasoner.pooled_queries": 16, "reasoner.max_length": 3, "reasoner.max_paths": 30}


class ByEntity(kgpath.Predictor):
    """It has a table by entity id, which would be wrong in the next graph."""

    def fit(self, data):
        self.degree = data.graph.degree.astype(np.float32)

    def score_queries(self, graph, queries):
        rows = graph.training_ids(len(self.degree))
        return np.tile(np.where(rows < 0, 0, self.degree[rows]), (len(queries), 1))


def changed(data, remove=(), **added):
    """With further named facts by split, and without some rows of its training facts."""
    rows = [row for rows in added.values() for row in rows]
    entities = data.entities.extended(sorted({end for row in rows for end in row[::2]} - set(data.entities.keys)))
    relations = data.relations.extended(sorted({row[1] for row in rows} - set(data.relations.keys)))
    parts = {"train": Facts(np.delete(data.train, np.array(remove, int), axis=0))}
    for split, rows in added.items():
        triples = np.array([(entities.ids[h], relations.ids[r], entities.ids[t]) for h, r, t in rows])
        parts[split] = Facts.joined(parts.get(split, data.parts[split]), Facts(triples))
    data = replace(data.with_parts(parts), entities=entities, relations=relations)
    ordered = _renumbered(data)
    ids = relations.directed_ids(ordered.relations.keys) >> 1
    parts = {name: facts.renumbered(relation_ids=ids).sorted() for name, facts in ordered.parts.items()}
    return replace(ordered, relations=replace(relations, trained_as=None), parts=parts)


def updated(run, data, out, **options):
    with staged(out, "update", overwrite=False) as workspace:
        relearned = relearn(stored_run(run), data, workspace, **options)
        workspace.folder.write_data(relearned.data)
        workspace.folder.write_metrics(relearned.metrics)
        workspace.folder.write_manifest(relearned.manifest)
    return kgpath.open_run(out, trust=True), relearned.due


@pytest.mark.parametrize("name", sorted(str(path.parent.relative_to(FROZEN)) for path in FROZEN.glob("*/*/run.json")))
def test_every_kind_of_stored_run_has_a_next_one(name, tmp_path):
    old = kgpath.open_run(FROZEN / name)
    joins = [("a newcomer", "memberOf", "team1"), ("a newcomer", "wears", "hat1"), ("p1", "owns", "team1")]
    new, _ = updated(old, changed(old.data, remove=[0, 9], train=joins), tmp_path / "run")
    assert list(new.metrics["overall"]) == list(old.evaluate()["overall"])
    if old.settings["reasoner"]["enabled"]:
        assert new.predict("a newcomer", relation="worksFor")["tail_id"][0] == "firm1"
        assert new.evaluate()["overall"]["reasoner"]["mrr"] > 2 * new.metrics["overall"]["chance"]["mrr"]


def named(data, triples):
    return [(data.entities.keys[h], data.relations.keys[r], data.entities.keys[t]) for h, r, t in triples.tolist()]


def member(run, name):
    return stored_run(run).stacks.unweighted().members[name]


def mrr(run, row="reasoner"):
    return run.metrics["overall"][row]["mrr"]


def relation_model(run, name="worksFor"):
    return stored_run(run).model(run.data.relations.ids[name])


def mixing(run):
    model = relation_model(run)
    return stored_run(run).stacks.adapted(model).blend(2 * model.relation).mixing.tolist()


def rows_of(data, relation):
    return np.flatnonzero(data.train[:, 1] == data.relations.ids[relation])


@pytest.fixture(scope="module")
def newcomers(planted):
    """Thirty people, who are not in the earlier graph."""
    return np.setdiff1d(planted.train[rows_of(planted, "worksFor"), 0], planted.held_out_facts[:, 0])[::12][:30]


@pytest.fixture(scope="module")
def earlier(planted, newcomers):
    is_later = np.isin(planted.train[:, ::2], newcomers).any(1) | (np.arange(len(planted.train)) % 25 == 0)
    return kgpath.train(changed(planted, remove=np.flatnonzero(is_later)), "worksFor", agent="none", settings=SMALL)


@pytest.fixture(scope="module")
def later(earlier, planted):
    """The whole graph, with the relation ids of the earlier one."""
    return changed(
        earlier.data, train=sorted(set(named(planted, planted.train)) - set(named(earlier.data, earlier.data.train)))
    )


@pytest.fixture(scope="module")
def caught_up(earlier, later, tmp_path_factory):
    run, due = updated(earlier, later, tmp_path_factory.mktemp("updates") / "run")
    assert not due
    return run


def test_an_update_ranks_as_well_as_a_full_training(earlier, later, caught_up, tmp_path):
    anew, _ = updated(earlier, later, tmp_path / "run", full=True)
    assert mixing(anew) != mixing(earlier)
    assert mrr(caught_up) > mrr(earlier)
    assert mrr(caught_up) > mrr(anew) - 0.02


def test_a_small_change_keeps_the_weights_and_renews_the_counts(earlier, caught_up):
    assert mixing(caught_up) == mixing(earlier)
    np.testing.assert_equal(relation_model(caught_up).calibration, relation_model(earlier).calibration)
    data = caught_up.data
    edge_type = 2 * data.relations.ids["worksFor"]
    linear = stored_run(caught_up).stacks.adapted(relation_model(caught_up)).members["linear"]
    rules = linear.rankers[edge_type + 1].rules  # the employers are few, so all are counted from
    leads = {(head, tail) for head, tail in data.train[rows_of(data, "leads")][:, ::2].tolist()}
    works = {(head, tail) for head, tail in data.train[rows_of(data, "worksFor")][:, ::2].tolist()}
    assert len(leads) > len(rows_of(earlier.data, "leads"))
    assert rules.correct[rules.paths.index((2 * data.relations.ids["leads"] + 1,))] == len(leads & works)


def test_a_larger_graph_is_counted_again_only_once_changes_add_up(earlier, tmp_path, monkeypatch):
    monkeypatch.setattr("kgpath.training.drift._FEW_FACTS", 0)
    runs = [earlier]
    for number in range(2):
        data = changed(runs[-1].data, remove=range(0, len(runs[-1].data.train), 16))
        runs.append(updated(runs[-1], data, tmp_path / str(number))[0])
    key = f"linear/rankers/{2 * relation_model(earlier).relation + 1}/correct"
    counts = [relation_model(run).reasoner[key].sum() for run in runs]
    assert counts[0] == counts[1] > counts[2]


def test_the_embedding_learns_the_new_entities_and_keeps_the_others(planted, newcomers, earlier, caught_up):
    data = caught_up.data
    heads, relations, tails = data.train[rows_of(data, "worksFor")].T
    is_new = np.isin(heads, [data.entities.ids[planted.entities.keys[person]] for person in newcomers])
    scores = member(caught_up, "embedding").score_tails(heads, 2 * relations)
    is_first = scores.argmax(1) == tails
    assert is_first[is_new].mean() > 0.6 * is_first[~is_new].mean()
    assert mrr(caught_up, "embedding") > mrr(earlier, "embedding") - 0.03


def test_the_network_learns_what_a_relation_has_come_to_mean(planted, tmp_path):
    rows = rows_of(planted, "worksFor")
    true = named(planted, planted.train[rows])
    homes = [(h, "worksFor", t) for h, _, t in named(planted, planted.train[rows_of(planted, "livesIn")])]
    settings = SMALL | {"reasoner.without": ["linear", "embedding", "types"]}
    old = kgpath.train(changed(planted, remove=rows, train=homes), "worksFor", agent="none", settings=settings)
    data = changed(old.data, remove=rows_of(old.data, "worksFor"), train=true)
    new, _ = updated(old, data, tmp_path / "run")
    assert mrr(new, "flow") > old.evaluate(graph=data)["overall"]["flow"]["mrr"] + 0.1


def test_held_out_facts_reach_no_further_training(earlier, later, caught_up, tmp_path):
    other_tests = later.with_parts({"test": Facts(later.test[::2])})
    assert run_files(updated(earlier, other_tests, tmp_path / "test")[0]) == run_files(caught_up)
    other_validation, _ = updated(earlier, later.with_parts({"valid": Facts(later.valid[::2])}), tmp_path / "valid")
    np.testing.assert_equal(*(member(run, "embedding").to_arrays() for run in (other_validation, caught_up)))


def test_a_run_that_learned_from_a_test_fact_is_trained_from_nothing(earlier, tmp_path, caplog):
    row = rows_of(earlier.data, "worksFor")[:1]
    new, _ = updated(
        earlier, changed(earlier.data, row, test=named(earlier.data, earlier.data.train[row])), tmp_path / "run"
    )
    assert "trained from nothing" in caplog.text
    assert mixing(new) != mixing(earlier)


@pytest.mark.parametrize("stages", [2, 4])
def test_an_interrupted_update_resumes_to_the_same_run(earlier, later, caught_up, stages, tmp_path, monkeypatch):
    record = Workspace._record

    def record_some(workspace, done):
        if len(workspace.done) >= stages:
            raise KeyboardInterrupt
        record(workspace, done)

    monkeypatch.setattr(Workspace, "_record", record_some)
    with pytest.raises(KeyboardInterrupt):
        updated(earlier, later, tmp_path / "run")
    monkeypatch.undo()
    assert run_files(updated(earlier, later, tmp_path / "run")[0]) == run_files(caught_up)


def test_small_changes_add_up_to_a_new_fit(earlier, tmp_path):
    runs = [earlier]
    for number in range(3):
        data = changed(runs[-1].data, remove=rows_of(runs[-1].data, "worksFor")[::6])
        runs.append(updated(runs[-1], data, tmp_path / str(number))[0])
    assert mixing(runs[0]) == mixing(runs[1]) != mixing(runs[2]) == mixing(runs[3])


def test_a_relation_is_fitted_anew_when_a_new_one_mirrors_it(earlier, tmp_path):
    data = earlier.data
    mirrors = [(t, "employs", h) for h, _, t in named(data, data.train[rows_of(data, "worksFor")])]
    new, _ = updated(earlier, changed(data, train=mirrors), tmp_path / "run")
    assert (2 * new.data.relations.ids["employs"] + 1,) in relation_model(new).found["search"]


def test_a_full_training_is_due_once_validation_facts_rank_worse(earlier, tmp_path):
    data = earlier.data
    cities = [(h, "worksFor", t) for h, _, t in named(data, data.train[rows_of(data, "livesIn")][:100])]
    _, due = updated(earlier, changed(data, valid=cities), tmp_path / "run")
    assert "validation facts has fallen" in due


def test_a_fall_that_chance_could_give_is_not_clear():
    rng = np.random.default_rng(0)
    before = ValidationRanks(np.arange(300), 1 / rng.integers(1, 5, 300))
    assert ValidationRanks(before.tickets, before.reciprocal - 0.02).is_clearly_below(before)
    assert not ValidationRanks(before.tickets + 300, before.reciprocal - 0.02).is_clearly_below(before)


def test_ensembles_and_users_predictors_are_updated(tmp_path):
    data = kgpath.open_run(FROZEN / "format-3" / "shortlisted").data
    predictors = [f"{__name__}:ByEntity", "pykeen.models:DistMult"]
    settings = TINY | {"flow.networks": 2, "predictors.distmult.epochs": 1}
    old = kgpath.train(data, predictor=predictors, settings=settings)
    new, _ = updated(old, changed(old.data, train=[("a newcomer", "owns", "team1")]), tmp_path / "run")
    assert member(new, "byentity").degree.tolist() == new.data.without_tests().training_graph.degree.tolist()
    assert len(member(new, "flow").others) == 1
    assert "owns" in new.relations


def test_a_run_whose_relation_is_gone_is_refused(earlier, tmp_path):
    with pytest.raises(InputError, match="'worksFor', of which no fact is left"):
        updated(earlier, changed(earlier.data, remove=rows_of(earlier.data, "worksFor")), tmp_path / "run")


def test_relations_may_go_or_be_merged_while_workers_refit_the_others(tmp_path):
    kgpath.train(pd.DataFrame(facts(), columns=["head", "relation", "tail"]), settings=TINY, out=tmp_path / "run")
    hats = [fact for fact in facts() if fact[1] == "wears"]
    merge = pd.DataFrame({"first": ["livesIn"], "second": ["basedIn"]})
    kgpath.update(tmp_path / "run", remove=hats, merge=merge, workers=2)
    run = kgpath.open_run(tmp_path / "run")
    assert sorted(run.relations) == ["livesIn", "memberOf", "teamOf", "worksFor"]
    assert run.complete(top=5)["probability"].between(0, 1).all()


def test_only_a_full_training_gains_a_member_for_new_attributes(tmp_path, caplog):
    old = kgpath.open_run(FROZEN / "format-3" / "shortlisted")
    numbers = {"age": np.arange(len(old.data.entities), dtype=float)}
    attributes = replace(old.data.entities.attributes, numbers=numbers)
    data = replace(old.data, entities=replace(old.data.entities, attributes=attributes))
    assert "numbers" not in updated(old, data, tmp_path / "kept")[0].metrics["overall"]
    assert "no member for the entities' numbers" in caplog.text
    assert "numbers" in updated(old, data, tmp_path / "full", full=True)[0].metrics["overall"]
