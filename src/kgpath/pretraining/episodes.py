"""What pretraining learns from: one graph after another, each with some facts hidden and asked for."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph, with_inverses
from kgpath.graph.names import Names
from kgpath.graph.queries import Query
from kgpath.graph.spans import NOTHING, Spans
from kgpath.members.flow.batch import QueryBatch
from kgpath.members.flow.computed import Computed
from kgpath.members.flow.counts.clues import clues_for
from kgpath.members.flow.counts.profile import profile_of
from kgpath.members.flow.rounds import as_queries
from kgpath.numerics.arrays import Floats, Ints, at_most, no_rows
from kgpath.pretraining.generated import GENERATORS
from kgpath.pretraining.variation import RealGraph, reworded

# The mix of graphs and the sizes are wide guesses.
_GENERATED_SHARES = {
    "schema": 0.15,
    "ontology": 0.06,
    "family": 0.04,
    "organisation": 0.04,
    "geography": 0.02,
    "random": 0.02,
}
"""Of all graphs. The rest are parts of real ones."""

_REAL_WEIGHTS = {"codex-s": 3.0, "people": 1.5, "org": 1.5, "tax": 0.5, "wn18rr": 0.7}
"""How often a real graph is drawn, beside 1 for the others. Those with more kinds of facts count more."""

_PART_SIZES = (80, 300, 1500, 3000, 6000, 12_000, 35_000)
"""In facts. A part's size lies between two neighbours of these."""

_KEPT_SHARES = (1, 1, 1, 0.8, 0.6, 0.35)
_HIDDEN_SHARES = (0.04, 0.3)

_TYPES_ASKED = 20
_QUERIES_OF_A_DRAW = 5
"""An episode draws so many hidden edges, and for each asks so many queries of its type."""


class Episode(NamedTuple):
    """One graph, B queries of Q edge types for facts that it lacks, and what is counted for them.

    Attributes:
        known: All true facts. None of them is a negative.
        features: Those of all Q profiles, `[P, FEATURES]`, with their `summary` `[Q, SUMMARY]`.
        computed: Without its vectors.
    """

    graph: KnowledgeGraph
    known: Spans
    queries: QueryBatch
    features: Floats
    summary: Floats
    computed: Computed


class Curriculum:
    """Draws the graphs of pretraining."""

    def __init__(self, real_graphs: Mapping[str, Ints]) -> None:
        self._real = {name: RealGraph(facts) for name, facts in real_graphs.items()}
        weights = np.array([_REAL_WEIGHTS.get(name, 1) for name in real_graphs])
        real_shares = weights / weights.sum() * (1 - sum(_GENERATED_SHARES.values()))
        self._shares = _GENERATED_SHARES | dict(zip(real_graphs, real_shares, strict=True))

    def graph(self, rng: np.random.Generator) -> Ints:
        """The facts of a new one, `[N, 3]`."""
        name = rng.choice(list(self._shares), p=list(self._shares.values()))
        if name in GENERATORS:
            return GENERATORS[name](rng)
        size = np.exp(np.interp(rng.uniform(0, len(_PART_SIZES) - 1), range(len(_PART_SIZES)), np.log(_PART_SIZES)))
        return reworded(self._real[name].part(round(size), rng), rng)

    def episode(self, rng: np.random.Generator) -> Episode:
        while True:
            episode = episode_of(self.graph(rng), rng, rng.choice(_KEPT_SHARES), rng.uniform(*_HIDDEN_SHARES))
            if episode is not None:
                return episode


def episode_of(facts: Ints, rng: np.random.Generator, kept_share: float, hidden_share: float) -> Episode | None:
    """Thin the graph, hide a share of what is left, and ask for some of that. None if nothing can be asked."""
    draw = rng.random(len(facts)) / kept_share
    is_seen = (hidden_share <= draw) & (draw < 1)
    if not is_seen.any():
        return None
    # What the seen facts do not name cannot be asked for, and gets no id.
    entities, entity_id = _ids(facts[is_seen, ::2], facts[:, ::2].max() + 1)
    relations, relation_id = _ids(facts[is_seen, 1], facts[:, 1].max() + 1)
    facts = np.column_stack([entity_id[facts[:, 0]], relation_id[facts[:, 1]], entity_id[facts[:, 2]]])
    has_ids = (facts != NOTHING).all(1)
    graph = KnowledgeGraph.from_facts(
        Names("entity", [""] * entities), Names("relation", [""] * relations), facts[is_seen]
    )
    hidden = with_inverses(facts[has_ids & (draw < hidden_share)])
    if not len(hidden):
        return None

    edge_types, draws = np.unique(at_most(hidden, _TYPES_ASKED, rng)[:, 1], return_counts=True)
    queries = as_queries(hidden[np.isin(hidden[:, 1], edge_types)], rng)
    by_type = [
        at_most(np.flatnonzero(queries.edge_type == edge_type), _QUERIES_OF_A_DRAW * count, rng)
        for edge_type, count in zip(edge_types, draws, strict=True)
    ]
    queries = queries.take(np.concatenate(by_type))
    asked = edge_types.searchsorted(queries.edge_type).tolist()
    profiles = [profile_of(graph, edge_type, no_rows(3)) for edge_type in edge_types.tolist()]
    clues = [
        clues_for(graph, profiles[which].rules, Query(entity, edge_type))
        for which, entity, edge_type in zip(asked, queries.entity, queries.edge_type, strict=True)
    ]
    return Episode(
        graph,
        known=Spans.of([facts[has_ids]], entities, 2 * relations),
        queries=queries,
        features=np.concatenate([profile.features for profile in profiles]),
        summary=np.stack([profile.summary for profile in profiles]),
        computed=Computed.laid_out([profile.rules.edge_types for profile in profiles], asked, clues),
    )


def _ids(used: Ints, count: int) -> tuple[int, Ints]:
    """How many of `count` old ids are `used`, and each one's new id or `NOTHING`."""
    is_used = np.zeros(count, bool)
    is_used[used] = True
    return int(is_used.sum()), np.where(is_used, is_used.cumsum() - 1, NOTHING)
