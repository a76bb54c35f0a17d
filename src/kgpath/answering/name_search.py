"""Finding entities by what someone types in a hurry."""

import re
from functools import cached_property

from kgpath.graph.names import Names, without_accents

_AS_TYPED = str.maketrans("łøđı\N{RIGHT SINGLE QUOTATION MARK}", "lodi'")
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")
_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"[^\W_]+")


class NameSearch:
    """Searches names, ids and former names, whatever their case and accents."""

    def __init__(self, entities: Names) -> None:
        self._entities = entities

    def find(self, typed: str) -> list[int]:
        """The ids of all entities that hold every typed word. A typed number must begin one of theirs.

        The very name comes first, then those with the words whole, those that begin so, and the shortest.
        """
        text = _plain(typed.strip())
        words = set(_WORD.findall(text))
        searched = self._searched
        found = list(range(len(searched))) if text else []
        for word in text.split():
            found = [at for at in found if word in searched[at]]
        for number in _NUMBER.findall(text):
            begins_a_number = re.compile(rf"(?<!\d){number}").search
            found = [at for at in found if begins_a_number(searched[at])]

        def rank(at: int) -> tuple[bool, bool, bool, bool, int]:
            name = self._entities[at]
            is_whole = words <= set(_WORD.findall(searched[at]))
            is_same = text in searched[at].split("\n")
            return name != typed.strip(), not is_same, not is_whole, not searched[at].startswith(text), len(name)

        return sorted(found, key=rank)

    def has_numbers(self, entity: int, typed: str) -> bool:
        """Whether each typed number is one of the entity's. "Badge 5" may be on its way to 50, but does not mean it."""
        return set(_NUMBER.findall(_plain(typed))) <= set(_NUMBER.findall(self._searched[entity]))

    @cached_property
    def _searched(self) -> list[str]:
        """For each entity, a line for each of its names."""
        pairs = zip(self._entities.shown, self._entities.keys, strict=True)
        searched = [_plain(name if name == key else f"{name}\n{key}") for name, key in pairs]
        for key, label, at, _ in self._entities.merged:
            searched[at] += _plain(f"\n{label}\n{key}")
        return searched


def _plain(text: str) -> str:
    """In lower case, without accents, and without a number's leading zeros."""
    return _LEADING_ZEROS.sub("", without_accents(text.casefold()).translate(_AS_TYPED))
