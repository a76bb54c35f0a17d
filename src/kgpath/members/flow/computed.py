"""The part of the network's tables that is computed for a query from counts, and how the kernels read it.

A table that the search reads is the sum of this part and of the one in `Weights`. Either may be zero.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kgpath.members.flow.counts.clues import CLUES, Clues
from kgpath.members.flow.counts.rules import OWN_ROW
from kgpath.numerics.alignment import aligned_zeros
from kgpath.numerics.arrays import Ints
from kgpath.numerics.kernels import inlined, inner
from kgpath.numerics.simd import rows

# The vectors of a query's edge type, named as in `Weights`, but for `ORIGIN`, which is its `start`. `BY_SIZE` has
# what an entity's edges of that type, and of its inverse, add to its signature, and `BY_CLUE` what each clue adds.
# Each layer has the last two.
ORIGIN, ENTRY, HIDDEN_SHIFT, PRIOR, PRIOR_BY_ENTITY, BY_SIZE = range(6)
BY_CLUE = BY_SIZE + 2
FILM = BY_CLUE + CLUES
FOCUS = FILM + 1

# The vectors of an edge type as seen from the query's. Each layer has the last two.
SIGNATURE, KEY, RELATION = range(3)

PER_LAYER = 2

_POOLED_TYPES = np.zeros(OWN_ROW, np.int64)


class TypeTables(NamedTuple):
    """What is computed for one edge type q, with P rows for the types that meet it.

    Attributes:
        own: `[FILM + 2 L, D]`.
        by_row: `[P, KEY + 2 L, D]`.
        edge_types: Those of the rows from `OWN_ROW` on. All others read row 0.
    """

    own: np.ndarray
    by_row: np.ndarray
    edge_types: Ints


class Computed(NamedTuple):
    """For B queries of Q edge types. The first two fields are arrays or tensors.

    Attributes:
        own: `[Q, FILM + 2 L, D]`.
        by_row: The rows of one type after another, `[P, KEY + 2 L, D]`.
        row_types: Each row's edge type, which means nothing before `OWN_ROW`, `[P]`.
        first_row: Where each type's rows begin, `[Q + 1]`.
        clued: The entities that have clues, one query after another, `[C]`.
        clues: `[C, CLUES]`.
        parts: For each query, which of the Q it asks for, and where its clues start and stop, `[B, 3]`.
    """

    own: Any
    by_row: Any
    row_types: Ints
    first_row: Ints
    clued: Ints
    clues: np.ndarray
    parts: Ints

    @classmethod
    def of(cls, tables: Sequence[TypeTables], asked: Sequence[int], clues: Sequence[Clues]) -> "Computed":
        """Query number `i` has `tables[asked[i]]` and `clues[i]`."""
        if len(asked) == 1:  # answers are worked out one by one, and copying would take as long as the search
            (own, by_row, edge_types), (entities, values) = tables[0], clues[0]
            row_types = np.concatenate([_POOLED_TYPES, edge_types])
            parts = np.array([[0, 0, len(entities)]])
            return cls(own[None], by_row, row_types, np.array([0, len(by_row)]), entities, values, parts)
        own = np.stack([table.own for table in tables])
        by_row = aligned_zeros((sum(len(table.by_row) for table in tables), *tables[0].by_row.shape[1:]))
        np.concatenate([table.by_row for table in tables], out=by_row)
        return cls.laid_out([table.edge_types for table in tables], asked, clues)._replace(own=own, by_row=by_row)

    @classmethod
    def laid_out(cls, edge_types: Sequence[Ints], asked: Sequence[int], clues: Sequence[Clues]) -> "Computed":
        """The same without the vectors, given each type's `TypeTables.edge_types`."""
        first_clue = np.cumsum([0, *(len(of_query.entities) for of_query in clues)])
        return cls(
            own=None,
            by_row=None,
            row_types=np.concatenate([part for types in edge_types for part in (_POOLED_TYPES, types)]),
            first_row=np.cumsum([0, *(OWN_ROW + len(types) for types in edge_types)]),
            clued=np.concatenate([of_query.entities for of_query in clues]),
            clues=np.concatenate([of_query.values for of_query in clues]),
            parts=np.column_stack([asked, first_clue[:-1], first_clue[1:]]),
        )

    @classmethod
    def zero(cls, depth: int, width: int, queries: int) -> "Computed":
        """That of a network whose tables are all learned."""
        return cls(
            own=aligned_zeros((1, FILM + PER_LAYER * depth, width)),
            by_row=aligned_zeros((1, KEY + PER_LAYER * depth, width)),
            row_types=np.zeros(1, np.int64),
            first_row=np.arange(2),
            clued=np.empty(0, np.int64),
            clues=np.empty((0, CLUES), np.float32),
            parts=np.zeros((queries, 3), np.int64),
        )

    def take(self, queries: Ints) -> "Computed":
        return self._replace(parts=self.parts[queries])

    def for_kernels(self) -> "Computed":
        """The same memory, as vectors."""
        return self._replace(own=rows(self.own), by_row=rows(self.by_row))


class Lookup(NamedTuple):
    """Scratch memory, all zero between queries: each edge type's row `[T]`, and each entity's clue, from 1."""

    row_of: np.ndarray
    clue_of: np.ndarray

    @classmethod
    def empty(cls, edge_types: int, entities: int) -> "Lookup":
        return cls(np.zeros(edge_types, np.uint32), np.zeros(entities, np.uint32))


class Asked(NamedTuple):
    """One query's edge type, and its share of a `Computed`."""

    edge_type: int
    own: np.ndarray
    by_row: np.ndarray
    clues: np.ndarray
    lookup: Lookup


@inlined
def begin_query(computed: Computed, query: int, edge_type: int, lookup: Lookup) -> Asked:
    """Fill the lookup for the query at that position. Call `end_query` before the next."""
    _mark(computed, query, lookup, np.int64(1))
    which = computed.parts[query, 0]
    by_row = computed.by_row[computed.first_row[which] : computed.first_row[which + 1]]
    return Asked(edge_type, computed.own[which], by_row, computed.clues[computed.parts[query, 1] :], lookup)


@inlined
def end_query(computed: Computed, query: int, lookup: Lookup) -> None:
    _mark(computed, query, lookup, np.int64(0))


@inner
def _mark(computed: Computed, query: int, lookup: Lookup, times: int) -> None:
    first_row = computed.first_row[computed.parts[query, 0]]
    for row in range(OWN_ROW, computed.first_row[computed.parts[query, 0] + 1] - first_row):
        lookup.row_of[computed.row_types[first_row + row]] = times * row
    first_clue = computed.parts[query, 1]
    for place in range(computed.parts[query, 2] - first_clue):
        lookup.clue_of[computed.clued[first_clue + place]] = times * (place + 1)


@inlined
def seen_from(asked: Asked, edge_type: int, vector: int) -> Any:
    """One of an edge type's vectors, such as `SIGNATURE`."""
    return asked.by_row[asked.lookup.row_of[edge_type], vector]
