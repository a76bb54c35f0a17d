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
from kgpath.numerics.arrays import Floats, Ints, Mask, highest, stable_hash
from kgpath.parallel.threads import side_by_side
from kgpath.probability.calibration import CalibrationSample, draw_sample, fit_formula, fit_prior, pooled_formula
from kgpath.probability.cardinality import CardinalityModel, is_cold_start
from kgpath.probability.distribution import AnswerDistribution, answer_distributions
from kgpath.probability.formula import Features, Formula, weighted_log_odds
from kgpath.probability.missing_share import FALLBACK_SHARE, MissingShare, estimate_missing
from kgpath.probability.patterns import (
    PATH,
    Pattern,
    graph_patterns,
    is_required,
    pack_patterns,
    path_ends,
    surest_patterns,
    unpack_patterns,
)
from kgpath.stacking.scored import Scored
from kgpath.stacking.stack import Stack
from kgpath.support.stored import Arrays, nest_all, unnest_all


class PooledCalibration(NamedTuple):
    """What the relations' probabilities have in common: a prior for their weights, and the graph's patterns."""

    prior: Prior
    patterns: tuple[Pattern, ...]

    @classmethod
    def fit(cls, stack: Stack, graph: KnowledgeGraph, tasks: Sequence[Task], seed: int) -> "PooledCalibration":
        """From the stack with its pooled weights, the training graph, and some relations that stand for all."""
        patterns = graph_patterns(graph)

        def sample(task: Task) -> CalibrationSample:
            _, missing = _patterns_and_missing(stack, task, patterns)
            cardinality = _fit_cardinality(stack, task, missing, seed, side=0)
            return calibration_sample(stack, task, cardinality, missing, stack.settings.pooled_queries, seed)

        samples = side_by_side(*(partial(sample, task) for task in tasks if len(task.valid.facts)))
        (prior,) = side_by_side(partial(fit_prior, samples))  # for its single BLAS thread
        return cls(prior, patterns)

    def to_arrays(self) -> Arrays:
        return self.prior._asdict() | {"patterns": pack_patterns(self.patterns)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PooledCalibration":
        return cls(Prior(arrays["mean"], arrays["precision"]), unpack_patterns(arrays["patterns"]))


@dataclass(frozen=True, eq=False)
class CalibratedStack:
    """One relation's model.

    Attributes:
        cardinality_models: For a head's tails, and for a tail's heads.
        patterns: Those that tell how much a graph lacks: the relation's own, and those of the largest ones.
        missing: What the graph that is asked lacks. Until `for_graph` says, it is as when the model was fitted.
        cold_start: Gives the formula for a head (0) or a tail (1) that has only a text. A run's metrics do without.
    """

    stack: Stack
    cardinality_models: tuple[CardinalityModel, ...]
    probability: Formula
    patterns: tuple[Pattern, ...]
    missing: MissingShare
    cold_start: Callable[[int], Formula] | None = None

    @classmethod
    def fit(cls, stack: Stack, task: Task, pooled: PooledCalibration, seed: int) -> "CalibratedStack":
        patterns, missing = _patterns_and_missing(stack, task, pooled.patterns)
        models = side_by_side(*(partial(_fit_cardinality, stack, task, missing, seed, side) for side in (0, 1)))

        def fit() -> Formula:
            sample = calibration_sample(stack, task, models[0], missing, stack.settings.validation_facts, seed)
            return fit_formula(sample, pooled.prior)

        (formula,) = side_by_side(fit)  # for its single BLAS thread
        return cls(stack, tuple(models), formula, patterns, MissingShare(formula.fitted_missing, "patterns"))

    @classmethod
    def pooled(cls, stack: Stack, graph: KnowledgeGraph, relation: int, pooled: PooledCalibration) -> "CalibratedStack":
        """The model of a relation that has no fit of its own, for the `graph` that is asked."""
        missing = estimate_missing(graph, relation, pooled.patterns, setting=stack.settings.missing_share)
        models = tuple(CardinalityModel.unfitted(graph, 2 * relation + side) for side in (0, 1))
        formula = pooled_formula(graph, 2 * relation, pooled.prior, missing.share)
        return cls(stack, models, formula, pooled.patterns, missing)

    @property
    def implying(self) -> tuple[int, ...]:
        """The types of the companions that would always have a fact of the relation beside them."""
        return self.cardinality_models[0].implying

    def for_graph(self, graph: KnowledgeGraph, held_out: Floats | float) -> "CalibratedStack":
        """With the `missing` of a graph from which that share of each relation's stored facts is `held_out`."""
        relation = self.cardinality_models[0].edge_type >> 1
        missing = estimate_missing(graph, relation, self.patterns, held_out, self.stack.settings.missing_share)
        return replace(self, missing=missing)

    def rate_each(self, graph: KnowledgeGraph, queries: Queries, side: int = 0) -> Iterator["RatedQuery"]:
        """Each query in turn. They ask for tails, or with `side` 1 for heads."""
        for distribution in answer_distributions(graph, queries, self.stack.score_each, self.cardinality_models[side]):
            yield RatedQuery(distribution, self)

    def to_arrays(self) -> Arrays:
        """All but the stack's."""
        groups = {str(model.edge_type): model.to_arrays() for model in self.cardinality_models}
        groups["probability"] = self.probability.to_arrays()
        groups["patterns"] = {"rows": pack_patterns(self.patterns)}
        return nest_all(groups)

    @classmethod
    def from_arrays(cls, stack: Stack, arrays: Arrays) -> "CalibratedStack":
        groups = unnest_all(arrays)
        formula = Formula.from_arrays(groups.pop("probability"))
        patterns = unpack_patterns(groups.pop("patterns")["rows"])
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
        if self.scored.query.hidden != NOTHING and missing.source != "setting":
            return max(missing.unimplied_share, FALLBACK_SHARE)
        return missing.unimplied_share

    def log_odds(self, answers: Ints) -> Floats:
        """Of any N answers, `[N]`: by the formula, unless a companion is stored or one end has no edge."""
        graph = self.distribution.graph
        query = self.scored.query
        cold_start = self.model.cold_start
        features = self.distribution.features(answers)
        if cold_start and is_cold_start(graph, query.entity):
            return cold_start(query.edge_type & 1).log_odds(features, FALLBACK_SHARE)

        log_odds = self.model.probability.log_odds(features, self.share, self._by_patterns(answers, features))
        if len(self.distribution.implied):
            if_implied = weighted_log_odds(np.full(len(answers), self._implied_log_odds()), features.log_weight)
            log_odds = np.where(np.isin(answers, self.distribution.implied), if_implied, log_odds)
        is_cold = is_cold_start(graph, answers)
        if cold_start and is_cold.any():
            log_odds[is_cold] = self._log_odds_from_tails(answers[is_cold])
        return log_odds

    def likeliest(self, allowed: Mask, top: int) -> tuple[Ints, Floats]:
        """The `top` new answers among the `allowed` candidates `[C]`, and their log-odds, likeliest first."""
        answers = self.distribution.shortlist(allowed, top)
        log_odds = self.log_odds(answers)
        best = highest(log_odds, top)
        return answers[best], log_odds[best]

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
    stack: Stack, task: Task, cardinality: CardinalityModel, missing: MissingShare, budget: int, seed: int
) -> CalibrationSample:
    """`draw_sample` with the stack's scores. No member was trained on the validation facts, so all have their say."""
    rng = np.random.default_rng(stable_hash(seed, "calibration"))
    return draw_sample(task, partial(stack.score_each, unseen=True), cardinality, missing, budget, rng)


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
