"""What a relation nearly always obeys, and how much less likely that makes a fact that would break it.

A fact is described by its *traits*, each of which has a group and a level:

    trait                                   group                   level
    it is a loop                                                    0 or 1
    its reverse is stored                                           0 or 1
    it closes a cycle                                               0 or 1
    no other fact joins its two types                               0 or 1
    at the head, and again at the tail:
      the other answers of that end                                 how many
      the same                              that end's kind         how many
      those of the kind of the new one      the new one's kind      how many

The stored facts are described in the same way, each as if the graph lacked it. If few of those that reach one level
go on to the next, a fact at that level has its probability multiplied by

    weight = min(1, 30 * (those that go on + 1/2) / (those that reach the level before + 1)).

An entity's kind is its type, or in a graph without types the set of its other edge types.
"""

import numpy as np

from kgpath.graph.companions import sampled_pairs
from kgpath.graph.derived import counted_once, per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Query
from kgpath.graph.spans import NOTHING, Spans, find_edge, find_span, size_of
from kgpath.numerics.arrays import Floats, Ints, Mask, stable_hash
from kgpath.numerics.kernels import inlined, inner, kernel

_LENIENCE = 30
"""What one fact in 30 does costs nothing, and what none of 200 does leaves 7.5%. A round number."""

_LEVELS = 9
"""Counts are told apart up to 8. Past that, the largest count would be any relation's busiest entity's."""

_MOST_COMPARED = 64
"""An entity with more answers has no count by kind, which would cost a look at each. A round number."""

_SEARCHED = 512
"""The entities that the search for a cycle lists from either end. Evidence reaches less far. A round number."""

_LOOP, _REVERSE, _CYCLE, _TYPES = range(4)  # the first columns of the traits
_AT_HEAD = 4  # the first of the head's three columns
_AT_TAIL = 7  # the same for the tail
_TRAITS = 10  # the number of columns

_KIND_MASK = (1 << 56) - 1
"""A kind is a hash of that many bits, which leaves room to tell the traits' groups apart."""


class Constraints:
    """The weights of one edge type, counted in one graph."""

    def __init__(self, graph: KnowledgeGraph, edge_type: int) -> None:
        self._spans = graph.spans
        self._edge_type = int(edge_type)
        self._types = _type_hashes(graph)
        self._seeks_cycles = True
        stored = sampled_pairs(graph, edge_type)
        self._type_pairs, self._type_counts = np.unique(self._types_of(stored), return_counts=True)

        groups, levels = self._traits(stored, hidden=stored[:, 1])
        self._groups, group = np.unique(groups, return_inverse=True)
        at_level = np.zeros((len(self._groups) + 1, _LEVELS))  # the last row is for a group that no stored fact has
        np.add.at(at_level, (group.ravel(), levels.ravel()), 1)
        reached = at_level[:, ::-1].cumsum(1)[:, ::-1]
        self._for_absent = _log_weights(reached)
        self._for_stored = _log_weights(np.maximum(reached - 1, 0))
        # Where a cycle costs nothing, the search for one is spared.
        (cycle_row,) = self._rows(np.array([_CYCLE]))
        self._seeks_cycles = bool(self._for_stored[cycle_row, 1] < 0)

    def log_weight(self, pairs: Ints, hidden: Ints | int = NOTHING) -> Floats:
        """The log of the weight of each (entity, answer) pair `[N, 2]`, which is that of its worst trait, `[N]`.

        An entity's `hidden` answer is left out of the counts, so that a stored fact cannot vouch for itself.
        """
        groups, levels = self._traits(pairs, hidden)
        rows = self._rows(groups)
        are_stored = pairs[:, 1] == hidden
        return np.where(are_stored, self._for_stored[rows, levels].min(1), self._for_absent[rows, levels].min(1))

    def _traits(self, pairs: Ints, hidden: Ints | int) -> tuple[Ints, Ints]:
        """The group and the level of each pair's traits, `[N, TRAITS]` each."""
        kinds, levels = np.zeros((2, len(pairs), _TRAITS), np.int64)
        queue = np.empty(_SEARCHED if self._seeks_cycles else 0, np.int64)
        rows = np.empty((len(pairs), 3), np.int64)
        rows[:, :2] = pairs
        rows[:, 2] = hidden
        _describe(self._spans, self._types, self._edge_type, rows, queue, kinds, levels)
        if len(self._types) and len(self._type_pairs):
            joined = self._types_of(pairs)
            at = self._type_pairs.searchsorted(joined).clip(max=len(self._type_pairs) - 1)
            alike = np.where(self._type_pairs[at] == joined, self._type_counts[at], 0)
            others = alike - (pairs[:, 1] == hidden)
            levels[:, _TYPES] = (others <= 0) & self._types[pairs].all(1)
        return kinds * _TRAITS + np.arange(_TRAITS), np.minimum(levels, _LEVELS - 1)

    def _types_of(self, pairs: Ints) -> Ints:
        """One number for the types of a pair's two ends, `[N]`."""
        return self._types[pairs] @ np.array([1, 3]) if len(self._types) else np.zeros(len(pairs), np.int64)

    def _rows(self, groups: Ints) -> Ints:
        """Each group's row in the tables of weights."""
        at = self._groups.searchsorted(groups)
        return np.where(np.append(self._groups, NOTHING)[at] == groups, at, len(self._groups))


