"""The ways to spell a fact in a graph that has merged some names."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product

from kgpath.graph.dataset import Dataset
from kgpath.graph.ledger import Fact
from kgpath.graph.names import Names


def spelled(facts: Iterable[tuple], data: Dataset) -> list[Fact]:
    """Rows that begin with a `Fact`, by the keys that the data has kept of those that it has merged."""
    entities = data.entities.kept_keys
    relations = data.relations.kept_keys
    found = []
    for head, relation, tail, *_ in facts:
        ends = [entities[key][0] if key in entities else key for key in (head, tail)]
        kept, is_inverse = relations.get(relation, (relation, False))
        found.append((ends[1], kept, ends[0]) if is_inverse else (ends[0], kept, ends[1]))
    return found


def spellings(facts: Iterable[tuple], data: Dataset) -> list[list[Fact]]:
    """For each such row, all the facts that the data has made one with it. The `spelled` one comes first."""
    entities = _merged_into(data.entities)
    relations = _merged_into(data.relations)
    found = []
    for head, relation, tail in spelled(facts, data):
        heads, tails = ([key for key, _ in entities.get(end, [(end, False)])] for end in (head, tail))
        ways = product(heads, relations.get(relation, [(relation, False)]), tails)
        found.append([(end, key, start) if is_inverse else (start, key, end) for start, (key, is_inverse), end in ways])
    return found


def _merged_into(names: Names) -> dict[str, list[tuple[str, bool]]]:
    """For each key that has others, itself and those, each with whether it is the inverse."""
    others = defaultdict(list)
    for key, (kept, is_inverse) in names.kept_keys.items():
        others[kept].append((key, is_inverse))
    return {kept: [(kept, False), *keys] for kept, keys in others.items()}
