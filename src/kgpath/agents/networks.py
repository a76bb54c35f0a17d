"""Layers that several agents use."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


def position_state(vectors: Tensor, nodes: Tensor, targets: Tensor | None) -> Tensor:
    """DeepPath's state [e ; e_target - e] from the entities' `vectors` `[entities, D]`, `[S, 2 * D]`."""
    here = vectors[nodes]
    return torch.cat([here, vectors[targets] - here], dim=1)


def feed_forward(sizes: Sequence[int], dropout: float) -> nn.Sequential:
    """Linear layers through `sizes`, with ReLU and dropout between them."""
    layers = [
        layer
        for inputs, outputs in pairwise(sizes)
        for layer in (nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(dropout))
    ]
    return nn.Sequential(*layers[:-2])


class StepLSTM(nn.Module):
    """A stacked LSTM that takes one step at a time, with all its state in one tensor."""

    def __init__(self, inputs: int, size: int, layers: int) -> None:
        super().__init__()
        self.size = size
        self.cells = nn.ModuleList(nn.LSTMCell(size if layer else inputs, size) for layer in range(layers))

    def forward(self, x: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        """`[S, inputs]` to the top layer's output `[S, size]` and the memory `[S, 2 * layers, size]`."""
        before = None if memory is None else memory.unbind(1)
        after = []
        for layer, cell in enumerate(self.cells):
            x, carry = cell(x, None if before is None else before[2 * layer : 2 * layer + 2])
            after += [x, carry]
        return x, torch.stack(after, dim=1)
