"""Decisions on pairs of duplicates, and the chains in which they contradict each other."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import scipy

from kgpath.support.errors import InputError

Verdict = Literal["accepted", "rejected"]
Of = Literal["entities", "relations"]

_NAMES_IN_A_CHAIN = 8
"""In a message."""


class Pair(NamedTuple):
    """Two keys, of which `first` is the one to keep. With `inverse`, one relation is the other turned round."""

    first: str
    second: str
    of: Of = "entities"
    inverse: bool = False

    @property
    def identity(self) -> tuple[Of, frozenset[str]]:
        """A pair has one verdict, in whatever order or direction it is given."""
        return self.of, frozenset((self.first, self.second))


class PairDecision(NamedTuple):
    """Accepted means that the two are one. The time is UTC."""

    first: str
    second: str
    of: Of
    inverse: bool
    verdict: Verdict
    time: str

    @property
    def pair(self) -> Pair:
        return Pair(self.first, self.second, self.of, self.inverse)


def check_chains(pair: Pair, verdict: Verdict, standing: Iterable[PairDecision], name_of: Callable[[str], str]) -> None:
    """Refuse a verdict with which the `standing` ones could not be merged.

    Args:
        name_of: Gives what a message calls a key.
    """
    others = [other for other in standing if other.of == pair.of and other.pair.identity != pair.identity]
    accepted = [other.pair for other in others if other.verdict == "accepted"]
    from_first = _chains(pair.first, accepted)
    if pair.second in from_first:
        chain = from_first[pair.second]
        if verdict == "rejected":
            raise InputError(
                f"Accepted pairs make them one: {_text(chain.keys, name_of)}. Take one of those back first."
            )
        if chain.is_inverse != pair.inverse:
            way = "inverses" if chain.is_inverse else "point the same way"
            raise InputError(f"Accepted pairs make them {way}: {_text(chain.keys, name_of)}. Take one back first.")
        return
    if verdict == "rejected":
        return
    from_second = _chains(pair.second, accepted)
    rejected = [(other.first, other.second) for other in others if other.verdict == "rejected"]
    for start, end in [*rejected, *(keys[::-1] for keys in rejected)]:
        if start in from_first and end in from_second:
            keys = [*from_first[start].keys[::-1], *from_second[end].keys]
            raise InputError(
                f"That would join {name_of(start)!r} and {name_of(end)!r}, which were found to be different: "
                f"{_text(keys, name_of)}. Take back that decision, or another on the way."
            )


def beyond(pairs: Sequence[Pair], joined: Sequence[tuple[str, str]]) -> list[Pair]:
    """Those of the pairs that join more than the `joined` keys and the pairs before them do."""
    groups = scipy.cluster.hierarchy.DisjointSet(key for keys in (*pairs, *joined) for key in keys[:2])
    for first, second in joined:
        groups.merge(first, second)
    return [pair for pair in pairs if groups.merge(pair.first, pair.second)]


def joined_with(key: str, accepted: Sequence[Pair]) -> dict[str, bool]:
    """For each key that the pairs make one with it, itself included, whether that is its inverse."""
    return {other: chain.is_inverse for other, chain in _chains(key, accepted).items()}


class _Chain(NamedTuple):
    """Keys that accepted pairs join, and whether the last is the inverse of the first."""

    keys: tuple[str, ...]
    is_inverse: bool


def _chains(start: str, accepted: Sequence[Pair]) -> dict[str, _Chain]:
    """The shortest chain to each key that is one with `start`, which is among them."""
    steps: dict[str, list[tuple[str, bool]]] = {}
    for pair in accepted:
        steps.setdefault(pair.first, []).append((pair.second, pair.inverse))
        steps.setdefault(pair.second, []).append((pair.first, pair.inverse))
    chains = {start: _Chain((start,), False)}
    queue = [start]
    for key in queue:
        for neighbour, inverse in steps.get(key, ()):
            if neighbour not in chains:
                chains[neighbour] = _Chain((*chains[key].keys, neighbour), chains[key].is_inverse != inverse)
                queue.append(neighbour)
    return chains


def _text(keys: Sequence[str], name_of: Callable[[str], str]) -> str:
    names = [repr(name_of(key)) for key in keys]
    if len(names) > _NAMES_IN_A_CHAIN:
        names[_NAMES_IN_A_CHAIN - 2 : -1] = ["..."]
    return " = ".join(names)
