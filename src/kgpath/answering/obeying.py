"""Telling a user that a declared constraint stands in the way of an answer."""

import numpy as np

from kgpath.graph.constraints.checks import check
from kgpath.graph.constraints.constraint import CONFLICTING, Constraint
from kgpath.graph.constraints.guard import Guard
from kgpath.graph.constraints.spells import through_time
from kgpath.graph.constraints.wording import sentence
from kgpath.numerics.arrays import Ints, among
from kgpath.storage.stored_run import StoredRun
from kgpath.support.messages import notice


def warn_if_forbidden(run: StoredRun, head: int | None, relation: int, tail: int | None) -> None:
    """Name the constraints that a fact breaks, or that every answer would if one end is None."""
    _, graph = run.reasoner(relation)
    guard = Guard.of(run.data, graph)
    if not guard.concerns(relation):
        return
    is_query = head is None or tail is None
    pairs = np.empty((graph.num_entities if is_query else 1, 2), np.int64)
    for end, entity in enumerate((head, tail)):
        pairs[:, end] = np.arange(len(pairs)) if entity is None else entity
    if is_query:
        pairs = pairs[~graph.has(np.insert(pairs, 1, 2 * relation, axis=1))]
    broken = [constraint for constraint, is_broken in guard.would_break(relation, pairs) if is_broken.all()]
    if not is_query and run.data.timeline is not None:
        broken = [constraint for constraint in broken if not _held_in_turn(run, constraint, relation, pairs)]
    for constraint in dict.fromkeys(broken):
        cause = "Any new answer would break" if is_query else "This fact breaks"
        notice(f"{cause} a declared constraint. {sentence(constraint, graph)}")


def _held_in_turn(run: StoredRun, constraint: Constraint, relation: int, pair: Ints) -> bool:
    """Whether the pair `[1, 2]` is stored, with dates by which it obeys, as in the year of a hand-over."""
    _, graph = run.reasoner(relation)
    if constraint.kind not in CONFLICTING or not graph.has(np.insert(pair, 1, 2 * relation, axis=1))[0]:
        return False
    violations = check(through_time(graph, run.data.evidence_timeline), constraint).violations
    return not among(np.insert(pair, 1, relation, axis=1), violations)[0]
