"""Fitting a `Formula` from positive and unlabelled facts (Elkan and Noto 2008), as no absent fact is known to be false.

Each validation fact is hidden in turn from a graph that has all the others, and so shows what a missing fact looks
like. The graph's absent facts are the unlabelled ones. With p the formula's probability, the loss is the negative
log-likelihood of a Poisson process, and a term for any facts that the user has called false:

    sum over absent facts of exposure * p  -  sum over validation facts of log p
                                           -  sum over false facts of refuted * log(1 - p)

At its minimum, among facts with like features, the absent facts' probabilities add up to the missing ones.

A fact whose companion is stored is sure, and needs no formula. So a relation with such companions is fitted on the
training graph, which lacks its validation facts together with theirs.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from kgpath.graph.companions import accompanied
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, group_pairs
from kgpath.graph.task import Task
from kgpath.members.losses import Prior, Problem, fit_linear, pooled_prior
from kgpath.numerics.arrays import Floats, Ints, at_most, distinct
from kgpath.probability.cardinality import Cardinality
from kgpath.probability.distribution import AnswerDistribution, answer_distributions
from kgpath.probability.formula import EXCLUSION_FEATURES, RATE_FEATURES, Features, Formula, log_odds_of_rate
from kgpath.probability.logistic import expit, log_expit
from kgpath.probability.missing_share import MissingShare
from kgpath.stacking.scored import Scored, Scorer

VAGUE_PRIOR = Prior(
    mean=np.array([1.4, 1.4, 1.05, 0, -0.35, 0.3, 0.2, 0, 0, -0.1]),
    precision=np.array([2, 0.3, 4, 20, 1, 4, 4, 1, 0.5, 1]),
)
"""Near the weights that validation facts give on codex-s, umls and wn18rr, and loose."""

_PRIOR_FACTS = 10
"""The validation facts at which a relation's own weights count as much as the pooled ones. A round number."""

_LOWER_BOUNDS = np.array([0.3, *[-np.inf] * (len(RATE_FEATURES) + len(EXCLUSION_FEATURES) - 1)])
"""The weight of log s stays clearly positive, so that calibrating never changes a ranking."""

_HEADS_FOR_A_FACT = 3
"""The heads whose top answers are the unlabelled facts, for each validation fact. Each costs a search."""

_FURTHER_HEADS = 30
"""Added to those, so that a relation with few validation facts still has enough. A round number."""

_STEPS = 300
"""The optimizer's limit. A round number."""

_NEAR_CEILING = 1.0
"""In log-odds. There, over a third of the odds against a fact come from the fewness of the validation facts."""

_SHARE_NEAR_CEILING = 0.1
"""A round number."""

Describer = Callable[[AnswerDistribution, Ints], Features]
"""Gives the features of some answers of a query."""


class CalibrationSample(NamedTuple):
    """The M facts that one relation's formula is fitted to.

    Attributes:
        found: 1 for a validation fact, and else 0, `[M]`.
        exposure: For an absent fact, how many validation facts it would stand for if it were sure to be true, `[M]`.
        refuted: The same for a fact that is known to be false, `[M]`.
        offset: What is added to the log rate and to the log exclusion, so that relations can share weights, `[2]`.
        missing: The share of facts that the graph lacks together with their companions.
        stands_for: How many of those each validation fact stands for.
        ranks: Of the validation facts that were scored, from 1.
        entities: How many they were ranked among.
    """

    features: Features
    found: Floats
    exposure: Floats
    refuted: Floats
    offset: Floats
    missing: float
    stands_for: float
    ranks: Floats
    entities: int

    @property
    def beats_chance(self) -> bool:
        """Whether a z-test of the reciprocal ranks, or of the ranks, gives over 4: the stack was mixed on these."""
        count = len(self.ranks)
        for gain in (np.reciprocal, np.negative):
            at_random = gain(np.arange(1.0, self.entities + 1))
            if gain(self.ranks).sum() > count * at_random.mean() + 4 * np.sqrt(count) * at_random.std():
                return True
        return False

    def problem(self) -> Problem:
        """The module's loss, as a function of 2M linear scores: every log rate, and then every log exclusion."""

        def loss(scores: Floats) -> tuple[float, Floats]:
            log_rate, log_exclusion = scores.reshape(2, -1) + self.offset[:, None]
            by_rate, d_by_rate = log_odds_of_rate(log_rate)
            log_terms = np.stack([-by_rate, log_exclusion - self.features.softmax_log_odds])
            log_odds = -np.logaddexp(*log_terms)
            log_p = log_expit(log_odds) + self.features.log_weight
            p = np.exp(log_p)
            not_p = np.maximum(-np.expm1(log_p), 1e-12)
            value = self.exposure @ p - self.found @ log_p - self.refuted @ np.log(not_p)
            d_log_p = self.exposure * p - self.found + self.refuted * p / not_p
            d_log_odds = d_log_p * expit(-log_odds)
            # Each score acts through its term's share of the odds against.
            d_scores = d_log_odds * np.exp(log_terms + log_odds) * [[1], [-1]]
            d_scores[0] *= d_by_rate
            return float(value), d_scores.ravel()

        design = scipy.linalg.block_diag(self.features.rate, self.features.exclusion)
        return Problem(design, loss, int(self.found.sum()))


