"""The `embeddings` settings."""

import math
from typing import Literal, get_args

from pydantic import Field

from kgpath.support.settings import Settings

ModelName = Literal["transe", "transd", "conve", "transh", "transr", "complex"]
MODEL_NAMES: tuple[ModelName, ...] = get_args(ModelName)


class EmbeddingSettings(Settings):
    """How embeddings are pretrained. All that a model uses is part of its cache key."""

    dim: int = Field(
        100, ge=8, le=2048, multiple_of=4, description="Size of a vector; for ComplEx, in complex numbers."
    )
    epochs: float = Field(16, gt=0, description="Passes over the facts and their inverses.")
    min_steps: int = Field(300, ge=1, description="Small graphs get more epochs, to reach this many steps.")
    max_steps: int = Field(16_000, ge=1, description="Large graphs get fewer epochs, to stop here; but at least one.")
    batch_size: int = Field(1024, ge=2, description="Facts in a step.")
    negatives: int = Field(256, ge=2, description="False tails shared by a batch.")
    entity_lr: float = Field(0.1, gt=0, description="Adagrad's rate, for entities.")
    lr: float = Field(0.003, gt=0, description="Adam's rate, for everything else.")
    conve_channels: int = Field(4, ge=1, description="ConvE's filters.")
    complex_lr: float = Field(0.4, gt=0, description="Adagrad's rate, for all of ComplEx.")
    n3: float = Field(0.05, ge=0, description="The weight of ComplEx's N3 regulariser.")
    seed: int | None = Field(None, description="The run's seed if unset. Set it to share embeddings.")

    def steps(self, edges: int) -> int:
        """The steps of training on that many facts and inverses."""
        epoch = edges / self.batch_size
        most = max(self.max_steps, epoch)
        return math.ceil(max(self.min_steps, min(self.epochs * epoch, most)))
