"""The linear reasoner as a predictor."""

import copy
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np

from kgpath.graph.candidates import Proposal
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath
from kgpath.graph.queries import Queries, Query
from kgpath.graph.task import Task
from kgpath.members.interface import Citation, PerRelation
from kgpath.members.linear.citations import cite
from kgpath.members.linear.evidence import EvidenceSearch
from kgpath.members.linear.examples import Examples
from kgpath.members.linear.fitting import Direction, fit_common_weights, fit_weights, list_paths
from kgpath.members.linear.model import COMMON_WEIGHTS, PARTS, LinearModel
from kgpath.members.linear.rules import PathRules
from kgpath.members.linear.settings import LinearSettings
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, stable_hash
from kgpath.parallel.threads import side_by_side
from kgpath.support.stored import Arrays, nest, nest_all, unnest, unnest_all

_CLASSIFIER_L2 = 3
"""Times `l2`. Labelled pairs are fewer than all the entities that a ranking must beat."""


class LinearReasoner(PerRelation):
    """A weighted sum of relation paths, rules that name an entity, and popularity.

    Attributes:
        common: The weights that are pooled over relations. An edge type without a model has only these.
        rankers: The models that rank answers, by edge type.
        classifiers: Those that tell true pairs from the data's labelled false ones.
        listed: The paths that the search contributed to the latest `adapted`, and how many pairs each joins.
    """

    Settings = LinearSettings
    parts, cited_parts = PARTS, PARTS[:2]

    def __init__(self, settings: LinearSettings) -> None:
        super().__init__(settings)
        self.common: Floats = np.zeros(COMMON_WEIGHTS, np.float32)
        self.rankers: dict[int, LinearModel] = {}
        self.classifiers: dict[int, LinearModel] = {}
        self.listed: Counter[RelationPath] = Counter()

    def fit(self, data: TrainingData) -> None:
        """Learn the common weights from a few facts of some relations, which get small models on the way."""
        few = self.settings.pooled_queries  # that many facts cannot weigh more paths than that either
        limits = {"queries": min(few, self.settings.queries), "max_paths": min(few, self.settings.max_paths)}
        small = self.settings.model_copy(update=limits)

        def collect(task: Task) -> list[tuple[int, PathRules, Examples]]:
            seed = stable_hash(data.seed, task.graph.relations.keys[task.relation])
            listed = list_paths(task, small, seed)
            return [_collect(Direction(task, backwards, small, seed), listed, []) for backwards in (False, True)]

        by_task = side_by_side(*(partial(collect, task) for task in data.sample_tasks(small.pooled_relations)))
        collected = [one for both in by_task for one in both]
        (self.common,) = side_by_side(partial(fit_common_weights, [one[2] for one in collected], small.l2))
        side_by_side(*(partial(self._weigh, *one) for one in collected))

    def adapted(self, task: Task, agent_paths: Sequence[RelationPath], seed: int) -> Self:
        settings, own = self.settings, type(self)(self.settings)
        own.common, listed = self.common, list_paths(task, settings, seed)
        walked = [] if "agent_paths" in settings.without else agent_paths[: settings.agent_paths]

        def fit(backwards: bool) -> None:
            own._weigh(*_collect(Direction(task, backwards, settings, seed), listed, walked))

        side_by_side(partial(fit, False), partial(fit, True))
        own.listed = Counter({path: listed[path] for path in own.rankers[task.edge_type].rules.paths if path in listed})
        return own

    def refitted(self, task: Task, seed: int) -> Self:
        if task.edge_type not in self.classifiers:
            return self
        own, rules = copy.copy(self), self.classifiers[task.edge_type].rules
        examples = Direction(task, False, self.settings, seed).examples(rules, draws=1)
        own.classifiers = {task.edge_type: self._classifier(rules, examples)}
        return own

    def for_pairs(self) -> Self:
        if not self.classifiers:
            return self
        own = copy.copy(self)
        own.rankers, own.classifiers = self.rankers | self.classifiers, {}
        return own

    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        return self.score_parts(graph, queries).sum(0)

    def score_parts(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        if self.settings.shortlists(graph):
            return np.stack([self.propose(graph, one).parts_of(np.arange(graph.num_entities)) for one in queries], 1)
        parts = np.zeros((len(PARTS), len(queries), graph.num_entities), np.float32)
        for edge_type in np.unique(queries.edge_type).tolist():
            rows = np.flatnonzero(queries.edge_type == edge_type)
            model, search = self._at_work(graph, edge_type)
            model.score(search, list(queries[rows]), [parts[:, row] for row in rows])
        return parts

    def propose(self, graph: KnowledgeGraph, query: Query) -> Proposal:
        model, search = self._at_work(graph, query.edge_type)
        return model.propose(search, query)

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        return cite(*self._at_work(graph, query.edge_type), query, answers, limit)

    def to_arrays(self) -> Arrays:
        arrays = {"common": self.common}
        for use, models in (("rankers", self.rankers), ("classifiers", self.classifiers)):
            arrays |= nest(use, nest_all({edge_type: model.to_arrays() for edge_type, model in models.items()}))
        return arrays

    def load_arrays(self, arrays: Arrays) -> None:
        self.common = arrays["common"]
        self.rankers, self.classifiers = (
            {int(edge_type): LinearModel.from_arrays(own) for edge_type, own in unnest_all(unnest(use, arrays)).items()}
            for use in ("rankers", "classifiers")
        )

    def _at_work(self, graph: KnowledgeGraph, edge_type: int) -> tuple[LinearModel, EvidenceSearch]:
        model = self.rankers.get(edge_type) or LinearModel(PathRules([], *np.empty((2, 0), np.int64)), self.common)
        if graph.steering.restricts:
            model = _steered(graph, model, edge_type, self.settings.step_limits(graph))
        return model, EvidenceSearch(graph, edge_type, model.rules, self.settings)

    def _weigh(self, edge_type: int, rules: PathRules, examples: Examples) -> None:
        self.rankers[edge_type] = LinearModel(rules, fit_weights(examples.ranking(), self.common, self.settings.l2))
        if examples.refuted.any():
            self.classifiers[edge_type] = self._classifier(rules, examples)

    def _classifier(self, rules: PathRules, examples: Examples) -> LinearModel:
        return LinearModel(
            rules, fit_weights(examples.classification(), self.common, _CLASSIFIER_L2 * self.settings.l2)
        )


@per_graph
def _steered(graph: KnowledgeGraph, model: LinearModel, edge_type: int, limits: tuple[int, int]) -> LinearModel:
    return model.steered(graph, edge_type, limits)


def _collect(
    direction: Direction, listed: dict[RelationPath, int], walked: Sequence[RelationPath]
) -> tuple[int, PathRules, Examples]:
    rules = direction.choose_rules(listed, walked)
    return direction.edge_type, rules, direction.examples(rules, direction.settings.candidates)
