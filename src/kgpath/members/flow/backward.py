"""The fused search's backward pass. It visits only the arrivals that the scores depend on, which are a few hundred.

`d_x` is the loss's gradient with respect to x, and `d` holds those of the tables. A table is a sum, so its learned
part and its computed part get the same.
"""

from typing import Any, NamedTuple

import numpy as np

from kgpath.graph.spans import NOTHING
from kgpath.members.flow.batch import ANSWERS, QueryBatch
from kgpath.members.flow.computed import (
    ENTRY,
    FILM,
    FOCUS,
    HIDDEN_SHIFT,
    KEY,
    ORIGIN,
    PER_LAYER,
    PRIOR,
    PRIOR_BY_ENTITY,
    RELATION,
    Asked,
    Computed,
    Lookup,
    begin_query,
    end_query,
)
from kgpath.members.flow.hiding import Hidden, hide, log_of, visible_size
from kgpath.members.flow.network import (
    Network,
    entry_of,
    film_of,
    focus_of,
    hidden_shift_of,
    key_of,
    prior_by_entity_of,
    prior_of,
    relation_of,
    signature,
)
from kgpath.members.flow.search import (
    LOG_MASS_SCALE,
    arrivals_after,
    edges_of_layer,
    options_of_layer,
    senders_of,
    sent,
)
from kgpath.members.flow.signatures import computed_signature_backward, signature_backward
from kgpath.members.flow.tape import Tape, trace_of
from kgpath.members.flow.trace import NOWHERE, START, Trace, TraceSizes
from kgpath.members.flow.weights import INVERSE, Weights
from kgpath.numerics.alignment import aligned_zeros
from kgpath.numerics.kernels import inlined, inner, kernel
from kgpath.numerics.simd import add_outer, copy, dot, maximum, mean, where_above, zeros_like


class TraceGradient(NamedTuple):
    """The gradient with respect to a `Trace`. Rows hold only where `needed`, which is all false between queries.

    Attributes:
        state: Of an arrival's state.
        log_mass: Of the log of its mass.
        option: Of the log of the mass on an option's edges.
        sent: Of the x that a sender sends.
    """

    needed: np.ndarray
    state: np.ndarray
    log_mass: np.ndarray
    option: np.ndarray
    sent: np.ndarray

    @classmethod
    def empty(cls, most: TraceSizes, row: np.dtype) -> "TraceGradient":
        return cls(
            needed=np.zeros(most.arrivals, bool),
            state=aligned_zeros((most.arrivals,), row),
            log_mass=np.empty(most.arrivals, np.float32),
            option=np.empty(most.options, np.float32),
            sent=aligned_zeros((most.senders,), row),
        )


class Gradient(NamedTuple):
    """With respect to the learned tables, and to one query's computed ones."""

    w: Weights
    asked: Asked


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
    d_computed: Computed,
    d_lookup: Lookup,
) -> None:
    """Add to `d_w` and `d_computed` what follows from the gradients of `batch_forward`'s results.

    Where no gradient of `computed` is wanted, `d_computed` is a `Computed.zero`, and is thrown away.
    """
    # The last traces are the likeliest to be still in the processor's cache.
    for row in range(len(batch.entity) - 1, -1, -1):
        trace = trace_of(tape, row)
        entity = batch.entity[row]
        asked = begin_query(computed, row, batch.edge_type[row], lookup)
        d = Gradient(d_w, begin_query(d_computed, row, asked.edge_type, d_lookup))
        hidden = hide(net.spans, entity, asked.edge_type, NOTHING)
        prior = prior_of(net, entity, asked, hidden)
        d_prior = zeros_like(prior)
        for column in range(d_scores.shape[1]):
            candidate = tape.candidates[row, column]
            if candidate.entity == NOTHING:
                continue
            d_score = d_scores[row, column]
            d_prior += signature(net, asked, hidden, candidate.entity) * d_score
            _signature_backward(net, hidden, candidate.entity, prior * d_score, d)
            if candidate.arrival != NOWHERE:
                d_state = _readout_backward(net.w, tape.candidate_state[row, column], asked, d_score, d)
                _add_to_arrival(d_trace, candidate.arrival, d_state, np.float32(0))
            if column < ANSWERS:
                _total_mass_backward(trace, d_trace, candidate.arrival, d_mass[row, column])
        _add_to_own(d, d.w.prior, PRIOR, d_prior)
        _add_to_own(d, d.w.prior_by_entity, PRIOR_BY_ENTITY, d_prior * signature(net, asked, hidden, entity))
        _signature_backward(net, hidden, entity, d_prior * prior_by_entity_of(net.w, asked), d)
        _search_backward(net, trace, d_trace, asked, hidden, d)
        end_query(computed, row, lookup)
        end_query(d_computed, row, d_lookup)


