"""One respect in which pairs of records are compared."""

from collections.abc import Callable
from typing import NamedTuple

from kgpath.numerics.arrays import Floats, Mask


class Comparison(NamedTuple):
    """What it says of N pairs.

    Attributes:
        values: 0 where it says nothing, and about 1 where it says much, `[N]`.
        weight: What a value of 1 is expected to add to the log-odds. The graph corrects its size, but not its sign.
        reason: Says in words what it found of the pair in a row.
    """

    values: Floats | Mask
    weight: float
    reason: Callable[[int], str]
