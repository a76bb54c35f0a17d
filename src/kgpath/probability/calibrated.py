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
from kgpath.probability.calibration import Sample, fit_pooled, fit_probability
from kgpath.probability.contest import Contest, contests
from kgpath.probability.formula import Features, Probability, weighed
from kgpath.probability.gaps import Gaps
from kgpath.probability.missing_share import FALLBACK, Missing, estimate
from kgpath.probability.patterns import (
    PATH,
    Pattern,
    is_required,
    pack_patterns,
    path_ends,
    surest_patterns,
    unpack_patterns,
)
from kgpath.stacking.scored import Scored
from kgpath.stacking.stack import Stack
from kgpath.support.stored import Arrays, nest_all, unnest_all

_TELLING_RELATIONS = 16
"""The largest relations, whose patterns stand for the graph's. Each is counted again when a run is opened."""


class Rated(NamedTuple):
    """A query's contest, and the model that gives its answers their probabilities."""

    contest: Contest
    model: "Calibrated"

    @property
    def scored(self) -> Scored:
        return self.contest.scored

    @property
    def share(self) -> float:
        """That of the missing facts. To judge a stored fact is to suppose that some are, even in a complete graph."""
        missing = self.model.missing
        is_supposed = self.scored.query.hidden != NOTHING and missing.source != "setting"
        return max(missing.unimplied_share, FALLBACK * is_supposed)

    def log_odds(self, answers: Ints) -> Floats:
        """Of any N answers, `[N]`."""
        contest, model = self.contest, self.model
        features = contest.features(answers)
        if model.lone and _are_lone(contest.graph, self.scored.query.entity):
            return model.lone(self.scored.query.edge_type & 1).log_odds(features, FALLBACK)
        log_odds = model.probability.log_odds(features, self.share, self._ceiling(answers, features))
        if len(contest.implied):
            sure = weighed(np.full(len(answers), self._implied_log_odds), features.log_weight)
            log_odds = np.where(np.isin(answers, contest.implied), sure, log_odds)
        are_lone = _are_lone(contest.graph, answers)
        if model.lone and are_lone.any():
            log_odds[are_lone] = self._from_tails(answers[are_lone])
        return log_odds

    def likeliest(self, allowed: Mask, top: int) -> tuple[Ints, Floats]:
        """The `top` new answers among the `allowed` candidates `[C]`, and their log-odds, likeliest first."""
        answers = self.contest.shortlist(allowed, top)
        log_odds = self.log_odds(answers)
        best = highest(log_odds, top)
        return answers[best], log_odds[best]

    def _from_tails(self, tails: Ints) -> Floats:
        """The log-odds of some lone tails, each of which is asked for its heads."""
        head = np.array([self.scored.query.entity])
        gaps = self.model.gaps[1]
        turned = contests(self.contest.graph, Queries.of(tails, gaps.edge_type), self.model.stack.score_each, gaps)
        return np.concatenate([Rated(contest, self.model).log_odds(head) for contest in turned])

    def _ceiling(self, answers: Ints, features: Features) -> Floats | None:
        """What the sure patterns give each answer, `[N]`: 1 at a path's end, and its share if one is required."""
        sure = self.model.missing.sure
        if not sure:
            return None
        graph, entity = self.contest.graph, self.scored.query.entity
        has_answer = len(self.scored.known) or len(self.contest.implied)
        lacks_answer = not has_answer and any(is_required(graph, pattern, entity) for pattern in sure)
        ceiling = scipy.special.expit(-features.rivals) * lacks_answer
        for pattern in sure:
            if pattern.form == PATH:
                ceiling[np.isin(answers, path_ends(graph, pattern, entity))] = 1
        return ceiling

    @property
    def _implied_log_odds(self) -> float:
        """An implied fact is missing unless a setting says that too few are. Laplace's rule applies here too."""
        missing = self.model.missing
        stored = self.contest.graph.census.edges[self.scored.query.edge_type]
        return scipy.special.logit(min(missing.share / max(missing.implied_share, 1e-12), (stored + 1) / (stored + 2)))


def _are_lone(graph: KnowledgeGraph, entities: Ints | int) -> Mask:
    return graph.answerable[entities] & (graph.degree[entities] == 0)


