"""A relation's stack together with what turns its scores into probabilities."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.graph.task import Task
from kgpath.members.losses import Prior
from kgpath.numerics.arrays import Floats, stable_hash
from kgpath.parallel.threads import side_by_side
from kgpath.probability.calibration import (
    VAGUE_PRIOR,
    CalibrationSample,
    Describer,
    draw_sample,
    fit_formula,
    fit_prior,
    is_held_down,
)
from kgpath.probability.cardinality import Cardinality, CardinalityModel
from kgpath.probability.correction import Curve
from kgpath.probability.distribution import AnswerDistribution, answer_distributions
from kgpath.probability.formula import Formula
from kgpath.probability.logistic import logit
from kgpath.probability.missing_share import FALLBACK_SHARE, MissingShare, estimate_missing, usual_companions
from kgpath.probability.patterns import (
    Pattern,
    graph_patterns,
    pack_patterns,
    surest_patterns,
    unpack_patterns,
)
from kgpath.probability.rated_query import RatedQuery
from kgpath.probability.rules import regularity
from kgpath.probability.shipped import (
    ShippedCardinality,
    ShippedFormula,
    ShippedWeights,
    shipped_weights,
)
from kgpath.stacking.stack import Stack
from kgpath.support.stored import Arrays, nest, nest_all, unnest, unnest_all

_FEWEST_VALIDATION_FACTS = 25
"""With fewer, a relation gets the shipped probabilities. A round number, for a formula of ten weights."""

_MOST_DEPENDENT = 6
"""So 150 validation facts always suffice. The 90 of UMLS's largest relation gave it half again the facts it lacks."""

_FACTS_FOR_PATTERNS = 1000
"""In a smaller graph, loose patterns agree by chance on a share that is far too high. The shipped weights then judge
for themselves how much is missing. A round number."""

_GROWTH = 4
"""A formula that too few validation facts hold down is fitted again on that many times more. A round number."""

FEWEST_CHECKS = 10
"""It gets them too if fewer of those can be asked for. Laplace's rule would keep its own at about 90% or less."""


