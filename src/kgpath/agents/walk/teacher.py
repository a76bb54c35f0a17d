"""DeepPath's teacher: paths found by breadth-first search, for the agent to imitate."""

import torch
from torch import Tensor

from kgpath.agents.walk.bfs import shortest_paths
from kgpath.agents.walk.edge_table import rank_in_run
from kgpath.agents.walk.environment import Environment
from kgpath.agents.walk.interface import Agent
from kgpath.agents.walk.rollout import roll_out
from kgpath.agents.walk.settings import TrainSettings
from kgpath.numerics.torch_tools import ranges

_MAX_LEG = 6
"""The most steps that one search takes, to the target or to a detour's entity. A round number, not tuned."""


class Teacher:
    """Holds several paths for each of a sample of the training queries."""

    def __init__(self, environment: Environment, queries: Tensor, settings: TrainSettings) -> None:
        table = environment.table
        self.environment = environment
        self.queries = queries
        taught = torch.randperm(len(queries), device=table.device)[: settings.teacher_pairs].sort().values
        owner = taught.repeat_interleave(settings.teacher_paths)
        head, _, tail = queries[owner].T
        if settings.teacher_detour:
            connected = table.head.unique()
            via = connected[torch.randint(len(connected), owner.shape, device=table.device)]
            there = shortest_paths(table, head, via, _MAX_LEG)
            # Where the detour cannot be reached, the second leg starts from the head.
            paths = there.then(shortest_paths(table, there.nodes[:, -1], tail, _MAX_LEG)).without_loops()
        else:
            paths = shortest_paths(table, head, tail, min(_MAX_LEG, environment.settings.max_steps))
        arrived = (paths.nodes[:, -1] == tail) & (paths.lengths > 0)
        self.paths = paths.take(arrived)
        self.owner = owner[arrived]

    def some_queries(self, count: int) -> Tensor:
        """The positions of up to `count` random queries that have paths."""
        taught = self.owner.unique()
        return taught[torch.randperm(len(taught), device=taught.device)[:count]]

    def loss(self, agent: Agent, positions: Tensor, *, all_paths: bool) -> Tensor:
        """The negative log-likelihood of one path, or of all, for the queries at `positions`, over their count."""
        rows, owner = ranges(torch.searchsorted(self.owner, positions), torch.searchsorted(self.owner, positions + 1))
        if not len(rows):
            return torch.zeros((), device=rows.device, requires_grad=True)
        if not all_paths:
            sizes = torch.bincount(owner)
            rows = rows[rank_in_run(owner) == (torch.randint_like(sizes, 1 << 30) % sizes.clamp_min(1))[owner]]
        script = self.paths.take(rows)
        _, choices = roll_out(agent, self.environment, self.queries[self.owner[rows]], 1, script=script)
        return -choices.log_prob.sum() / len(rows)
