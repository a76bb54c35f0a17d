"""The network's weights in two arrays, as training holds them.

Torch pays for every tensor in every step. With 21 tables that would cost a small search as much again.
"""

from collections.abc import Mapping
from math import prod
from typing import Generic, NamedTuple

import numpy as np

from kgpath.members.flow.weights import LAYOUTS, Table, Weights

_AXES = {name: layout.axes for name, layout in LAYOUTS._asdict().items()}
_BY_TYPE = [name for name, axes in _AXES.items() if "T" in axes]
_COMMON = [name for name, axes in _AXES.items() if "T" not in axes]


class PackedWeights(NamedTuple, Generic[Table]):
    """The tables of `Weights` one after another, as arrays or as tensors.

    Attributes:
        by_type: Those that have a row for each edge type, `[6 + 4 L, T, D]`.
        common: The others, `[rows, D]`.
    """

    by_type: Table
    common: Table


def packed(tables: Mapping[str, np.ndarray]) -> PackedWeights[np.ndarray]:
    """Of all the tables, by name."""
    return PackedWeights(packed_by_type(tables), np.concatenate([_as_stack(tables[name], 1) for name in _COMMON]))


def packed_by_type(tables: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.concatenate([_as_stack(tables[name], 2) for name in _BY_TYPE])


def unpacked(weights: PackedWeights) -> Weights:
    """Each table, as a view."""
    layered = sum("L" in _AXES[name] for name in _BY_TYPE)
    depth = (len(weights.by_type) - (len(_BY_TYPE) - layered)) // layered
    sizes = {"L": depth, "D": weights.common.shape[1], "1": 1, "2": 2}
    tables = {}
    for names, stack in ((_BY_TYPE, weights.by_type), (_COMMON, weights.common)):
        row_shape = stack.shape[1:]
        start = 0
        for name in names:
            leading = [sizes[axis] for axis in _AXES[name][: -len(row_shape)]]
            stop = start + prod(leading)
            tables[name] = stack[start:stop].reshape(*leading, *row_shape)
            start = stop
    return Weights(**tables)


def _as_stack(table: np.ndarray, kept_axes: int) -> np.ndarray:
    return table.reshape(-1, *table.shape[-kept_axes:])
