"""Training queries. Each round hides a fresh share of the facts, and asks for them in both directions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import with_inverses
from kgpath.graph.queries import NOTHING
from kgpath.predictors.flow.loss import ANSWERS, Batch
from kgpath.predictors.flow.settings import FlowSettings
from kgpath.predictors.flow.spans import Spans
from kgpath.predictors.training_data import TrainingData
from kgpath.support.arrays import Floats, Ints, among, row_keys, stable_hash

_BY_DEMAND = 0.75
"""How far relations are asked in the proportions of the validation facts, and not of the training facts."""


class Round(NamedTuple):
    graph: Spans
    batches: list[Batch]


class Rounds:
    """A round depends on its number and the seed alone, so training can resume at any."""

    def __init__(self, data: TrainingData, settings: FlowSettings) -> None:
        self.graph, self.settings, self.seed = data.graph, settings, data.seed
        self._groupings, self._chance = groupings(data), _chance_of_asking(data)

    @property
    def epoch(self) -> int:
        """The number of edges that are asked for while each is hidden once."""
        return round(self._chance[self.graph.edge_type >> 1].sum())

    def __getitem__(self, number: int) -> Round:
        graph, rng = self.graph, np.random.default_rng(stable_hash(self.seed, "flow round", number))
        group = self._groupings[number % len(self._groupings)]
        count = group.max() + 1
        hidden = (rng.permutation(count) < self.settings.hidden_share * count)[group]
        visible = Spans.of(graph, ~hidden & ~np.isin(graph.edge_type >> 1, graph.steering.avoid))
        edges = np.flatnonzero(hidden)
        queries = as_queries(np.column_stack([graph.head[edges], graph.edge_type[edges], graph.tail[edges]]), rng)
        asked = rng.permutation(np.flatnonzero(rng.random(len(queries.entity)) < self._chance[queries.edge_type >> 1]))
        batches = np.array_split(asked, max(1, round(len(asked) / self.settings.batch_size)))
        return Round(visible, [queries.take(rows) for rows in batches if len(rows)])


def as_queries(triples: Ints, rng: np.random.Generator) -> Batch:
    """One query for each (entity, edge type) of `[N, 3]`, with up to `ANSWERS` of its answers."""
    triples = triples[np.lexsort((rng.random(len(triples)), triples[:, 1], triples[:, 0]))]
    is_first = np.diff(triples[:, :2], axis=0, prepend=NOTHING).any(1)
    firsts, query = np.flatnonzero(is_first), is_first.cumsum() - 1
    place, answers = np.arange(len(triples)) - firsts[query], np.full((len(firsts), ANSWERS), NOTHING)
    answers[query[place < ANSWERS], place[place < ANSWERS]] = triples[place < ANSWERS, 2]
    return Batch(triples[firsts, 0], triples[firsts, 1], answers, rng.random((len(firsts), 2)))


def groupings(data: TrainingData) -> list[Ints]:
    """Which edges are hidden together, as a group number for each. Rounds take turns with the groupings.

    Facts are hidden as the validation facts are. If no training fact joins their pairs, all facts of a pair go
    together. If only their mirrors are missing, mirrors go together in every other round: a user's graph will
    also lack single mirrors.
    """
    graph, valid = data.graph, with_inverses(data.valid)
    edges = np.column_stack([graph.head, graph.edge_type, graph.tail])
    facts, mirrors, pairs = (_numbered(keys(edges)) for keys in (_fact, _mirrored, _pair))

    def kept_apart(keys: Callable[[Ints], Ints], groups: Ints) -> bool:
        in_company = (np.bincount(groups)[groups] > 2).mean()
        return len(valid) > 0 and among(keys(valid), keys(edges)).mean() < 0.1 * in_company

    if data.hides_all_relations and kept_apart(_pair, pairs):
        return [pairs]
    return [mirrors, facts] if kept_apart(_mirrored, mirrors) else [facts]


def _pair(edges: Ints) -> Ints:
    return np.sort(edges[:, ::2], axis=1)


def _mirrored(edges: Ints) -> Ints:
    return np.column_stack([_pair(edges), edges[:, 1] >> 1])


def _fact(edges: Ints) -> Ints:
    return np.column_stack([np.where(edges[:, 1:2] & 1, edges[:, ::-2], edges[:, ::2]), edges[:, 1] >> 1])


def _numbered(keys: Ints) -> Ints:
    return np.unique(row_keys(keys)[0], return_inverse=True)[1]


def _chance_of_asking(data: TrainingData) -> Floats:
    """For each relation, that a hidden fact is asked for. It is 1 for those with half the validation facts or more."""
    count = len(data.graph.relations)
    supply, demand = (np.bincount(facts[:, 1], minlength=count) for facts in (data.facts, data.valid))
    if not (trained := data.valid[supply[data.valid[:, 1]] > 0, 1]).size:
        return np.ones(count)
    wanted = 1 - _BY_DEMAND + _BY_DEMAND * (demand / demand.sum()) / (supply.clip(1) / supply.sum())
    return (wanted / np.median(wanted[trained])).clip(max=1)
