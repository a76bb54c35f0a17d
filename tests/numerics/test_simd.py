import numpy as np
import pytest
from numba import njit

from kgpath.numerics.simd import add_outer, copy, dot, maximum, mean, rows, squares, where_above, zeros_like


@njit
def calculate(a, b, matrix, out):
    kept = copy(a[0])
    out[0, 0] = 2 * a[0] - b[1] * a[1] + 0.5
    out[0, 1] = maximum(a[0], b[0]) + zeros_like(a[0])
    out[1, 0] = where_above(a[0], 0, b[0], -1)
    out[1, 1] = a[0] @ matrix[1]
    out[2, 0] = matrix[1] @ a[0]
    add_outer(matrix[0], a[1], b[1])
    a[0] += b[0]
    out[2, 1] = kept
    return dot(a[1], b[1]), mean(b[1])


@pytest.mark.parametrize("width", [8, 24])
def test_vectors_calculate_as_numpy_does(width):
    rng = np.random.default_rng(0)
    a, b, matrix = (rng.normal(size=shape).astype("f4") for shape in [(2, width), (2, width), (2, width, width)])
    new_a, new_matrix, out = a.copy(), matrix.copy(), np.zeros((3, 2, width), "f4")
    numbers = calculate(rows(new_a), rows(b), squares(new_matrix), rows(out))
    expected = [2 * a[0] - b[1] * a[1] + 0.5, np.maximum(a[0], b[0]), np.where(a[0] > 0, b[0], -1)]
    expected += [a[0] @ matrix[1], matrix[1] @ a[0], a[0]]
    np.testing.assert_allclose(out.reshape(6, width), expected, atol=1e-5)
    np.testing.assert_allclose(numbers, [a[1] @ b[1], b[1].mean()], atol=1e-5)
    np.testing.assert_allclose(new_a, [a[0] + b[0], a[1]])
    np.testing.assert_allclose(new_matrix, [matrix[0] + np.outer(a[1], b[1]), matrix[1]], atol=1e-6)
