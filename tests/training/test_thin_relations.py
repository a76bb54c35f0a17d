"""Every relation is answered, however few its facts."""

import numpy as np
import pandas as pd
import pytest
from curated import firms, triples
from helpers import TINY, staff

import kgpath
from kgpath.answering import completion, promise
from kgpath.answering.answers import Ranker
from kgpath.api.run import stored_run

COLUMNS = ["head", "relation", "tail"]
FIVE_FACTS = [
    ("ann", "parentOf", "bob"),
    ("ann", "parentOf", "cat"),
    ("bob", "siblingOf", "cat"),
    ("ann", "livesIn", "york"),
    ("bob", "livesIn", "york"),
]


def with_one_fact():
    return pd.concat([staff(), pd.DataFrame([("person 0", "founded", "firm 0")], columns=COLUMNS)])


def long_tail(relations=60):
    """Each relation joins three people to their firms."""
    rows = [(f"person {i % 40}", f"says {i // 3}", f"firm {i % 4}") for i in range(3 * relations)]
    return pd.concat([staff(), pd.DataFrame(rows, columns=COLUMNS)])


def train(facts, config, **options):
    settings = {} if config == "instant" else TINY
    return kgpath.train(facts, config=config, settings=settings, **options)


@pytest.mark.parametrize("config", ["instant", "fast", "quick", None])
def test_a_relation_of_one_fact_is_answered(config):
    run = train(with_one_fact(), config)
    assert {"founded", "teamOf", "worksFor"} <= set(run.relations)
    assert len(run.predict("person 1", relation="founded", top=3)) == 3
    assert len(run.predict(tail="firm 1", relation="founded", top=3)) == 3
    assert 0 < run.explain("person 1", "firm 1", relation="founded").probability < 1
    assert set(run.complete(relation="founded")["relation"]) == {"founded"}
    audit = run.audit(top=1000)
    assert len(audit) == len(run.data.facts)
    assert not any(audit.attrs["unjudged"].values())
    assert not (run.path / "relations" / f"{run.data.relations.find('founded')}.safetensors").exists()


@pytest.mark.parametrize("config", ["instant", "quick", None])
@pytest.mark.parametrize("count", [1, 5])
def test_a_graph_without_validation_facts_is_answered(config, count):
    run = train(pd.DataFrame(FIVE_FACTS[:count], columns=COLUMNS), config)
    assert not len(run.data.valid)
    listed = run.complete()
    assert listed["probability"].between(0, 1).all()
    assert config != "instant" or listed["supported"].all()
    assert len(run.audit()) == count
    stack, _ = stored_run(run).reasoner(0)
    weights = dict(zip(stack.parts, stack.blend(0).mixing, strict=True))
    assert weights["flow"] == pytest.approx(1)


def test_a_relation_whose_last_fact_is_removed_asks_for_one():
    run = train(with_one_fact(), "instant").on(remove=[("person 0", "founded", "firm 0")])
    with pytest.raises(kgpath.InputError, match="'founded' has no fact that may serve as evidence"):
        run.predict("person 1", relation="founded")


def test_a_few_validation_facts_leave_the_shipped_network_as_it_is():
    run = train(staff(), "instant")
    assert len(run.data.valid)
    assert stored_run(run).reasoner(0)[0].blend(0).mixing.tolist() == [1, 1]


def test_an_audit_finds_the_mistake_and_does_not_contradict_a_lone_fact():
    facts = with_one_fact().query("relation != 'likes'").reset_index(drop=True)
    facts.loc[(facts["head"] == "person 5") & (facts["relation"] == "worksFor"), "tail"] = "firm 2"
    facts.loc[len(facts)] = "person 3", "mentors", "person 8"
    audit = train(facts, "instant").audit(top=len(facts))
    assert (audit["head"][0], audit["instead"][0][0]["tail"]) == ("person 5", "firm 1")
    assert audit["verdict"][0] == "contradicted"
    lone = audit[audit["relation"].isin(["founded", "mentors"])]
    assert lone[["verdict", "doubt"]].to_numpy().tolist() == [["unsupported", 0]] * 2


def test_a_search_stops_once_the_list_has_settled(monkeypatch):
    facts, missing = firms()
    run = train(facts, "instant")
    asked = []
    rate_each = Ranker.rate_each
    monkeypatch.setattr(Ranker, "rate_each", lambda self, queries: asked.extend(queries) or rate_each(self, queries))
    assert set(triples(run.complete(top=10))) <= set(missing)
    assert len(asked) < 400 < len(run.data.entities)


def test_of_very_many_relations_only_those_that_pay_are_touched(monkeypatch, caplog):
    facts, missing = firms(200)
    lone = pd.DataFrame([(f"person {i}", f"says {i}", f"thing {i}") for i in range(100)], columns=COLUMNS)
    run = train(pd.concat([facts, lone]), "instant")
    monkeypatch.setattr(completion, "_RELATIONS_AT_ONCE", 20)
    monkeypatch.setattr(promise, "_RELATIONS_NEAR", 10)
    assert set(triples(run.complete(top=5))) <= set(missing)
    assert "smallest relations were not searched" in caplog.text
    assert "says 99" in set(run.relate("person 99", "thing 99")["relation"])
    assert "says 98" in set(run.predict("person 98", relation="all", include_known=True, top=500)["relation"])
    assert len(stored_run(run)._asked) < 60
    assert len(run.complete(top=1000, per_relation=1)["relation"].unique()) > 40


def test_thin_relations_are_held_out_together_and_keep_a_fact():
    data = kgpath.load(long_tail())
    is_thin = data.sizes(data.facts) < 20
    assert data.sizes(data.train).all()
    for split in (data.valid, data.test):
        assert 0.05 < is_thin[split[:, 1]].sum() / is_thin[data.facts[:, 1]].sum() < 0.11
    shuffled = kgpath.load(long_tail().sample(frac=1, random_state=0))
    assert np.array_equal(shuffled.test, data.test)


def test_thin_relations_are_scored_and_scored_again_alike():
    run = train(long_tail(), "quick")
    assert any(name.startswith("says") for name in run.metrics["relations"])
    assert run.evaluate()["overall"] == run.metrics["overall"]
    assert len(list(run.path.glob("relations/*"))) == 3


def test_a_thin_relation_that_is_named_gets_the_reasoner_and_no_agent(caplog):
    run = kgpath.train(staff(), "teamOf", settings=TINY)
    assert "An agent needs 16 training facts" in caplog.text
    assert len(run.predict("team 0", top=2)) == 2
    with pytest.raises(kgpath.InputError, match="the reasoner needs only one"):
        kgpath.train(staff(), "teamOf", settings={"reasoner.enabled": False})
