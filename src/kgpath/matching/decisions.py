"""Learning from the pairs that a reviewer has accepted or rejected."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from kgpath.numerics.arrays import Floats, Ints, Mask, among, no_rows

_SHIFT_SPREAD = 0.5
_SCALE_SPREAD = 0.2
"""How far decisions are expected to move an intercept, and what share of its weight a comparison. Round numbers."""


class Decided(NamedTuple):
    """N pairs of ids `[N, 2]`, and for each whether it is accepted, and whether as each other's inverse, `[N]`."""

    pairs: Ints
    is_accepted: Mask
    is_inverse: Mask

    @property
    def accepted(self) -> tuple[Ints, Mask]:
        """Those pairs, and whether each is inverse."""
        return self.pairs[self.is_accepted], self.is_inverse[self.is_accepted]

    @property
    def rejected(self) -> tuple[Ints, Mask]:
        return self.pairs[~self.is_accepted], self.is_inverse[~self.is_accepted]

    def leaves_open(self, pairs: Ints, apart: Ints, count: int) -> Mask:
        """Which pairs `[N, 2]` of `count` ids are not one yet, and would join none that is rejected or `apart`."""
        accepted = self.pairs[self.is_accepted]
        links = coo_array((np.ones(len(accepted)), tuple(accepted.T)), (count, count))
        _, clusters = connected_components(links, directed=False)
        joined = np.sort(clusters[pairs], axis=1)
        forbidden = np.sort(clusters[np.concatenate([self.pairs[~self.is_accepted], apart])], axis=1)
        return (joined[:, 0] != joined[:, 1]) & ~among(joined, forbidden)


UNDECIDED = Decided(no_rows(2), np.zeros(0, bool), np.zeros(0, bool))


class Correction(NamedTuple):
    """What decisions add to each of G groups' intercepts, `[G]`, and by what they multiply C comparisons, `[C]`."""

    shifts: Floats
    scales: Floats


def correction(groups: Ints, group_count: int, intercepts: Floats, terms: Floats, is_accepted: Mask) -> Correction:
    """The likeliest one, by logistic regression. All groups share a part of their shift.

    Args:
        intercepts: Of the N decided pairs, `[N]`.
        terms: What each comparison adds to their log-odds, `[N, C]`.
    """
    in_group = np.eye(group_count)[groups]
    features = np.column_stack([np.ones(len(groups)), in_group, terms])
    spread = np.append(np.full(1 + group_count, _SHIFT_SPREAD), np.full(terms.shape[1], _SCALE_SPREAD))
    before = intercepts + terms.sum(1)

    def loss_and_gradient(changes: Floats) -> tuple[float, Floats]:
        log_odds = before + features @ changes
        loss = np.logaddexp(0, np.where(is_accepted, -log_odds, log_odds)).sum()
        gradient = (expit(log_odds) - is_accepted) @ features
        return loss + ((changes / spread) ** 2).sum() / 2, gradient + changes / spread**2

    # A comparison may lose its weight, but its reason must not change sides.
    bounds = [(None, None)] * (1 + group_count) + [(-1, None)] * terms.shape[1]
    changes = minimize(loss_and_gradient, np.zeros(len(spread)), jac=True, bounds=bounds).x
    return Correction(changes[0] + changes[1 : 1 + group_count], 1 + changes[1 + group_count :])
