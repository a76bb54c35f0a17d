"""How well short rules hold for the query's edge type q, on a sample of its heads h.

    one step    r(h, a)                        => q(h, a)
    two steps   r(h, x), s(x, a)               => q(h, a)
    analogy     r(h, x), s(x, v), q(v, a)      => q(h, a)      v is like h, so they share their answers

Edge types are numbered by their rows here. Row 0 pools all those that do not meet q.
"""

from typing import NamedTuple

import numpy as np

from kgpath.graph.spans import find_span
from kgpath.members.flow.counts.visible import VisibleGraph, visible_edges
from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.numerics.kernels import inlined, inner, kernel, reused

# The shipped network was trained with the next constants. They are round numbers, most of which bound the work.
_MOST_HEADS = 256
_MOST_EDGES = 600_000
"""Counting stops at the head that has visited so many."""

_SAMPLED_STEPS = 32
"""Of a first step's edges, from which the second goes on."""

_WIDEST_STEP = 1024
_MOST_PATHS = 16_384
"""Two steps are not followed if either is wider, or both together have more paths. Such a rule is seldom sure."""

MOST_ANALOGOUS_ANSWERS = 256
"""An entity with more answers is like no other."""

_DOUBTS = 3
"""A rule counts as having failed so many more times, so that one success does not make it sure."""

_GOLDEN_RATIO = (5**0.5 - 1) / 2

OWN_ROW = 2
"""That of q. The rows before it are the pooled one and its inverse."""

TRIALS, HITS = range(2)
TWO_STEPS, ANALOGY = range(2)


class RuleCounts(NamedTuple):
    """For P rows. The first axis has the `TRIALS` and the `HITS`.

    Attributes:
        one_step: `[2, P]`.
        two_steps: By rule kind, `TWO_STEPS` or `ANALOGY`, and by first and second step, `[2, 2, P, P]`.
        facts: How many facts the sampled heads have, `[1]`.
    """

    one_step: Floats
    two_steps: Floats
    facts: Ints


def confidence(counts: Floats) -> Floats:
    """From `[2, ...]` trials and hits to `[...]`."""
    return counts[HITS] / (counts[TRIALS] + _DOUBTS)


@inlined
def is_followed(first_size: int, second_size: int) -> bool:
    """Whether rules go along two spans of these sizes."""
    return max(first_size, second_size) <= _WIDEST_STEP and first_size * second_size <= _MOST_PATHS


class _Marks(NamedTuple):
    """Scratch memory. `row_of` and `is_answer` are all zero between calls.

    Attributes:
        row_of: Each edge type's row, `[T]`.
        is_answer: Of the current head, `[entities]`.
        answers: How many an entity has, and `shared` how many of those the head has too, `[entities]`.
        compared: At which `turn` those two were counted, `[entities]`. Each head has a turn of its own.
    """

    row_of: Ints
    is_answer: Mask
    answers: np.ndarray
    shared: np.ndarray
    compared: Ints
    turn: Ints

    @classmethod
    def empty(cls, edge_types: int, entities: int) -> "_Marks":
        return cls(
            row_of=np.zeros(edge_types, np.int64),
            is_answer=np.zeros(entities, bool),
            answers=np.zeros(entities, np.int32),
            shared=np.zeros(entities, np.int32),
            compared=np.zeros(entities, np.int64),
            turn=np.zeros(1, np.int64),
        )


def count_rules(graph: VisibleGraph, edge_types: Ints) -> RuleCounts:
    """For the rows from `OWN_ROW` on, which are those of `edge_types`. The first of them is q."""
    asked = int(edge_types[0])
    heads = graph.heads[graph.first[asked] : graph.first[asked + 1]]
    if len(heads) > _MOST_HEADS:  # in this order they are spread evenly, wherever counting stops
        heads = heads[(np.arange(_MOST_HEADS) * _GOLDEN_RATIO % 1 * len(heads)).astype(np.int64)]
    rows = OWN_ROW + len(edge_types)
    counts = RuleCounts(np.zeros((2, rows), np.float32), np.zeros((2, 2, rows, rows), np.float32), np.zeros(1, int))
    marks = reused(_Marks.empty, len(graph.hidden_heads), len(graph.spans.first) - 1)
    marks.row_of[edge_types] = np.arange(OWN_ROW, rows)
    _count_rules(graph, asked, heads.astype(np.int64), marks, counts)
    marks.row_of[edge_types] = 0
    return counts


