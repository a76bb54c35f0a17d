"""Fitting the reasoner to one relation: list paths, weigh the evidence, then calibrate."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from kgpath.data.task import Split, Task
from kgpath.embeddings.embedding import Embedding
from kgpath.graph.knowledge_graph import RelationPath, reverse
from kgpath.reasoning.calibration import MIXING, calibrate, fit_mixing, labelled_rows, shortlist_rows
from kgpath.reasoning.evidence import Gatherer
from kgpath.reasoning.examples import Examples, collect_examples
from kgpath.reasoning.losses import Loss, fit_linear, logistic_loss, softmax_loss
from kgpath.reasoning.mining import ALWAYS, mine_paths
from kgpath.reasoning.ranker import DENSE_FEATURES, Ranker, RankerModel, Weights
from kgpath.reasoning.rules import PathRules
from kgpath.reasoning.search import Query
from kgpath.reasoning.settings import ReasonerSettings
from kgpath.support.arrays import Floats, at_most, distinct, no_rows, stable_hash

X = lambda k, d: float(os.environ.get(k, d))

_SURPLUS = 4
"""Times `max_paths`: how many paths are listed before the vaguest are dropped."""

_TRIAL_ENTITIES = 32
_RANKING_WEIGHT = 0.5


def fit_reasoner(
    task: Task,
    agent_paths: Counter[RelationPath],
    transe: Embedding | None,
    settings: ReasonerSettings,
    seed: int,
) -> tuple[tuple[RankerModel, RankerModel], Counter[RelationPath]]:
    """The models that answer (head, relation, ?) and (?, relation, tail), and the listed paths that the first uses."""
    listed: Counter[RelationPath] = Counter()
    if "short_paths" not in settings.without:
        listed = mine_paths(
            task.graph,
            task.edge_type,
            at_most(task.train.facts, settings.queries, np.random.default_rng(seed)),
            max_length=settings.max_length,
            budget=settings.mining_budget,
            limit=_SURPLUS * settings.max_paths,
            seed=seed,
        )
    listed = Counter({path: n for path, n in listed.items() if n > 1 or len(path) <= ALWAYS})
    given = (
        [] if "agent_paths" in settings.without else [path for path, _ in agent_paths.most_common(settings.agent_paths)]
    )

    def fit(backwards: bool) -> RankerModel:
        turn = reverse if backwards else tuple
        fitter = _Fitter(task, backwards, settings, np.random.default_rng(stable_hash(seed, backwards)))
        rules = fitter.choose_rules({turn(path): n for path, n in listed.items()}, [turn(path) for path in given])
        return fitter.validate(fitter.weigh(rules), transe)

    with threadpool_limits(1), ThreadPoolExecutor(2) as pool:
        tails, heads = pool.map(fit, (False, True))
    return (tails, heads), Counter({path: listed[path] for path in tails.rules.paths if path in listed})


class _Fitter:
    """The steps of fitting one direction. Backwards, every pair is turned round."""

    def __init__(self, task: Task, backwards: bool, settings: ReasonerSettings, rng: np.random.Generator) -> None:
        self.graph, self.edge_type, self.settings, self.rng = (
            task.graph,
            task.edge_type + backwards,
            settings,
            rng,
        )
        self.train, self.valid = (_turned(split) if backwards else split for split in (task.train, task.valid))

    def choose_rules(self, listed: dict[RelationPath, int], given: list[RelationPath]) -> PathRules:
        """Keep the listed paths that join many pairs and reach few entities, add the agent's, and count all."""
        entities, paths, budget = np.unique(self.train.facts[:, 0]), list(listed), self.settings.step_budget
        if len(paths) > self.settings.max_paths:
            sample = at_most(entities, _TRIAL_ENTITIES, self.rng)
            reach = PathRules.counted(self.graph, self.edge_type, paths, sample, budget).predicted / len(sample)
            worth = np.array(list(listed.values())) / np.sqrt(1 + reach)
            paths = [paths[i] for i in np.argsort(-worth, kind="stable")[: self.settings.max_paths]]
        paths = list(dict.fromkeys(paths + given))
        sample = at_most(entities, self.settings.queries, self.rng)
        rules = PathRules.counted(self.graph, self.edge_type, paths, sample, budget)
        return rules.take(np.flatnonzero(rules.correct))

    def weigh(self, rules: PathRules) -> RankerModel:
        """Fit the weights of the evidence, so that each training fact is found with its own edge hidden."""
        settings = self.settings
        gather = Gatherer(
            self.graph,
            self.edge_type,
            rules,
            settings.step_budget,
            named="named_rules" not in settings.without,
        )
        facts = at_most(self.train.facts, settings.queries, self.rng)
        # Half the queries lose their mirror too, or a symmetric relation would learn nothing else.
        hide_mirror = (self.rng.random(len(facts)) < 0.5).tolist()
        queries = [
            Query(entity, self.edge_type, answer, hide)
            for (entity, answer), hide in zip(facts.tolist(), hide_mirror, strict=True)
        ]
        refuted = distinct(self.train.pairs[~self.train.labels]) if self.train.given else no_rows(2)
        examples = collect_examples(gather, queries, refuted, settings.candidates, self.rng)

        prior, precision = _prior(len(rules.paths), settings)
        features, loss = examples.features, softmax_loss(examples.starts, examples.log_weight)
        if "popularity" in settings.without:
            features.data[features.indices < len(Weights.of(prior).popularity)] = 0
            Weights.of(prior).popularity[:] = 0
        if examples.refuted.any():
            loss = _with_labels(loss, examples)
        weights = fit_linear(features, loss, prior, precision)
        return RankerModel(self.edge_type, rules, weights, MIXING, np.zeros(4, np.float32), np.ones(1, np.float32))

    def validate(self, model: RankerModel, transe: Embedding | None) -> RankerModel:
        """Mix the parts and calibrate the score on validation facts."""
        ranker = Ranker(model, self.graph, self.settings, transe)
        ranker.model = fit_mixing(ranker, self.valid.facts, self.rng)
        if self.valid.given:
            rows = labelled_rows(ranker, self.valid.pairs, self.valid.labels)
            return calibrate(ranker.model, rows, np.array([1, 0, -0.5, 0, 0]))
        rows = shortlist_rows(ranker, self.valid.facts, no_rows(2), self.rng)
        return calibrate(ranker.model, rows, np.array([1, 0, -1, -2, 0]))


