"""What a text model says of two names: it knows that a car is an automobile, and what an acronym stands for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kgpath.matching.comparison import Comparison
from kgpath.matching.words import Likeness, Words, marks
from kgpath.numerics.arrays import Floats, Ints, distinct, highest, no_rows

_SYNONYMOUS = 0.8
"""The cosine from which two names are compared for their meaning alone."""

_SYNONYMS = 3
"""The most for one name."""

_AT_ONCE = 1000

_USUAL_COSINES = {
    Likeness.END: (0.72, 4),
    Likeness.BEGINNING: (0.72, 4),
    Likeness.PART: (0.72, 4),
    Likeness.ACRONYM: (0.33, 4),
    Likeness.SYNONYM: (_SYNONYMOUS, 16),
}
"""The cosine that says nothing, and the log-odds for each unit beyond it. They are read off half of ReVerb45K's
clusters, with the default model. A typo has no meaning, so those are not compared."""


class TextModel(NamedTuple):
    """`encode` gives texts' unit vectors, `[N, D]`, or None if it cannot. It is asked for no more than `most`."""

    encode: Callable[[Sequence[str]], Floats | None]
    most: int


class Meanings:
    """The `vectors` of some of `count` names: those of the `ids`."""

    def __init__(self, count: int, ids: Ints, vectors: Floats) -> None:
        self._ids = ids
        self._vectors = vectors.astype(np.float32)
        self._rows = np.full(count, -1)
        self._rows[ids] = np.arange(len(ids))

    @classmethod
    def of(cls, names: Sequence[Words], sizes: Ints, model: TextModel | None) -> "Meanings | None":
        """Those of the names that have the most facts. A model cannot tell numbers apart, so no name has one."""
        ids = np.flatnonzero([bool(name) and not marks(name) for name in names])
        if model is None or len(ids) < 2:
            return None
        ids = np.sort(ids[highest(sizes[ids].astype(float), model.most)])
        vectors = model.encode([" ".join(names[at]) for at in ids.tolist()])
        return None if vectors is None else cls(len(names), ids, vectors)

    def synonyms(self) -> Ints:
        """The pairs whose names mean nearly the same, each once, `[N, 2]`."""
        found = [no_rows(2)]
        nearest_count = min(_SYNONYMS + 1, len(self._ids))
        for start in range(0, len(self._ids), _AT_ONCE):
            cosines = self._vectors[start : start + _AT_ONCE] @ self._vectors.T
            least = np.partition(cosines, -nearest_count, axis=1)[:, -nearest_count].clip(_SYNONYMOUS)
            found.append(np.argwhere(cosines >= least[:, None]) + np.array([start, 0]))
        pairs = self._ids[np.concatenate(found)]
        return distinct(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1))

    def comparisons(self, pairs: Ints, levels: Ints) -> list[Comparison]:
        """For and against pairs `[N, 2]` with those likenesses."""
        rows = self._rows[pairs]
        evidence = np.zeros(len(pairs))
        for level, (usual, slope) in _USUAL_COSINES.items():
            is_compared = (levels == level) & (rows >= 0).all(1)
            first, second = self._vectors[rows[is_compared].T]
            evidence[is_compared] = slope * ((first * second).sum(1) - usual)
        return [
            Comparison(evidence.clip(0), 1, lambda row: "a text model finds the names very close"),
            Comparison((-evidence).clip(0), -1, lambda row: "a text model finds the names far apart"),
        ]
