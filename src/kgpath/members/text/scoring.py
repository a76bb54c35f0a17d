"""The parts of the member `text`. A cosine is multiplied by `SHARPNESS`, which puts it on the scale of a logit."""

from typing import NamedTuple

import numpy as np
import scipy

from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries, Query
from kgpath.members.text import neighbourhoods, towers
from kgpath.members.text.tables import Tables, sparse_row
from kgpath.members.text.wording import Overlap
from kgpath.numerics.arrays import Floats, Ints, highest
from kgpath.support.stored import Arrays

# The scores of stored runs depend on these. Only the last was chosen, among two, on WN18RR's validation facts.
SHARPNESS = 10.0  # a neighbour's vote is exp(sharpness * (cosine - 1))
_LEAST_VOTE = 0.002  # below which votes count for little
_LEAST_CHANCE = 0.05  # and likewise the chance that a phrase gives

PARTS = {
    "text": "the texts of {asking} and {answer} read {like} those of known facts",
    "similarity": "their texts have a cosine of {cosine:.2f}",
    "alike": "",  # its sentence names a fact
    "mentions": "the text of {asking} names {answer}",
    "mentioned": "the text of {answer} names {asking}",
    "phrase": "the words around {answer} in the text of {asking} give such a fact {chance:.0%}",
    "phrased": "the words around {asking} in the text of {answer} give such a fact {chance:.0%}",
    "words": "the words of their texts have a cosine of {cosine:.2f}",
    "spelling": "the letters of their names have a cosine of {cosine:.2f}",
    "answers": "{answer} reads {like} the known answers for {asking} (cosine {cosine:.2f})",
    "askers": "{asking} reads {like} those that have {answer} as an answer (cosine {cosine:.2f})",
    "neighbours": "{answer} reads {like} the neighbours of {asking} (cosine {cosine:.2f})",
    "its_neighbours": "{asking} reads {like} the neighbours of {answer} (cosine {cosine:.2f})",
    "both_neighbours": "the neighbours of the two read {like} each other (cosine {cosine:.2f})",
}
"""Each with the sentence that cites it."""

PLAIN_PARTS = ("text", "similarity", "alike", "mentions", "mentioned")


def sentence(part: str, score: float, asking: str, answer: str) -> str:
    """What that score of a part says."""
    like = "like" if score > 0 else "unlike"
    chance = _LEAST_CHANCE * np.expm1(score)
    return PARTS[part].format(asking=asking, answer=answer, like=like, cosine=score / SHARPNESS, chance=chance)


class _Side(NamedTuple):
    """N entities as candidates: their `vectors` and their neighbours' `centres` `[N, size]`, and their `keys`."""

    vectors: Floats
    centres: Floats
    keys: Floats