@inlined
def _add_to_own(d: Gradient, d_learned: np.ndarray, vector: int, gradient: Any) -> None:
    """To a vector of the query's edge type."""
    d_learned[d.asked.edge_type] += gradient
    d.asked.own[vector] += gradient


@inlined
def _add_to_row(d: Gradient, d_learned: np.ndarray, vector: int, edge_type: int, gradient: Any) -> None:
    """To a vector of any edge type."""
    d_learned[edge_type] += gradient
    if len(d.asked.by_row) > 1:
        d.asked.by_row[d.asked.lookup.row_of[edge_type], vector] += gradient


@inlined
def _signature_backward(net: Network, hidden: Hidden, entity: int, d_signature: Any, d: Gradient) -> None:
    signature_backward(net.spans, hidden, entity, d_signature, d.w)
    if len(d.asked.by_row) > 1:
        computed_signature_backward(net.spans, hidden, entity, d_signature, d.asked)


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
def _readout_backward(w: Weights, state: Any, asked: Asked, d_score: float, d: Gradient) -> Any:
    """Returns the gradient of the `state`."""
    hidden = state @ w.hidden[0] + hidden_shift_of(w, asked)
    d_hidden = where_above(hidden, 0, w.output[0] * d_score, 0)
    d.w.output[0] += maximum(hidden, 0) * d_score
    _add_to_own(d, d.w.hidden_shift, HIDDEN_SHIFT, d_hidden)
    add_outer(d.w.hidden[0], state, d_hidden)
    return w.hidden[0] @ d_hidden


@inlined
def _total_mass_backward(trace: Trace, d_trace: TraceGradient, arrival: int, d_mass: float) -> None:
    while arrival > START:
        _add_to_arrival(d_trace, arrival, zeros_like(trace.state[arrival]), d_mass * trace.arrivals[arrival].mass)
        arrival = trace.arrivals[arrival].previous


@inner
def _search_backward(
    net: Network, trace: Trace, d_trace: TraceGradient, asked: Asked, hidden: Hidden, d: Gradient
) -> None:
    """Carry the gradients of states and masses back through the layers, to the tables."""
    for layer in range(len(net.w.transform) - 1, -1, -1):
        _receive_backward(net, trace, d_trace, layer, asked, hidden, d)
        _send_backward(net.w, trace, d_trace, layer, asked, d)
        for sender in senders_of(trace, layer):
            if d_trace.needed[trace.senders[sender].arrival]:
                _attention_backward(net, trace, d_trace, layer, asked, hidden, sender, d)
                _transform_backward(net.w, trace, d_trace, layer, asked, sender, d)
    if d_trace.needed[START]:
        _add_to_own(d, d.w.start, ORIGIN, copy(d_trace.state[START]))
        _entry_backward(net, trace.arrivals[START].entity, asked, hidden, copy(d_trace.state[START]), d)
    for arrival in range(trace.arrivals_by_step[-1]):
        d_trace.needed[arrival] = False


@inner
def _entry_backward(net: Network, entity: int, asked: Asked, hidden: Hidden, d_state: Any, d: Gradient) -> None:
    _add_to_own(d, d.w.entry, ENTRY, d_state * signature(net, asked, hidden, entity))
    _signature_backward(net, hidden, np.int64(entity), d_state * entry_of(net.w, asked), d)


@inner
def _receive_backward(
    net: Network, trace: Trace, d_trace: TraceGradient, layer: int, asked: Asked, hidden: Hidden, d: Gradient
) -> None:
    for index in arrivals_after(trace, layer + 1):
        if not d_trace.needed[index]:
            continue
        arrival = trace.arrivals[index]
        d_state = copy(d_trace.state[index])
        if arrival.previous == NOWHERE:
            _entry_backward(net, arrival.entity, asked, hidden, d_state, d)
        else:
            _add_to_arrival(d_trace, arrival.previous, d_state, np.float32(0))
        d.w.by_mass[layer] += d_state * arrival.log_mass
        d.w.by_count[layer] += d_state * log_of(arrival.count)
        d.w.arrived[layer] += d_state
        d_trace.log_mass[index] += LOG_MASS_SCALE * dot(d_state, net.w.by_mass[layer])


