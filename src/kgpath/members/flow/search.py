"""The network's forward pass as one fused search. `tensor_search.py` defines what it computes.

A layer is a series of short loops, each over all its senders, options, edges or arrivals. They have few branches that
depend on the data, so the processor works on many items at once.
"""

from typing import Any

import numpy as np

from kgpath.graph.spans import Spans
from kgpath.members.flow.computed import Asked
from kgpath.members.flow.hiding import Hidden, is_hidden, log_of, visible_size
from kgpath.members.flow.network import (
    Network,
    entry_of,
    film_of,
    focus_of,
    hidden_shift_of,
    key_of,
    relation_of,
    signature,
    start_of,
)
from kgpath.members.flow.trace import FIRST_STEP, LEVELS, NOWHERE, START, Trace
from kgpath.members.flow.weights import Weights
from kgpath.numerics.exponential import exponentiate
from kgpath.numerics.kernels import inlined, inner
from kgpath.numerics.simd import copy, dot, maximum, mean, prefetch, zeros_like

# Stored networks depend on the next four constants, and on those of `trace.py`. Changing one takes a new format.
TOP_BITS = int(np.float32(1.06).view(np.int32))
"""Level 0 begins here. A round number would put masses like 1/2 on a boundary, where rounding decides."""

LEVEL_SHIFT = 20
"""Leaves a float32's exponent and three more bits, which makes eight levels for each halving."""

LOG_MASS_SCALE = 0.2
"""Brings log masses near the size of a state's other inputs. A round number, not tuned."""

EPSILON = 1e-5
"""That of the layer normalisation, as in torch."""


@inner
def search(net: Network, trace: Trace, entity: int, asked: Asked, hidden: Hidden, prior: Any) -> None:
    """Let one unit of mass flow from `entity`, and fill the trace. Call `forget_arrivals` before the next search."""
    own_signature = signature(net, asked, hidden, entity)
    first = trace.arrivals[START]
    first.entity = entity
    first.previous = NOWHERE
    first.mass = 1
    first.level = 0
    first.signature_score = dot(prior, own_signature)
    trace.latest[entity] = START
    trace.state[START] = own_signature * entry_of(net.w, asked) + start_of(net.w, asked)
    trace.arrivals_by_step[0] = START
    trace.arrivals_by_step[1] = START + 1
    trace.senders[0].first_option = 0
    for layer in range(len(net.w.transform)):
        _choose_senders(net, trace, layer)
        _transform(net.spans, net.w, trace, layer)
        _score_options(net, trace, layer, asked, hidden)
        _share_mass(trace, layer)
        taken = _choose_options(net, trace, layer)
        _follow(net, trace, layer, hidden, taken)
        _send(net.w, trace, layer, asked)
        _receive(net, trace, layer, asked, hidden, prior)


@inlined
def forget_arrivals(trace: Trace) -> None:
    """Reset `latest`, at a cost that does not grow with the number of entities."""
    for arrival in range(START, trace.arrivals_by_step[-1]):
        trace.latest[trace.arrivals[arrival].entity] = NOWHERE


@inlined
def _level(mass: float) -> Any:
    """A float's bits grow like its logarithm. Levels index a table, so a mass that is not a number gets the last."""
    level = (TOP_BITS - np.float32(mass).view(np.int32)) >> LEVEL_SHIFT
    return level if 0 <= level < LEVELS else LEVELS


@inlined
def _clear(load: np.ndarray) -> None:
    for level in range(len(load)):
        load[level] = 0


@inlined
def _cut(load: np.ndarray, room: int) -> int:
    """The first level that is left out: that of which less than half fits.

    A level is taken whole or not at all, since only the entities' names could choose within it.
    """
    for level in range(LEVELS):
        if load[level] > 2 * room:
            return level
        room -= load[level]
    return LEVELS


@inlined
def senders_of(trace: Trace, layer: int) -> range:
    return range(trace.senders_by_layer[layer], trace.senders_by_layer[layer + 1])


@inlined
def edges_of_layer(trace: Trace, layer: int) -> range:
    return range(trace.edges_by_layer[layer], trace.edges_by_layer[layer + 1])


@inlined
def arrivals_after(trace: Trace, steps: int) -> range:
    return range(trace.arrivals_by_step[steps], trace.arrivals_by_step[steps + 1])


