"""The one REINFORCE trainer."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from kgpath.agents.walk.environment import Environment
from kgpath.agents.walk.gathering import found_paths
from kgpath.agents.walk.interface import Agent, Reward, Rollout
from kgpath.agents.walk.paths import paths_from_json
from kgpath.agents.walk.rollout import Choices, roll_out
from kgpath.agents.walk.settings import TrainSettings
from kgpath.agents.walk.teacher import Teacher
from kgpath.embeddings.optimizer import RowAdagradWithAdam
from kgpath.graph.knowledge_graph import RelationPath
from kgpath.numerics.arrays import stable_hash
from kgpath.numerics.torch_tools import checkpoint_of, reseed, seeded
from kgpath.support.errors import InputError
from kgpath.support.messages import progress

History = list[dict[str, float]]


class Training(NamedTuple):
    """What training leaves besides the weights.

    Attributes:
        history: One row an update.
        paths: The paths that its walks found, if it `keeps_training_paths`.
    """

    history: History
    paths: Counter[RelationPath]


def keeps_training_paths(agent: Agent, environment: Environment) -> bool:
    """Only an agent that sees the target is scored by its paths, and is sure to serve one relation."""
    return environment.settings.training_paths and agent.sees_target


def train_agent(
    agent: Agent,
    rewards: Sequence[Reward],
    environment: Environment,
    queries: Tensor,
    settings: TrainSettings,
    *,
    seed: int,
    label: str = "walking",
    checkpoint_path: Path | None = None,
) -> Training:
    """Train on `queries` `[N, 3]` for the sum of `rewards`.

    Every update is seeded by its number, so training that resumes from a checkpoint ends the same.
    """
    optimizer = RowAdagradWithAdam(agent.parameters(), lr=settings.lr, sparse_lr=settings.entity_lr, l2=settings.l2)
    checkpoint = checkpoint_of(checkpoint_path, nn.ModuleList([agent, *rewards]), optimizer)
    saved = checkpoint.restore()
    history: History = saved.get("history", [])
    recent: list[bool] = saved.get("recent", [])
    found = paths_from_json(saved.get("found", []))
    done = saved.get("updates", 0)
    total = settings.teacher_updates + settings.updates
    schedule = _Schedule(len(queries), settings.queries, seed)

    agent.train()
    with seeded(seed, "teacher"), progress(label, total, done) as bar:
        teacher = Teacher(environment, queries, settings) if settings.taught else None
        for update in range(done, total):
            reseed(seed, "update", update)
            if teacher and update < settings.teacher_updates:
                loss = teacher.loss(agent, teacher.some_queries(settings.queries), all_paths=True)
            else:
                batch = schedule.batch(len(history)).to(queries.device)
                rollout, choices = roll_out(
                    agent, environment, queries[batch], settings.walks, action_dropout=settings.action_dropout
                )
                successes = rollout.success.view(len(batch), -1)
                credit = _credit(rewards, rollout)
                loss = policy_loss(rollout, choices, credit, settings)
                if teacher and settings.teacher_after_miss:
                    missed = batch[~successes.any(1)]
                    weight = settings.teacher_after_miss * len(missed) / len(batch)
                    loss = loss + weight * teacher.loss(agent, missed, all_paths=False)

                if keeps_training_paths(agent, environment):
                    found.update(found_paths([rollout], environment, homing=environment.settings.path_homing))
                # Taking each query's first walk last makes the ten latest episodes ten different queries.
                recent = (recent + successes.T.flip(0).flatten().tolist())[-10:]
                learned = {key: value for reward in rewards for key, value in reward.learn(rollout).items()}
                history.append(_summary(history, rollout, credit, recent) | {"loss": loss.item()} | learned)

            _descend(loss, agent, optimizer, settings.clip)
            checkpoint.save_if_due(updates=update + 1, history=history, recent=recent, found=list(found.items()))
            bar.update()
    agent.eval()
    return Training(history, found)


def policy_loss(rollout: Rollout, choices: Choices, credit: Tensor, settings: TrainSettings) -> Tensor:
    """REINFORCE (AttnPath, equation 8), with the penalty on invalid choices and an entropy bonus."""
    active = rollout.active
    steps = active.sum(1, keepdim=True)
    per_walk = credit.sum(1, keepdim=True) / steps
    if settings.baseline == "batch":
        credit = credit - per_walk.mean()
    elif settings.baseline != "none":
        by_query = per_walk.view(len(rollout.queries), -1)
        credit = credit - by_query.mean(1)[rollout.query_index, None]
        if settings.baseline == "relative":
            # The gradient of the log of a query's expected reward: hard queries count as much as easy ones.
            credit = credit / (by_query.abs().mean(1)[rollout.query_index, None] + 1e-6)
    if settings.standardise:
        credit = credit / (((credit * active).square().sum(1, keepdim=True) / steps).mean().sqrt() + 1e-6)
    gain = (
        credit * choices.log_prob
        - settings.invalid_penalty * choices.refused_log_prob
        + settings.entropy * choices.entropy
    )
    return -(gain / steps if settings.mean_over_steps else gain).sum(1).mean()


@torch.no_grad()
def _credit(rewards: Sequence[Reward], rollout: Rollout) -> Tensor:
    total = torch.zeros_like(rollout.active, dtype=torch.float)
    for reward in rewards:
        credit = reward(rollout)
        if credit.shape != total.shape:
            raise InputError(
                f"{type(reward).__name__} must give one reward a step, of shape {list(total.shape)}. "
                "`rollout.spread` makes that from one reward a walk."
            )
        if not credit.isfinite().all():
            raise InputError(
                f"{type(reward).__name__} gave a reward that is not finite. If it learns, lower rewards.lr."
            )
        total += credit * rollout.active
    return total


def _descend(loss: Tensor, agent: Agent, optimizer: torch.optim.Optimizer, clip: float | None) -> None:
    if not loss.isfinite():
        raise InputError("Training diverged: the loss is not finite. Lower train.lr.")
    optimizer.zero_grad()
    loss.backward()
    if clip:
        nn.utils.clip_grad_norm_([p for p in agent.parameters() if p.grad is not None and not p.grad.is_sparse], clip)
    optimizer.step()


def _summary(history: History, rollout: Rollout, credit: Tensor, recent: list[bool]) -> dict[str, float]:
    """An update's row, with the two curves of AttnPath's Figure 2."""
    before = history[-1] if history else {"episodes": 0, "successes": 0, "steps": 0}
    episodes = before["episodes"] + len(rollout.success)
    successes = before["successes"] + int(rollout.success.sum())
    return {
        "update": len(history) + 1,
        "episodes": episodes,
        "successes": successes,
        "steps": before["steps"] + int(rollout.active.sum()),
        "success_rate": rollout.success.float().mean().item(),
        "success_total": successes / episodes,
        "success_last_10": sum(recent) / len(recent),
        "reward": (credit.sum(1) / rollout.active.sum(1)).mean().item(),
    }


class _Schedule:
    """Deals the queries out in full batches, shuffling again when too few are left."""

    def __init__(self, count: int, size: int, seed: int) -> None:
        self.count = count
        self.size = min(size, count)
        self.seed = seed
        self._epoch = -1
        self._order = torch.empty(0)

    def batch(self, number: int) -> Tensor:
        """The positions of the queries of that update."""
        epoch, index = divmod(number, self.count // self.size)
        if epoch != self._epoch:
            generator = torch.Generator().manual_seed(stable_hash(self.seed, "epoch", epoch))
            self._epoch = epoch
            self._order = torch.randperm(self.count, generator=generator)
        return self._order[index * self.size : (index + 1) * self.size]
