"""Which entities a text names."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import scipy

# None of these was tuned. The scores of stored runs depend on them.
LONGEST_NAME = 5  # in words
MOST_NAMESAKES = 50  # a name that more entities share names none
WORDS_READ = 100  # of each text
_HALVING = 4  # a name counts half after this many words, since a description says first what its subject is

_NAME_ENDS = re.compile(r"[:,(]")
_CODE = re.compile(r"\S*[\d/]\S*")

Words = tuple[str, ...]


def mentions(names: Sequence[str], texts: Sequence[str]) -> "scipy.sparse.csr_array":
    """How early each text names each entity, from 1 down toward 0, `[texts, entities]`.

    An entity goes by its display name. If that is a code, it goes by the words before its text's first colon or comma.
    """
    called: dict[Words, list[int]] = defaultdict(list)
    descriptions = []
    for entity, (shown, text) in enumerate(zip(names, texts, strict=True)):
        name, description = name_and_description(shown, text)
        descriptions.append(description)
        if 0 < len(name) <= LONGEST_NAME:
            called[name].append(entity)
    longest_from = {name[0]: len(name) for name in sorted(called, key=len)}
    rows: list[int] = []
    columns: list[int] = []
    places: list[int] = []
    for entity, description in enumerate(descriptions):
        first_places = _first_places(_words(description)[:WORDS_READ], called, longest_from)
        first_places.pop(entity, None)
        rows += [entity] * len(first_places)
        columns += first_places.keys()
        places += first_places.values()
    earliness = 1 / (1 + np.array(places, np.float32) / _HALVING)
    return scipy.sparse.csr_array((earliness, (rows, columns)), shape=(len(texts), len(texts)))


def name_and_description(shown: str, text: str) -> tuple[Words, str]:
    """What an entity is called, and its text without an opening that only repeats that."""
    opening, *rest = _NAME_ENDS.split(text, maxsplit=1)
    name = _words(opening if _CODE.fullmatch(shown) else _NAME_ENDS.split(shown)[0])
    if rest and _words(opening) == name:
        return name, rest[0]
    return name, text


def _first_places(words: Words, called: dict[Words, list[int]], longest_from: dict[str, int]) -> dict[int, int]:
    """The position at which `words` first name each entity. `longest_from` has the longest name by its first word."""
    places: dict[int, int] = {}
    for start, word in enumerate(words):
        for length in range(1, longest_from.get(word, 0) + 1):
            namesakes = called.get(words[start : start + length], ())
            if len(namesakes) <= MOST_NAMESAKES:
                for entity in namesakes:
                    places.setdefault(entity, start)
    return places


def _words(text: str) -> Words:
    """Without case, and without the s of an English plural."""
    spaced = re.sub(r"[\W_]+", " ", text.casefold())
    return tuple(singular(spaced).split())


def singular(text: str) -> str:
    """Without the s of any English plural."""
    return re.sub(r"(?<=\w{3})s\b", "", text)
