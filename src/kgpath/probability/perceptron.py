"""A few small multilayer perceptrons, whose outputs are averaged. It needs no torch."""

from typing import NamedTuple

import numpy as np

from kgpath.numerics.arrays import Floats


class Perceptrons(NamedTuple):
    """M perceptrons of K inputs, each with two hidden layers of H rectified units.

    Attributes:
        low: The least value of each input that they were fitted to, `[K]`. Inputs are clipped, and not extrapolated.
        high: The greatest, `[K]`.
        first: `[M, K, H]`, with `first_bias` `[M, 1, H]`.
        second: `[M, H, H]`, with `second_bias` `[M, 1, H]`.
        last: `[M, H, 1]`, with `last_bias` `[M, 1, 1]`.
    """

    low: Floats
    high: Floats
    first: Floats
    first_bias: Floats
    second: Floats
    second_bias: Floats
    last: Floats
    last_bias: Floats

    def __call__(self, inputs: Floats) -> Floats:
        """The mean output for each row of `inputs` `[N, K]`, `[N]`."""
        hidden = np.minimum(np.maximum(inputs, self.low), self.high, dtype=np.float64)
        hidden = np.maximum(hidden @ self.first + self.first_bias, 0)
        hidden = np.maximum(hidden @ self.second + self.second_bias, 0)
        outputs = (hidden @ self.last + self.last_bias)[..., 0]
        # A matrix product rounds by position. Single precision drops that, so that equal rows stay tied.
        return (outputs.sum(0) / len(outputs)).astype(np.float32).astype(np.float64)