class PooledCalibration(NamedTuple):
    """What the relations' probabilities have in common.

    Attributes:
        prior: For the weights of a relation's own formula.
        patterns: Those of the graph's largest relations.
        shipped: For the relations without a formula. A run keeps a copy, so that no release changes its answers.
    """

    prior: Prior
    patterns: tuple[Pattern, ...]
    shipped: ShippedWeights

    @classmethod
    def vague(cls, graph: KnowledgeGraph) -> "PooledCalibration":
        """What is known before any validation fact."""
        return cls(VAGUE_PRIOR, graph_patterns(graph), shipped_weights())

    @classmethod
    def fit(cls, stack: Stack, graph: KnowledgeGraph, tasks: Sequence[Task], seed: int) -> "PooledCalibration":
        """From the stack with its pooled weights, the training graph, and some relations that stand for all."""
        vague = cls.vague(graph)
        tasks = [task for task in tasks if _has_enough_facts(stack, task)]
        if not tasks:
            return vague

        def sample(task: Task) -> CalibrationSample:
            _, missing = _patterns_and_missing(stack, task, vague.patterns)
            cardinality = _fit_cardinality(stack, task, missing, seed, side=0)
            # Half the stack's facts do, since the prior counts for few.
            return calibration_sample(stack, task, cardinality, missing, -(-stack.settings.pooled_queries // 2), seed)

        samples = side_by_side(*(partial(sample, task) for task in tasks))
        (prior,) = side_by_side(partial(fit_prior, samples))  # for its single BLAS thread
        return vague._replace(prior=prior)

    def to_arrays(self) -> Arrays:
        return (
            self.prior._asdict()
            | {"patterns": pack_patterns(self.patterns)}
            | nest("shipped", self.shipped.to_arrays())
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PooledCalibration":
        prior = Prior(arrays["mean"], arrays["precision"])
        shipped = ShippedWeights.from_arrays(unnest("shipped", arrays))
        return cls(prior, unpack_patterns(arrays["patterns"]), shipped)


@dataclass(frozen=True, eq=False)
class CalibratedStack:
    """One relation's model.

    Attributes:
        cardinality_models: For a head's tails, and for a tail's heads.
        probability: Its own formula, or the shipped one.
        patterns: Those that tell how much a graph lacks: the relation's own, and those of the largest ones.
        missing: What the graph that is asked lacks. Until `for_graph` says, it is as when the model was fitted.
        cold_start: Gives the formula for a head (0) or a tail (1) that has only a text. A run's metrics do without.
        correction: What reviewers' decisions have taught the run, if any. They do without that too.
    """

    stack: Stack
    cardinality_models: tuple[Cardinality, ...]
    probability: Formula | ShippedFormula
    patterns: tuple[Pattern, ...]
    missing: MissingShare
    cold_start: Callable[[int], Formula] | None = None
    correction: Curve | None = None

    @classmethod
    def fit(cls, stack: Stack, task: Task, pooled: PooledCalibration, seed: int) -> "CalibratedStack":
        """With a formula of the relation's own, or with the shipped one if too few validation facts could fit that."""
        if _has_enough_facts(stack, task):
            model = cls.fit_own(stack, task, pooled, seed)
            if not model.is_unchecked:
                return model
        return cls.pooled(stack, task.validated_graph, task.relation, pooled, task.tested_shares)

    @classmethod
    def fit_own(cls, stack: Stack, task: Task, pooled: PooledCalibration, seed: int) -> "CalibratedStack":
        """With a formula of the relation's own, however few its validation facts. It keeps the stack's rankings."""
        patterns, missing = _patterns_and_missing(stack, task, pooled.patterns)
        models = side_by_side(*(partial(_fit_cardinality, stack, task, missing, seed, side) for side in (0, 1)))

        def fit() -> Formula:
            most = min(stack.settings.validation_facts, len(task.valid.facts))
            budget = stack.settings.first_validation_facts(task.work_share)
            while True:
                sample = calibration_sample(stack, task, models[0], missing, budget, seed)
                formula = fit_formula(sample, pooled.prior)
                if budget >= most or not is_held_down(formula, sample):
                    return formula
                budget = min(_GROWTH * budget, most)

        (formula,) = side_by_side(fit)  # for its single BLAS thread
        return cls(stack, tuple(models), formula, patterns, MissingShare(formula.fitted_missing, "patterns"))

    @classmethod
    def pooled(
        cls,
        stack: Stack,
        graph: KnowledgeGraph,
        relation: int,
        pooled: PooledCalibration,
        held_out: Floats | float = 0.0,
        earlier: KnowledgeGraph | None = None,
    ) -> "CalibratedStack":
        """The model of a relation that has no fit of its own, for the `graph` that is asked. See `for_graph`."""
        patterns = pooled.patterns if graph.num_edges >= 2 * _FACTS_FOR_PATTERNS else ()
        missing = estimate_missing(graph, relation, patterns, held_out, stack.settings.missing_share, earlier)
        implying = usual_companions(graph, relation, missing.share)
        models = _shipped_cardinalities(pooled.shipped, relation, implying)
        formula = _shipped_formula(pooled.shipped, graph, relation, held_out)
        return cls(stack, models, formula, patterns, missing)

    @property
    def relation(self) -> int:
        return self.cardinality_models[0].edge_type >> 1

    @property
    def is_unchecked(self) -> bool:
        """Whether it has a formula of its own that too few validation facts have checked."""
        return isinstance(self.probability, Formula) and self.probability.checked < FEWEST_CHECKS

    @property
    def is_at_chance(self) -> bool:
        """Whether it was fitted to validation facts that rank no better than by chance."""
        return isinstance(self.probability, Formula) and not self.probability.beats_chance

    @property
    def implying(self) -> tuple[int, ...]:
        """The types of the companions that would always have a fact of the relation beside them."""
        return self.cardinality_models[0].implying

    def for_graph(
        self, graph: KnowledgeGraph, held_out: Floats | float, earlier: KnowledgeGraph | None = None
    ) -> "CalibratedStack":
        """With the `missing` of that graph. See `estimate_missing`."""
        setting = self.stack.settings.missing_share
        missing = estimate_missing(graph, self.relation, self.patterns, held_out, setting, earlier)
        if isinstance(self.probability, Formula):
            return replace(self, missing=missing)
        formula = _shipped_formula(self.probability.weights, graph, self.relation, held_out)
        return replace(self, missing=missing, probability=formula)

    def implied_log_odds(self, graph: KnowledgeGraph) -> float:
        """An implied fact is missing, unless a setting says that too few are. Laplace's rule applies here too."""
        stored = graph.type_counts.edges[2 * self.relation]
        by_share = self.missing.share / max(self.missing.implied_share, 1e-12)
        return logit(min(by_share, (stored + 1) / (stored + 2)))

    def ceilings(self, graph: KnowledgeGraph) -> Floats:
        """The highest log-odds of a new fact, for a head without an implied answer and for a head with one, `[2]`."""
        if self.cold_start and np.count_nonzero(graph.answerable) > len(graph.connected):
            return np.full(2, np.inf)  # their formula is not fitted until it is needed
        ceilings = np.full(2, self.probability.ceiling)
        if isinstance(self.probability, Formula):
            ceilings[1] = max(ceilings[1], self.implied_log_odds(graph))
        return self.correction(ceilings) if self.correction else ceilings

    def check(self, task: Task, budget: int, seed: int) -> tuple[CalibrationSample, Floats]:
        """A sample of up to `budget` of the task's validation facts among absent ones, and its log-odds, `[M]`."""
        missing = self.for_graph(task.validated_graph, task.tested_shares).missing
        formula = self.probability
        describe: Describer = AnswerDistribution.features
        if isinstance(formula, ShippedFormula):
            formula = _shipped_formula(formula.weights, task.validated_graph, self.relation, held_out=0.0)
            describe = formula.features
        sample = calibration_sample(self.stack, task, self.cardinality_models[0], missing, budget, seed, describe)
        return sample, formula.log_odds(sample.features, sample.missing) if len(sample.found) else np.empty(0)

    def rate_each(self, graph: KnowledgeGraph, queries: Queries, side: int = 0) -> Iterator[RatedQuery]:
        """Each query in turn. They ask for tails, or with `side` 1 for heads."""
        for distribution in answer_distributions(graph, queries, self.stack.score_each, self.cardinality_models[side]):
            yield RatedQuery(distribution, self)

    def to_arrays(self) -> Arrays:
        """All but the stack's, and the shipped weights."""
        groups = {"patterns": {"rows": pack_patterns(self.patterns)}}
        if isinstance(self.probability, ShippedFormula):
            groups["shipped"] = {"relation": np.array(self.relation), "implying": np.array(self.implying, np.int64)}
            return nest_all(groups)
        groups["probability"] = self.probability.to_arrays()
        for model in self.cardinality_models:
            assert isinstance(model, CardinalityModel)
            groups[str(model.edge_type)] = model.to_arrays()
        return nest_all(groups)

    @classmethod
    def from_arrays(cls, stack: Stack, arrays: Arrays, shipped: ShippedWeights) -> "CalibratedStack":
        groups = unnest_all(arrays)
        patterns = unpack_patterns(groups.pop("patterns")["rows"])
        if stored := groups.get("shipped"):
            models = _shipped_cardinalities(shipped, int(stored["relation"]), tuple(stored["implying"].tolist()))
            return cls(stack, models, ShippedFormula(shipped), patterns, MissingShare(FALLBACK_SHARE, "fallback"))
        formula = Formula.from_arrays(groups.pop("probability"))
        models = tuple(CardinalityModel.from_arrays(int(key), groups[key]) for key in sorted(groups, key=int))
        return cls(stack, models, formula, patterns, MissingShare(formula.fitted_missing, "patterns"))


def calibration_sample(
    stack: Stack,
    task: Task,
    cardinality: Cardinality,
    missing: MissingShare,
    budget: int,
    seed: int,
    describe: Describer = AnswerDistribution.features,
) -> CalibrationSample:
    """`draw_sample` with the stack's scores. No member was trained on the validation facts, so all have their say."""
    rng = np.random.default_rng(stable_hash(seed, "calibration"))
    return draw_sample(task, partial(stack.score_each, unseen=True), cardinality, missing, budget, rng, describe)


def _has_enough_facts(stack: Stack, task: Task) -> bool:
    """Whether the relation's validation facts can fit a formula. One head's answers are no independent checks."""
    answers_of_a_head = task.graph.type_counts.edges[task.edge_type] / max(len(task.graph.heads_of(task.edge_type)), 1)
    independent_facts = len(task.valid.facts) / np.clip(answers_of_a_head, 1, _MOST_DEPENDENT)
    return min(independent_facts, stack.settings.validation_facts) >= _FEWEST_VALIDATION_FACTS


def _shipped_cardinalities(
    shipped: ShippedWeights, relation: int, implying: tuple[int, ...]
) -> tuple[Cardinality, ...]:
    """For a head's tails, and for a tail's heads."""
    turned = tuple(edge_type ^ 1 for edge_type in implying)
    for_tails = ShippedCardinality(2 * relation, implying, shipped.cardinality)
    return for_tails, ShippedCardinality(2 * relation + 1, turned, shipped.cardinality)


def _shipped_formula(
    shipped: ShippedWeights, graph: KnowledgeGraph, relation: int, held_out: Floats | float
) -> ShippedFormula:
    share = held_out[relation] if isinstance(held_out, np.ndarray) else held_out
    return ShippedFormula(shipped, regularity(graph), float(share))


def _patterns_and_missing(
    stack: Stack, task: Task, patterns: tuple[Pattern, ...]
) -> tuple[tuple[Pattern, ...], MissingShare]:
    """The graph's `patterns` together with the relation's, and what they say that it lacks."""
    if all(pattern.relation != task.relation for pattern in patterns):
        patterns += tuple(surest_patterns(task.graph, task.relation))
    setting = stack.settings.missing_share
    return patterns, estimate_missing(task.validated_graph, task.relation, patterns, task.tested_shares, setting)


def _fit_cardinality(stack: Stack, task: Task, missing: MissingShare, seed: int, side: int) -> CardinalityModel:
    implying = tuple(edge_type ^ side for edge_type in missing.implying)
    return CardinalityModel.fit(task.graph, task.edge_type + side, implying, stack.settings.gap_entities, seed)
