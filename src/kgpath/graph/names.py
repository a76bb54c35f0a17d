"""The names of entities or relations, and how typed text finds one."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from kgpath.graph.attributes import NO_ATTRIBUTES, Attributes
from kgpath.graph.merged_names import NONE_MERGED, MergedNames
from kgpath.graph.spelling import local_names, normalized
from kgpath.numerics.arrays import Ints, Mask, no_rows
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, closest, quoted
from kgpath.support.formulas import unguarded
from kgpath.support.messages import notice

_LONGEST_TYPED = 1000
"""Longer text is matched only as it is, since normalizing Unicode can take quadratic time. No one types as much."""

End = TypeVar("End")


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def _words(text: str) -> list[str]:
    """The text's words without case, accents or punctuation. That is enough to suggest a name, but not to take it."""
    return re.findall(r"[^\W_]+", without_accents(text).casefold())


@dataclass(frozen=True)
class Names:
    """Names by id. A *directed id* is twice an id, plus 1 for a name that means the relation's inverse.

    Attributes:
        kind: "entity" or "relation", for messages.
        keys: The distinct identifiers that the data uses.
        labels: Display names, "" where there is none.
        types: Type names, joined by "|" where there are several and "" where there is none.
        trained_as: In a graph that a run is applied to, each name's id in the run's own graph, or -1.
        attributes: What else is known of the entities.
        merged: The names that were merged into these.
        apart: The pairs of ids that the user said are not one, `[N, 2]`.
    """

    kind: str
    keys: Sequence[str]
    labels: Sequence[str] | None = None
    types: Sequence[str] | None = None
    trained_as: Ints | None = field(default=None, compare=False)
    attributes: Attributes = field(default=NO_ATTRIBUTES, compare=False)
    merged: MergedNames = field(default=NONE_MERGED, compare=False)
    apart: Ints = field(default_factory=lambda: no_rows(2), compare=False)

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
        if self.merged:
            vacated = {self.keys[i] for i in self.vacated}
            former = {(name, i) for key, label, i, _ in self.merged if key not in vacated for name in (key, label)}
            uses.update(name for name, i in former if name != self.labels[i])
        return [
            key if label in ("", key) else label if uses[label] == 1 else f"{label} ({key})"
            for key, label in zip(self.keys, self.labels, strict=True)
        ]

    @cached_property
    def ids(self) -> Mapping[str, int]:
        """The id of every key, shown name and alias, other than the `inverses`."""
        ids = {name: i for names in (self.shown, self.keys) for i, name in enumerate(names)}
        ids.update(self.aliases)
        for name in self.inverses:
            del ids[name]
        return ids

    @cached_property
    def aliases(self) -> Mapping[str, int]:
        """The id of each key that was merged away, of its display name if that is unique, and of how it was shown."""
        return {name: directed >> 1 for name, directed in self._directed_aliases.items()}

    @cached_property
    def inverses(self) -> frozenset[str]:
        """The `aliases` that mean their relation the other way round."""
        if not self.merged.is_inverse.any():
            return frozenset()
        return frozenset(name for name, directed in self._directed_aliases.items() if directed & 1)

    @cached_property
    def _directed_aliases(self) -> dict[str, int]:
        return self.merged.aliases(self.keys, self.labels)

    @cached_property
    def vacated(self) -> dict[int, int]:
        """The directed id that each of some ids was merged into. A run's relations keep their ids, without facts."""
        if self.kind != "relation" or not self.merged:
            return {}
        return {i: self._directed_aliases[key] for i, key in enumerate(self.keys) if key in self._directed_aliases}

    @cached_property
    def kept_keys(self) -> dict[str, tuple[str, bool]]:
        """For each key that was merged away, the one that was kept, and whether it is that one's inverse."""
        return {key: (self.keys[i], is_inverse) for key, _, i, is_inverse in self.merged}

    def directed_ids(self, keys: Iterable[str]) -> Ints:
        """That of each key, which may have been merged away, or -1 for an unknown one. A display name is no key."""
        by_key = dict(zip(self.keys, range(0, 2 * len(self), 2), strict=True))
        by_key.update(zip(self.merged.keys, self.merged.directed_ids.tolist(), strict=True))
        return np.array([by_key.get(key, -1) for key in keys], np.int64)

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
        names = Names(self.kind, [self.keys[i] for i in ids], labels, types, attributes=attributes)
        if not self.merged and not len(self.apart):
            return names
        new_ids = np.full(len(self), -1)
        new_ids[np.array(ids, np.int64)] = np.arange(len(ids))
        apart = new_ids[self.apart]
        return replace(names, merged=self.merged.renumbered(new_ids), apart=apart[(apart >= 0).all(1)])

    def extended(self, keys: Sequence[str]) -> "Names":
        """With further names, of which nothing is known, and which no run was trained on."""
        blanks = [""] * len(keys)
        labels = self.labels and [*self.labels, *blanks]
        types = self.types and [*self.types, *blanks]
        ids = np.append(np.arange(len(self)), np.full(len(keys), -1))
        before = ids if self.trained_as is None else np.append(self.trained_as, ids[len(self) :])
        attributes = self.attributes.take(ids)
        return Names(self.kind, [*self.keys, *keys], labels, types, before, attributes, self.merged, self.apart)

    def find(self, text: str) -> int:
        """The id that `text` names exactly, or else the only one that it names but for case, spacing or a namespace."""
        directed = self.find_directed(text)
        if directed & 1:
            kept = quoted([self[directed >> 1]])
            raise InputError(
                f"{quoted([str(text)])} was merged into {kept} as its inverse. Give {kept}, and exchange head and tail."
            )
        return directed >> 1

    def find_directed(self, text: str) -> int:
        """The directed id of what `find` looks for, which may then be an inverse."""
        text = str(text)
        matches = self.matches(text)
        if len(matches) > 1:
            listed = quoted(sorted(self[directed >> 1] for directed in matches)[:8])
            raise InputError(f"The {self.kind} {quoted([text])} is ambiguous. Give one in full, such as {listed}.")
        if not matches:
            raise InputError(f"Unknown {self.kind} {quoted([text])}. The closest are {quoted(self._closest(text))}.")
        [directed] = matches
        if self.kind == "entity" and self._exact(text) < 0:
            notice(f"Taking {text!r} to mean {self[directed >> 1]!r}.")
        return directed

    def oriented(self, relation: str | None, head: End, tail: End) -> tuple[str | None, End, End]:
        """A question as the graph would put it: one about a merged inverse is about its relation, turned round."""
        matches = self.matches(str(relation)) if relation is not None and self.inverses else ()
        if len(matches) != 1 or not min(matches) & 1:
            return relation, head, tail
        return self.keys[min(matches) >> 1], tail, head

    def matches(self, text: str) -> set[int]:
        """The directed ids of the name that `text` is, or else of those that it spells in another way."""
        exact = self._exact(text)
        if exact >= 0:
            return {exact}
        if len(text) > _LONGEST_TYPED:
            return set()
        spelling = normalized(text)
        return self._by_spelling.get(spelling) or self._by_local_name.get(spelling, set())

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

    def _exact(self, text: str) -> int:
        """The directed id of a name, or -1. An export may have put an apostrophe before it, for spreadsheets."""
        spellings = [text]
        if text not in self.ids and len(text) <= _LONGEST_TYPED:
            spellings += [unicodedata.normalize("NFC", text.strip()), unguarded(text)]
        for name in spellings:
            if name in self.ids:
                return 2 * self.ids[name]
            if name in self.inverses:
                return 2 * self.aliases[name] + 1
        return -1

    @cached_property
    def _by_spelling(self) -> dict[str, set[int]]:
        return self._index(lambda name: [normalized(name)])

    @cached_property
    def _by_local_name(self) -> dict[str, set[int]]:
        """Labels are titles, and have no namespace."""
        return self._index(lambda key: map(normalized, local_names(key)), with_labels=False)

    @cached_property
    def _by_ending(self) -> dict[str, set[int]]:
        """By each run of words that ends a name, so that "elon musk" suggests `concept_ceo_elon_musk`."""

        def endings(name: str) -> list[str]:
            words = _words(name[-_LONGEST_TYPED:])
            return ["".join(words[start:]) for start in range(len(words))]

        return self._index(endings)

    def _index(self, forms: Callable[[str], Iterable[str]], with_labels: bool = True) -> dict[str, set[int]]:
        """The directed ids by each form of their names, past or present, that is not empty."""
        own = [self.vacated.get(i, 2 * i) for i in range(len(self))]
        merged = self.merged.directed_ids.tolist()
        columns = [(self.keys, own), (self.merged.keys, merged)]
        if with_labels and self.labels:
            columns += [(self.labels, own), (self.merged.labels, merged)]
        index = defaultdict(set)
        for names, ids in columns:
            for name, directed in zip(names, ids, strict=True):
                for form in filter(None, forms(name)):
                    index[form].add(directed)
        return dict(index)

    def _closest(self, text: str) -> list[str]:
        ids = []
        for form in closest("".join(_words(text[:_LONGEST_TYPED])), self._by_ending, 10):
            # Of names that end alike, the shortest has least that was not typed.
            ids += sorted((directed >> 1 for directed in self._by_ending[form]), key=lambda i: (len(self[i]), i))
        return [self[i] for i in list(dict.fromkeys(ids))[:5]] or list(self.shown[:5])
