"""Telling whether a graph is an earlier one, though it may have been edited since, and its ids have shifted."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.names import Names
from kgpath.io.left_out import ROLES
from kgpath.io.transfer import SAME_GRAPH
from kgpath.numerics.arrays import Ints, Mask, among
from kgpath.storage.pair_decisions import Of, Pair

Fact = tuple[str, str, str]
"""The keys of a head, a relation and a tail, as the data spells them."""

_SAMPLED_FACTS = 256
"""They tell the share of facts that another graph has too, with a standard error of at most 0.03."""


def continues(data: Dataset, earlier: Dataset) -> bool:
    """Whether `data` has most of the facts of the `earlier` data."""
    is_stored = _are_stored(data, earlier.facts, earlier.entities.keys, earlier.relations.keys)
    return bool(is_stored.sum() > SAME_GRAPH * len(is_stored))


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
        keys = [key for fact in sample for key in fact]
        is_stored = _are_stored(self._data, np.arange(len(keys)).reshape(-1, 3), keys, keys)
        is_left_out = np.array([fact in self._left_out for fact in sample], bool)
        return bool((is_stored | is_left_out).sum() > SAME_GRAPH * len(sample))

    def has_names(self, fact: Fact) -> bool:
        """Whether it has the fact's entities and its relation."""
        names_by_role = self._data.entities, self._data.relations, self._data.entities
        return all(
            _id_of(key, names) >= 0 or key in self._left_out_names
            for key, names in zip(fact, names_by_role, strict=True)
        )

    def has_pair(self, pair: Pair) -> bool:
        """Whether it has both of the pair's entities, or relations."""
        names = self._names(pair.of)
        return all(_id_of(key, names) >= 0 for key in (pair.first, pair.second))

    def name_of(self, key: str, of: Of) -> str:
        """The display name, or the key if it has none."""
        names = self._names(of)
        return names[names.ids[key]] if key in names.ids else key

    def _names(self, of: Of) -> Names:
        return self._data.entities if of == "entities" else self._data.relations

    @cached_property
    def _left_out(self) -> set[Fact]:
        table = self._data.left_out
        return set() if table is None else set(zip(*(table[role].to_pylist() for role in ROLES), strict=True))

    @cached_property
    def _left_out_names(self) -> set[str]:
        return {key for fact in self._left_out for key in fact}


def _are_stored(data: Dataset, facts: Ints, entity_keys: Iterable[str], relation_keys: Iterable[str]) -> Mask:
    """Which of another graph's `facts` `[N, 3]`, whose ids are positions among those keys, `data` has, `[N]`."""
    entities = np.array([_id_of(key, data.entities) for key in entity_keys], np.int64)
    relations = np.array([_id_of(key, data.relations) for key in relation_keys], np.int64)
    facts = np.column_stack([entities[facts[:, 0]], relations[facts[:, 1]], entities[facts[:, 2]]])
    of_those_heads = data.facts[np.isin(data.facts[:, 0], facts[:, 0])]
    return among(facts + 1, of_those_heads + 1)  # `among` takes no -1


def _id_of(key: str, names: Names) -> int:
    """-1 if there is none. A display name is no key."""
    found = names.ids.get(key, -1)
    return found if found >= 0 and names.keys[found] == key else -1