class SampleBuilder:
    """Gathers the rows of a `CalibrationSample`, in which a validation fact `stands_for` that many missing ones."""

    def __init__(self, stands_for: float) -> None:
        self._stands_for = stands_for
        self._features: list[Features] = []
        self._roles = [np.empty((0, 3))]

    def add(self, features: Features, *, found: float = 0, absent: float = 0, refuted: float = 0) -> None:
        """Add validation facts, or facts that each stand for that many `absent` or `refuted` ones."""
        roles = [found, absent / self._stands_for, refuted / self._stands_for]
        self._features.append(features)
        self._roles.append(np.tile(roles, (len(features.rate), 1)))

    def build(
        self, graph: KnowledgeGraph, edge_type: int, missing: float, stored: float, ranks: Floats
    ) -> CalibrationSample:
        """`missing` and `stored` are shares of the relation's true facts."""
        features = Features(*map(np.concatenate, zip(*self._features or [Features.empty()], strict=True)))
        found, exposure, refuted = np.concatenate(self._roles).T
        answers_of_a_head = graph.type_counts.edges[edge_type] / np.diff(graph.type_counts.first)[edge_type]
        offset = np.array([np.log(missing / stored), -2 * np.log(answers_of_a_head)])
        entities = len(graph.connected)
        return CalibrationSample(features, found, exposure, refuted, offset, missing, self._stands_for, ranks, entities)


def draw_sample(
    task: Task,
    scorer: Scorer,
    cardinality: Cardinality,
    missing: MissingShare,
    budget: int,
    rng: np.random.Generator,
    describe: Describer = AnswerDistribution.features,
) -> CalibrationSample:
    """From up to `budget` validation facts, in a graph that is `missing` that much besides its held-out facts."""
    graph = task.validated_graph
    valid = distinct(task.valid.facts)
    missing = missing.with_held_out(task.tested_share)
    stored = task.facts_for_each_valid * len(valid)
    if cardinality.implying:
        graph = task.graph
        validated_share = len(valid) / max(stored, len(valid) + 1)
        missing = missing.with_held_out(validated_share)
        stored *= 1 - validated_share
        valid = valid[~accompanied(graph, valid, cardinality.implying)]
    facts = at_most(valid, budget, rng)
    builder = SampleBuilder(missing.unimplied_share / (1 - missing.share) * max(stored, 1) / max(len(facts), 1))
    # Nothing is asked about an entity without an edge, and a fact's own does not count.
    edges_of_the_fact = 0 if graph is task.graph else 1
    facts = facts[(graph.degree[facts] > edges_of_the_fact).all(1)]
    false = at_most(task.known_false, len(facts), rng)

    ranks = []
    queries, positions = group_pairs(graph, task.edge_type, facts)
    for distribution, rows in zip(answer_distributions(graph, queries, scorer, cardinality), positions, strict=True):
        answers = facts[rows, 1]
        ranks += [_rank(graph, distribution.scored, answer) for answer in answers]
        builder.add(describe(distribution, np.intersect1d(answers, distribution.top_answers)), found=1)

    count = _HEADS_FOR_A_FACT * len(facts) + _FURTHER_HEADS if len(facts) else 0
    heads, weights = sample_heads(graph, cardinality, count, rng)
    queries = Queries.of(heads, task.edge_type)
    for distribution, weight in zip(answer_distributions(graph, queries, scorer, cardinality), weights, strict=True):
        builder.add(describe(distribution, distribution.top_answers), absent=weight)

    queries, positions = group_pairs(graph, task.edge_type, false)
    for distribution, rows in zip(answer_distributions(graph, queries, scorer, cardinality), positions, strict=True):
        builder.add(describe(distribution, false[rows, 1]), refuted=len(task.known_false) / len(false))
    return builder.build(graph, task.edge_type, missing.unimplied_share, 1 - missing.share, np.array(ranks))


