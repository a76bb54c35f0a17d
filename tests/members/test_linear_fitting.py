"""Choosing the linear member's paths, drawing its examples and fitting its models."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import graph_of
from scipy.special import expit

import kgpath
from kgpath.embeddings.settings import EmbeddingSettings
from kgpath.evaluation.protocol import HeldOut, Result, metrics, overall, score
from kgpath.graph.queries import Query
from kgpath.graph.task import Split, Task
from kgpath.members.linear.evidence import EvidenceSearch
from kgpath.members.linear.examples import collect_examples
from kgpath.members.linear.fitting import Direction
from kgpath.members.linear.reasoner import LinearReasoner
from kgpath.members.linear.settings import LinearSettings
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import no_rows
from kgpath.training.budgets import work_shares

PEOPLE = 60
WORKS_FOR, MEMBER_OF, TEAM_OF, LIVES_IN, SEAT_OF = range(5)
BY_TEAM = (2 * MEMBER_OF, 2 * TEAM_OF)
BY_CITY = (2 * LIVES_IN, 2 * SEAT_OF)


def staff_task(labelled=False):
    """Each person's team leads to one firm, and their city to all 20. Every fifth person has no team."""
    people = np.arange(PEOPLE)
    facts = np.column_stack([people, 100 + people % 20])
    rows = [(person, WORKS_FOR, firm) for person, firm in facts]
    rows += [(person, MEMBER_OF, firm + 20) for person, firm in facts if person % 5]
    rows += [(firm + 20, TEAM_OF, firm) for firm in range(100, 120)]
    rows += [(person, LIVES_IN, 99) for person in people] + [(99, SEAT_OF, firm) for firm in range(100, 120)]
    false = [(person, 100 + (person + step) % 20) for person in people for step in (1, 2, 3) if labelled]
    pairs = np.array([*facts, *false])
    train = Split(facts, pairs, np.arange(len(pairs)) < PEOPLE, labelled)
    return Task(WORKS_FOR, graph_of(rows), train, Split(no_rows(2), no_rows(2), np.empty(0, bool), False))


@pytest.mark.parametrize(("reach", "kept"), [(21, {BY_TEAM, BY_CITY}), (19, {BY_TEAM})])
def test_the_vaguest_path_goes_when_the_reach_is_spent(reach, kept):
    direction = Direction(staff_task(), False, LinearSettings(reach=reach), seed=0)
    assert set(direction.choose_rules({BY_CITY: 60, BY_TEAM: 48}, []).paths) == kept


def test_the_drawn_negatives_stand_for_all_false_answers():
    task = staff_task()
    settings = LinearSettings()
    rules = Direction(task, False, settings, seed=0).choose_rules({BY_CITY: 60, BY_TEAM: 48}, [])
    search = EvidenceSearch(task.graph, 0, rules, settings)
    examples = collect_examples(search, [Query(1, 0, 101)] * 1000, no_rows(2), 30, np.random.default_rng(0))
    stand_for = np.add.reduceat(np.exp(examples.log_weight), examples.starts)
    assert stand_for.mean() == pytest.approx(len(task.graph.connected), rel=0.03)


def test_a_classifier_gives_the_log_odds_of_a_labelled_pair_once_stored():
    task = staff_task(labelled=True)
    stored = LinearReasoner(LinearSettings())
    stored.load_arrays(LinearReasoner(LinearSettings()).adapted(task, [], seed=0).to_arrays())
    probability = expit(stored.for_pairs().score_triples(task.graph, np.insert(task.train.pairs, 1, 0, axis=1)))
    assert probability.mean() == pytest.approx(1 / 4, abs=0.03)
    assert probability[task.train.labels].mean() > 0.7


@pytest.mark.skipif(not Path(os.environ.get("KGPATH_DATA_DIR", "absent"), "nell-995").is_dir(), reason="needs NELL-995")
def test_it_keeps_its_mrr_on_nell():
    """Four seeds gave 0.528 to 0.534. One query has 217 of the facts, and moves that by 0.004 with one false answer."""
    data = kgpath.load("nell-995-qa")
    shared = LinearReasoner(LinearSettings())
    shared.fit(TrainingData.of(data, EmbeddingSettings(), own_fit=16))
    shares = work_shares(data, range(len(data.relations)), own_fit=16)

    def result(relation):
        linear = shared.adapted(replace(data.task(relation, drawn=False), work_share=shares[relation]), [], seed=0)
        held_out = HeldOut.of(data, relation, "test").facts_only.lone_last
        tails, heads = (
            score(side, lambda graph, queries: {"linear": linear.score_queries(graph, queries)})["linear"]
            for side in (held_out, held_out.backwards)
        )
        return Result(metrics(held_out, tails, heads), len(held_out.split.facts))

    assert overall([result(relation) for relation in np.unique(data.test[:, 1]).tolist()]).metrics["mrr"] > 0.524
