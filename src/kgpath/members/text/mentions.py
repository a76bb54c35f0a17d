"""Which entities a text names."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

_LONGEST_NAME, _MOST_NAMESAKES, _WORDS_READ = 5, 50, 100
_HALVING = 4
"""A name counts half after this many words, since a description says first what its subject is."""

_NAME_ENDS, _CODE = re.compile(r"[:,(]"), re.compile(r"\S*[\d/]\S*")


def mentions(names: Sequence[str], texts: Sequence[str]) -> csr_array:
    """How early each text names each entity, from 1 down toward 0, `[texts, entities]`.

    An entity goes by its display name. If that is a code, it goes by the words before its text's first colon or comma.
    """
    parts = [_NAME_ENDS.split(text, maxsplit=1) for text in texts]
    openings = [_words(own[0]) for own in parts]
    called, own_names = defaultdict(list), []
    for entity, (name, opening) in enumerate(zip(names, openings, strict=True)):
        own_names.append(opening if _CODE.fullmatch(name) else _words(_NAME_ENDS.split(name)[0]))
        called[own_names[-1]].append(entity)
    named = {words: own for words, own in called.items() if 0 < len(words) <= _LONGEST_NAME}
    longest = {words[0]: len(words) for words in sorted(named, key=len)}
    rows, columns, places = list[int](), list[int](), list[int]()
    for entity, (own, opening) in enumerate(zip(parts, openings, strict=True)):
        words = (_words("".join(own[1:])) if opening == own_names[entity] and own[1:] else _words(texts[entity]))[
            :_WORDS_READ
        ]
        found: dict[int, int] = {}
        for start, first in enumerate(words):
            for stop in range(start + 1, start + longest.get(first, 0) + 1):
                if len(bearers := named.get(words[start:stop], ())) <= _MOST_NAMESAKES:
                    found = dict.fromkeys(bearers, start) | found if bearers else found
        found.pop(entity, None)
        rows += [entity] * len(found)
        columns += found
        places += found.values()
    earliness = 1 / (1 + np.array(places, np.float32) / _HALVING)
    return csr_array((earliness, (rows, columns)), shape=(len(texts), len(texts)))


def _words(text: str) -> tuple[str, ...]:
    """Without case, and without the s of an English plural."""
    return tuple(re.sub(r"(?<=\w{3})s\b", "", re.sub(r"[\W_]+", " ", text.casefold())).split())
