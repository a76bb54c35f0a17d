"""What it says of a fact that its two ends are far apart in the rest of the graph.

A search looks a few steps ahead. Beyond them, a true fact's ends still tend to lie in one region, and those of a
mistake do not. The odds of a fact against a wrong end are multiplied by

    weight = nearness ^ power / (the mean of that for the relation's heads and tails, if they meet at random)

The power is the one under which the relation's facts are likeliest. It is 0 where they are no nearer than by chance.
"""

from typing import NamedTuple

import numpy as np
import scipy

from kgpath.graph.companions import sampled_pairs
from kgpath.graph.derived import counted_once
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.nearness import nearness
from kgpath.numerics.arrays import Floats, Ints

_POWERS = np.linspace(0, 0.5, 5)
"""Below 1, as the search has seen much of the same. On seed 0 of wn18rr, a half finds more than a quarter does."""

_RANGE = 1e-3, 20
"""Of a nearness. Beyond it, the walks' budget decides. Round numbers."""

_SAMPLE = 48, 128
"""The fewest and the most facts from which the power is chosen. Round numbers."""

_SAMPLE_OF_ALL = 10_000
"""What all relations share, within those bounds. A budget, not tuned."""

_FEWEST_PAIRS = 30
"""With fewer, the power is 0. A round number."""


class DistanceModel(NamedTuple):
    """Of one relation: the power, and the log of the mean that it gives by chance."""

    power: float = 0.0
    log_mean: float = 0.0

    def log_weights(self, graph: KnowledgeGraph, pairs: Ints) -> Floats:
        """Of (head, tail) pairs `[N, 2]`, `[N]`."""
        if not self.power:
            return np.zeros(len(pairs))
        return np.nan_to_num(self.power * _log_nearness(graph, pairs) - self.log_mean)


@counted_once
def distance_model(graph: KnowledgeGraph, edge_type: int) -> DistanceModel:
    sample = np.clip(_SAMPLE_OF_ALL // len(graph.relations), *_SAMPLE)
    pairs = sampled_pairs(graph, edge_type, int(sample))
    if len(pairs) < _FEWEST_PAIRS:
        return DistanceModel()
    of_facts = _log_nearness(graph, pairs)
    of_facts = of_facts[~np.isnan(of_facts)]
    by_chance = _log_nearness(graph, np.column_stack([pairs[:, 0], np.random.default_rng(0).permutation(pairs[:, 1])]))
    by_chance = by_chance[~np.isnan(by_chance)]
    if min(len(of_facts), len(by_chance)) < _FEWEST_PAIRS:
        return DistanceModel()
    log_means = scipy.special.logsumexp(np.outer(_POWERS, by_chance), axis=1) - np.log(len(by_chance))
    best = (_POWERS * of_facts.mean() - log_means).argmax()
    return DistanceModel(float(_POWERS[best]), float(log_means[best]))


def _log_nearness(graph: KnowledgeGraph, pairs: Ints) -> Floats:
    return np.log(nearness(graph, pairs).clip(*_RANGE))
