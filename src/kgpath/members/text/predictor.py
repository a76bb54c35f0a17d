"""The member `text`."""

import math
import threading
from collections.abc import Sequence
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from kgpath.graph.attributes import Attributes
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, Query
from kgpath.members.change import Change
from kgpath.members.declaration import Declaration
from kgpath.members.interface import Citation, Predictor
from kgpath.members.text import neighbourhoods, phrases, towers
from kgpath.members.text.relevance import bears_on_facts
from kgpath.members.text.scoring import PARTS, PLAIN_PARTS, Scorer, sentence
from kgpath.members.text.settings import TextSettings
from kgpath.members.text.tables import Tables
from kgpath.members.text.wording import Wording
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, stable_hash
from kgpath.support.messages import notice
from kgpath.support.stored import Arrays, nest, unnest

# Neither was tuned.
_TYPICAL_OF = 1024  # the entities whose mean key is a typical one's
_FURTHER_RATE = 0.3  # trained weights learn on at this share of `text.lr`

_OF_EITHER_SIGN = ("similarity", "spelling", "answers", "askers", "neighbours", "its_neighbours", "both_neighbours")
"""Their weights may be negative. An entity that reads like a candidate's mother is seldom its mother too."""


class Text(Predictor):
    """What the entities' texts say, or the vectors that came with the data. It names no entity, so it serves new ones.

    text              the product of the two `towers`, less that for a typical entity
    similarity        the cosine of the two texts
    alike             log(1 + the votes of entities that read like the query's, and have this answer)
    mentions          the query's text names the candidate: more if early, and if few other texts do
    mentioned         the candidate's text names the query's entity, likewise
    phrase, phrased   the same two, by the words around the name: see `phrases`
    words, spelling   the words that the texts share, and the letters that the names do: see `wording`
    the last five     cosines with the texts around either entity: see `neighbourhoods`

    All but the first five need the setting `in_context`.
    """

    declaration = Declaration(
        "text", needs="text", may_idle=True, least_weights=dict.fromkeys(_OF_EITHER_SIGN, -math.inf)
    )
    Settings = TextSettings
    parts = tuple(PARTS)
    cited_parts = ("alike", "mentions", "mentioned")
    remembers_facts = True
    reads_attributes = True

    def __init__(self, settings: TextSettings) -> None:
        super().__init__(settings)
        if not settings.in_context:
            self.parts = PLAIN_PARTS
        self._tables: WeakKeyDictionary[Attributes, Tables] = WeakKeyDictionary()
        self._scorers: WeakKeyDictionary[Attributes, Scorer] = WeakKeyDictionary()
        self._lock = threading.RLock()

    def fit(self, data: TrainingData) -> None:
        graph = data.graph
        attributes = graph.entities.attributes
        assert attributes.vectors is not None
        described = np.flatnonzero(attributes.has_vector & (graph.degree > 0))
        known = attributes.vectors[described].astype(np.float32)
        if not len(known):
            known = np.zeros((1, known.shape[1]), np.float32)
        # An encoder's dimensions are on one scale already. Those of a user's features need not be.
        spread = np.ones_like(known[0]) if attributes.model else known.std(0)
        self.centre = known.mean(0)
        self.spread = np.where(spread > 0, spread, np.inf).astype(np.float32)
        self.seed = np.array(stable_hash(data.seed, "text"))
        self.vocabulary = phrases.common_words(Wording.of_graph(graph), described)
        self._start(graph.num_edge_types)
        tables = self._tables_of(graph)
        vectors = tables.vectors
        self.has_learned = bears_on_facts(graph, tables, np.random.default_rng(int(self.seed)))
        if self.has_learned:
            self._train(data, self.settings)
        else:
            notice("Entities that read alike have no facts alike, or too few to tell. So their texts get no weight.")
        sample = described[:_TYPICAL_OF]
        inputs = towers.inputs(self.weights, vectors[sample], neighbourhoods.centres(graph, vectors)[sample])
        self.typical = towers.keys(self.weights, inputs).sum(0) / max(len(sample), 1)

    def fit_from(self, earlier: Self, data: TrainingData, change: Change) -> None:
        """The weights train on for the share of their steps that the facts have changed by."""
        attributes = data.graph.entities.attributes
        assert attributes.vectors is not None
        if change.is_all_stale or attributes.vectors.shape[1] != len(earlier.centre):
            self.fit(data)
            return
        self.load_arrays(earlier.to_arrays())
        self._start(data.graph.num_edge_types)
        for new, old in ((self.weights, earlier.weights), (self.phrase_weights, earlier.phrase_weights)):
            for name, table in old.items():
                new[name][: len(table)] = table  # a new relation's rows stay as they start
        if not (self.has_learned and change.share):
            return
        settings = self.settings
        shortened = {
            "epochs": change.share * settings.epochs,
            "min_steps": math.ceil(change.share * settings.min_steps),
            "max_steps": math.ceil(change.share * settings.max_steps),
            "lr": _FURTHER_RATE * settings.lr,
        }
        self._train(data, settings.model_copy(update=shortened))

    def untrained(self) -> Self:
        control = type(self)(self.settings)
        control.load_arrays(self.to_arrays())
        control._start(len(self.weights["shift"]))
        control.typical = np.zeros_like(self.typical)
        control._tables = self._tables
        return control

    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        return self.score_parts(graph, queries).sum(0)

    def score_parts(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        parts = np.zeros((len(self.parts), len(queries), graph.num_entities), np.float32)
        if len(queries):
            self._scorer_of(graph).fill(dict(zip(self.parts, parts, strict=True)), graph, queries)
        return parts

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        parts = self.score_parts(graph, Queries.of(*query[:3]))[:, 0]
        voted, voters, votes = self._scorer_of(graph).votes(graph, query, parts[self.parts.index("similarity")])
        asking = graph.entities[query.entity]

        def cite(part: str, score: float, answer: int) -> Citation:
            if part != "alike":
                return Citation((), (), score, part, sentence(part, score, asking, graph.entities[answer]))
            is_for_answer = voted == answer
            voter = int(voters[is_for_answer][votes[is_for_answer].argmax()])
            head, relation, tail = graph.fact_names(voter, query.edge_type, answer)
            rule = f"{asking} reads like {graph.entities[voter]}, and {head} -{relation}-> {tail}"
            return Citation((voter, answer), (query.edge_type,), score, part, rule)

        by_answer = []
        for answer in answers:
            scores = zip(self.parts, parts[:, answer].tolist(), strict=True)
            by_answer.append([cite(part, score, answer) for part, score in scores if score])
        return by_answer

    def to_arrays(self) -> Arrays:
        weights = nest("weights", self.weights) | nest("phrases", self.phrase_weights)
        return super().to_arrays() | {"has_learned": np.array(self.has_learned)} | weights

    def load_arrays(self, arrays: Arrays) -> None:
        self.weights = unnest("weights", arrays)
        self.phrase_weights = unnest("phrases", arrays)
        self.has_learned = bool(arrays["has_learned"])
        self.centre = arrays["centre"]
        self.spread = arrays["spread"]
        self.seed = arrays["seed"]
        self.typical = arrays["typical"]
        self.vocabulary = arrays["vocabulary"]

    def _start(self, edge_types: int) -> None:
        """Take untrained weights."""
        size = len(self.centre) * (2 if self.settings.in_context else 1)
        self.weights = towers.initial_weights(size, self.settings.width, edge_types, int(self.seed))
        self.phrase_weights = {}
        if self.settings.in_context:
            self.phrase_weights = phrases.initial_weights(len(self.vocabulary), edge_types, int(self.seed))

    def _train(self, data: TrainingData, settings: TextSettings) -> None:
        from kgpath.members.text.training import train_phrases, train_towers

        tables = self._tables_of(data.graph)
        self.weights = train_towers(self.weights, tables.vectors, data, settings)
        if self.phrase_weights:
            self.phrase_weights = train_phrases(self.phrase_weights, tables.phrases, data, settings)

    def _tables_of(self, graph: KnowledgeGraph) -> Tables:
        """They are shared by all graphs of the same entities."""
        attributes = graph.entities.attributes
        assert attributes.vectors is not None
        with self._lock:
            if attributes not in self._tables:
                vectors = towers.unit((attributes.vectors - self.centre) / self.spread)
                vectors *= np.asarray(attributes.has_vector)[:, None]
                self._tables[attributes] = Tables(graph, vectors, self.vocabulary)
            return self._tables[attributes]

    def _scorer_of(self, graph: KnowledgeGraph) -> Scorer:
        attributes = graph.entities.attributes
        with self._lock:
            if attributes not in self._scorers:
                weights = self.weights, self.typical, self.phrase_weights
                self._scorers[attributes] = Scorer(self._tables_of(graph), *weights, self.settings.neighbours)
            return self._scorers[attributes]
