"""Fitting a `Probability`, though no absent fact is known to be false.

Each validation fact is hidden in turn from a graph that has all the others, and so shows what a missing fact looks
like, as beside the head's other answers. The graph's absent facts are the candidates. The probability is fitted so
that, among facts with like features, the candidates' probabilities add up to the missing ones. That is the
likelihood of a Poisson process, as in learning from positive and unlabelled examples (Elkan and Noto 2008).

A fact whose companion is stored is sure, and needs no formula. So a relation with such companions is fitted on the
training graph, which lacks its validation facts together with theirs.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from kgpath.graph.companions import accompanied
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, group_pairs
from kgpath.graph.task import Task
from kgpath.members.losses import Prior, Problem, fit_linear, pooled_prior
from kgpath.numerics.arrays import Floats, Ints, at_most, distinct
from kgpath.probability.contest import Contest, contests
from kgpath.probability.formula import EXCLUSION, RATE, Features, Probability
from kgpath.probability.gaps import Gaps
from kgpath.probability.missing_share import Missing
from kgpath.stacking.scored import Scored, Scorer

_QUERIES_FOR_A_FACT, _FEWEST_QUERIES = 3, 30

VAGUE = Prior(np.array([1.4, 1.4, 1.05, 0, -0.35, 0.3, 0.2, 0, 0, -0.1]), np.array([2, 0.3, 4, 20, 1, 4, 4, 1, 0.5, 1]))
"""Near the weights that validation facts give on codex-s, umls and wn18rr, and loose."""

_WORTH = 10
"""The validation facts at which a relation's own weights count as much as the pooled ones."""

_FLOOR = np.array([0.3, *[-np.inf] * (len(RATE) + len(EXCLUSION) - 1)])
"""The probability rises with the share, so that calibrating never changes a ranking."""


class Rows:
    """The rows of a `Sample`, as they are gathered."""

    def __init__(self) -> None:
        self.features = [Features.empty()]
        self.roles = [np.empty((0, 3))]

    def add(self, features: Features, *, found: float = 0, exposure: float = 0, refuted: float = 0) -> None:
        self.features.append(features)
        self.roles.append(np.tile([found, exposure, refuted], (len(features.rivals), 1)))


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
        cls, task: Task, scorer: Scorer, gaps: Gaps, missing: Missing, budget: int, rng: np.random.Generator
    ) -> "Sample":
        """From up to `budget` validation facts, in a graph that is `missing` that much besides its held-out facts."""
        graph = task.validated_graph
        valid = distinct(task.valid.facts)
        missing = missing.with_held_out(task.tested_share)
        stored = task.facts_for_each_valid * len(valid)
        if gaps.implying:
            graph = task.graph
            validated_share = len(valid) / max(stored, len(valid) + 1)
            missing = missing.with_held_out(validated_share)
            stored *= 1 - validated_share
            valid = valid[~accompanied(graph, valid, gaps.implying)]
        facts = at_most(valid, budget, rng)
        # The missing facts that each validation fact stands for.
        stands_for = missing.unimplied_share / (1 - missing.share) * max(stored, 1) / max(len(facts), 1)
        # Nothing is asked about an entity without an edge.
        facts = facts[(graph.degree[facts] > (graph is not task.graph)).all(1)]
        false = at_most(task.known_false, len(facts), rng)

        def asked(queries: Queries) -> Iterator[Contest]:
            return contests(graph, queries, scorer, gaps)

        rows = Rows()
        ranks = []
        queries, positions = group_pairs(graph, task.edge_type, facts)
        for contest, answers in zip(asked(queries), (facts[at, 1] for at in positions), strict=True):
            ranks += [_rank(graph, contest.scored, answer) for answer in answers]
            rows.add(contest.features(np.intersect1d(answers, contest.leaders)), found=1)

        count = _QUERIES_FOR_A_FACT * len(facts) + _FEWEST_QUERIES * bool(len(facts))
        heads, weights = sample_heads(graph, gaps, count, rng)
        for contest, weight in zip(asked(Queries.of(heads, task.edge_type)), weights, strict=True):
            rows.add(contest.features(contest.leaders), exposure=weight / stands_for)

        queries, positions = group_pairs(graph, task.edge_type, false)
        for contest, at in zip(asked(queries), positions, strict=True):
            rows.add(contest.features(false[at, 1]), refuted=len(task.known_false) / len(false) / stands_for)
        return cls.of_rows(
            rows, graph, task.edge_type, missing.unimplied_share, 1 - missing.share, stands_for, np.array(ranks)
        )

    @classmethod
    def of_rows(
        cls,
        rows: Rows,
        graph: KnowledgeGraph,
        edge_type: int,
        missing: float,
        stored: float,
        stands_for: float,
        ranks: Floats,
    ) -> "Sample":
        """`missing` and `stored` are shares of the relation's true facts."""
        features = Features(*map(np.concatenate, zip(*rows.features, strict=True)))
        found, exposure, refuted = np.concatenate(rows.roles).T
        answers_each = graph.census.edges[edge_type] / np.diff(graph.census.first)[edge_type]
        offset = np.array([np.log(missing / stored), -2 * np.log(answers_each)])
        return cls(features, found, exposure, refuted, offset, missing, stands_for, ranks, len(graph.connected))

    @property
    def beats_chance(self) -> bool:
        """At the top of the list or over all of it: by four standard deviations, as the stack was mixed on these."""
        at_random, count = np.arange(1.0, self.entities + 1), len(self.ranks)
        return any(
            gain(self.ranks).sum() > count * gain(at_random).mean() + 4 * np.sqrt(count) * gain(at_random).std()
            for gain in (np.reciprocal, np.negative)
        )

    def problem(self) -> Problem:
        """Its scores are every row's log rate, and then every row's log exclusion."""

        def loss(scores: Floats) -> tuple[float, Floats]:
            log_rate, log_exclusion = scores.reshape(2, -1) + self.offset[:, None]
            against = np.stack([-log_rate, log_exclusion + self.features.rivals])
            log_odds = -np.logaddexp(*against)
            log_p = scipy.special.log_expit(log_odds) + self.features.log_weight
            p = np.exp(log_p)
            not_p = np.maximum(-np.expm1(log_p), 1e-12)
            value = self.exposure @ p - self.found @ log_p - self.refuted @ np.log(not_p)
            slope = (self.exposure * p - self.found + self.refuted * p / not_p) * scipy.special.expit(-log_odds)
            return float(value), (slope * np.exp(against + log_odds) * [[1], [-1]]).ravel()

        return Problem(
            scipy.linalg.block_diag(self.features.rate, self.features.exclusion), loss, int(self.found.sum())
        )


def _rank(graph: KnowledgeGraph, scored: Scored, answer: int) -> float:
    """The answer's rank among the new ones, stretched to the number of connected entities."""
    stands_for = scored.candidates.stands_for
    (score,) = scored.mixed_of(np.array([answer]))
    above = stands_for @ (scored.mixed > score) + max(stands_for @ (scored.mixed == score) - 1, 0) / 2
    return float(1 + above * (len(graph.connected) - 1) / max(stands_for.sum() - 1, 1))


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
