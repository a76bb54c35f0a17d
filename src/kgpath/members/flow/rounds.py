"""Training queries. Each round hides a fresh share of the facts, and asks for them in both directions."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from kgpath.graph.companions import hidden_together_by_relation
from kgpath.graph.knowledge_graph import KnowledgeGraph, with_inverses
from kgpath.graph.spans import NOTHING, Spans
from kgpath.members.flow.batch import ANSWERS, QueryBatch
from kgpath.members.flow.linked_pairs import linked_log_ratio
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints, Mask, at_most, stable_hash
from kgpath.numerics.kernels import inlined, kernel

_BY_DEMAND = 0.75
"""How far relations are asked in the proportions of the validation facts, not of the training facts. A round number."""

_MOST_HIDDEN = 1_000_000
"""The most edges that a round hides, which bounds its memory. A round number, not tuned."""

_VALIDATION_QUERIES = 3000
"""How many validation facts and inverses a check asks for. A round number, not tuned."""


class TrainingRound(NamedTuple):
    """The graph without the hidden facts, and the queries for them."""

    graph: KnowledgeGraph
    batches: list[QueryBatch]


class Rounds:
    """A round depends on its number and the seed alone, so training can resume at any.

    Args:
        emphasis: How much more often than usual each relation is asked for, `[relations]`.
    """

    def __init__(self, data: TrainingData, settings: FlowSettings, emphasis: Floats | None = None) -> None:
        self.graph = data.graph
        self.settings = settings
        self.seed = data.seed
        self._valid = data.valid
        self._together = _hidden_with_pair(data)
        self._chance = _chance_of_asking(data)
        if emphasis is not None:
            self._chance *= emphasis / emphasis.max()

    @property
    def epoch(self) -> int:
        """The number of edges that are asked for while each is hidden once."""
        return round(2 * (self._chance * self.graph.type_counts.edges[::2]).sum())

    @cached_property
    def validation(self) -> QueryBatch:
        """Queries for a sample of the validation facts. One with an entity that has no edge would only add noise."""
        rng = np.random.default_rng(stable_hash(self.seed, "flow validation"))
        triples = with_inverses(self._valid)
        has_edges = self.graph.degree[triples[:, ::2]].all(1)
        return as_queries(at_most(triples[has_edges], _VALIDATION_QUERIES, rng), rng)

    def round(self, number: int, batch_size: int) -> TrainingRound:
        graph = self.graph
        seed = stable_hash(self.seed, "flow round", number)
        rng = np.random.default_rng(seed)
        share = min(self.settings.hidden_share, _MOST_HIDDEN / graph.num_edges)
        visible = np.empty(graph.num_edges, bool)
        _draw_visible(graph.spans, self._together, seed, share, visible)
        queries = as_queries(graph.spans.triples(np.flatnonzero(~visible)), rng)
        if graph.steering.avoid:
            visible &= ~graph.edges_of_relations(graph.steering.avoid)
        is_asked = rng.random(len(queries.entity)) < self._chance[queries.edge_type >> 1]
        order = rng.permutation(np.flatnonzero(is_asked))
        return TrainingRound(graph.keeping(visible), [queries.take(rows) for rows in batch_rows(order, batch_size)])


def batch_rows(order: Ints, size: int) -> list[Ints]:
    """The positions `order`, in equal batches of about that size."""
    count = max(1, round(len(order) / size))
    return [rows for rows in np.array_split(order, count) if len(rows)]


def as_queries(triples: Ints, rng: np.random.Generator) -> QueryBatch:
    """One query for each (entity, edge type) of `[N, 3]`, with up to `ANSWERS` of its answers."""
    triples = triples[np.lexsort((rng.random(len(triples)), triples[:, 1], triples[:, 0]))]
    is_first = np.diff(triples[:, :2], axis=0, prepend=NOTHING).any(1)
    firsts = np.flatnonzero(is_first)
    row = is_first.cumsum() - 1
    column = np.arange(len(triples)) - firsts[row]
    fits = column < ANSWERS
    answers = np.full((len(firsts), ANSWERS), NOTHING)
    answers[row[fits], column[fits]] = triples[fits, 2]
    return QueryBatch(triples[firsts, 0], triples[firsts, 1], answers, rng.random((len(firsts), 2)))


def _hidden_with_pair(data: TrainingData) -> Floats:
    """For each relation, how often a fact is hidden with the other facts of its pair, `[relations]`.

    Facts are hidden as the validation facts are: with their companions. If the data's own split leaves no training
    fact on a validation fact's pair, as that of FB15k-237 does, they are hidden with every fact of theirs.
    """
    if linked_log_ratio(data):
        return np.ones(len(data.graph.relations))
    return hidden_together_by_relation(data.graph, data.valid)


@inlined
def _mixed(number: int) -> int:
    """Every bit of the result depends on every bit given."""
    number = (number ^ (number >> 32 & 0xFFFFFFFF)) * 0x2545F4914F6CDD1D
    return (number ^ (number >> 29 & 0x7FFFFFFFF)) * 0x2545F4914F6CDD1D


@inlined
def _pair_hash(salt: int, head: int, tail: int, is_turned: bool) -> int:
    return _mixed(_mixed(salt) ^ (tail << 32 | head if is_turned else head << 32 | tail))


@inlined
def _uniform(hashed: int) -> float:
    """From 0 up to 1."""
    return (hashed >> 32 & 0xFFFFFFFF) / (1 << 32)


@kernel
def _draw_visible(spans: Spans, together: Floats, seed: int, share: float, visible: Mask) -> None:
    """A hash of its fact or of its pair decides on each edge, so those that go together agree without meeting."""
    for head in range(len(spans.first) - 1):
        for span in range(spans.first[head], spans.first[head + 1]):
            edge_type = np.int64(spans.edge_type[span])
            relation = edge_type >> 1
            for edge in range(spans.start[span], spans.start[span + 1]):
                tail = np.int64(spans.tail[edge])
                hashed = _pair_hash(~seed, head, tail, tail < head)
                if _uniform(_mixed(hashed)) >= together[relation]:
                    hashed = _pair_hash(seed ^ relation, head, tail, edge_type & 1 == 1)
                visible[edge] = _uniform(hashed) >= share


def _chance_of_asking(data: TrainingData) -> Floats:
    """For each relation, that a hidden fact is asked for. It is 1 for those with half the validation facts or more."""
    count = len(data.graph.relations)
    supply = data.graph.type_counts.edges[::2]
    demand = np.bincount(data.valid[:, 1], minlength=count)
    validated = data.valid[supply[data.valid[:, 1]] > 0, 1]
    if not len(validated):
        return np.ones(count)
    wanted = 1 - _BY_DEMAND + _BY_DEMAND * (demand / demand.sum()) / (supply.clip(1) / supply.sum())
    return (wanted / np.median(wanted[validated])).clip(max=1)
