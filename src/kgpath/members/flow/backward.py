"""The fused search's backward pass. It visits only the arrivals that the scores depend on, which are a few hundred.

`d_x` is the loss's gradient with respect to x, and `d_w` holds those of the learned tables. The computed ones get none.
"""

from typing import Any, NamedTuple

import numpy as np

from kgpath.graph.spans import NOTHING
from kgpath.members.flow.batch import ANSWERS, QueryBatch
from kgpath.members.flow.computed import Asked, Computed, Lookup, begin_query, end_query
from kgpath.members.flow.hiding import Hidden, hide
from kgpath.members.flow.search import (
    LOG_MASS_SCALE,
    Network,
    entry_of,
    film_of,
    focus_of,
    hidden_shift_of,
    key_of,
    prior_by_entity_of,
    prior_of,
    relation_of,
    sent,
    signature,
    weight_of,
)
from kgpath.members.flow.signatures import signature_backward
from kgpath.members.flow.tape import Tape, trace_of
from kgpath.members.flow.trace import NOWHERE, START, Trace, TraceSizes, aligned
from kgpath.members.flow.weights import INVERSE, Weights
from kgpath.numerics.kernels import inlined, inner, kernel
from kgpath.numerics.simd import add_outer, copy, dot, maximum, mean, where_above, zeros_like


class TraceGradient(NamedTuple):
    """The gradient with respect to a `Trace`. Rows hold only where `needed`, which is all false between queries.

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
    def empty(cls, most: TraceSizes, row: np.dtype) -> "TraceGradient":
        return cls(
            needed=np.zeros(most.arrivals, bool),
            state=aligned(most.arrivals, row),
            log_mass=np.empty(most.arrivals, np.float32),
            option=np.empty(most.options, np.float32),
        )


@kernel
def batch_backward(
    net: Network,
    batch: QueryBatch,
    computed: Computed,
    lookup: Lookup,
    tape: Tape,
    d_scores: np.ndarray,
    d_mass: np.ndarray,
    d_trace: TraceGradient,
    d_w: Weights,
) -> None:
    """Add to `d_w` what follows from the gradients of `batch_forward`'s results."""
    # The last traces are the likeliest to be still in the processor's cache.
    for row in range(len(batch.entity) - 1, -1, -1):
        trace = trace_of(tape, row)
        entity = batch.entity[row]
        asked = begin_query(computed, row, batch.edge_type[row], lookup)
        hidden = hide(net.spans, entity, asked.edge_type, NOTHING)
        prior = prior_of(net, entity, asked, hidden)
        d_prior = zeros_like(prior)
        for column in range(d_scores.shape[1]):
            candidate = tape.candidates[row, column]
            if candidate.entity == NOTHING:
                continue
            d_score = d_scores[row, column]
            d_prior += signature(net, asked, hidden, candidate.entity) * d_score
            signature_backward(net.spans, hidden, candidate.entity, prior * d_score, d_w)
            if candidate.arrival != NOWHERE:
                _readout_backward(net.w, trace, d_trace, asked, candidate.arrival, d_score, d_w)
            if column < ANSWERS:
                _total_mass_backward(trace, d_trace, candidate.arrival, d_mass[row, column])
        d_w.prior[asked.edge_type] += d_prior
        d_w.prior_by_entity[asked.edge_type] += d_prior * signature(net, asked, hidden, entity)
        signature_backward(net.spans, hidden, entity, d_prior * prior_by_entity_of(net.w, asked), d_w)
        _search_backward(net, trace, d_trace, asked, hidden, d_w)
        end_query(computed, row, lookup)


@inlined
def _add_to_arrival(d_trace: TraceGradient, arrival: int, d_state: Any, d_log_mass: float) -> None:
    if d_trace.needed[arrival]:
        d_trace.state[arrival] += d_state
        d_trace.log_mass[arrival] += d_log_mass
    else:
        d_trace.needed[arrival] = True
        d_trace.state[arrival] = d_state
        d_trace.log_mass[arrival] = d_log_mass


@inner
def _readout_backward(
    w: Weights, trace: Trace, d_trace: TraceGradient, asked: Asked, arrival: int, d_score: float, d_w: Weights
) -> None:
    hidden = trace.state[arrival] @ w.hidden[0] + hidden_shift_of(w, asked)
    d_hidden = where_above(hidden, 0, w.output[0] * d_score, 0)
    d_w.output[0] += maximum(hidden, 0) * d_score
    d_w.hidden_shift[asked.edge_type] += d_hidden
    add_outer(d_w.hidden[0], trace.state[arrival], d_hidden)
    _add_to_arrival(d_trace, arrival, w.hidden[0] @ d_hidden, np.float32(0))


@inlined
def _total_mass_backward(trace: Trace, d_trace: TraceGradient, arrival: int, d_mass: float) -> None:
    while arrival > START:
        _add_to_arrival(d_trace, arrival, zeros_like(trace.state[arrival]), d_mass * trace.arrivals[arrival].mass)
        arrival = trace.arrivals[arrival].previous


