"""DIVINE (Li and Cheng, EMNLP 2019): a reward learned from demonstrations."""

from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor

from kgpath.agents.rewards.demonstrations import DemonstrationSettings, ImitationReward, Sampling
from kgpath.agents.rewards.discriminator import Discriminator
from kgpath.agents.walk.edge_table import rank_in_run
from kgpath.agents.walk.interface import Context, Rollout


class DivineSettings(DemonstrationSettings):
    package: int = Field(5, ge=1, description="Paths in a package, N.")
    sampling: Sampling = Field("dynamic", description="How a query's demonstrations are picked.")
    hidden: int = Field(1024, ge=1, description="The discriminator's hidden layer.")
    penalty: float = Field(5.0, ge=0, description="Weight of the gradient penalty.")
    lr: float = Field(0.02, gt=0, description="The discriminator's SGD rate.")
    l2: float = Field(1e-4, ge=0, description="Its weight decay.")
    batch_size: int = Field(32, ge=1, description="Packages in one of its steps.")
    warm_up: int = Field(100, ge=0, description="Its first steps, on demonstrations against noise.")


class Packing(NamedTuple):
    """W walks in P packages of N.

    Attributes:
        members: The walks of each package, `[P, N]`.
        package: The package of each walk, `[W]`.
    """

    members: Tensor
    package: Tensor


def pack(rollout: Rollout, size: int) -> Packing:
    """Pack each query's successes, and apart from them its failures. A short package repeats its walks."""
    group, order = (2 * rollout.query_index + rollout.success).sort(stable=True)
    opens = rank_in_run(group) % size == 0
    package = opens.cumsum(0) - 1
    slots = torch.arange(size, device=group.device) % package.bincount()[:, None]
    return Packing(order[opens.nonzero() + slots], package[order.argsort()])


class Divine(ImitationReward):
    """Pays a success by how much more its package looks like the demonstrations than noise does.

    R = success * max(D(package) - D(noise), 0)     (equations 10 and 11)
    """

    Settings = DivineSettings

    def __init__(self, context: Context, settings: DivineSettings) -> None:
        super().__init__(context, settings, settings.batch_size)
        self.settings = settings
        self.vectors = context.edge_type_vectors()
        self.critic = Discriminator(settings.package, self.vectors.shape[1], settings.hidden).to(self.vectors.device)
        self.optimizer = torch.optim.SGD(self.critic.parameters(), lr=settings.lr, weight_decay=settings.l2)
        for _ in range(settings.warm_up):
            queries = self.sampler.queries[self._batch_of(len(self.sampler.queries))]
            self._step(self.noise(len(queries)), queries)

    def forward(self, rollout: Rollout) -> Tensor:
        packing = pack(rollout, self.settings.package)
        valid = rollout.success[packing.members[:, 0]]
        scores = self.vectors.new_zeros(len(valid))
        packages = rollout.paths.vectors(self.vectors)[packing.members[valid]]
        scores[valid] = (self.critic(packages) - self.critic(self.noise(self.settings.batch_size)).mean()).relu()
        return rollout.spread(scores[packing.package])

    def learn(self, rollout: Rollout) -> dict[str, float]:
        members = pack(rollout, self.settings.package).members
        queries = rollout.queries[rollout.query_index[members[:, 0]]]
        rows = self.sampler.cover(queries).nonzero()[:, 0]
        if not len(rows):
            return {}
        rows = rows[self._batch_of(len(rows))]
        generated = rollout.paths.vectors(self.vectors)[members[rows]]
        # Noise stays among the fakes. Otherwise the walks sink below it, and every reward is zero.
        fakes = torch.cat([generated, self.noise(len(rows))])
        return self._step(fakes, queries[rows].repeat(2, 1))

    def noise(self, count: int) -> Tensor:
        """Packages that are uniform on [0, 1), `[count, N, D]`."""
        return torch.rand(count, self.settings.package, self.vectors.shape[1], device=self.vectors.device)

    def _step(self, fakes: Tensor, queries: Tensor) -> dict[str, float]:
        expert = self.sampler.packages(queries, self.settings.package, self.settings.sampling)
        critic_loss, penalty = self.critic.losses(fakes, expert)
        self._descend(critic_loss + self.settings.penalty * penalty)
        return {"critic_loss": critic_loss.item(), "gradient_penalty": penalty.item()}