def _turned(split: Split) -> Split:
    """The data's false pairs replace tails, so they say nothing of ranking heads."""
    return replace(split, facts=distinct(split.facts[:, ::-1]), given=False)


def _prior(paths: int, settings: ReasonerSettings) -> tuple[Floats, Floats]:
    """Where the weights start and how firmly they are held there. Confidence alone already ranks well."""
    prior = np.zeros(DENSE_FEATURES + 2 * paths)
    weights = Weights.of(prior)
    weights.popularity[:] = 0.3, 0.3, -0.7, 2.5, 1.5, -1
    weights.best[:, :, 0] = [[6, 1.5, 1], [1.5, 0.3, 0.3], [1.8, 0.5, 0.5]]
    precision = np.full(len(prior), settings.l2)
    precision[:DENSE_FEATURES] = 1
    return prior, precision


def _with_labels(ranking: Loss, examples: Examples) -> Loss:
    """Add a logistic loss on the answers and the labelled false rows, which makes scores comparable across heads."""
    labels = np.zeros(len(examples.refuted), bool)
    labels[examples.starts] = True
    rows = np.flatnonzero(labels | examples.refuted)
    logistic = logistic_loss(labels[rows], offset=True)

    def loss(scores: Floats) -> tuple[float, Floats]:
        (ranked, gradient), (labelled, pull) = ranking(scores), logistic(scores[rows])
        gradient *= _RANKING_WEIGHT
        gradient[rows] += pull
        return _RANKING_WEIGHT * ranked + labelled, gradient

    return loss
