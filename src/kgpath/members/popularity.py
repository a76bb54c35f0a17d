"""The `popularity` control."""

import numpy as np

from kgpath.graph.candidates import NO_ENTITIES, Proposal
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, Query
from kgpath.members.interface import Predictor
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints


class Popularity(Predictor):
    """How often each entity is an answer of the query's edge type, whoever asks. The hidden edge does not count."""

    def fit(self, data: TrainingData) -> None:
        """There is nothing to learn: the counts are the graph's."""

    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        every_entity = np.arange(graph.num_entities)
        return np.concatenate([self.propose(graph, query).parts_of(every_entity) for query in queries])

    def propose(self, graph: KnowledgeGraph, query: Query) -> Proposal:
        """It adds no candidate, since the commonest answers are on every shortlist."""
        counts = _times_an_answer(graph, query.edge_type)

        def parts_of(entities: Ints) -> Floats:
            scores = counts.take(entities)
            scores[entities == query.hidden] -= 1
            return scores[None]

        return Proposal(NO_ENTITIES, parts_of)


@per_graph
def _times_an_answer(graph: KnowledgeGraph, edge_type: int) -> Floats:
    """`[entities]`."""
    counts = np.zeros(graph.num_entities, np.float32)
    answers = graph.heads_of(edge_type ^ 1)
    counts[answers] = graph.times_an_answer(answers, edge_type)
    return counts
