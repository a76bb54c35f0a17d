"""The network's forward pass as one fused search. `tensor_search.py` defines what it computes."""

from typing import Any, NamedTuple

import numpy as np

from kgpath.graph.spans import Spans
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
    seen_from,
)
from kgpath.members.flow.hiding import Hidden, log_of, visible_size
from kgpath.members.flow.signatures import clue_vector, computed_signature, fill_signatures, signature_of
from kgpath.members.flow.trace import FIRST_STEP, LEVELS, NOWHERE, START, Budget, Trace, aligned
from kgpath.members.flow.weights import INVERSE, Weights, for_kernels
from kgpath.numerics.kernels import inlined, inner
from kgpath.numerics.simd import copy, dot, maximum, mean

# Stored networks depend on the next four constants, and on those of `trace.py`. Changing one takes a new format.
TOP_BITS = int(np.float32(1.06).view(np.int32))
"""Level 0 begins here. A round number would put masses like 1/2 on a boundary, where rounding decides."""

LEVEL_SHIFT = 20
"""Leaves a float32's exponent and three more bits, which makes eight levels for each halving."""

LOG_MASS_SCALE = 0.2
"""Brings log masses near the size of a state's other inputs. A round number, not tuned."""

EPSILON = 1e-5
"""That of the layer normalisation, as in torch."""

_TABLE_ROWS = 200_000
"""Of more entities, a batch of queries reaches too few for a table of all signatures to pay. No score depends on it."""


class Network(NamedTuple):
    """Weights `for_kernels` on one graph.

    Attributes:
        passable: Whether mass that arrives at each entity may go on.
        w: The weights.
        signatures: Every entity's, or none.
    """

    spans: Spans
    passable: np.ndarray
    w: Weights
    signatures: np.ndarray
    budget: Budget

    @classmethod
    def of(cls, spans: Spans, passable: np.ndarray, weights: Weights[np.ndarray], budget: Budget) -> "Network":
        w = for_kernels(weights)
        entities = len(passable)
        signatures = aligned(entities if entities <= _TABLE_ROWS else 0, w.degree.dtype)
        fill_signatures(spans, w, signatures)
        return cls(spans, passable, w, signatures, budget)


@inlined
def signature_of_edges(net: Network, asked: Asked, hidden: Hidden, entity: int) -> Any:
    learned = signature_of(net.spans, hidden, net.w, net.signatures, entity)
    if len(asked.by_row) == 1:  # nothing is computed
        return learned
    return learned + computed_signature(net.spans, hidden, asked, np.int64(entity))


@inlined
def signature(net: Network, asked: Asked, hidden: Hidden, entity: int) -> Any:
    return signature_of_edges(net, asked, hidden, entity) + clue_vector(asked, entity)


@inlined
def entry_of(w: Weights, asked: Asked) -> Any:
    return w.entry[asked.edge_type] + asked.own[ENTRY]


@inlined
def film_of(w: Weights, layer: int, asked: Asked) -> Any:
    return w.film[layer, asked.edge_type] + asked.own[FILM + PER_LAYER * layer]


@inlined
def focus_of(w: Weights, layer: int, asked: Asked) -> Any:
    return w.focus[layer, asked.edge_type] + asked.own[FOCUS + PER_LAYER * layer]


@inlined
def hidden_shift_of(w: Weights, asked: Asked) -> Any:
    return w.hidden_shift[asked.edge_type] + asked.own[HIDDEN_SHIFT]


@inlined
def prior_by_entity_of(w: Weights, asked: Asked) -> Any:
    return w.prior_by_entity[asked.edge_type] + asked.own[PRIOR_BY_ENTITY]


