"""The loop that pretrains the network. A step depends on its number and the seed alone, so it can resume at any."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from kgpath.graph.spans import NOTHING
from kgpath.members.flow.loss import flow_loss
from kgpath.members.flow.model import FlowModel
from kgpath.members.flow.trace import Budget
from kgpath.numerics.arrays import Ints, stable_hash
from kgpath.numerics.torch_tools import checkpoint_of, choose_device
from kgpath.pretraining.episodes import Curriculum, Step, episode_of, side_by_side
from kgpath.pretraining.network import PretrainedNetwork
from kgpath.support.messages import notice, progress

_BUDGETS = (Budget(32, 512, False), Budget(64, 1024, False), Budget(64, 1024, False), Budget(160, 2048, False))
"""Steps take turns with these, so that the network serves a narrow search and a wide one."""

_GUIDANCE = 0.1
_WARM_UP_STEPS = 100
_MOST_NORM = 2.0
_CHECKS = 10
_CHECK_EPISODES = 24
_CHECK_HIDDEN_SHARE = 0.15


@dataclass(frozen=True)
class Recipe:
    """How the shipped network was made.

    Attributes:
        episodes: In a step. Each has about 55 queries.
    """

    steps: int = 6000
    episodes: int = 12
    lr: float = 0.004
    weight_decay: float = 0.05
    seed: int = 0

    def rate(self, step: int) -> float:
        """It warms up, holds, and falls to 0 over the last two thirds."""
        return self.lr * min((step + 1) / _WARM_UP_STEPS, 1, 1.5 * (1 - step / self.steps))


class _Steps(Dataset):
    def __init__(self, curriculum: Curriculum, recipe: Recipe) -> None:
        self._curriculum = curriculum
        self._recipe = recipe

    def __getitem__(self, number: int) -> Step:
        rng = np.random.default_rng(stable_hash(self._recipe.seed, "pretraining", number))
        return side_by_side([self._curriculum.episode(rng) for _ in range(self._recipe.episodes)])


def pretrain_network(
    graphs: Mapping[str, Ints], held_out: Mapping[str, Ints], recipe: Recipe, device: str, checkpoint_path: Path | None
) -> FlowModel:
    """Learn from parts of `graphs` and from generated ones. It reports its MRR on the `held_out` as it goes."""
    checks = {name: _check_of(facts) for name, facts in held_out.items()}
    network = PretrainedNetwork(recipe.seed).to(choose_device(device))
    optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=recipe.weight_decay, fused=True)
    checkpoint = checkpoint_of(checkpoint_path, network, optimizer)
    done = checkpoint.restore().get("steps", 0)
    numbers = range(done, recipe.steps)
    # Other processes count, which takes longer than a step does on a GPU.
    workers = (os.cpu_count() or 1) - 1
    steps = DataLoader(
        _Steps(Curriculum(graphs), recipe), sampler=numbers, num_workers=workers, collate_fn=itemgetter(0)
    )
    with progress("pretraining", recipe.steps, done) as bar:
        for number, step in zip(numbers, steps, strict=True):
            scores = network(step, _BUDGETS[number % len(_BUDGETS)])
            loss = flow_loss(scores, step.queries, _GUIDANCE) / len(step.queries.entity)
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), _MOST_NORM, error_if_nonfinite=True)
            optimizer.param_groups[0]["lr"] = recipe.rate(number)
            optimizer.step()
            checkpoint.save_if_due(steps=number + 1)
            bar.update()
            if (number + 1) * _CHECKS % recipe.steps < _CHECKS:
                figures = ", ".join(f"{name} {reciprocal_rank(network, check):.3f}" for name, check in checks.items())
                notice(f"Held-out MRR after {number + 1:,} steps: {figures}.")
    return network.model()


def _check_of(facts: Ints) -> Step:
    rng = np.random.default_rng(0)
    episodes = (episode_of(facts, rng, 1, _CHECK_HIDDEN_SHARE) for _ in range(_CHECK_EPISODES))
    return side_by_side([episode for episode in episodes if episode is not None])


@torch.no_grad()
def reciprocal_rank(network: PretrainedNetwork, step: Step) -> float:
    """Its mean over the step's hidden answers. A tie counts half."""
    scores = network(step, _BUDGETS[1])
    ranks = []
    for answer in scores.answers.T:
        ranks.append(1 + ((scores.negatives - answer[:, None]).sign() + 1).sum(1) / 2)
    is_answer = torch.as_tensor(step.queries.answers != NOTHING)
    return torch.stack(ranks, 1).cpu()[is_answer].reciprocal().mean().item()
