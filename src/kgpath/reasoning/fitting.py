"""Fitting the reasoner to one relation: list paths, weigh the evidence, then calibrate."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kgpath.data.task import Task
from kgpath.embeddings.embedding import Embedding
from kgpath.graph.knowledge_graph import RelationPath, reverse
from kgpath.reasoning.calibration import MIXING, validate_on_facts, validate_on_labels
from kgpath.reasoning.evidence import Gatherer
from kgpath.reasoning.examples import Examples, collect_examples
from kgpath.reasoning.losses import fit_linear, logistic_loss, softmax_loss
from kgpath.reasoning.mining import ALWAYS, mine_paths
from kgpath.reasoning.popularity import FEATURES
from kgpath.reasoning.ranker import Ranker, RankerModel, Weights
from kgpath.reasoning.rules import PathRules
from kgpath.reasoning.search import Query
from kgpath.reasoning.settings import ReasonerSettings
from kgpath.support.arrays import Floats, Ints, at_most, distinct, no_rows, stable_hash
from kgpath.support.threads import side_by_side

_SURPLUS = 4
"""Times `max_paths`: how many paths are listed before the vaguest are dropped."""

_TRIAL_ENTITIES = 32


class Reasoner(NamedTuple):
    """One relation's models.

    Attributes:
        rankers: For tails, for heads and, if the data labels false pairs, for judging a given pair.
        listed: The paths that the search contributed, and how many training pairs each joins.
    """

    rankers: tuple[RankerModel, ...]
    listed: Counter[RelationPath]


def fit_reasoner(
    task: Task,
    agent_paths: Counter[RelationPath],
    transe: Embedding | None,
    settings: ReasonerSettings,
    seed: int,
    refit_on: Task | None = None,
) -> Reasoner:
    """Fit both directions. `refit_on` is the task with its validation facts returned to training, if they may be."""
    listed = _list_paths(task, settings, seed)
    walked = [
        path for path, _ in agent_paths.most_common(0 if "agent_paths" in settings.without else settings.agent_paths)
    ]

    def for_tails() -> list[RankerModel]:
        fitter = _Fitter(task, False, settings, seed)
        # Labelled false pairs are near misses, which it takes more paths to tell from true ones.
        rules = fitter.choose_rules(listed, walked, settings.max_paths * (2 if task.train.given else 1))
        examples = fitter.examples(rules, settings.candidates)
        ranker = fitter.ranker(rules, examples, transe)
        if not task.valid.given:
            return [ranker.model]
        tails, labelled = ranker.model, bool(examples.refuted.any())
        if labelled:
            ranker = Ranker(replace(tails, weights=fitter.judging_weights(examples)), task.graph, settings, transe)
        judge = validate_on_labels(ranker, task.valid, remix=labelled)
        if labelled and refit_on is not None:
            fitter = _Fitter(refit_on, False, settings, seed)
            judge = replace(judge, weights=fitter.judging_weights(fitter.examples(rules, draws=1)))
        return [tails, judge]

    def for_heads() -> RankerModel:
        fitter = _Fitter(task, True, settings, seed)
        turned = {reverse(path): support for path, support in listed.items()}
        rules = fitter.choose_rules(turned, [*map(reverse, walked)], settings.max_paths)
        return fitter.ranker(rules, fitter.examples(rules, settings.candidates), transe).model

    (tails, *judge), heads = side_by_side(for_tails, for_heads)
    used = Counter({path: listed[path] for path in tails.rules.paths if path in listed})
    return Reasoner((tails, heads, *judge), used)


def _list_paths(task: Task, settings: ReasonerSettings, seed: int) -> dict[RelationPath, int]:
    if "short_paths" in settings.without:
        return {}
    listed = mine_paths(
        task.graph,
        task.edge_type,
        at_most(task.train.facts, settings.queries, np.random.default_rng(seed)),
        max_length=settings.max_length,
        budget=settings.mining_budget,
        limit=_SURPLUS * settings.max_paths,
        seed=seed,
    )
    return {path: support for path, support in listed.items() if support > 1 or len(path) <= ALWAYS}


class _Fitter:
    """The steps of fitting one direction. Backwards, every pair is turned round."""

    def __init__(self, task: Task, backwards: bool, settings: ReasonerSettings, seed: int) -> None:
        self.graph, self.edge_type, self.settings = task.graph, task.edge_type + backwards, settings
        self.rng = np.random.default_rng(stable_hash(seed, backwards))
        self.train, self.valid = (
            distinct(s.facts[:, ::-1] if backwards else s.facts) for s in (task.train, task.valid)
        )
        # The data's false pairs replace tails, so they say nothing of ranking heads.
        given = task.train.given and not backwards
        self.refuted: Ints = distinct(task.train.pairs[~task.train.labels]) if given else no_rows(2)

    def choose_rules(self, listed: dict[RelationPath, int], walked: list[RelationPath], limit: int) -> PathRules:
        """Keep the listed paths that join many pairs and reach few entities, add the agent's, and count all."""
        entities, paths, budget = np.unique(self.train[:, 0]), list(listed), self.settings.step_budget
        if len(paths) > limit:
            sample = at_most(entities, _TRIAL_ENTITIES, self.rng)
            reach = PathRules.counted(self.graph, self.edge_type, paths, sample, budget).predicted / len(sample)
            worth = np.array(list(listed.values())) / np.sqrt(1 + reach)
            paths = [paths[i] for i in np.argsort(-worth, kind="stable")[:limit]]
        sample = at_most(entities, self.settings.queries, self.rng)
        rules = PathRules.counted(self.graph, self.edge_type, list(dict.fromkeys(paths + walked)), sample, budget)
        return rules.take(np.flatnonzero(rules.correct))

    def examples(self, rules: PathRules, draws: int) -> Examples:
        """A sample of the training facts, each with its own edge hidden."""
        settings = self.settings
        named = "named_rules" not in settings.without
        gather = Gatherer(self.graph, self.edge_type, rules, settings.step_budget, named=named)
        facts = at_most(self.train, settings.queries, self.rng).tolist()
        # Half the queries lose their mirror too, or a symmetric relation would learn nothing else.
        queries = [Query(entity, self.edge_type, answer, self.rng.random() < 0.5) for entity, answer in facts]
        examples = collect_examples(gather, queries, self.refuted, draws, self.rng)
        if "popularity" in settings.without:
            examples.features.data[examples.features.indices < len(FEATURES)] = 0
        return examples

    def ranker(self, rules: PathRules, examples: Examples, transe: Embedding | None) -> Ranker:
        """Weigh the evidence so that each fact outranks all other entities, then mix and calibrate."""
        loss = softmax_loss(examples.starts, examples.log_weight)
        weights = fit_linear(examples.features, loss, *self._prior(examples, self.settings.l2))
        model = RankerModel(self.edge_type, rules, weights, MIXING, np.zeros(4, np.float32), np.ones(1, np.float32))
        ranker = Ranker(model, self.graph, self.settings, transe)
        ranker.model = validate_on_facts(ranker, self.valid, self.rng)
        return ranker

    def judging_weights(self, examples: Examples) -> Floats:
        """Weigh the evidence so that it tells the facts from the labelled false pairs."""
        labels = np.zeros(len(examples.refuted), bool)
        labels[examples.starts] = True
        rows = np.flatnonzero(labels | examples.refuted)
        loss = logistic_loss(labels[rows], offset=True)
        return fit_linear(examples.features[rows], loss, *self._prior(examples, 3 * self.settings.l2))

    def _prior(self, examples: Examples, l2: float) -> tuple[Floats, Floats]:
        """Where the weights start, and how firmly they are held there. Confidence alone already ranks well."""
        prior, precision = np.zeros(examples.features.shape[1]), np.ones(examples.features.shape[1])
        if "popularity" not in self.settings.without:
            Weights.of(prior).popularity[:] = 0.3, 0.3, -0.7, 2.5, 1.5, -1
        Weights.of(prior).best[:, :, 0] = [[6, 1.5, 1], [1.5, 0.3, 0.3], [1.8, 0.5, 0.5]]
        Weights.of(precision).present[:] = l2
        return prior, precision
