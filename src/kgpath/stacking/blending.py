"""Fitting a `Blend` on validation facts: the mixing that ranks best, and for labelled pairs their log-odds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, group_pairs
from kgpath.members.losses import Prior, Problem, fit_linear, logistic_loss, pooled_prior, softmax_loss
from kgpath.numerics.arrays import Floats, Ints, Mask, at_most, highest, places
from kgpath.stacking.blend import CONTEXT, Blend
from kgpath.stacking.scored import Scored
from kgpath.stacking.validation import Validation
from kgpath.support.stored import Arrays

# No tuning of these is on record.
_NEGATIVES = 200  # the best false candidates of a fact, and as many that stand for the rest
_LOGIT_RANGE = 5.0, 30.0  # what a part's scores may span before it is rescaled
_PROBES = 8  # the queries of each set that show that span
_STEPS = 200  # of the optimizer
_LEAST_SHARPNESS = 0.1  # it stays positive, so that calibrating never changes a ranking
_MIXING_PRECISION = 4.0  # of the first prior, for a part that is on the scale of logits
_GENERAL_PRECISION = 40.0  # the same where a member serves any relation: about 15 validation facts then outweigh it
_CALIBRATION_PRECISION = 4, 0.2, 4, 0.5, 1  # likewise, for the sharpness and each of `CONTEXT`

_CLASSIFIER_PRECISION = 400.0
"""Of the belief that a classifier of labelled pairs needs no other member. On the validation pairs of the tasks
of NELL-995 and FB15k-237, 4 or 40 cost 0.003 to 0.006 of the classifier's link MAP, and this at most 0.002."""

BlendScorer = Callable[[KnowledgeGraph, Queries, Blend], Iterator[Scored]]
"""Scores each query under the blend that it is given."""


class Parts(NamedTuple):
    """What is known of P parts before any validation fact, `[P]` each.

    Attributes:
        least: The least weight.
        remembering: Whether its member remembers facts.
        general: Whether its member serves any relation. Its scores are then log-odds as they stand.
    """

    least: Floats
    remembering: Mask
    general: Mask


class BlendPrior(NamedTuple):
    """What is believed of a blend's two vectors."""

    mixing: Prior
    calibration: Prior

    @classmethod
    def of_classifier(cls, its_parts: Mask) -> "BlendPrior":
        """The firm belief that the sum of those parts `[P]` is the log-odds of a labelled pair, but for its scale."""
        mixing = Prior(its_parts.astype(float), np.full(len(its_parts), _CLASSIFIER_PRECISION))
        precision = np.full(1 + len(CONTEXT), _CLASSIFIER_PRECISION)
        precision[:2] = _CALIBRATION_PRECISION[:2]
        return cls(mixing, Prior(np.array([1.0, 0, 0, 0, 0]), precision))

    @property
    def blend(self) -> Blend:
        return Blend(self.mixing.mean.astype(np.float32), self.calibration.mean.astype(np.float32))

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {}
        for name, prior in self._asdict().items():
            arrays |= {f"{name}.mean": prior.mean, f"{name}.precision": prior.precision}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "BlendPrior":
        return cls(*(Prior(arrays[f"{name}.mean"], arrays[f"{name}.precision"]) for name in cls._fields))


def fit_blend(
    scorer: BlendScorer,
    parts: Parts,
    sets: Sequence[Validation],
    prior: BlendPrior | None,
    worth: float,
    fixed_mixing: Blend | None = None,
) -> tuple[Blend, BlendPrior]:
    """Fit the weights that suit all of `sets`.

    Args:
        prior: What they are shrunk toward. Without it, next to nothing is known.
        worth: How many facts the prior that is returned counts as, where none was given.
        fixed_mixing: A blend whose mixing is kept.

    Returns:
        The blend, and the same as a prior for further fits.
    """
    is_labelled = any(held_out.labels is not None for held_out in sets)
    start = prior or _vague_prior(scorer, parts, sets, is_labelled)

    def fitted(problems: list[Problem], before: Prior, weights: Floats) -> Prior:
        return before._replace(mean=weights) if prior else pooled_prior(problems, weights, before, worth)

    stored_mixing = None
    if fixed_mixing:
        mixing = start.mixing._replace(mean=fixed_mixing.mixing)
        stored_mixing = fixed_mixing.stored_mixing
    else:
        problem_of = _pairs_problem if is_labelled else _ranking_problem
        problems = [problem_of(scorer, start.blend, held_out) for held_out in sets]
        belief = start.mixing if prior or is_labelled else _general_alone(start.mixing, parts.general)
        mixing = fitted(problems, start.mixing, fit_linear(problems, belief, floor=parts.least, steps=_STEPS))
        if mixing.mean[parts.remembering].any() and not parts.remembering.all():
            stored_mixing = fit_linear(problems, belief, floor=parts.least, zeros=parts.remembering, steps=_STEPS)
    found = start._replace(mixing=mixing)
    if is_labelled:
        floor = np.array([_LEAST_SHARPNESS, *[-np.inf] * len(CONTEXT)])
        problems = [_calibration_problem(scorer, found.blend, held_out) for held_out in sets]
        weights = fit_linear(problems, start.calibration, floor=floor, steps=_STEPS)
        found = found._replace(calibration=fitted(problems, start.calibration, weights))
    return replace(found.blend, stored_mixing=stored_mixing), found


