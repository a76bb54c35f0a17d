"""Family trees: kinship that follows from parents and marriages, and attributes that run in families."""

from collections import deque

import numpy as np
from numpy.random import Generator

from kgpath.numerics.arrays import Ints
from kgpath.pretraining.generated import relations as rel


def family(rng: Generator, is_whole: bool = False) -> Ints:
    """Return the facts of one or several family trees."""
    size = rel.small_size(rng)
    parent, couples, sex = pedigree(rng, max(20, size // 2))
    child = rel.inverse(parent)
    spouse = rel.both_ways(couples)
    sibling = rel.sharing(parent)
    grandparent = rel.compose(parent, parent)
    uncle = rel.compose(parent, sibling)
    cousin = rel.compose(uncle, child)
    if rng.random() < 0.4:  # uncles and aunts by marriage count too
        uncle = rel.union(uncle, rel.compose(uncle, spouse))
    parent_in_law = rel.compose(spouse, parent)
    sibling_in_law = rel.compose(spouse, sibling)
    godparent = rel.sample(rng, uncle, 0.3)
    gendered = rng.choice([0, 0.3, 1])

    def named(relation: Ints) -> list[Ints]:
        """Return the relation whole, or split by the sex of its tail as into father and mother."""
        if rng.random() < gendered:
            return [relation[sex[relation[:, 1]] == value] for value in (0, 1)]
        return [relation]

    core = named(parent)
    for relation, chance in ((child, 0.3), (rel.symmetric(rng, spouse), 0.8), (rel.symmetric(rng, sibling), 0.7)):
        if rng.random() < chance:
            core += named(relation)
    distant = [
        grandparent,
        rel.inverse(grandparent),
        uncle,
        rel.inverse(uncle),
        parent_in_law,
        rel.inverse(parent_in_law),
        rel.symmetric(rng, cousin),
        rel.symmetric(rng, sibling_in_law),
        godparent,
    ]
    optional = _attributes(rng, parent, couples, sex)
    for relation in distant:
        if rng.random() < 0.7:
            optional += named(relation)
    relations = rel.recorded(rng, core, optional, is_whole, inverses=0)  # the inverses are among the relations above
    return rel.numbered(rng, rel.cut(relations, len(sex), size))


def pedigree(rng: Generator, count: int) -> tuple[Ints, Ints, Ints]:
    """Return the pairs (child, parent), the couples, and the sex of `count` people or a few more, the oldest first."""
    fertility = rng.uniform(0.6, 2.5)
    marrying = rng.uniform(0.5, 0.95)
    intermarrying = rng.uniform(0, 0.4)
    tree_size = rel.log_uniform(rng, 8, 3 * count)
    sex: list[int] = []
    parents = []
    couples = []
    singles: list[int] = []
    waiting: deque[tuple[int, int]] = deque()
    founded = 0
    while len(sex) < count:
        if not waiting or len(sex) - founded > tree_size:  # a new couple founds another tree
            founded = len(sex)
            waiting = deque([(founded, founded + 1)])
            couples.append(waiting[0])
            sex += [0, 1]
        couple = waiting.popleft()
        eldest = len(sex)
        for _ in range(1 + rng.poisson(fertility)):
            person = len(sex)
            sex.append(int(rng.random() < 0.5))
            parents += [(person, couple[0]), (person, couple[1])]
            marriages = int(rng.random() < marrying) + int(rng.random() < 0.05)
            if not marriages:
                singles.append(person)
            for _ in range(marriages):
                matches = [single for single in singles[-8:] if single < eldest and sex[single] != sex[person]]
                if matches and rng.random() < intermarrying:
                    partner = matches[0]
                    singles.remove(partner)
                else:
                    partner = len(sex)
                    sex.append(1 - sex[person] if rng.random() < 0.96 else sex[person])
                couples.append((person, partner))
                waiting.append((person, partner))
    return np.array(parents), np.array(couples), np.array(sex)


def _attributes(rng: Generator, parent: Ints, couples: Ints, sex: Ints) -> list[Ints]:
    """Return relations from people to their sex, birthplace, home, house and trade, and from towns to countries."""
    people = np.arange(len(sex))
    entities = rel.Entities(len(sex))
    elder = people.copy()
    elder[parent[::2, 0]] = parent[::2, 1]
    towns = rel.log_uniform(rng, 3, len(sex) // 3)

    def inherited(values: int, fidelity: float, by_marriage: float) -> Ints:
        """Return a value for each person, which may be that of a parent or of a spouse."""
        source = np.where(rng.random(len(sex)) < fidelity, elder, people)
        joined = rel.sample(rng, couples, by_marriage)
        source[joined.max(axis=1)] = joined.min(axis=1)
        while (source != source[source]).any():  # follow each chain to its first person
            source = source[source]
        return rel.skewed(rng, values, len(sex))[source]

    home = entities.new(inherited(towns, rng.uniform(0.3, 0.9), rng.uniform(0.8, 1)))
    is_founder = elder == people
    birthplace = rel.noisy(rng, np.where(is_founder, rng.permutation(home), home[elder]))
    house = entities.new(inherited(len(sex), rng.uniform(0.8, 1), rng.choice([0, 0.9])))
    trade = entities.new(inherited(rel.log_uniform(rng, 3, 30), rng.uniform(0, 0.6), 0.1))
    country = entities.new(rel.skewed(rng, 2 + towns // 4, entities.count))
    citizenship = rel.noisy(rng, country[birthplace])
    workplace = rel.noisy(rng, home, 0.8)
    values = [entities.new(sex), home, birthplace, workplace, house, trade, citizenship]
    town_in = rel.union(rel.pairs(home, country[home]))
    return [rel.pairs(people, tails) for tails in values] + [town_in]
