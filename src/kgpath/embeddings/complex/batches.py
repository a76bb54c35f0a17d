"""Batches of queries, each with several of its answers, so that they share one row of scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kgpath.numerics.arrays import Floats, Ints, ranges, row_keys, stable_hash

_MOST_ANSWERS = 8
"""A query with more is asked several times. On FB15k-237's validation facts, 2 did worse in the same time."""


class Batch(NamedTuple):
    """B queries and their M answers. The K entities that they name are every query's candidates.

    Attributes:
        entities: Distinct, `[K]`.
        edge_types: Distinct, `[T]`.
        head: Each query's place in `entities`, `[B]`.
        edge_type: Each query's place in `edge_types`, `[B]`.
        query: Each answer's query, `[M]`.
        answer: Each answer's place in `entities`, `[M]`.
    """

    entities: Ints
    edge_types: Ints
    head: Ints
    edge_type: Ints
    query: Ints
    answer: Ints


class QueryStream:
    """The queries of some `edges` `[N, 3]`, epoch after epoch, with about `batch_size` edges in a step."""

    def __init__(self, edges: Ints, batch_size: int, seed: int | None) -> None:
        self.seed = seed
        shuffled = np.random.default_rng(stable_hash(seed, "answers")).permutation(edges)
        (keys,) = row_keys(shuffled[:, :2])
        order = keys.argsort(kind="stable")
        keys = keys[order]
        self.edges = shuffled[order]
        place_in_query = np.arange(len(keys)) - keys.searchsorted(keys)
        self.starts = np.flatnonzero(place_in_query % _MOST_ANSWERS == 0)
        self.stops = np.append(self.starts[1:], len(edges))
        self.steps_per_epoch = min(max(round(len(edges) / batch_size), 1), len(self.starts))
        self._epoch = -1

    def absence(self, entities: int) -> Floats:
        """The chance that a step does not name each entity, `[entities]`."""
        named = np.concatenate([self.edges[self.starts, 0], self.edges[:, 2]])
        return (1 - 1 / self.steps_per_epoch) ** np.bincount(named, minlength=entities)

    def draw(self, step: int) -> tuple[Ints, Ints, Ints]:
        """That step's (head, edge type) rows `[B, 2]`, their answers `[M]`, and how many each has, `[B]`."""
        epoch, place = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch = epoch
            self._order = np.random.default_rng(stable_hash(self.seed, epoch)).permutation(len(self.starts))
        chosen = self._order[place :: self.steps_per_epoch]
        starts = self.starts[chosen]
        stops = self.stops[chosen]
        positions, _ = ranges(starts, stops)
        return self.edges[starts, :2], self.edges[positions, 2], stops - starts


def batch_of(streams: Sequence[QueryStream], step: int) -> Batch:
    """What the streams draw at that step, together."""
    draws = [stream.draw(step) for stream in streams]
    queries, answers, counts = map(np.concatenate, zip(*draws, strict=True))
    entities, places = np.unique(np.concatenate([queries[:, 0], answers]), return_inverse=True)
    edge_types, edge_type = np.unique(queries[:, 1], return_inverse=True)
    head, answer = np.split(places, [len(queries)])
    return Batch(entities, edge_types, head, edge_type, np.repeat(np.arange(len(queries)), counts), answer)
