"""Everything in the graph that speaks for the candidate answers of a query, as the terms of a linear model."""

from functools import partial
from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.path_search import PathSearch, Reached
from kgpath.graph.queries import NOTHING, Query
from kgpath.members.linear.named_rules import NO_FIRINGS, Firings, NamedRules
from kgpath.members.linear.popularity import popularity_features
from kgpath.members.linear.rules import PathRules, confidence
from kgpath.members.linear.settings import LinearSettings
from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.numerics.kernels import kernel, recalled, reused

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
    """What one query's search found. It is valid until this thread's next search.

    Attributes:
        named: The firings of the two kinds of named rule.
        candidates: The entities that have a term.
        confidence: Of each one's best rules, by slot, `[candidates, PLACES]`.
        row: An entity's place among them, `[entities]`. It means nothing for one that is not there.
    """

    terms: Terms
    named: tuple[Firings, Firings]
    candidates: np.ndarray
    confidence: np.ndarray
    row: np.ndarray

    def terms_of(self, entities: Ints) -> Terms:
        """Those of some entities, in their own memory."""
        is_wanted, found = reused(_no_entities, len(self.row)), np.empty(len(self.terms.entity) + 1, np.int32)
        is_wanted[entities] = True
        found = found[: _select(self.terms.entity, is_wanted, found)]
        is_wanted[entities] = False
        return Terms._make(column.take(found, axis=0) for column in self.terms)


def _no_entities(entities: int) -> Mask:
    return np.zeros(entities, bool)


class _Leaders(NamedTuple):
    """Each candidate's most confident rules of each kind, `[candidates, PLACES]`, and where they were offered."""

    candidates: np.ndarray
    row: np.ndarray
    confidence: np.ndarray
    offer: np.ndarray


class _Scratch:
    def __init__(self, entities: int) -> None:
        best = (np.empty((entities, PLACES), kind) for kind in (np.float32, np.int32))
        self.leaders = _Leaders(*np.zeros((2, entities), np.int32), *best)
        self.make_room(1 << 16)

    def make_room(self, size: int) -> None:
        entity, slot, source = np.empty((3, size), np.int32)
        self.terms = Terms(entity, slot, np.empty((size, 2), np.float32), source)


class EvidenceSearch:
    """Finds the evidence for queries of one edge type."""

    def __init__(self, graph: KnowledgeGraph, edge_type: int, rules: PathRules, settings: LinearSettings) -> None:
        self.graph, self.edge_type, self.rules, self.settings = graph, edge_type, rules, settings
        self.paths = PathSearch(graph, rules.paths, *settings.step_limits(graph))
        self.popularity = popularity_features(graph, edge_type, settings.kind_floor, settings.shortlists(graph))
        # A rule that names an entity stands for a walk through a peer, and on along the relation itself.
        barred = graph.steering.through or graph.steering.follow or edge_type >> 1 in graph.steering.avoid
        self._named = (
            None if "named_rules" in settings.without or barred else NamedRules(graph.walkable, edge_type, settings)
        )
        self._confidence = confidence(rules.correct, rules.predicted, settings.unseen)

    def __call__(self, query: Query) -> Evidence:
        return recalled("evidence", partial(self._search, query), self.rules, self.graph, query)

    def _search(self, query: Query) -> Evidence:
        reached, rules, unseen = self.paths.follow(query), self.rules, self.settings.unseen
        path_confidence = self._confidence
        if query.hidden != NOTHING:
            # The hidden fact was counted among the rules' successes, and must not vouch for itself.
            own = np.bincount(reached.path[reached.entity == query.hidden], minlength=len(path_confidence))
            path_confidence = confidence(np.maximum(rules.correct - own, 0), rules.predicted - own, unseen)
        named = (self._named.by_feature(query), self._named.by_answer(query)) if self._named else (NO_FIRINGS,) * 2

        offers = [(reached.entity, path_confidence.take(reached.path))]
        offers += [(firings.entity, confidence(firings.correct, firings.predicted, unseen)) for firings in named]
        scratch, count = reused(_Scratch, self.graph.num_entities), 0
        for kind, (entities, confidences) in enumerate(offers):
            count = _keep_best(entities, confidences, kind, count, scratch.leaders)
        if (needed := len(reached.path) + PLACES * count) > len(scratch.terms.slot):
            scratch.make_room(2 * needed)
        size = _write_terms(reached, scratch.leaders, count, scratch.terms)
        terms = Terms._make(column[:size] for column in scratch.terms)
        candidates, row, best, _ = scratch.leaders
        return Evidence(terms, named, candidates[:count], best[:count], row)


@kernel
def _keep_best(entities: np.ndarray, confidences: np.ndarray, kind: int, count: int, leaders: _Leaders) -> int:
    """Insert each offer into its candidate's sorted best, adding candidates after the first `count`."""
    candidates, rows, best, source = leaders
    for i in range(len(entities)):
        entity, offer = np.uint32(entities[i]), confidences[i]
        row = np.uint32(rows[entity])
        if row >= count or candidates[row] != entity:
            rows[entity] = row = np.uint32(count)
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


@kernel
def _write_terms(reached: Reached, leaders: _Leaders, count: int, terms: Terms) -> int:
    """Fill `terms`, and return how many there are."""
    (entity, slot, values, source), size = terms, len(reached.entity)
    for i in range(size):
        entity[i], slot[i], source[i] = reached.entity[i], PLACES + reached.path[i], reached.path[i]
        values[i, 0], values[i, 1] = 1, reached.chance[i]
    for row in range(count):
        for place in range(PLACES):
            value, offer = leaders.confidence[row, place], leaders.offer[row, place]
            if value > 0:
                entity[size], slot[size] = leaders.candidates[row], place
                source[size] = reached.path[offer] if place < TOP else offer
                values[size, 0], values[size, 1] = np.sqrt(np.sqrt(value)), value
                size += 1
    return size


@kernel
def _select(entities: np.ndarray, is_wanted: np.ndarray, found: np.ndarray) -> int:
    count = 0
    for i in range(len(entities)):
        found[count] = i
        count += is_wanted[np.uint32(entities[i])]
    return count
