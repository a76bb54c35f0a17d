"""What the texts around an entity say: the direction of the sum of its neighbours' vectors, called their centre."""

import numpy as np
import scipy

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Query
from kgpath.members.text.towers import unit
from kgpath.numerics.arrays import Floats, Ints


def links(pairs: Ints, entities: int) -> "scipy.sparse.csr_array":
    """1 for each of the `pairs` `[M, 2]`, however often it is among them, `[entities, entities]`."""
    table = scipy.sparse.csr_array((np.ones(len(pairs), np.float32), tuple(pairs.T)), shape=(entities, entities))
    table.data[:] = 1
    return table


def centres(graph: KnowledgeGraph, vectors: Floats) -> Floats:
    """Of every entity's neighbours, or zeros if none has a text, `[entities, D]`."""
    return unit(links(graph.edge_index.T, graph.num_entities) @ vectors)


def centre_of(vectors: Floats) -> Floats:
    """`[M, D]` to `[D]`."""
    return unit(vectors.sum(0, keepdims=True))[0]


def answer_weights(graph: KnowledgeGraph, vectors: Floats, edge_type: int) -> "scipy.sparse.csr_array":
    """The table whose product with `vectors` is the centre of each entity's answers, `[entities, entities]`."""
    table = links(graph.pairs(edge_type), graph.num_entities)
    heads = graph.heads_of(edge_type)
    sums = table[heads] @ vectors
    lengths = np.sqrt(np.einsum("nd,nd->n", sums, sums) + 1e-12)
    table.data /= lengths.repeat(np.diff(table.indptr)[heads])
    return table


def visible_centres(graph: KnowledgeGraph, vectors: Floats, query: Query) -> tuple[Floats, Floats]:
    """The centres of the query's neighbours and of its known answers, without its hidden edge, `[D]` each."""
    _, edge_type, tail = graph.edges_of(query.entity).T
    is_asked = edge_type == query.edge_type
    is_visible = ~(is_asked & (tail == query.hidden))
    if query.hidden == query.entity:  # the inverse of a loop starts here too
        is_visible &= ~((edge_type == query.edge_type ^ 1) & (tail == query.hidden))
    return centre_of(vectors[np.unique(tail[is_visible])]), centre_of(vectors[tail[is_visible & is_asked]])
