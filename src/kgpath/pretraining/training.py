"""The loop that pretrains the network. A step depends on its number and the seed alone, so it can resume at any."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from kgpath.graph.spans import NOTHING
from kgpath.members.flow.loss import flow_loss
from kgpath.members.flow.model import FlowModel
from kgpath.members.flow.trace import Budget
from kgpath.numerics.arrays import Ints, stable_hash
from kgpath.numerics.torch_tools import checkpoint_of, denormals_flushed, threads
from kgpath.pretraining.episodes import Curriculum, Episode, episode_of
from kgpath.pretraining.network import PretrainedNetwork
from kgpath.support.messages import notice, progress

_BUDGETS = (Budget(64, 1024, False), Budget(32, 512, False), Budget(64, 1024, False), Budget(160, 2048, False))
"""Episodes take turns with these, so that the network serves a narrow search and a wide one."""

# Round numbers, not tuned.
_GUIDANCE = 0.1
_WARM_UP_STEPS = 50
_MOST_NORM = 2.0
_USUAL_QUERIES = 80
_CHECKS = 10
_CHECK_EPISODES = 16
_CHECK_HIDDEN_SHARE = 0.15


@dataclass(frozen=True)
class Recipe:
    """How the shipped network was made.

    Attributes:
        episodes: In a step.
    """

    steps: int = 9000
    episodes: int = 4
    lr: float = 0.003
    weight_decay: float = 0.05
    seed: int = 0

    def rate(self, step: int) -> float:
        """It warms up, holds, and falls to 0 over the last two thirds."""
        return self.lr * min((step + 1) / _WARM_UP_STEPS, 1, 1.5 * (1 - step / self.steps))


@threads(1)
@denormals_flushed()
def pretrain_network(
    graphs: Mapping[str, Ints], held_out: Mapping[str, Ints], recipe: Recipe, checkpoint_path: Path | None = None
) -> FlowModel:
    """Learn from parts of `graphs` and from generated ones. It reports its loss on the `held_out` as it goes."""
    curriculum = Curriculum(graphs)
    checks = {name: _check_episodes(facts) for name, facts in held_out.items()}
    network = PretrainedNetwork(recipe.seed)
    optimizer = torch.optim.Muon(network.parameters(), weight_decay=recipe.weight_decay, adjust_lr_fn="match_rms_adamw")
    checkpoint = checkpoint_of(checkpoint_path, network, optimizer)
    done = checkpoint.restore().get("steps", 0)
    with progress("pretraining", recipe.steps, done) as bar:
        for step in range(done, recipe.steps):
            rng = np.random.default_rng(stable_hash(recipe.seed, "pretraining", step))
            optimizer.zero_grad()
            for _ in range(recipe.episodes):
                episode = curriculum.episode(rng)
                scores = network(episode, _BUDGETS[rng.integers(len(_BUDGETS))])
                loss = flow_loss(scores, episode.queries, _GUIDANCE) / (_USUAL_QUERIES * recipe.episodes)
                loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), _MOST_NORM, error_if_nonfinite=True)
            optimizer.param_groups[0]["lr"] = recipe.rate(step)
            optimizer.step()
            checkpoint.save_if_due(steps=step + 1)
            bar.update()
            if (step + 1) * _CHECKS % recipe.steps < _CHECKS:
                losses = ", ".join(f"{name} {mean_loss(network, episodes):.3f}" for name, episodes in checks.items())
                notice(f"Loss on held-out graphs after {step + 1:,} steps: {losses}.")
    return network.model()


def _check_episodes(facts: Ints) -> list[Episode]:
    rng = np.random.default_rng(0)
    episodes = (episode_of(facts, rng, 1, _CHECK_HIDDEN_SHARE) for _ in range(_CHECK_EPISODES))
    return [episode for episode in episodes if episode is not None]


@torch.no_grad()
def mean_loss(network: PretrainedNetwork, episodes: list[Episode]) -> float:
    """The softmax loss of a hidden answer."""
    total = sum(flow_loss(network(episode, _BUDGETS[0]), episode.queries).item() for episode in episodes)
    return total / sum(np.count_nonzero(episode.queries.answers != NOTHING) for episode in episodes)
