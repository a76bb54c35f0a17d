"""AttnPath (Wang, Li, Pan and Mao, EMNLP 2019)."""

from typing import Any, ClassVar, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from kgpath.agents.attention import NeighbourAttention
from kgpath.agents.networks import StepLSTM, feed_forward, position_state
from kgpath.agents.walk.interface import Agent, Context, Observation, Options
from kgpath.support.settings import Settings


class AttnPathSettings(Settings):
    lstm_size: int = Field(200, ge=1, description="Size of the LSTM's state.")
    lstm_layers: int = Field(3, ge=1, description="Its layers.")
    attention_size: int = Field(100, ge=1, description="Size of the neighbours' summary.")
    attention: Literal["learned", "uniform"] = Field("learned", description="Uniform weights are a control.")
    hidden: tuple[PositiveInt, ...] = Field((512, 1024), description="The policy network's hidden layers.")


class AttnPath(Agent):
    """Chooses a relation from where it is, where it is going, where it has been and what is around it.

    m = [e ; e_target - e]     TransD vectors, projected for the query relation (equation 1)
    h = LSTM(h, m)             (equation 3)
    s = [m ; h ; a]            with a from attention over the neighbours (equation 7)
    """

    chooses = "relations"
    sees_target = True
    Settings = AttnPathSettings
    default_reward = "quality"
    defaults: ClassVar[dict[str, Any]] = {
        "walk.max_steps": 6,
        "walk.path_pairs": 1000,
        "walk.path_walks": 8,
        "walk.training_paths": True,
        "walk.max_paths": 2000,
        "train.updates": 60,
        "train.queries": 32,
        "train.walks": 4,
        # Faster learning, less entropy or a heavier penalty leaves a policy with too few distinct paths.
        # On validation facts, twice this entropy gives the same MAP and fewer successes.
        "train.lr": 0.0002,
        "train.entropy": 0.3,
        "train.invalid_penalty": 0.01,
        "train.mean_over_steps": True,
        "train.miss": "shaped",
        "train.l2": 1e-5,
        "train.dropout": 0.1,
        "train.action_dropout": 0.1,
        "train.scale_by_difficulty": True,
    }

    def __init__(self, context: Context, settings: AttnPathSettings) -> None:
        super().__init__(context, settings)
        self.vectors = context.entity_vectors("transd")
        position_size = 2 * self.vectors.shape[1]
        self.lstm = StepLSTM(position_size, settings.lstm_size, settings.lstm_layers)
        self.attention = NeighbourAttention(
            context.table, self.vectors, settings.attention_size, uniform=settings.attention == "uniform"
        )
        state_size = position_size + settings.lstm_size + settings.attention_size
        self.policy = feed_forward([state_size, *settings.hidden, context.table.num_edge_types], context.dropout)

    def forward(self, observation: Observation, options: Options, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        position = position_state(self.vectors, observation.node, observation.target)
        history, memory = self.lstm(position, memory)
        nodes, index = observation.node.unique(return_inverse=True)
        neighbourhood = self.attention(nodes).summary.index_select(0, index)
        return self.policy(torch.cat([position, history, neighbourhood], dim=1)).flatten(), memory
