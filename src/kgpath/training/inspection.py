"""Looking inside a trained policy: what it attends to, and how it walks."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from kgpath.agents.attention import Attended, NeighbourAttention
from kgpath.agents.walk.interface import Options
from kgpath.agents.walk.rollout import roll_out
from kgpath.config.plugins import NO_AGENT
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.paths import NO_STEP
from kgpath.numerics.torch_tools import TORCH_STATE, seeded
from kgpath.storage.relation_model import policy_facts
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.training.walker import Walker


class Neighbour(NamedTuple):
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
    attention: list[Neighbour]

    @property
    def forced(self) -> bool:
        """Whether the agent drew an invalid relation, and was made to draw again among the valid ones."""
        return any(action.refused for action in self.actions) and any(action.taken for action in self.actions)


@dataclass(frozen=True)
class Walk:
    """One sampled walk from `head` in search of `tail`."""

    head: str
    relation: str
    tail: str
    steps: list[Step]
    success: bool


class Inspector:
    """One relation's trained agent, with dropout off, on the graph that a user's questions see."""

    def __init__(self, stored: StoredRun, relation: int) -> None:
        data, policy = stored.trained_on, stored.model(relation).policy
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
    def attention(self, entity: str) -> list[Neighbour]:
        """Every neighbour of `entity`, heaviest first."""
        if self.layer is None:
            raise InputError(f"This run's agent, {self.walker.config.agent}, has no attention. {_remedy()}")
        node = self.graph.entities.find(entity)
        with TORCH_STATE:  # or the hooks of another thread's walk would hear this
            return self._neighbours(node, self.layer(torch.tensor([node], device=self.walker.device)))

    @torch.no_grad()
    def walk(self, head: str, tail: str, seed: int = 0) -> Walk:
        """Sample one walk. Hooks listen to the loop that training uses, so nothing here is worked out twice."""
        entities, walker = self.graph.entities, self.walker
        start, target = entities.find(head), entities.find(tail)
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

        nodes, steps = rollout.walks.nodes[0].tolist(), []
        for number, (options, logits) in enumerate(decisions):
            here, there = nodes[number : number + 2]
            taken, refused = int(rollout.walks.edge_types[0, number]), int(choices.refused[0, number])
            actions = self._actions(options, logits, here, (taken, there), refused)
            around = self._neighbours(here, attended[here]) if here in attended else []
            steps.append(Step(entities[here], entities[there], actions, around))
        relation = self.graph.relations[self.relation]
        return Walk(entities[start], relation, entities[target], steps, bool(rollout.success))

    def _neighbours(self, node: int, attended: Attended) -> list[Neighbour]:
        ways = links(self.graph, node)
        weights = zip(attended.neighbour.tolist(), attended.weight.tolist(), strict=True)
        rows = [Neighbour(self.graph.entities[other], ways[other], weight) for other, weight in weights]
        return sorted(rows, key=lambda row: (-row.weight, row.neighbor))

    def _actions(
        self, options: Options, logits: torch.Tensor, node: int, move: tuple[int, int], refused: int
    ) -> list[Action]:
        graph, actions = self.graph, []
        kinds, logits = options.edge_type.tolist(), logits.double()
        tails = [None] * len(kinds) if options.tail is None else options.tail.tolist()
        offered = {*graph.edges_of(node)[:, 1].tolist(), graph.num_edge_types}
        valid = torch.tensor([kind in offered for kind in kinds], device=logits.device)
        first, again = logits.softmax(0), logits.where(valid, -torch.inf).softmax(0).nan_to_num()
        for option in logits.argsort(descending=True, stable=True).tolist():
            kind, tail = kinds[option], tails[option]
            if kind == graph.num_edge_types:
                name, taken = "stay", move[0] == NO_STEP
            elif tail is None:
                name, taken = graph.step_name(kind), kind == move[0]
            else:
                name, taken = f"{graph.step_name(kind)} → {graph.entities[tail]}", (kind, tail) == move
            chances = float(first[option]), float(again[option])
            actions.append(Action(name, *chances, kind in offered, taken, kind == refused))
        return actions


def links(graph: KnowledgeGraph, entity: int) -> dict[int, list[str]]:
    """The entity's neighbours, each with the names of the edge types that lead to it."""
    found: dict[int, list[str]] = {}
    for _, edge_type, other in graph.edges_of(entity).tolist():
        found.setdefault(other, []).append(graph.step_name(edge_type))
    return found


def _remedy() -> str:
    return f"Train with {argument('agent', 'attnpath')}, the agent that has attention."
