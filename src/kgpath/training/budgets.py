"""How the work is shared among a graph's relations, so that many relations cost little more than a few."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.numerics.arrays import Floats, Ints

_FEWEST_CHECKED = 10
"""The facts that check a relation's probabilities, if any do. A check takes 30 searches, however few they are."""

_MOST_CHECKED = 100
"""The most that do. A budget, not tuned."""

_LEAST_SAVING = 2
"""A sample of over half of the facts saves too little to be worth its error. A round number."""


def work_shares(data: Dataset, relations: Sequence[int], own_fit: int | None) -> Floats:
    """Each relation's share of the work of fitting those `relations`, `[relations]`. It depends on no test fact.

    Half goes by the training facts, and half by the validation facts, which show what is asked about. A fit's error
    falls as one over its work, so the error of the average fact is least if work goes by the root of the facts.
    """
    is_fitted = np.zeros(len(data.relations), bool)
    is_fitted[list(relations)] = True
    is_fitted &= ~data.thin(own_fit or 1)
    roots = [np.sqrt(data.sizes(facts) * is_fitted) for facts in (data.train, data.valid)]
    shares = [root / root.sum() for root in roots if root.any()]
    mean = np.mean(shares, axis=0) if shares else np.zeros(len(data.relations))
    mean[data.task_relations] = 1  # the few that the data singles out
    return mean


class HeldOutSample(NamedTuple):
    """How many of each relation's held-out facts serve the figures that need not rest on all, `[relations]` each.

    Attributes:
        for_controls: Those that the members' controls are scored on. Every fact has the same chance to be one.
        is_partial: Whether those are fewer than all.
        for_probabilities: Those that check the probabilities. Of the small relations, only some get any.
        stands_for: How many relations like it each checked one stands for.
    """

    for_controls: Ints
    is_partial: bool
    for_probabilities: Ints
    stands_for: Floats

    @classmethod
    def of(cls, sizes: Ints, relations: Sequence[int], controls: int, checks: int) -> "HeldOutSample":
        """About that many facts for each purpose, from the `relations`, which have `sizes` `[relations]` of them."""
        sizes = sizes * np.isin(np.arange(len(sizes)), relations)
        shares = sizes / max(sizes.sum(), 1)
        due = checks * shares
        chance = np.minimum(due / _FEWEST_CHECKED, 1)
        checked = np.round(due).astype(np.int64).clip(_FEWEST_CHECKED, _MOST_CHECKED) * _rounded_in_turn(chance)
        stands_for = np.divide(1, chance, out=np.zeros(len(chance)), where=chance > 0)
        is_partial = bool(sizes.sum() > _LEAST_SAVING * controls)
        for_controls = _rounded_in_turn(controls * shares) if is_partial else sizes
        return cls(for_controls, is_partial, checked, stands_for)


def _rounded_in_turn(amounts: Floats) -> Ints:
    """Each amount rounded up or down, so that every run of them keeps its sum: a systematic sample."""
    return np.diff(np.floor(amounts.cumsum() + 0.5), prepend=0).astype(np.int64)
