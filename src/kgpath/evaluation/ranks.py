"""Ranks in which tied scores count as the average over their orders."""

from dataclasses import dataclass

import numpy as np
import scipy

from kgpath.numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class Ranks:
    """Where each query's answer stands: below `better` candidates, and level with `tied` others."""

    better: Ints
    tied: Ints

    @classmethod
    def filtered(cls, scores: Floats, answers: Ints, known: Ints) -> "Ranks":
        """Rank each of one query's `answers` in `scores` `[entities]`, leaving out all its `known` answers.

        `known` holds each true answer once, `answers` included.
        """
        filtered = scores[known]
        better = []
        tied = []
        for score in scores[answers]:
            better.append(np.count_nonzero(scores > score) - np.count_nonzero(filtered > score))
            tied.append(np.count_nonzero(scores == score) - np.count_nonzero(filtered == score))
        return cls(np.array(better), np.array(tied))

    @classmethod
    def joined(cls, parts: list["Ranks"]) -> "Ranks":
        return cls(np.concatenate([part.better for part in parts]), np.concatenate([part.tied for part in parts]))

    def reciprocal(self) -> Floats:
        """The mean of 1 / rank over the tied places. A difference of digammas is that harmonic sum."""
        harmonic_sum = scipy.special.digamma(self.better + self.tied + 2) - scipy.special.digamma(self.better + 1)
        return harmonic_sum / (self.tied + 1)

    def hits(self, k: int) -> Floats:
        """The share of the tied places that are among the first `k`."""
        return np.clip((k - self.better) / (self.tied + 1), 0, 1)
