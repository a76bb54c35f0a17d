"""A relation's stack together with what turns its scores into probabilities."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries
from kgpath.graph.task import Task
from kgpath.members.losses import Prior
from kgpath.numerics.arrays import Floats, Ints, Mask, highest, places, stable_hash
from kgpath.parallel.threads import side_by_side
from kgpath.probability.calibration import (
    VAGUE_PRIOR,
    CalibrationSample,
    Describer,
    draw_sample,
    fit_formula,
    fit_prior,
)
from kgpath.probability.cardinality import Cardinality, CardinalityModel, is_cold_start
from kgpath.probability.distribution import AnswerDistribution, answer_distributions
from kgpath.probability.formula import Features, Formula, weighted_log_odds
from kgpath.probability.missing_share import FALLBACK_SHARE, MissingShare, estimate_missing, usual_companions
from kgpath.probability.patterns import (
    ONE_ANSWER,
    PATH,
    Pattern,
    graph_patterns,
    is_required,
    pack_patterns,
    path_ends,
    surest_patterns,
    unpack_patterns,
)
from kgpath.probability.rules import regularity
from kgpath.probability.shipped import (
    ROWS_AT_ONCE,
    ShippedCardinality,
    ShippedFormula,
    ShippedWeights,
    judged_answers,
    shipped_weights,
)
from kgpath.stacking.scored import Scored
from kgpath.stacking.stack import Stack
from kgpath.support.stored import Arrays, nest, nest_all, unnest, unnest_all

_FEWEST_VALIDATION_FACTS = 25
"""With fewer, a relation gets the shipped probabilities. A round number, for a formula of ten weights."""

_MOST_DEPENDENT = 6
"""So 150 validation facts always suffice. The 90 of UMLS's largest relation gave it half again the facts it lacks."""

_FACTS_FOR_PATTERNS = 1000
"""In a smaller graph, loose patterns agree by chance on a share that is far too high. The shipped weights then judge
for themselves how much is missing. A round number."""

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
            return calibration_sample(stack, task, cardinality, missing, stack.settings.pooled_queries, seed)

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
        copied = unnest("shipped", arrays)
        shipped = ShippedWeights.from_arrays(copied) if copied else shipped_weights()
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
    """

    stack: Stack
    cardinality_models: tuple[Cardinality, ...]
    probability: Formula | ShippedFormula
    patterns: tuple[Pattern, ...]
    missing: MissingShare
    cold_start: Callable[[int], Formula] | None = None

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
            sample = calibration_sample(stack, task, models[0], missing, stack.settings.validation_facts, seed)
            return fit_formula(sample, pooled.prior)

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
    ) -> "CalibratedStack":
        """The model of a relation that has no fit of its own, for the `graph` that is asked. See `for_graph`."""
        patterns = pooled.patterns if graph.num_edges >= 2 * _FACTS_FOR_PATTERNS else ()
        missing = estimate_missing(graph, relation, patterns, held_out, stack.settings.missing_share)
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

    def for_graph(self, graph: KnowledgeGraph, held_out: Floats | float) -> "CalibratedStack":
        """With the `missing` of a graph from which that share of each relation's stored facts is `held_out`."""
        missing = estimate_missing(graph, self.relation, self.patterns, held_out, self.stack.settings.missing_share)
        if isinstance(self.probability, Formula):
            return replace(self, missing=missing)
        formula = _shipped_formula(self.probability.weights, graph, self.relation, held_out)
        return replace(self, missing=missing, probability=formula)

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

    def rate_each(self, graph: KnowledgeGraph, queries: Queries, side: int = 0) -> Iterator["RatedQuery"]:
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


