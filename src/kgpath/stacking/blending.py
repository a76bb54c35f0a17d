"""Fitting a `Blend` on validation facts: the mixing that ranks best, and for labelled pairs their log-odds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kgpath.graph.candidates import Proposal
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, group_pairs
from kgpath.graph.task import Task
from kgpath.members.losses import Prior, Problem, fit_linear, logistic_loss, pooled_prior, softmax_loss
from kgpath.numerics.arrays import Floats, Ints, Mask, among, at_most, distinct, highest, places, stable_hash
from kgpath.stacking.blend import CONTEXT, Blend
from kgpath.stacking.scored import Scored, Scorer
from kgpath.support.stored import Arrays

VALIDATION_FACTS = 300
"""The most that are ranked for one edge type."""

_RIVALS = 200
_LOGIT_RANGE = 5.0, 30.0
_PROBES = 8
_SHOWN = 0.75

PartScores = Callable[[KnowledgeGraph, Queries], Iterator[Floats | Proposal]]
"""Gives what `Scored.of` takes for each query."""


class Parts(NamedTuple):
    """Each part's least weight, and whether its member remembers facts, `[P]` each."""

    least: Floats
    remembering: Mask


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
    def of_pairs(cls, task: Task, budget: int | None, seed: int) -> list["Validation"]:
        """The labelled pairs of up to `budget` heads; and again those of heads with several answers, some now known.

        Validation heads were cut out whole, but most that users ask about have an answer already.
        """
        pairs, rng = task.valid.pairs, np.random.default_rng(seed)
        heads = at_most(np.unique(pairs[:, 0]), budget or len(pairs), rng)
        kept = np.isin(pairs[:, 0], heads)
        pairs, labels = pairs[kept], task.valid.labels[kept]
        sets = [cls(task.graph, task.edge_type, pairs, labels, len(heads), rng)]
        if task.train.given:
            true = rng.permutation(distinct(pairs[labels]))
            may_show = np.delete(true, np.unique(true[:, 0], return_index=True)[1], axis=0)
            if len(shown := may_show[rng.random(len(may_show)) < _SHOWN]):
                asked = np.isin(pairs[:, 0], shown[:, 0]) & ~among(pairs, shown)
                graph = task.graph.adding(task.relation, shown)
                sets.append(cls(graph, task.edge_type, pairs[asked], labels[asked], len(heads), rng))
        return sets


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


def fit_blend(
    part_scores: PartScores,
    parts: Parts,
    sets: Sequence[Validation],
    prior: BlendPrior | None,
    worth: float,
    given: Blend | None = None,
) -> tuple[Blend, BlendPrior]:
    """The weights that suit all of `sets`, starting from a `prior`, or else from knowing next to nothing.

    In that case they also make a prior for further fits, as firm as `worth` facts. A `given` blend's mixing is kept.
    """

    def scorer(blend: Blend) -> Scorer:
        def scored(graph: KnowledgeGraph, queries: Queries) -> Iterator[Scored]:
            rows = zip(queries, part_scores(graph, queries), strict=True)
            return (Scored.of(graph, query, own, blend) for query, own in rows)

        return scored

    start = prior or _vague_prior(scorer, len(parts.least), sets)

    def fitted(problems: list[Problem], before: Prior, floor: Floats) -> Prior:
        weights = fit_linear(problems, before, floor=floor, steps=200)
        return before._replace(mean=weights) if prior else pooled_prior(problems, weights, before, worth)

    if given:
        mixing, unaided = start.mixing._replace(mean=given.mixing), given.unaided
    else:
        problems = [_mixing_problem(scorer(start.blend), one, len(parts.least)) for one in sets]
        mixing, unaided = fitted(problems, start.mixing, parts.least), None
        if mixing.mean[parts.remembering].any() and not parts.remembering.all():
            unaided = fit_linear(problems, start.mixing, floor=parts.least, zeros=parts.remembering, steps=200)
    found = start._replace(mixing=mixing)
    if sets[0].labels is not None:
        # The sharpness stays positive, so that calibrating never changes a ranking.
        floor = np.array([0.1, *[-np.inf] * len(CONTEXT)])
        problems = [_calibration_problem(scorer(found.blend), one) for one in sets]
        found = found._replace(calibration=fitted(problems, start.calibration, floor))
    return replace(found.blend, unaided=unaided), found


def _vague_prior(scorer: Callable[[Blend], Scorer], parts: int, sets: Sequence[Validation]) -> BlendPrior:
    """Each part counts once, and an answer's odds are its share of the softmax; or for labelled pairs, its own.

    A part whose scores span far more or less than logits do is first brought to their range.
    """
    probe = scorer(Blend(np.ones(parts, np.float32), np.zeros(1 + len(CONTEXT))))
    spans = [
        np.ptp(own.parts, axis=1)
        for one in sets
        for own in probe(one.graph, Queries.of(np.unique(one.pairs[:, 0])[:_PROBES], one.edge_type))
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
        features[own] = scored.parts_of(held_out.pairs[own, 1]).T
    return Problem(features, logistic_loss(labels, offset=True), int(labels.sum()))


def _ranking_problem(scorer: Scorer, held_out: Validation, parts: int) -> Problem:
    graph, rng = held_out.graph, held_out.rng
    facts = at_most(held_out.pairs, held_out.budget, rng)
    queries, positions = group_pairs(graph, held_out.edge_type, facts)
    rows: list[Floats] = [np.empty((0, parts))]
    log_weights = [np.empty(0)]
    for scored, own in zip(scorer(graph, queries), positions, strict=True):
        stands_for = scored.candidates.stands_for.copy()
        stands_for[places(scored.entities, held_out.pairs[held_out.pairs[:, 0] == scored.query.entity, 1])] = 0
        rivals = np.flatnonzero(stands_for > 0)
        # The leaders are all taken, and a sample stands for the rest.
        leaders = highest(scored.mixed[rivals], _RIVALS)
        rest = np.delete(rivals, leaders)
        sample = at_most(rest, _RIVALS, rng)
        stands_for[sample] *= stands_for[rest].sum() / max(stands_for[sample].sum(), 1)
        rivals = np.concatenate([rivals[leaders], sample])
        # An answer without an edge can be found by no weights, and would only flatten them.
        for answer in scored.parts_of(facts[own, 1][graph.degree[facts[own, 1]] > 0]).T:
            rows.append(np.vstack([answer, scored.parts[:, rivals].T]))
            log_weights.append(np.append(0, np.log(stands_for[rivals])))
    starts = np.cumsum([len(part) for part in rows])[:-1]
    return Problem(np.concatenate(rows), softmax_loss(starts, np.concatenate(log_weights)), len(starts))


def _calibration_problem(scorer: Scorer, held_out: Validation) -> Problem:
    features, labels = np.zeros((len(held_out.pairs), 1 + len(CONTEXT))), np.asarray(held_out.labels)
    queries, positions = group_pairs(held_out.graph, held_out.edge_type, held_out.pairs)
    for scored, own in zip(scorer(held_out.graph, queries), positions, strict=True):
        features[own, 0], features[own, 1:] = scored.mixed_of(held_out.pairs[own, 1]), scored.context
    return Problem(features, logistic_loss(labels), int(labels.sum()))
