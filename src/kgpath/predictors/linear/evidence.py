"""Everything in the graph that speaks for the candidate answers of a query, as the terms of a linear model."""

from typing import NamedTuple

import numpy as np
from numba import njit

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.path_search import PathSearch
from kgpath.graph.queries import NOTHING, Query
from kgpath.predictors.linear.named_rules import Firings, NamedRules
from kgpath.predictors.linear.popularity import popularity_features
from kgpath.predictors.linear.rules import PathRules, confidence
from kgpath.predictors.linear.settings import LinearSettings
from kgpath.support.arrays import Floats, Ints

KINDS = 3
"""Of rule: relation paths, shared features and shared answers."""

TOP = 3
"""How many of a candidate's most confident rules of each kind have weights for their place."""

PLACES = KINDS * TOP


class Terms(NamedTuple):
    """M terms. Each adds `weights[slot] . values` to its entity's score, whether to fit, to rank or to explain.

    There is one for each path that reaches an entity, with the values 1 and the root of the walk's probability.
    And there is one for each of an entity's `TOP` most confident rules of each kind, with the fourth root of
    the confidence, which stands in for a log that is 0 at 0, and the confidence itself.

    Attributes:
        entity: `[M]`.
        slot: `TOP * kind + place` for a rule's place, and `PLACES + path` for a path, `[M]`.
        values: `[M, 2]`.
        source: The path, or the position among the firings of the rule's kind, `[M]`.
    """

    entity: np.ndarray
    slot: np.ndarray
    values: Floats
    source: np.ndarray


class Evidence(NamedTuple):
    """A query's terms, and the firings of the two kinds of named rule. Valid until the next query is searched."""

    terms: Terms
    named: tuple[Firings, Firings]


class EvidenceSearch:
    """Finds the evidence for queries of one edge type. It holds scratch memory, so each batch makes its own."""

    def __init__(self, graph: KnowledgeGraph, edge_type: int, rules: PathRules, settings: LinearSettings) -> None:
        self.graph, self.edge_type, self.rules, self.settings = graph, edge_type, rules, settings
        self.paths = PathSearch(graph, rules.paths, settings.step_budget)
        self.popularity = popularity_features(graph, edge_type, settings.kind_floor)
        # A rule that names an entity stands for a walk through a peer, and on along the relation itself.
        barred = graph.steering.through or graph.steering.follow or edge_type >> 1 in graph.steering.avoid
        self._named = (
            None if "named_rules" in settings.without or barred else NamedRules(graph.walkable, edge_type, settings)
        )
        self._confidence = confidence(rules.correct, rules.predicted, settings.unseen)
        size = graph.num_entities
        self._row, self._candidates = np.zeros((2, size), np.int64)
        self._best, self._source = np.empty((size, PLACES), np.float32), np.empty((size, PLACES), np.int64)
        self._terms = _room_for(0)

    def __call__(self, query: Query) -> Evidence:
        reached, rules, unseen = self.paths.follow(query), self.rules, self.settings.unseen
        path_confidence = self._confidence
        if query.hidden != NOTHING:
            # The hidden fact was counted among the rules' successes, and must not vouch for itself.
            own = np.bincount(reached.path[reached.entity == query.hidden], minlength=len(path_confidence))
            path_confidence = confidence((rules.correct - own).clip(0), rules.predicted - own, unseen)
        none = Firings(*np.empty((5, 0), np.int64))
        named = (self._named.by_feature(query), self._named.by_answer(query)) if self._named else (none, none)

        offers = [(reached.entity, path_confidence[reached.path])]
        offers += [(firings.entity, confidence(firings.correct, firings.predicted, unseen)) for firings in named]
        count, best = 0, (self._best, self._source)
        for kind, (entities, confidences) in enumerate(offers):
            count = _keep_best(entities, confidences, kind, count, self._row, self._candidates, *best)
        if (needed := len(reached.path) + PLACES * count) > len(self._terms.slot):
            self._terms = _room_for(2 * needed)
        size = _write_terms(reached.entity, reached.path, reached.chance, self._candidates[:count], *best, self._terms)
        return Evidence(Terms._make(column[:size] for column in self._terms), named)


def _room_for(size: int) -> Terms:
    entity, slot, source = np.empty((3, size), np.int32)
    return Terms(entity, slot, np.empty((size, 2), np.float32), source)


@njit(cache=True, nogil=True)
def _keep_best(
    entities: Ints,
    confidences: np.ndarray,
    kind: int,
    count: int,
    rows: Ints,
    candidates: Ints,
    best: np.ndarray,
    source: Ints,
) -> int:
    """Insert each offer into its candidate's sorted best, adding candidates after the first `count`."""
    for i in range(len(entities)):
        entity, offer = entities[i], confidences[i]
        row = rows[entity]
        if row >= count or candidates[row] != entity:
            row = rows[entity] = count
            candidates[row] = entity
            count += 1
            for slot in range(PLACES):
                best[row, slot] = 0
        slot = TOP * kind + TOP - 1
        if offer > best[row, slot]:
            while slot > TOP * kind and offer > best[row, slot - 1]:
                best[row, slot], source[row, slot] = best[row, slot - 1], source[row, slot - 1]
                slot -= 1
            best[row, slot], source[row, slot] = offer, i
    return count


@njit(cache=True, nogil=True)
def _write_terms(
    reached: Ints,
    path: Ints,
    chance: np.ndarray,
    candidates: Ints,
    best: np.ndarray,
    best_source: Ints,
    terms: Terms,
) -> int:
    """Fill `terms`, and return how many there are."""
    (entity, slot, values, source), size = terms, len(reached)
    for i in range(size):
        entity[i], slot[i], source[i] = reached[i], PLACES + path[i], path[i]
        values[i, 0], values[i, 1] = 1, chance[i]
    for row in range(len(candidates)):
        for place in range(PLACES):
            value, offer = best[row, place], best_source[row, place]
            if value > 0:
                entity[size], slot[size] = candidates[row], place
                source[size] = path[offer] if place < TOP else offer
                values[size, 0], values[size, 1] = np.sqrt(np.sqrt(value)), value
                size += 1
    return size
