"""No tensor grows as the largest degree, or the number of entities, times the batch."""

import numpy as np
import pytest
import torch
from helpers import TINY, TINY_AGENTS, graph_of
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from kgpath.config.plugins import AGENTS
from kgpath.config.resolution import resolve
from kgpath.embeddings.training import train_embedding
from kgpath.graph.queries import Queries
from kgpath.training.walker import Walker

SPOKES, QUERIES = 100_000, 64


class Largest(TorchDispatchMode):
    size = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        self.size = max([self.size, *(leaf.numel() for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor))])
        return result


@pytest.fixture(scope="module")
def star(tmp_path_factory):
    """Every path between the facts of relation 1 leads through the hub, entity 0."""
    facts = np.array([(i, 0, 0) for i in range(1, SPOKES)] + [(i, 1, i + QUERIES) for i in range(1, QUERIES + 1)])
    settings = resolve(TINY | {"embeddings.epochs": 0.01}).embedding_settings
    unused = tmp_path_factory.mktemp("star") / "checkpoint"
    models = {name: train_embedding(name, facts, 2, settings, "cpu", unused) for name in ("transe", "transd", "conve")}
    return graph_of(facts), facts[facts[:, 1] == 1], models.get


@pytest.mark.parametrize("name", AGENTS)
def test_a_hub_is_paid_for_once_and_not_once_a_walk(star, name):
    settings = {"agent": name, "reward": "divine", "rewards.warm_up": 1, "rewards.hidden": 8, "train.queries": QUERIES}
    walker = Walker(resolve(TINY | TINY_AGENTS[name] | settings | {"train.updates": 1, "train.walks": 4}), *star)
    agent = walker.agent()
    with Largest() as largest:
        history = walker.train(agent)[1].history
        if not agent.sees_target:
            walker.beam_scores(agent, Queries.of(range(1, 33), 2))
    assert history[-1]["steps"] >= QUERIES * 4
    # An embedding table has 8 numbers an entity.
    assert largest.size <= 10 * SPOKES
