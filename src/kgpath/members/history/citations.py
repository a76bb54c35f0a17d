"""The dated walks behind the part `paths` of a forecast."""

from itertools import pairwise

import numpy as np

from kgpath.graph.decayed_counts import CHANNELS, DecayedCounts
from kgpath.graph.past import asked_type
from kgpath.members.history.evidence import Witness
from kgpath.members.interface import Citation
from kgpath.numerics.arrays import highest

_CITED = 5
"""For each answer. A round number, which changes no score."""

_WALK_WORTH = 0.3
"""A walk's chance counts that much beside a rule's confidence when they share the part. It changes no score."""


def strongest_walks(witness: Witness, entity: int, edge_type: int, answer: int, total: float) -> list[Citation]:
    """They share the `total` by their strength. Walks of three steps are cited only where there is no shorter one."""
    past = witness.past
    confidences = witness.of_type(edge_type)[0]
    rows, _ = past.between(np.array([[entity, answer]]))
    walks = []
    for row in rows.tolist():
        body = int(past.edges[row, 1])
        if body != edge_type:
            strength = float(past.weights[:, row] @ confidences[:, body]) / CHANNELS
            walks.append(Citation([entity, answer], (asked_type(body),), strength, "paths"))
    if entity != answer:
        walks += _two_steps(past, entity, answer)
    walks = walks or _three_steps(past, entity, answer)
    walks = sorted(walks, key=lambda walk: -walk.weight)[:_CITED]
    unit = total / (sum(walk.weight for walk in walks) or 1)
    return [walk._replace(weight=walk.weight * unit) for walk in walks]


def _two_steps(past: DecayedCounts, entity: int, answer: int) -> list[Citation]:
    _, lasting = past.steps
    chances = lasting[[entity]].toarray()[0] * lasting[:, [answer]].toarray()[:, 0]
    middles = [middle for middle in highest(chances, _CITED).tolist() if chances[middle]]
    return [_walk(past, [entity, middle, answer], chances[middle]) for middle in middles]


def _three_steps(past: DecayedCounts, entity: int, answer: int) -> list[Citation]:
    _, lasting = past.steps
    chances = (lasting * lasting[[entity]].T * lasting[:, [answer]].T).tocoo()
    best = highest(chances.data, _CITED)
    best = best[chances.data[best] > 0]
    return [_walk(past, [entity, int(chances.row[at]), int(chances.col[at]), answer], chances.data[at]) for at in best]


def _walk(past: DecayedCounts, entities: list[int], chance: float) -> Citation:
    """Each step is along the pair's fact that has the most weight."""
    steps = []
    for pair in pairwise(entities):
        rows, _ = past.between(np.array([pair]))
        heaviest = rows[past.weights[:, rows].sum(0).argmax()]
        steps.append(asked_type(int(past.edges[heaviest, 1])))
    return Citation(entities, tuple(steps), _WALK_WORTH * float(chance), "paths")
