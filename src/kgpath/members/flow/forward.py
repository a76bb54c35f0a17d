"""The fused search's forward pass in training: the scores of a batch's answers, and of a sample of negatives.

Negatives are drawn in proportion to exp(score). A softmax loss over them has an unbiased gradient, and the backward
pass need visit only what those few depend on. Nothing here costs more with more entities.
"""

from typing import NamedTuple

import numpy as np

from kgpath.graph.spans import NOTHING, Spans, find_span
from kgpath.members.flow.batch import ANSWERS, NO_SCORE, QueryBatch
from kgpath.members.flow.computed import Computed, Lookup, begin_query, end_query
from kgpath.members.flow.hiding import hide
from kgpath.members.flow.search import Network, forget_arrivals, prior_of, readout, search, signature
from kgpath.members.flow.tape import Tape, has_room, keep_trace, trace_of
from kgpath.members.flow.trace import NOWHERE, START, Trace, TraceSizes
from kgpath.numerics.kernels import inlined, inner, kernel
from kgpath.numerics.simd import dot

_UNREACHED = 512
"""How many entities are scored to stand for all that the mass does not reach. A round number, not tuned."""

_NEGLIGIBLE = 16
"""A negative that scores this far below the best is never drawn: exp(-16) is about the precision of a float32."""


class NegativePool(NamedTuple):
    """Scratch memory for the entities that a query's negatives are drawn from.

    Attributes:
        is_answer: Marks its known answers among all entities. It is all false between queries.
    """

    entities: np.ndarray
    scores: np.ndarray
    is_answer: np.ndarray

    @classmethod
    def empty(cls, most: TraceSizes) -> "NegativePool":
        room = most.arrivals + _UNREACHED
        return cls(np.empty(room, np.uint32), np.empty(room, np.float32), np.zeros(most.entities, bool))


@kernel
def batch_forward(
    net: Network,
    known: Spans,
    batch: QueryBatch,
    computed: Computed,
    lookup: Lookup,
    negatives: int,
    pool: NegativePool,
    tape: Tape,
    scores: np.ndarray,
    mass: np.ndarray,
) -> bool:
    """Fill the tape, `scores` `[B, ANSWERS + K]` and `mass` `[B, ANSWERS]`. Returns False if the tape is too short.

    Each query draws that many `negatives`, none of which is an answer among the `known` facts.
    """
    for row in range(len(batch.entity)):
        trace = trace_of(tape, row)
        if not has_room(trace, tape.most):
            return False
        entity = batch.entity[row]
        asked = begin_query(computed, row, batch.edge_type[row], lookup)
        hidden = hide(net.spans, entity, asked.edge_type, NOTHING)
        keep_trace(tape, row, trace, search(net, trace, entity, asked, hidden))
        prior = prior_of(net, entity, asked, hidden)

        known_span = find_span(known, entity, asked.edge_type)
        _mark_answers(known, known_span, batch.answers[row], pool.is_answer, True)
        count, log_stride = _fill_pool(trace, batch.draws[row, 0], pool)
        _mark_answers(known, known_span, batch.answers[row], pool.is_answer, False)
        for index in range(count):
            arrival = trace.latest[pool.entities[index]]
            added = log_stride if arrival == NOWHERE else readout(net.w, trace, asked, arrival)
            pool.scores[index] = dot(prior, signature(net, asked, hidden, pool.entities[index])) + added
        candidates = tape.candidates[row]
        _draw_negatives(pool, count, negatives, batch.draws[row, 1], candidates[ANSWERS:], scores[row, ANSWERS:])

        for column in range(ANSWERS):
            answer = batch.answers[row, column]
            candidates[column].entity = answer
            if answer != NOTHING:
                arrival = trace.latest[answer]
                added = np.float32(0) if arrival == NOWHERE else readout(net.w, trace, asked, arrival)
                scores[row, column] = dot(prior, signature(net, asked, hidden, answer)) + added
                mass[row, column] = _total_mass(trace, arrival)
        for candidate in candidates:
            candidate.arrival = NOWHERE if candidate.entity == NOTHING else trace.latest[candidate.entity]
        forget_arrivals(trace)
        end_query(computed, row, lookup)
    return True


@inner
def _mark_answers(known: Spans, span: int, hidden_answers: np.ndarray, marks: np.ndarray, value: bool) -> None:
    """A validation query's answers are not among the known facts, and it may have no span."""
    for answer in hidden_answers:
        if answer != NOTHING:
            marks[answer] = value
    if span != NOTHING:
        for edge in range(known.start[span], known.start[span + 1]):
            marks[known.tail[edge]] = value


@inner
def _fill_pool(trace: Trace, draw: float, pool: NegativePool) -> tuple[int, np.float32]:
    """List all entities that were reached, and every so many of the rest. Returns their count and that stride's log."""
    count = 0
    for arrival in range(START, trace.arrivals_by_step[-1]):
        entity = trace.arrivals[arrival].entity
        if trace.latest[entity] == arrival and not pool.is_answer[entity]:
            pool.entities[count] = entity
            count += 1
    entities = len(pool.is_answer)
    stride = (entities + _UNREACHED - 1) // _UNREACHED
    for sampled in range(int(draw * stride), entities, stride):
        if trace.latest[sampled] == NOWHERE and not pool.is_answer[sampled]:
            pool.entities[count] = sampled
            count += 1
    return count, np.float32(np.log(stride))


@inner
def _draw_negatives(
    pool: NegativePool, count: int, negatives: int, draw: float, candidates: np.ndarray, scores: np.ndarray
) -> None:
    """A systematic sample from the softmax over the first `count` of the pool.

    An entity that is drawn m times in n is listed once, with the weighted score log(m / n) + the pool's log-sum-exp.
    """
    top = np.float32(NO_SCORE)
    for index in range(count):
        top = max(top, pool.scores[index])
    total = 1e-30
    for index in range(count):
        pool.scores[index] = np.exp(pool.scores[index] - top) if pool.scores[index] > top - _NEGLIGIBLE else 0
        total += pool.scores[index]

    listed = 0
    drawn = 0
    position = draw
    for index in range(count):
        position += pool.scores[index] * (negatives / total)
        times = int(position) - drawn
        if times and listed < len(candidates):  # rounding may draw one too many
            candidates[listed].entity = pool.entities[index]
            scores[listed] = top + np.log(total * times / negatives)
            listed += 1
            drawn += times
    for column in range(listed, len(candidates)):
        candidates[column].entity = NOTHING
        scores[column] = NO_SCORE


@inlined
def _total_mass(trace: Trace, arrival: int) -> float:
    """What the layers brought to an entity, up to this arrival of it."""
    total = 0.0
    while arrival > START:
        total += trace.arrivals[arrival].mass
        arrival = trace.arrivals[arrival].previous
    return total
