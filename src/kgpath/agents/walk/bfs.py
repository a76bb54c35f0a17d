"""Shortest paths for many pairs at once, by bidirectional breadth-first search over the edge table."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kgpath.agents.walk.bfs_tensors import search_with_tensors
from kgpath.agents.walk.edge_table import EdgeTable
from kgpath.agents.walk.paths import Paths
from kgpath.numerics.arrays import Ints
from kgpath.numerics.kernels import inlined, kernel


class _Scratch(NamedTuple):
    """The memory of a search. Side 0 grows from the head and side 1 from the tail.

    Attributes:
        mark: Which side of which pair has reached each node, so that nothing is cleared between pairs, `[nodes]`.
        via: By which edge, `[nodes]`.
        queue: The nodes that each side has reached, `[2, nodes]`.
        first, last: Where each side's frontier starts and stops in its queue, `[2]`.
        depth: Each side's steps so far, `[2]`.
        cost: The edges of each side's frontier, `[2]`.
    """

    mark: np.ndarray
    via: Ints
    queue: np.ndarray
    first: Ints
    last: Ints
    depth: Ints
    cost: Ints

    @classmethod
    def of(cls, nodes: int) -> "_Scratch":
        by_side = np.empty((4, 2), np.int64)
        return cls(np.zeros(nodes, np.int32), np.empty(nodes, np.int64), np.empty((2, nodes), np.int32), *by_side)


def shortest_paths(
    table: EdgeTable, heads: Tensor, tails: Tensor, max_length: int, hidden_types: Tensor | None = None
) -> Paths:
    """One shortest path for each (head, tail), `[B]` each, with ties broken at random.

    Each pair grows whichever of its two searches has fewer edges to list, so a hub is seldom opened.
    `hidden_types` `[B]` hides each pair's own edge of that type, and its inverse. A pair with no path of
    up to `max_length` steps gets a walk that stays at its head.

    A CPU runs a compiled kernel, which can stop at the first meeting. Other devices list whole levels as tensors.
    """
    if table.device.type != "cpu":
        return search_with_tensors(table, heads, tails, max_length, hidden_types)
    hidden = torch.full_like(heads, -2) if hidden_types is None else hidden_types
    found = Paths.staying(heads, max_length)
    pairs = torch.stack([heads, tails, hidden, torch.randint_like(heads, 1 << 31)], dim=1)
    edges = (column.contiguous() for column in (table.ptr, table.head, table.edge_type, table.tail))
    arrays = [tensor.numpy() for tensor in (*edges, pairs, found.nodes, found.edge_types)]
    _search(*arrays, _Scratch.of(table.num_nodes))
    return found


@kernel
def _search(
    ptr: Ints, heads: Ints, types: Ints, tails: Ints, pairs: Ints, nodes: Ints, steps: Ints, scratch: _Scratch
) -> None:
    """Fill `nodes` and `steps` for `pairs`, rows of (head, tail, hidden edge type, seed)."""
    mark, via, queue, first, last, depth, cost = scratch
    for pair in range(len(pairs)):
        hidden = pairs[pair, 2]
        random = pairs[pair, 3]
        if pairs[pair, 0] == pairs[pair, 1]:
            continue
        for side in range(2):
            root = pairs[pair, side]
            mark[root] = 2 * pair + 2 + side
            queue[side, 0] = root
            first[side] = 0
            last[side] = 1
            depth[side] = 0
            cost[side] = ptr[root + 1] - ptr[root]

        bridge = -1
        while bridge < 0 and depth[0] + depth[1] < steps.shape[1] and cost[0] and cost[1]:
            side = int(cost[1] < cost[0])
            side_mark = 2 * pair + 2 + side
            width = last[side] - first[side]
            end = last[side]
            for turn in range(random, random + width):
                node = queue[side, first[side] + turn % width]
                start = ptr[node]
                degree = ptr[node + 1] - start
                if not degree:
                    continue
                random = (random * 1103515245 + 12345) & 0x7FFFFFFF  # the C standard's example of `rand`
                # Striding by a prime from a random place visits each edge once, in an order that favours none.
                place = (random >> 4) % degree
                stride = 2147483647 % degree
                for _ in range(degree):
                    place += stride
                    if place >= degree:
                        place -= degree
                    edge = start + place
                    reached = tails[edge]
                    if mark[reached] == side_mark:
                        continue
                    if depth[side] == 0 and reached == pairs[pair, 1 - side] and types[edge] == hidden ^ side:
                        continue
                    if mark[reached] == side_mark ^ 1:
                        bridge = edge
                        break
                    mark[reached] = side_mark
                    via[reached] = edge
                    queue[side, end] = reached
                    end += 1
                if bridge >= 0:
                    break
            if bridge < 0:
                first[side] = last[side]
                last[side] = end
                cost[side] = 0
                depth[side] += 1
                for position in range(first[side], end):
                    cost[side] += ptr[queue[side, position] + 1] - ptr[queue[side, position]]

        if bridge >= 0:
            # A bridge found from the tail's side is walked backwards.
            near = tails[bridge] if side else heads[bridge]
            far = heads[bridge] if side else tails[bridge]
            steps[pair, depth[0]] = types[bridge] ^ side
            _trace(heads, types, via, near, far, depth, nodes[pair], steps[pair])


@inlined
def _trace(heads: Ints, types: Ints, via: Ints, near: int, far: int, depth: Ints, nodes: Ints, steps: Ints) -> None:
    """Write one path outwards from the two ends of its bridge, and pad it with its tail."""
    for step in range(depth[0], 0, -1):
        nodes[step] = near
        steps[step - 1] = types[via[near]]
        near = heads[via[near]]
    for step in range(depth[0] + 1, depth[0] + 1 + depth[1]):
        nodes[step] = far
        steps[step] = types[via[far]] ^ 1
        far = heads[via[far]]
    nodes[depth[0] + 1 + depth[1] :] = far
