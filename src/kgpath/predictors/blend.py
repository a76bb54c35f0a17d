"""The formula that turns the members' parts into a score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgpath.support.arrays import Floats, Ints
from kgpath.support.stored import Arrays

CONTEXT = ("constant", "log-sum-exp of the new candidates", "has a known answer", "log of the known answers")


@dataclass(frozen=True, eq=False)
class Blend:
    """log-odds = sharpness * (mixing . parts) + baseline . context

    Attributes:
        mixing: The weights under which the parts rank best, `[P]`.
        calibration: The sharpness, and then the baseline's weight for each of `CONTEXT`, `[5]`.
    """

    mixing: Floats
    calibration: Floats

    @property
    def scale(self) -> Floats:
        """What one unit of each part adds to the log-odds, `[P]`."""
        return self.calibration[0] * self.mixing

    def mixed(self, parts: Floats) -> Floats:
        """`[P, N]` to `[N]`. It is no matrix product, whose rounding differs by position and would break ties."""
        total = self.mixing[0] * parts[0]
        for weight, part in zip(self.mixing[1:], parts[1:], strict=True):
            total += weight * part
        return total

    def baseline(self, context: Floats) -> np.float32:
        """What is added to all of a query's candidates."""
        return np.float32(self.calibration[1:] @ context)

    def log_odds(self, mixed: Floats, context: Floats) -> Floats:
        return self.calibration[0] * mixed + self.baseline(context)

    def to_arrays(self, parts: Sequence[str]) -> Arrays:
        mixing = {f"mixing.{part}": np.array(weight) for part, weight in zip(parts, self.mixing, strict=True)}
        return mixing | {"calibration": self.calibration}

    @classmethod
    def from_arrays(cls, arrays: Arrays, parts: Sequence[str]) -> "Blend":
        return cls(np.array([arrays[f"mixing.{part}"] for part in parts]), arrays["calibration"])


def query_context(mixed: Floats, known: Ints, connected: Ints) -> Floats:
    """The `CONTEXT` of a query, from its `mixed` parts `[entities]` and the answers that it has."""
    return np.array([1, competition(mixed, known, connected), len(known) > 0, np.log1p(len(known))])


def competition(scores: Floats, excluded: Ints, connected: Ints) -> float:
    """log(sum(exp(score))) over the `connected` entities that are not `excluded`, or 0 if there is none."""
    rivals = scores.copy()
    rivals[excluded] = -np.inf
    rivals = rivals[connected]
    top = rivals.max(initial=-np.inf)
    # The floor changes no sum, and avoids slow denormal numbers.
    return float(top + np.log(np.exp(np.maximum(rivals - top, -80)).sum())) if np.isfinite(top) else 0.0
