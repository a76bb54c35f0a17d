"""How many answers an entity has, beside the entities that are like it. Nothing here depends on a name.

An entity's *peers* are the others that share one of its traits. A trait is:

    an edge type        it has a badge
    a value             its only edge of some type leads to `female`
    a kind              it has just these other edge types

If all nine peers with a badge have an employer, an entity with a badge and no employer lacks one. An entity is
described by four groups of peers: those of the trait that most speaks for a further answer, those of the trait that
most speaks against one, those of its kind, and all entities. Of each group, it counts those with fewer answers than
the entity, as many, one more, and any more.

Counting takes one pass over the spans of the relation's heads.
"""

from typing import NamedTuple

import numpy as np

from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.spans import NOTHING, Spans, edges_of, find_edge, find_span, lower_bound, size_of
from kgpath.numerics.arrays import Floats, Ints, ranges
from kgpath.numerics.kernels import inlined, inner, kernel

_LEVEL_STARTS = np.array([1, 2, 3, 4, 5, 7, 10, 15, 24, 40, 80])
"""Numbers of answers are told apart up to 4, and then by steps of about a half. Round numbers."""

_LEVELS = len(_LEVEL_STARTS) + 1

_FEWER, _SAME, _NEXT, _MORE = range(4)  # a group's counts
_FOR, _AGAINST, _KIND, _ALL = range(0, 16, 4)  # the first column of each group
_ANSWERS, _HAS_ANSWER, _EDGES, _TYPES, _STRANGE_TYPES = range(16, 21)  # the entity's own counts

PEER_FEATURES = 21
"""The number of columns that `peer_features` gives."""

_EVERY_ENTITY = np.iinfo(np.int64).max
"""The key of the trait that all entities have. It is the table's last."""

_ASKED_FOR_A_FACT = 32
"""A trait with more holders for each fact leaves each a chance of under 0.4% to lack one, if a tenth is missing."""

_ALWAYS_ASKED = 32
"""Added to those, so that a small graph's entities are all looked at. A round number."""


class _Entities(NamedTuple):
    """What all relations need to know of a graph's entities.

    Attributes:
        codes: A random number for each edge type.
        kinds: The sum of the codes of each entity's edge types.
        sorted_kinds: Those of the entities that have an edge, ascending.
        holders: How many entities have each edge type.
    """

    codes: Ints
    kinds: Ints
    sorted_kinds: Ints
    holders: Ints


class _Traits(NamedTuple):
    """The K traits of one edge type's heads.

    Attributes:
        keys: Ascending. A kind's is negative. See `_key` for the others.
        heads: How many heads with that trait have each level of answers, `[K, LEVELS]`.
    """

    keys: Ints
    heads: Ints


def peer_features(graph: KnowledgeGraph, edge_type: int, entities: Ints, hidden: Ints | int) -> Floats:
    """The logs of 1 plus the module's counts, `[N, PEER_FEATURES]`, as if each entity lacked its `hidden` answer."""
    queries = np.empty((len(entities), 2), np.int64)
    queries[:, 0] = entities
    queries[:, 1] = hidden
    counts = np.zeros((len(entities), PEER_FEATURES))
    tables = _entities(graph), _traits(graph, edge_type), _LEVEL_STARTS
    _count_peers(graph.spans, *tables, int(edge_type), queries, np.empty(4), counts)
    return np.log1p(np.maximum(counts, 0))


