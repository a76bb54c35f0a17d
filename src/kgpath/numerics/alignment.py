"""Arrays that start on a cache line. NumPy's need not, and then every vector that a kernel loads straddles two."""

from math import prod

import numpy as np
from numpy.typing import DTypeLike

LINE = 64
"""The bytes in a cache line."""


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Like `numpy.zeros`, a large one takes memory only where it is written."""
    size = prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + LINE, np.uint8)
    start = -memory.ctypes.data % LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def aligned(array: np.ndarray) -> np.ndarray:
    """The array itself if it starts on a cache line, and else a copy that does."""
    if array.ctypes.data % LINE == 0 or not array.size:
        return array
    copy = aligned_zeros(array.shape, array.dtype)
    copy[...] = array
    return copy
