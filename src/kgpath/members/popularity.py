"""The `popularity` control."""

import numpy as np

from kgpath.graph.candidates import Proposal
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries, Query
from kgpath.members.interface import Predictor
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints


class Popularity(Predictor):
    """How often each entity is an answer of the query's edge type, whoever asks."""

    def fit(self, data: TrainingData) -> None:
        """There is nothing to learn: the counts are the graph's."""

    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        scores = np.stack([_times_an_answer(graph, edge_type) for edge_type in queries.edge_type.tolist()])
        hiding = np.flatnonzero(queries.hidden != NOTHING)
        scores[hiding, queries.hidden[hiding]] -= 1
        return scores

    def propose(self, graph: KnowledgeGraph, query: Query) -> Proposal:
        """The commonest answers are on every shortlist."""

        def parts_of(entities: Ints) -> Floats:
            return (graph.times_an_answer(entities, query.edge_type) - (entities == query.hidden))[None].astype("f4")

        return Proposal(np.empty(0, np.int64), parts_of)


@per_graph
def _times_an_answer(graph: KnowledgeGraph, edge_type: int) -> Floats:
    return np.bincount(graph.pairs(edge_type)[:, 1], minlength=graph.num_entities).astype(np.float32)
