"""Small, dense ontologies: a tree of classes, and relations that whole subtrees inherit."""

import numpy as np
from numpy.random import Generator

from kgpath.numerics.arrays import Ints, Mask
from kgpath.pretraining.generated import relations as rel


def ontology(rng: Generator, is_whole: bool = False) -> Ints:
    """Return the facts of one ontology of 80 to 220 classes."""
    taxonomy = Taxonomy(rng, rel.log_uniform(rng, 80, 220))
    size = rel.log_uniform(rng, 1_500, 10_000)
    shares = rel.zipf(rel.log_uniform(rng, 9, 60), rng.uniform(0.7, 1.6))
    completeness = rng.choice([1, rng.uniform(0.9, 1), rng.uniform(0.6, 1)])
    inverses = rng.choice([0, 0, 0.3])
    relations = [taxonomy.is_a(transitive=rng.random() < 0.6)]
    for share in shares:
        relation = taxonomy.inherited(share * size)
        if rng.random() < 0.08:
            relation = rel.both_ways(relation)
        elif rng.random() < inverses:
            relations.append(rel.inverse(relation))
        relations.append(relation)
    stored = [rel.sample(rng, relation, 1 if is_whole else completeness) for relation in relations]
    return rel.numbered(rng, [rel.either_way(rng, relation) for relation in stored])


class Taxonomy:
    """A random tree of classes whose root is 0. A block is all pairs from one subtree to another."""

    def __init__(self, rng: Generator, count: int) -> None:
        self.rng = rng
        self.classes = np.arange(count)
        branching = rng.uniform(1, 3)
        earlier = self.classes * rng.random(count) ** rng.uniform(0.6, 1.6)
        self.parent = (earlier / branching).astype(np.int64)
        self.below = np.eye(count, dtype=bool)  # below[a, b]: b is in the subtree of a
        for child in range(count - 1, 0, -1):
            self.below[self.parent[child]] |= self.below[child]
        self.sizes = self.below.sum(axis=1)
        self.reuse = rng.uniform(0.2, 0.7)
        self.blocks: list[tuple[int, int]] = []

    def is_a(self, transitive: bool) -> Ints:
        """Return the relation from each class to its parent, or to all its ancestors."""
        if transitive:
            return rel.union(np.argwhere(self.below.T))
        return rel.union(rel.pairs(self.classes, self.parent))

    def inherited(self, budget: float) -> Ints:
        """Return a relation of about `budget` facts that is made of one to six blocks."""
        holds = np.zeros_like(self.below)
        parts = int(self.rng.integers(1, 7))
        area = max(2, budget / parts)
        head = None
        for _ in range(parts):
            if self.blocks and self.rng.random() < self.reuse:
                head, tail = self._earlier_block(area)
            else:
                head, tail = self._new_block(area, head)
            self.blocks.append((head, tail))
            holds[np.ix_(self.below[head], self.below[tail])] = True
        if self.rng.random() < 0.25:  # a subclass that does not inherit
            head, tail = self.blocks[-1]
            exception = self._subtree(self.sizes[head] / 5, self.below[head])
            if exception != head:
                holds[np.ix_(self.below[exception], self.below[tail])] = False
        return rel.union(np.argwhere(holds))

    def _earlier_block(self, area: float) -> tuple[int, int]:
        """Return the two roots of an earlier block, or of a part of it if it has far more than `area` pairs."""
        head, tail = self.blocks[self.rng.integers(len(self.blocks))]
        if self.sizes[head] * self.sizes[tail] > 3 * area:
            heads = max(np.sqrt(area), area / self.sizes[tail])
            head = self._subtree(heads, self.below[head])
            tail = self._subtree(area / self.sizes[head], self.below[tail])
        return head, tail

    def _new_block(self, area: float, head: int | None) -> tuple[int, int]:
        """Return the two roots of a block of about `area` pairs. Half of the time it keeps the given `head`."""
        if head is None or self.rng.random() < 0.5:
            head = self._subtree(np.sqrt(area) * self.rng.lognormal(0, 0.6), self.below[0])
        if self.rng.random() < 0.2 and self.sizes[head] ** 2 < 3 * area:
            return head, head
        return head, self._subtree(area / self.sizes[head], self.below[0])

    def _subtree(self, size: float, among: Mask) -> int:
        """Return one of the classes `among` whose subtree has about `size` classes."""
        misfit = 4 * np.log(self.sizes / size) ** 2
        scores = self.rng.gumbel(size=len(misfit)) - misfit
        return int(np.where(among, scores, -np.inf).argmax())
