import numpy as np
import pytest
from helpers import graphs
from hypothesis import given

from kgpath.graph.nearness import STEPS, nearness


def by_matrices(graph, first, second):
    edges = np.zeros((graph.num_entities, graph.num_entities))
    np.add.at(edges, (graph.head, graph.tail), 1)
    edges[first, second] = 0
    edges[second, first] = 0
    degrees = edges.sum(1).clip(1)
    visits = np.zeros((2, graph.num_entities))
    mass = np.eye(graph.num_entities)[[first, second]]
    for _ in range(STEPS + 1):
        visits += mass
        flow = mass / degrees
        mass = np.where(flow < 5e-5, 0, flow) @ edges
    overlap = (visits.prod(0) / graph.degree.clip(1)).sum()
    return (overlap or np.nan) * graph.num_edges / (STEPS + 1) ** 2


@given(graphs(entities=7, relations=2, max_facts=20))
def test_nearness_is_that_of_the_walks_matrices(graph):
    pairs = np.argwhere(np.ones((graph.num_entities, graph.num_entities)))
    assert nearness(graph, pairs) == pytest.approx([by_matrices(graph, *pair) for pair in pairs], nan_ok=True)
