"""What the member `text` works out once for a set of entities, whatever their facts."""

from functools import cached_property

import numpy as np
import scipy

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.members.text.mentions import mentions
from kgpath.members.text.phrases import Phrases
from kgpath.members.text.wording import Wording
from kgpath.numerics.arrays import Floats, Ints


class Tables:
    """Of a graph's N entities. Each is made when it is first asked for.

    Attributes:
        vectors: Centred and of unit length, or zeros where there is no text, `[N, size]`.
        vocabulary: See `common_words`.
    """

    def __init__(self, graph: KnowledgeGraph, vectors: Floats, vocabulary: np.ndarray) -> None:
        self.vectors = vectors
        self.vocabulary = vocabulary
        self._shown = graph.entities.shown
        self._texts = graph.entities.attributes.texts or [""] * graph.num_entities

    @cached_property
    def mentions(self) -> "scipy.sparse.csr_array":
        """See `mentions`, `[N, N]`."""
        return mentions(self._shown, self._texts)

    @cached_property
    def mentioned(self) -> "scipy.sparse.csr_array":
        return self.mentions.T.tocsr()

    @cached_property
    def wording(self) -> Wording:
        return Wording.of(self._shown, self._texts)

    @cached_property
    def term_counts(self) -> tuple["scipy.sparse.csr_array", "scipy.sparse.csr_array"]:
        """Of the texts' words, and of the names' letters."""
        return self.wording.word_counts(), self.wording.letter_counts()

    @cached_property
    def phrases(self) -> Phrases:
        return Phrases.of(self.wording, self.vectors, self.vocabulary)

    def texts_naming(self, entity: int) -> Ints:
        """Those that have it among their `phrases`."""
        return sparse_row(self._naming, entity)[0].astype(np.int64)

    @cached_property
    def _naming(self) -> "scipy.sparse.csr_array":
        pairs = self.phrases.named, self.phrases.text
        return scipy.sparse.csr_array((np.ones(len(pairs[0]), bool), pairs), shape=(len(self.vectors),) * 2)


def sparse_row(table: "scipy.sparse.csr_array", row: int) -> tuple[Ints, Floats]:
    """Its columns and values. SciPy's own indexing is slow for a single row."""
    entries = slice(table.indptr[row], table.indptr[row + 1])
    return table.indices[entries], table.data[entries]
