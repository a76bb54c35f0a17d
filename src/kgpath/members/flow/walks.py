"""Where a search's mass went: edge by edge, and as the walks that carried most of it."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from kgpath.graph.spans import Spans
from kgpath.members.flow.trace import START, Trace
from kgpath.numerics.arrays import Floats, Ints
from kgpath.numerics.kernels import inner, kernel

_MOST_STEPS_BACK, _MOST_BRANCHES = 40, 16

_END = -1
_PARTIAL = np.dtype([("mass", "f8"), ("arrival", "i4"), ("edge", "i4"), ("rest", "i4"), ("is_open", "i4")])
"""A walk from an arrival to the answer: one edge, and then another such walk. Its mass is that of all completions."""


class Walk(NamedTuple):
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
    def of(cls, trace: Trace, spans: Spans) -> "Flow":
        senders = trace.senders[: trace.senders_by_layer[-1] + 1]
        options, arrivals = trace.options[: senders["first_option"][-1]], trace.arrivals[: trace.arrivals_by_step[-1]]
        sources = senders["arrival"][:-1].repeat(np.diff(senders["first_option"]))
        by_option = sources, spans.edge_type[options["span"]], options["mass"]
        source, edge_type, mass = (column.repeat(options["taken"]) for column in by_option)
        step = trace.arrivals_by_step.searchsorted(source, side="right")
        of_trace = trace.targets[: len(source)], arrivals["entity"], arrivals["mass"]
        target, entity, arrived = (column.copy() for column in of_trace)
        return cls(step, source, edge_type, target, mass, entity, arrived)

    def heaviest_walks(self, answers: Sequence[int], limit: int) -> list[list[Walk]]:
        """For each answer, up to `limit` walks from the query's entity that pass no entity twice, heaviest first."""
        longest = int(self.step.max(initial=0))
        edges, masses = np.full((len(answers), limit, longest + 1), _END, np.int32), np.zeros((len(answers), limit))
        lists = np.full(len(self.entity), _END, np.int32), np.empty(len(self.target), np.int32)
        partial = np.empty(longest + _MOST_STEPS_BACK * limit * _MOST_BRANCHES, _PARTIAL)
        _heaviest(self, np.array(answers, np.int64), lists, partial, edges, masses)
        lengths, used = (edges != _END).sum(2), edges[edges != _END]
        entities, steps = iter(self.entity[self.target[used]].tolist()), iter(self.edge_type[used].tolist())
        origin = int(self.entity[START])
        return [
            [Walk((origin, *islice(entities, size)), tuple(islice(steps, size)), mass) for size, mass in own if size]
            for own in map(zip, lengths.tolist(), masses.tolist())
        ]


@kernel
def _heaviest(flow: Flow, answers: Ints, lists: tuple, partial: np.ndarray, edges: np.ndarray, masses: Floats) -> None:
    """Best first, from the end. `lists` link the edges into each arrival."""
    first_into, next_into = lists
    for edge in range(len(flow.target) - 1, -1, -1):
        next_into[edge], first_into[flow.target[edge]] = first_into[flow.target[edge]], edge
    for row in range(len(answers)):
        count = found = 0
        for arrival in range(START + 1, len(flow.entity)):
            if flow.entity[arrival] == answers[row]:
                one, count = partial[count], count + 1
                one.mass, one.arrival, one.rest, one.is_open = flow.arrived[arrival], arrival, _END, True
        for _ in range(_MOST_STEPS_BACK * masses.shape[1]):
            best = _END
            for at in range(count):
                if partial[at].is_open and (best == _END or partial[at].mass > partial[best].mass):
                    best = at
            if best == _END or found == masses.shape[1]:
                break
            partial[best].is_open = False
            if partial[best].arrival != START:
                count = _extend(flow, lists, partial, best, count)
                continue
            masses[row, found], step = partial[best].mass, 0
            while partial[best].rest != _END:
                edges[row, found, step], best, step = partial[best].edge, partial[best].rest, step + 1
            found += 1


@inner
def _extend(flow: Flow, lists: tuple, partial: np.ndarray, rest: int, first: int) -> int:
    """Append the heaviest walks that are one edge longer than `rest`, and return the new count."""
    arrival, count = partial[rest].arrival, first
    edge = lists[0][arrival]
    while edge != _END:
        source, mass = flow.source[edge], partial[rest].mass * flow.mass[edge] / flow.arrived[arrival]
        repeats, later = flow.entity[source] == flow.entity[START], rest
        while later != _END:
            repeats |= flow.entity[partial[later].arrival] == flow.entity[source]
            later = partial[later].rest
        if source == START or not repeats:
            place = count
            if count - first == _MOST_BRANCHES:
                place = first
                for other in range(first, count):
                    place = other if partial[other].mass < partial[place].mass else place
            if place == count or mass > partial[place].mass:
                one, count = partial[place], max(count, place + 1)
                one.mass, one.arrival, one.edge, one.rest, one.is_open = mass, source, edge, rest, True
        edge = lists[1][edge]
    return count
