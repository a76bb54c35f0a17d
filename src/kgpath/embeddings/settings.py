"""The `embeddings` settings."""

import math
from typing import Literal, Self, get_args

from pydantic import Field

from kgpath.support.settings import Settings

ModelName = Literal["transe", "transd", "conve", "transh", "transr", "complex"]
MODEL_NAMES: tuple[ModelName, ...] = get_args(ModelName)

FURTHER_PASSES = 0.25
"""An added fact is seen this share as often as in a full training. On validation facts, twice that gained nothing."""

SETTLED_STEP = 0.1
"""In a further training, a trained row steps this share as far as it last did. With 1, codex-s's MRR falls by 0.05."""

_DENSE = 10
"""Facts for each entity. FB15k-237 has 19 and gains from `dense_factor`, while WN18RR and NELL-995 have 2."""

_LARGEST_DIM = 2048


class EmbeddingSettings(Settings):
    """How embeddings are pretrained. All that a model uses is part of its cache key."""

    dim: int = Field(
        100, ge=8, le=_LARGEST_DIM, multiple_of=4, description="Size of a vector; for ComplEx, in complex numbers."
    )
    epochs: float = Field(
        16, gt=0, description="Passes over the facts and their inverses. On a sparse graph, ComplEx makes half."
    )
    min_steps: int = Field(300, ge=1, description="The fewest training steps.")
    max_steps: int = Field(16_000, ge=1, description="The most steps, unless one epoch takes more.")
    batch_size: int = Field(1024, ge=2, description="Facts in a step.")
    negatives: int = Field(
        256, ge=2, description="False tails shared by a batch. ComplEx takes the batch's own entities instead."
    )
    entity_lr: float = Field(0.1, gt=0, description="Adagrad's rate, for entities.")
    lr: float = Field(0.003, gt=0, description="Adam's rate, for everything else.")
    conve_channels: int = Field(4, ge=1, description="ConvE's filters.")
    complex_lr: float = Field(0.4, gt=0, description="Adagrad's first rate, for ComplEx.")
    n3: float = Field(0.05, ge=0, description="The weight of ComplEx's N3 regulariser.")
    dense_factor: int = Field(
        2, ge=1, le=16, description="Multiplies ComplEx's `dim` and `batch_size` where there are 10 facts an entity."
    )
    seed: int | None = Field(None, description="The run's seed if unset. Set it to share embeddings.")

    def steps(self, edges: int) -> int:
        """The steps of training on that many facts and inverses."""
        epoch = edges / self.batch_size
        most = max(self.max_steps, epoch)
        return math.ceil(max(self.min_steps, min(self.epochs * epoch, most)))

    def passes(self, edges: int) -> float:
        """How often those steps see each edge."""
        return self.steps(edges) * min(self.batch_size, edges) / edges

    def for_complex(self, facts: int, entities: int) -> Self:
        """The settings as ComplEx uses them on a graph of that size.

        A sparse graph has little for an embedding to learn, and gets half the epochs in batches of half the size.
        """
        if facts < _DENSE * entities:
            return self.model_copy(update={"epochs": self.epochs / 2, "batch_size": max(self.batch_size // 2, 2)})
        factor = self.dense_factor
        scaled = {
            "dim": min(factor * self.dim, _LARGEST_DIM),
            "batch_size": factor * self.batch_size,
            "max_steps": math.ceil(self.max_steps / factor),
        }
        return self.model_copy(update=scaled)
