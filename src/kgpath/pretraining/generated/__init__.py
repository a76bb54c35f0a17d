"""Generated graphs, which supply the shapes that the real graphs of pretraining lack.

A generator draws its own size and parameters, and returns distinct facts `[N, 3]` (head, relation, tail) without loops.
Ids are dense from 0 and shuffled, so they say nothing. The constants are wide guesses, not tuned on any score.
With `is_whole`, no true fact is left out and no wrong one is added.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from kgpath.numerics.arrays import Ints
from kgpath.pretraining.generated.family import family
from kgpath.pretraining.generated.geography import geography
from kgpath.pretraining.generated.ontology import ontology
from kgpath.pretraining.generated.organisation import organisation
from kgpath.pretraining.generated.schema import schema
from kgpath.pretraining.generated.unstructured import unstructured

GraphGenerator = Callable[[np.random.Generator], Ints]


def _within(generator: GraphGenerator, fewest: int, most: int, rng: np.random.Generator) -> Ints:
    """Return the first graph drawn that has from `fewest` to `most` facts."""
    while True:
        facts = generator(rng)
        if fewest <= len(facts) <= most:
            return facts


GENERATORS: dict[str, GraphGenerator] = {
    "family": partial(_within, family, 60, 3_000),
    "organisation": partial(_within, organisation, 60, 3_000),
    "schema": partial(_within, schema, 60, 10_000),
    "ontology": partial(_within, ontology, 1_000, 10_000),
    "geography": partial(_within, geography, 60, 3_000),
    "random": partial(_within, unstructured, 60, 3_000),
}
