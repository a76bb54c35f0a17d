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
from kgpath.support.arrays import among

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
    in_data, refuted = (among(pairs, rows).tolist() for rows in (data.known(relation), run.refuted(relation, SPLITS)))
    return [
        one.to_dict()
        | {"head_id": data.entities.keys[head], "tail_id": data.entities.keys[tail], "held_out": true and not one.known}
        | {"mirror": is_mirror(graph, head, relation, tail), "refuted": false}
        for one, (head, tail), true, false in zip(explanations, pairs.tolist(), in_data, refuted, strict=True)
    ]


def is_mirror(graph: KnowledgeGraph, head: int, relation: int, tail: int) -> bool:
    between = graph.edge_types_between(head, tail).tolist()
    return head != tail and any(step & 1 and _restates(graph, step, 2 * relation) for step in between)


@per_graph
def _restates(graph: KnowledgeGraph, step: int, edge_type: int) -> bool:
    return step == edge_type ^ 1 or among(graph.pairs(step), graph.pairs(edge_type)).mean() >= _INVERSE_SHARE
