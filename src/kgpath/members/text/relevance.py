"""Whether texts bear on the facts at all.

Even unrelated texts tell entities apart, so the towers would learn the facts by heart, as a poor embedding does.
"""

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.members.text.tables import Tables
from kgpath.numerics.arrays import Floats, Ints, at_most

# None of these was tuned.
_ASKED = 2000  # edges that are tested
_COMPARED = 4000  # edges of the same type, among which each looks for the head that reads most like its own
_STANDARD_ERRORS = 3  # by which the mean gain must exceed 0


def bears_on_facts(graph: KnowledgeGraph, tables: Tables, rng: np.random.Generator) -> bool:
    """They do if an entity reads like its answer or names it, or if entities that read alike have answers that do.

    Each is measured against another fact of the same edge type.
    """
    has_text = np.asarray(tables.vectors.any(1))
    edges = np.flatnonzero(has_text[graph.edge_index].all(0) & (graph.head != graph.tail))
    # One edge for an entity and a type, so that a hub counts once.
    edges = rng.permutation(edges)
    spans = graph.head[edges] * graph.num_edge_types + graph.edge_type[edges]
    edges = edges[np.unique(spans, return_index=True)[1]]
    asked = at_most(edges, _ASKED, rng)
    by_type: list[Floats] = [np.empty((0, 3))]
    for edge_type in np.unique(graph.edge_type[asked]):
        compared = at_most(edges[graph.edge_type[edges] == edge_type], _COMPARED, rng)
        by_type.append(_gains(graph, tables, asked[graph.edge_type[asked] == edge_type], compared, rng))
    gains = np.concatenate(by_type)
    standard_errors = np.sqrt(np.square(gains).sum(0))
    return bool((gains.sum(0) > _STANDARD_ERRORS * standard_errors).any())


def _gains(graph: KnowledgeGraph, tables: Tables, asked: Ints, compared: Ints, rng: np.random.Generator) -> Floats:
    """Three measures for each asked edge, less those that the tail of a random `compared` edge gives, `[asked, 3]`."""
    vectors = tables.vectors
    is_itself = asked[:, None] == compared
    heads = vectors[graph.head[asked]]
    tails = vectors[graph.tail[asked]]
    cosines = heads @ vectors[graph.head[compared]].T
    nearest = compared[np.where(is_itself, -np.inf, cosines).argmax(1)]
    drawn = compared[np.where(is_itself, -np.inf, rng.random(is_itself.shape)).argmax(1)]
    nearest_tails = vectors[graph.tail[nearest]]
    drawn_tails = vectors[graph.tail[drawn]]
    reads_like_answer = (heads * (tails - drawn_tails)).sum(1)
    has_like_answer = (tails * (nearest_tails - drawn_tails)).sum(1)
    names_answer = tables.mentions[graph.head[asked], graph.tail[asked]]
    names_drawn = tables.mentions[graph.head[asked], graph.tail[drawn]]
    return np.column_stack([reads_like_answer, has_like_answer, names_answer - names_drawn])