constraints = counted_once(Constraints)


def log_weight_of_sharing(graph: KnowledgeGraph, query: Query, answers: Ints) -> Floats:
    """The log weight of one more trait, for N answers, `[N]`: another relation joins the pair in the same direction.

    Only the shipped probabilities use it, since it would reorder the answers of runs that are stored.
    """
    stored, shared = _sharing(graph, query.edge_type)
    is_stored = answers == query.hidden
    weights = _LENIENCE * (np.maximum(shared - is_stored, 0) + 0.5) / (stored - is_stored + 1)
    if weights.min(initial=1) >= 1:
        return np.zeros(len(answers))
    pairs = np.column_stack([np.full(len(answers), query.entity), answers])
    return np.where(_is_shared(graph, query.edge_type, pairs), np.log(np.minimum(weights, 1)), 0)


@counted_once
def _sharing(graph: KnowledgeGraph, edge_type: int) -> tuple[int, int]:
    """How many stored facts were looked at, and how many of them share their pair."""
    stored = sampled_pairs(graph, edge_type)
    return len(stored), int(_is_shared(graph, edge_type, stored).sum())


def _is_shared(graph: KnowledgeGraph, edge_type: int, pairs: Ints) -> Mask:
    types, rows = graph.between(pairs)
    is_other = (types != edge_type) & (types & 1 == edge_type & 1)
    return np.bincount(rows[is_other], minlength=len(pairs)) > 0


def _log_weights(reached: Floats) -> Floats:
    """From how many facts reach each level, `[groups, LEVELS]`. No level weighs more than the one before."""
    weights = np.ones_like(reached)
    weights[:, 1:] = _LENIENCE * (reached[:, 1:] + 0.5) / (reached[:, :-1] + 1)
    return np.log(np.minimum.accumulate(weights, axis=1))


@per_graph
def _type_hashes(graph: KnowledgeGraph) -> Ints:
    """A number for each entity's type, and 0 where it has none. It is empty in a graph without types."""
    types = graph.entities.types or ()
    numbers = {name: stable_hash(name) & _KIND_MASK if name else 0 for name in set(types)}
    return np.fromiter(map(numbers.__getitem__, types), np.int64, len(types))


@inlined
def _kind(spans: Spans, types: Ints, edge_type: int, entity: int) -> int:
    """The entity's type, or else a hash of its edge types other than the relation's."""
    if len(types):
        return types[entity]
    kind = 0
    for span in range(spans.first[entity], spans.first[entity + 1]):
        other = np.int64(spans.edge_type[span])
        if other >> 1 != edge_type >> 1:
            kind = (kind * 1_000_003 + other + 1) & _KIND_MASK  # type: ignore[assignment]
    return kind


@inner
def _count_answers(spans: Spans, types: Ints, end: tuple[int, int, int, int], kinds: Ints, levels: Ints) -> None:
    """Fill the three traits of one end, which is an entity, an edge type, its new answer and its hidden one."""
    entity, edge_type, new, hidden = end
    span = find_span(spans, entity, edge_type)
    kinds[1] = _kind(spans, types, edge_type, entity)
    kinds[2] = _kind(spans, types, edge_type, new)
    if span == NOTHING:
        return
    levels[0] = size_of(spans, span) - (find_edge(spans, span, hidden) != NOTHING)
    levels[1] = levels[0]
    if levels[0] <= _MOST_COMPARED:
        for edge in range(spans.start[span], spans.start[span + 1]):
            answer = np.int64(spans.tail[edge])
            levels[2] += answer != hidden and _kind(spans, types, edge_type, answer) == kinds[2]


@inner
def _leads_to(spans: Spans, edge_type: int, start: int, goal: int, queue: Ints) -> bool:
    """Whether edges of one type lead from `start` to `goal`, as far as the queue has room to search."""
    queue[0] = start
    size = 1
    for position in range(len(queue)):
        if position == size:
            break
        span = find_span(spans, queue[position], edge_type)
        if find_edge(spans, span, goal) != NOTHING:
            return True
        if span != NOTHING:
            for offset in range(min(size_of(spans, span), len(queue) - size)):
                queue[size] = spans.tail[spans.start[span] + offset]
                size += 1
    return False


@kernel
def _describe(spans: Spans, types: Ints, edge_type: int, rows: Ints, queue: Ints, kinds: Ints, levels: Ints) -> None:
    """Fill in all traits but the types', for rows of (head, tail, hidden). With an empty queue, no cycle is sought."""
    for row in range(len(rows)):
        head = rows[row, 0]
        tail = rows[row, 1]
        at_head = head, edge_type, tail, rows[row, 2]
        at_tail = tail, edge_type ^ 1, head, head
        _count_answers(spans, types, at_head, kinds[row, _AT_HEAD:], levels[row, _AT_HEAD:])
        _count_answers(spans, types, at_tail, kinds[row, _AT_TAIL:], levels[row, _AT_TAIL:])
        if head == tail:
            levels[row, _LOOP] = 1
            continue
        levels[row, _REVERSE] = find_edge(spans, find_span(spans, tail, edge_type), head) != NOTHING
        if len(queue):
            # A hierarchy is narrow in one of the two directions.
            is_cycle = _leads_to(spans, edge_type, tail, head, queue)
            levels[row, _CYCLE] = is_cycle or _leads_to(spans, edge_type ^ 1, head, tail, queue)
