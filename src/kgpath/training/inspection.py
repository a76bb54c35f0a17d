"""Looking inside a trained policy: what it attends to, and how it walks."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from kgpath.agents.attention import Attended, NeighbourAttention
from kgpath.agents.walk.interface import Options
from kgpath.agents.walk.paths import NO_STEP
from kgpath.agents.walk.rollout import roll_out
from kgpath.config.plugins import NO_AGENT
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.torch_tools import TORCH_STATE, seeded
from kgpath.storage.relation_model import policy_facts
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.training.walker import Walker


class AttendedNeighbour(NamedTuple):
    """An entity one step away, the edge types that lead to it, and its share of the attention."""

    neighbor: str
    relations: list[str]
    weight: float


class Action(NamedTuple):
    """One option of a step.

    Attributes:
        name: The edge type, with the entity that it leads to if the agent chooses edges.
        among_valid: Its probability in the second draw of a forced step.
        valid: Whether it can be walked from here.
        refused: Whether the agent drew it first, though it is not valid.
    """

    name: str
    probability: float
    among_valid: float
    valid: bool
    taken: bool
    refused: bool


@dataclass(frozen=True)
class Step:
    """What the policy saw at `entity` and what it did there. Both lists have their heaviest first."""

    entity: str
    reached: str
    actions: list[Action]
    attention: list[AttendedNeighbour]

    @property
    def forced(self) -> bool:
        """Whether the agent drew an invalid relation, and was made to draw again among the valid ones."""
        return any(action.refused for action in self.actions) and any(action.taken for action in self.actions)


@dataclass(frozen=True)
class SampledWalk:
    """One sampled walk from `head` in search of `tail`."""

    head: str
    relation: str
    tail: str
    steps: list[Step]
    success: bool


class Inspector:
    """One relation's trained agent, with dropout off, on the graph that a user's questions see."""

    def __init__(self, stored: StoredRun, relation: int) -> None:
        data = stored.trained_on
        policy = stored.model(relation).policy
        if stored.config.agent == NO_AGENT:
            raise InputError(f"This run trained no agent, so it has neither attention nor walks. {_remedy()}")
        if policy is None:
            raise InputError(
                f"No agent could be trained for {data.relations[relation]!r}. Choose another {argument('relation')}."
            )
        facts = policy_facts(data, policy)
        self.relation = relation
        self.walker = Walker(stored.config, data.evidence(relation, "predict"), facts, stored.embedding)
        self.graph = self.walker.graph
        self.agent = self.walker.agent(stored.folder.read_policy(policy))
        self.layer = next((part for part in self.agent.modules() if isinstance(part, NeighbourAttention)), None)

    @torch.no_grad()
    def attention(self, entity: str) -> list[AttendedNeighbour]:
        """Every neighbour of `entity`, heaviest first."""
        if self.layer is None:
            raise InputError(f"This run's agent, {self.walker.config.agent}, has no attention. {_remedy()}")
        node = self.graph.entities.find(entity)
        with TORCH_STATE:  # or the hooks of another thread's walk would hear this
            return self._neighbours(node, self.layer(torch.tensor([node], device=self.walker.device)))

    @torch.no_grad()
    def walk(self, head: str, tail: str, seed: int = 0) -> SampledWalk:
        """Sample one walk. Hooks listen to the loop that training uses, so nothing here is worked out twice."""
        walker = self.walker
        entities = self.graph.entities
        start = entities.find(head)
        target = entities.find(tail)
        decisions: list[tuple[Options, torch.Tensor]] = []
        attended: dict[int, Attended] = {}

        def hear_agent(_: Any, given: tuple, returned: tuple) -> None:
            decisions.append((given[1], returned[0]))

        def hear_attention(_: Any, given: tuple, returned: Attended) -> None:
            # A user's agent may attend from other entities too, such as the target.
            if given[0].numel() == 1:
                attended[int(given[0])] = returned

        with seeded(walker.seed, "trace", seed), ExitStack() as hooks:
            hooks.enter_context(self.agent.register_forward_hook(hear_agent))
            if self.layer is not None:
                hooks.enter_context(self.layer.register_forward_hook(hear_attention))
            queries = walker.queries(2 * self.relation, np.array([[start, target]]))
            rollout, choices = roll_out(self.agent, walker.environment, queries, walks=1)

        nodes = rollout.walks.nodes[0].tolist()
        edge_types = rollout.walks.edge_types[0].tolist()
        refused = choices.refused[0].tolist()
        steps = []
        for number, (options, logits) in enumerate(decisions):
            here, there = nodes[number : number + 2]
            actions = self._actions(options, logits, here, (edge_types[number], there), refused[number])
            neighbours = self._neighbours(here, attended[here]) if here in attended else []
            steps.append(Step(entities[here], entities[there], actions, neighbours))
        relation = self.graph.relations[self.relation]
        return SampledWalk(entities[start], relation, entities[target], steps, bool(rollout.success))

    def _neighbours(self, node: int, attended: Attended) -> list[AttendedNeighbour]:
        relations = links(self.graph, node)
        weights = zip(attended.neighbour.tolist(), attended.weight.tolist(), strict=True)
        rows = [AttendedNeighbour(self.graph.entities[other], relations[other], weight) for other, weight in weights]
        return sorted(rows, key=lambda row: (-row.weight, row.neighbor))

    def _actions(
        self, options: Options, logits: torch.Tensor, node: int, move: tuple[int, int], refused: int
    ) -> list[Action]:
        """The options at `node`, the likeliest first. `move` is the edge type that was walked, and where it led."""
        graph = self.graph
        stay = graph.num_edge_types
        edge_types = options.edge_type.tolist()
        offered = {*graph.edges_of(node)[:, 1].tolist(), stay}
        is_valid = torch.tensor([edge_type in offered for edge_type in edge_types], device=logits.device)
        logits = logits.double()
        first_draw = logits.softmax(0).tolist()
        second_draw = logits.where(is_valid, -torch.inf).softmax(0).nan_to_num().tolist()
        actions = []
        for option in logits.argsort(descending=True, stable=True).tolist():
            edge_type = edge_types[option]
            if edge_type == stay:
                name = "stay"
                taken = move[0] == NO_STEP
            elif options.tail is None:
                name = graph.step_name(edge_type)
                taken = move[0] == edge_type
            else:
                tail = int(options.tail[option])
                name = f"{graph.step_name(edge_type)} → {graph.entities[tail]}"
                taken = move == (edge_type, tail)
            valid = edge_type in offered
            actions.append(Action(name, first_draw[option], second_draw[option], valid, taken, edge_type == refused))
        return actions


def links(graph: KnowledgeGraph, entity: int) -> dict[int, list[str]]:
    """The entity's neighbours, each with the names of the edge types that lead to it."""
    found: dict[int, list[str]] = {}
    for _, edge_type, other in graph.edges_of(entity).tolist():
        found.setdefault(other, []).append(graph.step_name(edge_type))
    return found


def _remedy() -> str:
    return f"Train with {argument('agent', 'attnpath')}, the agent that has attention."
