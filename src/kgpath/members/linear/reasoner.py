"""The linear reasoner as a predictor."""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple, Self

import numpy as np

from kgpath.graph.candidates import CandidatePool, Proposal
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath
from kgpath.graph.queries import Queries, Query
from kgpath.graph.task import Task
from kgpath.members.change import Change
from kgpath.members.declaration import Declaration
from kgpath.members.interface import Citation, PerRelation, Proposer
from kgpath.members.linear.citations import cite
from kgpath.members.linear.evidence import EvidenceSearch
from kgpath.members.linear.examples import Examples
from kgpath.members.linear.fitting import Direction, fit_classifier, fit_common_weights, fit_ranker, list_paths
from kgpath.members.linear.model import COMMON_WEIGHTS, PARTS, LinearModel
from kgpath.members.linear.popularity import PopularityPart
from kgpath.members.linear.rules import PathRules
from kgpath.members.linear.settings import LinearSettings
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, stable_hash, stable_hashes
from kgpath.parallel.threads import side_by_side
from kgpath.support.stored import Arrays, nest, nest_all, unnest, unnest_all


class _TrainingSet(NamedTuple):
    """One edge type's paths, and the examples that weigh them."""

    edge_type: int
    rules: PathRules
    examples: Examples


class LinearReasoner(Proposer, PerRelation):
    """A weighted sum of relation paths, rules that name an entity, and popularity.

    Attributes:
        common: The weights that are pooled over relations. An edge type without a model has only these.
        rankers: The models that rank answers, by edge type.
        classifiers: Those that tell true pairs from the data's labelled false ones.
        listed: The paths that the search contributed to the latest `adapted`, and how many pairs each joins.
    """

    declaration = Declaration(
        "linear",
        section="reasoner",
        sources=("short_paths", "agent_paths", "named_rules", "popularity"),
        # Even where the network makes them needless, so that answers still cite them. Small, and not tuned.
        least_weights={"paths": 0.02, "rules": 0.02},
        search_space={"reasoner.l2": (1, 50), "reasoner.max_paths": (100, 600), "reasoner.prior_facts": (5, 200)},
    )
    Settings = LinearSettings
    parts = PARTS
    cited_parts = ("paths", "rules")

    def __init__(self, settings: LinearSettings) -> None:
        super().__init__(settings)
        self.common: Floats = np.zeros(COMMON_WEIGHTS, np.float32)
        self.rankers: dict[int, LinearModel] = {}
        self.classifiers: dict[int, LinearModel] = {}
        self.listed: Counter[RelationPath] = Counter()

    def fit(self, data: TrainingData) -> None:
        """Learn the common weights from a few facts of some relations, which get small models on the way."""
        small = self.settings.for_share(0)

        def collect(task: Task) -> list[_TrainingSet]:
            seed = stable_hash(data.seed, task.graph.relations.keys[task.relation])
            listed = list_paths(task, small, seed)
            return [_collect(Direction(task, backwards, small, seed), listed, []) for backwards in (False, True)]

        by_task = side_by_side(*(partial(collect, task) for task in data.sample_tasks(small.pooled_relations)))
        training_sets = [training for both_ways in by_task for training in both_ways]
        examples = [training.examples for training in training_sets]
        (self.common,) = side_by_side(partial(fit_common_weights, examples, small.l2))
        side_by_side(*(partial(self._fit_models, training) for training in training_sets))

    def fit_from(self, earlier: Self, data: TrainingData, change: Change) -> None:
        if change.is_all_stale:
            self.fit(data)
        else:
            kept = earlier.recounted(data.graph) if change.is_refresh else earlier
            self.load_arrays(kept.to_arrays())

    def adapted(self, task: Task, agent_paths: Sequence[RelationPath], seed: int) -> Self:
        settings = self.settings.for_share(task.work_share)
        adapted = type(self)(self.settings)
        adapted.common = self.common
        listed = list_paths(task, settings, seed)
        walked = [] if "agent_paths" in settings.without else agent_paths[: settings.agent_paths]

        def fit(backwards: bool) -> None:
            adapted._fit_models(_collect(Direction(task, backwards, settings, seed), listed, walked))

        side_by_side(partial(fit, False), partial(fit, True))
        kept = adapted.rankers[task.edge_type].rules.paths
        adapted.listed = Counter({path: listed[path] for path in kept if path in listed})
        return adapted

    def refitted(self, task: Task, seed: int) -> Self:
        if task.edge_type not in self.classifiers:
            return self
        rules = self.classifiers[task.edge_type].rules
        examples = Direction(task, False, self.settings, seed).examples(rules, draws=1)
        refitted = copy.copy(self)
        refitted.classifiers = {task.edge_type: fit_classifier(rules, examples, self.common, self.settings.l2)}
        return refitted

    def recounted(self, graph: KnowledgeGraph) -> Self:
        """A copy with the graph's counts. Their sample is drawn by names, so that they move only as the facts do."""
        recounted = copy.copy(self)
        recounted.rankers = {}
        for edge_type, model in self.rankers.items():
            heads = graph.heads_of(edge_type)
            sample = np.sort(heads[np.argsort(_tickets(graph)[heads])[: self.settings.queries]])
            recounted.rankers[edge_type] = model.recounted(graph, edge_type, sample, self.settings.step_limits(graph))
        return recounted

    def for_pairs(self) -> Self:
        if not self.classifiers:
            return self
        variant = copy.copy(self)
        variant.rankers = self.rankers | self.classifiers
        variant.classifiers = {}
        return variant

    def propose_each(self, pool: CandidatePool, queries: Queries) -> Iterator[Proposal]:
        @lru_cache(2)  # queries come by relation, and each of these has a number for every entity
        def prepared(edge_type: int) -> tuple[LinearModel, EvidenceSearch, PopularityPart]:
            model, search = self._model_and_search(pool.graph, edge_type)
            return model, search, PopularityPart(pool, search.popularity, model.popularity_weights, model.intercept)

        def propose(query: Query) -> Proposal:
            model, search, popularity = prepared(query.edge_type)
            return model.propose(pool, query, search(query), popularity)

        # A batch is finished before another member's turn, while the graph's tables are in the processor's cache.
        for batch in queries.batches(pool.graph):
            yield from [propose(query) for query in batch]

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        model, search = self._model_and_search(graph, query.edge_type)
        return cite(model, search, query, answers, limit)

    def to_arrays(self) -> Arrays:
        arrays = {"common": self.common}
        for use, models in (("rankers", self.rankers), ("classifiers", self.classifiers)):
            arrays |= nest(use, nest_all({edge_type: model.to_arrays() for edge_type, model in models.items()}))
        return arrays

    def load_arrays(self, arrays: Arrays) -> None:
        def models(use: str) -> dict[int, LinearModel]:
            groups = unnest_all(unnest(use, arrays))
            return {int(edge_type): LinearModel.from_arrays(group) for edge_type, group in groups.items()}

        self.common = arrays["common"]
        self.rankers = models("rankers")
        self.classifiers = models("classifiers")

    def _model_and_search(self, graph: KnowledgeGraph, edge_type: int) -> tuple[LinearModel, EvidenceSearch]:
        model = self.rankers.get(edge_type) or LinearModel(PathRules([], *np.empty((2, 0), np.int64)), self.common)
        if graph.steering.restricts:
            model = _steered(graph, model, edge_type, self.settings.step_limits(graph))
        return model, EvidenceSearch(graph, edge_type, model.rules, self.settings)

    def _fit_models(self, training: _TrainingSet) -> None:
        edge_type, rules, examples = training
        self.rankers[edge_type] = fit_ranker(rules, examples, self.common, self.settings.l2)
        if examples.refuted.any():
            self.classifiers[edge_type] = fit_classifier(rules, examples, self.common, self.settings.l2)


@per_graph
def _tickets(graph: KnowledgeGraph) -> np.ndarray:
    """A hash of each entity's key, `[entities]`."""
    return stable_hashes(0, graph.entities.keys)


@per_graph
def _steered(graph: KnowledgeGraph, model: LinearModel, edge_type: int, limits: tuple[int, int]) -> LinearModel:
    return model.steered(graph, edge_type, limits)


def _collect(direction: Direction, listed: dict[RelationPath, int], walked: Sequence[RelationPath]) -> _TrainingSet:
    rules = direction.choose_rules(listed, walked)
    return _TrainingSet(direction.edge_type, rules, direction.examples(rules, direction.settings.candidates))
