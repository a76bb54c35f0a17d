"""What a stored fact's surroundings say for it, at a small part of the cost of a search.

For the fact (e, a), each neighbour x of e other than a gives

    an analogy     the other entities with the answer a that have x as a neighbour too, over x's degree
    a bridge       1 over x's degree, if x is a neighbour of a
"""

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.spans import Spans, edges_of, find_span
from kgpath.numerics.arrays import Floats, Ints, row_keys
from kgpath.numerics.kernels import inlined, inner, kernel, reused

_NEIGHBOURS = 64
"""Of an entity that has more, an even sample of up to this many is looked at. A round number."""

_MEAN_ANALOGY, _BEST_ANALOGY, _BRIDGES = range(3)


def likeness(graph: KnowledgeGraph, edge_type: int, pairs: Ints) -> Floats:
    """For stored (entity, answer) pairs `[N, 2]`: the mean analogy, the best one, and the bridges' sum, `[N, 3]`."""
    answers = graph.heads_of(edge_type ^ 1).astype(np.int64)
    by_answer = np.zeros((graph.type_counts.edges[edge_type], 3))
    _fill_likeness(graph.spans, edge_type ^ 1, answers, reused(_counters, graph.num_entities), by_answer)
    keys, asked_keys = row_keys(graph.pairs(edge_type ^ 1), pairs[:, ::-1])
    return by_answer[keys.searchsorted(asked_keys)]


def _counters(entities: int) -> Ints:
    """How often each entity is a neighbour of an answer's entities, and of the answer. All 0 between calls."""
    return np.zeros((2, entities), np.int64)


@inlined
def _sampled_edges(spans: Spans, entity: int) -> tuple[int, int, int]:
    """Their start, stop and step."""
    start, stop = edges_of(spans, entity)
    return start, stop, (stop - start) // _NEIGHBOURS + 1


@inner
def _count_neighbours(spans: Spans, entity: int, amount: int, counts: Ints) -> None:
    for edge in range(*_sampled_edges(spans, entity)):
        counts[spans.tail[edge]] += amount


@inner
def _mark_neighbours(spans: Spans, entity: int, mark: int, marks: Ints) -> None:
    for edge in range(*edges_of(spans, entity)):
        marks[spans.tail[edge]] = mark


@inner
def _describe(spans: Spans, entity: int, answer: int, counters: Ints, out: Floats) -> None:
    """Fill `out` `[3]`, once the `counters` have all of the answer's entities but this one."""
    seen = 0
    for edge in range(*_sampled_edges(spans, entity)):
        neighbour = np.int64(spans.tail[edge])
        if neighbour == answer or neighbour == entity:
            continue
        start, stop = edges_of(spans, neighbour)
        analogy = counters[0, neighbour] / (stop - start)
        out[_MEAN_ANALOGY] += analogy
        out[_BEST_ANALOGY] = max(out[_BEST_ANALOGY], analogy)
        out[_BRIDGES] += counters[1, neighbour] / (stop - start)
        seen += 1
    out[_MEAN_ANALOGY] /= max(seen, 1)


@kernel
def _fill_likeness(spans: Spans, backwards: int, answers: Ints, counters: Ints, out: Floats) -> None:
    """A row for each edge of the type `backwards` from the `answers`."""
    row = 0
    for answer in answers:
        span = find_span(spans, answer, backwards)
        entities = spans.tail[spans.start[span] : spans.start[span + 1]]
        _mark_neighbours(spans, answer, 1, counters[1])
        for entity in entities:
            _count_neighbours(spans, np.int64(entity), 1, counters[0])
        for entity in entities:
            _count_neighbours(spans, np.int64(entity), -1, counters[0])
            _describe(spans, np.int64(entity), answer, counters, out[row])
            _count_neighbours(spans, np.int64(entity), 1, counters[0])
            row += 1
        for entity in entities:
            _count_neighbours(spans, np.int64(entity), -1, counters[0])
        _mark_neighbours(spans, answer, 0, counters[1])
