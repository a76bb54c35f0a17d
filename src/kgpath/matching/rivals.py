"""Keeping pairs consistent: "J. Smith" may be John or Jane, but is not both unless they are one."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from kgpath.matching.words import FAINT, SHORTENED
from kgpath.numerics.arrays import Floats, Ints

_NEGLIGIBLE = -5
"""The log-odds of a pair that is no rival."""

_STRONGEST = 20
"""The rivals that are counted for one record. More would leave no pair likely anyway."""

_SUREST = 6
"""No rival counts for higher log-odds, since the least doubt of the third would then exclude a pair."""


class Rivalry(NamedTuple):
    """Of N pairs: the probability, `[N]`; and the row of the strongest rival where rivals lowered it, or -1, `[N]`."""

    probabilities: Floats
    rivals: Ints


def with_rivals(pairs: Ints, levels: Ints, log_odds: Floats) -> Rivalry:
    """A pair (a, b) is no likelier than its share of the odds of all pairs (a, c), as far as b and c are not one.

    That holds where a is short for both, or where it is short for neither and b and c are alike themselves. Otherwise
    b and c may well be two variants of a, however unlike they are. The shorter name of each pair `[N, 2]` comes first.
    """
    probabilities = expit(log_odds)
    rivals = np.full(len(pairs), -1)
    odds = np.exp(log_odds.clip(max=_SUREST))
    is_shortened = np.isin(levels, SHORTENED)
    is_alike = ~np.isin(levels, FAINT)
    has_bearing = is_alike | (log_odds > _NEGLIGIBLE)
    sameness = dict(zip(map(frozenset, pairs[has_bearing].tolist()), probabilities[has_bearing].tolist(), strict=True))

    partners = defaultdict(list)
    rows = np.flatnonzero(is_alike & (log_odds > _NEGLIGIBLE))
    for row in rows[np.argsort(-log_odds[rows], kind="stable")].tolist():
        first, second = pairs[row].tolist()
        partners[first].append((row, second))
        if not is_shortened[row]:
            partners[second].append((row, first))

    for own in partners.values():
        for row, partner in own:
            excluding = {}
            for rival, third in own[:_STRONGEST]:
                if rival != row and is_shortened[rival] == is_shortened[row]:
                    are_one = sameness.get(frozenset((partner, third)), 0 if is_shortened[row] else 1)
                    excluding[rival] = odds[rival] * (1 - are_one)
            share = odds[row] / (odds[row] + sum(excluding.values()))
            if share < probabilities[row]:
                probabilities[row] = share
                rivals[row] = max(excluding, key=excluding.__getitem__)
    return Rivalry(probabilities, rivals)