def likely_heads(graph: KnowledgeGraph, edge_type: int) -> Ints:
    """The edge type's heads and their closest peers, ascending. Their number follows its facts."""
    limit = _ALWAYS_ASKED + _ASKED_FOR_A_FACT * graph.type_counts.edges[edge_type]
    if len(graph.connected) <= limit:
        return graph.connected
    traits = _traits(graph, edge_type)
    is_listed = (traits.keys >= 0) & (traits.keys < _EVERY_ENTITY)
    types, values = np.divmod(traits.keys[is_listed], graph.num_entities + 1)
    is_value = values > 0
    starts = graph.type_counts.first[types]
    stops = graph.type_counts.first[types + 1]
    starts[is_value], stops[is_value] = graph.spans.bounds(graph.spans.find(values[is_value] - 1, types[is_value] ^ 1))

    holders = stops - starts
    closest_first = np.argsort(holders / traits.heads[is_listed].sum(1), kind="stable")
    taken = closest_first[holders[closest_first].cumsum() <= limit]
    positions, trait = ranges(starts[taken], stops[taken])
    by_value = is_value[taken][trait]
    peers = graph.spans.tail[positions[by_value]], graph.type_counts.heads[positions[~by_value]]
    return np.unique(np.concatenate([graph.heads_of(edge_type), *peers]))


@per_graph
def _entities(graph: KnowledgeGraph) -> _Entities:
    codes = np.random.default_rng(0).integers(1, 1 << 40, graph.num_edge_types)
    # The running total may wrap round, which its differences undo.
    totals = np.append(0, codes[graph.spans.edge_type].cumsum())
    kinds = np.diff(totals[graph.spans.first])
    return _Entities(codes, kinds, np.sort(kinds[graph.connected]), np.diff(graph.type_counts.first))


@per_graph
def _traits(graph: KnowledgeGraph, edge_type: int) -> _Traits:
    entities = _entities(graph)
    heads = graph.heads_of(edge_type)
    spans, owner = graph.spans.owned(heads)
    types = graph.spans.edge_type[spans].astype(np.int64)
    sizes = graph.spans.sizes(spans)
    is_other = types != edge_type
    levels = _LEVEL_STARTS.searchsorted(sizes[~is_other], "right")
    is_value = is_other & (sizes == 1)
    values = graph.spans.tail[graph.spans.start[spans[is_value]]].astype(np.int64)

    keys = [
        _key(types[is_other], NOTHING, graph.num_entities),
        _key(types[is_value], values, graph.num_entities),
        -1 - (entities.kinds[heads] - entities.codes[edge_type]),
        np.full(len(heads), _EVERY_ENTITY),
    ]
    key_levels = np.concatenate([levels[owner[is_other]], levels[owner[is_value]], levels, levels])
    distinct_keys, rows = np.unique(np.concatenate(keys), return_inverse=True)
    counts = np.bincount(rows * _LEVELS + key_levels, minlength=len(distinct_keys) * _LEVELS)
    return _Traits(distinct_keys, counts.reshape(-1, _LEVELS))


def _key(edge_type: Ints, value: Ints | int, entities: int) -> Ints:
    """The key of an edge type with its value, or with `NOTHING` of the edge type alone."""
    return edge_type * (entities + 1) + value + 1


_compiled_key = inlined(_key)


@inlined
def _level(level_starts: Ints, answers: int) -> int:
    return lower_bound(level_starts, 0, len(level_starts), answers + 1)


@inlined
def _add_peers(peers: int, level: int, known_level: int, out: Floats) -> None:
    """Add to a group's counts `[4]` some `peers` whose answers have that level."""
    out[_FEWER if level < known_level else _SAME if level == known_level else _MORE] += peers
    out[_NEXT] += peers * (level == known_level + 1)


@inner
def _count_group(traits: _Traits, key: int, holders: int, levels: tuple[int, int], out: Floats) -> int:
    """Fill `out` `[4]` with the counts of a trait's other `holders`, and return how many of them have an answer.

    The entity's `levels` are those of its stored answers, and of the answers that it is taken to have.
    """
    stored, known = levels
    row = lower_bound(traits.keys, 0, len(traits.keys), key)
    is_listed = row < len(traits.keys) and traits.keys[row] == key
    for column in range(4):
        out[column] = 0
    answered = 0
    for level in range(_LEVELS - 1, -1, -1):
        if level:
            peers = traits.heads[row, level] - (level == stored) if is_listed else 0
            answered += peers
        else:
            peers = max(holders - 1 - answered, 0)
        _add_peers(peers, level, known, out)
    return answered


