"""Texts word by word, which their vectors blur: the words that two texts share, and the letters that two names do."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.members.text.mentions import WORDS_READ, Words, name_and_description, singular
from kgpath.numerics.arrays import Floats, Ints

# Neither was tuned. The scores of stored runs depend on them.
_STEM = 6  # words that begin with that many letters alike count as one
_LETTERS = 4  # in each of the runs by which names are compared

_TOKEN = re.compile(r'[^\W_]+|[,;:()"]')


class Wording(NamedTuple):
    """Of N entities. One without a text has no words.

    Attributes:
        names: The words of each name.
        tokens: Those, a comma, and then the words and marks of the description.
    """

    names: list[Words]
    tokens: list[Words]

    @classmethod
    def of(cls, shown: Sequence[str], texts: Sequence[str]) -> "Wording":
        wording = cls([], [])
        for shown_as, text in zip(shown, texts, strict=True):
            name, description = name_and_description(shown_as, text) if text else ((), "")
            tokens = _TOKEN.findall(singular(description.casefold()))
            wording.names.append(name)
            wording.tokens.append((*name, ",", *tokens[:WORDS_READ]))
        return wording

    @classmethod
    def of_graph(cls, graph: KnowledgeGraph) -> "Wording":
        return cls.of(graph.entities.shown, graph.entities.attributes.texts or [""] * graph.num_entities)

    def word_counts(self) -> "scipy.sparse.csr_array":
        """`[N, stems]`."""
        return _counts([token[:_STEM] for token in tokens if token.isalnum()] for tokens in self.tokens)

    def letter_counts(self) -> "scipy.sparse.csr_array":
        """`[N, runs of letters]`."""
        return _counts([run for word in name for run in _runs(f" {word} ")] for name in self.names)


class Overlap:
    """The cosines of tf-idf vectors, from the `counts` `[N, terms]` and their spread among the `counted` entities."""

    def __init__(self, counts: "scipy.sparse.csr_array", counted: Ints) -> None:
        spread = np.bincount(counts[counted].indices, minlength=counts.shape[1])
        rarity = 1 + np.log((1 + len(counted)) / (1 + spread))
        weights = (1 + np.log(counts.data)) * rarity[counts.indices]
        entity = np.arange(counts.shape[0]).repeat(np.diff(counts.indptr))
        weights /= np.sqrt(np.bincount(entity, weights**2))[entity]
        self.rows = scipy.sparse.csr_array((weights.astype(np.float32), counts.indices, counts.indptr), counts.shape)
        self.columns = self.rows.T.tocsr()

    def cosines(self, entities: Ints) -> Floats:
        """`[B]` to `[B, N]`."""
        return (self.rows[entities] @ self.columns).toarray()


def _runs(word: str) -> list[str]:
    return [word[start : start + _LETTERS] for start in range(max(len(word) - _LETTERS, 0) + 1)]


def _counts(documents: Iterable[list[str]]) -> "scipy.sparse.csr_array":
    """scikit-learn's vectorizer would do, but its import takes longer than this does."""
    column_of: dict[str, int] = {}
    columns: list[int] = []
    starts = [0]
    for terms in documents:
        columns += [column_of.setdefault(term, len(column_of)) for term in terms]
        starts.append(len(columns))
    entries = np.ones(len(columns), np.float32), np.array(columns, np.int64), starts
    counts = scipy.sparse.csr_array(entries, shape=(len(starts) - 1, len(column_of) + 1))
    counts.sum_duplicates()
    return counts
