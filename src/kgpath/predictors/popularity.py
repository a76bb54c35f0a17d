"""The `popularity` control."""

import numpy as np

from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries
from kgpath.predictors.interface import Predictor
from kgpath.predictors.training_data import TrainingData
from kgpath.support.arrays import Floats


class Popularity(Predictor):
    """How often each entity is an answer of the query's edge type, whoever asks."""

    def fit(self, data: TrainingData) -> None:
        """There is nothing to learn: the counts are the graph's."""

    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        scores = np.stack([_times_an_answer(graph, edge_type) for edge_type in queries.edge_type.tolist()])
        hiding = np.flatnonzero(queries.hidden != NOTHING)
        scores[hiding, queries.hidden[hiding]] -= 1
        return scores


@per_graph
def _times_an_answer(graph: KnowledgeGraph, edge_type: int) -> Floats:
    return np.bincount(graph.pairs(edge_type)[:, 1], minlength=graph.num_entities).astype(np.float32)
