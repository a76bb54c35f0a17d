"""Explanations as the rows of a table of predictions."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from kgpath.answering.answers import Ranker, RatedAnswer
from kgpath.answering.explanation import Explanation
from kgpath.answering.listing import mirrors, twins
from kgpath.graph.companions import accompanied
from kgpath.graph.constraints.guard import Guard
from kgpath.graph.dataset import SPLITS
from kgpath.numerics.arrays import Ints, Mask, among
from kgpath.storage.stored_run import StoredRun


def explained_rows(run: StoredRun, answers: Sequence[RatedAnswer]) -> list[dict[str, Any]]:
    """The rows of answers to any queries, in their order."""
    rows = []
    for relation, group in groupby(answers, key=lambda answer: answer.query.edge_type >> 1):
        rows += prediction_rows(run, relation, Ranker.of(run, relation).explain(list(group)))
    return rows


def prediction_rows(run: StoredRun, relation: int, explanations: list[Explanation]) -> list[dict[str, Any]]:
    """The explanations of one relation as dicts, with their entities' keys and with four marks.

    `held_out` is a fact of the data that was not evidence, such as a test fact. `refuted` is known to be false.
    `mirror` says only what a stored fact says. `also` names the steps that are missing with it, as its mirror may be.
    """
    data = run.data
    _, graph = run.reasoner(relation)
    ends = [name for explanation in explanations for name in (explanation.head, explanation.tail)]
    pairs = np.array([data.entities.ids[name] for name in ends], np.int64).reshape(-1, 2)
    is_held_out = among(pairs, data.pairs(relation, "valid", "test", "withheld"))
    is_refuted = among(pairs, run.refuted(relation, SPLITS))
    is_mirror = mirrors(graph, relation, pairs)
    lacks_twin = _missing_with(run, relation, pairs)
    rows = []
    for row, (explanation, (head, tail)) in enumerate(zip(explanations, pairs.tolist(), strict=True)):
        marks = {
            "held_out": bool(is_held_out[row]) and not explanation.known,
            "mirror": bool(is_mirror[row]),
            "refuted": bool(is_refuted[row]),
            "also": [name for name, lacks in lacks_twin.items() if lacks[row] and head != tail],
        }
        ids = {"head_id": data.entities.keys[head], "tail_id": data.entities.keys[tail]}
        rows.append(explanation.to_dict() | ids | marks)
    return rows


def _missing_with(run: StoredRun, relation: int, pairs: Ints) -> dict[str, Mask]:
    """The steps that go with the relation, by habit or by declaration, each with the pairs `[N, 2]` that lack it."""
    _, graph = run.reasoner(relation)
    guard = Guard.of(run.data, graph)
    going_with = {}
    for twin in twins(run, relation):
        going_with[twin] = ~guard.forbids(twin >> 1, pairs[:, ::-1] if twin & 1 else pairs)
    for edge_type, is_brought in guard.brought(relation, pairs).items():
        if edge_type != 2 * relation:
            going_with[edge_type] = going_with.get(edge_type, False) | is_brought
    return {graph.step_name(twin): goes & ~accompanied(graph, pairs, (twin,)) for twin, goes in going_with.items()}