@kernel
def _count_peers(
    spans: Spans,
    entities: _Entities,
    traits: _Traits,
    level_starts: Ints,
    edge_type: int,
    queries: Ints,
    group: Floats,
    out: Floats,
) -> None:
    """Fill a row of `out` for each (entity, hidden answer) of `queries`. `group` `[4]` is scratch."""
    count = len(entities.kinds)
    for row in range(len(queries)):
        entity = queries[row, 0]
        counts = out[row]
        answers = find_span(spans, entity, edge_type)
        stored = 0 if answers == NOTHING else size_of(spans, answers)
        known = stored - (find_edge(spans, answers, queries[row, 1]) != NOTHING)
        known_level = _level(level_starts, known)
        levels = _level(level_starts, stored), known_level
        # Without its only edge back, the hidden answer is no peer by that edge type, and is of another kind.
        hidden = queries[row, 1]
        changes = known < stored and hidden != entity and size_of(spans, find_span(spans, hidden, edge_type ^ 1)) == 1
        hidden_level = 0
        hidden_kind = 0
        if changes:
            its_answers = find_span(spans, hidden, edge_type)
            hidden_level = _level(level_starts, 0 if its_answers == NOTHING else size_of(spans, its_answers))
            hidden_kind = entities.kinds[hidden] - (entities.codes[edge_type] if hidden_level else 0)
        start, stop = edges_of(spans, entity)
        counts[_ANSWERS] = known
        counts[_HAS_ANSWER] = known > 0
        counts[_EDGES] = stop - start - stored

        most = -1.0
        least = 2.0
        for span in range(np.int64(spans.first[entity]), np.int64(spans.first[entity + 1])):
            other = np.int64(spans.edge_type[span])
            if other == edge_type:
                continue
            counts[_TYPES] += 1
            for is_value in range(1 + (size_of(spans, span) == 1)):
                value = np.int64(spans.tail[spans.start[span]]) if is_value else NOTHING
                holders = size_of(spans, find_span(spans, value, other ^ 1)) if is_value else entities.holders[other]
                answered = _count_group(traits, _compiled_key(other, value, count), holders, levels, group)
                if changes and other == edge_type ^ 1 and not is_value:
                    _add_peers(-1, hidden_level, known_level, group)
                    answered -= hidden_level > 0
                counts[_STRANGE_TYPES] += not is_value and answered == 0
                # Smoothing keeps a few peers from being the surest either way. A tie goes to the larger group.
                cases = group[_SAME] + group[_MORE] + 2
                size = 1e-9 * (cases + group[_FEWER] / 3 + group[_NEXT] / 7)
                if group[_MORE] / cases + size > most:
                    most = group[_MORE] / cases + size
                    for column in range(4):
                        counts[_FOR + column] = group[column]
                if (group[_MORE] + 1) / cases - size < least:
                    least = (group[_MORE] + 1) / cases - size
                    for column in range(4):
                        counts[_AGAINST + column] = group[column]

        kinds = entities.sorted_kinds
        kind = entities.kinds[entity] - (entities.codes[edge_type] if stored else 0)
        holders = 0
        for whole_kind in (kind, kind + entities.codes[edge_type]):
            holders += lower_bound(kinds, 0, len(kinds), whole_kind + 1) - lower_bound(kinds, 0, len(kinds), whole_kind)
        _count_group(traits, -1 - kind, holders, levels, counts[_KIND:])
        if changes:
            is_alike = hidden_kind - entities.codes[edge_type ^ 1] == kind
            _add_peers(int(is_alike) - int(hidden_kind == kind), hidden_level, known_level, counts[_KIND:])
        _count_group(traits, _EVERY_ENTITY, len(kinds), levels, counts[_ALL:])
