"""What is compared: a name with its facts. The graph's own come first, and planted twins follow them.

A pair of twins is one entity or relation whose facts were dealt to two records, one of which has a variant of its
name. They are known duplicates, so they show what duplicates look like in this graph. The graph itself is not changed.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, vstack

from kgpath.matching.rows import columns_of, one_hot, term_table
from kgpath.matching.variants import Variants
from kgpath.matching.words import Words
from kgpath.numerics.arrays import Floats, Ints, Mask

_TRIES = 20_000
"""The most twins that are drawn. About half get a variant of their name."""

_TRIES_FOR_EACH = 40
"""In a small graph, more twins of one record would show nothing new."""

_WELL_KNOWN = 50
"""The more facts, the more chances to be named in another way, up to this many. A round number."""

_DEALT_BY_SUBJECT = 0.8
"""Facts about one thing often have one source, and so use one name. Chosen on half of ReVerb45K's clusters."""

_MOST_FACTS = 1000
"""Of one record. That bounds what a comparison with a hub costs."""

_STEM = 5
"""The letters by which forms of one word are taken together."""


@dataclass(frozen=True, eq=False)
class Records:
    """R records, of which the first `count` are the graph's own.

    Attributes:
        words: Each record's name.
        origin: The id of the entity or relation that each comes from, `[R]`.
        facts: Which rows of some table of F facts each has, `[R, F]`.
    """

    count: int
    words: list[Words]
    origin: Ints
    facts: csr_array

    @property
    def twins(self) -> Ints:
        """The planted pairs, `[N, 2]`."""
        return np.arange(self.count, len(self.words)).reshape(-1, 2)

    @cached_property
    def sizes(self) -> Ints:
        """Each record's number of facts, `[R]`."""
        return np.diff(self.facts.indptr)

    @cached_property
    def stems(self) -> csr_array:
        """The beginnings of each name's words, `[R, stems]`."""
        return term_table({word[:_STEM] for word in name} for name in self.words)

    def counts(self, values: Ints, width: int) -> csr_array:
        """How many of each record's facts have each value, given a value for each fact, `[R, width]`."""
        return self.facts @ one_hot(values, width)

    def shorter_first(self, pairs: Ints) -> Ints:
        """The pairs `[N, 2]`, turned so that the first name has fewer words, or else no more letters."""
        lengths = np.array([(len(name) << 16) + sum(map(len, name)) for name in self.words])
        is_turned = lengths[pairs[:, 0]] > lengths[pairs[:, 1]]
        return np.where(is_turned[:, None], pairs[:, ::-1], pairs)


def owned_facts(owners: Ints, count: int, lots: Floats) -> csr_array:
    """Which of F facts each of `count` owners has, `[count, F]`. Of too many, it keeps those with the lowest `lots`."""
    order = np.lexsort((lots, owners))
    places = np.arange(len(order)) - owners[order].searchsorted(owners[order])
    kept = order[places < _MOST_FACTS]
    return csr_array((np.ones(len(kept), np.float32), (owners[kept], kept)), (count, len(owners)))


def with_twins(names: list[Words], facts: csr_array, subjects: Ints, rng: np.random.Generator) -> Records:
    """The records of N names and their `facts` `[N, F]`, and twins of some. `subjects` is what each fact is about."""
    count = len(names)
    sizes = np.diff(facts.indptr)
    chances = np.sqrt(sizes.clip(max=_WELL_KNOWN)) * (sizes > 1)
    tries = min(_TRIES, _TRIES_FOR_EACH * int(np.count_nonzero(chances)))
    drawn = rng.choice(count, tries, p=chances / chances.sum()).tolist() if tries else []
    variants = Variants(names, rng)
    words = list(names)
    origin = list(range(count))
    hands: list[Ints] = []
    for original in drawn:
        if variant := variants.of(names[original]):
            own = columns_of(facts, original)
            is_first = _deal(subjects[own], rng)
            hands += [own[is_first], own[~is_first]]
            words += [names[original], variant]
            origin += [original, original]
    starts = np.cumsum([0, *map(len, hands)])
    columns = np.concatenate([facts.indices[:0], *hands])
    planted = csr_array((np.ones(len(columns), np.float32), columns, starts), (len(hands), facts.shape[1]))
    return Records(count, words, np.array(origin), vstack([facts, planted], format="csr"))


def _deal(subjects: Ints, rng: np.random.Generator) -> Mask:
    """Which of N facts the first twin gets, `[N]`. Each gets some, and any number is as likely as any other.

    No fact goes to both. Duplicates that do repeat each other then only look the more alike, and are found as well.
    """
    _, piles = np.unique(subjects, return_inverse=True)
    if rng.random() >= _DEALT_BY_SUBJECT or not piles.any():
        piles = np.arange(len(subjects))
    pile_count = piles.max() + 1
    return rng.permutation(pile_count)[piles] < rng.integers(1, pile_count)
