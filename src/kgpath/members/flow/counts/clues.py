"""What the counted rules say about each entity near a query's own."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Query
from kgpath.graph.spans import NOTHING, Spans, edges_of, find_span
from kgpath.members.flow.counts.profile import Rules
from kgpath.members.flow.counts.rules import ANALOGY, MOST_ANALOGOUS_ANSWERS, OWN_ROW, TWO_STEPS, is_followed
from kgpath.members.flow.hiding import Hidden, hide, is_hidden, visible_size
from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.numerics.kernels import inlined, inner, kernel, reused

# What is tallied for an entity. The first four are of the rules that lead to it, and the next two of the analogies
# by which it is like the query's entity. The rest are of the analogous entities that have it as an answer.
_BEST_STEP, _BEST_PATH, _PATH_SUM, _PATHS, _BEST_LIKENESS, _LIKENESS = range(6)
_BEST_ANALOGY, _ANALOGY_SUM, _VOTE, _NEAREST_VOTE = range(6, 10)

_SCALED = [
    (_BEST_STEP, 30),
    (_BEST_PATH, 5),
    (_BEST_PATH, 100),
    (_PATH_SUM, 3),
    (_PATH_SUM, 100),
    (_PATHS, 1),
    (_LIKENESS, 10),
    (_BEST_ANALOGY, 20),
    (_ANALOGY_SUM, 3),
    (_VOTE, 5),
    (_VOTE, 100),
    (_NEAREST_VOTE, 5),
    (_NEAREST_VOTE, 100),
]
"""A clue is log(1 + scale * tally) / 2. The shipped network was trained with these round scales, in this order."""

_COLUMNS, _SCALES = np.array(_SCALED).T
CLUES = len(_SCALED)


class Clues(NamedTuple):
    """The C `entities` that some rule bears on, and their `values`, `[C, CLUES]`."""

    entities: Ints
    values: Floats


class _Tally(NamedTuple):
    """Scratch memory. `row_of` `[T]` and `place_of` `[entities]` are all zero between calls.

    Attributes:
        place_of: An entity's place in `entities` and `values`, of which the first is not used.
        used: The number of places so far, `[1]`.
    """

    row_of: Ints
    place_of: np.ndarray
    entities: Ints
    values: Floats
    used: Ints

    @classmethod
    def empty(cls, edge_types: int, entities: int) -> "_Tally":
        return cls(
            row_of=np.zeros(edge_types, np.int64),
            place_of=np.zeros(entities, np.uint32),
            entities=np.empty(entities + 1, np.int64),
            values=np.empty((entities + 1, _NEAREST_VOTE + 1), np.float32),
            used=np.zeros(1, np.int64),
        )


def clues_for(graph: KnowledgeGraph, rules: Rules, query: Query) -> Clues:
    """Follow the rules of the query's edge type from its entity, along the walks that the graph allows."""
    tally = reused(_Tally.empty, graph.num_edge_types, graph.num_entities)
    asked = int(query.entity), int(query.edge_type), int(query.hidden)
    _follow_rules(graph.walkable.spans, graph.passable, rules, asked, tally)
    places = slice(1, tally.used[0])
    values = tally.values[places].take(_COLUMNS, axis=1) * _SCALES.astype(np.float32)
    return Clues(tally.entities[places].copy(), np.log(values + 1) / 2)


@kernel
def _follow_rules(spans: Spans, passable: Mask, rules: Rules, query: tuple[int, int, int], tally: _Tally) -> None:
    head, asked, answer = query
    hidden = hide(spans, head, asked, answer)
    tally.used[0] = 1
    for position, edge_type in enumerate(rules.edge_types):
        tally.row_of[edge_type] = OWN_ROW + position

    for span in range(spans.first[head], spans.first[head + 1]):
        size, _ = visible_size(spans, hidden, span)
        row = tally.row_of[spans.edge_type[span]]
        if not rules.one_step[row] and not is_followed(size, 1):
            continue
        for edge in range(spans.start[span], spans.start[span + 1]):
            middle = np.int64(spans.tail[edge])
            if is_hidden(hidden, edge):
                continue
            place = _place(tally, middle)
            tally.values[place, _BEST_STEP] = max(tally.values[place, _BEST_STEP], rules.one_step[row])
            if passable[middle] and middle != head:
                _follow_second_steps(spans, hidden, rules, head, middle, row, size, tally)
    _vote(spans, passable, hidden, asked, tally)

    for edge_type in rules.edge_types:
        tally.row_of[edge_type] = 0
    for place in range(1, tally.used[0]):
        tally.place_of[tally.entities[place]] = 0


@inlined
def _place(tally: _Tally, entity: int) -> int:
    """The entity's place, which it is given if it has none."""
    if not tally.place_of[entity]:
        place = tally.used[0]
        tally.used[0] += 1
        tally.place_of[entity] = place
        tally.entities[place] = entity
        for column in range(_NEAREST_VOTE + 1):
            tally.values[place, column] = 0
    return tally.place_of[entity]


@inner
def _follow_second_steps(
    spans: Spans, hidden: Hidden, rules: Rules, head: int, middle: int, first: int, first_size: int, tally: _Tally
) -> None:
    values = tally.values
    for span in range(spans.first[middle], spans.first[middle + 1]):
        size, _ = visible_size(spans, hidden, span)
        second = tally.row_of[spans.edge_type[span]]
        by_path = rules.two_steps[TWO_STEPS, first, second]
        by_analogy = rules.two_steps[ANALOGY, first, second]
        if by_path + by_analogy == 0 or not is_followed(first_size, size):
            continue
        for edge in range(spans.start[span], spans.start[span + 1]):
            end = np.int64(spans.tail[edge])
            if is_hidden(hidden, edge) or end in (head, middle):
                continue
            place = _place(tally, end)
            values[place, _BEST_PATH] = max(values[place, _BEST_PATH], by_path)
            values[place, _PATH_SUM] += by_path
            values[place, _PATHS] += by_path > 0
            values[place, _BEST_LIKENESS] = max(values[place, _BEST_LIKENESS], by_analogy)
            values[place, _LIKENESS] += by_analogy


@inner
def _vote(spans: Spans, passable: Mask, hidden: Hidden, asked: int, tally: _Tally) -> None:
    """Each analogous entity votes for its answers: by its likeness, and by a far steeper weight for the nearest."""
    values = tally.values
    votes = 1e-3  # so that one faint voter is no majority
    nearest_votes = 1e-12
    for voter in range(1, tally.used[0]):
        entity = tally.entities[voter]
        likeness = values[voter, _LIKENESS]
        span = find_span(spans, entity, asked) if likeness > 0 and passable[entity] else NOTHING
        if span == NOTHING or not 0 < visible_size(spans, hidden, span)[0] <= MOST_ANALOGOUS_ANSWERS:
            continue
        start, stop = edges_of(spans, entity)
        degree = stop - start - (entity == hidden.head) - (entity == hidden.tail)
        nearness = (likeness * likeness / degree) ** 2
        votes += likeness
        nearest_votes += nearness
        for edge in range(spans.start[span], spans.start[span + 1]):
            if not is_hidden(hidden, edge):
                place = _place(tally, np.int64(spans.tail[edge]))
                values[place, _BEST_ANALOGY] = max(values[place, _BEST_ANALOGY], values[voter, _BEST_LIKENESS])
                values[place, _ANALOGY_SUM] += likeness
                values[place, _NEAREST_VOTE] += nearness
    for place in range(1, tally.used[0]):
        values[place, _VOTE] = values[place, _ANALOGY_SUM] / votes
        values[place, _NEAREST_VOTE] /= nearest_votes
