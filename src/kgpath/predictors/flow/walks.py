"""Where a search's mass went: edge by edge, and as the walks that carried most of it."""

import heapq
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from kgpath.predictors.flow.spans import Spans
from kgpath.predictors.flow.trace import START, Trace
from kgpath.support.arrays import Floats, Ints

_MOST_STEPS_BACK, _MOST_BRANCHES = 40, 16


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
        return cls(step, source, edge_type, trace.targets[: len(source)], mass, arrivals["entity"], arrivals["mass"])

    def heaviest_walks(self, answer: int, limit: int) -> list[Walk]:
        """Up to `limit` walks from the query's entity to the answer that pass no entity twice, heaviest first."""
        return list(islice(self._walks(answer, limit), limit))

    def _walks(self, answer: int, limit: int) -> Iterator[Walk]:
        """Best first, from the end. A partial walk stands for all its completions, so its mass bounds theirs."""
        ends, origin = np.flatnonzero(self.entity[START + 1 :] == answer) + START + 1, self.entity[START]
        heap: list = sorted((-float(self.arrived[end]), int(end), (answer,), ()) for end in ends)
        for _ in range(_MOST_STEPS_BACK * limit):
            if not heap:
                return
            mass, arrival, entities, edge_types = heapq.heappop(heap)
            if arrival == START:
                yield Walk(entities, edge_types, -mass)
                continue
            for source, entity, edge_type, part in self._edges_into(arrival):
                if source == START or (entity not in entities and entity != origin):
                    heapq.heappush(heap, (mass * part, source, (entity, *entities), (edge_type, *edge_types)))

    def _edges_into(self, arrival: int) -> Iterator[tuple[int, int, int, float]]:
        """The heaviest: each one's source, that arrival's entity, its type, and its share of the mass."""
        edges = (self.target == arrival).nonzero()[0]
        edges = edges[(-self.mass[edges]).argsort(kind="stable")[:_MOST_BRANCHES]]
        sources, shares = self.source[edges], self.mass[edges] / self.arrived[arrival]
        return zip(
            *(column.tolist() for column in (sources, self.entity[sources], self.edge_type[edges], shares)), strict=True
        )
