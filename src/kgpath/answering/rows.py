"""Explanations as the rows of a table of predictions."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from kgpath.answering.answers import Answer, Ranker
from kgpath.answering.explanation import Explanation
from kgpath.data.dataset import SPLITS
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arrays import Ints, Mask, among

_SAMPLED_HEADS = 2000
_INVERSE_SHARE = 0.8
"""A relation is another's inverse if that many of its facts are the other's, turned round."""


def explained_rows(run: StoredRun, answers: Sequence[Answer]) -> list[dict[str, Any]]:
    """The rows of answers to any queries, in their order."""
    rows = []
    for relation, own in groupby(answers, key=lambda answer: answer.rated.scored.query.edge_type >> 1):
        rows += prediction_rows(run, relation, Ranker.of(run, relation).explain(list(own)))
    return rows


def prediction_rows(run: StoredRun, relation: int, explanations: list[Explanation]) -> list[dict[str, Any]]:
    """With three marks.

    `held_out` is a fact of the data that was not evidence, such as a test fact. `refuted` is known to be false.
    `mirror` says only what a stored fact says the other way round.
    """
    data, graph = run.data, run.reasoner(relation)[1]
    pairs = np.array([[data.entities.ids[end] for end in (one.head, one.tail)] for one in explanations], np.int64)
    pairs = pairs.reshape(-1, 2)
    marking = data.pairs(relation, "valid", "test", "withheld"), run.refuted(relation, SPLITS)
    in_data, refuted = (among(pairs, rows).tolist() for rows in marking)
    marks = zip(in_data, mirrors(graph, relation, pairs).tolist(), refuted, strict=True)
    return [
        one.to_dict()
        | {"head_id": data.entities.keys[head], "tail_id": data.entities.keys[tail], "held_out": true and not one.known}
        | {"mirror": mirror, "refuted": false}
        for one, (head, tail), (true, mirror, false) in zip(explanations, pairs.tolist(), marks, strict=True)
    ]


def mirrors(graph: KnowledgeGraph, relation: int, pairs: Ints) -> Mask:
    is_mirror = np.zeros(len(pairs), bool)
    for step, pair in zip(*(column.tolist() for column in graph.between(pairs)), strict=True):
        is_mirror[pair] |= bool(step & 1) and _restates(graph, step, 2 * relation)
    return is_mirror & (pairs[:, 0] != pairs[:, 1])


@per_graph
def _restates(graph: KnowledgeGraph, step: int, edge_type: int) -> bool:
    if step == edge_type ^ 1:
        return True
    tails, owner = graph.answers(heads := graph.heads_of(step, _SAMPLED_HEADS), step)
    return graph.has(np.column_stack([heads[owner], np.full(len(tails), edge_type), tails])).mean() >= _INVERSE_SHARE
