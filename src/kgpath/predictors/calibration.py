"""Fitting a `Blend` on validation facts: first the mixing that ranks best, and then the probabilities."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kgpath.data.task import Task
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, group_pairs
from kgpath.predictors.blend import CONTEXT, Blend
from kgpath.predictors.losses import Prior, Problem, fit_linear, logistic_loss, pooled_prior, softmax_loss
from kgpath.predictors.scored import Scored
from kgpath.support.arrays import Floats, Ints, Mask, at_most, distinct, highest, stable_hash
from kgpath.support.stored import Arrays

VALIDATION_FACTS = 300
"""The most that are ranked for one edge type."""

SHORTLIST = 10
"""Probabilities are fitted to a query's first answers, since those are what a user sees."""

_SHORTLISTED_QUERIES = 100
_RIVALS = 200
_LOGIT_RANGE = 5.0, 30.0
_PROBES = 8

PartScores = Callable[[KnowledgeGraph, Queries], Iterator[Floats]]
"""Gives each query's parts, `[P, entities]`."""

Scorer = Callable[[KnowledgeGraph, Queries], Iterator[Scored]]


class Validation(NamedTuple):
    """Held-out (entity, answer) pairs of one edge type, `[N, 2]`.

    Attributes:
        labels: Whether each is true, `[N]`. Without them all are, and every other new answer counts as false.
        budget: The most facts that are ranked.
    """

    graph: KnowledgeGraph
    edge_type: int
    pairs: Ints
    labels: Mask | None
    budget: int
    rng: np.random.Generator

    @classmethod
    def of_facts(cls, task: Task, backwards: bool, budget: int, seed: int) -> "Validation":
        facts = distinct(task.valid.facts[:, ::-1] if backwards else task.valid.facts)
        rng = np.random.default_rng(stable_hash(seed, "validation", backwards))
        return cls(task.graph, task.edge_type + backwards, facts, None, budget, rng)

    @classmethod
    def of_pairs(cls, task: Task, budget: int | None, seed: int) -> "Validation":
        """The labelled pairs of up to `budget` heads."""
        pairs, rng = task.valid.pairs, np.random.default_rng(seed)
        heads = at_most(np.unique(pairs[:, 0]), budget or len(pairs), rng)
        kept = np.isin(pairs[:, 0], heads)
        return cls(task.graph, task.edge_type, pairs[kept], task.valid.labels[kept], len(heads), rng)


class BlendPrior(NamedTuple):
    """What is believed of a blend's two vectors."""

    mixing: Prior
    calibration: Prior

    @property
    def blend(self) -> Blend:
        return Blend(self.mixing.mean.astype(np.float32), self.calibration.mean.astype(np.float32))

    def to_arrays(self) -> Arrays:
        return {f"{name}.{key}": array for name, one in self._asdict().items() for key, array in one._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "BlendPrior":
        return cls(*(Prior(arrays[f"{name}.mean"], arrays[f"{name}.precision"]) for name in cls._fields))


class Rows(NamedTuple):
    """M scored pairs whose truth is known.

    Attributes:
        features: The mixed parts, and then the query's context, `[M, 5]`.
        weight: How many pairs each stands for, `[M]`.
    """

    features: Floats
    log_odds: Floats
    labels: Mask
    weight: Floats

    @classmethod
    def of(cls, scored: Scored, entities: Ints, labels: Mask, weight: float) -> "Rows":
        features = np.column_stack([scored.mixed[entities], np.tile(scored.context, (len(entities), 1))])
        return cls(features, scored.log_odds[entities], labels, np.full(len(entities), weight))

    @classmethod
    def joined(cls, parts: list["Rows"]) -> "Rows":
        none = cls(np.empty((0, 1 + len(CONTEXT))), np.empty(0), np.empty(0, bool), np.empty(0))
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))


def fit_blend(
    part_scores: PartScores,
    least: Floats,
    sets: Sequence[Validation],
    prior: BlendPrior | None,
    worth: float,
    mixing: Floats | None = None,
) -> BlendPrior:
    """The weights that suit all of `sets`, starting from a `prior`, or else from knowing next to nothing.

    In that case the result is a prior for further fits, as firm as `worth` facts. A given `mixing` is kept.
    Otherwise no part gets less weight than its entry in `least`.
    """
    parts = len(least)
    start = prior or _vague_prior(part_scores, parts, sets)

    def scorer(blend: Blend) -> Scorer:
        def scored(graph: KnowledgeGraph, queries: Queries) -> Iterator[Scored]:
            rows = zip(queries, part_scores(graph, queries), strict=True)
            return (Scored.of(graph, query, own, blend) for query, own in rows)

        return scored

    def fitted(problems: list[Problem], before: Prior, floor: Floats) -> Prior:
        weights = fit_linear(problems, before, floor=floor, steps=200)
        return before._replace(mean=weights) if prior else pooled_prior(problems, weights, before, worth)

    if mixing is None:
        mix = fitted([_mixing_problem(scorer(start.blend), one, parts) for one in sets], start.mixing, least)
    else:
        mix = start.mixing._replace(mean=mixing)
    mixed = scorer(start._replace(mixing=mix).blend)
    # The sharpness stays positive, so that calibrating never changes a ranking.
    floor = np.array([0.1, *[-np.inf] * len(CONTEXT)])
    return BlendPrior(mix, fitted([_calibration_problem(mixed, one) for one in sets], start.calibration, floor))


