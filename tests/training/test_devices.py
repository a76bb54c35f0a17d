"""Each device, and torch-scatter against plain torch. A test for CUDA runs on the CPU too, lest it go stale."""

from itertools import product

import numpy as np
import pytest
import torch
import torch_geometric.typing
from helpers import QUICK, TINY, TINY_AGENTS, staff
from scipy.sparse import coo_array, csgraph

import kgpath
from kgpath.agents.walk.bfs import shortest_paths
from kgpath.agents.walk.edge_table import EdgeTable
from kgpath.agents.walk.rollout import roll_out
from kgpath.agents.walk.trainer import policy_loss
from kgpath.config.plugins import AGENTS
from kgpath.config.resolution import resolve
from kgpath.embeddings.cache import cached_embedding
from kgpath.embeddings.settings import MODEL_NAMES
from kgpath.graph.queries import Queries
from kgpath.members.flow.model import shipped_model
from kgpath.members.flow.rounds import Rounds
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.trainer import NetworkTrainer
from kgpath.training.walker import Walker

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no CUDA device")
needs_scatter = pytest.mark.skipif(not torch_geometric.typing.WITH_TORCH_SCATTER, reason="torch-scatter is missing")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])


def all_on_cuda_and_first_on_cpu(cases):
    """Other tests run the remaining cases on the CPU."""
    return [("cpu", *cases[0]), *(pytest.param("cuda", *case, marks=needs_cuda) for case in cases)]


def walker_on(sample, agent, device):
    config, relation = resolve(QUICK | {"agent": agent, "device": device}), sample.relations.find("worksFor")
    facts, graph = sample.train[sample.train[:, 1] == relation], sample.task(relation).graph
    return Walker(config, graph, facts, lambda name: cached_embedding(name, sample, config.embedding_settings, "cpu"))


@needs_scatter
@pytest.mark.parametrize("name", AGENTS)
def test_walks_and_gradients_agree_with_and_without_torch_scatter(sample, name, monkeypatch):
    def update():
        walker = walker_on(sample, name, "cpu")
        agent = walker.agent()
        torch.manual_seed(0)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            rollout, choices = roll_out(agent, walker.environment, walker.context.queries[:32], 4)
        policy_loss(rollout, choices, rollout.spread(rollout.success.float()), walker.training).backward()
        used = any("torch_scatter" in event.key for event in profile.key_averages())
        return used, (rollout.walks, [p.grad for p in agent.parameters() if p.grad is not None])

    used, with_scatter = update()
    monkeypatch.setattr(torch_geometric.typing, "WITH_TORCH_SCATTER", False)
    used_again, without = update()
    assert (used, used_again) == (True, False)
    torch.testing.assert_close(with_scatter, without)


@on_each_device
def test_shortest_paths_are_as_long_as_scipys(sample, device):
    graph = sample.graph
    pairs = torch.randint(graph.num_entities, (2, 500), generator=torch.Generator().manual_seed(0))
    lengths = shortest_paths(EdgeTable.of(graph, device), *pairs.to(device), 4).lengths
    links = coo_array((np.ones(graph.num_edges), (graph.head, graph.tail)), shape=(graph.num_entities,) * 2)
    expected = csgraph.shortest_path(links.tocsr(), unweighted=True)[tuple(pairs.numpy())]
    assert lengths.device.type == device
    assert lengths.tolist() == np.where(expected <= 4, expected, 0).tolist()


@on_each_device
def test_beam_search_scores_a_batch_as_the_cpu_scores_each_query(sample, device):
    cpu_walker = walker_on(sample, "minerva", "cpu")
    walker = walker_on(sample, "minerva", device)
    cpu_agent = cpu_walker.agent()
    agent = walker.agent()
    agent.load_state_dict(cpu_agent.state_dict())
    heads, edge_types, _ = cpu_walker.context.queries[:20].numpy().T
    scores = walker.beam_scores(agent, Queries.of(heads, edge_types))
    expected = [cpu_walker.beam_scores(cpu_agent, Queries.of(*query)) for query in zip(heads, edge_types, strict=True)]
    assert scores.any(1).all()
    np.testing.assert_allclose(scores, np.concatenate(expected), atol=1e-3)


@on_each_device
def test_the_tensor_search_trains_as_the_fused_one_does(sample, device):
    data = kgpath.TrainingData.of(sample, None, device=device)
    rounds = Rounds(data, FlowSettings(frontier=16, edges=64))
    fused = NetworkTrainer(data, rounds, 2)
    in_tensors = NetworkTrainer(data, rounds, 2, in_tensors=True)
    untrained_loss = fused.validation_losses().mean()
    for trainer in (fused, in_tensors):
        trainer.fit(2000, "flow", may_stop=False)
    expected = fused.validation_losses().mean()
    fused.tables.load_state_dict(in_tensors.tables.state_dict())
    assert expected < 0.75 * untrained_loss
    assert fused.validation_losses().mean() == pytest.approx(expected, rel=0.05)


@on_each_device
def test_both_searches_give_the_shipped_network_the_same_losses(sample, device):
    data = kgpath.TrainingData.of(sample, None, device=device)
    rounds = Rounds(data, FlowSettings(frontier=16, edges=64))
    fused, in_tensors = (NetworkTrainer(data, rounds, shipped_model(), in_tensors) for in_tensors in (False, True))
    assert in_tensors.validation_losses().mean() == pytest.approx(fused.validation_losses().mean(), rel=0.01)
    in_tensors.fit(500, "flow", may_stop=False)
    fused.tables.load_state_dict(in_tensors.tables.state_dict())
    assert in_tensors.validation_losses().mean() == pytest.approx(fused.validation_losses().mean(), rel=0.01)


@pytest.mark.parametrize(("device", "model"), all_on_cuda_and_first_on_cpu([(name,) for name in MODEL_NAMES]))
def test_embeddings_learn(sample, device, model, tmp_path, monkeypatch):
    monkeypatch.setenv("KGPATH_CACHE", str(tmp_path))
    assert kgpath.pretrain(sample, model, device=device, settings=QUICK)["valid_tail_mrr"].item() > 0.05


@pytest.mark.parametrize(
    ("device", "agent", "reward"), all_on_cuda_and_first_on_cpu(list(product(AGENTS, ["default", "divine", "gail"])))
)
def test_every_pairing_trains(device, agent, reward):
    settings = TINY | TINY_AGENTS[agent]
    run = kgpath.train(staff(), "worksFor", agent=agent, reward=reward, device=device, settings=settings)
    assert run.metrics["overall"]["agent"]["success_rate"] > 0
    assert run.predict("person 1", include_known=True)["tail"][0] == "firm 1"
