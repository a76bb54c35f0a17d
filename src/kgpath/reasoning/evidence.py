"""Everything in the graph that speaks for the candidate answers of a query."""

from typing import NamedTuple

import numpy as np
from numba import njit

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.reasoning.named_rules import Firings, NamedRules
from kgpath.reasoning.popularity import Popularity
from kgpath.reasoning.rules import PathRules, confidence
from kgpath.reasoning.search import PathSearch, Query, Reached
from kgpath.support.arrays import Floats, Ints

KINDS = 3
"""Of rule: relation paths, shared features and shared answers."""

TOP = 3
"""How many of a candidate's most confident rules of each kind have weights for their place."""

CURVES = 2


class Evidence(NamedTuple):
    """What supports the C candidates that any rule proposes. Valid until the next query is gathered.

    Attributes:
        named: The firings of the two kinds of named rule.
        candidates: `[C]`.
        best: The confidences of each candidate's best rules, falling, and 0 past the last, `[C, KINDS, TOP]`.
        entry: The position of each of those rules in `reached` or `named`, `[C, KINDS, TOP]`.
    """

    reached: Reached
    named: tuple[Firings, Firings]
    candidates: Ints
    best: Floats
    entry: Ints


def curves(best: Floats) -> Floats:
    """Confidences `[...]` as features `[..., CURVES]`. The fourth root stands in for a log that is 0 at 0."""
    return np.stack([np.sqrt(np.sqrt(best)), best], axis=-1)


class Gatherer:
    """Gathers the evidence for queries of one edge type. Each thread needs its own."""

    def __init__(self, graph: KnowledgeGraph, edge_type: int, rules: PathRules, budget: int, *, named: bool) -> None:
        self.graph, self.edge_type, self.rules = graph, edge_type, rules
        self.search = PathSearch(graph, rules.paths, budget)
        self.popularity = Popularity(graph, edge_type)
        self._named = NamedRules(graph, edge_type) if named else None
        self._confidence = confidence(rules.correct, rules.predicted)
        size = graph.num_entities
        self._row, self._candidates = np.zeros((2, size), np.int64)
        self._best, self._entry = (
            np.empty((size, KINDS, TOP), np.float32),
            np.empty((size, KINDS, TOP), np.int64),
        )

    def __call__(self, query: Query) -> Evidence:
        reached = self.search.follow(query)
        path_confidence = self._confidence
        if query.hidden >= 0:
            # The hidden fact was counted among the rules' successes, and must not vouch for itself.
            own = np.bincount(reached.path[reached.entity == query.hidden], minlength=len(path_confidence))
            path_confidence = confidence((self.rules.correct - own).clip(0), self.rules.predicted - own)
        none = Firings(*np.empty((5, 0), np.int64))
        named = (self._named.by_feature(query), self._named.by_answer(query)) if self._named else (none, none)

        offers = [(reached.entity, path_confidence[reached.path])]
        offers += [(firings.entity, confidence(firings.correct, firings.predicted)) for firings in named]
        count = 0
        for kind, (entities, confidences) in enumerate(offers):
            count = _keep_best(entities, confidences, kind, count, self._row, self._candidates, self._best, self._entry)
        return Evidence(reached, named, self._candidates[:count], self._best[:count], self._entry[:count])

    def rows(self, evidence: Evidence, entities: Ints) -> Ints:
        """Each entity's position among the evidence's candidates, or -1."""
        rows = self._row[entities]
        return np.where((rows < len(evidence.candidates)) & (self._candidates[rows] == entities), rows, -1)


@njit(cache=True, nogil=True)
def _keep_best(
    entities: Ints,
    confidences: np.ndarray,
    kind: int,
    count: int,
    rows: Ints,
    candidates: Ints,
    best: np.ndarray,
    entry: Ints,
) -> int:
    """Insert each offer into its candidate's sorted best, adding candidates after the first `count`."""
    for i in range(len(entities)):
        entity, offer = entities[i], confidences[i]
        row = rows[entity]
        if row >= count or candidates[row] != entity:
            row = rows[entity] = count
            candidates[row] = entity
            count += 1
            for k in range(KINDS):
                for place in range(TOP):
                    best[row, k, place] = 0
        place = TOP - 1
        if offer > best[row, kind, place]:
            while place > 0 and offer > best[row, kind, place - 1]:
                best[row, kind, place], entry[row, kind, place] = (
                    best[row, kind, place - 1],
                    entry[row, kind, place - 1],
                )
                place -= 1
            best[row, kind, place], entry[row, kind, place] = offer, i
    return count
