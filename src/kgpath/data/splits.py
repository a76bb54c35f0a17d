"""Seeded cuts that depend on names alone, never on ids or the order of rows."""

import numpy as np

from kgpath.graph.names import Names
from kgpath.support.arrays import Ints, Mask, stable_hashes

HELD_OUT = 0.1
"""The share of a relation that goes to validation, and again to test."""

MAX_HELD_OUT = 2000
"""The most pairs in that share. Each is ranked against every entity, so a large graph's test would take hours."""

MIN_FACTS = 20
"""A relation with fewer facts is not split, and so cannot be a target."""


class Splitter:
    """Holds out facts by a hash of their entities' names."""

    def __init__(self, entities: Names, seed: int) -> None:
        self._hash = stable_hashes(seed, entities.keys)

    def by_pair(self, facts: Ints, parts: int) -> Ints:
        """Number each fact 0 (training) or 1 to `parts` (held out), `[N]`. A fact and its mirror stay together."""
        head, tail = self._hash[facts[:, 0]], self._hash[facts[:, 2]]
        # Multiplying by odd numbers mixes the bits, and gives the same product in either order.
        ticket = (2 * head + 1) * (2 * tail + 1)
        return _cut(facts[:, 1], ticket, parts)

    def by_head(self, facts: Ints) -> Mask:
        """Hold out some heads of each relation with all their facts, `[N]`."""
        return _cut(facts[:, 1], self._hash[facts[:, 0]], 1) > 0


def _cut(relation: Ints, ticket: np.ndarray, parts: int) -> Ints:
    """Give each part `HELD_OUT` of each relation's distinct tickets, lowest first."""
    part = np.zeros(len(relation), dtype=np.int64)
    order = np.argsort(relation.astype(np.min_scalar_type(relation.max(initial=0))), kind="stable")  # a radix sort
    for rows in np.split(order, np.flatnonzero(np.diff(relation[order])) + 1):
        ordered = np.sort(own := ticket[rows])
        tickets = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
        if len(rows) >= MIN_FACTS and len(tickets) > parts:
            size = np.clip(round(HELD_OUT * len(tickets)), 1, MAX_HELD_OUT)
            block = tickets[size - 1 :: size][:parts].searchsorted(own) + 1
            part[rows] = np.where(block <= parts, block, 0)
    return part
