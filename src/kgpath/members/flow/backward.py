"""The search run backwards. Only arrivals that the loss depends on are visited, which are a few hundred."""

from typing import Any, NamedTuple

import numpy as np

from kgpath.members.flow.hiding import Hidden
from kgpath.members.flow.search import (
    LOG_MASS_SCALE,
    Network,
    key_of,
    relation_of,
    sent,
    signature,
    weight_of,
)
from kgpath.members.flow.signatures import signature_backward
from kgpath.members.flow.trace import NOWHERE, START, Trace, aligned
from kgpath.members.flow.weights import INVERSE, Weights
from kgpath.numerics.kernels import inlined, inner
from kgpath.numerics.simd import add_outer, copy, dot, maximum, mean, where_above, zeros_like


class Slopes(NamedTuple):
    """The loss's gradient with respect to a `Trace`. Rows hold only where `needed`, which is all false between queries.

    Attributes:
        state: Of an arrival's state.
        log_mass: Of the log of its mass.
        option: Of the log of the mass on an option's edges.
    """

    needed: np.ndarray
    state: np.ndarray
    log_mass: np.ndarray
    option: np.ndarray

    @classmethod
    def of(cls, trace: Trace) -> "Slopes":
        count, row = len(trace.arrivals), trace.state.dtype
        scalars = (np.empty(size, np.float32) for size in (count, len(trace.options)))
        return cls(np.zeros(count, bool), aligned(count, row), *scalars)


@inlined
def add_slope(slopes: Slopes, arrival: int, of_state: Any, of_log_mass: float) -> None:
    if slopes.needed[arrival]:
        slopes.state[arrival] += of_state
        slopes.log_mass[arrival] += of_log_mass
    else:
        slopes.needed[arrival], slopes.state[arrival], slopes.log_mass[arrival] = True, of_state, of_log_mass


@inner
def readout_backward(
    w: Weights, trace: Trace, slopes: Slopes, asked: int, arrival: int, slope: float, grad: Weights
) -> None:
    hidden = trace.state[arrival] @ w.hidden[0] + w.hidden_shift[asked]
    of_hidden = where_above(hidden, 0, w.output[0] * slope, 0)
    grad.output[0] += maximum(hidden, 0) * slope
    grad.hidden_shift[asked] += of_hidden
    add_outer(grad.hidden[0], trace.state[arrival], of_hidden)
    add_slope(slopes, arrival, w.hidden[0] @ of_hidden, 0.0)


@inner
def search_backward(net: Network, trace: Trace, slopes: Slopes, asked: int, hidden: Hidden, grad: Weights) -> None:
    """Carry the slopes of states and masses back to the weights, and add them to `grad`."""
    for layer in range(len(net.w.transform) - 1, -1, -1):
        _receive_backward(net, trace, slopes, layer, asked, hidden, grad)
        for sender in range(trace.senders_by_layer[layer], trace.senders_by_layer[layer + 1]):
            _sender_backward(net, trace, slopes, layer, asked, np.int64(sender), grad)
    if slopes.needed[START]:
        grad.start[asked] += slopes.state[START]
        _entry_backward(net, trace.arrivals[START].entity, asked, hidden, copy(slopes.state[START]), grad)
    for arrival in range(trace.arrivals_by_step[-1]):
        slopes.needed[arrival] = False


@inner
def _entry_backward(net: Network, entity: int, asked: int, hidden: Hidden, slope: Any, grad: Weights) -> None:
    grad.entry[asked] += slope * signature(net, hidden, entity)
    signature_backward(net.spans, hidden, np.int64(entity), slope * net.w.entry[asked], grad)


@inner
def _receive_backward(
    net: Network, trace: Trace, slopes: Slopes, layer: int, asked: int, hidden: Hidden, grad: Weights
) -> None:
    w = net.w
    for index in range(trace.arrivals_by_step[layer + 1], trace.arrivals_by_step[layer + 2]):
        if not slopes.needed[index]:
            continue
        arrival, slope = trace.arrivals[index], copy(slopes.state[index])
        if arrival.previous == NOWHERE:
            _entry_backward(net, arrival.entity, asked, hidden, slope, grad)
        else:
            add_slope(slopes, arrival.previous, slope, 0.0)
        grad.by_mass[layer] += slope * arrival.log_mass
        grad.by_count[layer] += slope * arrival.log_count
        grad.arrived[layer] += slope
        slopes.log_mass[index] += LOG_MASS_SCALE * dot(slope, w.by_mass[layer])


@inner
def _sender_backward(
    net: Network, trace: Trace, slopes: Slopes, layer: int, asked: int, sender: int, grad: Weights
) -> None:
    spans, w = net.spans, net.w
    options = range(trace.senders[sender].first_option, trace.senders[sender + 1].first_option)
    x = sent(w, trace, layer, asked, sender)
    of_x, of_log_mass, any_needed = zeros_like(x), np.float32(0), False

    for index in options:
        option, slopes.option[index] = trace.options[index], 0
        of_message, needed = zeros_like(x), False
        for edge in range(option.first_edge, option.first_edge + option.taken):
            target = trace.targets[edge]
            if slopes.needed[target]:
                arrival, needed = trace.arrivals[target], True
                of_message += slopes.state[target] * (weight_of(option.mass) / arrival.weight)
                slopes.option[index] += slopes.log_mass[target] * (option.mass / arrival.mass)
        if needed:
            edge_type, any_needed = spans.edge_type[option.span], True
            of_x += of_message * relation_of(w, layer, asked, edge_type)
            of_log_mass += slopes.option[index]
            grad.relation[layer, edge_type] += of_message * x
            if edge_type ^ asked <= INVERSE:
                grad.kin_relation[layer, edge_type ^ asked] += of_message * x
    if not any_needed:
        return

    if not net.budget.uniform:
        seeking, of_seeking, by_size = x + w.focus[layer, asked], zeros_like(x), np.float32(0)
        for index in options:
            option = trace.options[index]
            edge_type, of_logit = spans.edge_type[option.span], slopes.option[index] - option.attention * of_log_mass
            of_seeking += key_of(w, layer, asked, edge_type, option.log_size) * of_logit
            by_size += option.log_size * of_logit
            grad.key[layer, edge_type] += seeking * of_logit
            if edge_type ^ asked <= INVERSE:
                grad.kin_key[layer, edge_type ^ asked] += seeking * of_logit
        grad.size_key[layer] += seeking * by_size
        grad.focus[layer, asked] += of_seeking
        of_x += of_seeking

    normed, source = trace.normed[sender], trace.senders[sender].arrival
    grad.film[layer, asked] += of_x * maximum(normed, 0)
    of_normed = where_above(normed, 0, of_x * w.film[layer, asked], 0)
    of_mixed = (of_normed - mean(of_normed) - normed * mean(of_normed * normed)) * trace.senders[sender].scale
    grad.shift[layer] += of_mixed
    add_outer(grad.transform[layer], trace.state[source], of_mixed)
    add_slope(slopes, source, w.transform[layer] @ of_mixed, of_log_mass)
