"""Batched lookups in a graph's sorted edges, on any torch device."""

from functools import cached_property

import torch
from torch import Tensor

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.torch_tools import ranges


def is_among(keys: Tensor, ascending: Tensor) -> Tensor:
    """Whether each of `keys` `[B]` is one of the `ascending` keys, `[B]`."""
    if not len(ascending):
        return torch.zeros_like(keys, dtype=torch.bool)
    return ascending[torch.searchsorted(ascending, keys).clamp_max(len(ascending) - 1)] == keys


def rank_in_run(keys: Tensor) -> Tensor:
    """For sorted keys, how many equal keys come before each."""
    return torch.arange(len(keys), device=keys.device) - torch.searchsorted(keys, keys)


class EdgeTable:
    """Edges sorted by (head, edge type, tail).

    A batch of nodes maps to flat edge ids and the position that owns each, so nothing is padded to the
    largest degree.
    """

    def __init__(self, head: Tensor, edge_type: Tensor, tail: Tensor, num_nodes: int, num_edge_types: int) -> None:
        self.head = head
        self.edge_type = edge_type
        self.tail = tail
        self.num_nodes = num_nodes
        self.num_edge_types = num_edge_types
        self.device = head.device
        self.ptr = torch.searchsorted(head, torch.arange(num_nodes + 1, device=self.device))

    @classmethod
    def of(cls, graph: KnowledgeGraph, device: torch.device | str = "cpu") -> "EdgeTable":
        """The table of `graph.data`. On a CPU it shares that memory."""
        head, tail = graph.data.edge_index.to(device)
        return cls(head, graph.data.edge_type.to(device), tail, graph.num_entities, graph.num_edge_types)

    @cached_property
    def _slot(self) -> Tensor:
        return self.head * self.num_edge_types + self.edge_type

    @cached_property
    def _key(self) -> Tensor:
        return self._slot * self.num_nodes + self.tail

    def degree(self, nodes: Tensor) -> Tensor:
        """`[B]` to `[B]`."""
        return self.ptr[nodes + 1] - self.ptr[nodes]

    def edges(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """All edges of `nodes` `[B]`: their ids and their owners in `range(B)`, `[M]` each."""
        return ranges(self.ptr[nodes], self.ptr[nodes + 1])

    def span(self, nodes: Tensor, edge_types: Tensor) -> tuple[Tensor, Tensor]:
        """Where the edges of each (node, edge type) start and stop. The arguments broadcast."""
        slot = nodes * self.num_edge_types + edge_types
        return torch.searchsorted(self._slot, slot), torch.searchsorted(self._slot, slot + 1)

    def has(self, heads: Tensor, edge_types: Tensor, tails: Tensor) -> Tensor:
        """Whether each is an edge. The arguments broadcast, and a negative edge type never is one."""
        key = (heads * self.num_edge_types + edge_types) * self.num_nodes + tails
        return is_among(key, self._key) & (edge_types >= 0)

    def valid_types(self, nodes: Tensor) -> Tensor:
        """Whether each node has an edge of each type, `[B, edge types]`."""
        edges, owner = self._typed_runs.edges(nodes)
        valid = torch.zeros(len(nodes), self.num_edge_types, dtype=torch.bool, device=self.device)
        valid[owner, self._typed_runs.edge_type[edges]] = True
        return valid

    def random_tail(self, nodes: Tensor, edge_types: Tensor) -> Tensor:
        """A uniformly drawn tail of each (node, edge type), or the node itself where there is none, `[B]`."""
        start, stop = self.span(nodes, edge_types)
        offset = torch.randint(1 << 62, nodes.shape, device=self.device) % (stop - start).clamp_min(1)
        return torch.where(stop > start, self.tail[(start + offset).clamp_max(len(self.tail) - 1)], nodes)

    def subset(self, edges: Tensor) -> "EdgeTable":
        """The table of some edges, given as a mask or as ascending ids."""
        return EdgeTable(self.head[edges], self.edge_type[edges], self.tail[edges], self.num_nodes, self.num_edge_types)

    def neighbours(self) -> "EdgeTable":
        """One untyped edge for each distinct (head, tail)."""
        pairs = (self.head * self.num_nodes + self.tail).unique()
        return EdgeTable(pairs // self.num_nodes, torch.zeros_like(pairs), pairs % self.num_nodes, self.num_nodes, 1)

    def capped(self, limit: int) -> "EdgeTable":
        """At most `limit` random edges a node. Its edge types take turns, so a rare one is never crowded out."""
        shuffled = torch.randperm(len(self.head)).to(self.device)  # the same sample on every device
        order = shuffled[self._slot[shuffled].argsort(stable=True)]
        turn = rank_in_run(self._slot)
        order = order[(self.head * (len(order) + 1) + turn).argsort(stable=True)]
        return self.subset(order[rank_in_run(self.head) < limit].sort().values)

    @cached_property
    def _typed_runs(self) -> "EdgeTable":
        """The first edge of each (node, edge type), so that a hub costs its types and not its degree."""
        return self.subset(rank_in_run(self._slot) == 0)
