"""An entity's signature says what kinds of edges it has: s = sum_r w_r S[r] / |w| + log(1 + degree) D / 3.

Here w_r = 1 + log(the size of its span of type r).
"""

from typing import Any

import numpy as np

from kgpath.graph.spans import Spans
from kgpath.members.flow.hiding import Hidden, hide, log_of, visible_size
from kgpath.members.flow.weights import Weights
from kgpath.numerics.kernels import inlined, inner, kernel
from kgpath.numerics.simd import copy, zeros_like


@inner
def _scales(spans: Spans, hidden: Hidden, entity: int) -> tuple[float, float]:
    """1 / |w|, and the feature of the degree."""
    degree, squares = 0, 1e-12
    for span in range(spans.first[entity], spans.first[entity + 1]):
        size, log_size = visible_size(spans, hidden, span)
        if size:
            degree += size
            squares += (1 + log_size) ** 2
    return 1 / np.sqrt(squares), log_of(1 + degree) / 3


@inner
def _signature(spans: Spans, hidden: Hidden, w: Weights, entity: int) -> Any:
    total, degree, squares = zeros_like(w.degree[0]), 0, np.float32(1e-12)
    for span in range(spans.first[entity], spans.first[entity + 1]):
        size, log_size = visible_size(spans, hidden, span)
        if size:
            weight = np.float32(1) + log_size
            total += w.signature[spans.edge_type[span]] * weight
            degree, squares = degree + size, squares + weight * weight
    return total * (np.float32(1) / np.sqrt(squares)) + w.degree[0] * (log_of(1 + degree) / np.float32(3))


@kernel
def fill_signatures(spans: Spans, w: Weights, signatures: np.ndarray) -> None:
    hidden = hide(spans, 0, 0, -1)
    for entity in range(len(signatures)):
        signatures[entity] = _signature(spans, hidden, w, entity)


@inlined
def signature_of(spans: Spans, hidden: Hidden, w: Weights, signatures: np.ndarray, entity: int) -> Any:
    """From the table, unless that is empty or the entity has a hidden edge."""
    if entity == hidden.head or entity == hidden.tail or not len(signatures):
        return _signature(spans, hidden, w, np.int64(entity))
    return copy(signatures[entity])


@inner
def signature_backward(spans: Spans, hidden: Hidden, entity: int, slope: Any, grad: Weights) -> None:
    """Add to the weights' gradient what follows from the `slope` of one signature."""
    scale, degree = _scales(spans, hidden, entity)
    grad.degree[0] += slope * degree
    for span in range(spans.first[entity], spans.first[entity + 1]):
        size, log_size = visible_size(spans, hidden, span)
        if size:
            grad.signature[spans.edge_type[span]] += slope * ((1 + log_size) * scale)
