"""Metrics of labelled rows, in which tied scores count as the average over their orders."""

import numpy as np
from scipy.special import gammaln

from kgpath.numerics.arrays import Floats, Ints, Mask

BINS = 10
"""Probabilities are compared with the truth in tenths, as is customary for the expected calibration error."""


class Ranking:
    """Rows ranked by falling score within their groups.

    Every quantity is worked out for each place, as its mean over the orders of the tie that covers the place.
    A group with no true row is left out of the means, or with `every_group` counts as 0.
    """

    def __init__(self, scores: Floats, labels: Mask, groups: Ints, *, every_group: bool = False) -> None:
        self._counted = len(np.unique(groups if every_group else groups[labels]))
        kept = np.isin(groups, groups[labels])
        order = np.flatnonzero(kept)[np.lexsort((-scores[kept], groups[kept]))]
        scores = scores[order]
        labels = labels[order]
        groups = groups[order]
        opens_group = np.diff(groups, prepend=groups[:1] - 1) != 0
        opens_tie = opens_group | (scores != np.roll(scores, 1))
        self._group = opens_group.cumsum() - 1
        tie = opens_tie.cumsum() - 1
        group_start = np.flatnonzero(opens_group)[self._group]
        tie_start = np.flatnonzero(opens_tie)[tie]
        true_before = labels.cumsum() - labels

        self._rank = np.arange(len(order)) - group_start + 1
        self._place_in_tie = np.arange(len(order)) - tie_start
        self._tie_size = np.bincount(tie)[tie]
        self._true_in_tie = np.bincount(tie, labels)[tie]
        self._true_above = true_before[tie_start] - true_before[group_start]
        self._true = np.bincount(self._group, labels)

    def __len__(self) -> int:
        return self._counted

    def mean_average_precision(self) -> float:
        """The mean over the groups of the precision at each true row, averaged over those rows."""
        size = self._tie_size
        true = self._true_in_tie
        # If this place holds a true row, the tie's other true rows are spread evenly over its other places.
        found = self._true_above + 1 + self._place_in_tie * (true - 1) / np.maximum(size - 1, 1)
        return float((np.bincount(self._group, true / size * found / self._rank) / self._true).sum() / len(self))

    def mean_reciprocal_rank(self, *, shared: bool = False) -> float:
        """Of each group's best true row. DIVINE's code divides it by the number of true rows: that is `shared`."""
        reciprocal = np.bincount(self._group, self._first_true() / self._rank)
        return float((reciprocal / self._true if shared else reciprocal).sum() / len(self))

    def hits(self, k: int) -> float:
        """The share of groups with a true row among their first `k`."""
        return float(self._first_true()[self._rank <= k].sum() / len(self))

    def _first_true(self) -> Floats:
        """The chance that each place holds its group's first true row."""
        after = self._tie_size - self._place_in_tie - 1
        possible = (self._true_above == 0) & (self._true_in_tie > 0) & (after >= self._true_in_tie - 1)
        size = self._tie_size[possible]
        true = self._true_in_tie[possible]
        chance = np.zeros(len(after))
        chance[possible] = np.exp(_log_choose(after[possible], true - 1) - _log_choose(size, true))
        return chance


def _log_choose(n: np.ndarray, k: np.ndarray) -> Floats:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def reliability(probability: Floats, labels: Mask | Floats, weight: Floats | float = 1.0) -> Floats:
    """For each tenth of the probability scale, the sums of 1, of the probability and of the label, `[BINS, 3]`."""
    bins = np.minimum(probability * BINS, BINS - 1).astype(np.int64)
    return np.stack(
        [np.bincount(bins, weight * column, BINS) for column in (np.ones(len(bins)), probability, labels)], axis=1
    )


def calibration_error(table: Floats) -> float:
    """The expected calibration error of a `reliability` table."""
    return float(np.abs(table[:, 1] - table[:, 2].clip(max=table[:, 0])).sum() / table[:, 0].sum())


def accuracy(table: Floats) -> float:
    """The share of a `reliability` table's rows that are right when 0.5 and above means true."""
    rows_below, _, true_below = table[: BINS // 2].sum(0)
    true_above = table[BINS // 2 :, 2].sum()
    return float((rows_below - true_below + true_above) / table[:, 0].sum())
