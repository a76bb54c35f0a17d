"""Attention over an entity's neighbours."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag
from torch_geometric.nn import GATConv

from kgpath.agents.walk.edge_table import EdgeTable
from kgpath.agents.walk.sampling import pointers

_ROWS_AT_ONCE = 4096  # bounds the memory, and changes no result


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


class LateProjectionGATConv(GATConv):
    """A one-head `GATConv` that sums a node's neighbours first and projects the sum, which is the same.

    `GATConv` projects every neighbour and keeps a vector an edge for the backward pass. This keeps one number
    an edge, so a hub costs little.
    """

    def __init__(self, in_channels: int, out_channels: int) -> None:
        # An integer `in_channels` gives one W for both ends. Self-loops would join unrelated nodes here.
        super().__init__(in_channels, out_channels, negative_slope=0.2, add_self_loops=False, bias=False)

    def _set_jittable_templates(self, raise_on_error: bool = False) -> None:
        """PyG would generate code for `propagate`, which is not called here, into temporary files that it leaves."""

    def forward(self, vectors: Tensor, nodes: Tensor, neighbour: Tensor, owner: Tensor) -> tuple[Tensor, Tensor]:
        """The summaries `[B, out]` of `nodes` `[B]`, and the weights `[M]` of their `neighbour`s `[M]`.

        `vectors` `[entities, in]` are constants, and `owner` `[M]` ascends.
        """
        for_source, for_target = torch.cat([self.att_src[0], self.att_dst[0]]) @ self.lin.weight
        source = _Projections.apply(vectors, neighbour, for_source)
        ptr = pointers(owner, len(nodes))
        weight = self.edge_update(source, (vectors[nodes] @ for_target).index_select(0, owner), None, owner, ptr, None)
        total = embedding_bag(neighbour, vectors, ptr, mode="sum", per_sample_weights=weight, include_last_offset=True)
        return self.lin(total), weight


class _Projections(torch.autograd.Function):
    """`vectors[rows] @ direction`, without keeping those rows for the backward pass."""

    @staticmethod
    def forward(context: Any, vectors: Tensor, rows: Tensor, direction: Tensor) -> Tensor:
        context.save_for_backward(vectors, rows)
        if 2 * len(rows) > len(vectors):
            return (vectors @ direction)[rows]
        return torch.cat([vectors.index_select(0, block) @ direction for block in rows.split(_ROWS_AT_ONCE)])

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor]:
        vectors, rows = context.saved_tensors
        return None, None, embedding_bag(rows, vectors, rows.new_zeros(1), mode="sum", per_sample_weights=gradient)[0]


class NeighbourAttention(nn.Module):
    """AttnPath's equations 4 to 6, by `GATConv`.

        a_ij = LeakyReLU(a . [W e_i ; W e_j]),   alpha_ij = softmax_j(a_ij),   a_i = sum_j alpha_ij W e_j

    A neighbour counts once, however many relations lead to it.
    """

    def __init__(self, table: EdgeTable, vectors: Tensor, size: int, *, uniform: bool = False) -> None:
        super().__init__()
        self.neighbours = table.neighbours()
        self.vectors = vectors
        self.conv = LateProjectionGATConv(vectors.shape[1], size)
        if uniform:
            for half in (self.conv.att_src, self.conv.att_dst):
                nn.init.zeros_(half).requires_grad_(False)

    def forward(self, nodes: Tensor) -> Attended:
        """Attend from `nodes` `[B]`."""
        edges, owner = self.neighbours.edges(nodes)
        neighbour = self.neighbours.tail[edges]
        summary, weight = self.conv(self.vectors, nodes, neighbour, owner)
        return Attended(summary, neighbour, owner, weight)
