"""Seeded cuts that depend on names alone, never on ids or the order of rows."""

import numpy as np

from kgpath.graph.companions import travel_together
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.names import Names
from kgpath.numerics.arrays import Floats, Ints, Mask, stable_hashes

HELD_OUT = 0.1
"""The share of a relation that goes to validation, and again to test."""

MAX_HELD_OUT = 2000
"""The most pairs in that share. Each is ranked against every entity, so a large graph's test would take hours."""

MIN_FACTS = 20
"""A relation with fewer facts is not split, and so cannot be a target."""

_COUNTED_FACTS = 300_000
"""Of more, a sample shows which relations travel together. It keeps that count under a second."""

_MIXER = np.uint64(0x9E3779B97F4A7C15)
"""2^64 over the golden ratio. The high bits of a product with it look unrelated to the other factor."""


class Splitter:
    """Holds out facts by a *ticket*, which is a hash of their names."""

    def __init__(self, entities: Names, relations: Names, seed: int) -> None:
        self._entities = entities
        self._relations = relations
        self._hash = stable_hashes(seed, entities.keys)
        self._relation_hash = stable_hashes(seed, relations.keys)

    def by_fact(self, facts: Ints, parts: int) -> Ints:
        """Number each fact 0 (training) or 1 to `parts` (held out), `[N]`.

        A fact shares its ticket with its companions, such as its mirror, as often as they travel together.
        """
        relation = facts[:, 1]
        head = self._hash[facts[:, 0]]
        tail = self._hash[facts[:, 2]]
        # Multiplying by odd numbers mixes the bits, and gives the same product in either order.
        pair_ticket = (2 * head + 1) * (2 * tail + 1)
        own_ticket = (2 * head + 1) * (2 * (tail ^ self._relation_hash[relation]) + 1)
        draw = (pair_ticket * _MIXER) / 2.0**64
        sizes = np.bincount(relation, minlength=len(self._relations))
        is_joined = draw < self._travel_together(facts[draw < _COUNTED_FACTS / len(facts)], sizes)[relation]
        part = _cut(relation, np.where(is_joined, pair_ticket, own_ticket), parts)

        # Each relation has cut its own tickets, and may have cut at another place than its companion.
        tickets = pair_ticket[is_joined]
        joined_part = part[is_joined]
        for number in range(parts, 0, -1):
            joined_part[np.isin(tickets, tickets[part[is_joined] == number])] = number
        part[is_joined] = joined_part
        return part

    def by_head(self, facts: Ints) -> Mask:
        """Hold out some heads of each relation with all their facts, `[N]`."""
        return _cut(facts[:, 1], self._hash[facts[:, 0]], 1) > 0

    def _travel_together(self, facts: Ints, sizes: Ints) -> Floats:
        """For each relation that is large enough to split, `[relations]`. A sample by id would follow the rows."""
        graph = KnowledgeGraph.from_facts(self._entities, self._relations, facts)
        shares = np.zeros(len(sizes))
        for relation in np.flatnonzero(sizes >= MIN_FACTS).tolist():
            shares[relation] = travel_together(graph, relation, sample=None)
        return shares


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
