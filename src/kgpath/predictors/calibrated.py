"""A relation's stack together with what turns its scores into probabilities."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from kgpath.data.task import Task
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.predictors.calibration import Sample, fit_pooled, fit_probability
from kgpath.predictors.gaps import SAMPLE, Gaps
from kgpath.predictors.losses import Prior
from kgpath.predictors.probability import Features, Probability
from kgpath.predictors.scored import Scored
from kgpath.predictors.stack import Stack
from kgpath.predictors.training_data import TrainingData
from kgpath.support.arrays import Floats, Ints, stable_hash
from kgpath.support.stored import Arrays, nest_all, unnest_all
from kgpath.support.threads import side_by_side


class Rated(NamedTuple):
    """A scored query, and all else that its answers' probabilities depend on."""

    scored: Scored
    probability: Probability | None
    log_ratio: float
    missing: float

    def log_odds(self, answers: Ints) -> Floats:
        if self.probability is None:
            return self.scored.log_odds(answers)
        return self.probability.log_odds(Features.of(self.scored, answers, self.log_ratio), self.missing)


@dataclass(frozen=True, eq=False)
class Calibrated:
    """In a run of format 1 there is only the stack, whose blends give a log-odds for each way of asking.

    Attributes:
        gaps: For tails and for heads.
    """

    stack: Stack
    gaps: tuple[Gaps, ...] = ()
    probability: Probability | None = None

    @classmethod
    def fit(cls, stack: Stack, task: Task, prior: Prior, seed: int) -> "Calibrated":
        gaps = fit_gaps(task.graph, task.relation, seed, stack.settings.gap_entities)
        (sample,) = side_by_side(partial(sample_of, stack, task, gaps[0], stack.settings.validation_facts, seed))
        return cls(stack, gaps, *side_by_side(partial(fit_probability, sample, prior)))

    def rate_each(self, graph: KnowledgeGraph, queries: Queries) -> Iterator[Rated]:
        ratios = self.gaps[0].log_ratio(graph, queries) if self.probability else np.zeros(len(queries))
        for scored, ratio in zip(self.stack.score_each(graph, queries), ratios, strict=True):
            yield Rated(scored, self.probability, ratio, self.stack.settings.missing_share)

    def to_arrays(self) -> Arrays:
        """All but the stack's."""
        assert self.probability is not None
        groups = {"probability": self.probability} | {str(one.edge_type): one for one in self.gaps}
        return nest_all({name: one.to_arrays() for name, one in groups.items()})

    @classmethod
    def from_arrays(cls, stack: Stack, arrays: Arrays) -> "Calibrated":
        if not (groups := unnest_all(arrays)):
            return cls(stack)
        probability = Probability.from_arrays(groups.pop("probability"))
        return cls(
            stack, tuple(Gaps.from_arrays(int(key), groups[key]) for key in sorted(groups, key=int)), probability
        )


def fit_gaps(graph: KnowledgeGraph, relation: int, seed: int, sample: int = SAMPLE) -> tuple[Gaps, ...]:
    generators = [np.random.default_rng(stable_hash(seed, "gaps", side)) for side in (0, 1)]
    fits = (partial(Gaps.fit, graph, 2 * relation + side, rng, sample) for side, rng in enumerate(generators))
    return tuple(side_by_side(*fits))


def pooled_calibration(stack: Stack, data: TrainingData) -> Prior:
    """What the relations' probabilities have in common, from the stack with its pooled weights."""
    settings, seed = stack.settings, stable_hash(data.seed, "calibration")

    def sample(task: Task) -> Sample:
        gaps = Gaps.fit(task.graph, task.edge_type, np.random.default_rng(seed), settings.gap_entities)
        return sample_of(stack, task, gaps, settings.pooled_queries, seed)

    samples = side_by_side(*(partial(sample, task) for task in data.sample_tasks(settings.pooled_relations)))
    return side_by_side(partial(fit_pooled, samples))[0]


def sample_of(stack: Stack, task: Task, gaps: Gaps, budget: int, seed: int) -> Sample:
    rng = np.random.default_rng(stable_hash(seed, "calibration"))
    return Sample.of(task, partial(stack.score_each, unseen=True), gaps, stack.settings.missing_share, budget, rng)
