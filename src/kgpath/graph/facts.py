"""Facts as a table of ids."""

from dataclasses import dataclass, field, replace

import numpy as np

from kgpath.numerics.arrays import Ints, Mask, among, distinct, no_rows, row_keys

_NO_DATES = no_rows(0)


@dataclass(frozen=True, eq=False)
class Facts:
    """N facts, with the columns head, relation, tail, truth and dates. Each method keeps a row's columns together.

    Attributes:
        triples: The columns head, relation and tail, `[N, 3]`. The memory may be a mapped file.
        truth: Whether each fact is true, `[N]`; or one value for all, which takes no memory.
        dates: In a table of occurrences, when each was, `[N, 6]`, as `graph/timeline.py` says. Else it is `[0, 0]`.
    """

    triples: Ints
    truth: Mask | bool = True
    dates: Ints = field(default_factory=lambda: _NO_DATES)

    @classmethod
    def from_rows(cls, rows: Ints, truth: bool = True) -> "Facts":
        """From rows `[N, 4]` that end in a label of 0 or 1, `[N, 9]` that end in dates, or `[N, 3]` of one `truth`."""
        if rows.shape[1] == 3:
            return cls(rows, truth)
        if rows.shape[1] == 4:
            return cls(rows[:, :3], rows[:, 3] == 1)
        return cls(rows[:, :3], dates=rows[:, 3:])

    def to_rows(self) -> Ints:
        """The rows that `from_rows` reads, as a run stores them."""
        if self.is_dated:
            return np.column_stack([self.triples, self.dates])
        if isinstance(self.truth, bool):
            return self.triples
        return np.column_stack([self.triples, self.truth])

    @classmethod
    def joined(cls, *tables: "Facts") -> "Facts":
        """The rows of the tables, one table after another. They keep their dates if all have some."""
        triples = np.concatenate([table.triples for table in tables])
        if all(table.is_dated for table in tables):
            return cls(triples, dates=np.concatenate([table.dates for table in tables]))
        truth = tables[0].truth
        if isinstance(truth, bool) and all(table.truth is truth for table in tables):
            return cls(triples, truth)
        truths = [np.broadcast_to(table.truth, len(table)) for table in tables]
        return cls(triples, np.concatenate(truths))

    def __len__(self) -> int:
        return len(self.triples)

    @property
    def is_dated(self) -> bool:
        return self.dates.shape[1] > 0

    @property
    def is_known(self) -> Mask:
        """Which have no id of -1, which stands for a name that a graph lacks, `[N]`."""
        return np.asarray((self.triples >= 0).all(axis=1))

    @property
    def head(self) -> Ints:
        return self.triples[:, 0]

    @property
    def relation(self) -> Ints:
        return self.triples[:, 1]

    @property
    def tail(self) -> Ints:
        return self.triples[:, 2]

    @property
    def pairs(self) -> Ints:
        """The heads and the tails, `[N, 2]`."""
        return self.triples[:, ::2]

    def take(self, rows: Mask | Ints) -> "Facts":
        """The rows of a mask `[N]`, or those at some positions."""
        truth = self.truth if isinstance(self.truth, bool) else self.truth[rows]
        return Facts(self.triples[rows], truth, self.dates[rows] if self.is_dated else self.dates)

    def with_truth(self, truth: bool) -> "Facts":
        """The true facts, or the false ones."""
        return replace(self.take(np.broadcast_to(self.truth == truth, len(self))), truth=truth)

    def among(self, other: "Facts") -> Mask:
        """Which facts `other` has too, whatever their truth, `[N]`."""
        return among(self.triples, other.triples)

    def without(self, other: "Facts") -> "Facts":
        """The facts that `other` lacks, whatever their truth."""
        return self.take(~self.among(other))

    def without_true(self, other: "Facts") -> "Facts":
        """The true facts that `other` lacks, and all false ones."""
        return self.take(~(self.among(other) & self.truth))

    def distinct(self) -> "Facts":
        """Each row once, sorted by head, relation, tail, and truth or dates."""
        if self.is_dated:
            rows = self.sorted().to_rows()
            is_first = np.ones(len(rows), bool)
            is_first[1:] = (rows[1:] != rows[:-1]).any(axis=1)
            return Facts.from_rows(rows[is_first])
        return Facts.from_rows(distinct(self.to_rows()), self.truth is True)

    def sorted(self) -> "Facts":
        """In the order of `distinct`, with repeated rows."""
        if self.is_dated:  # most of whose columns hold one value
            varying = [column for column in self.dates.T if (column != column[:1]).any()]
            return self.take(np.lexsort([*varying[::-1], *row_keys(self.triples)]))
        return self.take(np.lexsort(self.to_rows().T[::-1]))

    def renumbered(self, *, entity_ids: Ints | None = None, relation_ids: Ints | None = None) -> "Facts":
        """With each id replaced by its entry in a table of new ids. A fact with an id that becomes -1 is dropped."""
        triples = np.empty(self.triples.shape, np.int64)
        for column, new_ids in enumerate((entity_ids, relation_ids, entity_ids)):
            ids = self.triples[:, column]
            triples[:, column] = ids if new_ids is None else new_ids[ids]
        facts = replace(self, triples=triples)
        if triples.min(initial=0) >= 0:
            return facts
        return facts.take(triples.min(axis=1) >= 0)

    def translated(self, entities: Ints, relations: Ints) -> "Facts":
        """The same for tables of directed ids, as `Names` has them. The facts of an inverse are turned round."""
        is_turned = relations[self.relation] & 1 == 1
        facts = self
        if is_turned.any():
            facts = replace(self, triples=np.where(is_turned[:, None], self.triples[:, ::-1], self.triples))
        return facts.renumbered(entity_ids=entities >> 1, relation_ids=relations >> 1)


class RelationIndex:
    """Finds a relation's facts in a table without a pass over it. That takes 4 bytes a fact."""

    def __init__(self, facts: Facts, num_relations: int) -> None:
        relations = facts.relation.astype(np.min_scalar_type(num_relations))  # for a radix sort
        self._facts = facts
        self._order = np.argsort(relations, kind="stable").astype(np.uint32)
        self._first = relations[self._order].searchsorted(np.arange(num_relations + 1))

    def pairs(self, relation: int) -> Ints:
        """The relation's (head, tail) pairs, in the table's order, `[N, 2]`."""
        rows = self._order[self._first[relation] : self._first[relation + 1]]
        return self._facts.triples.take(rows, axis=0)[:, ::2]


NO_FACTS = Facts(no_rows(3))
"""The empty table."""

Parts = dict[str, Facts]
"""A table of facts that is cut into named parts. A run stores each as an array of that name, which can be mapped.

    train, valid, test    The true facts, by split.
    withheld              True facts in no split. They filter rankings, and their own relation never sees them.
    refuted               The facts that the user gave as false.
    labelled/SPLIT        The data's own true and false pairs of a split, if it has any.
    dated                 Each occurrence of a true fact that has dates, if any has. It may have ended, and so be in no
                          other part. Being a part, it follows the others through every renumbering and merge.
"""

LABELLED = "labelled/"
DATED = "dated"


def parts_from_rows(arrays: dict[str, Ints]) -> Parts:
    """The parts whose rows are the `arrays`. They share that memory."""
    return {name: Facts.from_rows(rows, truth=name != "refuted") for name, rows in arrays.items()}
