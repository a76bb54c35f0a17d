"""Bidirectional breadth-first search in tensor operations alone, a level of all pairs at a time, for a GPU."""

from typing import NamedTuple

import torch
from torch import Tensor

from kgpath.agents.walk.edge_table import EdgeTable
from kgpath.agents.walk.paths import NO_STEP, Paths

EDGES_AT_ONCE = 500_000
"""A batch whose next level would list more edges is halved, down to a single pair."""


class _Level(NamedTuple):
    """Nodes that the searches have reached. Search `2p` starts at pair `p`'s head and `2p + 1` at its tail.

    Attributes:
        key: `search * num_nodes + node`, ascending.
        parent: The node from which each was reached, or -1 for a root.
        edge_type: The type of that edge.
        frontier: Whether it is yet to be expanded.
    """

    key: Tensor
    parent: Tensor
    edge_type: Tensor
    frontier: Tensor

    def take(self, rows: Tensor) -> "_Level":
        return _Level(*(column[rows] for column in self))

    def find(self, keys: Tensor) -> tuple[Tensor, Tensor]:
        """Each key's row, and whether it is there."""
        rows = torch.searchsorted(self.key, keys).clamp_max(len(self.key) - 1)
        return rows, self.key[rows] == keys


def search_with_tensors(
    table: EdgeTable, heads: Tensor, tails: Tensor, max_length: int, hidden_types: Tensor | None = None
) -> Paths:
    """See `bfs.shortest_paths`."""
    search = _Search(table, heads, tails, max_length, hidden_types)
    key = torch.arange(2 * len(heads), device=table.device) * table.num_nodes + search.roots
    none = torch.full_like(key, NO_STEP)
    roots = _Level(key, none, none, torch.ones_like(key, dtype=torch.bool))
    search.grow(roots.take((heads != tails).repeat_interleave(2)), depth=0)
    return search.found.without_loops()


class _Search:
    def __init__(
        self, table: EdgeTable, heads: Tensor, tails: Tensor, max_length: int, hidden_types: Tensor | None
    ) -> None:
        self.table = table
        self.size = table.num_nodes
        self.max_length = max_length
        self.roots = torch.stack([heads, tails], dim=1).flatten()
        self.hidden = None if hidden_types is None else torch.stack([hidden_types, hidden_types ^ 1], 1).flatten()
        self.found = Paths.staying(heads, max_length)

    def grow(self, seen: _Level, depth: int) -> None:
        """Search on from `seen`, whose pairs are known to be more than `depth` steps apart."""
        while len(seen.key) and depth < self.max_length:
            search = seen.key // self.size
            node = seen.key % self.size
            work = self.table.degree(node) * seen.frontier
            cost = torch.zeros_like(self.roots).index_add_(0, search, work).view(-1, 2)
            cheapest, side = cost.min(dim=1)
            first, last = search[[0, -1]].div(2, rounding_mode="floor").tolist()
            if first < last and cheapest.sum() > EDGES_AT_ONCE:
                left = search // 2 <= (first + last) // 2
                self.grow(seen.take(left), depth)
                seen = seen.take(~left)
                continue

            depth += 1
            opened = seen.frontier & (side[search // 2] == search % 2)
            new = self._expand(search[opened], node[opened])
            unfinished = cheapest > 0
            unfinished[self._record_meetings(seen, new, depth)] = False
            seen = self._merge(seen._replace(frontier=seen.frontier & ~opened), new, unfinished)

    def _expand(self, search: Tensor, node: Tensor) -> _Level:
        """The ends of the nodes' edges, unsorted and with repeats."""
        edges, owner = self.table.edges(node)
        search = search[owner]
        parent = node[owner]
        end = self.table.tail[edges]
        edge_type = self.table.edge_type[edges]
        new = _Level(search * self.size + end, parent, edge_type, torch.ones_like(end, dtype=torch.bool))
        if self.hidden is None:
            return new
        joins_roots = (parent == self.roots[search]) & (end == self.roots[search ^ 1])
        return new.take(~(joins_roots & (edge_type == self.hidden[search])))

    def _record_meetings(self, seen: _Level, new: _Level, length: int) -> Tensor:
        """Write down a path for each pair whose two searches now touch, and return those pairs."""
        search = new.key // self.size
        touching = seen.find(new.key + ((search ^ 1) - search) * self.size)[1].nonzero()[:, 0]
        bridge = new.take(touching[_one_of_each(search[touching] // 2)])
        search = bridge.key // self.size
        end = bridge.key % self.size
        backwards = search % 2 == 1
        near_head = end.where(backwards, bridge.parent)
        near_tail = bridge.parent.where(backwards, end)

        # Both halves are traced to their roots. Padded to `length` each, they join with stays between.
        to_head = self._trace(seen, search & ~1, near_head, length - 1)
        to_tail = self._trace(seen, search | 1, near_tail, length - 1)
        turned = to_head.edge_types.flip(1)
        from_head = Paths(to_head.nodes.flip(1), turned.where(turned == NO_STEP, turned ^ 1))
        crossing = Paths(torch.stack([near_head, near_tail], 1), (bridge.edge_type ^ backwards.long())[:, None])
        whole = from_head.then(crossing).then(to_tail).without_loops()

        pairs = search // 2
        self.found.nodes[pairs] = whole.nodes[:, -1:]
        self.found.nodes[pairs, :length] = whole.nodes[:, :length]
        self.found.edge_types[pairs, :length] = whole.edge_types[:, :length]
        return pairs

    def _trace(self, seen: _Level, search: Tensor, node: Tensor, steps: int) -> Paths:
        """The walks from `node` back to the roots of the searches."""
        nodes = [node[:, None]]
        edge_types = [node.new_empty(len(node), 0)]
        for _ in range(steps):
            rows = seen.find(search * self.size + node)[0]
            at_root = seen.parent[rows] < 0
            node = node.where(at_root, seen.parent[rows])
            nodes.append(node[:, None])
            edge_types.append((seen.edge_type[rows] ^ 1).masked_fill(at_root, NO_STEP)[:, None])
        return Paths(torch.cat(nodes, 1), torch.cat(edge_types, 1))

    def _merge(self, seen: _Level, new: _Level, unfinished: Tensor) -> _Level:
        """Add the nodes not seen before, and forget the pairs that are done."""
        new = new.take(unfinished[new.key // (2 * self.size)].nonzero()[:, 0])
        new = new.take((~seen.find(new.key)[1]).nonzero()[:, 0])
        new = new.take(_one_of_each(new.key))
        seen = seen.take(unfinished[seen.key // (2 * self.size)].nonzero()[:, 0])
        merged = _Level(*map(torch.cat, zip(seen, new, strict=True)))
        return merged.take(merged.key.argsort(stable=True))


def _one_of_each(keys: Tensor) -> Tensor:
    """A random position of each distinct key, in the order of the keys."""
    shuffled = torch.randperm(len(keys), device=keys.device)
    ordered, order = keys[shuffled].sort(stable=True)
    return shuffled[order[ordered.diff(prepend=ordered[:1] - 1) > 0]]
