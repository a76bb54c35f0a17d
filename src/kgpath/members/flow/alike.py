"""Entities whose spans have the same types and sizes, and which therefore have one signature in any network."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Ints


class Alike(NamedTuple):
    """The `examples` `[K]` are one entity of each kind, and `kind` `[entities]` is each entity's place among them."""

    examples: Ints
    kind: Ints


@per_graph
def alike_entities(graph: KnowledgeGraph) -> Alike:
    """A sparse graph has few kinds, since most of its entities have an edge or two.

    An entity is known by the sum of a random 64-bit number for each of its spans' (type, size).
    """
    spans = graph.walkable.spans
    shapes = spans.edge_type.astype(np.int64) << 32 | np.diff(spans.start)
    distinct, shape = np.unique(shapes, return_inverse=True)
    numbers = np.random.default_rng(0).integers(2**64, size=len(distinct), dtype=np.uint64)
    running = np.concatenate([np.zeros(1, np.uint64), numbers[shape].cumsum()])
    _, examples, kind = np.unique(np.diff(running[spans.first]), return_index=True, return_inverse=True)
    return Alike(examples, kind)
