"""Starting a costly model from TransE's vectors, which a fraction of the steps then adapts."""

import math
from typing import NamedTuple

import numpy as np

from kgpath.embeddings.embedding import ENTITIES, RELATIONS, Embedding
from kgpath.embeddings.settings import EmbeddingSettings, ModelName
from kgpath.support.stored import Arrays

# A small graph stops short of `min_steps`. On the sample's validation facts, 12 epochs did as well as 37.
_ENOUGH_EPOCHS = 12
_LEAST_SHARE = 1 / 3  # of `min_steps`


class WarmStart(NamedTuple):
    """How a model takes over from TransE. The values were chosen on NELL-995's validation facts.

    Attributes:
        norm: The entities' mean length at the start.
        steps: With `entity_lr` and `lr`, a multiple of what the settings give a model that starts from nothing.
    """

    norm: float
    steps: float
    entity_lr: float
    lr: float

    def weights(self, transe: Embedding) -> Arrays:
        scale = np.float32(self.norm / np.linalg.norm(transe.entities, axis=1).mean())
        return {key: scale * transe.weights[key] for key in (ENTITIES, RELATIONS)}

    def schedule(self, settings: EmbeddingSettings, edges: int) -> tuple[int, EmbeddingSettings]:
        """The steps, and the settings with their rates."""
        rates = {"entity_lr": self.entity_lr * settings.entity_lr, "lr": self.lr * settings.lr}
        enough = _ENOUGH_EPOCHS * edges / settings.batch_size
        fewest = min(max(enough, _LEAST_SHARE * settings.min_steps), settings.min_steps)
        steps = math.ceil(max(fewest, self.steps * settings.steps(edges)))
        return steps, settings.model_copy(update=rates)


WARM_STARTS: dict[ModelName, WarmStart] = {
    "transd": WarmStart(norm=0.7, steps=1 / 10, entity_lr=0.1, lr=1),  # inside the unit ball, to which TransD clamps
    "conve": WarmStart(norm=1.5, steps=1 / 5, entity_lr=0.2, lr=2),
}
