"""The graph in which a stored fact is judged: one without its companions, or its mirror would vouch for it.

A query hides the fact itself. A graph for each fact would cost too much, so a relation's facts fall into a few
*folds*, and one graph lacks the companions of a whole fold.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from kgpath.graph.companions import accompanied
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.spans import NOTHING
from kgpath.numerics.arrays import Ints

_FOLDS = 8
"""More would leave a fact more of its other evidence, and cost a graph each."""

_EDGES_KEPT = 20_000_000
"""The folds' graphs are kept up to that many edges, which take about 300 MB."""


def folds_of(graph: KnowledgeGraph, edge_type: int, implying: tuple[int, ...], pairs: Ints) -> Ints:
    """The fold of each pair `[N, 2]`; or `NOTHING`, unless it is stored together with a companion."""
    if not implying:
        return np.full(len(pairs), NOTHING)
    is_stored = graph.has(np.insert(pairs, 1, edge_type, axis=1))
    head, tail = pairs.T
    # A fact and its mirror are in different folds, so that neither is removed while it is judged.
    folds = (2 * (head + tail) + (head < tail)) % _FOLDS
    return np.where(is_stored & accompanied(graph, pairs, implying), folds, NOTHING)


def view_of(graph: KnowledgeGraph, edge_type: int, implying: tuple[int, ...], fold: int) -> KnowledgeGraph:
    """The graph for the facts of one fold."""
    return graph if fold == NOTHING else _views(graph)(edge_type, implying, fold)


@per_graph
def _views(graph: KnowledgeGraph) -> Callable[[int, tuple[int, ...], int], KnowledgeGraph]:
    whole = replace(graph)  # the cache must not keep `graph` itself alive
    graphs_kept = min(max(_EDGES_KEPT // graph.num_edges, 1), 2 * _FOLDS)

    @lru_cache(graphs_kept)
    def view(edge_type: int, implying: tuple[int, ...], fold: int) -> KnowledgeGraph:
        pairs = whole.pairs(edge_type)
        pairs = pairs[folds_of(whole, edge_type, implying, pairs) == fold]
        return whole.lacking(np.concatenate([np.insert(pairs, 1, companion, axis=1) for companion in implying]))

    return view
