import numpy as np
import pytest
from helpers import edge_list, graphs
from hypothesis import given

from kgpath.graph.likeness import likeness


def by_definition(edges, edge_type, entity, answer):
    def neighbours(node):
        return [tail for head, _, tail in edges if head == node]

    others = [head for head, kind, tail in edges if (kind, tail) == (edge_type, answer) and head != entity]
    around = [node for node in neighbours(entity) if node not in (entity, answer)]
    analogies = [sum(neighbours(other).count(node) for other in others) / len(neighbours(node)) for node in around]
    bridges = sum(1 / len(neighbours(node)) for node in around if node in neighbours(answer))
    return [sum(analogies) / max(len(around), 1), max(analogies, default=0), bridges]


@given(graphs())
def test_likeness_is_as_defined(graph):
    edges = edge_list(graph)
    for edge_type in np.unique(graph.edge_type).tolist():
        pairs = graph.pairs(edge_type)[::-1]
        expected = [by_definition(edges, edge_type, *pair) for pair in pairs.tolist()]
        assert likeness(graph, edge_type, pairs) == pytest.approx(np.array(expected))
