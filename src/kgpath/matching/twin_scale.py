"""Measuring what two records have in common against what twins of their size have."""

import numpy as np

from kgpath.matching.records import Records
from kgpath.numerics.arrays import Floats, Ints

_FEWEST_TWINS = 10
"""With fewer twins of one size, those of all sizes say what is typical."""

TYPICAL = np.tanh(1)
"""The overlap of typical twins."""


class TwinScale:
    """For pairs `[N, 2]`, some of which are twins.

    On it, a value means the same in a sparse graph and a dense one, and lookalikes gain little by sharing more than
    twins do. Pairs are of one size if the smaller record's facts are within a factor of two.
    """

    def __init__(self, records: Records, pairs: Ints) -> None:
        self._is_twin = pairs[:, 0] >= records.count
        self._sizes = np.log2(records.sizes[pairs].min(1).clip(1)).astype(np.int64)

    def overlap(self, overlaps: Floats) -> Floats:
        """Overlaps `[N]` on a scale from 0 to 1, on which the median of the twins that have any is `TYPICAL`."""
        has_any = self._is_twin & (overlaps > 0)
        of_twins = overlaps[has_any]
        sizes = self._sizes[has_any]
        typical = np.full(self._sizes.max(initial=0) + 1, np.median(of_twins) if len(of_twins) else 1.0)
        for size in np.flatnonzero(np.bincount(sizes) >= _FEWEST_TWINS):
            typical[size] = np.median(of_twins[sizes == size])
        return np.tanh(np.sqrt(overlaps.clip(0) / typical[self._sizes])).astype(np.float32)

    def lack(self, scaled: Floats) -> Floats:
        """How far an `overlap` falls short of the typical one, times the log of how seldom twins' does, `[N]`."""
        shortfalls = (1 - scaled / TYPICAL).clip(0)
        twins = np.bincount(self._sizes, self._is_twin)
        usual = (np.bincount(self._sizes, shortfalls * self._is_twin) + 1) / (twins + 1)
        return (shortfalls * -np.log(usual)[self._sizes]).astype(np.float32)
