"""The member `text`."""

import threading
from collections.abc import Sequence
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array

from kgpath.graph.attributes import Attributes
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, Query
from kgpath.members.interface import Citation, Predictor
from kgpath.members.text import towers
from kgpath.members.text.mentions import mentions
from kgpath.members.text.relevance import bears_on_facts
from kgpath.members.text.settings import TextSettings
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints, highest, stable_hash
from kgpath.support.messages import notice
from kgpath.support.stored import Arrays, nest, unnest

_SHARPNESS, _LEAST_VOTE = 10.0, 0.002
"""A neighbour's vote is exp(sharpness * (cosine - 1)), and counts for little below the least."""

_TYPICAL = 1024


class _Tables(NamedTuple):
    """Of one graph's entities.

    Attributes:
        vectors: Centred and of unit length, `[N, size]`.
        keys: `[N, width]`.
        mentions: See `mentions`; and its transpose.
    """

    vectors: Floats
    keys: Floats
    mentions: tuple[csr_array, csr_array]


class Text(Predictor):
    """What the entities' texts say, or the vectors that came with the data. It names no entity, so it serves new ones.

    text        the product of the two `towers`, less that for a typical entity
    similarity  the cosine of the two texts
    alike       log(1 + the votes of entities that read like the query's, and have this answer)
    mentions    the query's text names the candidate: more if early, and if few other texts do
    mentioned   the candidate's text names the query's entity, likewise
    """

    Settings = TextSettings
    parts = ("text", "similarity", "alike", "mentions", "mentioned")
    cited_parts = parts[2:]
    remembers_facts = reads_attributes = True

    def __init__(self, settings: TextSettings) -> None:
        super().__init__(settings)
        self._tables: WeakKeyDictionary[Attributes, _Tables] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def fit(self, data: TrainingData) -> None:
        from kgpath.members.text.training import train_towers

        attributes = data.graph.entities.attributes
        assert attributes.vectors is not None
        known = attributes.vectors[attributes.has_vector & (data.graph.degree > 0)].astype(np.float32)
        known = known if len(known) else np.zeros((1, known.shape[1]), np.float32)
        # An encoder's dimensions are on one scale already. Those of a user's features need not be.
        spread = np.ones_like(known[0]) if attributes.model else known.std(0)
        self.centre, self.spread = known.mean(0), np.where(spread > 0, spread, np.inf).astype(np.float32)
        self.seed = np.array(stable_hash(data.seed, "text"))
        start = self._initial(data.graph.num_edge_types)
        vectors = self._standardised(attributes)
        self.has_learned = bears_on_facts(data.graph, vectors, np.random.default_rng(int(self.seed)))
        if not self.has_learned:
            notice("Entities that read alike have no facts alike, or too few to tell. So their texts get no weight.")
        self.weights = train_towers(start, vectors, data, self.settings) if self.has_learned else start
        self.typical = towers.keys(self.weights, towers.unit((known[:_TYPICAL] - self.centre) / self.spread)).mean(0)

    def untrained(self) -> Self:
        own = type(self)(self.settings)
        own.load_arrays(self.to_arrays())
        own.weights, own.typical = self._initial(len(self.weights["shift"])), np.zeros_like(self.typical)
        return own

    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        return self.score_parts(graph, queries).sum(0)

    def score_parts(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        tables, scores = self._of(graph), np.zeros((len(self.parts), len(queries), graph.num_entities), np.float32)
        own = tables.vectors[queries.entity]
        asking = towers.queries(self.weights, own, queries.edge_type) * own.any(1, keepdims=True)
        np.matmul(asking, tables.keys.T, out=scores[0])
        np.matmul(_SHARPNESS * own, tables.vectors.T, out=scores[1])
        for row, query in enumerate(queries):
            answers, _, votes = self._votes(graph, query, scores[1, row])
            voted, place = np.unique(answers, return_inverse=True)
            scores[2, row, voted] = np.log1p(np.bincount(place, votes) / _LEAST_VOTE)
            for part, (entities, weights) in enumerate(self._named(graph, query), 3):
                scores[part, row, entities] = weights
            # Every text is most like itself, which says nothing.
            scores[:2, row, query.entity] = 0
        return scores

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        scores = self.score_parts(graph, Queries.of(*query[:3]))[:, 0]
        voted, voters, votes = self._votes(graph, query, scores[1])
        asking, cited = graph.entities[query.entity], []
        for answer in answers:
            learned, similarity, alike, mentioning, mentioned = scores[:, answer].tolist()
            name, own = graph.entities[answer], np.flatnonzero(voted == answer)
            sentences = [
                (
                    "text",
                    learned,
                    f"the texts of {asking} and {name} read {'like' if learned > 0 else 'unlike'} those of known facts",
                ),
                ("similarity", similarity, f"their texts have a cosine of {similarity / _SHARPNESS:.2f}"),
                ("mentions", mentioning, f"the text of {asking} names {name}"),
                ("mentioned", mentioned, f"the text of {name} names {asking}"),
            ]
            cited.append([Citation((), (), weight, part, rule) for part, weight, rule in sentences if weight])
            if len(own):
                voter = int(voters[own[votes[own].argmax()]])
                fact = "{} -{}-> {}".format(*graph.fact_names(voter, query.edge_type, answer))
                rule = f"{asking} reads like {graph.entities[voter]}, and {fact}"
                cited[-1].append(Citation((voter, answer), (query.edge_type,), alike, "alike", rule))
        return cited

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | {"has_learned": np.array(self.has_learned)} | nest("weights", self.weights)

    def load_arrays(self, arrays: Arrays) -> None:
        self.weights, self.has_learned = unnest("weights", arrays), bool(arrays["has_learned"])
        self.centre, self.spread, self.seed, self.typical = map(
            arrays.__getitem__, ("centre", "spread", "seed", "typical")
        )

    def _initial(self, edge_types: int) -> Arrays:
        return towers.initial_weights(len(self.centre), self.settings.width, edge_types, int(self.seed))

    def _standardised(self, attributes: Attributes) -> Floats:
        assert attributes.vectors is not None
        return (
            towers.unit((attributes.vectors - self.centre) / self.spread) * np.asarray(attributes.has_vector)[:, None]
        )

    def _of(self, graph: KnowledgeGraph) -> _Tables:
        """They are shared by all graphs of the same entities."""
        entities, attributes = graph.entities, graph.entities.attributes
        with self._lock:
            if attributes not in self._tables:
                vectors = self._standardised(attributes)
                keys = (towers.keys(self.weights, vectors) - self.typical) * vectors.any(1, keepdims=True)
                named = mentions(entities.shown, attributes.texts or [""] * len(entities))
                self._tables[attributes] = _Tables(vectors, keys, (named, csr_array(named.T)))
            return self._tables[attributes]

    def _votes(self, graph: KnowledgeGraph, query: Query, similarity: Floats) -> tuple[Ints, Ints, Floats]:
        """The answers of the entities that read most like the query's, with who has each and that one's vote."""
        having = graph.walkable.heads_of(query.edge_type)
        having = having[(having != query.entity) & (similarity[having] > 0)]
        nearest = having[highest(similarity[having], self.settings.neighbours)]
        answers, owner = graph.answers(nearest, query.edge_type)
        return answers, nearest[owner], np.exp(similarity[nearest] - _SHARPNESS)[owner]

    def _named(self, graph: KnowledgeGraph, query: Query) -> list[tuple[Ints, Floats]]:
        """The entities that the query's text names, and those whose texts name it, each with a weight."""
        rarity, found = _rarity(graph, self), []
        for turned, table in enumerate(self._of(graph).mentions):
            own = slice(*table.indptr[query.entity : query.entity + 2])
            found.append((table.indices[own], table.data[own] * rarity[query.entity if turned else table.indices[own]]))
        return found


@per_graph
def _rarity(graph: KnowledgeGraph, text: Text) -> Floats:
    """Half the log of how seldom the entities that have an edge name each entity."""
    times = np.bincount(text._of(graph).mentions[0][graph.connected].indices, minlength=graph.num_entities)
    return np.log(len(graph.connected) / times.clip(1)).astype(np.float32) / 2
