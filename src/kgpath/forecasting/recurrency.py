"""The controls of a forecast: what happened before will happen again, and popular answers stay popular."""

import numpy as np

from kgpath.graph.decayed_counts import EVER, DecayedCounts
from kgpath.numerics.arrays import Floats


def popularity(past: DecayedCounts, edge_type: int) -> Floats:
    """How often each entity has been an answer of that type, `[entities]`."""
    return past.popularity(edge_type)[EVER]


def recurrency(past: DecayedCounts, entity: int, edge_type: int, channel: int, popular: Floats) -> Floats:
    """Scores that order answers by the decayed count of the very fact, and tied ones by how `popular` they are.

    This is the baseline of Gastinger et al. 2024, with the half-life of that `channel`. `[entities]`.
    """
    rows = past.of_head(entity)
    is_own = past.edges[rows, 1] == edge_type
    _, rank = np.unique(past.weights[channel, rows][is_own], return_inverse=True)
    scores = popular / (popular.max() + 1)
    scores[past.edges[rows, 2][is_own]] += 1 + rank
    return scores