@inner
def _choose_senders(net: Network, trace: Trace, layer: int) -> None:
    """Those of the last step's arrivals that have most mass."""
    _clear(trace.load)
    for arrival in arrivals_after(trace, layer):
        trace.load[trace.arrivals[arrival].level] += 1
    cut = _cut(trace.load, net.budget.frontier)
    end = np.int64(trace.senders_by_layer[layer])
    for arrival in arrivals_after(trace, layer):
        trace.senders[np.uint32(end)].arrival = arrival  # the next one overwrites it, unless it is chosen
        end += trace.arrivals[arrival].level < cut
    trace.senders_by_layer[layer + 1] = end


@inner
def _transform(spans: Spans, w: Weights, trace: Trace, layer: int) -> None:
    """LayerNorm(z W + b), of each sender's state z."""
    for sender in senders_of(trace, layer):
        source = trace.senders[sender].arrival
        first_span = spans.first[trace.arrivals[source].entity]
        prefetch(spans.start, first_span)
        prefetch(spans.edge_type, first_span)
        trace.sender_state[sender] = copy(trace.state[source])
        trace.normed[sender] = trace.state[source] @ w.transform[layer] + w.shift[layer]
    for sender in senders_of(trace, layer):
        centred = trace.normed[sender] - mean(trace.normed[sender])
        scale = np.float32(1) / np.sqrt(mean(centred * centred) + np.float32(EPSILON))
        trace.senders[sender].scale = scale
        trace.normed[sender] = centred * scale


@inlined
def sent(trace: Trace, sender: int, film: Any) -> Any:
    """x, from which a sender's attention and messages are made."""
    return maximum(trace.normed[sender], 0) * film


@inner
def _score_options(net: Network, trace: Trace, layer: int, asked: Asked, hidden: Hidden) -> None:
    """List each sender's spans, with their logits in place of their odds."""
    spans = net.spans
    w = net.w
    film = film_of(w, layer, asked)
    focus = focus_of(w, layer, asked)
    end = np.int64(trace.senders[trace.senders_by_layer[layer]].first_option)
    for sender in senders_of(trace, layer):
        probe = zeros_like(film) if net.budget.uniform else sent(trace, sender, film) + focus
        by_size = dot(probe, w.size_key[layer])
        entity = trace.arrivals[trace.senders[sender].arrival].entity
        for span in range(spans.first[entity], spans.first[entity + 1]):
            size, log_size = visible_size(spans, hidden, span)
            if size:
                logit = dot(probe, key_of(w, layer, asked, spans.edge_type[span])) + by_size * log_size
                trace.odds[np.uint32(end)] = logit
                option = trace.options[np.uint32(end)]
                option.sender = sender
                option.span = span
                option.size = size
                end += 1
        trace.senders[sender + 1].first_option = end


@inlined
def options_of_layer(trace: Trace, layer: int) -> range:
    first = trace.senders[trace.senders_by_layer[layer]].first_option
    return range(first, trace.senders[trace.senders_by_layer[layer + 1]].first_option)


@inner
def _share_mass(trace: Trace, layer: int) -> None:
    """From logits to attention, by a softmax over each sender's options."""
    options = options_of_layer(trace, layer)
    exponentiate(trace.odds[options.start : options.stop])
    for index in senders_of(trace, layer):
        sender = trace.senders[index]
        total = np.float32(1)  # the option to stop, whose logit is 0
        for option in range(sender.first_option, trace.senders[index + 1].first_option):
            total += trace.odds[option]
        sender.share = np.float32(1) / total
        sender.mass = trace.arrivals[sender.arrival].mass


@inlined
def _edge_mass(trace: Trace, index: int) -> float:
    """What each edge of that option carries."""
    option = trace.options[index]
    sender = trace.senders[option.sender]
    return sender.mass * (sender.share * trace.odds[index]) / np.float32(option.size)


