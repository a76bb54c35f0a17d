"""The fused search's forward pass in training: the scores of a batch's answers, and of a sample of negatives.

Negatives are drawn in proportion to exp(score). A softmax loss over them has an unbiased gradient, and the backward
pass need visit only what those few depend on. Nothing here costs more with more entities.
"""

from typing import Any, NamedTuple

import numpy as np

from kgpath.graph.spans import NOTHING, Spans, find_span
from kgpath.members.flow.batch import ANSWERS, NO_SCORE, QueryBatch
from kgpath.members.flow.computed import Asked, Computed, Lookup, begin_query, end_query
from kgpath.members.flow.hiding import Hidden, hide
from kgpath.members.flow.network import Network, prior_of, signature
from kgpath.members.flow.search import forget_arrivals, readout, search
from kgpath.members.flow.tape import Tape, has_room, keep_trace, trace_of
from kgpath.members.flow.trace import NOWHERE, START, Trace, TraceSizes
from kgpath.numerics.exponential import exponentiate
from kgpath.numerics.kernels import inlined, inner, kernel
from kgpath.numerics.simd import copy, dot

_UNREACHED = 512
"""How many entities are scored to stand for all that the mass does not reach. A round number, not tuned."""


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
        prior = prior_of(net, entity, asked, hidden)
        search(net, trace, entity, asked, hidden, prior)
        keep_trace(tape, row, trace)

        known_span = find_span(known, entity, asked.edge_type)
        _mark_answers(known, known_span, batch.answers[row], pool.is_answer, True)
        count = _pool_reached(net, trace, asked, pool)
        count = _pool_unreached(net, trace, asked, hidden, prior, batch.draws[row, 0], pool, count)
        _mark_answers(known, known_span, batch.answers[row], pool.is_answer, False)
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
        for column, candidate in enumerate(candidates):
            candidate.arrival = NOWHERE if candidate.entity == NOTHING else trace.latest[candidate.entity]
            tape.candidate_state[row, column] = copy(trace.state[candidate.arrival])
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
def _pool_reached(net: Network, trace: Trace, asked: Asked, pool: NegativePool) -> int:
    """Begin the pool with all entities that were reached. Returns their number."""
    count = 0
    for arrival in range(START, trace.arrivals_by_step[-1]):
        entity = trace.arrivals[arrival].entity
        pool.entities[np.uint32(count)] = entity  # the next one overwrites it, unless it counts
        count += (trace.latest[entity] == arrival) & ~pool.is_answer[entity]
    for index in range(count):
        latest = trace.latest[pool.entities[index]]
        pool.scores[index] = trace.arrivals[latest].signature_score + readout(net.w, trace, asked, latest)
    return count


@inner
def _pool_unreached(
    net: Network, trace: Trace, asked: Asked, hidden: Hidden, prior: Any, draw: float, pool: NegativePool, first: int
) -> int:
    """From `first` on, add every so many of the other entities, each of which stands for as many. Returns the end."""
    entities = len(pool.is_answer)
    stride = (entities + _UNREACHED - 1) // _UNREACHED
    end = first
    for entity in range(int(draw * stride), entities, stride):
        pool.entities[end] = entity
        end += (trace.latest[entity] == NOWHERE) & ~pool.is_answer[entity]
    log_stride = np.log(np.float32(stride))
    for index in range(first, end):
        pool.scores[index] = dot(prior, signature(net, asked, hidden, pool.entities[index])) + log_stride
    return end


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
    for index in range(count):
        pool.scores[index] -= top
    exponentiate(pool.scores[:count])
    total = 1e-30
    for index in range(count):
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
