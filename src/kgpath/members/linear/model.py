"""The linear reasoner's weights for one edge type."""

from dataclasses import dataclass, replace

import numpy as np

from kgpath.graph.candidates import CandidatePool, Proposal
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Query
from kgpath.members.linear.evidence import PLACES, TOP, Evidence, Terms
from kgpath.members.linear.popularity import FEATURES, PopularityPart
from kgpath.members.linear.rules import PathRules
from kgpath.numerics.arrays import Floats, Ints, at_most
from kgpath.numerics.kernels import kernel
from kgpath.support.stored import Arrays

PARTS = ("paths", "rules", "popularity")

COMMON_WEIGHTS = len(FEATURES) + 2 * PLACES
"""Those that mean the same for every relation. They come first."""

_COUNTED_ENTITIES = 1000
"""From which the predictions of a path that a user names are counted. Not tuned."""


@dataclass(frozen=True, eq=False)
class LinearModel:
    """It names no entity, so it applies to any graph with the same relations.

    Attributes:
        weights: One for each of the popularity `FEATURES`, and then two for each slot of `Terms`.
        intercept: What makes its score log-odds, if it is a classifier. A ranker's is measured from the average entity.
    """

    rules: PathRules
    weights: Floats
    intercept: float | None = None

    @property
    def popularity_weights(self) -> Floats:
        return self.weights[: len(FEATURES)]

    @property
    def slot_weights(self) -> Floats:
        """`[slots, 2]`."""
        return self.weights[len(FEATURES) :].reshape(-1, 2)

    def steered(self, graph: KnowledgeGraph, edge_type: int, limits: tuple[int, int]) -> "LinearModel":
        """With the paths that the graph's steering allows. One that is new to it counts by its confidence alone."""
        kept = np.flatnonzero([graph.steering.allows(path, edge_type) for path in self.rules.paths])
        new = [path for path in graph.steering.followed(edge_type) if path not in self.rules.paths]
        entities = at_most(graph.heads_of(edge_type), _COUNTED_ENTITIES, np.random.default_rng(0))
        rules = self.rules.take(kept).joined(PathRules.counted(graph, edge_type, new, entities, limits))
        kept_weights = self.slot_weights[PLACES + kept].ravel()
        new_weights = np.zeros(2 * len(new), np.float32)
        weights = np.concatenate([self.weights[:COMMON_WEIGHTS], kept_weights, new_weights])
        return replace(self, rules=rules, weights=weights)

    def recounted(
        self, graph: KnowledgeGraph, edge_type: int, entities: Ints, limits: tuple[int, int]
    ) -> "LinearModel":
        """With its paths counted from those `entities` of the graph. One that now predicts no fact is dropped."""
        rules = PathRules.counted(graph, edge_type, self.rules.paths, entities, limits)
        kept = np.flatnonzero(rules.correct)
        kept_weights = self.slot_weights[PLACES + kept].ravel()
        return LinearModel(rules.take(kept), np.concatenate([self.weights[:COMMON_WEIGHTS], kept_weights]))

    def propose(self, pool: CandidatePool, query: Query, evidence: Evidence, popularity: PopularityPart) -> Proposal:
        """The entities that a path or a rule reaches. The proposal outlives the `evidence`."""

        def unreached_parts(entities: Ints) -> Floats:
            parts = np.zeros((len(PARTS), len(entities)), np.float32)
            parts[2] = popularity(query, entities)
            return parts

        reached = evidence.candidates.astype(np.int64)
        listed = pool.listing(reached)
        parts = unreached_parts(listed)
        columns = pool.positions(listed, reached)
        parts[0, columns], parts[1, columns] = self._cited(evidence)
        return Proposal(reached, pool.lookup(listed, parts, unreached_parts))

    def earned(self, terms: Terms) -> Floats:
        """What each term adds to its entity's score, `[M]`."""
        weights = self.slot_weights[terms.slot]
        return weights[:, 0] * terms.values[:, 0] + weights[:, 1] * terms.values[:, 1]

    def to_arrays(self) -> Arrays:
        intercept = {} if self.intercept is None else {"intercept": np.array(self.intercept)}
        return {"weights": self.weights, **intercept, **self.rules.to_arrays()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "LinearModel":
        intercept = float(arrays["intercept"]) if "intercept" in arrays else None
        return cls(PathRules.from_arrays(arrays), arrays["weights"], intercept)

    def _cited(self, evidence: Evidence) -> Floats:
        """What paths and rules add to each candidate, `[2, candidates]`."""
        sums = np.zeros((2, len(evidence.candidates)), np.float32)
        _add_up(evidence.terms, evidence.row, self.slot_weights, sums)
        return sums


@kernel
def _add_up(terms: Terms, rows: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(terms.slot)):
        slot = np.uint32(terms.slot[i])
        row = np.uint32(rows[np.uint32(terms.entity[i])])
        earned = weights[slot, 0] * terms.values[i, 0] + weights[slot, 1] * terms.values[i, 1]
        sums[np.uint32(TOP <= slot < PLACES), row] += earned
