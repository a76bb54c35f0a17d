"""The original GAIL (Ho and Ermon 2016), as DIVINE's section 5.4 compares it: one state and action at a time."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import softplus

from kgpath.agents.networks import position_state
from kgpath.agents.rewards.demonstrations import DemonstrationSettings, ImitationReward
from kgpath.agents.walk.interface import Context, Rollout
from kgpath.agents.walk.paths import NO_STEP, Paths


class GailSettings(DemonstrationSettings):
    hidden: int = Field(256, ge=1, description="The discriminator's hidden layer.")
    lr: float = Field(0.05, gt=0, description="Its SGD rate.")
    l2: float = Field(1e-4, ge=0, description="Its weight decay.")
    batch_size: int = Field(128, ge=1, description="Walks of each kind in one of its steps.")


class Gail(ImitationReward):
    """Pays each step of a success -log D(s, a), where D is the chance that the step is the agent's.

    The state s is [e ; e_target - e] and the action a is the relation's vector, all from TransE.
    """

    Settings = GailSettings

    def __init__(self, context: Context, settings: GailSettings) -> None:
        super().__init__(context, settings, settings.batch_size)
        self.entities = context.entity_vectors("transe")
        actions = context.edge_type_vectors()
        self.actions = actions / actions.std()  # as large as the state
        layers = (
            nn.Linear(3 * self.actions.shape[1], settings.hidden),
            nn.ReLU(),
            nn.Linear(settings.hidden, 1),
        )
        self.expertness = nn.Sequential(*layers).to(self.actions.device)
        self.optimizer = torch.optim.SGD(self.parameters(), lr=settings.lr, weight_decay=settings.l2)

    def forward(self, rollout: Rollout) -> Tensor:
        won = rollout.success
        walks = rollout.walks.take(won)
        # Staying costs nothing and is never demonstrated, so it earns what an undecided D would give.
        logits = self.actions.new_zeros(walks.edge_types.shape)
        logits[walks.edge_types != NO_STEP] = self._logits(walks, rollout.queries[rollout.query_index[won], 2])
        credit = self.actions.new_zeros(rollout.active.shape)
        credit[won] = softplus(logits)
        return credit * rollout.active

    def learn(self, rollout: Rollout) -> dict[str, float]:
        walked = self._batch_of(len(rollout.success))
        shown = self._batch_of(len(self.sampler.queries))
        generated = self._logits(rollout.walks.take(walked), rollout.queries[rollout.query_index[walked], 2])
        if not len(generated):
            return {}
        expert = self._logits(self.sampler.paths.take(shown), self.sampler.queries[shown, 2])
        loss = softplus(generated).mean() + softplus(-expert).mean()  # equation 1
        self._descend(loss)
        return {"critic_loss": loss.item()}

    def _logits(self, walks: Paths, targets: Tensor) -> Tensor:
        """How expert each move of the walks looks, `[moves]`."""
        row, step = (walks.edge_types != NO_STEP).nonzero().T
        state = position_state(self.entities, walks.nodes[row, step], targets[row])
        action = self.actions[walks.edge_types[row, step]]
        return self.expertness(torch.cat([state, action], dim=1))[:, 0]
