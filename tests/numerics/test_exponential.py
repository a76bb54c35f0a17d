import numpy as np
from numba import njit

from kgpath.numerics.exponential import LARGEST_EXPONENT, exponentiate


@njit
def exponentials(numbers):
    exponentiate(numbers)
    return numbers


def test_it_is_as_exact_as_a_float32():
    numbers = np.linspace(-LARGEST_EXPONENT, LARGEST_EXPONENT, 100_001, dtype="f4")
    np.testing.assert_allclose(exponentials(numbers.copy()), np.exp(numbers.astype("f8")), rtol=3e-7)


def test_it_stays_finite_and_keeps_what_is_not_a_number():
    found = exponentials(np.array([np.inf, -np.inf, np.nan], "f4"))
    np.testing.assert_allclose(found, np.exp([LARGEST_EXPONENT, -LARGEST_EXPONENT, np.nan]), rtol=1e-6)
