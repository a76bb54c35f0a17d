"""Attention over an entity's neighbours."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.nn import GATConv

from kgpath.graph.edge_table import EdgeTable


class Attended(NamedTuple):
    """What B nodes make of their M neighbours.

    Attributes:
        summary: The weighted sum of each node's neighbours, `[B, D]`.
        neighbour: `[M]`.
        owner: The node that each neighbour belongs to, in `range(B)`, `[M]`.
        weight: `[M]`, summing to 1 for each node that has neighbours.
    """

    summary: Tensor
    neighbour: Tensor
    owner: Tensor
    weight: Tensor


class NeighbourAttention(nn.Module):
    """AttnPath's equations 4 to 6, by `GATConv`.

        a_ij = LeakyReLU(a . [W e_i ; W e_j]),   alpha_ij = softmax_j(a_ij),   a_i = sum_j alpha_ij W e_j

    A neighbour counts once, however many relations lead to it.
    """

    def __init__(self, table: EdgeTable, vectors: Tensor, size: int, *, uniform: bool = False) -> None:
        super().__init__()
        self.neighbours, self.vectors = table.neighbours(), vectors
        # An integer `in_channels` gives one W for both ends. Self-loops would join unrelated nodes here.
        self.conv = GATConv(vectors.shape[1], size, negative_slope=0.2, add_self_loops=False, bias=False)
        if uniform:
            for half in (self.conv.att_src, self.conv.att_dst):
                nn.init.zeros_(half).requires_grad_(False)

    def forward(self, nodes: Tensor) -> Attended:
        """Attend from `nodes` `[B]`."""
        edges, owner = self.neighbours.edges(nodes)
        neighbour = self.neighbours.tail[edges]
        sources, source = neighbour.unique(return_inverse=True)
        summary, (_, weight) = self.conv(
            (self.vectors[sources], self.vectors[nodes]),
            torch.stack([source, owner]),
            size=(len(sources), len(nodes)),
            return_attention_weights=True,
        )
        return Attended(summary, neighbour, owner, weight[:, 0])