@inner
def _choose_options(net: Network, trace: Trace, layer: int) -> int:
    """List in `taken` the options whose edges carry most mass. Returns their number."""
    _clear(trace.load)
    for index in options_of_layer(trace, layer):
        option = trace.options[index]
        level = _level(_edge_mass(trace, index))
        option.level = level
        trace.load[np.uint32(level)] += option.size
    cut = _cut(trace.load, net.budget.edges * (1 if layer else FIRST_STEP))
    count = 0
    for index in options_of_layer(trace, layer):
        trace.taken[np.uint32(count)] = index  # the next one overwrites it, unless it is taken
        count += trace.options[index].level < cut
    return count


@inner
def _follow(net: Network, trace: Trace, layer: int, hidden: Hidden, taken: int) -> None:
    """List the edges of the options that are taken, and an arrival for each entity that they lead to."""
    spans = net.spans
    first = np.int64(trace.arrivals_by_step[layer + 1])
    arrivals = first
    edges = np.int64(trace.edges_by_layer[layer])
    for index in trace.taken[:taken]:
        prefetch(spans.tail, spans.start[trace.options[index].span])
    for index in trace.taken[:taken]:
        span = trace.options[index].span
        sender = trace.options[index].sender
        edge_type = spans.edge_type[span]
        mass = _edge_mass(trace, index)
        weight = np.sqrt(np.sqrt(mass))
        for stored in range(spans.start[span], spans.start[span + 1]):
            if is_hidden(hidden, stored):
                continue
            entity = spans.tail[stored]
            latest = np.int64(trace.latest[entity])
            is_new = latest < first
            arrival = trace.arrivals[np.uint32(arrivals)]  # the next one overwrites it, unless it is new
            arrival.entity = entity
            arrival.previous = latest
            target = max(latest, arrivals * is_new)
            arrivals += is_new
            trace.latest[entity] = target
            edge = trace.edges[np.uint32(edges)]
            edge.sender = sender
            edge.option = index
            edge.edge_type = edge_type
            edge.target = target
            edge.mass = mass
            edge.weight = weight
            edges += 1
    trace.arrivals_by_step[layer + 2] = arrivals
    trace.edges_by_layer[layer + 1] = edges


@inner
def _send(w: Weights, trace: Trace, layer: int, asked: Asked) -> None:
    """Add up what the edges bring to each arrival. Its `state` gets the weighted sum of their messages."""
    film = film_of(w, layer, asked)
    for index in arrivals_after(trace, layer + 1):
        arrival = trace.arrivals[index]
        arrival.count = 0
        arrival.mass = 0
        arrival.weight = 0
        trace.state[index] = zeros_like(film)
    for index in edges_of_layer(trace, layer):
        edge = trace.edges[index]
        message = sent(trace, edge.sender, film) * relation_of(w, layer, asked, edge.edge_type)
        trace.state[edge.target] += message * edge.weight
        arrival = trace.arrivals[edge.target]
        arrival.count += 1
        arrival.mass += edge.mass
        arrival.weight += edge.weight


@inner
def _receive(net: Network, trace: Trace, layer: int, asked: Asked, hidden: Hidden, prior: Any) -> None:
    """Add what arrived to each entity's state."""
    w = net.w
    for index in arrivals_after(trace, layer + 1):
        arrival = trace.arrivals[index]
        prefetch(net.signatures, arrival.entity)
        arrival.level = _level(arrival.mass) if net.passable[arrival.entity] else LEVELS
        arrival.log_mass = np.float32(1) + np.float32(LOG_MASS_SCALE) * np.log(arrival.mass)
    entry = entry_of(w, asked)
    for index in arrivals_after(trace, layer + 1):
        arrival = trace.arrivals[index]
        if arrival.previous == NOWHERE:
            own_signature = signature(net, asked, hidden, arrival.entity)
            arrival.signature_score = dot(prior, own_signature)
            state = own_signature * entry
        else:
            arrival.signature_score = trace.arrivals[arrival.previous].signature_score
            state = copy(trace.state[arrival.previous])
        state += trace.state[index] * (np.float32(1) / arrival.weight)
        state += w.by_mass[layer] * arrival.log_mass + w.by_count[layer] * log_of(arrival.count)
        trace.state[index] = state + w.arrived[layer]


@inlined
def readout(w: Weights, trace: Trace, asked: Asked, arrival: int) -> float:
    """What the flow adds to the score of an entity whose last arrival this is."""
    return dot(maximum(trace.state[arrival] @ w.hidden[0] + hidden_shift_of(w, asked), 0), w.output[0])
