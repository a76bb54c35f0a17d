"""What an agent and a reward are given, and what they must give back."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import torch
from torch import Tensor, nn

from kgpath.agents.walk.edge_table import EdgeTable
from kgpath.agents.walk.paths import Paths
from kgpath.embeddings.embedding import Embedding
from kgpath.embeddings.settings import ModelName
from kgpath.graph.knowledge_graph import RelationPath
from kgpath.support.settings import Settings


@dataclass(frozen=True)
class Context:
    """What an agent or a reward is built from.

    Attributes:
        table: The graph that is walked.
        queries: The training facts as (head, edge type, tail), `[N, 3]`.
        embedding: Returns a pretrained model by name, training it if need be.
        max_steps: The most steps in a walk.
        dropout: The rate for the agent's own dropout.
    """

    table: EdgeTable
    queries: Tensor
    embedding: Callable[[ModelName], Embedding]
    max_steps: int
    dropout: float

    def entity_vectors(self, name: ModelName) -> Tensor:
        """Pretrained entities as the first query's relation sees them, scaled to unit variance, `[entities, D]`."""
        embedding = self.embedding(name)
        vectors = embedding.entity_table(self.table.num_nodes, int(self.queries[0, 1]) // 2)
        vectors /= vectors[: len(embedding.entities)].std()
        return torch.from_numpy(vectors).to(self.table.device)

    def edge_type_vectors(self) -> Tensor:
        """TransE's edge types, scaled to a mean length of 1, `[edge types, D]`."""
        vectors = torch.from_numpy(self.embedding("transe").edge_types).to(self.table.device)
        return vectors / vectors.norm(dim=1).mean()


class Observation(NamedTuple):
    """S distinct situations, `[S]` each. Walks with the same history share one.

    Attributes:
        node: Where the walk stands.
        query: The edge type asked for.
        last: The edge type just taken. `num_edge_types` stands for a stay, and for the start.
        target: The answer, or None for an agent that does not see it.
    """

    node: Tensor
    query: Tensor
    last: Tensor
    target: Tensor | None


class Options(NamedTuple):
    """The M things that can be chosen, `[M]` each, grouped by situation.

    An agent that chooses relations gets every edge type in order for each situation, valid or not.

    Attributes:
        owner: The situation, in `range(S)`.
        edge_type: `num_edge_types` is the option to stay.
        tail: Where the option leads, or None for an agent that chooses relations.
    """

    owner: Tensor
    edge_type: Tensor
    tail: Tensor | None


class Agent(nn.Module, ABC):
    """A policy. It scores options, and never samples or sees a reward.

    Attributes:
        chooses: "relations", each of which leads to a random tail, or "edges".
        sees_target: If so, it walks the graph without the query relation, stops on arrival, and is scored by
            the paths it finds. If not, it walks with the training facts, the query's own edge hidden, must
            end on the answer, and answers queries by beam search.
        Settings: The class of the `policy` settings.
        default_reward: What `--reward default` means for this agent.
        defaults: Its own defaults for other settings, by dotted key.
    """

    chooses: ClassVar[Literal["relations", "edges"]]
    sees_target: ClassVar[bool]
    Settings: ClassVar[type[Settings]] = Settings
    default_reward: ClassVar[str] = "arrival"
    defaults: ClassVar[dict[str, Any]] = {}

    def __init__(self, context: Context, settings: Any) -> None:
        super().__init__()

    @classmethod
    def shared_defaults(cls, mean_degree: float) -> dict[str, Any]:
        """Further defaults, for one policy that serves all relations of a graph of that mean degree."""
        return {}

    @abstractmethod
    def forward(
        self, observation: Observation, options: Options, memory: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        """One logit an option, `[M]`, and the new memory, `[S, ...]`. The memory is None at the start."""


@dataclass(frozen=True)
class Rollout:
    """W finished walks of up to T steps.

    Attributes:
        queries: The (head, edge type, target) rows that were walked, `[Q, 3]`.
        query_index: Each walk's row of `queries`, ascending, `[W]`.
        walks: The nodes and edge types, loops and stays included.
        active: Whether the walk was still going at each step, `[W, T]`.
        success: Whether it ended on its target, `[W]`.
    """

    queries: Tensor
    query_index: Tensor
    walks: Paths
    active: Tensor
    success: Tensor

    @cached_property
    def paths(self) -> Paths:
        """The walks without their loops and stays."""
        return self.walks.without_loops()

    def spread(self, per_walk: Tensor) -> Tensor:
        """Credit each walk's reward `[W]` to all its steps, `[W, T]`."""
        return per_walk[:, None] * self.active


class Reward(nn.Module, ABC):
    """Judges finished walks, and may learn from them.

    Attributes:
        Settings: The class of the `rewards` settings.
    """

    Settings: ClassVar[type[Settings]] = Settings

    def __init__(self, context: Context, settings: Any) -> None:
        super().__init__()

    @abstractmethod
    def forward(self, rollout: Rollout) -> Tensor:
        """What each step is credited with, `[W, T]`. The trainer does not sum or discount it over steps."""

    def learn(self, rollout: Rollout) -> dict[str, float]:
        """Called after `forward`, once an update. What it returns goes into the training history."""
        return {}

    def demonstrations(self, edge_type: int) -> Counter[RelationPath]:
        """The paths that this reward holds up as examples for a query type, with their frequencies."""
        return Counter()
