"""The steps of fitting a linear model: list paths, choose and count them, collect examples, and weigh them."""

from collections.abc import Sequence

import numpy as np
import scipy

from kgpath.graph.companions import accompanied, companions, hidden_together
from kgpath.graph.knowledge_graph import RelationPath, reverse
from kgpath.graph.path_mining import ALWAYS, mine_paths
from kgpath.graph.queries import NOTHING, Query
from kgpath.graph.task import Task
from kgpath.members.linear.evidence import EvidenceSearch
from kgpath.members.linear.examples import Examples, collect_examples
from kgpath.members.linear.model import COMMON_WEIGHTS, LinearModel
from kgpath.members.linear.popularity import FEATURES
from kgpath.members.linear.rules import PathRules
from kgpath.members.linear.settings import LinearSettings
from kgpath.members.losses import Prior, Problem, best_offset, fit_linear, logistic_loss
from kgpath.numerics.arrays import Floats, Ints, at_most, distinct, stable_hash

_SURPLUS = 3
"""Times `max_paths`: how many paths are listed before the vaguest are dropped. On FB15k-237, 4 did no better."""

_TRIAL_ENTITIES = 12
"""From which a listed path is followed, to tell how vague it is. On FB15k-237, 32 did no better."""

_WIDER_IF_LABELLED = 4
"""Times `mining_budget` and `reach`, where false pairs are labelled. Those are near misses, which it takes more paths
to tell from true ones. On FB15k-237's tasks it raised the cross-validated link MAP by 0.004."""

_COMMON_PRECISION = 0.1
"""Of the prior on the common weights: weak, since every fact bears on them. For the classifiers of FB15k-237's tasks,
cross-validation on the training pairs gave a link MAP of 0.769 with it, and 0.761 with 1."""

_CLASSIFIER_L2 = 3
"""Times `l2`. Labelled pairs are fewer than all the entities that a ranking must beat. 1 and 10 did worse there."""

_REFUTED_WEIGHT = 10
"""A fact that is known to be false counts as that many that are merely absent. Not tuned."""

_TOGETHER = 0.5, 0.9
"""The least and the most of the training queries that lose a companion too. With fewer, a symmetric relation
would learn nothing but its mirror. With all, a mirror would get no weight, and no explanation would cite it.
Both are round numbers."""


def list_paths(task: Task, settings: LinearSettings, seed: int) -> dict[RelationPath, int]:
    """The paths that join the task's training pairs, and how many each joins."""
    if "short_paths" in settings.without:
        return {}
    if task.graph.steering.follow:
        return dict.fromkeys(task.graph.steering.follow, 0)
    facts = 2 * settings.queries if task.train.given else settings.queries
    budget = _WIDER_IF_LABELLED * settings.mining_budget if task.train.given else settings.mining_budget
    listed = mine_paths(
        task.graph,
        task.edge_type,
        at_most(task.train.facts, facts, np.random.default_rng(seed)),
        max_length=settings.max_length,
        budget=budget,
        limit=_SURPLUS * settings.max_paths,
        seed=seed,
    )
    return {path: support for path, support in listed.items() if support > 1 or len(path) <= ALWAYS}


