"""Explanations as the rows of a table of predictions."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from kgpath.answering.answers import Answer, Ranker
from kgpath.answering.explanation import Explanation
from kgpath.answering.listing import mirrors, twins
from kgpath.graph.companions import accompanied
from kgpath.graph.dataset import SPLITS
from kgpath.numerics.arrays import among
from kgpath.storage.stored_run import StoredRun


def explained_rows(run: StoredRun, answers: Sequence[Answer]) -> list[dict[str, Any]]:
    """The rows of answers to any queries, in their order."""
    rows = []
    for relation, own in groupby(answers, key=lambda answer: answer.rated.scored.query.edge_type >> 1):
        rows += prediction_rows(run, relation, Ranker.of(run, relation).explain(list(own)))
    return rows


def prediction_rows(run: StoredRun, relation: int, explanations: list[Explanation]) -> list[dict[str, Any]]:
    """With four marks.

    `held_out` is a fact of the data that was not evidence, such as a test fact. `refuted` is known to be false.
    `mirror` says only what a stored fact says. `also` names the steps that are missing with it, as its mirror may be.
    """
    data, graph = run.data, run.reasoner(relation)[1]
    pairs = np.array([[data.entities.ids[end] for end in (one.head, one.tail)] for one in explanations], np.int64)
    pairs = pairs.reshape(-1, 2)
    is_held_out = among(pairs, data.pairs(relation, "valid", "test", "withheld"))
    is_refuted = among(pairs, run.refuted(relation, SPLITS))
    is_mirror = mirrors(graph, relation, pairs)
    lacks_twin = {graph.step_name(twin): ~accompanied(graph, pairs, (twin,)) for twin in twins(run, relation)}
    rows = []
    for at, (explanation, (head, tail)) in enumerate(zip(explanations, pairs.tolist(), strict=True)):
        marks = {
            "held_out": bool(is_held_out[at]) and not explanation.known,
            "mirror": bool(is_mirror[at]),
            "refuted": bool(is_refuted[at]),
            "also": [name for name, lacks in lacks_twin.items() if lacks[at] and head != tail],
        }
        ids = {"head_id": data.entities.keys[head], "tail_id": data.entities.keys[tail]}
        rows.append(explanation.to_dict() | ids | marks)
    return rows
