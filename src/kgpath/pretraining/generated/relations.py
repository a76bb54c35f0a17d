"""What the generators share. A relation is an array `[n, 2]` of heads and tails."""

import numpy as np
from numpy.random import Generator

from kgpath.numerics.arrays import Floats, Ints


def log_uniform(rng: Generator, low: float, high: float) -> int:
    """Return a whole number from `low` to `high` whose logarithm is uniform."""
    return int(low * ((max(low, high) + 1) / low) ** rng.random())


def small_size(rng: Generator) -> int:
    """Return a number of facts from 60 to 3,000, which is under 200 half of the time."""
    return log_uniform(rng, 60, 199) if rng.random() < 0.5 else log_uniform(rng, 200, 3_000)


def zipf(count: int, exponent: float) -> Floats:
    """Return `count` falling probabilities that follow a power law."""
    weights = np.arange(1, count + 1) ** -float(exponent)
    return weights / weights.sum()


def skewed(rng: Generator, values: int, count: int) -> Ints:
    """Return `count` numbers below `values`, the low ones more often."""
    return rng.choice(values, count, p=zipf(values, rng.uniform(0, 1.4)))


def noisy(rng: Generator, values: Ints, most: float = 0.4) -> Ints:
    """Return `values` with a random share, up to `most`, replaced by others among them."""
    return np.where(rng.random(len(values)) < most * rng.random() ** 2, rng.permutation(values), values)


def pairs(heads: Ints, tails: Ints) -> Ints:
    """Return the relation from each head to the tail beside it."""
    return np.column_stack((heads, tails))


def inverse(relation: Ints) -> Ints:
    """Return the relation from tails to heads."""
    return relation[:, ::-1]


def either_way(rng: Generator, relation: Ints) -> Ints:
    """Return the relation, or one time in three its inverse."""
    return inverse(relation) if rng.random() < 1 / 3 else relation


def both_ways(relation: Ints) -> Ints:
    """Return the relation together with its inverse."""
    return union(relation, inverse(relation))


def union(*relations: Ints) -> Ints:
    """Return the distinct pairs of all `relations`, sorted and without loops."""
    joined = np.concatenate(relations)
    joined = joined[joined[:, 0] != joined[:, 1]]
    keys = np.sort(joined[:, 0] << 32 | joined[:, 1])  # one number a pair, which sorts faster than rows
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return pairs(keys >> 32, keys & 0xFFFFFFFF)


def sample(rng: Generator, relation: Ints, share: float) -> Ints:
    """Return each pair with probability `share`."""
    return relation[rng.random(len(relation)) < share]


def compose(first: Ints, second: Ints, limit: int = 20_000) -> Ints:
    """Return the ends of the paths along `first` and then `second`, stopping once `limit` paths are passed."""
    second = second[np.argsort(second[:, 0], kind="stable")]
    starts = np.searchsorted(second[:, 0], first[:, 1])
    counts = np.searchsorted(second[:, 0], first[:, 1], side="right") - starts
    offsets = np.cumsum(counts) - counts
    counts[offsets >= limit] = 0
    rows = np.repeat(starts - offsets, counts) + np.arange(counts.sum())
    return union(pairs(np.repeat(first[:, 0], counts), second[rows, 1]))


def sharing(relation: Ints, limit: int = 20_000) -> Ints:
    """Return the pairs of heads that share a tail."""
    return compose(relation, inverse(relation), limit)


def closure(relation: Ints, steps: int) -> Ints:
    """Return the pairs that a path of at most `steps` facts joins."""
    reached = relation
    for _ in range(steps - 1):
        reached = union(reached, compose(reached, relation))
    return reached


def symmetric(rng: Generator, relation: Ints) -> Ints:
    """Return a symmetric relation as a graph might store it: mostly both ways, else one way for each pair."""
    relation = both_ways(relation)
    if rng.random() < 0.7:
        return relation
    order = rng.permutation(relation.max(initial=0) + 1)
    return relation[order[relation[:, 0]] < order[relation[:, 1]]]


def recorded(
    rng: Generator, core: list[Ints], optional: list[Ints], is_whole: bool = False, inverses: float | None = None
) -> list[Ints]:
    """Return the `core` relations and some `optional` ones as a graph might store them: with gaps and wrong tails.

    A share `inverses` of those that are not symmetric stand beside their inverse. By default that share is drawn.
    A graph that `is_whole` has no gaps and no wrong tails.
    """
    if inverses is None:
        inverses = rng.choice([0, 0.2, 0.7])
    chance = rng.uniform(0.1, 0.7)
    errors = rng.choice([0, 0, 0.1])
    least_complete = rng.choice([1, 1, 0.8, 0.5])
    chosen = core + [relation for relation in optional if rng.random() < chance]
    relations = []
    for relation in chosen:
        truth = union(either_way(rng, relation))
        versions = [truth]
        is_symmetric = len(both_ways(truth)) == len(truth)
        if not is_symmetric and rng.random() < inverses:
            versions.append(inverse(truth))
        for version in versions:
            heads, tails = sample(rng, version, rng.uniform(least_complete, 1)).T
            relations.append(version if is_whole else union(pairs(heads, noisy(rng, tails, errors))))
    return relations


def cut(relations: list[Ints], members: int, size: int) -> list[Ints]:
    """Return all that is known of the first few entities, so many that about `size` facts remain.

    Entities from `members` on are attributes. Each arrives with the first of the members that are nearest to it.
    """
    edges = both_ways(np.concatenate(relations))
    never = members
    arrival = np.full(max(members, edges.max(initial=0) + 1), never)
    arrival[:members] = np.arange(members)
    while True:
        has_arrived = arrival[edges] < never
        sources, targets = edges[has_arrived[:, 0] & ~has_arrived[:, 1]].T
        if not len(targets):
            break
        np.minimum.at(arrival, targets, arrival[sources])
    ranks = [arrival[relation].max(axis=1) for relation in relations]
    ordered = np.sort(np.concatenate(ranks))
    last = ordered[ordered < never][:size].max(initial=0)
    return [relation[rank <= last] for relation, rank in zip(relations, ranks, strict=True)]


def numbered(rng: Generator, relations: list[Ints]) -> Ints:
    """Return the distinct facts `[N, 3]` of `relations` in random order, with dense shuffled ids."""
    relations = [union(relation) for relation in relations]
    sizes = [len(relation) for relation in relations if len(relation)]
    labels = np.repeat(rng.permutation(len(sizes)), sizes)
    entities, ends = np.unique(np.concatenate(relations), return_inverse=True)
    heads, tails = rng.permutation(len(entities))[ends.reshape(-1, 2)].T
    facts = np.column_stack((heads, labels, tails))
    return rng.permutation(facts).astype(np.int64)


class Entities:
    """Hands out entity ids that are not yet in use."""

    def __init__(self, count: int) -> None:
        self.count = count

    def new(self, values: Ints) -> Ints:
        """Return a new entity for each of `values`, the same one for equal values."""
        entities = values + self.count
        self.count += int(values.max(initial=0)) + 1
        return entities
