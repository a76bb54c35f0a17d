"""Telling whether a graph is an earlier one, though it may have been edited or merged since."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.ledger import Fact
from kgpath.graph.names import Names
from kgpath.io.left_out import ROLES
from kgpath.io.transfer import SAME_GRAPH
from kgpath.numerics.arrays import Ints, Mask, among
from kgpath.storage.pair_decisions import Of, Pair

_SAMPLED_FACTS = 256
"""They tell the share of facts that another graph has too, with a standard error of at most 0.03."""


def continues(data: Dataset, earlier: Dataset) -> bool:
    """Whether `data` has most of the facts of the `earlier` data."""
    is_stored = ReviewedGraph(data).are_stored(earlier.facts, earlier.entities.keys, earlier.relations.keys)
    return bool(is_stored.sum() > SAME_GRAPH * len(is_stored))


class Keys:
    """Those of a graph's entities or of its relations, with the keys that were merged into them."""

    def __init__(self, names: Names, of: Of) -> None:
        self._names = names
        self._of = of
        self._merged = dict(zip(names.merged.keys, names.merged.directed_ids.tolist(), strict=True))

    def __contains__(self, key: str) -> bool:
        return self.directed_id(key) >= 0

    def directed_id(self, key: str) -> int:
        """As in `Names`, or -1 if there is none. A display name is no key."""
        if key in self._merged:
            return self._merged[key]
        found = self._names.ids.get(key, -1)
        return 2 * found if found >= 0 and self._names.keys[found] == key else -1

    def current(self, key: str) -> tuple[str, bool]:
        """The key that it was merged into, or else itself; and whether it is that one's inverse."""
        if key not in self._merged:
            return key, False
        return self._names.keys[self._merged[key] >> 1], bool(self._merged[key] & 1)

    def former(self, key: str) -> list[str]:
        """The keys that were merged into one."""
        return self._former.get(key, [])

    def name_of(self, key: str) -> str:
        """The display name that it has, or had before it was merged; or else the key."""
        if key in self._merged:
            return self._former_labels[key] or key
        return self._names[self._names.ids[key]] if key in self else key

    @property
    def merges(self) -> list[Pair]:
        """Each key that was merged away, after the one that was kept."""
        return [Pair(self._names.keys[kept], key, self._of, inverse) for key, _, kept, inverse in self._names.merged]

    @property
    def apart(self) -> list[Pair]:
        """The pairs that the graph's own merge files rejected."""
        return [
            Pair(self._names.keys[first], self._names.keys[second], self._of) for first, second in self._names.apart
        ]

    @cached_property
    def _former(self) -> dict[str, list[str]]:
        former = defaultdict(list)
        for pair in self.merges:
            former[pair.first].append(pair.second)
        return dict(former)

    @cached_property
    def _former_labels(self) -> dict[str, str]:
        return dict(zip(self._names.merged.keys, self._names.merged.labels, strict=True))


class ReviewedGraph:
    """All the facts that the user gave, those that were left out included.

    Attributes:
        keys: Those of its "entities" and of its "relations".
    """

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._entities = Keys(data.entities, "entities")
        self._relations = Keys(data.relations, "relations")
        self.keys: dict[Of, Keys] = {"entities": self._entities, "relations": self._relations}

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
        is_stored = self.are_stored(np.arange(len(keys)).reshape(-1, 3), keys, keys)
        is_left_out = np.array([self.current(fact) in self._left_out for fact in sample], bool)
        return bool((is_stored | is_left_out).sum() > SAME_GRAPH * len(sample))

    def are_stored(self, facts: Ints, entity_keys: Iterable[str], relation_keys: Iterable[str]) -> Mask:
        """Which of another graph's `facts` `[N, 3]`, whose ids are positions among those keys, it has, `[N]`."""
        entities = np.array([self._entities.directed_id(key) >> 1 for key in entity_keys], np.int64)
        directed = np.array([self._relations.directed_id(key) for key in relation_keys], np.int64)[facts[:, 1]]
        facts = np.column_stack([entities[facts[:, 0]], directed >> 1, entities[facts[:, 2]]])
        facts = np.where(directed[:, None] & 1, facts[:, ::-1], facts)
        of_those_heads = self._data.facts[np.isin(self._data.facts[:, 0], facts[:, 0])]
        return among(facts + 1, of_those_heads + 1)  # `among` takes no -1

    def has_names(self, fact: Fact) -> bool:
        """Whether it has the fact's entities and its relation. One between two names of an entity says nothing."""
        head, _, tail = self.current(fact)
        keys_by_role = self._entities, self._relations, self._entities
        are_known = all(
            key in keys or key in self._left_out_names for key, keys in zip(fact, keys_by_role, strict=True)
        )
        return are_known and (head != tail or fact[0] == fact[2])

    def has_pair(self, pair: Pair) -> bool:
        """Whether it has both of the pair's entities, or relations."""
        return pair.first in self.keys[pair.of] and pair.second in self.keys[pair.of]

    def current(self, fact: Fact) -> Fact:
        """The fact as this graph spells it, now that some names are merged."""
        head, _ = self._entities.current(fact[0])
        relation, is_inverse = self._relations.current(fact[1])
        tail, _ = self._entities.current(fact[2])
        return (tail, relation, head) if is_inverse else (head, relation, tail)

    def current_pair(self, pair: Pair) -> Pair:
        """The same for a pair. Its two keys are equal if it is merged."""
        first, is_first_inverse = self.keys[pair.of].current(pair.first)
        second, is_second_inverse = self.keys[pair.of].current(pair.second)
        return Pair(first, second, pair.of, pair.inverse ^ is_first_inverse ^ is_second_inverse)

    @cached_property
    def _left_out(self) -> set[Fact]:
        table = self._data.left_out
        return set() if table is None else set(zip(*(table[role].to_pylist() for role in ROLES), strict=True))

    @cached_property
    def _left_out_names(self) -> set[str]:
        return {key for fact in self._left_out for key in fact}