@kernel
def _count_rules(graph: VisibleGraph, asked: int, heads: Ints, marks: _Marks, counts: RuleCounts) -> None:
    spans = graph.spans
    visited = 0
    for head in heads:
        own_span = find_span(spans, head, asked)
        if visited > _MOST_EDGES or not visible_edges(graph, own_span):
            continue
        marks.turn[0] += 1
        counts.facts[0] += visible_edges(graph, own_span)
        own_edges = range(spans.start[own_span], spans.start[own_span + 1])
        for edge in own_edges:
            marks.is_answer[spans.tail[edge]] = not graph.is_hidden[edge]
        for span in range(np.int64(spans.first[head]), np.int64(spans.first[head + 1])):
            size = visible_edges(graph, span)
            row = marks.row_of[spans.edge_type[span]]
            stride = size // _SAMPLED_STEPS + 1
            visited += size
            for number, edge in enumerate(range(spans.start[span], spans.start[span + 1])):
                if graph.is_hidden[edge]:
                    continue
                middle = np.int64(spans.tail[edge])
                if span != own_span:
                    counts.one_step[TRIALS, row] += 1
                    counts.one_step[HITS, row] += marks.is_answer[middle]
                if number % stride == 0 and middle != head:
                    visited += _count_second_steps(graph, asked, head, middle, row, size, marks, counts.two_steps)
        for edge in own_edges:
            marks.is_answer[spans.tail[edge]] = False


@inner
def _count_second_steps(
    graph: VisibleGraph, asked: int, head: int, middle: int, first: int, first_size: int, marks: _Marks, out: Floats
) -> int:
    """Count the paths that go on from `middle`, where a step of the row `first` led. Returns the edges visited."""
    spans = graph.spans
    visited = 0
    for span in range(np.int64(spans.first[middle]), np.int64(spans.first[middle + 1])):
        size = visible_edges(graph, span)
        visited += 1
        if not is_followed(first_size, size):
            continue
        second = marks.row_of[spans.edge_type[span]]
        # The answer through which the two entities met is no success of the analogy.
        given = np.int32(first == OWN_ROW and second == OWN_ROW + 1)
        paths = hits = analogies = 0
        agreement = 0.0
        for edge in range(spans.start[span], spans.start[span + 1]):
            end = np.int64(spans.tail[edge])
            if graph.is_hidden[edge] or end in (head, middle):
                continue
            paths += 1
            hits += marks.is_answer[end]
            if marks.compared[end] != marks.turn[0]:
                visited += _compare_answers(graph, asked, end, marks)
            if marks.answers[end] > given:
                analogies += 1
                agreement += (marks.shared[end] - given) / (marks.answers[end] - given)
        out[TRIALS, TWO_STEPS, first, second] += paths
        out[HITS, TWO_STEPS, first, second] += hits
        out[TRIALS, ANALOGY, first, second] += analogies
        out[HITS, ANALOGY, first, second] += agreement
        visited += size
    return visited


@inlined
def _compare_answers(graph: VisibleGraph, asked: int, entity: int, marks: _Marks) -> int:
    """Note how many answers the entity has, and how many of them the head has too. Returns the edges visited."""
    span = find_span(graph.spans, entity, asked)
    answers = visible_edges(graph, span)
    if answers > MOST_ANALOGOUS_ANSWERS:
        answers = 0
    shared = 0
    if answers:
        for edge in range(graph.spans.start[span], graph.spans.start[span + 1]):
            shared += marks.is_answer[graph.spans.tail[edge]] and not graph.is_hidden[edge]
    marks.compared[entity] = marks.turn[0]
    marks.answers[entity] = answers
    marks.shared[entity] = shared
    return answers
