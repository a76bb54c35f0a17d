"""All the numbers of one network, as they are stored and shipped."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from kgpath.members.flow.encoder import Encoder
from kgpath.members.flow.weights import Weights
from kgpath.support.stored import Arrays, nest, read_arrays, unnest

SHIPPED_FILE = Path(__file__).with_name("shipped.safetensors")


@dataclass(frozen=True, eq=False)
class FlowModel:
    """The learned tables, and the encoder that computes what is added to them.

    The shipped network has no learned row for any edge type. One that was trained from nothing has no encoder.
    """

    weights: Weights[np.ndarray]
    encoder: Encoder[np.ndarray] | None = None

    @property
    def depth(self) -> int:
        return len(self.weights.transform)

    @property
    def width(self) -> int:
        return self.weights.degree.shape[1]

    @property
    def learned_types(self) -> int:
        """The number of edge types that have learned rows."""
        return len(self.weights.signature)

    def to_arrays(self) -> Arrays:
        return self.weights._asdict() | (nest("encoder", self.encoder._asdict()) if self.encoder else {})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "FlowModel":
        weights = Weights(*(arrays[name] for name in Weights._fields))
        encoder = unnest("encoder", arrays)
        return cls(weights, Encoder(**encoder) if encoder else None)


@cache
def shipped_model() -> FlowModel:
    """The network that comes with kgpath. `docs/model-card.md` describes it."""
    return FlowModel.from_arrays(read_arrays(SHIPPED_FILE)[0])
