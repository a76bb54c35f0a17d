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
"""How many of a candidate's most confident rules of each kind have weights for their place. Not tuned."""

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

    def take(self, rows: np.ndarray) -> "Terms":
        return Terms._make(column.take(rows, axis=0) for column in self)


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
        is_wanted = reused(_no_entities, len(self.row))
        found = np.empty(len(self.terms.entity) + 1, np.int32)
        is_wanted[entities] = True
        count = _select(self.terms.entity, is_wanted, found)
        is_wanted[entities] = False
        return self.terms.take(found[:count])


def _no_entities(entities: int) -> Mask:
    return np.zeros(entities, bool)


class _Leaders(NamedTuple):
    """Each candidate's most confident rules of each kind, `[candidates, PLACES]`, and where they were offered."""

    candidates: np.ndarray
    row: np.ndarray
    confidence: np.ndarray
    offer: np.ndarray


class _EvidenceMemory:
    """What a thread's searches write to."""

    def __init__(self, entities: int) -> None:
        self.leaders = _Leaders(
            candidates=np.zeros(entities, np.int32),
            row=np.zeros(entities, np.int32),
            confidence=np.empty((entities, PLACES), np.float32),
            offer=np.empty((entities, PLACES), np.int32),
        )
        self.make_room(1 << 16)

    def make_room(self, size: int) -> None:
        entity, slot, source = np.empty((3, size), np.int32)
        self.terms = Terms(entity, slot, np.empty((size, 2), np.float32), source)


class EvidenceSearch:
    """Finds the evidence for queries of one edge type."""

    def __init__(self, graph: KnowledgeGraph, edge_type: int, rules: PathRules, settings: LinearSettings) -> None:
        self.graph = graph
        self.edge_type = edge_type
        self.rules = rules
        self.settings = settings
        self.paths = PathSearch(graph, rules.paths, *settings.step_limits(graph))
        self.popularity = popularity_features(graph, edge_type, settings.kind_floor, settings.shortlists(graph))
        self._confidence = confidence(rules.correct, rules.predicted, settings.unseen)
        # A rule that names an entity stands for a walk through a peer, and on along the relation itself.
        barred = graph.steering.through or graph.steering.follow or edge_type >> 1 in graph.steering.avoid
        is_off = barred or "named_rules" in settings.without
        self._named = None if is_off else NamedRules(graph.walkable, edge_type, settings)

    def __call__(self, query: Query) -> Evidence:
        return recalled("evidence", partial(self._search, query), self.rules, self.graph, query)

    def _search(self, query: Query) -> Evidence:
        reached = self.paths.follow(query)
        named = (NO_FIRINGS, NO_FIRINGS)
        if self._named:
            named = (self._named.by_feature(query), self._named.by_answer(query))
        offers = [(reached.entity, self._path_confidence(query, reached).take(reached.path))]
        for firings in named:
            offers.append((firings.entity, confidence(firings.correct, firings.predicted, self.settings.unseen)))

        memory = reused(_EvidenceMemory, self.graph.num_entities)
        leaders = memory.leaders
        count = 0
        for kind, (entities, confidences) in enumerate(offers):
            count = _keep_best(entities, confidences, kind, count, leaders)
        most_terms = len(reached.path) + PLACES * count
        if most_terms > len(memory.terms.slot):
            memory.make_room(2 * most_terms)
        size = _write_terms(reached, leaders, count, memory.terms)
        terms = Terms._make(column[:size] for column in memory.terms)
        return Evidence(terms, named, leaders.candidates[:count], leaders.confidence[:count], leaders.row)

    def _path_confidence(self, query: Query, reached: Reached) -> Floats:
        """`[paths]`. A hidden fact was counted among the paths' successes, and must not vouch for itself."""
        if query.hidden == NOTHING:
            return self._confidence
        hits = np.bincount(reached.path[reached.entity == query.hidden], minlength=len(self._confidence))
        return confidence(np.maximum(self.rules.correct - hits, 0), self.rules.predicted - hits, self.settings.unseen)


@kernel
def _keep_best(entities: np.ndarray, confidences: np.ndarray, kind: int, count: int, leaders: _Leaders) -> int:
    """Insert each offer into its candidate's sorted best, adding candidates after the first `count`. Returns all."""
    candidates, rows, best, source = leaders
    for i in range(len(entities)):
        entity = np.uint32(entities[i])
        offer = confidences[i]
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
                best[row, slot] = best[row, slot - 1]
                source[row, slot] = source[row, slot - 1]
                slot -= 1
            best[row, slot] = offer
            source[row, slot] = i
    return count


@kernel
def _write_terms(reached: Reached, leaders: _Leaders, count: int, terms: Terms) -> int:
    """Fill `terms`, and return how many there are."""
    entity, slot, values, source = terms
    size = len(reached.entity)
    for i in range(size):
        entity[i] = reached.entity[i]
        slot[i] = PLACES + reached.path[i]
        source[i] = reached.path[i]
        values[i, 0] = 1
        values[i, 1] = reached.chance[i]
    for row in range(count):
        for place in range(PLACES):
            value = leaders.confidence[row, place]
            if value > 0:
                offer = leaders.offer[row, place]
                entity[size] = leaders.candidates[row]
                slot[size] = place
                source[size] = reached.path[offer] if place < TOP else offer
                values[size, 0] = np.sqrt(np.sqrt(value))
                values[size, 1] = value
                size += 1
    return size


@kernel
def _select(entities: np.ndarray, is_wanted: np.ndarray, found: np.ndarray) -> int:
    """Write the positions of the wanted `entities` to `found`, without a branch, and return how many there are."""
    count = 0
    for i in range(len(entities)):
        found[count] = i
        count += is_wanted[np.uint32(entities[i])]
    return count
