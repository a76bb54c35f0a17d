"""Which occurrences are the same. One is known by its fact and its start."""

import numpy as np

from kgpath.graph.facts import Facts
from kgpath.graph.timeline import IS_EVENT, START
from kgpath.numerics.arrays import Mask

IDENTITY = (START, IS_EVENT)
"""The dates that tell the occurrences of one fact apart."""


def are_among(occurrences: Facts, others: Facts, columns: tuple[int, ...] = IDENTITY) -> Mask:
    """Which of the occurrences have the fact of one of the `others`, and the same in those columns of dates, `[N]`."""
    others = others.take(others.among(occurrences))
    both = Facts.joined(occurrences, others)
    _, keys = np.unique(np.column_stack([both.triples, both.dates[:, columns]]), axis=0, return_inverse=True)
    return np.isin(keys[: len(occurrences)], keys[len(occurrences) :])
