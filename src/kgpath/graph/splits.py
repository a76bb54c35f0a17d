"""Seeded cuts that depend on names alone, never on ids or the order of rows."""

from collections.abc import Iterable

import numpy as np

from kgpath.graph.companions import FEWEST_SHARED, travel_together
from kgpath.graph.facts import Facts, Parts
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.names import Names
from kgpath.numerics.arrays import Floats, Ints, Mask, stable_hashes

HELD_OUT = 0.1
"""The share of a relation that goes to validation, and again to test: the customary 80/10/10."""

MAX_HELD_OUT = 2000
"""The most pairs in that share. Each is ranked against every entity, so a large graph's test would take hours."""

_CUT_ALONE = 20
"""That many facts give each held-out split two. Relations with fewer are cut together, as if they were one."""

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

    def by_fact(self, facts: Facts, *held_out: str) -> Parts:
        """The distinct `facts` cut into "train" and the named splits, the first of which gets the lowest tickets.

        A fact shares its ticket with its companions, such as its mirror, as often as they travel together.
        """
        numbers, is_joined, pair_ticket = self._drawn(facts, len(held_out))
        return _named(
            facts, _together(numbers, pair_ticket, is_joined, is_joined, range(len(held_out), 0, -1)), held_out
        )

    def continued(self, facts: Facts, splits: int, kept: Ints, is_for_training: Mask) -> Ints:
        """For each fact 0 (training) or 1 to `splits` (held out), `[N]`. A new one goes where its companions are.

        Args:
            kept: The number that a fact has already, and keeps, or -1, `[N]`.
            is_for_training: The facts that are held out only with a companion, `[N]`.
        """
        numbers, is_joined, pair_ticket = self._drawn(facts, splits)
        is_kept = kept >= 0
        numbers = np.where(is_for_training, 0, numbers)
        numbers = _together(numbers, pair_ticket, is_joined & ~is_kept, is_joined, range(splits, 0, -1))
        numbers = np.where(is_kept, kept, numbers)
        numbers = _together(numbers, pair_ticket, is_joined & is_kept, is_joined, (0, *range(splits, 0, -1)))
        return np.where(is_kept, kept, numbers)

    def by_head(self, facts: Facts, *held_out: str) -> Parts:
        """The same, but each relation holds out some of its heads with all their facts."""
        return _named(facts, _cut(facts.relation, self._hash[facts.head], len(held_out)), held_out)

    def _drawn(self, facts: Facts, splits: int) -> tuple[Ints, Mask, np.ndarray]:
        """Each fact's number as its relation alone would cut it; whether it has its pair's ticket; and that, `[N]`."""
        head = self._hash[facts.head]
        tail = self._hash[facts.tail]
        # Multiplying by odd numbers mixes the bits, and gives the same product in either order.
        pair_ticket = (2 * head + 1) * (2 * tail + 1)
        fact_ticket = (2 * head + 1) * (2 * (tail ^ self._relation_hash[facts.relation]) + 1)
        draw = (pair_ticket * _MIXER) / 2.0**64
        sizes = np.bincount(facts.relation, minlength=len(self._relations))
        sample = facts.take(draw < _COUNTED_FACTS / len(facts))
        is_joined = draw < self._travel_together(sample, sizes)[facts.relation]
        ticket = np.where(is_joined, pair_ticket, fact_ticket)
        is_thin = sizes[facts.relation] < _CUT_ALONE
        numbers = _cut(np.where(is_thin, len(sizes), facts.relation), ticket, splits)
        numbers[_highest_of_each(facts.relation, ticket, np.flatnonzero(is_thin))] = 0
        return numbers, is_joined, pair_ticket

    def _travel_together(self, facts: Facts, sizes: Ints) -> Floats:
        """For each relation that could have a companion, `[relations]`. A sample by id would follow the rows."""
        graph = KnowledgeGraph.from_facts(self._entities, self._relations, facts.triples)
        shares = np.zeros(len(sizes))
        for relation in np.flatnonzero(sizes >= FEWEST_SHARED).tolist():
            shares[relation] = travel_together(graph, relation, sample=None)
        return shares


def _together(numbers: Ints, ticket: np.ndarray, leads: Mask, follows: Mask, order: Iterable[int]) -> Ints:
    """The numbers once each row that `follows` has that of one that `leads` with its ticket, the last in `order`.

    Each relation has cut its own tickets, and may have cut at another place than its companion.
    """
    followed = numbers.copy()
    rows = np.flatnonzero(follows)
    for number in order:
        followed[rows[np.isin(ticket[rows], ticket[leads & (numbers == number)])]] = number
    return followed


def _named(facts: Facts, numbers: Ints, held_out: tuple[str, ...]) -> Parts:
    return {split: facts.take(numbers == number) for number, split in enumerate(("train", *held_out))}


def _highest_of_each(relation: Ints, ticket: np.ndarray, rows: Ints) -> Ints:
    """Those of the `rows` that have their relation's highest ticket. They stay in training, so that it has a fact."""
    highest = np.zeros(relation.max(initial=0) + 1, ticket.dtype)
    np.maximum.at(highest, relation[rows], ticket[rows])
    return rows[ticket[rows] == highest[relation[rows]]]


def _cut(relation: Ints, ticket: np.ndarray, splits: int) -> Ints:
    """Number the rows as `continued` does. Each split gets `HELD_OUT` of a relation's tickets, lowest first."""
    numbers = np.zeros(len(relation), dtype=np.int64)
    order = np.argsort(relation.astype(np.min_scalar_type(relation.max(initial=0))), kind="stable")  # a radix sort
    for rows in np.split(order, np.flatnonzero(np.diff(relation[order])) + 1):
        tickets = ticket[rows]
        ordered = np.sort(tickets)
        distinct = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
        if len(rows) >= _CUT_ALONE and len(distinct) > splits:
            size = np.clip(round(HELD_OUT * len(distinct)), 1, MAX_HELD_OUT)
            last_tickets = distinct[size - 1 :: size][:splits]
            number = last_tickets.searchsorted(tickets) + 1
            numbers[rows] = np.where(number <= splits, number, 0)
    return numbers
