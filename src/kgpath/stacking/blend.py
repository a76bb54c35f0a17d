"""The formula that turns the members' parts into a score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgpath.numerics.arrays import Floats
from kgpath.support.stored import Arrays

CONTEXT = ("constant", "log-sum-exp of the new candidates", "has a known answer", "log of the known answers")

_STORED_MIXING = "unaided"
"""Its key in a run's files."""


@dataclass(frozen=True, eq=False)
class Blend:
    """log-odds = sharpness * (mixing . parts) + baseline . context

    For ranking, that is the log of an answer's share among the query's new answers.

    Attributes:
        mixing: The weights under which the parts rank best, `[P]`.
        calibration: The sharpness, and then the baseline's weight for each of `CONTEXT`, `[5]`.
        stored_mixing: The mixing for a stored fact, in which no member that remembers facts has any weight.
    """

    mixing: Floats
    calibration: Floats
    stored_mixing: Floats | None = None

    @classmethod
    def plain_sum(cls, parts: int) -> "Blend":
        """The blend for ranking in which each of that many parts counts once."""
        return cls(np.ones(parts, np.float32), np.array([1, 0, -1, 0, 0], np.float32))

    def for_stored_facts(self) -> "Blend":
        return self if self.stored_mixing is None else Blend(self.stored_mixing, self.calibration)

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

    def log_odds(self, mixed: Floats, context: Floats) -> Floats:
        """`[N]`, from the mixed parts `[N]` and the query's `CONTEXT`."""
        return self.calibration[0] * mixed + np.float32(self.calibration[1:] @ context)

    def to_arrays(self, parts: Sequence[str]) -> Arrays:
        """Weights are stored by the names of their `parts`."""
        arrays: Arrays = {}
        for key, weights in (("mixing", self.mixing), (_STORED_MIXING, self.stored_mixing)):
            if weights is not None:
                arrays |= {f"{key}.{part}": np.array(weight) for part, weight in zip(parts, weights, strict=True)}
        return arrays | {"calibration": self.calibration}

    @classmethod
    def from_arrays(cls, arrays: Arrays, parts: Sequence[str]) -> "Blend":
        def weights(key: str) -> Floats:
            return np.array([arrays[f"{key}.{part}"] for part in parts])

        stored_mixing = weights(_STORED_MIXING) if f"{_STORED_MIXING}.{parts[0]}" in arrays else None
        return cls(weights("mixing"), arrays["calibration"], stored_mixing)