@inner
def search(net: Network, trace: Trace, entity: int, asked: Asked, hidden: Hidden) -> int:
    """Let one unit of mass flow from `entity`, and fill the trace.

    Returns the number of edges that it followed. Call `forget_arrivals` before the next search.
    """
    w = net.w
    first = trace.arrivals[START]
    first.entity = entity
    first.previous = NOWHERE
    first.mass = 1
    first.level = 0
    trace.latest[entity] = START
    trace.arrivals_by_step[0] = START
    trace.arrivals_by_step[1] = START + 1
    start = w.start[asked.edge_type] + asked.own[ORIGIN]
    trace.state[START] = signature(net, asked, hidden, entity) * entry_of(w, asked) + start
    trace.senders[0].first_option = 0
    edges = 0
    for layer in range(len(w.transform)):
        _choose_senders(net, trace, layer)
        _attend(net, trace, layer, asked, hidden)
        edges = _send(net, trace, layer, asked, hidden, edges)
        _receive(net, trace, layer, asked, hidden)
    return edges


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


@inner
def _choose_senders(net: Network, trace: Trace, layer: int) -> None:
    """Those of the last step's arrivals that have most mass."""
    arrivals = range(trace.arrivals_by_step[layer], trace.arrivals_by_step[layer + 1])
    _clear(trace.load)
    for arrival in arrivals:
        trace.load[trace.arrivals[arrival].level] += 1
    cut = _cut(trace.load, net.budget.frontier)
    sender = np.int64(trace.senders_by_layer[layer])
    for arrival in arrivals:
        if trace.arrivals[arrival].level < cut:
            trace.senders[sender].arrival = arrival
            sender += 1
    trace.senders_by_layer[layer + 1] = sender


@inlined
def sent(w: Weights, trace: Trace, layer: int, asked: Asked, sender: int) -> Any:
    """x, from which a sender's attention and messages are made."""
    return maximum(trace.normed[sender], 0) * film_of(w, layer, asked)


@inlined
def key_of(w: Weights, layer: int, asked: Asked, edge_type: int, log_size: float) -> Any:
    key = w.key[layer, edge_type] + seen_from(asked, edge_type, KEY + PER_LAYER * layer) + w.size_key[layer] * log_size
    kinship = edge_type ^ asked.edge_type
    return key + w.kin_key[layer, kinship] if kinship <= INVERSE else key


@inlined
def relation_of(w: Weights, layer: int, asked: Asked, edge_type: int) -> Any:
    relation = w.relation[layer, edge_type] + seen_from(asked, edge_type, RELATION + PER_LAYER * layer)
    kinship = edge_type ^ asked.edge_type
    return relation + w.kin_relation[layer, kinship] if kinship <= INVERSE else relation


@inner
def _attend(net: Network, trace: Trace, layer: int, asked: Asked, hidden: Hidden) -> None:
    """Share out each sender's mass among its spans."""
    spans = net.spans
    w = net.w
    _clear(trace.load)
    for sender in range(trace.senders_by_layer[layer], trace.senders_by_layer[layer + 1]):
        source = trace.senders[sender].arrival
        mixed = trace.state[source] @ w.transform[layer] + w.shift[layer]
        centred = mixed - mean(mixed)
        scale = 1 / np.sqrt(mean(centred * centred) + EPSILON)
        trace.senders[sender].scale = scale
        trace.normed[sender] = centred * scale
        probe = sent(w, trace, layer, asked, sender) + focus_of(w, layer, asked)

        entity = trace.arrivals[source].entity
        top = np.float32(0)
        first = np.int64(trace.senders[sender].first_option)
        end = first
        for span in range(spans.first[entity], spans.first[entity + 1]):
            size, log_size = visible_size(spans, hidden, span)
            if size:
                key = key_of(w, layer, asked, spans.edge_type[span], log_size)
                logit = np.float32(0) if net.budget.uniform else dot(probe, key)
                option = trace.options[end]
                option.span = span
                option.size = size
                option.log_size = log_size
                option.attention = logit
                top = max(top, logit)
                end += 1
        trace.senders[sender + 1].first_option = end

        total = np.exp(-top)  # the option to stop, whose logit is 0
        for index in range(first, end):
            option = trace.options[index]
            option.attention = np.exp(option.attention - top)
            total += option.attention
        for index in range(first, end):
            option = trace.options[index]
            option.attention /= total
            option.mass = trace.arrivals[source].mass * option.attention / np.float32(option.size)
            option.level = _level(option.mass)
            trace.load[option.level] += option.size


