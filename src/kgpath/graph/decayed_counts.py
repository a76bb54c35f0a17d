"""How recently and how often facts occurred, as counts that decay at several rates."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from kgpath.graph.knowledge_graph import with_inverses
from kgpath.numerics.arrays import Floats, Ints, Mask, ranges

HALF_LIVES = np.array([0.25, 1, 4, 16, 64, np.inf])
"""In periods. The first counts little but the last period. They are a factor 4 apart, and not tuned."""

CHANNELS = len(HALF_LIVES) + 1
"""A count for each half-life, and then one of the occurrences that still hold."""

LAST, RECENT, SLOW, EVER, HOLDING = 0, 2, 4, 5, 6

_MOST_HALVINGS = 300
"""A floor that keeps products of weights clear of slow denormal numbers."""

_DAMPING = 0.3
"""Added to what an entity's steps share, so that a walk through one that is long quiet counts less. Not tuned."""


class Grouped(NamedTuple):
    """Edges summed by their head and one more column, in G groups that are sorted by both.

    Attributes:
        first: Entity `i` owns the groups `first[i]` to `first[i + 1]`.
        column: `[G]`.
        weights: `[CHANNELS, G]`.
    """

    first: Ints
    column: Ints
    weights: Floats

    def of_head(self, head: int) -> slice:
        return slice(self.first[head], self.first[head + 1])

    def matrix(self, values: Floats, columns: int) -> "scipy.sparse.csr_array":
        """With one of the `values` `[G]` for each group, `[entities, columns]`."""
        return scipy.sparse.csr_array((values, self.column, self.first), (len(self.first) - 1, columns))

    @property
    def heads(self) -> Ints:
        """`[G]`."""
        return np.arange(len(self.first) - 1).repeat(np.diff(self.first))


@dataclass(frozen=True, eq=False)
class DecayedCounts:
    """E edges, which are facts and their inverses, sorted by (head, tail, edge type).

    Attributes:
        edges: (head, edge type, tail), `[E, 3]`.
        weights: For a half-life h, the sum of 2^(-(age - 1) / h) over an edge's occurrences, `[CHANNELS, E]`.
    """

    edges: Ints
    weights: Floats
    num_entities: int
    num_edge_types: int

    @classmethod
    def of(cls, triples: Ints, age: Ints, holds: Mask, entities: int, edge_types: int) -> "DecayedCounts":
        """From N occurrences: their facts `[N, 3]`, their ages from 1, and whether they still hold."""
        ages, age_of = np.unique(age, return_inverse=True)
        decayed = np.exp2(-np.minimum((ages - 1) / HALF_LIVES[:, None], _MOST_HALVINGS))
        keys = (triples[:, 0] * entities + triples[:, 2]) * edge_types + triples[:, 1]
        _, firsts, fact_of = np.unique(keys, return_index=True, return_inverse=True)
        weights = summed(fact_of, np.vstack([decayed[:, age_of], holds]), len(firsts))
        edges = with_inverses(triples[firsts])
        order = np.argsort((edges[:, 0] * entities + edges[:, 2]) * edge_types + edges[:, 1])
        return cls(edges[order], weights[:, order % max(len(firsts), 1)], entities, edge_types)

    def of_head(self, head: int) -> slice:
        """The rows of an entity's edges."""
        return slice(self._first[head], self._first[head + 1])

    def between(self, pairs: Ints) -> tuple[Ints, Ints]:
        """The rows of the edges from the first of each pair `[N, 2]` to its second, and the pair that has each."""
        keys = pairs[:, 0] * self.num_entities + pairs[:, 1]
        return ranges(self._pair_keys.searchsorted(keys), self._pair_keys.searchsorted(keys, "right"))

    @cached_property
    def by_pair(self) -> Grouped:
        """By head and tail."""
        return self._grouped(self.edges[:, 2], self.num_entities)

    @cached_property
    def by_type(self) -> Grouped:
        """By head and edge type."""
        return self._grouped(self.edges[:, 1], self.num_edge_types)

    @cached_property
    def activity(self) -> Floats:
        """Each entity's weights over all of its edges, `[CHANNELS, entities]`."""
        return summed(self.by_type.heads, self.by_type.weights, self.num_entities)

    def popularity(self, edge_type: int) -> Floats:
        """Each entity's weights as an answer of that type, `[CHANNELS, entities]`."""
        groups = np.flatnonzero(self.by_type.column == edge_type ^ 1)
        heads = self.by_type.first.searchsorted(groups, "right") - 1
        return summed(heads, self.by_type.weights[:, groups], self.num_entities)

    @cached_property
    def steps(self) -> tuple["scipy.sparse.csr_array", "scipy.sparse.csr_array"]:
        """The chance of a step along any edge but a loop, by recent facts and by all, `[entities, entities]` each."""
        pairs = self.by_pair
        heads = pairs.heads
        lasting = pairs.weights[SLOW] + pairs.weights[HOLDING] + 0.01 * pairs.weights[EVER]
        matrices = []
        for weights in (pairs.weights[RECENT], lasting):
            roots = np.sqrt(weights) * (heads != pairs.column)
            totals = np.bincount(heads, roots, self.num_entities)
            matrices.append(pairs.matrix(roots / (totals[heads] + _DAMPING), self.num_entities))
        return matrices[0], matrices[1]

    @cached_property
    def _first(self) -> Ints:
        return self.edges[:, 0].searchsorted(np.arange(self.num_entities + 1))

    @cached_property
    def _pair_keys(self) -> Ints:
        return self.edges[:, 0] * self.num_entities + self.edges[:, 2]

    def _grouped(self, column: Ints, size: int) -> Grouped:
        keys, group = np.unique(self.edges[:, 0] * size + column, return_inverse=True)
        first = keys.searchsorted(np.arange(self.num_entities + 1) * size)
        return Grouped(first, keys % size, summed(group, self.weights, len(keys)))


def summed(groups: Ints, weights: Floats, count: int) -> Floats:
    """The `weights` `[K, N]` added up by their `groups` `[N]`, `[K, count]`."""
    return np.array([np.bincount(groups, channel, count) for channel in weights], np.float64)
