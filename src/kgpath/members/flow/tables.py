"""The network's tables as torch parameters."""

from torch import Tensor, nn

from kgpath.members.flow.weights import Weights, initial_weights, joined
from kgpath.numerics.torch_tools import to_tensors


class LearnedTables(nn.Module):
    """A table by edge type is a row that all types share plus one for each, so a rare relation learns from the rest."""

    def __init__(self, edge_types: int, depth: int, width: int, seed: int) -> None:
        super().__init__()
        shared, by_type = initial_weights(edge_types, depth, width, seed)
        self.shared = nn.ParameterDict(to_tensors(shared))
        self.by_type = nn.ParameterDict(to_tensors(by_type))

    def forward(self) -> Weights[Tensor]:
        return joined(dict(self.shared), dict(self.by_type))
