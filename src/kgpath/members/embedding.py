"""Predictors that have a vector for each entity that they were trained on."""

from abc import abstractmethod

import numpy as np

from kgpath.graph.candidates import Proposal, typical
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, Query
from kgpath.members.interface import Predictor
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints
from kgpath.support.stored import Arrays

EVERY = slice(None)


class EmbeddingPredictor(Predictor):
    """Scores are measured from the average entity's, so that one without a vector can get 0.

    It reads no edge of the graph that it is handed, and so cannot hide one that it was trained on.
    """

    remembers_facts = True

    @property
    @abstractmethod
    def num_entities(self) -> int:
        """How many have a vector. They are the first of the training graph."""

    @abstractmethod
    def score_tails(self, heads: Ints, edge_types: Ints, tails: Ints | slice = EVERY) -> Floats:
        """The model's own scores for queries `[B]` in the ids of the training graph, `[B, tails]`."""

    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        ids = graph.training_ids(self.num_entities)
        heads, new = ids[queries.entity], np.flatnonzero(ids < 0)
        scores = self.score_tails(heads.clip(0), queries.edge_type).take(ids, axis=1)
        scores[:, new] = 0
        scores -= scores.sum(1, keepdims=True) / max(len(ids) - len(new), 1)
        scores[:, new] = scores[heads < 0] = 0
        return scores

    def propose(self, graph: KnowledgeGraph, query: Query) -> Proposal:
        """It proposes none, since finding its best would take a look at every entity."""
        head, edge_type = graph.training_ids(self.num_entities, np.array([query.entity])), np.array([query.edge_type])
        sample = graph.training_ids(self.num_entities, typical(graph))
        average = self.score_tails(head.clip(0), edge_type, sample[sample >= 0]).sum() / max((sample >= 0).sum(), 1)

        def parts_of(entities: Ints) -> Floats:
            ids = graph.training_ids(self.num_entities, entities)
            scores = self.score_tails(head.clip(0), edge_type, ids.clip(0)) - np.float32(average)
            return scores * ((ids >= 0) & (head >= 0))

        return Proposal(head[:0], parts_of)


class TransE(EmbeddingPredictor):
    """-|h + r - t| (Bordes et al. 2013), from the pretrained model that the agents use too."""

    _TABLES = ("entity_representations.0._embeddings.weight", "relation_representations.0._embeddings.weight")

    def fit(self, data: TrainingData) -> None:
        self.load_arrays(data.embedding("transe").weights)

    @property
    def num_entities(self) -> int:
        return len(self.entities)

    def score_tails(self, heads: Ints, edge_types: Ints, tails: Ints | slice = EVERY) -> Floats:
        query = self.entities[heads] + self.edge_types[edge_types]
        distance = (-2 * query) @ self.entities[tails].T
        distance += self.squares[tails]
        distance += np.einsum("bd,bd->b", query, query)[:, None]
        return np.negative(np.sqrt(distance.clip(0, out=distance), out=distance), out=distance)

    def to_arrays(self) -> Arrays:
        return dict(zip(self._TABLES, (self.entities, self.edge_types), strict=True))

    def load_arrays(self, arrays: Arrays) -> None:
        self.entities, self.edge_types = (arrays[name] for name in self._TABLES)
        self.squares = np.einsum("nd,nd->n", self.entities, self.entities)


class ComplEx(EmbeddingPredictor):
    """Re <h, r, conj(t)> (Trouillon et al. 2016), trained with the N3 regulariser (Lacroix et al. 2018)."""

    def fit(self, data: TrainingData) -> None:
        embedding = data.embedding("complex")
        self.entities, self.edge_types = embedding.entities, embedding.edge_types

    @property
    def num_entities(self) -> int:
        return len(self.entities)

    def score_tails(self, heads: Ints, edge_types: Ints, tails: Ints | slice = EVERY) -> Floats:
        """PyKEEN keeps each real part beside its imaginary part."""
        query = self.entities[heads].view(np.complex64) * self.edge_types[edge_types].view(np.complex64)
        return query.view(np.float32) @ self.entities[tails].T
