"""What the past says of one query's candidates, as numbers for the perceptron.

Each number is log(1 + scale * count). The scales are round numbers that bring a typical count near 1.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from kgpath.graph.decayed_counts import CHANNELS, EVER, LAST, SLOW, DecayedCounts, summed
from kgpath.members.history.rules import Confidences
from kgpath.numerics.arrays import Floats, Ints

_BY_COUNT = 10
_BY_RULE = 1000
_BY_WALK = 3000
_BY_ANSWER = 3

_NEGLIGIBLE = 1e-4

_WALKS = 3
"""Those of two recent steps, of any two, and of any three."""

WIDTHS = {"popularity": 2 * CHANNELS + 2, "recurrence": 2 * CHANNELS, "paths": 2 * CHANNELS + _WALKS}
"""How many numbers each part of the score has, in their order. The first is always 1, and the second marks a loop."""

CONTEXT = 2 * CHANNELS + 4

_TYPES_KEPT = 4
"""Queries mostly come sorted by edge type."""


class Evidence(NamedTuple):
    """For one query. Its P *partners* are the entities with which its own has had any fact.

    Attributes:
        context: Of the query itself: its own past, its entity's, and its edge type's, `[CONTEXT]`.
        popularity: Every entity's counts as an answer, and in any fact, `[entities, 2 CHANNELS]`.
        partners: Ascending, `[P]`.
        recurrence: The counts of the very fact, plain and times the confidence of a repeat, `[P, 2 CHANNELS]`.
        rules: The same for the pair's other facts, `[P, 2 CHANNELS]`.
        walks: The chance that a walk ends at each entity, `[_WALKS, entities]`.
    """

    entity: int
    context: Floats
    popularity: Floats
    partners: Ints
    recurrence: Floats
    rules: Floats
    walks: Floats

    def features(self, entities: Ints) -> list[Floats]:
        """Those of N entities for each of `WIDTHS`, `[N, width]`."""
        place = np.full(self.walks.shape[1], -1)
        place[self.partners] = np.arange(len(self.partners))
        rows = np.flatnonzero(place[entities] >= 0)
        partner = place[entities[rows]]

        popularity, recurrence, paths = (np.zeros((len(entities), width), np.float32) for width in WIDTHS.values())
        popularity[:, 0] = 1
        popularity[:, 1] = entities == self.entity
        popularity[:, 2:] = self.popularity.take(entities, axis=0)
        recurrence[rows] = self.recurrence[partner]
        paths[rows, :-_WALKS] = self.rules[partner]
        paths[:, -_WALKS:] = _logged(_BY_WALK * self.walks.take(entities, axis=1))
        return [popularity, recurrence, paths]


class Witness:
    """Gives the evidence of one period's queries."""

    def __init__(self, past: DecayedCounts, confidences: Confidences) -> None:
        self.past = past
        self._backwards = [steps.T.tocsr() for steps in past.steps]
        self.of_type = lru_cache(_TYPES_KEPT)(partial(_of_type, past, confidences, _logged(_BY_ANSWER * past.activity)))

    def evidence(self, entity: int, edge_type: int) -> Evidence:
        past = self.past
        confidences, popularity, type_context = self.of_type(edge_type)
        rows = past.of_head(entity)
        types = past.edges[rows, 1]
        partners, partner = np.unique(past.edges[rows, 2], return_inverse=True)
        weights = past.weights[:, rows]
        counts = np.vstack([_BY_COUNT * weights, _BY_RULE * weights * confidences[:, types]])
        is_own = types == edge_type
        recurrence = _logged(summed(partner[is_own], counts[:, is_own], len(partners)))
        rules = _logged(summed(partner[~is_own], counts[:, ~is_own], len(partners)))
        own_context = np.log1p([weights[:, is_own].sum(1), past.activity[:, entity]])
        context = np.append(own_context, type_context)
        return Evidence(entity, context, popularity, partners, recurrence, rules, self._walks(entity, partners))

    def _walks(self, entity: int, partners: Ints) -> Floats:
        """No walk ends at the query's entity, and none of three steps at a partner, since it could pass it twice."""
        first_steps = self.past.by_pair.of_head(entity)
        walks = np.zeros((_WALKS, self.past.num_entities))
        for chances, steps, backwards in zip(walks, self.past.steps, self._backwards, strict=False):
            chances[partners] = steps.data[first_steps]
            chances[:] = backwards @ chances
            chances[entity] = 0
        walks[2] = self._backwards[1] @ walks[1]
        walks[2, partners] = 0
        walks[2, entity] = 0
        return walks


def _of_type(
    past: DecayedCounts, rules: Confidences, activity: Floats, edge_type: int
) -> tuple[Floats, Floats, Floats]:
    """Its rules' confidences, the `popularity`, and the end of the `context`."""
    confidences = rules.of(edge_type, past.num_edge_types)
    answers = past.popularity(edge_type)
    popularity = np.hstack([_logged(_BY_ANSWER * answers), activity])
    repeats = np.log(confidences[[LAST, SLOW], edge_type])
    return confidences, popularity, np.array([*repeats, np.log1p(answers[EVER].sum()), edge_type & 1])


def _logged(counts: Floats) -> Floats:
    """log(1 + count) of `[K, N]`, as `[N, K]`. One that has all but decayed becomes 0, and so costs no work."""
    return np.log1p(np.where(counts > _NEGLIGIBLE, counts, 0).T, dtype=np.float32, order="C")
