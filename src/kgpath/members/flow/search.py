"""The network's forward pass as one fused search. `tensor_search.py` defines what it computes."""

from typing import Any, NamedTuple

import numpy as np

from kgpath.graph.spans import Spans
from kgpath.members.flow.hiding import Hidden, hide, log_of, visible_size
from kgpath.members.flow.signatures import fill_signatures, signature_of
from kgpath.members.flow.trace import FIRST_STEP, LEVELS, NOWHERE, START, Budget, Trace, aligned
from kgpath.members.flow.weights import INVERSE, Weights, for_kernels
from kgpath.numerics.kernels import inlined, inner, kernel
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
def signature(net: Network, hidden: Hidden, entity: int) -> Any:
    return signature_of(net.spans, hidden, net.w, net.signatures, entity)


@inner
def search(net: Network, trace: Trace, entity: int, asked: int, hidden: Hidden) -> int:
    """Let one unit of mass flow from `entity`, for a query of the edge type `asked`, and fill the trace.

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
    trace.state[START] = signature(net, hidden, entity) * w.entry[asked] + w.start[asked]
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
def sent(w: Weights, trace: Trace, layer: int, asked: int, sender: int) -> Any:
    """x, from which a sender's attention and messages are made."""
    return maximum(trace.normed[sender], 0) * w.film[layer, asked]


@inlined
def key_of(w: Weights, layer: int, asked: int, edge_type: int, log_size: float) -> Any:
    key = w.key[layer, edge_type] + w.size_key[layer] * log_size
    return key + w.kin_key[layer, edge_type ^ asked] if edge_type ^ asked <= INVERSE else key


@inlined
def relation_of(w: Weights, layer: int, asked: int, edge_type: int) -> Any:
    relation = copy(w.relation[layer, edge_type])
    return relation + w.kin_relation[layer, edge_type ^ asked] if edge_type ^ asked <= INVERSE else relation


@inner
def _attend(net: Network, trace: Trace, layer: int, asked: int, hidden: Hidden) -> None:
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
        probe = sent(w, trace, layer, asked, sender) + w.focus[layer, asked]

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
def _send(net: Network, trace: Trace, layer: int, asked: int, hidden: Hidden, edges: int) -> int:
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
def _receive(net: Network, trace: Trace, layer: int, asked: int, hidden: Hidden) -> None:
    """Add what arrived to each entity's state."""
    w = net.w
    for index in range(trace.arrivals_by_step[layer + 1], trace.arrivals_by_step[layer + 2]):
        arrival = trace.arrivals[index]
        arrival.level = _level(arrival.mass) if net.passable[arrival.entity] else LEVELS
        arrival.log_mass = 1 + LOG_MASS_SCALE * np.log(arrival.mass)
        arrival.log_count = log_of(arrival.count)
        if arrival.previous == NOWHERE:
            state = signature(net, hidden, arrival.entity) * w.entry[asked]
        else:
            state = copy(trace.state[arrival.previous])
        state += trace.state[index] * (np.float32(1) / arrival.weight)
        state += w.by_mass[layer] * arrival.log_mass + w.by_count[layer] * arrival.log_count
        trace.state[index] = state + w.arrived[layer]


@inlined
def readout(w: Weights, trace: Trace, asked: int, arrival: int) -> float:
    """What the flow adds to the score of an entity whose last arrival this is."""
    return dot(maximum(trace.state[arrival] @ w.hidden[0] + w.hidden_shift[asked], 0), w.output[0])


@inlined
def prior_of(net: Network, entity: int, asked: int, hidden: Hidden) -> Any:
    """The vector that scores every entity's signature."""
    return net.w.prior[asked] + signature(net, hidden, entity) * net.w.prior_by_entity[asked]


@kernel
def score_reached(net: Network, trace: Trace, query: tuple[int, int, int], reached: np.ndarray, out: np.ndarray) -> int:
    """Search for (entity, edge type, hidden answer). List the entities that the mass reaches, and what it adds.

    Returns their number.
    """
    entity, asked, answer = query
    search(net, trace, entity, asked, hide(net.spans, entity, asked, answer))
    count = 0
    for arrival in range(START, trace.arrivals_by_step[-1]):
        if trace.latest[trace.arrivals[arrival].entity] == arrival:
            reached[count] = trace.arrivals[arrival].entity
            out[count] = readout(net.w, trace, asked, arrival)
            count += 1
    forget_arrivals(trace)
    return count


@kernel
def score_signatures(net: Network, query: tuple[int, int, int], entities: np.ndarray, out: np.ndarray) -> None:
    """Write the part of each entity's score that needs no search."""
    entity, asked, answer = query
    hidden = hide(net.spans, entity, asked, answer)
    prior = prior_of(net, entity, asked, hidden)
    for row in range(len(entities)):
        out[row] = dot(prior, signature(net, hidden, entities[row]))
