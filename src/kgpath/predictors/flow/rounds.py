"""Training queries. Each round hides a fresh share of the facts, and asks for them in both directions."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph, with_inverses
from kgpath.graph.spans import NOTHING, Spans
from kgpath.predictors.flow.loss import ANSWERS, Batch
from kgpath.predictors.flow.settings import FlowSettings
from kgpath.predictors.training_data import TrainingData
from kgpath.support.arrays import Floats, Ints, Mask, evenly, stable_hash
from kgpath.support.kernels import inlined, kernel

FACTS, MIRRORS, PAIRS = range(3)
"""What is hidden together: a fact and its inverse; a fact and its mirror too; or all facts of a pair."""

_BY_DEMAND = 0.75
"""How far relations are asked in the proportions of the validation facts, and not of the training facts."""

_MOST_HIDDEN, _SAMPLED_EDGES = 1_000_000, 5000


class Round(NamedTuple):
    graph: KnowledgeGraph
    batches: list[Batch]


class Rounds:
    """A round depends on its number and the seed alone, so training can resume at any."""

    def __init__(self, data: TrainingData, settings: FlowSettings) -> None:
        self.graph, self.settings, self.seed = data.graph, settings, data.seed
        self._groupings, self._chance = groupings(data), _chance_of_asking(data)

    @property
    def epoch(self) -> int:
        """The number of edges that are asked for while each is hidden once."""
        return round(2 * (self._chance * self.graph.census.edges[::2]).sum())

    def __getitem__(self, number: int) -> Round:
        graph, seed = self.graph, stable_hash(self.seed, "flow round", number)
        rng, share = np.random.default_rng(seed), min(self.settings.hidden_share, _MOST_HIDDEN / graph.num_edges)
        grouping = self._groupings[number % len(self._groupings)]
        _draw(graph.spans, grouping, seed, share, visible := np.empty(graph.num_edges, bool))
        queries = as_queries(graph.spans.triples(np.flatnonzero(~visible)), rng)
        if graph.steering.avoid:
            visible &= ~graph.edges_of_relations(graph.steering.avoid)
        asked = rng.permutation(np.flatnonzero(rng.random(len(queries.entity)) < self._chance[queries.edge_type >> 1]))
        batches = np.array_split(asked, max(1, round(len(asked) / self.settings.batch_size)))
        return Round(graph.keeping(visible), [queries.take(rows) for rows in batches if len(rows)])


def as_queries(triples: Ints, rng: np.random.Generator) -> Batch:
    """One query for each (entity, edge type) of `[N, 3]`, with up to `ANSWERS` of its answers."""
    triples = triples[np.lexsort((rng.random(len(triples)), triples[:, 1], triples[:, 0]))]
    is_first = np.diff(triples[:, :2], axis=0, prepend=NOTHING).any(1)
    firsts, query = np.flatnonzero(is_first), is_first.cumsum() - 1
    place, answers = np.arange(len(triples)) - firsts[query], np.full((len(firsts), ANSWERS), NOTHING)
    answers[query[place < ANSWERS], place[place < ANSWERS]] = triples[place < ANSWERS, 2]
    return Batch(triples[firsts, 0], triples[firsts, 1], answers, rng.random((len(firsts), 2)))


def groupings(data: TrainingData) -> list[int]:
    """Rounds take turns with them.

    Facts are hidden as the validation facts are. If no training fact joins their pairs, all facts of a pair go
    together. If only their mirrors are missing, mirrors go together in every other round: a user's graph will
    also lack single mirrors.
    """
    graph, valid = data.graph, evenly(with_inverses(data.valid), _SAMPLED_EDGES)
    edges = graph.spans.triples(np.unique(np.linspace(0, graph.num_edges - 1, _SAMPLED_EDGES, dtype=np.int64)))

    def in_company(triples: Ints, grouping: int) -> float:
        """The share of them whose group has another fact in the graph."""
        edge_type, pair = graph.between(triples[:, ::2])
        own, is_loop = triples[pair, 1], triples[pair, 0] == triples[pair, 2]
        is_mirror, is_other = (edge_type == own ^ 1) & ~is_loop, edge_type >> 1 != own >> 1
        return len(np.unique(pair[is_mirror | (is_other & (grouping == PAIRS))])) / len(triples)

    def kept_apart(grouping: int) -> bool:
        return len(valid) > 0 and in_company(valid, grouping) < 0.1 * in_company(edges, grouping)

    if data.hides_all_relations and kept_apart(PAIRS):
        return [PAIRS]
    return [MIRRORS, FACTS] if kept_apart(MIRRORS) else [FACTS]


@inlined
def _mixed(number: int) -> int:
    """Every bit of the result depends on every bit given."""
    number = (number ^ (number >> 32 & 0xFFFFFFFF)) * 0x2545F4914F6CDD1D
    return (number ^ (number >> 29 & 0x7FFFFFFFF)) * 0x2545F4914F6CDD1D


@kernel
def _draw(spans: Spans, grouping: int, seed: int, share: float, visible: Mask) -> None:
    """A hash of its group decides on each edge, so a group's edges agree without being brought together."""
    for head in range(len(spans.first) - 1):
        for span in range(spans.first[head], spans.first[head + 1]):
            edge_type = np.int64(spans.edge_type[span])
            salt = _mixed(seed ^ (0 if grouping == PAIRS else edge_type >> 1))
            for edge in range(spans.start[span], spans.start[span + 1]):
                tail = np.int64(spans.tail[edge])
                is_turned = edge_type & 1 == 1 if grouping == FACTS else tail < head
                ticket = _mixed(salt ^ (tail << 32 | head if is_turned else head << 32 | tail))
                visible[edge] = (ticket >> 32 & 0xFFFFFFFF) >= share * (1 << 32)


def _chance_of_asking(data: TrainingData) -> Floats:
    """For each relation, that a hidden fact is asked for. It is 1 for those with half the validation facts or more."""
    count = len(data.graph.relations)
    supply, demand = data.graph.census.edges[::2], np.bincount(data.valid[:, 1], minlength=count)
    if not (trained := data.valid[supply[data.valid[:, 1]] > 0, 1]).size:
        return np.ones(count)
    wanted = 1 - _BY_DEMAND + _BY_DEMAND * (demand / demand.sum()) / (supply.clip(1) / supply.sum())
    return (wanted / np.median(wanted[trained])).clip(max=1)
