"""Graphs without structure, on which the right answer is to be unsure."""

import numpy as np
from numpy.random import Generator

from kgpath.numerics.arrays import Ints
from kgpath.pretraining.generated import relations as rel


def unstructured(rng: Generator) -> Ints:
    """Return facts whose head, relation and tail are independent: uniform, or with some entities more popular."""
    size = rel.log_uniform(rng, 60, 3_000)
    entities = max(20, size // rel.log_uniform(rng, 1, 15))
    popularity = rel.zipf(entities, rng.choice([0, rng.uniform(0.3, 1)]))
    edges = rng.choice(entities, (size, 2), p=popularity)
    if rng.random() < 0.5:
        edges[:, 0] = rng.integers(entities, size=size)
    labels = rel.skewed(rng, rel.log_uniform(rng, 2, min(60, size // 5)), size)
    return rel.numbered(rng, [edges[labels == label] for label in np.unique(labels)])
