"""Telling whether a graph is the one that some decisions were made on, though it may have been edited since."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.names import Names
from kgpath.io.left_out import ROLES
from kgpath.io.transfer import SAME_GRAPH
from kgpath.numerics.arrays import among

Fact = tuple[str, str, str]
"""The ids of a head, a relation and a tail, as the data spells them."""

_SAMPLED_FACTS = 256
"""They tell the share of facts that another graph has too, with a standard error of at most 0.03."""


class ReviewedGraph:
    """All the facts that the user gave, those that were left out included."""

    def __init__(self, data: Dataset) -> None:
        self._data = data

    @cached_property
    def sample(self) -> list[Fact]:
        """Some of its facts, by which it is known again."""
        facts = self._data.facts
        entities = self._data.entities.keys
        relations = self._data.relations.keys
        rows = np.random.default_rng(0).choice(len(facts), min(len(facts), _SAMPLED_FACTS), replace=False)
        return sorted((entities[head], relations[relation], entities[tail]) for head, relation, tail in facts[rows])

    def continues(self, sample: Sequence[Fact]) -> bool:
        """Whether it has most of the facts of the graph that gave `sample`."""
        ids = np.array([self._ids(fact) for fact in sample], np.int64).reshape(-1, 3)
        facts = self._data.facts
        is_stored = among(ids + 1, facts[np.isin(facts[:, 0], ids[:, 0])] + 1)
        is_left_out = np.array([fact in self._left_out for fact in sample], bool)
        return bool((is_stored | is_left_out).sum() > SAME_GRAPH * len(sample))

    def has_names(self, fact: Fact) -> bool:
        """Whether it has the fact's entities and its relation."""
        return all(found >= 0 or key in self._left_out_names for key, found in zip(fact, self._ids(fact), strict=True))

    def _ids(self, fact: Fact) -> list[int]:
        names = self._data.entities, self._data.relations, self._data.entities
        return list(map(_id_of, fact, names))

    @cached_property
    def _left_out(self) -> set[Fact]:
        table = self._data.left_out
        return set() if table is None else set(zip(*(table[role].to_pylist() for role in ROLES), strict=True))

    @cached_property
    def _left_out_names(self) -> set[str]:
        return {key for fact in self._left_out for key in fact}


def _id_of(key: str, names: Names) -> int:
    """-1 if there is none. A display name is no key."""
    found = names.ids.get(key, -1)
    return found if found >= 0 and names.keys[found] == key else -1
