"""The member `text`."""

import math
import threading
from collections.abc import Sequence
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
import scipy

from kgpath.graph.attributes import Attributes
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, Query
from kgpath.members.change import Change
from kgpath.members.declaration import Declaration
from kgpath.members.interface import Citation, Predictor
from kgpath.members.text import towers
from kgpath.members.text.mentions import mentions
from kgpath.members.text.relevance import bears_on_facts
from kgpath.members.text.settings import TextSettings
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints, highest, stable_hash
from kgpath.support.messages import notice
from kgpath.support.stored import Arrays, nest, unnest

# None of these was tuned. The scores of stored runs depend on the first two.
_SHARPNESS = 10.0  # a neighbour's vote is exp(sharpness * (cosine - 1))
_LEAST_VOTE = 0.002  # below which votes count for little
_TYPICAL_OF = 1024  # the entities whose mean key is a typical one's
_FURTHER_RATE = 0.3  # trained towers learn on at this share of `text.lr`


class _Tables(NamedTuple):
    """Of one graph's N entities.

    Attributes:
        vectors: Centred and of unit length, `[N, size]`.
        keys: `[N, width]`.
        mentions: See `mentions`, `[N, N]`.
        mentioned: Its transpose.
    """

    vectors: Floats
    keys: Floats
    mentions: "scipy.sparse.csr_array"
    mentioned: "scipy.sparse.csr_array"