class Direction:
    """One of a relation's two edge types. Backwards, every pair and path is turned round."""

    def __init__(self, task: Task, backwards: bool, settings: LinearSettings, seed: int) -> None:
        self.graph = task.graph
        self.edge_type = task.edge_type + backwards
        self.settings = settings
        self.rng = np.random.default_rng(stable_hash(seed, backwards))
        self.train = distinct(task.train.facts[:, ::-1] if backwards else task.train.facts)
        self.together = np.clip(hidden_together(task.graph, task.relation, task.valid.facts), *_TOGETHER)
        # The data's false pairs replace tails, so they say nothing of ranking heads.
        self.labelled = task.train.given and not backwards
        self.queries = 2 * settings.queries if self.labelled else settings.queries
        self.refuted: Ints = distinct(task.refuted[:, ::-1] if backwards else task.refuted)
        if self.labelled:
            self.refuted = distinct(np.concatenate([self.refuted, task.train.pairs[~task.train.labels]]))

    def choose_rules(self, listed: dict[RelationPath, int], walked: Sequence[RelationPath]) -> PathRules:
        """Keep the listed paths that join many pairs and reach few entities, add an agent's, and count all."""
        entities = np.unique(self.train[:, 0])
        limits = self.settings.step_limits(self.graph)
        paths = list(listed)
        if self.edge_type & 1:
            paths = [reverse(path) for path in paths]
            walked = [reverse(path) for path in walked]
        walked = [path for path in walked if self.graph.steering.allows(path, self.edge_type)]
        paths = self._worthiest(paths, np.array(list(listed.values())))
        sample = at_most(entities, self.queries, self.rng)
        rules = PathRules.counted(self.graph, self.edge_type, list(dict.fromkeys([*paths, *walked])), sample, limits)
        return rules.take(np.flatnonzero(rules.correct))

    def examples(self, rules: PathRules, draws: int) -> Examples:
        """A sample of the training facts, each with its own edge hidden."""
        search = EvidenceSearch(self.graph, self.edge_type, rules, self.settings)
        facts = at_most(self.train, self.queries, self.rng)
        is_together = self.rng.random(len(facts)) < self.together
        hidden = np.where(is_together, self._companion_of(facts), NOTHING).tolist()
        queries = [
            Query(entity, self.edge_type, answer, companion)
            for (entity, answer), companion in zip(facts.tolist(), hidden, strict=True)
        ]
        examples = collect_examples(search, queries, self.refuted, draws, self.rng)
        return examples if self.labelled else examples.as_negatives(_REFUTED_WEIGHT)

    def _worthiest(self, paths: list[RelationPath], support: Ints) -> list[RelationPath]:
        """As many of P paths as the budgets allow. They join `support` pairs `[P]`."""
        if self.graph.steering.follow:
            return paths
        sample = at_most(self.train[:, 0], _TRIAL_ENTITIES, self.rng)  # as often as they are asked about
        limits = self.settings.step_limits(self.graph)
        reach = PathRules.counted(self.graph, self.edge_type, paths, sample, limits).predicted / len(sample)
        most = 2 * self.settings.max_paths if self.labelled else self.settings.max_paths
        room = _WIDER_IF_LABELLED * self.settings.reach if self.labelled else self.settings.reach
        kept: list[RelationPath] = []
        for path in np.argsort(-support / np.sqrt(1 + reach), kind="stable").tolist():
            if reach[path] <= room and len(kept) < most:
                kept.append(paths[path])
                room -= reach[path]
        return kept

    def _companion_of(self, facts: Ints) -> Ints:
        """The type of the commonest companion that each fact has, or else that of its mirror, `[N]`."""
        types = np.full(len(facts), self.edge_type ^ 1)
        for companion in reversed(companions(self.graph, self.edge_type)):
            types[accompanied(self.graph, facts, (companion.edge_type,))] = companion.edge_type
        return types


def fit_ranker(rules: PathRules, examples: Examples, common: Floats, l2: float) -> LinearModel:
    """Its weights are shrunk toward the `common` ones `[COMMON_WEIGHTS]`, and a path's toward 0."""
    return LinearModel(rules, fit_linear([examples.ranking()], _prior(common, examples.features.shape[1], l2)))


def fit_classifier(rules: PathRules, examples: Examples, common: Floats, l2: float) -> LinearModel:
    """The model whose score is the log-odds that a labelled pair is true."""
    features, labels = examples.labelled()
    prior = _prior(common, features.shape[1], _CLASSIFIER_L2 * l2)
    # The common weights tell a fact from any entity, and say little of what tells it from a near miss.
    prior.precision[:COMMON_WEIGHTS] = _COMMON_PRECISION
    weights = fit_linear([Problem(features, logistic_loss(labels, offset=True), len(examples.starts))], prior)
    return LinearModel(rules, weights, best_offset(features @ weights, labels))


def fit_common_weights(by_edge_type: Sequence[Examples], l2: float) -> Floats:
    """The weights that suit several edge types at once, while each has weights of its own for its paths."""
    common = scipy.sparse.vstack([examples.features[:, :COMMON_WEIGHTS] for examples in by_edge_type])
    by_path = scipy.sparse.block_diag([examples.features[:, COMMON_WEIGHTS:] for examples in by_edge_type])
    features = scipy.sparse.csr_array(scipy.sparse.hstack([common, by_path]))
    offsets = np.cumsum([0, *(examples.features.shape[0] for examples in by_edge_type)])
    starts = np.concatenate([examples.starts + offset for examples, offset in zip(by_edge_type, offsets, strict=False)])
    log_weight = np.concatenate([examples.log_weight for examples in by_edge_type])
    pooled = Examples(features, starts, log_weight, refuted=np.empty(0, bool))
    prior = _prior(np.zeros(COMMON_WEIGHTS), features.shape[1], l2)
    prior.precision[:COMMON_WEIGHTS] = _COMMON_PRECISION
    # A candidate's best rules often agree, so free weights could cancel, and show a perfect rule as evidence against.
    floor = np.full(features.shape[1], -np.inf)
    floor[len(FEATURES) : COMMON_WEIGHTS] = 0
    return fit_linear([pooled.ranking()], prior, floor=floor, steps=150)[:COMMON_WEIGHTS]


def _prior(common: Floats, size: int, l2: float) -> Prior:
    """`l2` holds each path's weight for being there. All other weights have a precision of 1."""
    mean = np.zeros(size)
    mean[:COMMON_WEIGHTS] = common
    precision = np.ones(size)
    precision[COMMON_WEIGHTS::2] = l2
    return Prior(mean, precision)
