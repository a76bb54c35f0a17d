"""What each relation sees, against the rules of evidence as they apply to one fact at a time."""

import pickle
import weakref
from itertools import product

import numpy as np
import pytest
from helpers import edge_list

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.names import Names
from kgpath.graph.steering import Steering
from kgpath.io.assemble import assemble, prepared_for
from kgpath.io.source import Source

CASES = ["drawn", "own test", "own validation and test", "tasks"]
RELATIONS = range(3)
PURPOSES = ["train", "valid", "test", "predict"]


def dataset(case):
    """Random facts. In "tasks", the relations a and b are tasks, and kgpath splits c."""
    names = Names("entity", [f"{i:02}" for i in range(30)]), Names("relation", ["a", "b", "c"])
    rng = np.random.default_rng(0)
    facts = rng.permutation(np.unique(rng.integers(0, (30, 3, 30), (400, 3)), axis=0))
    train, valid, test, withheld = np.split(facts, [250, 290, 330])
    if case == "drawn":
        return assemble(case, Source(*names, facts))
    if case != "tasks":
        return assemble(case, Source(*names, train, None if case == "own test" else valid, test, withheld))
    labelled = {"train": train, "test": test}
    labelled = {split: np.insert(rows[rows[:, 1] < 2], 3, 1, axis=1) for split, rows in labelled.items()}
    return prepared_for(assemble(case, Source(*names, facts, labelled=labelled)), [2])


def is_seen(case, asked, purpose, part, relation):
    """Whether the models of the relation `asked` may see a fact of that part and that relation."""
    if part == "train":
        return True
    if case == "tasks" and asked < 2:
        return relation != asked or (part == "valid" and purpose not in ("train", "valid"))
    if purpose in ("train", "valid"):
        return False
    if purpose == "calibrate":
        return part == "valid" and (case != "tasks" or relation == asked)
    if purpose == "predict" and case in ("drawn", "tasks"):
        return True
    return part == "valid" and case != "own validation and test"


def facts_by_part(data, case):
    """The facts that could be evidence. Those that only filter a benchmark's rankings never are."""
    parts = ["train", "valid", "test", "withheld"] if case == "tasks" else ["train", "valid", "test"]
    return [(part, *fact) for part in parts for fact in getattr(data, part).tolist()]


def seen_facts(data, case, asked, purpose):
    return [(h, r, t) for part, h, r, t in facts_by_part(data, case) if is_seen(case, asked, purpose, part, r)]


def edges(facts):
    return sorted(edge for h, r, t in facts for edge in [(h, 2 * r, t), (t, 2 * r + 1, h)])


@pytest.mark.parametrize("case", CASES)
def test_each_graph_has_the_facts_that_may_be_seen_and_no_others(case):
    data = dataset(case)
    assert all(len(data.pairs(relation, split)) for relation, split in product(RELATIONS, ["valid", "test"]))
    assert len(data.withheld) or case == "drawn"
    assert edge_list(data.graph) == edges(data.facts.tolist()) == edges(row[1:] for row in facts_by_part(data, case))
    for asked in RELATIONS:
        for purpose in PURPOSES:
            assert edge_list(data.evidence(asked, purpose)) == edges(seen_facts(data, case, asked, purpose))
        task = data.task(asked)
        seen = seen_facts(data, case, asked, "train")
        assert edge_list(task.graph) == edges(seen)
        assert edge_list(task.background) == edges(fact for fact in seen if fact[1] != asked)
        assert edge_list(task.validated_graph) == edges(seen_facts(data, case, asked, "calibrate"))


def test_a_task_on_the_training_graph_never_sees_another_tasks_test_facts():
    data = dataset("tasks")
    validated = data.task(0, data.training_graph).validated_graph
    assert edge_list(validated) == edges(data.train.tolist() + data.valid[data.valid[:, 1] == 0].tolist())


@pytest.mark.parametrize("case", CASES)
def test_the_shares_that_are_hidden_are_as_counted(case):
    data = dataset(case)
    every = np.bincount([relation for _, _, relation, _ in facts_by_part(data, case)])
    for asked in RELATIONS:
        seen = np.bincount([relation for _, relation, _ in seen_facts(data, case, asked, "predict")])
        assert data.unseen_shares(asked) == pytest.approx(1 - seen / every)
        assert data.answers_use_test_facts(asked) == is_seen(case, asked, "predict", "test", asked)
        lacks_tests = [not is_seen(case, asked, "calibrate", "test", relation) for relation in RELATIONS]
        assert (data.task(asked).tested_shares > 0).tolist() == lacks_tests


@pytest.mark.parametrize("case", CASES)
def test_steering_hides_facts_from_walks_alone_and_shares_the_edges(case):
    data = dataset(case)
    spans = data.graph.spans
    steered = data.with_steering(Steering(avoid=(1,)))
    assert steered.graph.spans is spans
    for asked, purpose in product(RELATIONS, PURPOSES):
        seen = seen_facts(data, case, asked, purpose)
        assert edge_list(steered.evidence(asked, purpose)) == edges(seen)
        assert edge_list(steered.evidence(asked, purpose).walkable) == edges(fact for fact in seen if fact[1] != 1)
        assert edge_list(data.evidence(asked, purpose).walkable) == edges(seen)


def test_edges_are_packed_when_first_asked_for_and_then_shared(monkeypatch):
    data = dataset("drawn")
    packed = []
    pack = KnowledgeGraph.from_facts
    monkeypatch.setattr(KnowledgeGraph, "from_facts", lambda *given: packed.append(given) or pack(*given))
    data.known(0)
    data.answers_use_test_facts(0)
    assert not packed
    for relation, purpose in product(RELATIONS, PURPOSES):
        data.evidence(relation, purpose)
        assert data.task(relation).validated_graph is data.evidence(0, "test")
    assert len(packed) == 3


def test_a_tasks_own_graphs_last_as_long_as_they_are_used():
    data = dataset("tasks")
    task = data.task(0)
    assert data.evidence(0, "valid") is task.graph
    assert task.validated_graph is data.evidence(0, "test") is data.evidence(0, "predict")
    graph = weakref.ref(task.graph)
    del task
    assert graph() is None


def test_graphs_are_released_and_never_pickled():
    data = dataset("drawn")
    size = len(pickle.dumps(data))
    graph = weakref.ref(data.graph)
    assert len(pickle.dumps(data)) == size
    data.release_graphs()
    assert graph() is None
    assert edge_list(pickle.loads(pickle.dumps(data)).graph) == edge_list(data.graph)
