"""Telling a user that a declared constraint stands in the way of an answer."""

import numpy as np

from kgpath.graph.constraints.guard import Guard
from kgpath.graph.constraints.wording import sentence
from kgpath.storage.stored_run import StoredRun
from kgpath.support.messages import notice


def warn_if_forbidden(run: StoredRun, head: int | None, relation: int, tail: int | None) -> None:
    """Name the constraints that a fact breaks, or that every answer would if one end is None."""
    _, graph = run.reasoner(relation)
    guard = Guard(graph, run.data.constraints)
    if not guard.concerns(relation):
        return
    is_query = head is None or tail is None
    pairs = np.empty((graph.num_entities if is_query else 1, 2), np.int64)
    for end, entity in enumerate((head, tail)):
        pairs[:, end] = np.arange(len(pairs)) if entity is None else entity
    if is_query:
        pairs = pairs[~graph.has(np.insert(pairs, 1, 2 * relation, axis=1))]
    broken = [constraint for constraint, is_broken in guard.would_break(relation, pairs) if is_broken.all()]
    for constraint in dict.fromkeys(broken):
        cause = "Any new answer would break" if is_query else "This fact breaks"
        notice(f"{cause} a declared constraint. {sentence(constraint, graph)}")
