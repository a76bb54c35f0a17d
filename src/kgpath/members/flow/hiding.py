"""A search in a graph, as if that lacked one fact."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.spans import NOTHING, Spans, find_edge, find_span, size_of
from kgpath.numerics.kernels import inlined, inner

_LOGS = np.log(np.arange(1024).clip(1), dtype=np.float32)
"""Most counts are small, and their logs are looked up."""


class Hidden(NamedTuple):
    """A fact that a search must not see: its two entities, spans and edges. All are `NOTHING` if there is none."""

    head: int
    tail: int
    span: int
    inverse_span: int
    edge: int
    inverse_edge: int


@inner
def hide(spans: Spans, head: int, edge_type: int, tail: int) -> Hidden:
    """Where the graph has the fact, if it has it."""
    span = find_span(spans, head, edge_type) if tail != NOTHING else NOTHING
    edge = find_edge(spans, span, tail)
    if edge == NOTHING:
        return Hidden(edge, edge, edge, edge, edge, edge)
    inverse_span = find_span(spans, tail, edge_type ^ 1)
    return Hidden(head, tail, span, inverse_span, edge, find_edge(spans, inverse_span, head))


@inlined
def is_hidden(hidden: Hidden, edge: int) -> bool:
    signed = np.int64(edge)  # as in `visible_size`
    return bool((signed == hidden.edge) | (signed == hidden.inverse_edge))


@inlined
def log_of(count: int) -> np.float32:
    return _LOGS[np.uint32(count)] if count < len(_LOGS) else np.log(np.float32(count))


@inlined
def visible_size(spans: Spans, hidden: Hidden, span: int) -> tuple[int, np.float32]:
    """The number of a span's edges that are not hidden, and its log."""
    signed = np.int64(span)  # Numba would compare an unsigned number with a signed one as floats
    size = size_of(spans, span) - ((signed == hidden.span) | (signed == hidden.inverse_span))
    return size, log_of(size)