class RatedQuery(NamedTuple):
    """A scored query, and the model that gives its answers their probabilities."""

    distribution: AnswerDistribution
    model: CalibratedStack

    @property
    def scored(self) -> Scored:
        return self.distribution.scored

    @property
    def share(self) -> float:
        """The missing share. To judge a stored fact is to suppose that some are missing, even in a complete graph."""
        missing = self.model.missing
        share = missing.unimplied_share if isinstance(self.model.probability, Formula) else missing.share
        if self.scored.query.hidden != NOTHING and missing.source != "setting":
            return max(share, FALLBACK_SHARE)
        return share

    def log_odds(self, answers: Ints) -> Floats:
        """Of any N answers, `[N]`: by the model's formula, unless one end has no edge."""
        graph = self.distribution.graph
        query = self.scored.query
        cold_start = self.model.cold_start
        if cold_start and is_cold_start(graph, query.entity):
            return cold_start(query.edge_type & 1).log_odds(self.distribution.features(answers), FALLBACK_SHARE)

        formula = self.model.probability
        if isinstance(formula, Formula):
            log_odds = self._by_own_formula(formula, answers)
        else:
            log_odds = self._by_shipped_formula(formula, answers)
        is_cold = is_cold_start(graph, answers)
        if cold_start and is_cold.any():
            log_odds[is_cold] = self._log_odds_from_tails(answers[is_cold])
        return log_odds

    def likeliest(self, allowed: Mask, top: int) -> tuple[Ints, Floats]:
        """The `top` new answers among the `allowed` candidates `[C]`, and their log-odds, likeliest first."""
        answers = self.distribution.shortlist(allowed, top)
        if isinstance(self.model.probability, ShippedFormula):
            # It weighs more than the score, so a lower answer may be the likelier.
            judged = places(self.scored.entities, judged_answers(self.distribution))
            answers = np.append(answers, np.setdiff1d(self.scored.entities[judged[allowed[judged]]], answers))
        log_odds = self.log_odds(answers)
        best = highest(log_odds, top)
        return answers[best], log_odds[best]

    def _by_own_formula(self, formula: Formula, answers: Ints) -> Floats:
        """The log-odds of N answers, `[N]`. One whose companion is stored needs no formula."""
        features = self.distribution.features(answers)
        log_odds = formula.log_odds(features, self.share, self._by_patterns(answers, features))
        if not len(self.distribution.implied):
            return log_odds
        if_implied = weighted_log_odds(np.full(len(answers), self._implied_log_odds()), features.log_weight)
        return np.where(np.isin(answers, self.distribution.implied), if_implied, log_odds)

    def _by_shipped_formula(self, formula: ShippedFormula, answers: Ints) -> Floats:
        """The log-odds of N answers, `[N]`. Rivals for a head's one answer share a probability of 1 at most."""
        rivals = judged_answers(self.distribution) if self._lacks_its_one_answer() else answers[:0]
        judged, positions = np.unique(np.append(answers, rivals), return_inverse=True)
        blocks = np.split(judged, range(ROWS_AT_ONCE, len(judged), ROWS_AT_ONCE))
        log_odds = np.concatenate([self._each_by_itself(formula, block) for block in blocks])[positions]
        total = scipy.special.expit(log_odds[len(answers) :]).sum()
        log_odds = log_odds[: len(answers)]
        return weighted_log_odds(log_odds, np.full(len(answers), -np.log(total))) if total > 1 else log_odds

    def _lacks_its_one_answer(self) -> bool:
        """Whether the query has no answer, in a relation whose heads have about one. A hidden fact does not count."""
        if len(self.scored.known):
            return False
        counts = self.distribution.graph.type_counts
        query = self.scored.query
        is_hidden = query.hidden != NOTHING
        heads = counts.first[query.edge_type + 1] - counts.first[query.edge_type] - is_hidden
        return bool(counts.edges[query.edge_type] - is_hidden <= ONE_ANSWER * heads)

    def _each_by_itself(self, formula: ShippedFormula, answers: Ints) -> Floats:
        """The log-odds of N answers, whatever their rivals get, `[N]`."""
        features = formula.features(self.distribution, answers)
        is_assumed = self.model.missing.source == "fallback" and self.scored.query.hidden == NOTHING
        return formula.log_odds(features, self.share, self._by_patterns(answers, features), is_assumed=is_assumed)

    def _log_odds_from_tails(self, tails: Ints) -> Floats:
        """Of N cold-start tails, each of which is asked for its heads, `[N]`."""
        query = self.scored.query
        queries = Queries.of(tails, query.edge_type ^ 1)
        rated_tails = self.model.rate_each(self.distribution.graph, queries, side=1)
        return np.concatenate([rated.log_odds(np.array([query.entity])) for rated in rated_tails])

    def _by_patterns(self, answers: Ints, features: Features) -> Floats | None:
        """What the sure patterns give each answer, `[N]`: 1 at a path's end, and else s if an answer is required."""
        patterns = self.model.missing.sure
        if not patterns:
            return None
        graph = self.distribution.graph
        entity = self.scored.query.entity
        has_answer = len(self.scored.known) or len(self.distribution.implied)
        probabilities = np.zeros(len(answers))
        if not has_answer and any(is_required(graph, pattern, entity) for pattern in patterns):
            probabilities = scipy.special.expit(features.softmax_log_odds)
        for pattern in patterns:
            if pattern.form == PATH:
                probabilities[np.isin(answers, path_ends(graph, pattern, entity))] = 1
        return probabilities

    def _implied_log_odds(self) -> float:
        """An implied fact is missing, unless a setting says that too few are. Laplace's rule applies here too."""
        missing = self.model.missing
        stored = self.distribution.graph.type_counts.edges[self.scored.query.edge_type]
        by_share = missing.share / max(missing.implied_share, 1e-12)
        return scipy.special.logit(min(by_share, (stored + 1) / (stored + 2)))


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
