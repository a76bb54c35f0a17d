"""Other ways to write a name, as people and extractors come to them."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from kgpath.matching.words import SHORT_WORD, Words, acronyms, is_mark

Choice = TypeVar("Choice")

_FURTHER_WORD = 0.4
"""The chance that a shortening drops one more word. A round number."""

_MOST_WORDS = 8
"""Of a longer name, only that many words are varied and looked up."""


def short_forms(words: Words) -> set[Words]:
    """The name itself, and all that is left of it when words go from its ends or from its middle."""
    words = words[:_MOST_WORDS]
    cuts = [(start, stop) for stop in range(len(words) + 1) for start in range(stop)]
    forms = {words[start:stop] for start, stop in cuts}
    forms |= {words[:start] + words[stop:] for start, stop in cuts}
    if len(words) > 1:
        forms |= {(acronym,) for acronym in acronyms(words)}
        forms |= {(words[0][0], *words[1:]), (words[0][0], words[-1])}
    return forms - {()}


class Variants:
    """Draws variants of names. Kinds are weighed apart, so their shares only decide how well each is learned."""

    def __init__(self, names: Sequence[Words], rng: np.random.Generator) -> None:
        self._names = names
        self._uses = Counter(word for name in names for word in set(name))
        self._rng = rng
        rare = [self._same, self._reordered, self._abbreviated, self._acronym, self._inflected, self._twice_misspelled]
        self._kinds = rare + 2 * [self._misspelled, self._renamed] + 6 * [self._shortened]

    def of(self, name: Words) -> Words:
        """A variant, or () if the name does not allow the kind that was drawn."""
        kind = self._any(self._kinds) if name else self._renamed
        return kind(name)

    def _same(self, name: Words) -> Words:
        return name

    def _renamed(self, name: Words) -> Words:
        return self._any(self._names)

    def _reordered(self, name: Words) -> Words:
        return (name[-1], *name[:-1]) if len(name) > 1 else ()

    def _acronym(self, name: Words) -> Words:
        return (self._any(sorted(acronyms(name))),) if len(name) > 2 else ()

    def _abbreviated(self, name: Words) -> Words:
        if len(name) == 1:
            return ()
        if self._rng.random() < 0.5:
            return (name[0][0], *name[1:])
        return self._with_word_changed(name, lambda word: word[: self._rng.integers(1, SHORT_WORD + 1)])

    def _shortened(self, name: Words) -> Words:
        """People shorten a name to what still tells it from others."""
        dropped = min(self._rng.geometric(1 - _FURTHER_WORD), len(name) - 1)
        if not dropped:
            return ()
        start = self._rng.integers(len(name) - dropped + 1)
        kept = name[:start] + name[start + dropped :]
        namesakes = min(self._uses[word] for word in kept)
        is_telling = self._rng.random() * namesakes < 1
        return kept if is_telling and not any(map(is_mark, name[start : start + dropped])) else ()

    def _misspelled(self, name: Words) -> Words:
        return self._with_word_changed(name, self._with_typo)

    def _twice_misspelled(self, name: Words) -> Words:
        return self._misspelled(self._misspelled(name))

    def _inflected(self, name: Words) -> Words:
        return self._with_word_changed(name, self._with_other_ending)

    def _with_word_changed(self, name: Words, change: Callable[[str], str]) -> Words:
        """A longer word is the likelier one."""
        letters = [at for at, word in enumerate(name) if len(word) > SHORT_WORD and not is_mark(word) for _ in word]
        if not letters:
            return ()
        at = self._any(letters)
        return (*name[:at], change(name[at]), *name[at + 1 :])

    def _with_typo(self, word: str) -> str:
        at = self._rng.integers(len(word) - 1)
        before = word[:at]
        letter = self._any(word)
        left_out = before + word[at + 1 :]
        added = before + letter + word[at:]
        replaced = before + letter + word[at + 1 :]
        swapped = before + word[at + 1] + word[at] + word[at + 2 :]
        return self._any([left_out, added, replaced, swapped])

    def _with_other_ending(self, word: str) -> str:
        ending = "".join(self._any(word) for _ in range(self._rng.integers(1, SHORT_WORD + 1)))
        return word[: len(word) - self._rng.integers(SHORT_WORD)] + ending

    def _any(self, choices: Sequence[Choice]) -> Choice:
        return choices[int(self._rng.integers(len(choices)))]