def _rank(graph: KnowledgeGraph, scored: Scored, answer: int) -> float:
    """The answer's rank among the new ones, with ties averaged, stretched to the number of connected entities."""
    stands_for = scored.candidates.stands_for
    (score,) = scored.mixed_of(np.array([answer]))
    tied = max(stands_for @ (scored.mixed == score) - 1, 0)
    above = stands_for @ (scored.mixed > score) + tied / 2
    return float(1 + above * (len(graph.connected) - 1) / max(stands_for.sum() - 1, 1))


def sample_heads(
    graph: KnowledgeGraph, cardinality: Cardinality, count: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """About `count` entities, and their Horvitz-Thompson weights, by systematic sampling in proportion to size.

    An entity's size mixes the answers that it seems to lack with their square root, which bounds the weights.
    """
    if not count:
        return graph.connected[:0], np.empty(0)
    ratio = np.exp(cardinality.all_log_ratios(graph)[graph.connected].clip(-20, 5), dtype=np.float64)
    size = 0.6 * ratio / ratio.sum() + 0.4 * np.sqrt(ratio) / np.sqrt(ratio).sum()
    inclusion = (count * size).clip(max=1)
    # What those that are sure to be drawn leave over goes to the others.
    for _ in range(4):
        is_unsure = inclusion < 1
        if is_unsure.any():
            left_over = count - (~is_unsure).sum()
            inclusion[is_unsure] = (size[is_unsure] * left_over / size[is_unsure].sum()).clip(1e-12, 1)
    order = np.argsort(ratio, kind="stable")
    draws_so_far = np.floor(inclusion[order].cumsum() + rng.random())
    drawn = np.sort(order[np.diff(draws_so_far, prepend=0) > 0])
    return graph.connected[drawn], 1 / inclusion[drawn]


def fit_prior(samples: Sequence[CalibrationSample]) -> Prior:
    """A Gaussian prior for each relation's weights, around those that fit all samples together."""
    problems = [sample.problem() for sample in samples]
    weights = fit_linear(problems, VAGUE_PRIOR, floor=_LOWER_BOUNDS, steps=_STEPS)
    return pooled_prior(problems, weights, VAGUE_PRIOR, _PRIOR_FACTS)


def fit_formula(sample: CalibrationSample, prior: Prior) -> Formula:
    """The weights of highest posterior density, with the sample's offsets moved into the two intercepts."""
    weights = fit_linear([sample.problem()], prior, floor=_LOWER_BOUNDS, steps=_STEPS)
    intercepts = [RATE_FEATURES.index("intercept"), len(RATE_FEATURES) + EXCLUSION_FEATURES.index("intercept")]
    weights[intercepts] += sample.offset
    return Formula(weights, sample.missing, len(sample.ranks), sample.beats_chance)


def is_held_down(formula: Formula, sample: CalibrationSample) -> bool:
    """Whether a good share of the sample's validation facts would be surer if more of them had checked the formula."""
    if not sample.found.any():
        return False
    is_near = formula.log_odds(sample.features, sample.missing) > formula.ceiling - _NEAR_CEILING
    return bool(np.average(is_near, weights=sample.found) > _SHARE_NEAR_CEILING)
