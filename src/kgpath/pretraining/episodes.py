"""What one step of pretraining learns from: several graphs side by side, each with some facts hidden and asked for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph, with_inverses
from kgpath.graph.names import Names
from kgpath.graph.queries import Query
from kgpath.graph.spans import NOTHING, Spans
from kgpath.members.flow.batch import QueryBatch
from kgpath.members.flow.computed import Computed
from kgpath.members.flow.counts.clues import Clues, clues_for
from kgpath.members.flow.counts.profile import Profile, profile_of
from kgpath.members.flow.rounds import as_queries
from kgpath.numerics.arrays import Floats, Ints, at_most, no_rows
from kgpath.pretraining.corpus import renumbered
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
_QUERIES_OF_A_DRAW = 3
"""An episode draws so many hidden edges, and for each asks so many queries of its type."""


class Episode(NamedTuple):
    """One graph, its B queries of Q edge types, and what is counted for them.

    Attributes:
        facts: Those that are seen, `[N, 3]`.
        known: Every true answer of a query, as (query, entity) rows. None of them is a negative.
        profiles: `[Q]`.
        asked: Each query's profile, `[B]`.
        clues: `[B]`.
    """

    facts: Ints
    entities: int
    relations: int
    queries: QueryBatch
    known: Ints
    profiles: list[Profile]
    asked: Ints
    clues: list[Clues]


class Step(NamedTuple):
    """Episodes as one graph, in which each has entities and relations of its own.

    Attributes:
        own_entities: Where the entities of each query's episode start and stop, `[B, 2]`.
        features: Those of all profiles, `[P, FEATURES]`, with their `summary` `[Q, SUMMARY]`.
        computed: Without its vectors.
    """

    spans: Spans
    edge_types: int
    queries: QueryBatch
    known: Ints
    own_entities: Ints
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
    facts = renumbered(facts)
    entities = int(facts[:, ::2].max()) + 1
    relations = int(facts[:, 1].max()) + 1
    draw = rng.random(len(facts)) / kept_share
    seen = facts[(hidden_share <= draw) & (draw < 1)]
    graph = KnowledgeGraph.from_facts(_unnamed("entity", entities), _unnamed("relation", relations), seen)
    hidden = with_inverses(facts[draw < hidden_share])
    hidden = hidden[graph.degree[hidden[:, ::2]].all(1) & (graph.type_counts.edges[hidden[:, 1]] > 0)]
    if not len(hidden):
        return None

    edge_types, draws = np.unique(at_most(hidden, _TYPES_ASKED, rng)[:, 1], return_counts=True)
    queries = as_queries(hidden[np.isin(hidden[:, 1], edge_types)], rng)
    by_type = [
        at_most(np.flatnonzero(queries.edge_type == edge_type), _QUERIES_OF_A_DRAW * count, rng)
        for edge_type, count in zip(edge_types, draws, strict=True)
    ]
    queries = queries.take(np.concatenate(by_type))
    asked = edge_types.searchsorted(queries.edge_type)
    profiles = [profile_of(graph, edge_type, no_rows(3)) for edge_type in edge_types.tolist()]
    clues = [
        clues_for(graph, profiles[which].rules, Query(entity, edge_type))
        for which, entity, edge_type in zip(asked, queries.entity, queries.edge_type, strict=True)
    ]
    answers, query = Spans.of([facts], entities, 2 * relations).answers(queries.entity, queries.edge_type)
    return Episode(seen, entities, relations, queries, np.column_stack([query, answers]), profiles, asked, clues)


def side_by_side(episodes: Sequence[Episode]) -> Step:
    """All of them as one step."""
    facts, queries, known, own_entities, edge_types, asked, clues = [], [], [], [], [], [], []
    entities = 0
    relations = 0
    for episode in episodes:
        entity, edge_type, answers, draws = episode.queries
        answers = np.where(answers == NOTHING, NOTHING, answers + entities)
        facts.append(episode.facts + np.array([entities, relations, entities]))
        queries.append((entity + entities, edge_type + 2 * relations, answers, draws))
        known.append(episode.known + np.array([len(asked), entities]))
        own_entities += [(entities, entities + episode.entities)] * len(entity)
        asked += list(episode.asked + len(edge_types))
        edge_types += [profile.rules.edge_types + 2 * relations for profile in episode.profiles]
        clues += [Clues(of_query.entities + entities, of_query.values) for of_query in episode.clues]
        entities += episode.entities
        relations += episode.relations
    profiles = [profile for episode in episodes for profile in episode.profiles]
    return Step(
        spans=Spans.of(facts, entities, 2 * relations),
        edge_types=2 * relations,
        queries=QueryBatch(*map(np.concatenate, zip(*queries, strict=True))),
        known=np.concatenate(known),
        own_entities=np.array(own_entities),
        features=np.concatenate([profile.features for profile in profiles]),
        summary=np.stack([profile.summary for profile in profiles]),
        computed=Computed.laid_out(edge_types, asked, clues),
    )


def _unnamed(kind: str, count: int) -> Names:
    return Names(kind, [""] * count)
