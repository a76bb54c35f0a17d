"""The one loop in which every agent walks."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from kgpath.agents.walk.environment import NO_OPTION, Environment, RelationEnvironment
from kgpath.agents.walk.interface import Agent, Observation, Options, Rollout
from kgpath.agents.walk.paths import NO_STEP, Paths
from kgpath.agents.walk.sampling import log_softmax
from kgpath.support.errors import InputError

_WALKS_AT_ONCE = 1024
"""Bounds the memory while sampling. Another value would draw other, equally likely walks."""

_DROPPED_LOGIT = -30.0
"""What action dropout adds to an option's logit, which makes it 1e-13 times as likely. Not tuned."""


class Choices(NamedTuple):
    """What the policy made of each step of a rollout, `[W, T]` each, and zero where it does not apply.

    Attributes:
        log_prob: Of taking the option that was taken, whether by choice or by force.
        refused_log_prob: Of an invalid option that was chosen first.
        entropy: Of the distribution of the option taken.
        refused: The edge type of that invalid option, or `NO_STEP`.
    """

    log_prob: Tensor
    refused_log_prob: Tensor
    entropy: Tensor
    refused: Tensor


def policy_step(
    agent: Agent,
    environment: Environment,
    queries: Tensor,
    nodes: Tensor,
    last: Tensor,
    memory: Tensor | None,
    mask_answers: bool = False,
) -> tuple[Options, Tensor, Tensor | None]:
    """The options of S situations, their log-probabilities `[M]`, and the agent's new memory."""
    options = environment.options(nodes, queries, mask_answers)
    last = last.where(last != NO_STEP, environment.table.num_edge_types)
    observation = Observation(nodes, queries[:, 1], last, queries[:, 2] if agent.sees_target else None)
    logits, memory = agent(observation, options, memory)
    if logits.shape != options.owner.shape:
        raise InputError(
            f"{type(agent).__name__} gave logits of shape {list(logits.shape)} for {len(options.owner)} options. "
            "Make its forward return one flat logit an option."
        )
    return options, log_softmax(logits, options.owner, len(nodes)), memory


def roll_out(
    agent: Agent,
    environment: Environment,
    queries: Tensor,
    walks: int,
    *,
    action_dropout: float = 0.0,
    script: Paths | None = None,
) -> tuple[Rollout, Choices]:
    """Walk `walks` times for each (head, edge type, target) of `queries` `[Q, 3]`.

    The agent is run once for each distinct situation, so walks cost nothing extra until they part ways.
    With a `script`, one walk a query follows it instead of sampling.
    """
    steps = environment.settings.max_steps if script is None else script.edge_types.shape[1]
    query_index = torch.arange(len(queries), device=queries.device).repeat_interleave(walks)
    position = queries[query_index, 0]
    target = queries[query_index, 2]
    # The walks that are still going, and the situation that each of them is in.
    walking = torch.arange(len(position), device=queries.device)
    rows = query_index
    # The distinct situations.
    asked = queries
    nodes = queries[:, 0]
    last = torch.full_like(nodes, NO_STEP)
    memory = None

    def column(values: Tensor, fill: float = 0) -> Tensor:
        """Values of the walks that are still going, spread over all walks."""
        return values.new_full(position.shape, fill).index_copy(0, walking, values)

    visited = [position]
    record = []
    for step in range(steps):
        mask_answers = step == steps - 1 and not agent.sees_target
        options, log_probs, memory = policy_step(agent, environment, asked, nodes, last, memory, mask_answers)
        if script is None:
            move = environment.move(_drop_actions(log_probs.detach(), action_dropout), options, nodes, rows)
        else:
            assert isinstance(environment, RelationEnvironment)
            move = environment.follow(script.edge_types[walking, step], script.nodes[walking, step + 1], rows)

        taken = environment.as_taken(log_probs, nodes)
        entropy = taken.new_zeros(len(nodes)).index_add(0, options.owner, -taken.exp() * taken)
        refused = options.edge_type[move.refused].where(move.refused != NO_OPTION, NO_STEP)
        position = position.index_copy(0, walking, move.node)
        visited.append(position)
        record.append(
            (
                column(move.edge_type, NO_STEP),
                column(torch.ones_like(rows, dtype=torch.bool)),
                column(_picked(taken, move.option)),
                column(_picked(log_probs, move.refused)),
                column(entropy.index_select(0, rows)),
                column(refused, NO_STEP),
            )
        )

        going = (move.node != target[walking]) | (not agent.sees_target)
        if step == steps - 1 or not going.any():
            break
        walking = walking[going]
        parent, last, nodes, rows = _regroup(environment, rows[going], move.edge_type[going], move.node[going])
        asked = asked[parent]
        memory = None if memory is None else memory.index_select(0, parent)

    edge_types, active, *choices = (torch.stack(columns, dim=1) for columns in zip(*record, strict=True))
    walked = Paths(torch.stack(visited, dim=1), edge_types)
    return Rollout(queries, query_index, walked, active, position == target), Choices(*choices)


def _drop_actions(log_probs: Tensor, rate: float) -> Tensor:
    """Action dropout (Lin et al. 2018). A dropped option is only made unlikely, so one always remains."""
    return log_probs + _DROPPED_LOGIT * (torch.rand_like(log_probs) < rate) if rate else log_probs


def _picked(log_probs: Tensor, option: Tensor) -> Tensor:
    return log_probs.index_select(0, option.clamp_min(0)) * (option != NO_OPTION)


def _regroup(environment: Environment, rows: Tensor, edge_type: Tensor, node: Tensor) -> tuple[Tensor, ...]:
    """The distinct (parent situation, edge type, node) after a step, and which of them each walk is in."""
    types = environment.table.num_edge_types + 1
    size = environment.table.num_nodes
    keys, rows = ((rows * types + edge_type + 1) * size + node).unique(return_inverse=True)
    return keys // size // types, keys // size % types - 1, keys % size, rows


@torch.no_grad()
def sample_walks(
    agent: Agent, environment: Environment, queries: Tensor, walks: int, action_dropout: float = 0.0
) -> Iterator[Rollout]:
    """`roll_out` without learning, a batch of `queries` at a time."""
    agent.eval()
    for batch in queries.split(max(1, _WALKS_AT_ONCE // walks)):
        yield roll_out(agent, environment, batch, walks, action_dropout=action_dropout)[0]


def success_rate(agent: Agent, environment: Environment, queries: Tensor) -> float:
    """The share of single sampled walks that end on their target."""
    rollouts = sample_walks(agent, environment, queries, environment.settings.test_walks)
    return torch.cat([rollout.success for rollout in rollouts]).float().mean().item()
