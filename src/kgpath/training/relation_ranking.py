"""Relation MRR: how high a held-out fact's relation ranks among all that could join its head to its tail."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from kgpath.evaluation.ranks import Ranks
from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import group_pairs
from kgpath.numerics.arrays import Floats, Ints, Mask, among, at_most
from kgpath.probability.calibrated import CalibratedStack
from kgpath.probability.relations import RELATIONS_ASKED, pair_log_rates

RELATIONS_RANKED = 500
"""Of more relations, only the largest are ranked, and the others come last. A budget, not tuned."""

_ASKED_FIRST = 1e4
"""Added to the log-odds of a relation that was asked, which puts it before those that fit too badly to be."""


def relation_mrr(
    data: Dataset,
    split: Literal["test", "valid"],
    models: Mapping[int, CalibratedStack],
    relations: Sequence[int] = (),
    *,
    sample: int,
) -> dict[str, float]:
    """By row, on a `sample` of the held-out facts.

    The pair's other true relations are passed over, and a relation without a model comes last.
    Where kgpath made the split, the facts are those of the `relations`, by default the ones with a model.
    """
    facts = getattr(data, split)
    if data.protocol != "standard":
        facts = facts[np.isin(facts[:, 1], relations or list(models))]
    facts = at_most(facts, sample, np.random.default_rng(0))
    if len(models) < 2 or not len(facts):
        return {}
    graph = data.shared_evidence(split)
    pairs = facts[:, ::2]
    answers = facts[:, 1:2]
    is_true = _true_relations(graph, data.held_out_facts if split == "test" else data.valid, pairs)
    is_open = ~is_true | (np.arange(len(data.relations)) == answers)
    scores = {
        "reasoner": _scores(graph, models, pairs, is_open),
        "popularity": np.tile(graph.type_counts.edges[::2], (len(facts), 1)).astype(float),
        "chance": np.zeros(is_true.shape),
    }

    def mrr(table: Floats) -> float:
        ranks = [Ranks.filtered(table[row], answers[row], np.flatnonzero(is_true[row])) for row in range(len(facts))]
        return float(Ranks.joined(ranks).reciprocal().mean())

    return {row: mrr(table) for row, table in scores.items()}


def _true_relations(graph: KnowledgeGraph, held_out: Ints, pairs: Ints) -> Mask:
    """Which relations join each pair, in the graph or by a `held_out` fact, `[pairs, relations]`."""
    is_true = np.zeros((len(pairs), len(graph.relations)), bool)
    edge_type, pair = graph.between(pairs)
    forwards = edge_type % 2 == 0
    is_true[pair[forwards], edge_type[forwards] >> 1] = True
    for head, relation, tail in held_out[among(held_out[:, ::2], pairs)]:
        is_true[(pairs == (head, tail)).all(1), relation] = True
    return is_true


def _scores(graph: KnowledgeGraph, models: Mapping[int, CalibratedStack], pairs: Ints, is_open: Mask) -> Floats:
    """`[pairs, relations]`. Of those that are open for a pair, the few that fit it best are asked."""
    scores = np.full(is_open.shape, -_ASKED_FIRST)
    for relation, model in models.items():
        scores[:, relation] = pair_log_rates(graph, model.cardinality_models, pairs).clip(-_ASKED_FIRST / 2)
    best = np.argsort(-np.where(is_open, scores, -np.inf), axis=1, kind="stable")[:, :RELATIONS_ASKED]
    for relation, model in models.items():
        rows = np.flatnonzero((best == relation).any(1))
        queries, positions = group_pairs(graph, 2 * relation, pairs[rows])
        for rated, of_query in zip(model.rate_each(graph, queries), positions, strict=True):
            asked = rows[of_query]
            scores[asked, relation] = _ASKED_FIRST + rated.log_odds(pairs[asked, 1])
    return scores
