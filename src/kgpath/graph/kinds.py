"""An entity's kinds are the types of its edges. They tell a city from a person in a graph without types."""

import numpy as np
from scipy.sparse import csr_array

from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph


@per_graph
def kinds_of(graph: KnowledgeGraph) -> csr_array:
    """How many edges of each type every entity has, `[entities, edge types]`."""
    starts = np.flatnonzero(np.diff(graph.slot, prepend=-1))
    counts = np.diff(starts, append=len(graph.slot)).astype(np.float32)
    first = graph.head[starts].searchsorted(np.arange(graph.num_entities + 1))
    return csr_array((counts, graph.edge_type[starts], first), shape=(graph.num_entities, graph.num_edge_types))
