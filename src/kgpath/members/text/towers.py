"""Two small networks over frozen `inputs` v: one for a query, and one for a candidate.

    query = temperature_r unit(P v * (1 + stretch_r) + B (relu(A v + shift_r) * (1 + gate_r)))
    key   = unit(P v + D relu(C v))

A score is their product. The functions take NumPy arrays or tensors alike, so answering needs no torch.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from kgpath.support.stored import Arrays

_GAIN = 4.0
"""Brings the entries of a unit vector nearer to 1. A round number. Stored towers depend on it."""

_CENTRE_LENGTH = 0.7
"""Of the neighbours' centre, beside an entity's own vector of length 1. Not tuned. Stored towers depend on it."""


def initial_weights(size: int, width: int, edge_types: int, seed: int) -> Arrays:
    """For inputs of that `size`, by their names in the formulas above."""
    rng = np.random.default_rng(seed)
    hidden = 2 * width
    shapes = {"P": (size, width), "A": (size, hidden), "B": (hidden, width), "C": (size, hidden), "D": (hidden, width)}
    weights = {name: rng.uniform(-1, 1, shape) / np.sqrt(shape[0]) for name, shape in shapes.items()}
    weights |= {name: np.zeros((edge_types, hidden)) for name in ("shift", "gate")}
    weights |= {"stretch": np.zeros((edge_types, width)), "log_temperature": np.full((edge_types, 1), 3.0)}
    return {name: array.astype(np.float32) for name, array in weights.items()}


def inputs(w: Mapping[str, Any], vectors: Any, centres: Any, join: Callable = np.hstack) -> Any:
    """Each entity's text vector, and then that of its neighbours if the towers have room for it, `[N, size]`."""
    return join([vectors, _CENTRE_LENGTH * centres])[:, : len(w["P"])]


def unit(rows: Any) -> Any:
    """`[B, D]`. A row of zeros stays one."""
    return rows / ((rows * rows).sum(1)[:, None] + 1e-12) ** 0.5


def queries(w: Mapping[str, Any], vectors: Any, edge_types: Any, dropout: Callable = lambda rows: rows) -> Any:
    """`[B, size]` and `[B]` to `[B, width]`."""
    hidden = (_GAIN * vectors @ w["A"] + w["shift"][edge_types]).clip(0) * (1 + w["gate"][edge_types])
    direction = _GAIN * vectors @ w["P"] * (1 + w["stretch"][edge_types]) + dropout(hidden) @ w["B"]
    return unit(direction) * np.e ** w["log_temperature"][edge_types]


def keys(w: Mapping[str, Any], vectors: Any, dropout: Callable = lambda rows: rows) -> Any:
    """`[N, size]` to `[N, width]`."""
    return unit(vectors @ w["P"] + dropout((vectors @ w["C"]).clip(0)) @ w["D"])
