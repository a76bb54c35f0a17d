"""DIVINE's demonstration sampler (section 4.3)."""

from collections import Counter
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from kgpath.agents.walk.bfs import shortest_paths
from kgpath.agents.walk.edge_table import rank_in_run
from kgpath.agents.walk.interface import Context, Reward
from kgpath.agents.walk.paths import NO_STEP, most_frequent, path_vectors
from kgpath.graph.knowledge_graph import RelationPath
from kgpath.support.arguments import argument
from kgpath.support.errors import NoPathError
from kgpath.support.settings import Settings

Sampling = Literal["dynamic", "frequency", "static"]


class DemonstrationSettings(Settings):
    max_pairs: int = Field(5000, ge=1, description="Training pairs searched for each relation.")
    max_length: int = Field(6, ge=1, le=20, description="The longest demonstration, if a walk is that long.")
    candidates: int = Field(100, ge=1, description="The most frequent demonstrations kept for each relation.")


class Demonstrations:
    """The shortest paths between the training pairs, and each query's pick of them.

    Attributes:
        queries: The training queries that have a path, `[P, 3]`.
        paths: Those paths.
        counts: The most frequent relation paths of each query type.
    """

    def __init__(self, context: Context, settings: DemonstrationSettings) -> None:
        table = context.table
        self.table = table
        queries = context.queries[torch.randperm(len(context.queries), device=table.device)]
        types, order = queries[:, 1].sort(stable=True)
        queries = queries[order[rank_in_run(types) < settings.max_pairs]]
        length = min(settings.max_length, context.max_steps)
        paths = shortest_paths(table, queries[:, 0], queries[:, 2], length, hidden_types=queries[:, 1])
        is_joined = paths.lengths > 0
        self.queries = queries[is_joined]
        self.paths = paths.take(is_joined)
        if not len(self.queries):
            raise NoPathError(
                f"No training pair is joined by a path of up to {length} steps, so there is nothing to imitate. "
                f"Raise walk.max_steps and rewards.max_length, or use {argument('agent', 'none')}."
            )

        self.counts: dict[int, Counter[RelationPath]] = {}
        steps = torch.full((table.num_edge_types, settings.candidates, length), NO_STEP)
        for edge_type in self.queries[:, 1].unique().tolist():
            found = self.paths.take(self.queries[:, 1] == edge_type).frequencies()
            self.counts[edge_type] = most_frequent(found, settings.candidates)
            rows = [[*path] + [NO_STEP] * (length - len(path)) for path in self.counts[edge_type]]
            steps[edge_type, : len(rows)] = torch.tensor(rows)
        steps = steps.to(table.device)
        self.first_steps = steps[:, :, 0]
        self.vectors = path_vectors(steps.flatten(0, 1), context.edge_type_vectors()).unflatten(0, steps.shape[:2])

    def pick(self, queries: Tensor, size: int, sampling: Sampling) -> Tensor:
        """The ranks of `size` demonstrations for each query, `[Q, size]`. Too few are repeated in turn.

        "static" takes the most frequent. The others prefer those whose first relation the head has
        (equation 7), and pad with the rest: "frequency" by frequency, and "dynamic" by their similarity to
        those already taken (equation 8). A head that can start none gets the static pick.
        """
        head, edge_type, _ = queries.T
        first = self.first_steps[edge_type]
        vectors = self.vectors[edge_type]
        left = first != NO_STEP
        available = left.sum(1, keepdim=True)
        start, stop = self.table.span(head[:, None], first.clamp_min(0))
        # The query's own edge does not count.
        startable = left & (stop - start > (first == edge_type[:, None]).long())
        by_frequency = -torch.arange(first.shape[1], device=first.device, dtype=vectors.dtype)
        preferred = left.clone() if sampling == "static" else startable.where(startable.any(1, keepdim=True), left)

        rows = torch.arange(len(queries), device=first.device)
        taken = []
        total = torch.zeros_like(vectors[:, 0])
        for _ in range(size):
            padding = (vectors @ total[:, :, None])[:, :, 0] if sampling == "dynamic" else by_frequency
            next_preferred = by_frequency.where(preferred & left, -torch.inf).argmax(1)
            choice = next_preferred.where((preferred & left).any(1), padding.where(left, -torch.inf).argmax(1))
            left[rows, choice] = False
            total = total + vectors[rows, choice]
            taken.append(choice)
        return torch.stack(taken, dim=1).gather(1, torch.arange(size, device=first.device) % available.clamp_min(1))

    def packages(self, queries: Tensor, size: int, sampling: Sampling) -> Tensor:
        """The path vectors of `pick` (equation 3), `[Q, size, D]`."""
        return self.vectors[queries[:, 1:2], self.pick(queries, size, sampling)]

    def cover(self, queries: Tensor) -> Tensor:
        """Whether each query's relation has any demonstration, `[Q]`."""
        return self.first_steps[queries[:, 1], 0] != NO_STEP


class ImitationReward(Reward):
    """A reward whose discriminator learns to tell the agent's walks from demonstrations."""

    optimizer: torch.optim.Optimizer

    def __init__(self, context: Context, settings: DemonstrationSettings, batch_size: int) -> None:
        super().__init__(context, settings)
        self.sampler = Demonstrations(context, settings)
        self._batch_size = batch_size

    def demonstrations(self, edge_type: int) -> Counter[RelationPath]:
        return self.sampler.counts.get(edge_type, Counter())

    def _batch_of(self, count: int) -> Tensor:
        """The positions of a random batch among `count` rows."""
        return torch.randperm(count, device=self.sampler.table.device)[: self._batch_size]

    def _descend(self, loss: Tensor) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
