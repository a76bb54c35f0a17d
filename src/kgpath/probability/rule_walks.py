"""Following `rules` through a graph, and counting what they predict, as if some of a relation's facts were absent."""

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.spans import NOTHING, Spans, find_edge, find_span, lower_bound, size_of
from kgpath.numerics.arrays import Ints, Mask
from kgpath.numerics.kernels import inlined, inner, kernel, reused

# Budgets of work, in round numbers.
_STEPS = 512  # along one rule from one entity
_ENDS = 128  # likewise


def follow_rules(graph: KnowledgeGraph, steps: Ints, starts: Ints, edge_type: int, hidden: Ints) -> tuple[Ints, Ints]:
    """Follow each row of `steps` from its start, but along none of the edge type's `hidden` pairs `[H, 2]`.

    Returns:
        For each distinct end of each search, the search's row and that end.
    """
    found = np.empty((2, _ENDS * len(starts)), np.int64)
    is_found = reused(_no_entities, graph.num_entities)
    edges = _as_keys(graph, edge_type, hidden)
    count = _walk(graph.walkable.spans, graph.passable, steps, starts, edges, is_found, found)
    return found[0, :count], found[1, :count]


def tally_rules(
    graph: KnowledgeGraph, steps: Ints, rule_of: Ints, starts: Ints, edge_type: int, hidden: Ints
) -> tuple[Ints, Ints]:
    """Count the pairs that R rules predict from some `starts`, each of which has its `rule_of`. None is `hidden`.

    Returns:
        The pairs by whether the head has another answer, whether the tail has, and miss or hit, `[R, 2, 2, 2]`.
        And the starts that have a miss, and those that have a hit, `[R, 2]`.
    """
    found = follow_rules(graph, steps[rule_of], starts, edge_type, hidden)
    both_ways = _as_keys(graph, edge_type, hidden), _as_keys(graph, edge_type ^ 1, hidden[:, ::-1])
    counts = np.zeros((len(steps), 2, 2, 2), np.int64)
    starts_with = np.zeros((len(steps), 2), np.int64)
    _tally(graph.spans, both_ways, rule_of, starts, found, counts, starts_with)
    return counts, starts_with


def _as_keys(graph: KnowledgeGraph, edge_type: int, hidden: Ints) -> tuple[int, int, Ints]:
    """Hidden pairs as kernels take them: their type, the number of entities, and their keys, ascending."""
    return int(edge_type), graph.num_entities, np.sort(hidden[:, 0] * graph.num_entities + hidden[:, 1])


def _no_entities(count: int) -> Mask:
    return np.zeros(count, bool)


@inlined
def _step(spans: Spans, entity: int, edge_type: int) -> tuple[int, int]:
    """Where the entity's edges of the type start and stop. The step `NOTHING` is taken once, and leads nowhere."""
    if edge_type == NOTHING:
        return NOTHING, 0
    span = find_span(spans, entity, edge_type)
    if span == NOTHING:
        return 0, 0
    return np.int64(spans.start[span]), np.int64(spans.start[span + 1])  # type: ignore[return-value]


@inlined
def _is_hidden(hidden: tuple, start: int, step: int, end: int) -> bool:
    """Whether the step is along a hidden pair, either way."""
    edge_type, entities, keys = hidden
    if step >> 1 != edge_type >> 1:
        return False
    key = start * entities + end if step == edge_type else end * entities + start
    position = lower_bound(keys, 0, len(keys), key)
    return position < len(keys) and keys[position] == key


@kernel
def _walk(spans: Spans, passable: Mask, steps: Ints, starts: Ints, hidden: tuple, is_found: Mask, found: Ints) -> int:
    """Fill `found` `[2, N]` as `follow_rules` returns it, and return N. No walk passes an entity twice."""
    count = 0
    for search in range(len(starts)):
        start = starts[search]
        before = count
        work = 0
        low, high = _step(spans, start, steps[search, 0])
        for first_edge in range(low, min(high, low + _STEPS)):
            first = np.int64(spans.tail[first_edge])
            if first == start or _is_hidden(hidden, start, steps[search, 0], first):
                continue
            second_low, second_high = _step(spans, first, steps[search, 1])
            for second_edge in range(second_low, min(second_high, second_low + _STEPS - work)):
                second = first if second_edge == NOTHING else np.int64(spans.tail[second_edge])
                if second_edge != NOTHING and (second == start or second == first or not passable[first]):
                    continue
                if _is_hidden(hidden, first, steps[search, 1], second):
                    continue
                work += 1
                third_low, third_high = _step(spans, second, steps[search, 2])
                for third_edge in range(third_low, min(third_high, third_low + _STEPS - work)):
                    end = second if third_edge == NOTHING else np.int64(spans.tail[third_edge])
                    if third_edge != NOTHING:
                        work += 1
                        if end == start or end == first or end == second or not passable[second]:
                            continue
                        if _is_hidden(hidden, second, steps[search, 2], end):
                            continue
                    if not is_found[end] and count - before < _ENDS:
                        is_found[end] = True
                        found[0, count] = search
                        found[1, count] = end
                        count += 1
        for position in range(before, count):
            is_found[found[1, position]] = False
    return count


@inner
def _visible_answers(spans: Spans, hidden: tuple, entity: int) -> int:
    """How many edges of the `hidden` pairs' type the entity has besides those."""
    edge_type, entities, keys = hidden
    span = find_span(spans, entity, edge_type)
    if span == NOTHING:
        return 0
    first = lower_bound(keys, 0, len(keys), entity * entities)
    last = lower_bound(keys, 0, len(keys), (entity + 1) * entities)
    return size_of(spans, span) - (last - first)


@kernel
def _tally(
    spans: Spans, hidden: tuple, rule_of: Ints, starts: Ints, found: tuple, counts: Ints, starts_with: Ints
) -> None:
    """Fill the two tables of `tally_rules` from the pairs that were `found`, which come search by search."""
    forwards, backwards = hidden
    edge_type = forwards[0]
    searches, ends = found
    position = 0
    for search in range(len(starts)):
        start = starts[search]
        rule = rule_of[search]
        span = find_span(spans, start, edge_type)
        answers = _visible_answers(spans, forwards, start)
        hits = misses = 0
        while position < len(ends) and searches[position] == search:
            end = ends[position]
            position += 1
            is_hit = int(find_edge(spans, span, end) != NOTHING)
            if is_hit and _is_hidden(forwards, start, edge_type, end):
                continue
            counts[rule, int(answers > is_hit), int(_visible_answers(spans, backwards, end) > is_hit), is_hit] += 1
            hits += is_hit
            misses += 1 - is_hit
        starts_with[rule, 0] += misses > 0
        starts_with[rule, 1] += hits > 0
