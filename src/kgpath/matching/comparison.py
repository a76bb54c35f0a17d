"""One respect in which pairs of records are compared."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from kgpath.numerics.arrays import Floats, Mask

_NAMED = 3
"""The most things that a reason names."""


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


def some_of(things: Iterable[str]) -> str:
    """Such as "a, b, c and 4 more"."""
    named = list(things)
    more = f" and {len(named) - _NAMED:,} more" if len(named) > _NAMED else ""
    return ", ".join(named[:_NAMED]) + more
