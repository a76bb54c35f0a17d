"""Facts that go together are held out together, and hidden together in training."""

import numpy as np
import pytest
from curated import table

import kgpath
from kgpath.embeddings.settings import EmbeddingSettings
from kgpath.graph.companions import companions
from kgpath.members.flow.rounds import Rounds
from kgpath.members.flow.settings import FlowSettings


@pytest.fixture(scope="module")
def family():
    """Sons and daughters restate `parentOf`, 80% of friendships are mutual, and a few parents teach their child."""
    rows = []
    for number in range(3000):
        parent, child, friend = f"a{number}", f"b{number}", f"c{number}"
        rows += [(parent, "parentOf", child), (child, "sonOf" if number % 2 else "daughterOf", parent)]
        rows += [(child, "likes", friend)] + [(friend, "likes", child)] * (number % 3 > 0)
        rows += [(parent, "teaches", child)] * (number % 15 == 0)
    return kgpath.load(table(rows))


def left_behind(data, graph, pairs, step):
    """The share of the pairs that the graph joins by the step, among those that the whole graph does."""
    edge_type = 2 * data.relations.find(step.removesuffix("^-1")) + step.endswith("^-1")
    triples = np.insert(pairs, 1, edge_type, axis=1)
    return graph.has(triples).sum() / data.graph.has(triples).sum()


def test_companions_are_as_counted(family):
    def named(relation):
        found = companions(family.graph, 2 * family.relations.find(relation), None)
        return {family.graph.step_name(one.edge_type): (one.implies, one.implied) for one in found}

    assert named("parentOf") == {"sonOf^-1": (1, 0.5), "daughterOf^-1": (1, 0.5)}
    assert named("likes") == {"likes^-1": (0.8, 0.8)}
    assert named("teaches") == {}


@pytest.mark.parametrize("hidden_by", ["the split", "a training round"])
def test_they_are_hidden_together_as_often_as_they_travel_together(family, hidden_by):
    if hidden_by == "the split":
        whole, graph = family.graph, family.training_graph
    else:
        whole = family.training_graph
        rounds = Rounds(kgpath.TrainingData.of(family, EmbeddingSettings(seed=0)), FlowSettings(hidden_share=0.2))
        graph = rounds.round(0, 64).graph

    def left(relation, step):
        edge_type = 2 * family.relations.find(relation)
        pairs = whole.pairs(edge_type)
        return left_behind(family, graph, pairs[~graph.has(np.insert(pairs, 1, edge_type, axis=1))], step)

    assert left("parentOf", "sonOf^-1") == left("sonOf", "parentOf^-1") == 0
    assert left("likes", "likes^-1") == pytest.approx(0.2 * 0.8, abs=0.1)
    assert left("teaches", "parentOf") > 0.5
