"""Which pairs are compared at all.

As in Splink, a rule gives each record some keys, and records that share a key are candidates. The keys that fewest
records share are used first, until the rule has made its share of pairs. So cost follows the number of records.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from kgpath.matching.records import Records
from kgpath.matching.rows import binary, dots, one_hot, term_table, uses
from kgpath.matching.variants import short_forms
from kgpath.matching.words import SHORT_WORD, Words
from kgpath.numerics.arrays import Ints, Mask, distinct

_PAIRS_FOR_A_RECORD = 3
_FEWEST_PAIRS = 100_000
_MOST_PAIRS = 1_500_000
"""What one rule may propose. The fewest are all pairs of 450 records."""


class Rule(NamedTuple):
    """Two records are candidates if one seeks a key that the other offers. Both tables are `[R, keys]`."""

    sought: csr_array
    offered: csr_array

    @classmethod
    def sharing(cls, keys: csr_array) -> "Rule":
        keys = binary(keys)
        return cls(keys, keys)


def short_form_rule(records: Records) -> Rule:
    """A name seeks itself, in any order, among the short forms of others."""
    whole = ([_key(name)] if name else [] for name in records.words)
    parts = (set(map(_key, short_forms(name))) for name in records.words)
    table = term_table(keys for rows in (whole, parts) for keys in rows)
    return Rule(table[: len(records.words)], table[len(records.words) :])


def spelling_rules(records: Records) -> Iterator[Rule]:
    """Names that one slip of the hand parts, and names that share the stem of a word."""
    yield Rule.sharing(term_table(map(_without_one_letter, records.words)))
    yield Rule.sharing(records.stems)


def all_pairs_rule(records: Records) -> Rule:
    """One key for all, which only a small graph can afford."""
    return Rule.sharing(one_hot(np.zeros(len(records.words), np.int64), 1))


def blocked(records: Records, rules: Iterable[Rule]) -> tuple[Ints, Mask]:
    """The pairs of the graph's own records, sorted, `[N, 2]`; and which twins the same rules find, `[twins]`."""
    count = records.count
    budget = np.clip(_PAIRS_FOR_A_RECORD * count, _FEWEST_PAIRS, _MOST_PAIRS)
    found = []
    finds_twins = np.zeros(len(records.twins), bool)
    for rule in rules:
        keys = _affordable_keys(rule, count, budget)
        sought = rule.sought[:, keys]
        offered = rule.offered[:, keys]
        shared = (sought[:count] @ offered[:count].T).tocoo()
        pairs = np.column_stack(shared.coords).astype(np.int64)
        found.append(distinct(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1)))
        finds_twins |= dots(sought, offered, records.twins) + dots(offered, sought, records.twins) > 0
    return distinct(np.concatenate(found)), finds_twins


def _affordable_keys(rule: Rule, count: int, budget: int) -> Ints:
    """The keys of the smallest blocks. Blocks of one size are all in or all out, so that no spelling decides."""
    seeking = uses(rule.sought, count)
    others = (uses(rule.offered, count) - 1).clip(0)
    costs = seeking * others // (2 if rule.sought is rule.offered else 1)
    ascending = np.sort(costs)
    too_costly = ascending[ascending.cumsum() > budget]
    return np.flatnonzero(costs < too_costly.min(initial=budget + 1))


def _key(words: Words) -> str:
    return " ".join(sorted(words))


def _without_one_letter(name: Words) -> set[str]:
    """Two names that differ by one typo share one of these."""
    letters = "".join(name)
    forms = {letters} if letters else set()
    if len(letters) > SHORT_WORD:
        forms |= {letters[:at] + letters[at + 1 :] for at, letter in enumerate(letters) if not letter.isdigit()}
    return forms
