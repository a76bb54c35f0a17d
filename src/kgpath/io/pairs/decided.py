"""Pairs by name, as a file has them, and by id."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kgpath.graph.names import Names
from kgpath.io.tables.column import Column
from kgpath.numerics.arrays import Ints, Mask, among


class End(NamedTuple):
    """The first or the second of each pair. A row may lack its name or its id, but not both."""

    names: Column
    ids: Column

    def text(self, row: int) -> str:
        return self.ids[row] or self.names[row]


@dataclass(frozen=True)
class NamedPairs:
    """The N rows of one table of pairs.

    Attributes:
        origin: The table, for messages.
        unit: "line", "row" or "statement", for messages.
        lines: Each row's number in it, `[N]`.
        verdicts: 1 for accepted, 0 for rejected and -1 for undecided, `[N]`.
        is_inverse: Whether the second is the first's inverse, `[N]`.
        kinds: "entity" or "relation" where the table says which, and else "".
        usual_kinds: The same where its layout suggests one. It counts if the graph has the names as both.
        is_unlikely: Whether a row has a probability under a half, `[N]`.
    """

    origin: str
    unit: str
    lines: Ints
    first: End
    second: End
    verdicts: Ints
    is_inverse: Mask
    kinds: Column
    usual_kinds: Column
    is_unlikely: Mask

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]} of {self.origin}"


@dataclass(frozen=True)
class Pairs:
    """N decided pairs of one kind.

    Attributes:
        ids: The one to keep, and the other, `[N, 2]`. They are equal if the graph has merged them already.
        is_accepted: False for a rejected pair, `[N]`.
        is_inverse: Whether the second is the first's inverse, `[N]`.
        unknown: The names that the graph lacks. Their ids follow those of the graph.
    """

    ids: Ints
    is_accepted: Mask
    is_inverse: Mask
    unknown: Sequence[str] = field(default=())

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def of(cls, directed_ids: Ints, is_accepted: Mask, is_inverse: Mask, unknown: Sequence[str]) -> "Pairs":
        """From the directed ids of the names, `[N, 2]`, each of which may itself be an inverse."""
        is_turned = (directed_ids & 1).sum(1) == 1
        return cls(directed_ids >> 1, is_accepted, is_inverse ^ is_turned, unknown)

    def take(self, rows: Mask) -> "Pairs":
        return Pairs(self.ids[rows], self.is_accepted[rows], self.is_inverse[rows], self.unknown)

    def standing(self) -> "Pairs":
        """Without the rejections of pairs that are accepted in the other direction: they rejected only one."""
        unordered = np.sort(self.ids, axis=1)
        opposite = np.column_stack([unordered, ~self.is_inverse])[self.is_accepted]
        return self.take(self.is_accepted | ~among(np.column_stack([unordered, self.is_inverse]), opposite))

    def known_to(self, names: Names) -> "Pairs":
        """Those whose names the graph has."""
        rows = np.asarray((self.ids < len(names)).all(1))
        return Pairs(self.ids[rows], self.is_accepted[rows], self.is_inverse[rows])


class DecidedPairs(NamedTuple):
    """All that some tables decide.

    Attributes:
        origin: The tables, for messages.
        unlikely: How many accepted rows have a probability under a half.
        is_requested: Whether the user has just given them, and so is told even if they change nothing.
    """

    entities: Pairs
    relations: Pairs
    origin: str
    unlikely: int = 0
    is_requested: bool = True
