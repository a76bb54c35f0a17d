"""The likeliest facts of a period."""

import heapq
from typing import NamedTuple

import numpy as np

from kgpath.forecasting.forecaster import CALIBRATED_ANSWERS, Forecaster, by_relation
from kgpath.forecasting.outlook import Outlook
from kgpath.numerics.arrays import Ints, among

_BLOCK = 100
"""Queries are asked in blocks of that many."""

_PATIENCE = 3
"""The search ends after that many blocks in a row that add nothing to the list."""

_MOST_FOR_A_QUERY = 1000
"""The most answers that one query gives. All but a few are next to impossible."""


class Forecast(NamedTuple):
    """A fact, with the history's ids."""

    log_odds: float
    head: int
    relation: int
    tail: int


def likeliest(
    forecaster: Forecaster, outlook: Outlook, queries: Ints, top: int | None, least: float, barred: Ints
) -> list[Forecast]:
    """The `top` facts, or else all, whose log-odds reach `least`. The likeliest come first.

    Args:
        queries: (head, relation) rows, the most promising first, `[Q, 2]`. The search may end before the last.
        barred: The facts that are not offered, `[N, 3]`.
    """
    # Odds order a query's answers otherwise than scores do, so more are taken than could be listed.
    count = min((top or _MOST_FOR_A_QUERY) + len(barred), _MOST_FOR_A_QUERY) + CALIBRATED_ANSWERS
    listed: list[Forecast] = []
    fruitless = 0
    for start in range(0, len(queries), _BLOCK):
        floor = listed[-1].log_odds if len(listed) == top else least
        found = []
        for answers in forecaster.answer_each(outlook, by_relation(queries[start : start + _BLOCK]), count):
            log_odds = forecaster.odds.log_odds(answers.features)
            rows = np.flatnonzero(log_odds >= floor)
            triples = answers.triples
            for row in rows[~among(triples[rows], barred)]:
                found.append(Forecast(float(log_odds[row]), *triples[row].tolist()))
        listed = heapq.nlargest(top or len(listed) + len(found), listed + found, key=lambda fact: fact.log_odds)
        fruitless = 0 if found else fruitless + 1
        if fruitless == _PATIENCE:
            break
    return listed


def most_promising_first(outlook: Outlook, relations: Ints) -> Ints:
    """The queries of those relations that any rule bears on, `[Q, 2]`."""
    queries, promise = outlook.promise
    queries = queries[np.argsort(-promise, kind="stable")]
    return queries[np.isin(queries[:, 1], relations)]
