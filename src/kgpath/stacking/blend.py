"""The formula that turns the members' parts into a score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgpath.numerics.arrays import Floats
from kgpath.support.stored import Arrays

CONTEXT = ("constant", "log-sum-exp of the new candidates", "has a known answer", "log of the known answers")


@dataclass(frozen=True, eq=False)
class Blend:
    """log-odds = sharpness * (mixing . parts) + baseline . context

    For ranking, that is the log of an answer's share among the query's new answers.

    Attributes:
        mixing: The weights under which the parts rank best, `[P]`.
        calibration: The sharpness, and then the baseline's weight for each of `CONTEXT`, `[5]`.
        unaided: The mixing for a stored fact, in which no member that remembers facts has any weight.
    """

    mixing: Floats
    calibration: Floats
    unaided: Floats | None = None

    def for_stored_facts(self) -> "Blend":
        return self if self.unaided is None else Blend(self.unaided, self.calibration)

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
        return self.calibration[0] * mixed + np.float32(self.calibration[1:] @ context)

    def to_arrays(self, parts: Sequence[str]) -> Arrays:
        vectors = {"mixing": self.mixing} | ({} if self.unaided is None else {"unaided": self.unaided})
        named = {f"{use}.{part}": np.array(own[i]) for use, own in vectors.items() for i, part in enumerate(parts)}
        return named | {"calibration": self.calibration}

    @classmethod
    def from_arrays(cls, arrays: Arrays, parts: Sequence[str]) -> "Blend":
        def vector(use: str) -> Floats:
            return np.array([arrays[f"{use}.{part}"] for part in parts])

        return cls(
            vector("mixing"), arrays["calibration"], vector("unaided") if f"unaided.{parts[0]}" in arrays else None
        )
