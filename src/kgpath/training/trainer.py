"""Learning a run's relations one after another, into a workspace."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from kgpath.agents.walk.path_classifier import PathClassifier
from kgpath.config.members import Member, members_of
from kgpath.config.plugins import NO_AGENT
from kgpath.config.settings import Config
from kgpath.embeddings.cache import cached_embedding
from kgpath.embeddings.embedding import Embedding
from kgpath.embeddings.settings import ModelName
from kgpath.evaluation.protocol import Result
from kgpath.graph.dataset import Dataset
from kgpath.graph.diagnostics import warn_of_near_copies
from kgpath.graph.knowledge_graph import RelationPath
from kgpath.graph.task import Task
from kgpath.members.linear.reasoner import LinearReasoner
from kgpath.numerics.arrays import Floats, stable_hash
from kgpath.parallel.threads import side_by_side
from kgpath.probability.calibrated import CalibratedStack
from kgpath.stacking.stack import Stack
from kgpath.storage.relation_model import SHARED, RelationModel, policy_facts
from kgpath.storage.stored_stack import StoredStack
from kgpath.storage.workspace import Workspace
from kgpath.support.errors import NoPathError
from kgpath.support.messages import notice
from kgpath.training.budgets import work_shares
from kgpath.training.results import Evaluator, Rows
from kgpath.training.shared import train_shared

if TYPE_CHECKING:
    from kgpath.agents.walk.interface import Agent
    from kgpath.training.walker import Walker


_FACT_DEMONSTRATIONS = 5  # the top N of DIVINE's static sampler
_RELEASED_DEMONSTRATIONS = 100  # where DIVINE's released code cuts them


def relation_stage(relation: int) -> str:
    return f"relation {relation}"


def policy_stage(name: str) -> str:
    return f"policy {name}"


def fitted_alone(config: Config, data: Dataset, relations: list[int]) -> list[int]:
    """Those of the relations that get a stage of their own. The others are thin.

    Where the data brings its own test facts, an agent is measured on all of them, as in the papers.
    """
    walks_for_all = config.agent != NO_AGENT and data.protocol == "standard"
    is_thin = data.thin(1 if walks_for_all else config.own_fit)
    return [relation for relation in relations if not is_thin[relation]]


class _Policy(NamedTuple):
    name: str
    walker: "Walker"
    trained: "Agent"
    untrained: "Agent"
    demonstrations: dict[int, Counter[RelationPath]]
    training_paths: Counter[RelationPath]


class Trainer:
    """Trains, stores and scores relations. A policy that the workspace already holds is not trained again.

    Args:
        shared: Whether one policy serves all relations.
        many: Whether there are several relations. One in which no agent can walk then gets only a notice.
        relations: All that the run has, if it has only some.
        is_scored: Whether a relation's stage scores it too.
        members: Those of the stack, if they are not the ones that a new run gets.
    """

    def __init__(
        self,
        config: Config,
        data: Dataset,
        workspace: Workspace,
        *,
        shared: bool,
        many: bool,
        relations: Sequence[int] | None = None,
        is_scored: bool = True,
        members: Sequence[Member] | None = None,
    ) -> None:
        if members is None:
            members = members_of(config, data.entities.attributes.kinds)
        data = config.reasoner.steer(data)
        self.config = config
        self.data = data
        self.workspace = workspace
        self.folder = workspace.folder
        self.shared = shared
        self.many = many
        self.relations = range(len(data.relations)) if relations is None else relations
        self.is_scored = is_scored
        self.embedding = cache(self._embedding)
        self.stacks = StoredStack(self.folder, members, config.reasoner)
        self.evaluator = Evaluator(
            config, data, self.relations, self.stacks, self.stacks.calibrated, self.embedding, self.folder.read_policy
        )
        self._shared_policy: _Policy | None = None

    def prepare_reasoner(self) -> None:
        """Make what the relations' reasoners share, unless the workspace has it."""
        if self.stacks.members:
            train_shared(self.config, self.data, self.workspace, self.stacks)

    def prepare_agents(self, relations: list[int]) -> None:
        """Make what the relations' agents share: the embeddings, and the policy if there is only one."""
        if self.config.agent == NO_AGENT:
            return
        first = relations[0]
        if self.shared:
            with suppress(NoPathError):
                self._shared_policy = self._train_policy(self.data.task(first))
        else:
            # Agents and rewards ask for embeddings as they are built. A fault is reported when it recurs.
            with suppress(Exception):
                walker = self._walker(self.data.task(first))
                walker.agent()
                walker.rewards()

    def learn(self, relation: int) -> None:
        """Fit, store and score one relation."""
        self._finish(self._fit(self.data.task(relation, drawn=self.config.agent != NO_AGENT)))

    def give_up(self, relation: int) -> None:
        """Leave a relation without a model, to count at chance."""
        self._finish(RelationModel(relation))

    def has_learned(self, relation: int) -> bool:
        return relation_stage(relation) in self.workspace.done

    def results(self, relation: int) -> Rows:
        """Those that its stage recorded. If there are none, as for a thin relation, it is scored now."""
        recorded = self.workspace.done.get(relation_stage(relation))
        if recorded is None:
            return self.evaluator.rows(self.folder.read_model(relation))
        return {row: Result.from_json(saved) for row, saved in recorded.items()}

    def _finish(self, model: RelationModel) -> None:
        self.folder.write_model(model)
        rows = None
        if self.is_scored and not self.data.is_split_by_time:
            rows = {row: result.to_json() for row, result in self.evaluator.rows(model).items()}
        self.workspace.finish_stage(relation_stage(model.relation), rows)

    def _embedding(self, name: ModelName) -> Embedding:
        if self.folder.has_embedding(name):
            return self.folder.read_embedding(name)
        embedding = cached_embedding(name, self.data, self.config.embedding_settings, self.config.device)
        self.folder.write_embedding(embedding)
        return embedding

    def _fit(self, task: Task) -> RelationModel:
        warn_of_near_copies(task)
        model = RelationModel(task.relation)
        seed = stable_hash(self.config.seed, task.graph.relations.keys[task.relation])
        if self.config.agent != NO_AGENT:
            try:
                self._add_agent(model, task, seed)
            except NoPathError as error:
                if not self.many:
                    raise
                notice(f"{error} Its agent counts at chance.")
        if self.stacks.members:
            self._add_reasoner(model, task, seed)
        return model

    @cached_property
    def _pooled(self) -> Stack:
        self.prepare_reasoner()
        return self.stacks.pooled()

    @cached_property
    def _work_shares(self) -> Floats:
        return work_shares(self.data, self.relations, self.config.own_fit)

    def _add_reasoner(self, model: RelationModel, task: Task, seed: int) -> None:
        task = replace(task, work_share=float(self._work_shares[task.relation]))
        walked = [path for path, _ in model.found.get("agent", Counter()).most_common()]
        stack = self._pooled.adapted(task, walked, seed)
        linear = stack.members.get("linear")
        if isinstance(linear, LinearReasoner):
            model.found["search"] = linear.listed
            if not (linear.rankers[task.edge_type].rules.paths or self.config.reasoner.without or self.many):
                notice(f"No path joins the training pairs of {task.name!r}, so no path will support its answers.")
        model.calibration = CalibratedStack.fit(stack, task, self.stacks.pooled_calibration, seed).to_arrays()
        if task.train.given and self.config.evaluate_on == "test":
            stack = stack.refitted(self.data.uncut_task(task.relation), seed)
        model.reasoner = stack.to_arrays()

    def _add_agent(self, model: RelationModel, task: Task, seed: int) -> None:
        policy = self._shared_policy or self._train_policy(task)
        self._shared_policy = policy if self.shared else None
        model.policy = policy.name
        found = model.found["agent"] = policy.walker.paths(policy.trained, task, policy.training_paths)
        if not found:
            notice(f"The agent found no path for {task.name!r}. Try more train.updates or walk.path_walks.")
        if shown := policy.demonstrations.get(task.edge_type, Counter()):
            model.found["demonstration"] = shown
        if policy.trained.sees_target:
            model.classifiers = _classifiers(policy, task, found, shown, seed)

    def _walker(self, task: Task) -> "Walker":
        from kgpath.training.walker import Walker

        return Walker(self.config, task.graph, policy_facts(self.data, self._policy_name(task)), self.embedding)

    def _policy_name(self, task: Task) -> str:
        return SHARED if self.shared else str(task.relation)

    def _train_policy(self, task: Task) -> _Policy:
        from kgpath.agents.walk.paths import paths_from_json
        from kgpath.numerics.torch_tools import to_arrays

        name = self._policy_name(task)
        walker = self._walker(task)
        stage = policy_stage(name)
        if stage not in self.workspace.done:
            walker.check_for_paths()
            agent = walker.agent()
            reward, training = walker.train(agent, self.workspace.checkpoint_path(name))
            self.folder.write_policy(name, to_arrays(agent.state_dict()), training.history)
            edge_types = walker.context.queries[:, 1].unique().tolist()
            as_json = [[edge_type, list(reward.demonstrations(edge_type).items())] for edge_type in edge_types]
            self.workspace.finish_stage(stage, {"shown": as_json, "found": list(training.paths.items())})
        recorded = self.workspace.done[stage]
        shown = {edge_type: paths_from_json(paths) for edge_type, paths in recorded["shown"]}
        trained = walker.agent(self.folder.read_policy(name))
        return _Policy(name, walker, trained, walker.agent(), shown, paths_from_json(recorded["found"]))


def _classifiers(
    policy: _Policy, task: Task, found: Counter[RelationPath], shown: Counter[RelationPath], seed: int
) -> dict[str, PathClassifier]:
    """The scorer of each row of the results, for an agent that `found` paths and was `shown` demonstrations."""
    walker = policy.walker

    def fit(wide: Counter[RelationPath], plain: Counter[RelationPath], shown: Counter[RelationPath]) -> PathClassifier:
        few = Counter(dict(shown.most_common(_FACT_DEMONSTRATIONS)))
        many = Counter(dict(shown.most_common(_RELEASED_DEMONSTRATIONS)))
        repeated = {path for path, count in (plain + many).items() if count > 1}
        return PathClassifier.fit(task, wide + shown, plain + few, repeated, seed)

    plain = walker.fact_paths(policy.trained, task)
    untrained = policy.untrained
    found_untrained = walker.paths(untrained, task, walker.paths_without_learning(untrained))
    fits = {
        "agent": partial(fit, found, plain, shown),
        "untrained": partial(fit, found_untrained, walker.fact_paths(untrained, task), shown),
    }
    if shown:
        fits["agent_only"] = partial(fit, found, plain, Counter())
    return dict(zip(fits, side_by_side(*fits.values()), strict=True))