@inner
def _send_backward(w: Weights, trace: Trace, d_trace: TraceGradient, layer: int, asked: Asked, d: Gradient) -> None:
    """Through the edges that lead to needed arrivals, whose senders are then needed too."""
    film = film_of(w, layer, asked)
    for sender in senders_of(trace, layer):
        d_trace.sent[sender] = zeros_like(film)
    for option in options_of_layer(trace, layer):
        d_trace.option[option] = 0
    for index in edges_of_layer(trace, layer):
        edge = trace.edges[index]
        if not d_trace.needed[edge.target]:
            continue
        target = trace.arrivals[edge.target]
        d_log_mass = d_trace.log_mass[edge.target] * (edge.mass / target.mass)
        d_trace.option[edge.option] += d_log_mass
        _add_to_arrival(d_trace, trace.senders[edge.sender].arrival, zeros_like(film), np.float32(0))
        d_message = d_trace.state[edge.target] * (edge.weight / target.weight)
        d_trace.sent[edge.sender] += d_message * relation_of(w, layer, asked, edge.edge_type)
        d_relation = d_message * sent(trace, edge.sender, film)
        _add_to_row(d, d.w.relation[layer], RELATION + PER_LAYER * layer, edge.edge_type, d_relation)
        if edge.edge_type ^ asked.edge_type <= INVERSE:
            d.w.kin_relation[layer, edge.edge_type ^ asked.edge_type] += d_relation


@inner
def _attention_backward(
    net: Network,
    trace: Trace,
    d_trace: TraceGradient,
    layer: int,
    asked: Asked,
    hidden: Hidden,
    index: int,
    d: Gradient,
) -> None:
    """From the mass on a sender's options to its own mass, and through their softmax to its x."""
    w = net.w
    sender = trace.senders[index]
    d_log_mass = np.float32(0)
    for each in range(sender.first_option, trace.senders[index + 1].first_option):
        d_log_mass += d_trace.option[each]
    d_trace.log_mass[sender.arrival] += d_log_mass
    if net.budget.uniform:
        return

    probe = sent(trace, index, film_of(w, layer, asked)) + focus_of(w, layer, asked)
    d_probe = zeros_like(probe)
    d_by_size = np.float32(0)
    entity = trace.arrivals[sender.arrival].entity
    option = np.int64(sender.first_option)
    for span in range(net.spans.first[entity], net.spans.first[entity + 1]):
        size, log_size = visible_size(net.spans, hidden, span)
        if size:
            edge_type = net.spans.edge_type[span]
            attention = sender.share * trace.odds[np.uint32(option)]
            d_logit = d_trace.option[np.uint32(option)] - attention * d_log_mass
            d_probe += key_of(w, layer, asked, edge_type) * d_logit
            d_by_size += log_size * d_logit
            _add_to_row(d, d.w.key[layer], KEY + PER_LAYER * layer, edge_type, probe * d_logit)
            if edge_type ^ asked.edge_type <= INVERSE:
                d.w.kin_key[layer, edge_type ^ asked.edge_type] += probe * d_logit
            option += 1
    d.w.size_key[layer] += probe * d_by_size
    d_probe += w.size_key[layer] * d_by_size
    _add_to_own(d, d.w.focus[layer], FOCUS + PER_LAYER * layer, d_probe)
    d_trace.sent[index] += d_probe


@inner
def _transform_backward(
    w: Weights, trace: Trace, d_trace: TraceGradient, layer: int, asked: Asked, sender: int, d: Gradient
) -> None:
    """From a sender's x, through its layer normalisation, to its state."""
    normed = trace.normed[sender]
    d_x = d_trace.sent[sender]
    _add_to_own(d, d.w.film[layer], FILM + PER_LAYER * layer, d_x * maximum(normed, 0))
    d_normed = where_above(normed, 0, d_x * film_of(w, layer, asked), 0)
    d_mixed = (d_normed - mean(d_normed) - normed * mean(d_normed * normed)) * trace.senders[sender].scale
    d.w.shift[layer] += d_mixed
    add_outer(d.w.transform[layer], trace.sender_state[sender], d_mixed)
    d_trace.state[trace.senders[sender].arrival] += w.transform[layer] @ d_mixed
