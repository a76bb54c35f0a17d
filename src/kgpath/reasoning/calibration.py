"""The part of a ranker that is fitted on validation facts: the mixing of its parts, and its probabilities.

Embeddings have seen the training facts, so their weight cannot be fitted on those. A relation with few
validation facts stays near the priors, which were chosen on the benchmarks' validation facts.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kgpath.data.task import Split
from kgpath.reasoning.losses import fit_linear, logistic_loss, softmax_loss
from kgpath.reasoning.pairs import group_pairs
from kgpath.reasoning.ranker import PARTS, Ranker, RankerModel, Scored
from kgpath.support.arrays import Floats, Ints, Mask, at_most, highest

MIXING = np.array([0.8, 0.8, 0.7, 1.3], np.float32)
_JUDGING_MIXING = np.array([1.0, 1.0, 1.0, 0.7], np.float32)
MIXING_PRECISION = np.array([40.0, 40.0, 40.0, 8.0])
SHORTLIST = 10
"""Probabilities are fitted to a query's first answers, since those are what a user sees."""

_QUERIES = 300
_RIVALS = 200


class Rows(NamedTuple):
    """M scored pairs whose truth is known.

    Attributes:
        parts: `[M, 4]`.
        context: `[M, 4]`.
        weight: How many pairs each stands for, `[M]`.
    """

    parts: Floats
    context: Floats
    scores: Floats
    labels: Mask
    weight: Floats


def validate_on_facts(ranker: Ranker, facts: Ints, rng: np.random.Generator) -> RankerModel:
    """Mix and calibrate for open queries, on held-out (entity, answer) pairs `[N, 2]`."""
    ranker.model = _mix_by_ranking(ranker, facts, rng)
    return _calibrate(ranker.model, shortlist_rows(ranker, facts, facts[:0], rng), np.array([1, 0, -1, -2, 0]))


def validate_on_labels(ranker: Ranker, split: Split, *, remix: bool) -> RankerModel:
    """Calibrate for judging pairs like the split's labelled ones; with `remix`, mix the parts for that first."""
    if remix:
        rows, ranker.model = _labelled_rows(ranker, split), replace(ranker.model, mixing=_JUDGING_MIXING)
        if rows.labels.any() and not rows.labels.all():
            loss = logistic_loss(rows.labels, offset=True)
            mixing = fit_linear(rows.parts, loss, _JUDGING_MIXING, MIXING_PRECISION, floor=np.zeros(len(PARTS)))
            ranker.model = replace(ranker.model, mixing=mixing)
    return _calibrate(ranker.model, _labelled_rows(ranker, split), np.array([1, 0, -0.5, 0, 0]))


def _mix_by_ranking(ranker: Ranker, facts: Ints, rng: np.random.Generator) -> RankerModel:
    """Weigh the parts so that each validation fact `[N, 2]` outranks its rivals."""
    facts = at_most(facts, _QUERIES, rng)
    queries, members = group_pairs(ranker.graph, ranker.model.edge_type, facts)
    connected = ranker.graph.degree > 0
    rows: list[Floats] = [np.empty((0, len(PARTS)))]
    log_weights = [np.empty(0)]
    for scored, own in zip(ranker.score(queries), members, strict=True):
        open_ = connected.copy()
        open_[scored.known] = open_[facts[own, 1]] = False
        rivals = np.flatnonzero(open_)
        # The leaders are all taken, and a sample stands for the rest.
        leaders = highest(scored.scores[rivals], _RIVALS)
        rest = np.delete(rivals, leaders)
        sample = at_most(rest, _RIVALS, rng)
        log_weight = np.repeat([0, np.log(max(len(rest), 1) / max(len(sample), 1))], [1 + len(leaders), len(sample)])
        for answer in facts[own, 1]:
            rows.append(scored.parts[:, np.concatenate([[answer], rivals[leaders], sample])].T)
            log_weights.append(log_weight)
    starts = np.cumsum([len(part) for part in rows])[:-1]
    loss = softmax_loss(starts, np.concatenate(log_weights))
    mixing = fit_linear(np.concatenate(rows), loss, ranker.model.mixing, MIXING_PRECISION, floor=np.zeros(len(PARTS)))
    return replace(ranker.model, mixing=mixing)


def _labelled_rows(ranker: Ranker, split: Split) -> Rows:
    pairs, labels = split.pairs, split.labels
    queries, members = group_pairs(ranker.graph, ranker.model.edge_type, pairs)
    scored = zip(ranker.score(queries), members, strict=True)
    return _joined([_rows(one, pairs[own, 1], labels[own], 1.0) for one, own in scored])


def shortlist_rows(ranker: Ranker, facts: Ints, known: Ints, rng: np.random.Generator) -> Rows:
    """The first new answers of entities with a known or held-out answer, true if among `facts` `[N, 2]`.

    Entities that lack nothing are in too, in their true proportion: users ask about those as well. Other
    `known` pairs are passed over.
    """
    lacking = np.unique(facts[:, 0])
    complete = np.setdiff1d(ranker.graph.pairs(ranker.model.edge_type)[:, 0], lacking) if len(facts) else lacking
    parts = []
    for group in (lacking, complete):
        sample = at_most(group, min(_QUERIES // 3, 10 + len(lacking)), rng)
        for scored in ranker.score([ranker.query(entity) for entity in sample]):
            entity, scores = scored.query.entity, np.where(ranker.graph.degree > 0, scored.scores, -np.inf)
            true = facts[facts[:, 0] == entity, 1]
            scores[scored.known] = scores[np.setdiff1d(known[known[:, 0] == entity, 1], true)] = -np.inf
            first = highest(scores, SHORTLIST)
            first = first[np.isfinite(scores[first])]
            parts.append(_rows(scored, first, np.isin(first, true), len(group) / len(sample)))
    return _joined(parts)


def _calibrate(model: RankerModel, rows: Rows, prior: Floats) -> RankerModel:
    """Fit the sharpness and the baseline, which turn the mixed parts into log-odds. `prior` is theirs, `[5]`."""
    features = np.column_stack([rows.parts @ model.mixing, rows.context])
    # Weights keep their proportions, but a sample must not count as more evidence than it is.
    weight = rows.weight / rows.weight.min(initial=np.inf)
    floor = np.array([0.1, *[-np.inf] * 4])
    precision = np.array([10.0, 0.2, 10.0, 0.5, 2.0])
    fitted = fit_linear(features, logistic_loss(rows.labels, weight), prior, precision, floor=floor, steps=200)
    return replace(model, sharpness=fitted[:1], baseline=fitted[1:])


def _rows(scored: Scored, entities: Ints, labels: Mask, weight: float) -> Rows:
    context = np.tile(scored.context, (len(entities), 1))
    return Rows(scored.parts[:, entities].T, context, scored.scores[entities], labels, np.full(len(entities), weight))


def _joined(parts: list[Rows]) -> Rows:
    none = Rows(np.empty((0, len(PARTS))), np.empty((0, 4)), np.empty(0), np.empty(0, bool), np.empty(0))
    return Rows(*map(np.concatenate, zip(none, *parts, strict=True)))
