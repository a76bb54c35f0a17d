"""The names that were merged into others, and still find those."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kgpath.numerics.arrays import Ints, Mask


@dataclass(frozen=True, eq=False)
class MergedNames:
    """N entities or relations that are now part of others, in the order of their keys.

    Attributes:
        labels: Their display names, "" where there was none.
        into: The id that each is now part of, `[N]`.
        is_inverse: Whether a relation's facts were turned round to get there, `[N]`.
    """

    keys: Sequence[str]
    labels: Sequence[str]
    into: Ints
    is_inverse: Mask

    def __len__(self) -> int:
        return len(self.into)

    def __iter__(self) -> Iterator[tuple[str, str, int, bool]]:
        """The key, label, id and direction of each."""
        return zip(self.keys, self.labels, self.into.tolist(), self.is_inverse.tolist(), strict=True)

    @property
    def directed_ids(self) -> Ints:
        """Twice the id that each is part of, plus 1 for an inverse, as edge types are numbered, `[N]`."""
        return 2 * self.into + self.is_inverse

    def aliases(self, keys: Sequence[str], labels: Sequence[str] | None) -> dict[str, int]:
        """The directed id of each former name that has one meaning, given the present `keys` and `labels`."""
        by_key = dict(zip(self.keys, self.directed_ids.tolist(), strict=True))
        if not by_key or labels is None:
            return by_key
        meanings = defaultdict(set)
        for key, label, i, is_inverse in self:
            if label:
                meanings[label].add(2 * i + is_inverse)
                # Twins with one label were shown with their keys.
                meanings[f"{label} ({key})"].add(2 * i + is_inverse)
                meanings[f"{labels[i]} ({keys[i]})"].add(2 * i)
        taken = {name for own in zip(keys, labels, strict=True) if own[0] not in by_key for name in own}
        return {name: min(ids) for name, ids in meanings.items() if len(ids) == 1 and name not in taken} | by_key

    def take(self, rows: Ints) -> "MergedNames":
        keys = np.array(list(self.keys), object)[rows].tolist()
        labels = np.array(list(self.labels), object)[rows].tolist()
        return MergedNames(keys, labels, self.into[rows], self.is_inverse[rows])

    def renumbered(self, new_ids: Ints) -> "MergedNames":
        """With each id replaced by its entry in a table of new ids. A name whose id becomes -1 is dropped."""
        into = new_ids[self.into]
        return MergedNames(self.keys, self.labels, into, self.is_inverse).take(np.flatnonzero(into >= 0))


NONE_MERGED = MergedNames((), (), np.empty(0, np.int64), np.empty(0, bool))
