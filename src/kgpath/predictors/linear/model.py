"""The linear reasoner's weights for one edge type."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Query
from kgpath.predictors.linear.evidence import PLACES, TOP, EvidenceSearch, Terms
from kgpath.predictors.linear.popularity import FEATURES
from kgpath.predictors.linear.rules import PathRules
from kgpath.support.arrays import Floats, Ints, at_most
from kgpath.support.stored import Arrays

PARTS = ("paths", "rules", "popularity")

COMMON_WEIGHTS = len(FEATURES) + 2 * PLACES
"""Those that mean the same for every relation. They come first."""

_COUNTED_ENTITIES = 1000


@dataclass(frozen=True, eq=False)
class LinearModel:
    """It names no entity, so it applies to any graph with the same relations.

    Attributes:
        weights: One for each of the popularity `FEATURES`, and then two for each slot of `Terms`.
    """

    rules: PathRules
    weights: Floats

    @property
    def slot_weights(self) -> Floats:
        """`[slots, 2]`."""
        return self.weights[len(FEATURES) :].reshape(-1, 2)

    def steered(self, graph: KnowledgeGraph, edge_type: int, budget: int) -> "LinearModel":
        """With the paths that the graph's steering allows. One that is new to it counts by its confidence alone."""
        kept = np.flatnonzero([graph.steering.allows(path, edge_type) for path in self.rules.paths])
        new = [path for path in graph.steering.followed(edge_type) if path not in self.rules.paths]
        entities = at_most(np.unique(graph.pairs(edge_type)[:, 0]), _COUNTED_ENTITIES, np.random.default_rng(0))
        rules = self.rules.take(kept).joined(PathRules.counted(graph, edge_type, new, entities, budget))
        by_path = self.slot_weights[PLACES + kept].ravel()
        return LinearModel(
            rules, np.concatenate([self.weights[:COMMON_WEIGHTS], by_path, np.zeros(2 * len(new), "f4")])
        )

    def score(self, search: EvidenceSearch, queries: list[Query], out: list[Floats]) -> None:
        """Fill each query's zeroed `[PARTS, entities]` array of `out`."""
        features, weights = search.popularity, self.weights[: len(FEATURES)]
        popularity = features.table @ weights
        # Measured from the average entity, so that the part reads as a bonus or a penalty.
        average = popularity[search.graph.connected].mean()
        popularity -= average
        for query, parts in zip(queries, out, strict=True):
            terms = search(query).terms
            _add_up(terms.entity, terms.slot, self.earned(terms), parts[0], parts[1])
            parts[2] = popularity
            special = np.array([query.entity, query.entity if query.hidden == NOTHING else query.hidden])
            parts[2, special] = features.features(query, special) @ weights - average

    def earned(self, terms: Terms) -> Floats:
        """What each term adds to its entity's score, `[M]`."""
        return _earned(terms.slot, terms.values, self.slot_weights)

    def to_arrays(self) -> Arrays:
        return {"weights": self.weights, **self.rules.to_arrays()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "LinearModel":
        return cls(PathRules.from_arrays(arrays), arrays["weights"])


@njit(cache=True, nogil=True)
def _earned(slot: Ints, values: np.ndarray, weights: np.ndarray) -> Floats:
    earned = np.empty(len(slot), np.float32)
    for i in range(len(slot)):
        earned[i] = weights[slot[i], 0] * values[i, 0] + weights[slot[i], 1] * values[i, 1]
    return earned


@njit(cache=True, nogil=True)
def _add_up(entity: Ints, slot: Ints, earned: np.ndarray, paths: np.ndarray, rules: np.ndarray) -> None:
    for i in range(len(entity)):
        if TOP <= slot[i] < PLACES:
            rules[entity[i]] += earned[i]
        else:
            paths[entity[i]] += earned[i]
