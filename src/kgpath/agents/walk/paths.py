"""A batch of walks through a graph, as padded tensors."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from kgpath.graph.knowledge_graph import RelationPath

NO_STEP = -1
"""The edge type of a step that goes nowhere."""


class Paths(NamedTuple):
    """B walks of up to T steps. Where one does not move, its type is `NO_STEP` and its node repeats.

    Attributes:
        nodes: `[B, T + 1]`.
        edge_types: `[B, T]`.
    """

    nodes: Tensor
    edge_types: Tensor

    @classmethod
    def staying(cls, nodes: Tensor, steps: int) -> "Paths":
        """Walks that never leave their `nodes` `[B]`."""
        return cls(nodes[:, None].repeat(1, steps + 1), nodes.new_full((len(nodes), steps), NO_STEP))

    @property
    def lengths(self) -> Tensor:
        """The number of moves, `[B]`."""
        return (self.edge_types != NO_STEP).sum(1)

    def take(self, rows: Tensor) -> "Paths":
        return Paths(self.nodes[rows], self.edge_types[rows])

    def then(self, other: "Paths") -> "Paths":
        """These walks continued by others that start where they end."""
        nodes = torch.cat([self.nodes, other.nodes[:, 1:]], dim=1)
        return Paths(nodes, torch.cat([self.edge_types, other.edge_types], dim=1))

    def without_loops(self) -> "Paths":
        """Cut out whatever lies between two visits to a node, and move the padding to the end."""
        steps = self.edge_types.shape[1]
        positions = torch.arange(steps + 1, device=self.nodes.device, dtype=torch.int16)
        last_visit = ((self.nodes[:, :, None] == self.nodes[:, None, :]) * positions).amax(2).long()
        edge_types = torch.nn.functional.pad(self.edge_types, (0, 1), value=NO_STEP)
        position = last_visit[:, :1]
        visited = [position]
        taken = [edge_types[:, :0]]
        for _ in range(steps):
            taken.append(edge_types.gather(1, position))
            position = last_visit.gather(1, (position + 1).clamp_max(steps))
            visited.append(position)
        return Paths(self.nodes.gather(1, torch.cat(visited, 1)), torch.cat(taken, 1))

    def vectors(self, table: Tensor) -> Tensor:
        """The walks' `path_vectors`, `[B, D]`."""
        return path_vectors(self.edge_types, table)

    def frequencies(self) -> Counter[RelationPath]:
        """How often each relation path occurs. Walks that never move are left out."""
        rows = self.edge_types[self.lengths > 0].tolist()
        return Counter(tuple(step for step in row if step != NO_STEP) for row in rows)


def path_vectors(edge_types: Tensor, table: Tensor) -> Tensor:
    """For paths `[B, T]`, the sum of their rows of `table` `[edge types, D]` (DIVINE, equation 4), `[B, D]`."""
    moved = (edge_types != NO_STEP).to(table.dtype)
    return torch.nn.functional.embedding_bag(edge_types.clamp_min(0), table, per_sample_weights=moved, mode="sum")


def most_frequent(counts: Counter[RelationPath], limit: int) -> Counter[RelationPath]:
    """The `limit` most frequent paths, in order. Of two that are as frequent, the shorter comes first."""
    ranked = sorted(counts, key=lambda path: (-counts[path], len(path), path))
    return Counter({path: counts[path] for path in ranked[:limit]})


def paths_from_json(items: Iterable[tuple[Sequence[int], int]]) -> Counter[RelationPath]:
    """The counts whose `items()` were stored as JSON, which turned each path into a list."""
    return Counter({tuple(path): count for path, count in items})