def shortlist_rows(scorer: Scorer, facts: Validation, known: Ints) -> Rows:
    """The first new answers of entities with a known or held-out answer, true if they are among the `facts`.

    Entities that lack nothing are in too, in their true proportion: users ask about those as well. Other
    `known` pairs `[N, 2]` are passed over.
    """
    graph, pairs = facts.graph, facts.pairs
    lacking = np.unique(pairs[:, 0])
    complete = np.setdiff1d(graph.pairs(facts.edge_type)[:, 0], lacking) if len(pairs) else lacking
    rows = []
    for group in (lacking, complete):
        sample = at_most(group, min(_SHORTLISTED_QUERIES, facts.budget // 3 + 1, 10 + len(lacking)), facts.rng)
        for scored in scorer(graph, Queries.of(sample, facts.edge_type)):
            true, allowed = pairs[pairs[:, 0] == scored.query.entity, 1], graph.degree > 0
            allowed[np.setdiff1d(known[known[:, 0] == scored.query.entity, 1], true)] = False
            first = scored.best_new(allowed, SHORTLIST)
            rows.append(Rows.of(scored, first, np.isin(first, true), len(group) / len(sample)))
    return Rows.joined(rows)


def _vague_prior(part_scores: PartScores, parts: int, sets: Sequence[Validation]) -> BlendPrior:
    """Each part counts once, and an answer's odds are its share of the softmax; or for labelled pairs, its own.

    A part whose scores span far more or less than logits do is first brought to their range.
    """
    spans = [
        np.ptp(own, axis=1)
        for one in sets
        for own in part_scores(one.graph, Queries.of(np.unique(one.pairs[:, 0])[:_PROBES], one.edge_type))
    ]
    span = np.max(spans, axis=0) if spans else np.zeros(parts)
    unit = np.divide(span.clip(*_LOGIT_RANGE), span, out=np.ones(parts), where=span > 0)
    ranked = sets[0].labels is None
    return BlendPrior(Prior(unit, 4 / unit**2), Prior(np.array([1.0, 0, -ranked, 0, 0]), np.array([4, 0.2, 4, 0.5, 1])))


def _mixing_problem(scorer: Scorer, held_out: Validation, parts: int) -> Problem:
    """Facts should outrank their rivals, and true pairs should score above false ones."""
    if held_out.labels is None:
        return _ranking_problem(scorer, held_out, parts)
    features, labels = np.zeros((len(held_out.pairs), parts)), held_out.labels
    if labels.all() or not labels.any():
        return Problem(features[:0], logistic_loss(labels[:0]), 0)
    queries, positions = group_pairs(held_out.graph, held_out.edge_type, held_out.pairs)
    for scored, own in zip(scorer(held_out.graph, queries), positions, strict=True):
        features[own] = scored.parts[:, held_out.pairs[own, 1]].T
    return Problem(features, logistic_loss(labels, offset=True), int(labels.sum()))


def _ranking_problem(scorer: Scorer, held_out: Validation, parts: int) -> Problem:
    graph, rng = held_out.graph, held_out.rng
    facts = at_most(held_out.pairs, held_out.budget, rng)
    queries, positions = group_pairs(graph, held_out.edge_type, facts)
    rows: list[Floats] = [np.empty((0, parts))]
    log_weights = [np.empty(0)]
    for scored, own in zip(scorer(graph, queries), positions, strict=True):
        is_rival = graph.degree > 0
        is_rival[scored.known] = is_rival[held_out.pairs[held_out.pairs[:, 0] == scored.query.entity, 1]] = False
        rivals = np.flatnonzero(is_rival)
        # The leaders are all taken, and a sample stands for the rest.
        leaders = highest(scored.mixed[rivals], _RIVALS)
        rest = np.delete(rivals, leaders)
        sample = at_most(rest, _RIVALS, rng)
        log_weight = np.repeat([0, np.log(max(len(rest), 1) / max(len(sample), 1))], [1 + len(leaders), len(sample)])
        # An answer without an edge can be found by no weights, and would only flatten them.
        for answer in facts[own, 1][graph.degree[facts[own, 1]] > 0]:
            rows.append(scored.parts[:, np.concatenate([[answer], rivals[leaders], sample])].T)
            log_weights.append(log_weight)
    starts = np.cumsum([len(part) for part in rows])[:-1]
    return Problem(np.concatenate(rows), softmax_loss(starts, np.concatenate(log_weights)), len(starts))


def _calibration_problem(scorer: Scorer, held_out: Validation) -> Problem:
    if (labels := held_out.labels) is None:
        rows = shortlist_rows(scorer, held_out, held_out.pairs[:0])
    else:
        queries, positions = group_pairs(held_out.graph, held_out.edge_type, held_out.pairs)
        each = zip(scorer(held_out.graph, queries), positions, strict=True)
        rows = Rows.joined([Rows.of(scored, held_out.pairs[own, 1], labels[own], 1.0) for scored, own in each])
    # Weights keep their proportions, but a sample must not count as more evidence than it is.
    weight = rows.weight / rows.weight.min(initial=np.inf)
    return Problem(rows.features, logistic_loss(rows.labels, weight), int(rows.labels.sum()))