class Pooled(NamedTuple):
    """What the relations' probabilities have in common: a prior for their weights, and the graph's patterns."""

    prior: Prior
    patterns: tuple[Pattern, ...]

    @classmethod
    def fit(cls, stack: Stack, graph: KnowledgeGraph, tasks: Sequence[Task], seed: int) -> "Pooled":
        """From the stack with its pooled weights, the training graph, and some relations that stand for all."""
        patterns = graph_patterns(graph)

        def sample(task: Task) -> Sample:
            return _prepare(stack, task, patterns, stack.settings.pooled_queries, seed, sides=1)[0]

        samples = side_by_side(*(partial(sample, task) for task in tasks))
        return cls(side_by_side(partial(fit_pooled, samples))[0], patterns)

    def to_arrays(self) -> Arrays:
        return self.prior._asdict() | {"patterns": pack_patterns(self.patterns)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Pooled":
        return cls(Prior(arrays["mean"], arrays["precision"]), unpack_patterns(arrays["patterns"]))


@dataclass(frozen=True, eq=False)
class Calibrated:
    """One relation's model.

    Attributes:
        gaps: For tails and for heads.
        patterns: Those that tell how much a graph lacks: the relation's own, and those of the largest ones.
        missing: What the graph that is asked lacks. Until `asked_of` says, it is as when the model was fitted.
        lone: Gives the formula for a head (0) or a tail (1) that has only a text. A run's metrics do without.
    """

    stack: Stack
    gaps: tuple[Gaps, ...]
    probability: Probability
    patterns: tuple[Pattern, ...]
    missing: Missing
    lone: Callable[[int], Probability] | None = None

    @classmethod
    def fit(cls, stack: Stack, task: Task, pooled: Pooled, seed: int) -> "Calibrated":
        sample, gaps, patterns = _prepare(stack, task, pooled.patterns, stack.settings.validation_facts, seed, sides=2)
        (probability,) = side_by_side(partial(fit_probability, sample, pooled.prior))
        return cls(stack, gaps, probability, patterns, Missing(probability.fitted_missing, "patterns"))

    @property
    def implying(self) -> tuple[int, ...]:
        """The types of the companions that would always have a fact of the relation beside them."""
        return self.gaps[0].implying

    def asked_of(self, graph: KnowledgeGraph, held_out: Floats | float) -> "Calibrated":
        """For a graph from which that share of each relation's stored facts is `held_out`."""
        relation = self.gaps[0].edge_type >> 1
        return replace(
            self, missing=estimate(graph, relation, self.patterns, held_out, self.stack.settings.missing_share)
        )

    def rate_each(self, graph: KnowledgeGraph, queries: Queries) -> Iterator[Rated]:
        for contest in contests(graph, queries, self.stack.score_each, self.gaps[0]):
            yield Rated(contest, self)

    def to_arrays(self) -> Arrays:
        """All but the stack's."""
        groups = {str(gaps.edge_type): gaps.to_arrays() for gaps in self.gaps}
        return nest_all(
            groups | {"probability": self.probability.to_arrays(), "patterns": {"rows": pack_patterns(self.patterns)}}
        )

    @classmethod
    def from_arrays(cls, stack: Stack, arrays: Arrays) -> "Calibrated":
        groups = unnest_all(arrays)
        probability = Probability.from_arrays(groups.pop("probability"))
        patterns = unpack_patterns(groups.pop("patterns")["rows"])
        gaps = tuple(Gaps.from_arrays(int(key), groups[key]) for key in sorted(groups, key=int))
        return cls(stack, gaps, probability, patterns, Missing(probability.fitted_missing, "patterns"))


def graph_patterns(graph: KnowledgeGraph) -> tuple[Pattern, ...]:
    """The surest patterns of the largest relations."""
    sizes = graph.census.edges[::2]
    largest = [relation for relation in highest(sizes.astype(float), _TELLING_RELATIONS).tolist() if sizes[relation]]
    found = side_by_side(*(partial(surest_patterns, graph, relation) for relation in largest))
    return tuple(pattern for patterns in found for pattern in patterns)


def sample_of(stack: Stack, task: Task, gaps: Gaps, missing: Missing, budget: int, seed: int) -> Sample:
    rng = np.random.default_rng(stable_hash(seed, "calibration"))
    return Sample.of(task, partial(stack.score_each, unseen=True), gaps, missing, budget, rng)


def _prepare(
    stack: Stack, task: Task, others: tuple[Pattern, ...], budget: int, seed: int, sides: int
) -> tuple[Sample, tuple[Gaps, ...], tuple[Pattern, ...]]:
    """What a relation's formula is fitted to, its gaps for one side or both, and its patterns with the `others`."""
    settings = stack.settings
    patterns = others
    if all(pattern.edge_type >> 1 != task.relation for pattern in others):
        patterns += tuple(surest_patterns(task.graph, task.relation))
    missing = estimate(task.validated_graph, task.relation, patterns, task.tested_shares, settings.missing_share)

    def fit_gaps(side: int) -> Gaps:
        rng = np.random.default_rng(stable_hash(seed, "gaps", side))
        implying = tuple(edge_type ^ side for edge_type in missing.implying)
        return Gaps.fit(task.graph, task.edge_type + side, implying, rng, settings.gap_entities)

    gaps = tuple(side_by_side(*(partial(fit_gaps, side) for side in range(sides))))
    (sample,) = side_by_side(partial(sample_of, stack, task, gaps[0], missing, budget, seed))
    return sample, gaps, patterns