@inlined
def weight_of(mass: float) -> float:
    """How much a message counts in a mean: mass ** (1 / 4)."""
    return np.sqrt(np.sqrt(mass))


@inner
def _send(net: Network, trace: Trace, layer: int, asked: Asked, hidden: Hidden, edges: int) -> int:
    """Follow the edges that carry most mass. Returns the number of edges that the search has followed."""
    spans = net.spans
    w = net.w
    cut = _cut(trace.load, net.budget.edges * (1 if layer else FIRST_STEP))
    first = np.int64(trace.arrivals_by_step[layer + 1])
    end = first
    for sender in range(trace.senders_by_layer[layer], trace.senders_by_layer[layer + 1]):
        x = sent(w, trace, layer, asked, sender)
        for index in range(trace.senders[sender].first_option, trace.senders[sender + 1].first_option):
            option = trace.options[index]
            option.taken = option.size if option.level < cut else 0
            option.first_edge = edges
            if not option.taken:
                continue
            mass = option.mass
            weight = weight_of(mass)
            message = x * relation_of(w, layer, asked, spans.edge_type[option.span]) * weight
            edge = np.int64(spans.start[option.span])
            last = edges + option.taken
            while edges < last:
                if edge == hidden.edge or edge == hidden.inverse_edge:
                    edge += 1
                entity = spans.tail[np.uint32(edge)]
                target = trace.latest[entity]
                if target < first:  # this layer has not reached it yet
                    arrival = trace.arrivals[np.uint32(end)]
                    arrival.entity = entity
                    arrival.previous = target
                    arrival.count = 1
                    arrival.mass = mass
                    arrival.weight = weight
                    target = np.uint32(end)
                    end += 1
                    trace.latest[entity] = target
                    trace.state[target] = message
                else:
                    arrival = trace.arrivals[target]
                    arrival.count += 1
                    arrival.mass += mass
                    arrival.weight += weight
                    trace.state[target] += message
                trace.targets[np.uint32(edges)] = target
                edge += 1
                edges += 1
    trace.arrivals_by_step[layer + 2] = end
    return edges


@inner
def _receive(net: Network, trace: Trace, layer: int, asked: Asked, hidden: Hidden) -> None:
    """Add what arrived to each entity's state."""
    w = net.w
    for index in range(trace.arrivals_by_step[layer + 1], trace.arrivals_by_step[layer + 2]):
        arrival = trace.arrivals[index]
        arrival.level = _level(arrival.mass) if net.passable[arrival.entity] else LEVELS
        arrival.log_mass = 1 + LOG_MASS_SCALE * np.log(arrival.mass)
        arrival.log_count = log_of(arrival.count)
        if arrival.previous == NOWHERE:
            state = signature(net, asked, hidden, arrival.entity) * entry_of(w, asked)
        else:
            state = copy(trace.state[arrival.previous])
        state += trace.state[index] * (np.float32(1) / arrival.weight)
        state += w.by_mass[layer] * arrival.log_mass + w.by_count[layer] * arrival.log_count
        trace.state[index] = state + w.arrived[layer]


@inlined
def readout(w: Weights, trace: Trace, asked: Asked, arrival: int) -> float:
    """What the flow adds to the score of an entity whose last arrival this is."""
    return dot(maximum(trace.state[arrival] @ w.hidden[0] + hidden_shift_of(w, asked), 0), w.output[0])


@inlined
def prior_of(net: Network, entity: int, asked: Asked, hidden: Hidden) -> Any:
    """The vector that scores every entity's signature."""
    by_entity = signature(net, asked, hidden, entity) * prior_by_entity_of(net.w, asked)
    return net.w.prior[asked.edge_type] + asked.own[PRIOR] + by_entity
