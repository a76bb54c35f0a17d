"""An agent and its environment, assembled from a run's settings."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from kgpath.agents.walk.beam import beam_search
from kgpath.agents.walk.bfs_tensors import search_with_tensors
from kgpath.agents.walk.edge_table import EdgeTable
from kgpath.agents.walk.environment import ENVIRONMENTS, EdgeEnvironment
from kgpath.agents.walk.gathering import found_paths
from kgpath.agents.walk.interface import Agent, Context, Reward
from kgpath.agents.walk.paths import most_frequent
from kgpath.agents.walk.rollout import sample_walks, success_rate
from kgpath.agents.walk.trainer import Training, keeps_training_paths, train_agent
from kgpath.config.plugins import agent_class, reward_class
from kgpath.config.settings import Config
from kgpath.embeddings.embedding import Embedding
from kgpath.embeddings.settings import ModelName
from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath
from kgpath.graph.queries import Queries
from kgpath.graph.task import Task
from kgpath.numerics.arrays import Floats, Ints, stable_hash
from kgpath.numerics.torch_tools import choose_device, seeded, threads, to_tensors
from kgpath.support.arguments import argument
from kgpath.support.errors import NoPathError
from kgpath.support.messages import notice
from kgpath.support.stored import Arrays

_BEAMS_AT_ONCE = 3200  # bounds the memory, and changes no result

_PROBED_PAIRS = 500
"""A task is refused if no path joins any of so many training pairs. A round number, not tuned."""


class Walker:
    """Builds, trains and questions the policy of some relations on one graph.

    Args:
        graph: The evidence. An agent that sees the target walks it without the one relation it serves.
        facts: The relations' training facts, `[N, 3]`.
    """

    def __init__(
        self, config: Config, graph: KnowledgeGraph, facts: Ints, embedding: Callable[[ModelName], Embedding]
    ) -> None:
        self.config = config
        self.agent_class = agent_class(config.agent)
        self.device = choose_device(config.device)
        relations = np.unique(facts[:, 1]).tolist()
        self.name = graph.relations[relations[0]] if len(relations) == 1 else f"{len(relations)} relations"
        self.seed = stable_hash(config.seed, *(graph.relations.keys[relation] for relation in relations))

        self.training = config.train
        if config.train.scale_by_difficulty:
            selection, replacement = graph.selection_and_replacement_rates()
            self.training = config.train.scaled(math.exp((selection + replacement)[relations].mean()))
        self.graph = graph.walkable.without(relations[0]) if self.agent_class.sees_target else graph.walkable
        table = EdgeTable.of(self.graph, self.device)
        with self._stage("environment"):
            self.environment = ENVIRONMENTS[self.agent_class.chooses](table, config.walk)
        queries = torch.from_numpy(facts * [1, 2, 1]).to(self.device)
        # An agent asks for its embedding inside a stage, but pretraining should have every core.
        pretrained = threads(torch.get_num_threads())(embedding)
        self.context = Context(table, queries, pretrained, config.walk.max_steps, self.training.dropout)

    def agent(self, weights: Arrays | None = None) -> Agent:
        """The agent with the given weights, or else with its initial ones."""
        with self._stage("agent"):
            agent = self.agent_class(self.context, self.agent_class.Settings(**self.config.policy))
        if weights is not None:
            agent.load_state_dict(to_tensors(weights))
        return agent.to(self.device).eval()

    def train(self, agent: Agent, checkpoint_path: Path | None = None) -> tuple[Reward, Training]:
        """Train `agent` in place, and return the reward for successes with what training left."""
        if isinstance(self.environment, EdgeEnvironment) and self.environment.capped_nodes:
            notice(
                f"{self.environment.capped_nodes:,} entities have more than {self.config.walk.hub_cap} edges, "
                "and offer a seeded sample of that many (walk.hub_cap)."
            )
        rewards = self.rewards()
        with self._stage("training"):
            training = train_agent(
                agent,
                rewards,
                self.environment,
                self.context.queries,
                self.training,
                seed=self.seed,
                label=self.name,
                checkpoint_path=checkpoint_path,
            )
        return rewards[0], training

    def paths(self, agent: Agent, task: Task, from_training: Counter[RelationPath]) -> Counter[RelationPath]:
        """The most frequent relation paths between the task's training pairs: of new walks, and `from_training`."""
        walk = self.config.walk
        queries = self.queries(task.edge_type, task.train.facts)
        walks = walk.path_walks
        if agent.sees_target:
            # Only such an agent is scored by its paths, and needs as many for a small relation.
            walks *= max(1, walk.path_pairs // len(queries))
        with self._stage("paths", task.relation):
            asked = _shuffled(queries)[: walk.path_pairs]
            rollouts = sample_walks(agent, self.environment, asked, walks, walk.path_dropout)
            found = found_paths(rollouts, self.environment, homing=walk.path_homing)
        return most_frequent(found + from_training, walk.max_paths)

    def paths_without_learning(self, agent: Agent) -> Counter[RelationPath]:
        """What the walks of training find if nothing is learned, which gives the untrained control the same budget."""
        if not keeps_training_paths(agent, self.environment):
            return Counter()
        training = self.training
        queries = self.context.queries
        turns = torch.arange(training.updates * min(training.queries, len(queries)), device=self.device)
        with self._stage("no learning"):
            asked = _shuffled(queries)[turns % len(queries)]
            rollouts = sample_walks(agent, self.environment, asked, training.walks, training.action_dropout)
            return found_paths(rollouts, self.environment, homing=self.config.walk.path_homing)

    def fact_paths(self, agent: Agent, task: Task) -> Counter[RelationPath]:
        """The paths of one plain walk a pair, as in the papers.

        The fact score counts a stray path like any other, so the wider search of `paths` would drown it.
        """
        walk = self.config.walk
        with self._stage("fact paths", task.relation):
            asked = _shuffled(self.queries(task.edge_type, task.train.facts))[: walk.fact_pairs]
            found = found_paths(sample_walks(agent, self.environment, asked, 1), self.environment, homing=False)
        return most_frequent(found, walk.max_paths)

    def success_rate(self, agent: Agent, edge_type: int, pairs: Ints) -> float:
        """The share of sampled walks between the `pairs` `[N, 2]` that arrive."""
        with self._stage("success", edge_type):
            return success_rate(agent, self.environment, self.queries(edge_type, pairs))

    def beam_scores(self, agent: Agent, queries: Queries) -> Floats:
        """Every entity's score by beam search, `[B, entities]`."""
        rows = torch.from_numpy(np.stack([queries.entity, queries.edge_type, queries.hidden], 1)).to(self.device)
        scores = np.zeros((len(queries), self.graph.num_entities), np.float32)
        size = max(1, _BEAMS_AT_ONCE // self.config.walk.beam_width)
        for start in range(0, len(rows), size):
            with self._stage("beam"):
                found = beam_search(agent, self.environment, rows[start : start + size])
            query, node, probability = (part.cpu().numpy() for part in found)
            scores[start + query, node] = probability
        return scores

    def queries(self, edge_type: int, pairs: Ints) -> torch.Tensor:
        """(head, tail) pairs as (head, edge type, tail) rows on the device."""
        return torch.from_numpy(np.insert(pairs, 1, edge_type, axis=1)).to(self.device)

    def rewards(self) -> list[Reward]:
        """The reward for successes, and then that for failures if there is one."""
        from kgpath.agents.rewards.handmade import MISSES  # it imports PyKEEN, which beam search does without

        success = reward_class(self.config.reward, self.agent_class)
        with self._stage("rewards"):
            rewards = [success(self.context, success.Settings(**self.config.rewards))]
            if miss := MISSES[self.training.miss]:
                rewards.append(miss(self.context, miss.Settings()))
        return [reward.to(self.device) for reward in rewards]

    def check_for_paths(self) -> None:
        """Refuse a task in which no walk could succeed."""
        steps = min(self.config.walk.max_steps, self.config.walk.max_path_length)
        with self._stage("probe"):
            queries = _shuffled(self.context.queries)[:_PROBED_PAIRS]
            # A few pairs nearly always settle it, and cost less than compiling the search's kernel.
            for head, edge_type, tail in (batch.T for batch in queries.split(20)):
                if search_with_tensors(self.context.table, head, tail, steps, edge_type).lengths.any():
                    return
        raise NoPathError(
            f"No path of up to {steps} steps joins the training pairs of {self.name!r}, so an agent has nothing "
            f"to find. Raise walk.max_steps, add facts of other relations, or use {argument('agent', 'none')}."
        )

    @contextmanager
    def _stage(self, *name: object) -> Iterator[None]:
        """A block whose result depends on its name and the settings, not on what ran before or on the cores."""
        with seeded(self.seed, *name), threads(self.config.walk.threads):
            yield


def _shuffled(queries: torch.Tensor) -> torch.Tensor:
    return queries[torch.randperm(len(queries), device=queries.device)]
