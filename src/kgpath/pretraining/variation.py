"""Many graphs from one: a part of it, with its relations as another author might have chosen them.

Nine graphs are few enough to be learned by heart. The constants are wide guesses.
"""

import numpy as np

from kgpath.graph.spans import Spans
from kgpath.numerics.arrays import Ints, at_most, ranges
from kgpath.pretraining.corpus import renumbered

_MOST_NEIGHBOURS = (5, 15, 50, 200)
"""How many of an entity's edges a growing part follows. One of these is drawn."""


class RealGraph:
    """A graph from which parts are cut."""

    def __init__(self, facts: Ints) -> None:
        self.facts = facts
        self._entities = int(facts[:, ::2].max()) + 1
        self._relations = int(facts[:, 1].max()) + 1
        self._spans = Spans.of([facts], self._entities, 2 * self._relations)

    def part(self, size: int, rng: np.random.Generator) -> Ints:
        """About `size` facts among entities that lie near a few first ones, without some of the relations."""
        is_kept = rng.random(self._relations) < rng.choice([1, 1, 0.8, 0.5])
        is_kept[self.facts[rng.integers(len(self.facts)), 1]] = True
        facts = self.facts[is_kept[self.facts[:, 1]]]
        turn = self._order_of_growth(size, rng)
        joined = np.maximum(turn[facts[:, 0]], turn[facts[:, 2]])
        return renumbered(facts[np.argsort(joined, kind="stable")[:size]])

    def _order_of_growth(self, size: int, rng: np.random.Generator) -> Ints:
        """When each entity is reached, in a search by breadth that follows some edges of each, `[entities]`."""
        spans = self._spans
        edge_bounds = spans.start[spans.first].astype(np.int64)
        most = rng.choice(_MOST_NEIGHBOURS)
        turn = self._entities + rng.permutation(self._entities)
        frontier = np.unique(rng.integers(self._entities, size=rng.integers(1, 2 + size // 200)))
        reached = 0
        while len(frontier) and reached < size:
            turn[frontier] = reached + rng.permutation(len(frontier))
            reached += len(frontier)
            edges, owner = ranges(edge_bounds[frontier], edge_bounds[frontier + 1])
            degree = np.diff(edge_bounds)[frontier]
            neighbours = np.unique(spans.tail[edges[rng.random(len(edges)) * degree[owner] < most]])
            frontier = neighbours[turn[neighbours] >= self._entities].astype(np.int64)
        return turn


def reworded(facts: Ints, rng: np.random.Generator) -> Ints:
    """The graph after each of some changes to its relations, or after none."""
    for change, chance in ((_with_shortcuts, 0.25), (_with_copies, 0.3), (_split, 0.25), (_merged, 0.15)):
        if rng.random() < chance:
            facts = renumbered(change(facts, rng))
    return facts


def _some_relations(facts: Ints, rng: np.random.Generator) -> Ints:
    """For each fact, whether its relation is among a random share of all."""
    return (rng.random(facts[:, 1].max() + 1) < rng.uniform(0.1, 0.7))[facts[:, 1]]


def _with_copies(facts: Ints, rng: np.random.Generator) -> Ints:
    """Some relations get a twin or an inverse, which has a share of their facts."""
    relations = facts[:, 1].max() + 1
    is_copied = _some_relations(facts, rng) & (rng.random(len(facts)) < rng.uniform(0.1, 1, relations)[facts[:, 1]])
    copies = facts[is_copied]
    is_turned = (rng.random(relations) < 0.7)[copies[:, 1]]
    copies[is_turned] = copies[is_turned, ::-1]
    copies[:, 1] += relations
    is_moved = is_copied & (rng.random(len(facts)) < rng.uniform(0, 0.6))
    return np.concatenate([facts[~is_moved], copies])


def _with_shortcuts(facts: Ints, rng: np.random.Generator) -> Ints:
    """New relations that hold for a share of the two-step paths of some kind."""
    relations = facts[:, 1].max() + 1
    spans = Spans.of([facts], facts[:, ::2].max() + 1, 2 * relations)
    edges = spans.triples(np.arange(len(spans.tail)))
    tables = [facts]
    for number in range(rng.integers(1, 9)):
        _, first, middle = edges[rng.integers(len(edges))]
        second = spans.edge_type[rng.integers(spans.first[middle], spans.first[middle + 1])]
        steps = edges[edges[:, 1] == first]
        if spans.sizes(spans.find(steps[:, 2], second)).sum() > len(facts):
            continue
        ends, owner = spans.answers(steps[:, 2], second)
        paths = np.column_stack([steps[owner, 0], np.full_like(ends, relations + number), ends])
        paths = paths[(paths[:, 0] != ends) & (rng.random(len(ends)) < rng.uniform(0.2, 1))]
        tables.append(at_most(paths, len(facts) // 10, rng))
    return np.concatenate(tables)


def _split(facts: Ints, rng: np.random.Generator) -> Ints:
    """Some relations become several of unequal size, by their heads, by their tails, or fact by fact."""
    ways = rng.integers(2, 12)
    by_entity = rng.zipf(1.8, facts[:, ::2].max() + 1)
    options = np.stack([by_entity[facts[:, 0]], by_entity[facts[:, 2]], rng.zipf(1.8, len(facts))]) % ways
    option = rng.integers(len(options), size=facts[:, 1].max() + 1)[facts[:, 1]]
    piece = options[option, np.arange(len(facts))] * _some_relations(facts, rng)
    return np.column_stack([facts[:, 0], facts[:, 1] * ways + piece, facts[:, 2]])


def _merged(facts: Ints, rng: np.random.Generator) -> Ints:
    """Some relations go by the name of another."""
    relations = facts[:, 1].max() + 1
    other = rng.integers(relations, size=relations)[facts[:, 1]]
    return np.column_stack([facts[:, 0], np.where(_some_relations(facts, rng), other, facts[:, 1]), facts[:, 2]])
