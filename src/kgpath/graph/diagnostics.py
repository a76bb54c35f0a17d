"""Warnings about data that would make results look better than they are."""

import numpy as np

from kgpath.graph.companions import hidden_together
from kgpath.graph.task import Task
from kgpath.numerics.arrays import evenly
from kgpath.support.arguments import argument
from kgpath.support.messages import notice

# These are round numbers, and decide only whether the warning is given.
_SAMPLE = 2000  # the facts that are compared
_COVERS = 0.9  # the share of the relation's facts that a near copy has
_IS_COVERED = 0.6  # the same the other way round: lower, since the relation's held-out facts are missing


def warn_of_near_copies(task: Task) -> None:
    """Say so if another relation nearly repeats the task's facts, forwards or backwards, and gives its answers away.

    That takes a split of the data's own, since kgpath holds such facts out together.
    """
    graph = task.graph
    facts = task.train.facts
    if hidden_together(graph, task.relation, task.valid.facts):
        return
    sample = evenly(facts, _SAMPLE)
    sizes = graph.type_counts.edges
    shared = np.bincount(graph.between(sample)[0], minlength=graph.num_edge_types) * len(facts) / len(sample)
    for edge_type in np.flatnonzero((shared >= _COVERS * len(facts)) & (shared >= _IS_COVERED * sizes)):
        if edge_type >> 1 != task.relation:
            other = graph.relations[int(edge_type) >> 1]
            kind = "an inverse" if edge_type & 1 else "a copy"
            notice(
                f"{other!r} is nearly {kind} of {task.name!r}: it holds {shared[edge_type] / len(facts):.0%} of "
                "its training facts, so the task is trivial. "
                f"To learn without it, load the data with {argument('leave_out', other)}."
            )
