"""CUDA against the CPU, and torch-scatter against plain torch. Each skips where it is missing."""

import numpy as np
import pytest
import torch
import torch_geometric.typing
from helpers import QUICK, TINY, TINY_AGENTS, staff

import kgpath
from kgpath.agents.walk.rollout import roll_out
from kgpath.agents.walk.trainer import policy_loss
from kgpath.config.plugins import AGENTS
from kgpath.config.resolution import resolve
from kgpath.embeddings.cache import cached_embedding
from kgpath.embeddings.settings import MODEL_NAMES
from kgpath.graph.bfs import shortest_paths
from kgpath.graph.edge_table import EdgeTable
from kgpath.graph.path_search import Query
from kgpath.training.walker import Walker

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no CUDA device")
needs_scatter = pytest.mark.skipif(not torch_geometric.typing.WITH_TORCH_SCATTER, reason="torch-scatter is missing")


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


@needs_cuda
def test_shortest_paths_are_as_long_on_cuda(sample):
    pairs = torch.randint(len(sample.entities), (2, 500), generator=torch.Generator().manual_seed(0))
    on_cpu, on_cuda = (shortest_paths(EdgeTable.of(sample.graph, d), *pairs.to(d), 4).lengths for d in ("cpu", "cuda"))
    assert on_cuda.is_cuda
    assert on_cuda.tolist() == on_cpu.tolist()


@needs_cuda
def test_beam_search_gives_the_same_scores_on_cuda(sample):
    walkers = [walker_on(sample, "minerva", device) for device in ("cpu", "cuda")]
    queries = [Query(head, edge_type) for head, edge_type, _ in walkers[0].context.queries[:20].tolist()]
    on_cpu, on_cuda = (np.stack(list(walker.beam_scores(walker.agent(), queries))) for walker in walkers)
    np.testing.assert_allclose(on_cuda, on_cpu, atol=1e-3)


@needs_cuda
@pytest.mark.parametrize("model", MODEL_NAMES)
def test_embeddings_learn_on_cuda(sample, model, tmp_path, monkeypatch):
    monkeypatch.setenv("KGPATH_CACHE", str(tmp_path))
    assert kgpath.pretrain(sample, model, device="cuda", settings=QUICK)["valid_tail_mrr"].item() > 0.05


@needs_cuda
@pytest.mark.parametrize("reward", ["default", "divine", "gail"])
@pytest.mark.parametrize("agent", AGENTS)
def test_every_pairing_trains_on_cuda(agent, reward):
    settings = TINY | TINY_AGENTS[agent]
    run = kgpath.train(staff(), "worksFor", agent=agent, reward=reward, device="cuda", settings=settings)
    assert run.metrics["overall"]["agent"]["success_rate"] > 0
    assert run.predict("person 1", include_known=True)["tail"][0] == "firm 1"
