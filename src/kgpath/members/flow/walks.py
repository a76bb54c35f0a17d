"""Where a search's mass went: edge by edge, and as the walks that carried most of it."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from kgpath.members.flow.trace import START, Trace
from kgpath.numerics.arrays import Floats, Ints
from kgpath.numerics.kernels import inlined, inner, kernel

_MOST_STEPS_BACK = 40
"""The steps that the search for an answer's walks may take for each walk. A round number, not tuned."""

_MOST_BRANCHES = 16
"""The edges into an arrival that such a step keeps. A round number, not tuned."""

_END = -1
"""Ends a linked list."""

_SUFFIX = np.dtype([("mass", "f8"), ("arrival", "i4"), ("edge", "i4"), ("rest", "i4"), ("is_open", "i4")])
"""A walk from an arrival to the answer: one edge, and then another suffix. Its mass is that of all completions."""


class FlowWalk(NamedTuple):
    """A walk from the query's entity, and the mass that it carried to its end."""

    entities: tuple[int, ...]
    edge_types: tuple[int, ...]
    mass: float


class Flow(NamedTuple):
    """The M edges that one search followed, between its A arrivals.

    Attributes:
        step: From 1, `[M]`.
        source: The arrival that an edge leaves, `[M]`.
        target: The one that it leads to, `[M]`.
        mass: What it carries, `[M]`.
        entity: Each arrival's, `[A]`.
        arrived: Each arrival's mass, `[A]`.
    """

    step: Ints
    source: Ints
    edge_type: Ints
    target: Ints
    mass: Floats
    entity: Ints
    arrived: Floats

    @classmethod
    def of(cls, trace: Trace) -> "Flow":
        edges = trace.edges[: trace.edges_by_layer[-1]]
        arrivals = trace.arrivals[: trace.arrivals_by_step[-1]]
        source = trace.senders["arrival"][edges["sender"]]
        return cls(
            step=trace.arrivals_by_step.searchsorted(source, side="right"),
            source=source,
            edge_type=edges["edge_type"].copy(),
            target=edges["target"].copy(),
            mass=edges["mass"].copy(),
            entity=arrivals["entity"].copy(),
            arrived=arrivals["mass"].copy(),
        )

    def heaviest_walks(self, answers: Sequence[int], limit: int) -> list[list[FlowWalk]]:
        """For each answer, up to `limit` walks from the query's entity that pass no entity twice, heaviest first."""
        longest = int(self.step.max(initial=0))
        edges = np.full((len(answers), limit, longest + 1), _END, np.int32)
        masses = np.zeros((len(answers), limit))
        incoming = _IncomingEdges(np.full(len(self.entity), _END, np.int32), np.empty(len(self.target), np.int32))
        suffixes = np.empty(longest + _MOST_STEPS_BACK * limit * _MOST_BRANCHES, _SUFFIX)
        _heaviest(self, np.array(answers, np.int64), incoming, suffixes, edges, masses)

        is_step = edges != _END
        lengths = is_step.sum(2)
        entities = iter(self.entity[self.target[edges[is_step]]].tolist())
        edge_types = iter(self.edge_type[edges[is_step]].tolist())
        origin = int(self.entity[START])
        walks: list[list[FlowWalk]] = [[] for _ in answers]
        for row, rank in np.argwhere(lengths).tolist():
            length = lengths.item(row, rank)
            passed = (origin, *islice(entities, length))
            walks[row].append(FlowWalk(passed, tuple(islice(edge_types, length)), masses.item(row, rank)))
        return walks


class _IncomingEdges(NamedTuple):
    """Linked lists of the edges into each arrival: its `first` `[A]`, and the one `after` each edge `[M]`."""

    first: np.ndarray
    after: np.ndarray


@kernel
def _heaviest(
    flow: Flow, answers: Ints, incoming: _IncomingEdges, suffixes: np.ndarray, edges: np.ndarray, masses: Floats
) -> None:
    """Fill each walk's `edges` `[answers, limit, steps]` and `masses`, by a best-first search back from its answer."""
    for edge in range(len(flow.target) - 1, -1, -1):
        incoming.after[edge] = incoming.first[flow.target[edge]]
        incoming.first[flow.target[edge]] = edge
    limit = masses.shape[1]
    for row in range(len(answers)):
        count = 0
        for arrival in range(START + 1, len(flow.entity)):
            if flow.entity[arrival] == answers[row]:
                _open(suffixes[count], flow.arrived[arrival], arrival, _END, _END)
                count += 1
        found = 0
        for _ in range(_MOST_STEPS_BACK * limit):
            best = _END
            for index in range(count):
                if suffixes[index].is_open and (best == _END or suffixes[index].mass > suffixes[best].mass):
                    best = index
            if best == _END or found == limit:
                break
            suffixes[best].is_open = False
            if suffixes[best].arrival != START:
                count = _extend(flow, incoming, suffixes, best, count)
                continue
            masses[row, found] = suffixes[best].mass
            step = 0
            while suffixes[best].rest != _END:
                edges[row, found, step] = suffixes[best].edge
                best = suffixes[best].rest
                step += 1
            found += 1


@inner
def _extend(flow: Flow, incoming: _IncomingEdges, suffixes: np.ndarray, rest: int, first: int) -> int:
    """From `first` on, append the heaviest suffixes that are one edge longer than `rest`. Returns the new count."""
    arrival = suffixes[rest].arrival
    count = first
    edge = incoming.first[arrival]
    while edge != _END:
        source = flow.source[edge]
        mass = suffixes[rest].mass * flow.mass[edge] / flow.arrived[arrival]
        repeats = flow.entity[source] == flow.entity[START]
        later = rest
        while later != _END:
            repeats |= flow.entity[suffixes[later].arrival] == flow.entity[source]
            later = suffixes[later].rest
        if source == START or not repeats:
            if count - first < _MOST_BRANCHES:
                _open(suffixes[count], mass, source, edge, rest)
                count += 1
            else:
                lightest = first
                for index in range(first, count):
                    if suffixes[index].mass < suffixes[lightest].mass:
                        lightest = index
                if mass > suffixes[lightest].mass:
                    _open(suffixes[lightest], mass, source, edge, rest)
        edge = incoming.after[edge]
    return count


@inlined
def _open(suffix: Any, mass: float, arrival: int, edge: int, rest: int) -> None:
    suffix.mass = mass
    suffix.arrival = arrival
    suffix.edge = edge
    suffix.rest = rest
    suffix.is_open = True
