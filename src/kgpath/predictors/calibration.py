"""Fitting a `Probability`, though no absent fact is known to be false.

Each validation fact is hidden in turn from a graph that has all the others, and so shows what a missing fact looks
like: with its mirror present, or beside the head's other answers. The graph's absent facts are the candidates. The
probability is fitted so that, among facts with like features, the candidates' probabilities add up to the missing
ones. That is the likelihood of a Poisson process, as in learning from positive and unlabelled examples (Elkan and
Noto 2008).
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from kgpath.data.task import Task
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, group_pairs
from kgpath.predictors.gaps import Gaps
from kgpath.predictors.losses import Prior, Problem, fit_linear, pooled_prior
from kgpath.predictors.probability import EXCLUSION, RATE, Features, Probability
from kgpath.predictors.scored import Scored, Scorer
from kgpath.support.arrays import Floats, Ints, at_most, distinct

FIRST_ANSWERS = 16
"""Probabilities are fitted to a query's first answers, since those are what a user sees."""

_QUERIES_FOR_A_FACT, _FEWEST_QUERIES = 3, 30

VAGUE = Prior(np.array([1.4, 1.4, 1.05, 0, -0.35, 0.3, 0.2, 0, -0.1]), np.array([2, 0.3, 4, 20, 1, 4, 4, 0.5, 1]))
"""Near the weights that validation facts give on codex-s, umls and wn18rr, and loose."""

_WORTH = 10
"""The validation facts at which a relation's own weights count as much as the pooled ones."""

_FLOOR = np.array([0.3, *[-np.inf] * (len(RATE) + len(EXCLUSION) - 1)])
"""The probability rises with the share, so that calibrating never changes a ranking."""


class Sample(NamedTuple):
    """One relation's M rows.

    Attributes:
        found: 1 for a validation fact, `[M]`.
        exposure: For a candidate, how many validation facts it would stand for if it were sure to be true, `[M]`.
        refuted: The same for a fact that is known to be false, `[M]`.
        offset: What the relation's own counts add to the two constants, `[2]`.
        missing: The share of facts that the graph lacks.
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

    @classmethod
    def of(
        cls, task: Task, scorer: Scorer, gaps: Gaps, missing: float, budget: int, rng: np.random.Generator
    ) -> "Sample":
        graph, valid = task.validated_graph, distinct(task.valid.facts)
        missing = 1 - (1 - missing) * (1 - task.tested_share)
        facts = at_most(valid, budget, rng)
        # The missing facts that each validation fact stands for.
        stands_for = missing / (1 - missing) * task.facts_for_each_valid * len(valid) / max(len(facts), 1)
        facts = facts[(graph.degree[facts] > 1).all(1)]
        false = at_most(task.known_false, len(facts), rng)

        def scored(queries: Queries) -> Iterator[tuple[Scored, float]]:
            return zip(scorer(graph, queries), gaps.log_ratio(graph, queries), strict=True)

        rows = [(Features(np.empty((0, len(RATE))), np.empty((0, len(EXCLUSION))), np.empty(0)), [0.0, 0, 0])]
        ranks = []
        for one, ratio in scored(Queries.of(facts[:, 0], task.edge_type, facts[:, 1])):
            first = first_answers(one)
            ranks.append(_rank(graph, one))
            rows.append((Features.of(one, first[first == one.query.hidden], ratio), [1, 0, 0]))
        heads, weights = sample_heads(
            graph, gaps, _QUERIES_FOR_A_FACT * len(facts) + _FEWEST_QUERIES * bool(len(facts)), rng
        )
        for (one, ratio), weight in zip(scored(Queries.of(heads, task.edge_type)), weights, strict=True):
            rows.append((Features.of(one, first_answers(one), ratio), [0, weight / stands_for, 0]))
        queries, positions = group_pairs(graph, task.edge_type, false)
        for (one, ratio), own in zip(scored(queries), positions, strict=True):
            rows.append(
                (Features.of(one, false[own, 1], ratio), [0, 0, len(task.known_false) / len(false) / stands_for])
            )

        features = Features(*map(np.concatenate, zip(*(one for one, _ in rows), strict=True)))
        roles = np.repeat([role for _, role in rows], [len(one.rivals) for one, _ in rows], axis=0)
        answers = graph.census.edges[task.edge_type] / np.diff(graph.census.first)[task.edge_type]
        offset = np.array([np.log(missing / (1 - missing)), -2 * np.log(answers)])
        found, exposure, refuted = roles.T
        return cls(
            features, found, exposure, refuted, offset, missing, stands_for, np.array(ranks), len(graph.connected)
        )

    @property
    def beats_chance(self) -> bool:
        """By three standard deviations: at the top of the list, or over all of it."""
        at_random, count = np.arange(1.0, self.entities + 1), len(self.ranks)
        return any(
            gain(self.ranks).sum() > count * gain(at_random).mean() + 3 * np.sqrt(count) * gain(at_random).std()
            for gain in (np.reciprocal, np.negative)
        )

    def problem(self) -> Problem:
        """Its scores are every row's log rate, and then every row's log exclusion."""

        def loss(scores: Floats) -> tuple[float, Floats]:
            log_rate, log_exclusion = scores.reshape(2, -1) + self.offset[:, None]
            against = np.stack([-log_rate, log_exclusion + self.features.rivals])
            log_odds = -np.logaddexp(*against)
            p, log_p = scipy.special.expit(log_odds), scipy.special.log_expit(log_odds)
            value = self.exposure @ p - self.found @ log_p - self.refuted @ (log_p - log_odds)
            slope = (self.exposure * p - self.found) * (1 - p) + self.refuted * p
            return float(value), (slope * np.exp(against + log_odds) * [[1], [-1]]).ravel()

        return Problem(
            scipy.linalg.block_diag(self.features.rate, self.features.exclusion), loss, int(self.found.sum())
        )


def _rank(graph: KnowledgeGraph, scored: Scored) -> float:
    """The hidden answer's rank among the new ones, stretched to the number of connected entities."""
    stands_for, (own,) = scored.candidates.stands_for, scored.mixed_of(np.array([scored.query.hidden]))
    above = stands_for @ (scored.mixed > own) + max(stands_for @ (scored.mixed == own) - 1, 0) / 2
    return float(1 + above * (len(graph.connected) - 1) / max(stands_for.sum() - 1, 1))


