"""DeepPath (Xiong, Hoang and Wang, EMNLP 2017)."""

from typing import Any, ClassVar, Literal

from pydantic import Field, PositiveInt
from torch import Tensor

from kgpath.agents.networks import feed_forward, position_state
from kgpath.agents.walk.interface import Agent, Context, Observation, Options
from kgpath.support.settings import Settings


class DeepPathSettings(Settings):
    embedding: Literal["transe", "transd"] = Field("transe", description="The vectors that make the state.")
    hidden: tuple[PositiveInt, ...] = Field((512, 1024), description="The policy network's hidden layers.")


class DeepPath(Agent):
    """Chooses a relation from the state [e ; e_target - e], with no memory."""

    chooses = "relations"
    sees_target = True
    Settings = DeepPathSettings
    default_reward = "quality"
    defaults: ClassVar[dict[str, Any]] = {
        "walk.max_steps": 10,
        "walk.force": False,
        "train.updates": 60,
        "train.queries": 32,
        "train.walks": 5,
        "train.mean_over_steps": True,
        "train.miss": "constant",
        "train.teacher_updates": 40,
        "train.teacher_after_miss": 1.0,
    }

    def __init__(self, context: Context, settings: DeepPathSettings) -> None:
        super().__init__(context, settings)
        self.vectors = context.entity_vectors(settings.embedding)
        sizes = [2 * self.vectors.shape[1], *settings.hidden, context.table.num_edge_types]
        self.policy = feed_forward(sizes, context.dropout)

    def forward(self, observation: Observation, options: Options, memory: Tensor | None) -> tuple[Tensor, None]:
        state = position_state(self.vectors, observation.node, observation.target)
        return self.policy(state).flatten(), None
