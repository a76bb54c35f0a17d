"""The traces of a batch's searches, kept from the forward pass for the backward pass."""

from typing import NamedTuple

import numpy as np

from kgpath.members.flow.trace import Trace, TraceSizes
from kgpath.numerics.alignment import aligned_zeros
from kgpath.numerics.kernels import inlined

_START = np.dtype([("arrival", "i8"), ("sender", "i8"), ("option", "i8"), ("edge", "i8")])
_CANDIDATE = np.dtype([("entity", "i8"), ("arrival", "u4")], align=True)


class Tape(NamedTuple):
    """Each of B traces begins where the one before it ends, since most are far smaller than the largest possible.

    They share the arrays that the backward pass does not read, which therefore stay in the processor's cache.

    Attributes:
        memory: What they are cut from.
        most: The sizes of the largest possible trace.
        starts: Where each begins in `memory`, `[B + 1]`.
        arrivals_by_step: Each one's, `[B, L + 2]`.
        senders_by_layer: Each one's, `[B, L + 1]`, as is `edges_by_layer`.
        candidates: The entity behind each score, or `NOTHING`, and its last arrival, `[B, scores]`.
        candidate_state: The state after that arrival, `[B, scores]`.
    """

    memory: Trace
    most: TraceSizes
    starts: np.ndarray
    arrivals_by_step: np.ndarray
    senders_by_layer: np.ndarray
    edges_by_layer: np.ndarray
    candidates: np.ndarray
    candidate_state: np.ndarray

    @classmethod
    def empty(cls, memory: Trace, most: TraceSizes, queries: int, scores: int) -> "Tape":
        return cls(
            memory,
            most,
            starts=np.zeros(queries + 1, _START),
            arrivals_by_step=np.zeros((queries, len(memory.arrivals_by_step)), np.uint32),
            senders_by_layer=np.zeros((queries, len(memory.senders_by_layer)), np.uint32),
            edges_by_layer=np.zeros((queries, len(memory.edges_by_layer)), np.uint32),
            candidates=np.empty((queries, scores), _CANDIDATE),
            candidate_state=aligned_zeros((queries, scores), memory.state.dtype),
        )


@inlined
def trace_of(tape: Tape, row: int) -> Trace:
    memory = tape.memory
    start = tape.starts[row]
    return Trace(
        memory.latest,
        memory.arrivals[start.arrival :],
        tape.arrivals_by_step[row],
        tape.senders_by_layer[row],
        tape.edges_by_layer[row],
        memory.senders[start.sender :],
        memory.options,
        memory.odds[start.option :],
        memory.taken,
        memory.edges[start.edge :],
        memory.state,
        memory.sender_state[start.sender :],
        memory.normed[start.sender :],
        memory.load,
    )


@inlined
def has_room(trace: Trace, most: TraceSizes) -> bool:
    """Whether any search fits into the trace."""
    return (
        len(trace.arrivals) >= most.arrivals
        and len(trace.senders) >= most.senders
        and len(trace.odds) >= most.options
        and len(trace.edges) >= most.edges
    )


@inlined
def keep_trace(tape: Tape, row: int, trace: Trace) -> None:
    """Let the next row's trace begin after this one."""
    start = tape.starts[row]
    following = tape.starts[row + 1]
    senders = trace.senders_by_layer[-1]
    following.arrival = start.arrival + trace.arrivals_by_step[-1]
    following.sender = start.sender + senders + 1
    following.option = start.option + trace.senders[senders].first_option
    following.edge = start.edge + trace.edges_by_layer[-1]
