"""The network's tables as torch parameters."""

import torch
from torch import Tensor, nn

from kgpath.members.flow.packing import PackedWeights, packed, packed_by_type
from kgpath.support.stored import Arrays


class LearnedTables(nn.Module):
    """A table by edge type is a row that all types share plus one for each, so a rare relation learns from the rest."""

    def __init__(self, shared: Arrays, by_type: Arrays) -> None:
        """They start from these two parts, as `initial_weights` gives them."""
        super().__init__()
        shared_rows, common = packed(shared)
        self.common = nn.Parameter(torch.from_numpy(common))
        self.shared_rows = nn.Parameter(torch.from_numpy(shared_rows))
        self.type_rows = nn.Parameter(torch.from_numpy(packed_by_type(by_type)))

    def forward(self) -> PackedWeights[Tensor]:
        return PackedWeights(self.shared_rows + self.type_rows, self.common)