class Scorer:
    """Scores the queries of graphs that have the entities of those `tables`.

    Attributes:
        towers: Their weights.
        typical: A typical entity's key.
        phrases: The weights of that model. Without any, only the `PLAIN_PARTS` are scored.
        voters: How many entities vote in `alike`.
    """

    def __init__(self, tables: Tables, towers: Arrays, typical: Floats, phrases: Arrays, voters: int) -> None:
        self.tables = tables
        self.towers = towers
        self.typical = typical
        self.phrases = phrases
        self.voters = voters

    def fill(self, parts: dict[str, Floats], graph: KnowledgeGraph, queries: Queries) -> None:
        """Write each part's scores `[B, entities]`, which are zeros so far."""
        self._fill_by_vectors(parts, graph.walkable, queries)
        rarity = _rarity(graph, self.tables)
        for row, query in enumerate(queries):
            answers, _, votes = self.votes(graph, query, parts["similarity"][row])
            voted, answer_of = np.unique(answers, return_inverse=True)
            parts["alike"][row, voted] = np.log1p(np.bincount(answer_of, votes) / _LEAST_VOTE)
            named, earliness = sparse_row(self.tables.mentions, query.entity)
            parts["mentions"][row, named] = earliness * rarity[named]
            naming, earliness = sparse_row(self.tables.mentioned, query.entity)
            parts["mentioned"][row, naming] = earliness * rarity[query.entity]
        if self.phrases:
            self._fill_by_wording(parts, graph, queries)
        for name in parts.keys() - {"alike"}:  # every text is most like itself, which says nothing
            parts[name][np.arange(len(queries)), queries.entity] = 0

    def votes(self, graph: KnowledgeGraph, query: Query, similarity: Floats) -> tuple[Ints, Ints, Floats]:
        """The M answers of the entities that read most like the query's, who has each, and its vote, `[M]` each."""
        voters = graph.walkable.heads_of(query.edge_type)
        voters = voters[(voters != query.entity) & (similarity[voters] > 0)]
        voters = voters[highest(similarity[voters], self.voters)]
        answers, voter_of = graph.answers(voters, query.edge_type)
        votes = np.exp(similarity[voters] - SHARPNESS)
        return answers, voters[voter_of], votes[voter_of]

    def side(self, vectors: Floats, centres: Floats) -> _Side:
        keys = towers.keys(self.towers, towers.inputs(self.towers, vectors, centres)) - self.typical
        return _Side(vectors, centres, keys * vectors.any(1, keepdims=True))

    def _fill_by_vectors(self, parts: dict[str, Floats], graph: KnowledgeGraph, queries: Queries) -> None:
        table = self.tables.vectors
        vectors = table[queries.entity]
        visible = np.array([neighbourhoods.visible_centres(graph, table, query) for query in queries])
        centres, answers = visible.swapaxes(0, 1)
        asked = towers.queries(self.towers, towers.inputs(self.towers, vectors, centres), queries.edge_type)
        # What each part multiplies: a vector of the query, and one of the candidate's `_Side`.
        products = {
            "text": (asked * vectors.any(1, keepdims=True), "keys"),
            "similarity": (SHARPNESS * vectors, "vectors"),
            "answers": (SHARPNESS * answers, "vectors"),
            "neighbours": (SHARPNESS * centres, "vectors"),
            "its_neighbours": (SHARPNESS * vectors, "centres"),
            "both_neighbours": (SHARPNESS * centres, "centres"),
        }
        products = {name: factors for name, factors in products.items() if name in parts}
        candidates = _candidates(graph, self)
        for name, (rows, field) in products.items():
            np.matmul(rows, getattr(candidates, field).T, out=parts[name])
        if "askers" not in parts:
            return
        for row, query in enumerate(queries):
            parts["askers"][row] = _answer_weights(graph, self.tables, query.edge_type ^ 1) @ parts["similarity"][row]
            if query.hidden != NOTHING:  # that candidate has one edge fewer than the tables know
                inverse = Query(query.hidden, query.edge_type ^ 1, query.entity)
                centre, askers = neighbourhoods.visible_centres(graph, table, inverse)
                hidden = self.side(table[[query.hidden]], centre[None])
                for name, (rows, field) in products.items():
                    parts[name][row, query.hidden] = rows[row] @ getattr(hidden, field)[0]
                parts["askers"][row, query.hidden] = SHARPNESS * vectors[row] @ askers

    def _fill_by_wording(self, parts: dict[str, Floats], graph: KnowledgeGraph, queries: Queries) -> None:
        for name, overlap in zip(("words", "spelling"), _overlaps(graph, self.tables), strict=True):
            np.multiply(overlap.cosines(queries.entity), SHARPNESS, out=parts[name])
        phrases = self.tables.phrases
        for row, query in enumerate(queries):
            mentions, chances = phrases.chances(self.phrases, np.array([query.entity]), query.edge_type)
            _put_chances(parts["phrase"][row], phrases.named[mentions], chances)
            naming = self.tables.texts_naming(query.entity)
            mentions, chances = phrases.chances(self.phrases, naming, query.edge_type ^ 1)
            is_of_query = phrases.named[mentions] == query.entity
            _put_chances(parts["phrased"][row], phrases.text[mentions[is_of_query]], chances[is_of_query])


def _put_chances(scores: Floats, entities: Ints, chances: Floats) -> None:
    """An entity may be named twice, within a name and after it."""
    np.add.at(scores, entities, chances)
    scores[entities] = np.log1p(scores[entities] / _LEAST_CHANCE)


@per_graph
def _candidates(graph: KnowledgeGraph, scorer: Scorer) -> _Side:
    return scorer.side(scorer.tables.vectors, neighbourhoods.centres(graph, scorer.tables.vectors))


@per_graph
def _answer_weights(graph: KnowledgeGraph, tables: Tables, edge_type: int) -> "scipy.sparse.csr_array":
    return neighbourhoods.answer_weights(graph, tables.vectors, edge_type)


@per_graph
def _overlaps(graph: KnowledgeGraph, tables: Tables) -> list[Overlap]:
    return [Overlap(counts, graph.connected) for counts in tables.term_counts]


@per_graph
def _rarity(graph: KnowledgeGraph, tables: Tables) -> Floats:
    """Half the log of how seldom the entities that have an edge name each entity, `[entities]`."""
    times = np.bincount(tables.mentions[graph.connected].indices, minlength=graph.num_entities)
    return np.log(len(graph.connected) / times.clip(1)).astype(np.float32) / 2
