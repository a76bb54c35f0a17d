"""The names of entities or relations, and how typed text finds one."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from kgpath.graph.attributes import NO_ATTRIBUTES, Attributes
from kgpath.graph.spelling import local_names, normalized
from kgpath.numerics.arrays import Ints, Mask
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, closest, quoted
from kgpath.support.formulas import unguarded
from kgpath.support.messages import notice

_LONGEST_TYPED = 1000
"""Longer text is matched only as it is, since normalizing Unicode can take quadratic time. No one types as much."""


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def _words(text: str) -> list[str]:
    """The text's words without case, accents or punctuation. That is enough to suggest a name, but not to take it."""
    return re.findall(r"[^\W_]+", without_accents(text).casefold())


@dataclass(frozen=True)
class Names:
    """Names by id.

    Attributes:
        kind: "entity" or "relation", for messages.
        keys: The distinct identifiers that the data uses.
        labels: Display names, "" where there is none.
        types: Type names, joined by "|" where there are several and "" where there is none.
        trained_as: In a graph that a run is applied to, each name's id in the run's own graph, or -1.
        attributes: What else is known of the entities.
    """

    kind: str
    keys: Sequence[str]
    labels: Sequence[str] | None = None
    types: Sequence[str] | None = None
    trained_as: Ints | None = field(default=None, compare=False)
    attributes: Attributes = field(default=NO_ATTRIBUTES, compare=False)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: int) -> str:
        return self.shown[index]

    def __repr__(self) -> str:
        return f"Names({self.kind!r}, {len(self):,} names)"

    @cached_property
    def shown(self) -> Sequence[str]:
        """What to print for each id: its label, with the key added where the label is not unique."""
        if self.labels is None:
            return self.keys
        uses = Counter(self.labels) + Counter(self.keys)
        return [
            key if label in ("", key) else label if uses[label] == 1 else f"{label} ({key})"
            for key, label in zip(self.keys, self.labels, strict=True)
        ]

    @cached_property
    def ids(self) -> Mapping[str, int]:
        """The id of every key and every shown name."""
        return {name: i for names in (self.shown, self.keys) for i, name in enumerate(names)}

    @cached_property
    def blank(self) -> Mask:
        """Which are RDF's blank nodes."""
        return np.fromiter((key.startswith("_:") for key in self.keys), bool, len(self))

    @property
    def to_encode(self) -> Attributes:
        """Its attributes, in which a display name stands in for a missing text."""
        texts = self.attributes.texts
        if texts is None or self.labels is None:
            return self.attributes
        return replace(self.attributes, texts=[text or label for text, label in zip(texts, self.labels, strict=True)])

    def take(self, ids: Iterable[int]) -> "Names":
        """The names of `ids`, renumbered in that order."""
        ids = ids if isinstance(ids, range) else list(ids)
        labels = None if self.labels is None else [self.labels[i] for i in ids]
        types = None if self.types is None else [self.types[i] for i in ids]
        attributes = self.attributes.take(np.array(ids, np.int64))
        return Names(self.kind, [self.keys[i] for i in ids], labels, types, attributes=attributes)

    def extended(self, keys: Sequence[str]) -> "Names":
        """With further names, of which nothing is known, and which no run was trained on."""
        blanks = [""] * len(keys)
        labels = self.labels and [*self.labels, *blanks]
        types = self.types and [*self.types, *blanks]
        ids = np.append(np.arange(len(self)), np.full(len(keys), -1))
        before = ids if self.trained_as is None else np.append(self.trained_as, ids[len(self) :])
        return Names(self.kind, [*self.keys, *keys], labels, types, before, self.attributes.take(ids))

    def find(self, text: str) -> int:
        """The id that `text` names exactly, or else the only one that it names but for case, spacing or a namespace."""
        text = str(text)
        if text in self.ids:
            return self.ids[text]
        matches = self._matches(text) if len(text) <= _LONGEST_TYPED else set()
        if len(matches) == 1:
            return min(matches)
        if matches:
            listed = quoted(sorted(self[i] for i in matches)[:8])
            raise InputError(f"The {self.kind} {quoted([text])} is ambiguous. Give one in full, such as {listed}.")
        raise InputError(f"Unknown {self.kind} {quoted([text])}. The closest are {quoted(self._closest(text))}.")

    def of_type(self, kind: str, option: str = "type") -> list[int]:
        """The ids that have the type `kind`, which is matched as names are. The user gave it as `option`."""
        if not self._by_type:
            raise InputError(
                f"These entities have no types. Supply them with {argument('names')}, or leave out {argument(option)}."
            )
        types = Names("type", sorted(self._by_type))
        return self._by_type[types[types.find(kind)]]

    @cached_property
    def _by_type(self) -> dict[str, list[int]]:
        members = defaultdict(list)
        for i, types in enumerate(self.types or ()):
            for kind in filter(None, types.split("|")):
                members[kind].append(i)
        return dict(members)

    def _matches(self, text: str) -> set[int]:
        """The ids of the names that `text` spells in another way."""
        # An exported table puts an apostrophe before a name that a spreadsheet would run.
        for exact in (unicodedata.normalize("NFC", text.strip()), unguarded(text)):
            if exact in self.ids:
                return {self.ids[exact]}
        spelling = normalized(text)
        matches = self._by_spelling.get(spelling) or self._by_local_name.get(spelling, set())
        if len(matches) == 1 and self.kind == "entity":
            notice(f"Taking {text!r} to mean {self[min(matches)]!r}.")
        return matches

    @cached_property
    def _by_spelling(self) -> dict[str, set[int]]:
        return self._index(lambda name: [normalized(name)], self.keys, self.labels or ())

    @cached_property
    def _by_local_name(self) -> dict[str, set[int]]:
        """Labels are titles, and have no namespace."""
        return self._index(lambda key: map(normalized, local_names(key)), self.keys)

    @cached_property
    def _by_ending(self) -> dict[str, set[int]]:
        """By each run of words that ends a name, so that "elon musk" suggests `concept_ceo_elon_musk`."""

        def endings(name: str) -> list[str]:
            words = _words(name[-_LONGEST_TYPED:])
            return ["".join(words[start:]) for start in range(len(words))]

        return self._index(endings, self.keys, self.labels or ())

    @staticmethod
    def _index(forms: Callable[[str], Iterable[str]], *columns: Sequence[str]) -> dict[str, set[int]]:
        """The ids by each form of their names that is not empty."""
        index = defaultdict(set)
        for names in columns:
            for i, name in enumerate(names):
                for form in filter(None, forms(name)):
                    index[form].add(i)
        return dict(index)

    def _closest(self, text: str) -> list[str]:
        forms = closest("".join(_words(text[:_LONGEST_TYPED])), self._by_ending, 10)
        # Of names that end alike, the shortest has least that was not typed.
        ids = (i for form in forms for i in sorted(self._by_ending[form], key=lambda i: (len(self[i]), i)))
        return [self[i] for i in list(dict.fromkeys(ids))[:5]] or list(self.shown[:5])
