"""Relation MRR: how high a held-out fact's relation ranks among all that could join its head to its tail."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from kgpath.evaluation.ranks import Ranks
from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import group_pairs
from kgpath.numerics.arrays import Floats, Ints, Mask, among, at_most
from kgpath.probability.calibrated import Calibrated
from kgpath.probability.relations import ASKED, fit_of_pairs

SAMPLE = 300

_ASKED_FIRST = 1e4
"""Added to the log-odds of a relation that was asked, which puts it before those that fit too badly to be."""


def relation_mrr(
    data: Dataset, split: Literal["test", "valid"], models: Mapping[int, Calibrated], sample: int = SAMPLE
) -> dict[str, float]:
    """By row. The pair's other true relations are passed over, and a relation without a model comes last."""
    facts = getattr(data, split)
    facts = at_most(
        facts[np.isin(facts[:, 1], list(models)) | (data.protocol == "standard")], sample, np.random.default_rng(0)
    )
    if len(models) < 2 or not len(facts):
        return {}
    graph, count = data.shared_evidence(split), len(data.relations)
    true, (edge_type, pair) = np.zeros((len(facts), count), bool), graph.between(facts[:, ::2])
    true[pair[edge_type % 2 == 0], edge_type[edge_type % 2 == 0] >> 1] = True
    held_out = data.held_out_facts if split == "test" else data.valid
    for head, relation, tail in held_out[among(held_out[:, ::2], facts[:, ::2])]:
        true[(facts[:, ::2] == (head, tail)).all(1), relation] = True
    scores = {
        "reasoner": _scores(graph, models, facts[:, ::2], ~true | (np.arange(count) == facts[:, 1:2])),
        "popularity": np.tile(graph.census.edges[::2], (len(facts), 1)).astype(float),
        "chance": np.zeros(true.shape),
    }

    def mrr(table: Floats) -> float:
        each = zip(table, facts[:, 1:2], true, strict=True)
        return float(
            Ranks.joined([Ranks.filtered(row, own, np.flatnonzero(too)) for row, own, too in each]).reciprocal().mean()
        )

    return {row: mrr(table) for row, table in scores.items()}


def _scores(graph: KnowledgeGraph, models: Mapping[int, Calibrated], pairs: Ints, is_open: Mask) -> Floats:
    """`[pairs, relations]`. Of those that are open for a pair, the few that fit it best are asked."""
    scores = np.full(is_open.shape, -_ASKED_FIRST)
    for relation, model in models.items():
        scores[:, relation] = fit_of_pairs(graph, model.gaps, pairs).clip(-_ASKED_FIRST / 2)
    best = np.argsort(-np.where(is_open, scores, -np.inf), axis=1, kind="stable")[:, :ASKED]
    for relation, model in models.items():
        rows = np.flatnonzero((best == relation).any(1))
        queries, positions = group_pairs(graph, 2 * relation, pairs[rows])
        for rated, own in zip(model.rate_each(graph, queries), positions, strict=True):
            scores[rows[own], relation] = _ASKED_FIRST + rated.log_odds(pairs[rows[own], 1])
    return scores