@inner
def _search_backward(
    net: Network, trace: Trace, d_trace: TraceGradient, asked: Asked, hidden: Hidden, d_w: Weights
) -> None:
    """Carry the gradients of states and masses back through the layers, to the tables."""
    for layer in range(len(net.w.transform) - 1, -1, -1):
        _receive_backward(net, trace, d_trace, layer, asked, hidden, d_w)
        for sender in range(trace.senders_by_layer[layer], trace.senders_by_layer[layer + 1]):
            _sender_backward(net, trace, d_trace, layer, asked, np.int64(sender), d_w)
    if d_trace.needed[START]:
        d_w.start[asked.edge_type] += d_trace.state[START]
        _entry_backward(net, trace.arrivals[START].entity, asked, hidden, copy(d_trace.state[START]), d_w)
    for arrival in range(trace.arrivals_by_step[-1]):
        d_trace.needed[arrival] = False


@inner
def _entry_backward(net: Network, entity: int, asked: Asked, hidden: Hidden, d_state: Any, d_w: Weights) -> None:
    d_w.entry[asked.edge_type] += d_state * signature(net, asked, hidden, entity)
    signature_backward(net.spans, hidden, np.int64(entity), d_state * entry_of(net.w, asked), d_w)


@inner
def _receive_backward(
    net: Network, trace: Trace, d_trace: TraceGradient, layer: int, asked: Asked, hidden: Hidden, d_w: Weights
) -> None:
    for index in range(trace.arrivals_by_step[layer + 1], trace.arrivals_by_step[layer + 2]):
        if not d_trace.needed[index]:
            continue
        arrival = trace.arrivals[index]
        d_state = copy(d_trace.state[index])
        if arrival.previous == NOWHERE:
            _entry_backward(net, arrival.entity, asked, hidden, d_state, d_w)
        else:
            _add_to_arrival(d_trace, arrival.previous, d_state, np.float32(0))
        d_w.by_mass[layer] += d_state * arrival.log_mass
        d_w.by_count[layer] += d_state * arrival.log_count
        d_w.arrived[layer] += d_state
        d_trace.log_mass[index] += LOG_MASS_SCALE * dot(d_state, net.w.by_mass[layer])


@inner
def _sender_backward(
    net: Network, trace: Trace, d_trace: TraceGradient, layer: int, asked: Asked, sender: int, d_w: Weights
) -> None:
    """Through one sender's messages, then its attention, and then its layer normalisation."""
    w = net.w
    options = range(trace.senders[sender].first_option, trace.senders[sender + 1].first_option)
    x = sent(w, trace, layer, asked, sender)
    d_x = zeros_like(x)
    d_log_mass = np.float32(0)
    sender_is_needed = False

    for index in options:
        option = trace.options[index]
        d_trace.option[index] = 0
        d_message = zeros_like(x)
        option_is_needed = False
        for edge in range(option.first_edge, option.first_edge + option.taken):
            target = trace.targets[edge]
            if d_trace.needed[target]:
                option_is_needed = True
                arrival = trace.arrivals[target]
                d_message += d_trace.state[target] * (weight_of(option.mass) / arrival.weight)
                d_trace.option[index] += d_trace.log_mass[target] * (option.mass / arrival.mass)
        if option_is_needed:
            sender_is_needed = True
            edge_type = net.spans.edge_type[option.span]
            d_x += d_message * relation_of(w, layer, asked, edge_type)
            d_log_mass += d_trace.option[index]
            d_w.relation[layer, edge_type] += d_message * x
            if edge_type ^ asked.edge_type <= INVERSE:
                d_w.kin_relation[layer, edge_type ^ asked.edge_type] += d_message * x
    if not sender_is_needed:
        return

    if not net.budget.uniform:
        probe = x + focus_of(w, layer, asked)
        d_probe = zeros_like(x)
        d_size_logit = np.float32(0)
        for index in options:
            option = trace.options[index]
            edge_type = net.spans.edge_type[option.span]
            d_logit = d_trace.option[index] - option.attention * d_log_mass
            d_probe += key_of(w, layer, asked, edge_type, option.log_size) * d_logit
            d_size_logit += option.log_size * d_logit
            d_w.key[layer, edge_type] += probe * d_logit
            if edge_type ^ asked.edge_type <= INVERSE:
                d_w.kin_key[layer, edge_type ^ asked.edge_type] += probe * d_logit
        d_w.size_key[layer] += probe * d_size_logit
        d_w.focus[layer, asked.edge_type] += d_probe
        d_x += d_probe

    normed = trace.normed[sender]
    source = trace.senders[sender].arrival
    d_w.film[layer, asked.edge_type] += d_x * maximum(normed, 0)
    d_normed = where_above(normed, 0, d_x * film_of(w, layer, asked), 0)
    d_mixed = (d_normed - mean(d_normed) - normed * mean(d_normed * normed)) * trace.senders[sender].scale
    d_w.shift[layer] += d_mixed
    add_outer(d_w.transform[layer], trace.state[source], d_mixed)
    _add_to_arrival(d_trace, source, w.transform[layer] @ d_mixed, d_log_mass)
