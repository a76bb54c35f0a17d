"""An entity's signature says what kinds of edges it has: s = sum_r w_r S[r] / |w| + log(1 + degree) D / 3.

Here w_r = 1 + log(the size of its span of type r). Computed tables have an S of their own for each query. They also
add a vector for the entity's number of edges of the type asked for, one for that of its inverse, and one for each clue.
"""

from typing import Any

import numpy as np

from kgpath.graph.spans import NOTHING, Spans
from kgpath.members.flow.computed import BY_CLUE, BY_SIZE, SIGNATURE, Asked, seen_from
from kgpath.members.flow.counts.clues import CLUES
from kgpath.members.flow.hiding import Hidden, hide, log_of, visible_size
from kgpath.members.flow.weights import INVERSE, Weights
from kgpath.numerics.kernels import inlined, inner, kernel
from kgpath.numerics.simd import copy, zeros_like

_LEAST_SQUARES = np.float32(1e-12)
"""Spares an entity without edges a division by 0."""

MANY_SPANS = np.float32(16)
"""Beyond so many spans a computed signature stops growing, or a hub's would swamp all else. A round number."""

_DEGREE_DIVISOR = np.float32(3)
"""Brings a log degree near 1. A round number, not tuned. Stored networks depend on it."""


@inner
def _signature(spans: Spans, hidden: Hidden, w: Weights, entity: int) -> Any:
    total = zeros_like(w.degree[0])
    degree = 0
    squares = _LEAST_SQUARES
    for span in range(spans.first[entity], spans.first[entity + 1]):
        size, log_size = visible_size(spans, hidden, span)
        if size:
            weight = np.float32(1) + log_size
            total += w.signature[spans.edge_type[span]] * weight
            degree += size
            squares += weight * weight
    return total * (np.float32(1) / np.sqrt(squares)) + w.degree[0] * (log_of(1 + degree) / _DEGREE_DIVISOR)


@kernel
def fill_signatures(spans: Spans, w: Weights, signatures: np.ndarray) -> None:
    hidden = hide(spans, 0, 0, NOTHING)
    for entity in range(len(signatures)):
        signatures[entity] = _signature(spans, hidden, w, entity)


@inlined
def signature_of(spans: Spans, hidden: Hidden, w: Weights, signatures: np.ndarray, entity: int) -> Any:
    """From the table, unless that is empty or the entity has a hidden edge."""
    if entity == hidden.head or entity == hidden.tail or not len(signatures):
        return _signature(spans, hidden, w, np.int64(entity))
    return copy(signatures[entity])


@inner
def computed_signature(spans: Spans, hidden: Hidden, asked: Asked, entity: int) -> Any:
    """What the computed tables add for the entity's edges."""
    total = zeros_like(asked.own[0])
    by_size = zeros_like(total)
    weights = np.float32(0)
    squares = _LEAST_SQUARES
    for span in range(spans.first[entity], spans.first[entity + 1]):
        size, log_size = visible_size(spans, hidden, span)
        if size:
            edge_type = spans.edge_type[span]
            weight = np.float32(1) + log_size
            total += seen_from(asked, edge_type, SIGNATURE) * weight
            weights += weight
            squares += weight * weight
            if edge_type ^ asked.edge_type <= INVERSE:
                by_size += asked.own[BY_SIZE + (edge_type ^ asked.edge_type)] * weight
    return total * (np.float32(1) / np.sqrt(squares + weights * weights / MANY_SPANS)) + by_size


@inlined
def clue_vector(asked: Asked, entity: int) -> Any:
    """What its clues add."""
    total = zeros_like(asked.own[0])
    place = np.int64(asked.lookup.clue_of[entity]) - 1
    if place >= 0:
        for clue in range(CLUES):
            total += asked.own[BY_CLUE + clue] * asked.clues[place, clue]
    return total


@inlined
def _span_totals(spans: Spans, hidden: Hidden, entity: int) -> tuple[int, np.float32, np.float32]:
    """The entity's degree, the sum of its spans' weights w_r, and the sum of their squares."""
    degree = 0
    weights = np.float32(0)
    squares = _LEAST_SQUARES
    for span in range(spans.first[entity], spans.first[entity + 1]):
        size, log_size = visible_size(spans, hidden, span)
        if size:
            weight = np.float32(1) + log_size
            degree += size
            weights += weight
            squares += weight * weight
    return degree, weights, squares


@inner
def signature_backward(spans: Spans, hidden: Hidden, entity: int, d_signature: Any, d_w: Weights) -> None:
    """Add to the tables' gradients `d_w` what follows from the gradient of one signature."""
    degree, _, squares = _span_totals(spans, hidden, entity)
    d_w.degree[0] += d_signature * (log_of(1 + degree) / _DEGREE_DIVISOR)
    d_total = d_signature * (np.float32(1) / np.sqrt(squares))
    for span in range(spans.first[entity], spans.first[entity + 1]):
        size, log_size = visible_size(spans, hidden, span)
        if size:
            d_w.signature[spans.edge_type[span]] += d_total * (np.float32(1) + log_size)


@inner
def computed_signature_backward(spans: Spans, hidden: Hidden, entity: int, d_signature: Any, d_asked: Asked) -> None:
    """Likewise for the computed tables, clues included. `d_asked` has their gradients in place of their vectors."""
    _, weights, squares = _span_totals(spans, hidden, entity)
    d_total = d_signature * (np.float32(1) / np.sqrt(squares + weights * weights / MANY_SPANS))
    for span in range(spans.first[entity], spans.first[entity + 1]):
        size, log_size = visible_size(spans, hidden, span)
        if size:
            edge_type = spans.edge_type[span]
            weight = np.float32(1) + log_size
            d_asked.by_row[d_asked.lookup.row_of[edge_type], SIGNATURE] += d_total * weight
            if edge_type ^ d_asked.edge_type <= INVERSE:
                d_asked.own[BY_SIZE + (edge_type ^ d_asked.edge_type)] += d_signature * weight
    place = np.int64(d_asked.lookup.clue_of[entity]) - 1
    if place >= 0:
        for clue in range(CLUES):
            d_asked.own[BY_CLUE + clue] += d_signature * d_asked.clues[place, clue]
