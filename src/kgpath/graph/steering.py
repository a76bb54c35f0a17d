"""Which walks may count as evidence."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kgpath.graph.names import Names
from kgpath.support.errors import InputError

_STEPS = re.compile(r"\s*(?:->|\N{RIGHTWARDS ARROW}|,)\s*")

BACKWARDS = "^-1"
"""Follows the name of a relation that is walked from its tail to its head."""

_LONGEST = 6
"""The most steps of a path to follow. A round number, not tuned."""


class Steering(NamedTuple):
    """Nothing is restricted by default.

    Attributes:
        avoid: Relations that no walk uses.
        through: Entity types. Every entity between a walk's two ends has one of them.
        follow: Relation paths from head to tail, as edge types. Every walk is along one of them.
    """

    avoid: tuple[int, ...] = ()
    through: tuple[str, ...] = ()
    follow: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def named(
        cls, entities: Names, relations: Names, avoid: Sequence[str], through: Sequence[str], follow: Sequence[str]
    ) -> "Steering":
        """A path is written as `paths` prints it: `binds -> associatedWith^-1`."""
        avoided = sorted({relations.find_directed(name) >> 1 for name in avoid})
        paths = [_path(text, relations) for text in follow]
        if len(avoided) == len(relations):
            raise InputError("Every relation is avoided, so no walk is left. Avoid fewer.")
        for text, path in zip(follow, paths, strict=True):
            if both := [relations[step >> 1] for step in path if step >> 1 in avoided]:
                raise InputError(
                    f"The path {text!r} is to be followed, but {both[0]!r} is avoided. Drop one of the two."
                )
        for kind in through:
            entities.of_type(kind, "through")  # refuses a type that no entity has
        return cls(tuple(avoided), tuple(sorted(set(through))), tuple(sorted(set(paths))))

    @property
    def restricts(self) -> bool:
        return any(self)

    def renamed(self, old: Names, new: Names) -> "Steering":
        """The same for the relations of another graph. One that is avoided may be gone, but none that is followed."""
        avoid = new.directed_ids(old.keys[relation] for relation in self.avoid)
        follow = {tuple(new.find_directed(old.keys[step >> 1]) ^ (step & 1) for step in path) for path in self.follow}
        return Steering(tuple(np.unique(avoid[avoid >= 0] >> 1).tolist()), self.through, tuple(sorted(follow)))

    def followed(self, edge_type: int) -> list[tuple[int, ...]]:
        """The paths of `follow`, from the entity that a query of the edge type starts at."""
        return [tuple(step ^ 1 for step in path[::-1]) if edge_type & 1 else path for path in self.follow]

    def allows(self, path: Sequence[int], edge_type: int) -> bool:
        """Whether a query of the edge type may walk along the path."""
        if self.follow and tuple(path) not in self.followed(edge_type):
            return False
        return all(step >> 1 not in self.avoid for step in path)


UNSTEERED = Steering()


def _path(text: str, relations: Names) -> tuple[int, ...]:
    """The edge types of a path in words. A relation's name may itself hold a comma or an arrow."""
    if text in relations.ids or text in relations.inverses:
        steps = [text]
    elif " -> " in text:
        steps = text.split(" -> ")
    else:
        steps = _STEPS.split(text.strip())
    if not all(steps) or len(steps) > _LONGEST:
        raise InputError(f"Cannot read the path {text!r}. Write up to {_LONGEST} relations, as in 'a -> b{BACKWARDS}'.")
    steps = [step.strip() for step in steps]
    return tuple(relations.find_directed(step.removesuffix(BACKWARDS)) ^ step.endswith(BACKWARDS) for step in steps)
