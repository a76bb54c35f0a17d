"""Predictors that have a vector for each entity that they were trained on."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Self

import numpy as np

from kgpath.embeddings.embedding import ENTITIES, RELATIONS
from kgpath.graph.candidates import NO_ENTITIES, CandidatePool, Proposal
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.members.change import Change
from kgpath.members.declaration import Declaration
from kgpath.members.interface import Proposer
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints
from kgpath.support.stored import Arrays

EVERY = slice(None)


class EmbeddingPredictor(Proposer):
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

    def propose_each(self, pool: CandidatePool, queries: Queries) -> Iterator[Proposal]:
        """It adds no candidate, since finding its best would take a look at every entity."""
        graph = pool.graph
        tails = graph.training_ids(self.num_entities, pool.entities)
        new = np.flatnonzero(tails < 0)
        for batch in queries.batches(graph):
            heads = graph.training_ids(self.num_entities, batch.entity)
            scores = self._score_any(heads, batch.edge_type, tails)
            averages = scores.sum(1, keepdims=True) / max(len(tails) - len(new), 1)
            scores -= averages
            scores[:, new] = 0
            for row in range(len(batch)):
                unpooled = partial(self._score_unpooled, graph, heads[[row]], batch.edge_type[[row]], averages[row])
                yield Proposal(NO_ENTITIES, pool.lookup(pool.entities, scores[None, row], unpooled))

    def _score_unpooled(
        self, graph: KnowledgeGraph, head: Ints, edge_type: Ints, average: Floats, entities: Ints
    ) -> Floats:
        """One query's scores of N entities outside the pool, `[1, N]`."""
        tails = graph.training_ids(self.num_entities, entities)
        return np.where(tails < 0, 0, self._score_any(head, edge_type, tails) - average)

    def _score_any(self, heads: Ints, edge_types: Ints, tails: Ints) -> Floats:
        """`score_tails`, with 0 where the head or the tail is -1, `[B, tails]`."""
        if 2 * len(tails) > self.num_entities:  # copying that many vectors would cost more than scoring all
            scores = self.score_tails(heads.clip(0), edge_types).take(tails, axis=1)
        else:
            scores = self.score_tails(heads.clip(0), edge_types, tails.clip(0))
        scores[heads < 0] = 0
        scores[:, np.flatnonzero(tails < 0)] = 0
        return scores


class TransE(EmbeddingPredictor):
    """-|h + r - t| (Bordes et al. 2013), from the pretrained model that the agents use too."""

    declaration = Declaration(
        "embedding",
        variant="transe",
        when=lambda reasoner, _: reasoner.embedding == "transe",
        may_idle=True,
        search_space={"embeddings.entity_lr": (0.03, 0.5)},
    )

    def fit(self, data: TrainingData) -> None:
        self.load_arrays(data.embedding("transe").weights)

    def fit_from(self, earlier: Self, data: TrainingData, change: Change) -> None:
        self.load_arrays(data.embedding_from("transe", earlier.to_arrays(), change).weights)

    @property
    def num_entities(self) -> int:
        return len(self.entities)

    def score_tails(self, heads: Ints, edge_types: Ints, tails: Ints | slice = EVERY) -> Floats:
        """|q - t|^2 is expanded, so that it takes one matrix product."""
        query = self.entities[heads] + self.edge_types[edge_types]
        distance = (-2 * query) @ self.entities[tails].T
        distance += self.squares[tails]
        distance += np.einsum("bd,bd->b", query, query)[:, None]
        distance.clip(0, out=distance)
        np.sqrt(distance, out=distance)
        return np.negative(distance, out=distance)

    def to_arrays(self) -> Arrays:
        return dict(zip((ENTITIES, RELATIONS), (self.entities, self.edge_types), strict=True))

    def load_arrays(self, arrays: Arrays) -> None:
        self.entities, self.edge_types = (arrays[name] for name in (ENTITIES, RELATIONS))
        self.squares = np.einsum("nd,nd->n", self.entities, self.entities)


class ComplEx(EmbeddingPredictor):
    """Re <h, r, conj(t)> (Trouillon et al. 2016), trained with the N3 regulariser (Lacroix et al. 2018)."""

    declaration = Declaration(
        "embedding",
        variant="complex",
        when=lambda reasoner, _: reasoner.embedding == "complex",
        may_idle=True,
        search_space={"embeddings.n3": (0.005, 0.3), "embeddings.complex_lr": (0.1, 1)},
    )

    def fit(self, data: TrainingData) -> None:
        embedding = data.embedding("complex")
        self.entities = embedding.entities
        self.edge_types = embedding.edge_types

    def fit_from(self, earlier: Self, data: TrainingData, change: Change) -> None:
        embedding = data.embedding_from("complex", {ENTITIES: earlier.entities, RELATIONS: earlier.edge_types}, change)
        self.entities = embedding.entities
        self.edge_types = embedding.edge_types

    @property
    def num_entities(self) -> int:
        return len(self.entities)

    def score_tails(self, heads: Ints, edge_types: Ints, tails: Ints | slice = EVERY) -> Floats:
        """PyKEEN keeps each real part beside its imaginary part."""
        query = self.entities[heads].view(np.complex64) * self.edge_types[edge_types].view(np.complex64)
        return query.view(np.float32) @ self.entities[tails].T