class Text(Predictor):
    """What the entities' texts say, or the vectors that came with the data. It names no entity, so it serves new ones.

    text        the product of the two `towers`, less that for a typical entity
    similarity  the cosine of the two texts
    alike       log(1 + the votes of entities that read like the query's, and have this answer)
    mentions    the query's text names the candidate: more if early, and if few other texts do
    mentioned   the candidate's text names the query's entity, likewise
    """

    declaration = Declaration("text", needs="text", may_idle=True)
    Settings = TextSettings
    parts = ("text", "similarity", "alike", "mentions", "mentioned")
    cited_parts = ("alike", "mentions", "mentioned")
    remembers_facts = True
    reads_attributes = True

    def __init__(self, settings: TextSettings) -> None:
        super().__init__(settings)
        self._tables: WeakKeyDictionary[Attributes, _Tables] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def fit(self, data: TrainingData) -> None:
        from kgpath.members.text.training import train_towers

        attributes = data.graph.entities.attributes
        assert attributes.vectors is not None
        known = attributes.vectors[attributes.has_vector & (data.graph.degree > 0)].astype(np.float32)
        if not len(known):
            known = np.zeros((1, known.shape[1]), np.float32)
        # An encoder's dimensions are on one scale already. Those of a user's features need not be.
        spread = np.ones_like(known[0]) if attributes.model else known.std(0)
        self.centre = known.mean(0)
        self.spread = np.where(spread > 0, spread, np.inf).astype(np.float32)
        self.seed = np.array(stable_hash(data.seed, "text"))
        self.weights = self._initial_weights(data.graph.num_edge_types)
        vectors = self._vectors_of(attributes)
        self.has_learned = bears_on_facts(data.graph, vectors, np.random.default_rng(int(self.seed)))
        if self.has_learned:
            self.weights = train_towers(self.weights, vectors, data, self.settings)
        else:
            notice("Entities that read alike have no facts alike, or too few to tell. So their texts get no weight.")
        self.typical = towers.keys(self.weights, self._standardised(known[:_TYPICAL_OF])).mean(0)

    def fit_from(self, earlier: Self, data: TrainingData, change: Change) -> None:
        """The towers train on for the share of their steps that the facts have changed by."""
        from kgpath.members.text.training import train_towers

        attributes = data.graph.entities.attributes
        assert attributes.vectors is not None
        if change.is_all_stale or attributes.vectors.shape[1] != len(earlier.centre):
            self.fit(data)
            return
        self.load_arrays(earlier.to_arrays())
        self.weights = self._initial_weights(data.graph.num_edge_types)
        for name, table in earlier.weights.items():
            self.weights[name][: len(table)] = table  # a new relation's rows stay as they start
        if not (self.has_learned and change.share):
            return
        settings = self.settings
        shortened = {
            "epochs": change.share * settings.epochs,
            "min_steps": math.ceil(change.share * settings.min_steps),
            "max_steps": math.ceil(change.share * settings.max_steps),
            "lr": _FURTHER_RATE * settings.lr,
        }
        self.weights = train_towers(
            self.weights, self._vectors_of(attributes), data, settings.model_copy(update=shortened)
        )

    def untrained(self) -> Self:
        control = type(self)(self.settings)
        control.load_arrays(self.to_arrays())
        control.weights = self._initial_weights(len(self.weights["shift"]))
        control.typical = np.zeros_like(self.typical)
        return control

    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        return self.score_parts(graph, queries).sum(0)

    def score_parts(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        tables = self._tables_of(graph)
        rarity = _rarity(graph, self)
        parts = np.zeros((len(self.parts), len(queries), graph.num_entities), np.float32)
        learned, similarity, alike, mentioning, mentioned = parts
        vectors = tables.vectors[queries.entity]
        has_text = vectors.any(1, keepdims=True)
        np.matmul(towers.queries(self.weights, vectors, queries.edge_type) * has_text, tables.keys.T, out=learned)
        np.matmul(_SHARPNESS * vectors, tables.vectors.T, out=similarity)
        for row, query in enumerate(queries):
            answers, _, votes = self._votes(graph, query, similarity[row])
            voted, answer_of = np.unique(answers, return_inverse=True)
            alike[row, voted] = np.log1p(np.bincount(answer_of, votes) / _LEAST_VOTE)
            named, earliness = _sparse_row(tables.mentions, query.entity)
            mentioning[row, named] = earliness * rarity[named]
            naming, earliness = _sparse_row(tables.mentioned, query.entity)
            mentioned[row, naming] = earliness * rarity[query.entity]
            # Every text is most like itself, which says nothing.
            learned[row, query.entity] = similarity[row, query.entity] = 0
        return parts

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        parts = self.score_parts(graph, Queries.of(*query[:3]))[:, 0]
        voted, voters, votes = self._votes(graph, query, parts[1])
        asking = graph.entities[query.entity]

        def cite(answer: int) -> list[Citation]:
            weights = dict(zip(self.parts, parts[:, answer].tolist(), strict=True))
            name = graph.entities[answer]
            likeness = "like" if weights["text"] > 0 else "unlike"
            rules = {
                "text": f"the texts of {asking} and {name} read {likeness} those of known facts",
                "similarity": f"their texts have a cosine of {weights['similarity'] / _SHARPNESS:.2f}",
                "mentions": f"the text of {asking} names {name}",
                "mentioned": f"the text of {name} names {asking}",
            }
            citations = [Citation((), (), weights[part], part, rule) for part, rule in rules.items() if weights[part]]
            is_for_answer = voted == answer
            if is_for_answer.any():
                voter = int(voters[is_for_answer][votes[is_for_answer].argmax()])
                head, relation, tail = graph.fact_names(voter, query.edge_type, answer)
                rule = f"{asking} reads like {graph.entities[voter]}, and {head} -{relation}-> {tail}"
                citations.append(Citation((voter, answer), (query.edge_type,), weights["alike"], "alike", rule))
            return citations

        return [cite(answer) for answer in answers]

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | {"has_learned": np.array(self.has_learned)} | nest("weights", self.weights)

    def load_arrays(self, arrays: Arrays) -> None:
        self.weights = unnest("weights", arrays)
        self.has_learned = bool(arrays["has_learned"])
        self.centre = arrays["centre"]
        self.spread = arrays["spread"]
        self.seed = arrays["seed"]
        self.typical = arrays["typical"]

    def _initial_weights(self, edge_types: int) -> Arrays:
        return towers.initial_weights(len(self.centre), self.settings.width, edge_types, int(self.seed))

    def _standardised(self, vectors: Floats) -> Floats:
        return towers.unit((vectors - self.centre) / self.spread)

    def _vectors_of(self, attributes: Attributes) -> Floats:
        """Every entity's standardised vector, or zeros if it has no text, `[entities, size]`."""
        assert attributes.vectors is not None
        return self._standardised(attributes.vectors) * np.asarray(attributes.has_vector)[:, None]

    def _tables_of(self, graph: KnowledgeGraph) -> _Tables:
        """They are shared by all graphs of the same entities."""
        attributes = graph.entities.attributes
        with self._lock:
            if attributes not in self._tables:
                vectors = self._vectors_of(attributes)
                keys = (towers.keys(self.weights, vectors) - self.typical) * vectors.any(1, keepdims=True)
                named = mentions(graph.entities.shown, attributes.texts or [""] * graph.num_entities)
                self._tables[attributes] = _Tables(vectors, keys, named, named.T.tocsr())
            return self._tables[attributes]

    def _votes(self, graph: KnowledgeGraph, query: Query, similarity: Floats) -> tuple[Ints, Ints, Floats]:
        """The M answers of the entities that read most like the query's, who has each, and its vote, `[M]` each."""
        voters = graph.walkable.heads_of(query.edge_type)
        voters = voters[(voters != query.entity) & (similarity[voters] > 0)]
        voters = voters[highest(similarity[voters], self.settings.neighbours)]
        answers, voter_of = graph.answers(voters, query.edge_type)
        votes = np.exp(similarity[voters] - _SHARPNESS)
        return answers, voters[voter_of], votes[voter_of]


def _sparse_row(table: "scipy.sparse.csr_array", row: int) -> tuple[Ints, Floats]:
    """Its columns and values. SciPy's own indexing is slow for a single row."""
    entries = slice(table.indptr[row], table.indptr[row + 1])
    return table.indices[entries], table.data[entries]


@per_graph
def _rarity(graph: KnowledgeGraph, text: Text) -> Floats:
    """Half the log of how seldom the entities that have an edge name each entity, `[entities]`."""
    times = np.bincount(text._tables_of(graph).mentions[graph.connected].indices, minlength=graph.num_entities)
    return np.log(len(graph.connected) / times.clip(1)).astype(np.float32) / 2