def _general_alone(vague: Prior, general: Mask) -> Prior:
    """The belief that the `general` parts suffice, or the `vague` one if there are none."""
    if not general.any():
        return vague
    return Prior(general.astype(float), vague.precision * (_GENERAL_PRECISION / _MIXING_PRECISION))


def _vague_prior(scorer: BlendScorer, parts: Parts, sets: Sequence[Validation], is_labelled: bool) -> BlendPrior:
    """Each part counts once, and an answer's odds are its share of the softmax; or for labelled pairs, its own.

    A part whose scores span far more or less than logits do is first brought to their range.
    """
    count = len(parts.least)
    plain_sum = Blend.plain_sum(count)
    spans = []
    for held_out in () if parts.general.all() else sets:
        probes = Queries.of(np.unique(held_out.pairs[:, 0])[:_PROBES], held_out.edge_type)
        spans += [np.ptp(scored.parts, axis=1) for scored in scorer(held_out.graph, probes, plain_sum)]
    span = np.max(spans, axis=0) if spans else np.zeros(count)
    unit = np.divide(span.clip(*_LOGIT_RANGE), span, out=np.ones(count), where=(span > 0) & ~parts.general)
    by_competition = 0 if is_labelled else -1
    calibration = Prior(np.array([1.0, 0, by_competition, 0, 0]), np.array(_CALIBRATION_PRECISION))
    return BlendPrior(Prior(unit, _MIXING_PRECISION / unit**2), calibration)


def _ranking_problem(scorer: BlendScorer, blend: Blend, held_out: Validation) -> Problem:
    """Each fact should outrank its query's other new answers."""
    graph = held_out.graph
    facts = at_most(held_out.pairs, held_out.budget, held_out.rng)
    groups: list[Floats] = [np.empty((0, len(blend.mixing)))]
    log_weights = [np.empty(0)]
    for scored, rows in _score_pairs(scorer, blend, held_out, facts):
        negatives, stands_for = _negatives(scored, held_out)
        # An answer without an edge can be found by no weights, and would only flatten them.
        answers = facts[rows, 1]
        for answer_parts in scored.parts_of(answers[graph.degree[answers] > 0]).T:
            groups.append(np.vstack([answer_parts, scored.parts[:, negatives].T]))
            log_weights.append(np.append(0, np.log(stands_for)))
    starts = np.cumsum([len(group) for group in groups])[:-1]
    loss = partial(softmax_loss, starts, np.concatenate(log_weights))
    return Problem(np.concatenate(groups), loss(held_out.power), len(starts), convex_loss=loss())


def _negatives(scored: Scored, held_out: Validation) -> tuple[Ints, Floats]:
    """The positions of the best false candidates and of a sample of the rest, and how many each stands for."""
    true = held_out.pairs[held_out.pairs[:, 0] == scored.query.entity, 1]
    stands_for = scored.candidates.stands_for.copy()
    stands_for[places(scored.entities, true)] = 0
    false = np.flatnonzero(stands_for > 0)
    best = highest(scored.mixed[false], _NEGATIVES)
    rest = np.delete(false, best)
    sample = at_most(rest, _NEGATIVES, held_out.rng)
    stands_for[sample] *= stands_for[rest].sum() / max(stands_for[sample].sum(), 1)
    negatives = np.concatenate([false[best], sample])
    return negatives, stands_for[negatives]


def _pairs_problem(scorer: BlendScorer, blend: Blend, held_out: Validation) -> Problem:
    """True pairs should score above false ones."""
    labels = np.asarray(held_out.labels)
    features = np.zeros((len(labels), len(blend.mixing)))
    if labels.all() or not labels.any():
        return Problem(features[:0], logistic_loss(labels[:0]), 0)
    for scored, rows in _score_pairs(scorer, blend, held_out, held_out.pairs):
        features[rows] = scored.parts_of(held_out.pairs[rows, 1]).T
    return Problem(features, logistic_loss(labels, offset=True), int(labels.sum()))


def _calibration_problem(scorer: BlendScorer, blend: Blend, held_out: Validation) -> Problem:
    """The log-odds should be those of the labels."""
    labels = np.asarray(held_out.labels)
    features = np.zeros((len(labels), 1 + len(CONTEXT)))
    for scored, rows in _score_pairs(scorer, blend, held_out, held_out.pairs):
        features[rows, 0] = scored.mixed_of(held_out.pairs[rows, 1])
        features[rows, 1:] = scored.context
    return Problem(features, logistic_loss(labels), int(labels.sum()))


def _score_pairs(scorer: BlendScorer, blend: Blend, held_out: Validation, pairs: Ints) -> Iterator[tuple[Scored, Ints]]:
    """Each query of `pairs` `[N, 2]`, scored, with the positions of its pairs."""
    queries, positions = group_pairs(held_out.graph, held_out.edge_type, pairs)
    return zip(scorer(held_out.graph, queries, blend), positions, strict=True)
