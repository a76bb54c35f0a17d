"""The exponential function of many float32 numbers at once.

In a kernel, `numpy.exp` calls the C library once for each. Plain arithmetic becomes vector instructions.
"""

import math

import numpy as np

from kgpath.numerics.arrays import Floats
from kgpath.numerics.kernels import inner

LARGEST_EXPONENT = np.float32(75)
"""A number beyond this, on either side of 0, counts as this. Then a sum of many results is still a finite float32."""

_LOG2_E = np.float32(1 / math.log(2))
_LN2_HIGH = np.float32(355 / 512)  # has so few bits that its whole multiples are exact
_LN2_LOW = np.float32(math.log(2) - 355 / 512)

_EXPONENT_BIAS = 127
_FRACTION_BITS = 23
_ROUNDER = np.float32(1.5 * 2**_FRACTION_BITS)
"""Adding it rounds a float32 to a whole number, which then stands in the lowest bits."""

_TAYLOR = tuple(np.float32(1 / math.factorial(power)) for power in range(7, -1, -1))


@inner
def exponentiate(numbers: Floats) -> None:
    """In place, and to the precision of a float32: exp(x) = 2^n exp(x - n ln 2), for the nearest whole n."""
    for index in range(len(numbers)):
        x = numbers[index]
        x = LARGEST_EXPONENT if x > LARGEST_EXPONENT else x  # unlike `min`, this keeps what is not a number
        x = -LARGEST_EXPONENT if x < -LARGEST_EXPONENT else x
        shifted = np.float32(x * _LOG2_E + _ROUNDER)
        whole = shifted - _ROUNDER
        rest = x - whole * _LN2_HIGH - whole * _LN2_LOW
        series = np.float32(0)
        for term in range(len(_TAYLOR)):
            series = series * rest + _TAYLOR[term]
        power_of_two = np.int32((shifted.view(np.int32) + _EXPONENT_BIAS) << _FRACTION_BITS)
        numbers[index] = series * power_of_two.view(np.float32)
