"""The training loss and its gradient, at a cost that does not grow with the number of entities."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.queries import NOTHING
from kgpath.graph.spans import Spans, find_span
from kgpath.members.flow.backward import Slopes, add_slope, readout_backward, search_backward
from kgpath.members.flow.hiding import hide
from kgpath.members.flow.search import Network, prior_of, readout, search, signature
from kgpath.members.flow.signatures import signature_backward
from kgpath.members.flow.trace import NOWHERE, START, Trace
from kgpath.members.flow.weights import Weights
from kgpath.numerics.kernels import inner, kernel
from kgpath.numerics.simd import dot, zeros_like

ANSWERS = 4
"""The most hidden answers that share one search. A query with hundreds would otherwise outweigh the rest."""

LEAST_MASS = 1e-6
"""Added to the mass at an answer, so that one out of reach costs a constant."""


class Objective(NamedTuple):
    """What the loss is made of.

    Attributes:
        known: All training facts. A query's known answers are not its rivals.
        negatives: How many rivals the gradient is drawn from.
        guidance: The weight of -log(the mass that reaches an answer).
        unreached: How many entities are looked at, to stand for all that the mass does not reach.
    """

    known: Spans
    negatives: int
    guidance: float
    unreached: int = 512


class Batch(NamedTuple):
    """B training queries.

    Attributes:
        answers: Each one's hidden answers, padded with `NOTHING`, `[B, ANSWERS]`.
        draws: Two uniform random numbers for each, `[B, 2]`.
    """

    entity: np.ndarray
    edge_type: np.ndarray
    answers: np.ndarray
    draws: np.ndarray

    def take(self, rows: np.ndarray) -> "Batch":
        return Batch(*(column[rows] for column in self))


class Rivals(NamedTuple):
    """Scratch memory for a query's answers and rivals, and for marking its known answers among all entities."""

    entities: np.ndarray
    scores: np.ndarray
    is_known: np.ndarray

    @classmethod
    def of(cls, trace: Trace, objective: Objective) -> "Rivals":
        room = len(trace.arrivals) + objective.unreached + ANSWERS
        return cls(np.empty(room, np.uint32), np.empty(room, np.float32), np.zeros(len(trace.latest), bool))


@kernel
def add_gradient(
    net: Network,
    objective: Objective,
    batch: Batch,
    trace: Trace,
    slopes: Slopes,
    candidates: Rivals,
    grad: Weights,
) -> float:
    """Add the gradient of the batch's summed loss to `grad`, and return the ranking loss."""
    (entities, scores, is_known), loss = candidates, 0.0
    for row in range(len(batch.entity)):
        entity, asked = batch.entity[row], batch.edge_type[row]
        hidden, span = hide(net.spans, entity, asked, NOTHING), find_span(objective.known, entity, asked)
        search(net, trace, entity, asked, hidden)
        prior = prior_of(net, entity, asked, hidden)

        answers = 0
        for answer in batch.answers[row]:
            if answer != NOTHING:
                entities[answers], answers = answer, answers + 1
        _mark(objective.known, span, entities[:answers], is_known, True)
        count, log_stride = _list_rivals(trace, is_known, objective.unreached, batch.draws[row, 0], entities, answers)
        _mark(objective.known, span, entities[:answers], is_known, False)
        for index in range(count):
            arrival, by_signature = trace.latest[entities[index]], dot(prior, signature(net, hidden, entities[index]))
            if arrival != NOWHERE:
                scores[index] = by_signature + readout(net.w, trace, asked, arrival)
            else:
                scores[index] = by_signature + log_stride * (index >= answers)
        loss += _to_slopes(scores[:count], answers, objective.negatives, batch.draws[row, 1])

        of_prior = zeros_like(prior)
        for index in range(count):
            if scores[index]:
                other, slope = np.int64(entities[index]), scores[index]
                of_prior += signature(net, hidden, other) * slope
                signature_backward(net.spans, hidden, other, prior * slope, grad)
                if trace.latest[other] != NOWHERE:
                    readout_backward(net.w, trace, slopes, asked, trace.latest[other], slope, grad)
        grad.prior[asked] += of_prior
        grad.prior_by_entity[asked] += of_prior * signature(net, hidden, entity)
        signature_backward(net.spans, hidden, entity, of_prior * net.w.prior_by_entity[asked], grad)
        for index in range(answers):
            _guide(trace, slopes, entities[index], objective.guidance)
        search_backward(net, trace, slopes, asked, hidden, grad)
    return loss


@inner
def _mark(known: Spans, span: int, answers: np.ndarray, marks: np.ndarray, value: bool) -> None:
    """A validation query's answers are not among the known facts, and it may have no span."""
    for answer in answers:
        marks[answer] = value
    if span != NOTHING:
        for edge in range(known.start[span], known.start[span + 1]):
            marks[known.tail[edge]] = value


@inner
def _list_rivals(
    trace: Trace, is_known: np.ndarray, sample: int, draw: float, entities: np.ndarray, count: int
) -> tuple[int, float]:
    """Append all that were reached, and every so many of the rest. Returns the new count and that stride's log."""
    for arrival in range(START, trace.arrivals_by_step[-1]):
        entity = trace.arrivals[arrival].entity
        if trace.latest[entity] == arrival and not is_known[entity]:
            entities[count], count = entity, count + 1
    stride = -(-len(is_known) // sample)
    for other in range(int(draw * stride), len(is_known), stride):
        if trace.latest[other] == NOWHERE and not is_known[other]:
            entities[count], count = other, count + 1
    return count, np.log(stride)


@inner
def _to_slopes(scores: np.ndarray, answers: int, negatives: int, draw: float) -> float:
    """Replace the scores of answers and then rivals by the slopes of sum_a log(1 + sum_r exp(s_r - s_a)).

    The rivals' slopes are a systematic sample from their softmax: unbiased, and 0 for all but a few.
    """
    top, total = np.float32(-1e30), 1e-30
    for index in range(answers, len(scores)):
        top = max(top, scores[index])
    for index in range(answers, len(scores)):
        scores[index] = np.exp(scores[index] - top) if scores[index] > top - 16 else 0
        total += scores[index]
    loss = missed = 0.0
    for index in range(answers):
        gap = top + np.log(total) - scores[index]
        loss += max(gap, 0) + np.log1p(np.exp(-abs(gap)))
        scores[index] = -1 / (1 + np.exp(-gap))
        missed -= scores[index]
    drawn, position = 0, draw
    for index in range(answers, len(scores)):
        position += scores[index] * (negatives / total)
        scores[index], drawn = (int(position) - drawn) * (missed / negatives), int(position)
    return loss


@inner
def _guide(trace: Trace, slopes: Slopes, answer: int, guidance: float) -> None:
    """The slopes of -guidance * log(the mass that reaches the answer, over all layers)."""
    found, arrival = LEAST_MASS, trace.latest[answer]
    while arrival > START:
        found, arrival = found + trace.arrivals[arrival].mass, trace.arrivals[arrival].previous
    arrival = trace.latest[answer]
    while arrival > START:
        add_slope(slopes, arrival, zeros_like(trace.state[arrival]), -guidance * trace.arrivals[arrival].mass / found)
        arrival = trace.arrivals[arrival].previous
