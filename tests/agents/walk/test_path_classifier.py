import numpy as np
import pytest
from helpers import TINY, TINY_AGENTS, graph_of, staff

import kgpath
from kgpath.agents.walk import trainer
from kgpath.agents.walk.path_classifier import PathClassifier
from kgpath.graph.queries import Queries
from kgpath.graph.task import Split, Task
from kgpath.training import walker

# From entity 0: RIGHT leads to the answer 2, WRONG to 3, and STRAY to both.
RIGHT, WRONG, STRAY = (2, 4), (6,), (8,)
GRAPH = graph_of([(0, 0, 2), (0, 1, 1), (1, 2, 2), (0, 3, 3), (0, 4, 2), (0, 4, 3)])


def scores(link_paths, fact_paths, labels=(True, False), repeated=()):
    split = Split(np.array([[0, 2]]), np.array([[0, 2], [0, 3]]), np.array(labels), given=True)
    task = Task(0, GRAPH, split, split)
    stored = PathClassifier.fit(task, link_paths, fact_paths, repeated, seed=0).to_arrays()
    both = PathClassifier.from_arrays(stored).score(task.background, Queries.of(0, 0))
    return np.concatenate([both["link"], both["fact"], both["released_fact"]])


def test_the_fact_score_sums_one_over_length_of_its_own_paths():
    assert scores([WRONG], [RIGHT, STRAY])[1].tolist() == [0, 0, 1.5, 1]


def test_the_released_fact_score_counts_the_repeated_paths_without_weights():
    assert scores([WRONG], [WRONG], repeated=[RIGHT, STRAY])[2].tolist() == [0, 0, 2, 1]


def test_the_link_score_is_learned_and_ignores_the_fact_paths():
    link = scores([RIGHT, WRONG], [STRAY])[0]
    assert link[2] > 0 > link[3]
    assert link.tolist() == scores([RIGHT, WRONG], [])[0].tolist()


def test_without_a_false_pair_links_are_weighed_by_length():
    assert scores([RIGHT, WRONG], [], labels=(True, True))[0].tolist() == [0, 0, 0.5, 1]


def test_no_paths_give_a_constant_score():
    assert not scores([], []).any()


def test_the_wider_search_for_links_leaves_the_fact_score_alone():
    def run(pairs):
        settings = TINY | TINY_AGENTS["attnpath"] | {"walk.path_pairs": pairs, "walk.path_walks": pairs}
        settings["walk.training_paths"] = False
        return kgpath.train(staff(), "worksFor", settings=settings | {"reasoner.enabled": False})

    narrow, wide = run(1), run(30)
    assert len(narrow.paths()) < len(wide.paths())
    for row in ("agent", "untrained"):
        assert narrow.metrics["overall"][row]["fact_map"] == wide.metrics["overall"][row]["fact_map"]


def test_a_path_that_only_tells_heads_apart_gets_no_weight():
    # Relation 1 joins head 0, most of whose pairs are true, to all its tails.
    pairs = np.array([(head, tail) for head in (0, 1) for tail in (2, 3, 4)])
    labels = np.array([True, True, False, True, False, False])
    graph = graph_of([(0, 1, 2), (0, 1, 3), (0, 1, 4), (1, 2, 2)])
    split = Split(pairs[labels], pairs, labels, given=True)
    link = PathClassifier.fit(Task(0, graph, split, split), [(2,), (4,)], [], [], seed=0).weights[0]
    # The second solves w = 1 - exp(w) / (exp(w) + 2), where the gradients of the prior and the softmax cancel.
    assert link == pytest.approx([0, 0.5386], abs=0.005)


def test_the_paths_of_training_are_kept_and_the_untrained_control_walks_as_often(monkeypatch):
    walks = {trainer: 0, walker: 0}

    def count_walks(module):
        found_paths = module.found_paths

        def counted(rollouts, environment, homing):
            rollouts = list(rollouts)
            walks[module] += homing * sum(len(rollout.success) for rollout in rollouts)
            return found_paths(rollouts, environment, homing=homing)

        monkeypatch.setattr(module, "found_paths", counted)

    count_walks(trainer)
    count_walks(walker)
    settings = {"walk.path_pairs": 1, "walk.path_walks": 1, "train.queries": 10, "reasoner.enabled": False}
    run = kgpath.train(staff(), "worksFor", settings=TINY | TINY_AGENTS["attnpath"] | settings)
    assert walks == {trainer: 4 * 10 * 4, walker: 4 * 10 * 4 + 2}
    assert run.paths()["frequency"].sum() > 20