def first_answers(scored: Scored) -> Ints:
    return scored.best_new(scored.candidates.stands_for > 0, FIRST_ANSWERS)


def sample_heads(graph: KnowledgeGraph, gaps: Gaps, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """About `count` entities, most of them likely to lack an answer, and how many entities each stands for."""
    if not count:
        return graph.connected[:0], np.empty(0)
    ratio = np.exp(gaps.of_all(graph)[graph.connected].clip(-20, 5), dtype=np.float64)
    want = 0.6 * ratio / ratio.sum() + 0.4 * np.sqrt(ratio) / np.sqrt(ratio).sum()
    chance = (count * want).clip(max=1)
    # What those that are sure to be drawn leave over goes to the others.
    for _ in range(4):
        if (unsure := chance < 1).any():
            chance[unsure] = (want[unsure] * (count - (~unsure).sum()) / want[unsure].sum()).clip(1e-12, 1)
    order = np.argsort(ratio, kind="stable")
    drawn = np.sort(order[np.diff(np.floor(chance[order].cumsum() + rng.random()), prepend=0) > 0])
    return graph.connected[drawn], 1 / chance[drawn]


def fit_pooled(samples: Sequence[Sample]) -> Prior:
    """A prior for each relation's weights."""
    problems = [sample.problem() for sample in samples]
    return pooled_prior(problems, fit_linear(problems, VAGUE, floor=_FLOOR, steps=300), VAGUE, _WORTH)


def fit_probability(sample: Sample, prior: Prior) -> Probability:
    weights = fit_linear([sample.problem()], prior, floor=_FLOOR, steps=300)
    weights[[RATE.index("constant"), len(RATE) + EXCLUSION.index("constant")]] += sample.offset
    return Probability(weights, sample.missing, len(sample.ranks), sample.beats_chance)
