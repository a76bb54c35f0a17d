"""MINERVA (Das et al., ICLR 2018)."""

from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from kgpath.agents.networks import StepLSTM, feed_forward
from kgpath.agents.walk.interface import Agent, Context, Observation, Options
from kgpath.support.settings import Settings

_DENSE = 50
"""The mean degree from which a graph counts as dense. A round number, not tuned."""


class MinervaSettings(Settings):
    relation_size: int = Field(100, ge=1, description="Size of an edge type's vector.")
    entity_size: int = Field(0, ge=0, description="Size of an entity's vector; 0 for none.")
    lstm_size: int = Field(100, ge=1, description="Size of the LSTM's state.")
    hidden: int = Field(200, ge=1, description="Size of the policy network's hidden layer.")


class Minerva(Agent):
    """Chooses an edge from the query and its own history, without sight of the answer.

    h = LSTM(h, [r_last ; e])
    logit of the edge (r, e') = [r ; e'] . MLP([h ; r_query ; e])
    """

    chooses = "edges"
    sees_target = False
    Settings = MinervaSettings
    defaults: ClassVar[dict[str, Any]] = {
        "train.updates": 100,
        "train.queries": 128,
        "train.walks": 20,
        "train.lr": 0.003,
        "train.entropy": 0.1,
        "train.mean_over_steps": True,
        "walk.path_walks": 20,
    }

    @classmethod
    def shared_defaults(cls, mean_degree: float) -> dict[str, Any]:
        # On a sparse graph, only much entropy keeps the beam varied. On a dense one two steps reach
        # everything, and so much entropy over so many edges would drown the reward.
        sparse = {"train.entropy": 0.2}
        dense = {"train.entropy": 0.05, "train.lr": 0.002, "walk.max_steps": 2, "walk.hub_cap": 512}
        common = {"train.updates": 1200, "train.baseline": "relative", "walk.path_pairs": 100}
        return common | (dense if mean_degree >= _DENSE else sparse)

    def __init__(self, context: Context, settings: MinervaSettings) -> None:
        super().__init__(context, settings)
        self.sizes = [settings.relation_size, settings.entity_size]
        self.relations = nn.Embedding(context.table.num_edge_types + 1, settings.relation_size)
        nn.init.normal_(self.relations.weight, std=0.3)
        # Starting from zero leaves an entity that training never meets neutral.
        self.entities = nn.Parameter(torch.zeros(context.table.num_nodes, settings.entity_size))
        action = sum(self.sizes)
        self.lstm = StepLSTM(action, settings.lstm_size, layers=1)
        self.policy = feed_forward([settings.lstm_size + action, settings.hidden, action], context.dropout)

    def forward(self, observation: Observation, options: Options, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        assert options.tail is not None
        here = self._entity(observation.node)
        history, memory = self.lstm(torch.cat([self.relations(observation.last), here], dim=1), memory)
        action_query = self.policy(torch.cat([history, self.relations(observation.query), here], dim=1))
        for_relation, for_entity = action_query.split(self.sizes, dim=1)
        # Scoring each edge type once is far cheaper than gathering a vector for every option.
        by_type = for_relation @ self.relations.weight.T
        logits = by_type.flatten().index_select(0, options.owner * by_type.shape[1] + options.edge_type)
        if self.sizes[1]:
            tails, index = options.tail.unique(return_inverse=True)
            ends = self._entity(tails).index_select(0, index)
            logits = logits + (for_entity.index_select(0, options.owner) * ends).sum(1)
        return logits, memory

    def _entity(self, nodes: Tensor) -> Tensor:
        if not self.sizes[1]:
            return self.entities.new_zeros(len(nodes), 0)
        return nn.functional.embedding(nodes, self.entities, sparse=True)
