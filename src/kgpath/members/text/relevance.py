"""Whether texts bear on the facts at all.

Even unrelated texts tell entities apart, so the towers would learn the facts by heart, as a poor embedding does.
"""

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Floats, at_most

_ASKED, _COMPARED = 2000, 4000
_STANDARD_ERRORS = 3


def bears_on_facts(graph: KnowledgeGraph, vectors: Floats, rng: np.random.Generator) -> bool:
    """They do if an entity reads like its answer, or if entities that read alike have answers that do.

    Each is measured against another fact of the same edge type. `vectors` `[entities, D]` have unit length or none.
    """
    has_text, gains = np.asarray(vectors.any(1)), [np.empty((0, 2))]
    edges = np.flatnonzero(has_text[graph.edge_index].all(0) & (graph.head != graph.tail))
    # One edge for an entity and a type, so that a hub counts once.
    edges = rng.permutation(edges)
    edges = edges[np.unique((graph.head * graph.num_edge_types + graph.edge_type)[edges], return_index=True)[1]]
    asked = at_most(edges, _ASKED, rng)
    for edge_type in np.unique(graph.edge_type[asked]):
        own, rest = (some[graph.edge_type[some] == edge_type] for some in (asked, edges))
        rest = at_most(rest, _COMPARED, rng)
        is_itself = own[:, None] == rest
        heads, tails = vectors[graph.head[own]], vectors[graph.tail[own]]
        nearest = rest[np.where(is_itself, -2, heads @ vectors[graph.head[rest]].T).argmax(1)]
        any_other = rest[np.where(is_itself, -2, rng.random(is_itself.shape)).argmax(1)]
        by_chance = vectors[graph.tail[any_other]]
        differences = heads * (tails - by_chance), tails * (vectors[graph.tail[nearest]] - by_chance)
        gains.append(np.sum(differences, axis=2).T)
    found = np.concatenate(gains)
    return bool((found.sum(0) > _STANDARD_ERRORS * np.sqrt(np.square(found).sum(0))).any())
