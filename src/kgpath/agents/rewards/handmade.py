"""The rewards that the agents' own papers define."""

import math

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from kgpath.agents.walk.interface import Context, Reward, Rollout
from kgpath.embeddings.scoring import entity_vectors, shared, tail_scorer
from kgpath.support.settings import Settings

_ENTITIES_AT_ONCE = 8192  # bounds the memory, and changes no result


class Arrival(Reward):
    """MINERVA's: 1 for ending on the answer."""

    def forward(self, rollout: Rollout) -> Tensor:
        return rollout.spread(rollout.success.float())


class QualitySettings(Settings):
    accuracy: float = Field(0.1, ge=0, description="Weight of arriving at all.")
    efficiency: float = Field(0.8, ge=0, description="Weight of 1 / length.")
    diversity: float = Field(0.1, ge=0, description="Weight of differing from the paths found so far.")


class Quality(Reward):
    """DeepPath's and AttnPath's reward for a success: accuracy, efficiency and diversity.

    Diversity is minus the mean cosine with the paths found so far (AttnPath, equation 2).
    """

    Settings = QualitySettings
    found_sum: Tensor
    found_count: Tensor

    def __init__(self, context: Context, settings: QualitySettings) -> None:
        super().__init__(context, settings)
        self.settings = settings
        self.vectors = context.edge_type_vectors()
        # The mean of the cosines is a product with the mean of the unit vectors, so no list is kept.
        self.register_buffer("found_sum", torch.zeros_like(self.vectors[0]))
        self.register_buffer("found_count", self.vectors.new_zeros(()))

    def forward(self, rollout: Rollout) -> Tensor:
        weights = self.settings
        similarity = normalize(rollout.paths.vectors(self.vectors)) @ self.found_sum / self.found_count.clamp_min(1)
        efficiency = 1 / rollout.walks.lengths.clamp_min(1)
        quality = weights.accuracy + weights.efficiency * efficiency - weights.diversity * similarity
        return rollout.spread(quality * rollout.success)

    def learn(self, rollout: Rollout) -> dict[str, float]:
        self.found_sum += normalize(rollout.paths.vectors(self.vectors))[rollout.success].sum(0)
        self.found_count += rollout.success.sum()
        return {}


class ConstantMiss(Reward):
    """DeepPath's: -0.05 for a failed walk."""

    def forward(self, rollout: Rollout) -> Tensor:
        return rollout.spread(-0.05 * ~rollout.success)


class ShapedMiss(Reward):
    """AttnPath's: a failed walk earns the log of ConvE's probability that it ended on an answer.

    That log has no floor, so x = -log p / log(entities) becomes -x / (1 + x). Every failure then lies
    between an invalid action, -1, and any success.
    """

    def __init__(self, context: Context, settings: Settings) -> None:
        super().__init__(context, settings)
        # In a tuple, so that the frozen model stays out of this module's checkpoints and training mode.
        self.frozen = (context.embedding("conve").model().to(context.table.device),)

    def forward(self, rollout: Rollout) -> Tensor:
        (model,) = self.frozen
        trained = model.num_entities
        head, edge_type, _ = rollout.queries.T
        scores = tail_scorer(model, entity_vectors(model, head), edge_type)
        end = rollout.walks.nodes[:, -1]
        blocks = zip(*(table.split(_ENTITIES_AT_ONCE) for table in entity_vectors(model, None)), strict=True)
        total = torch.stack([scores(list(block), shared).logsumexp(1) for block in blocks]).logsumexp(0)
        ends, column = end.clamp_max(trained - 1).unique(return_inverse=True)
        surprise = (total[:, None] - scores(entity_vectors(model, ends), shared))[rollout.query_index, column]
        # An entity that ConvE never saw is as likely as a guess.
        x = (surprise / math.log(trained)).where(end < trained, 1.0).clamp(1e-3, 1e3)
        return rollout.spread(-x / (1 + x) * ~rollout.success)


MISSES: dict[str, type[Reward] | None] = {"none": None, "constant": ConstantMiss, "shaped": ShapedMiss}
"""The values of `train.miss`."""
