"""Reviewers' decisions on missing facts, each with the probability that the fact had when it was listed."""

from typing import NamedTuple

import numpy as np

from kgpath.numerics.arrays import Floats, Ints, Mask

ACCEPTED = 1
REJECTED = -1
PASSED_OVER = 0
"""A fact that stood on the list among the decided ones, and got no decision."""


class Labels(NamedTuple):
    """N facts that a reviewer has seen. The fields' names are the keys under which runs store them.

    Attributes:
        facts: In the run's ids, with -1 for a name that it no longer has, `[N, 3]`.
        log_odds: What the run of that time gave each, before any correction, `[N]`.
        outcomes: `ACCEPTED`, `REJECTED` or `PASSED_OVER`, `[N]`.
        rounds: The update that took each in, counting from 0 those that took any, `[N]`.
        is_on_list: Whether it was in the stretch at the top of the list that the reviewer went through, `[N]`.
    """

    facts: Ints
    log_odds: Floats
    outcomes: Ints
    rounds: Ints
    is_on_list: Mask

    @classmethod
    def empty(cls) -> "Labels":
        none = np.empty(0, np.int64)
        return cls(none.reshape(0, 3), np.empty(0), none, none, np.empty(0, bool))

    @property
    def decisions(self) -> int:
        return int(np.count_nonzero(self.outcomes))

    @property
    def accepted(self) -> Ints:
        """The facts that were accepted, `[A, 3]`."""
        return self.facts[self.outcomes == ACCEPTED]

    def take(self, rows: Mask) -> "Labels":
        return Labels._make(column[rows] for column in self)

    def extended(self, later: "Labels") -> "Labels":
        return Labels._make(map(np.concatenate, zip(self, later, strict=True)))

    def batches(self) -> list["Labels"]:
        """The groups whose facts were each chosen for a decision in one way: by round, those on the list first."""
        keys = 2 * self.rounds + ~self.is_on_list
        return [self.take(keys == key) for key in np.unique(keys)]
