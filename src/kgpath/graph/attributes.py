"""What is known of entities besides their links: text, numbers, types and other strings."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from kgpath.graph.strings import NO_STRINGS, laid_over, taken
from kgpath.numerics.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Attributes:
    """Of N entities, by id.

    Attributes:
        texts: "" where there is none.
        vectors: Of the texts once they are encoded, or given with the data, `[N, D]`. Zero where there is none.
        model: What encoded them, or "" if they were given.
        numbers: By the attribute's name, `[N]` each, with NaN where there is none. A date is a year with a fraction.
        dates: The names of the numbers that are dates.
        typed: Whether the entities' types are evidence.
        strings: All else, as in `graph.strings`. They are no evidence, and only select answers.
    """

    texts: Sequence[str] | None = None
    vectors: Floats | None = None
    model: str = ""
    numbers: Mapping[str, Floats] = field(default_factory=dict)
    dates: frozenset[str] = frozenset()
    typed: bool = False
    strings: pa.Table = field(default_factory=lambda: NO_STRINGS)

    @property
    def kinds(self) -> list[str]:
        """Which of "text", "numbers" and "types" there are."""
        has = {"text": self.texts is not None or self.vectors is not None, "numbers": self.numbers, "types": self.typed}
        return [kind for kind, present in has.items() if present]

    @cached_property
    def has_vector(self) -> Mask | bool:
        """Which entities have one, `[N]`; or False if there are no vectors."""
        return self.vectors is not None and np.asarray(self.vectors.any(1))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that is evidence, or "" if nothing is."""
        digest = hashlib.sha256(repr((self.model, sorted(self.numbers), sorted(self.dates), self.typed)).encode())
        digest.update("\0".join(self.texts or ()).encode())
        given = [] if self.model or self.vectors is None else [self.vectors]
        for array in [*given, *(self.numbers[name] for name in sorted(self.numbers))]:
            digest.update(array.tobytes())
        return digest.hexdigest() if self.kinds else ""

    def take(self, ids: Ints) -> "Attributes":
        """Those of `ids`, in that order. The id -1 has none."""
        if self.kinds in ([], ["types"]) and not len(self.strings):
            return self
        texts = self.texts and [self.texts[entity] if entity >= 0 else "" for entity in ids.tolist()]
        vectors = None if self.vectors is None else self.vectors[ids] * (ids >= 0)[:, None]
        numbers = {name: np.where(ids >= 0, values[ids], np.nan) for name, values in self.numbers.items()}
        return replace(self, texts=texts, vectors=vectors, numbers=numbers, strings=taken(self.strings, ids))

    def over(self, older: "Attributes") -> "Attributes":
        """These, with what they lack taken from `older` ones of the same entities. A new text has no vector yet."""
        texts = self.texts or older.texts
        vectors = older.vectors
        if self.texts and older.texts:
            texts = [new or old for new, old in zip(self.texts, older.texts, strict=True)]
            if vectors is not None:
                vectors = vectors * np.equal(np.array(texts, object), np.array(older.texts, object))[:, None]
        if self.vectors is not None and not self.model and not older.model:
            if vectors is not None and vectors.shape == self.vectors.shape:
                vectors = np.where(self.vectors.any(1, keepdims=True), self.vectors, vectors)
            else:
                vectors = self.vectors
        numbers = dict(older.numbers)
        spellings = {name.casefold(): name for name in older.numbers}
        for given, values in self.numbers.items():
            name = given if given in older.numbers else spellings.get(given.casefold(), given)
            numbers[name] = np.where(np.isnan(values), numbers.get(name, values), values)
        dates = self.dates | older.dates
        strings = laid_over(self.strings, older.strings)
        return Attributes(texts, vectors, older.model, numbers, dates, self.typed or older.typed, strings)


NO_ATTRIBUTES = Attributes()
