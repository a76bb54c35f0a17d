"""From queries to what a network computes for them. An edge type's tables are kept for the next query."""

from collections.abc import Iterable
from typing import NamedTuple

from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Query
from kgpath.members.flow.computed import Computed, TypeTables
from kgpath.members.flow.counts.clues import clues_for
from kgpath.members.flow.counts.profile import Rules, profile_of
from kgpath.members.flow.counts.visible import facts_in_fold, fold_of
from kgpath.members.flow.encoder import tables_of
from kgpath.members.flow.model import FlowModel


class Counted(NamedTuple):
    """What follows from an edge type's counts, without one `fold` of its facts or `NOTHING`."""

    fold: int
    tables: TypeTables
    rules: Rules


def compute(graph: KnowledgeGraph, model: FlowModel, queries: Iterable[Query]) -> Computed:
    """A hidden fact is in none of its query's counts."""
    if model.encoder is None:
        return Computed.zero(model.depth, model.width, len(list(queries)))
    places: dict[tuple[int, int], int] = {}
    tables: list[TypeTables] = []
    asked = []
    clues = []
    for query in queries:
        counted = counted_for(graph, model, query)
        place = places.setdefault((query.edge_type, counted.fold), len(places))
        if place == len(tables):
            tables.append(counted.tables)
        asked.append(place)
        clues.append(clues_for(graph, counted.rules, query))
    return Computed.of(tables, asked, clues)


def counted_for(graph: KnowledgeGraph, model: FlowModel, query: Query) -> Counted:
    """That of the query's edge type. The model must have an encoder."""
    # A relation that walks avoid can still be asked for, and then its facts must be counted.
    seen = graph if query.edge_type >> 1 in graph.steering.avoid else graph.walkable
    return _counted(seen, model, int(query.edge_type), fold_of(seen, query))


@per_graph
def _counted(graph: KnowledgeGraph, model: FlowModel, edge_type: int, fold: int) -> Counted:
    assert model.encoder is not None
    profile = profile_of(graph, edge_type, facts_in_fold(graph, edge_type >> 1, fold))
    return Counted(fold, tables_of(model.encoder, profile), profile.rules)
