"""The dates that an answer shows beside a fact, or beside a step of a walk."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from kgpath.answering.backdating import known_by
from kgpath.graph.dataset import Dataset
from kgpath.graph.timeline import Timeline
from kgpath.numerics.arrays import Ints

Dates = dict[str, Any]
"""A fact's dates.

    text                All of them in words, such as "2001 to 2009" or "7 times, last 2014-11-02".
    time, start, end    Those of its latest occurrence, as they were given, or None.
    count               Its number of occurrences.
    ended               Whether all of them are over, so that it is history.
"""

DatesOf = Callable[[Ints], list[Dates | None]]
"""`dates_of` for one timeline and one bound."""


def dates_of(timeline: Timeline | None, triples: Ints, before: int | None = None) -> list[Dates | None]:
    """The dates of each (head, relation, tail) of `[N, 3]`, or None where it has none.

    With a tick, they are what was known `before` it.
    """
    found: list[Dates | None] = [None] * len(triples)
    if timeline is None:
        return found
    if before is not None:
        timeline = known_by(timeline, before - 1)
    rows, owners = timeline.occurrences(triples)
    positions, starts = np.unique(owners, return_index=True)
    for position, of_fact in zip(positions.tolist(), np.split(rows, starts[1:]), strict=False):
        is_over = ~timeline.is_event[of_fact] & (timeline.end[of_fact] < timeline.present)
        found[position] = {
            "text": timeline.text(*triples[position].tolist()),
            **dict.fromkeys(("time", "start", "end")),
            **timeline.dates_of_row(int(of_fact[-1])),
            "count": len(of_fact),
            "ended": bool(is_over.all()),
        }
    return found


def named_facts(data: Dataset, triples: Ints) -> list[dict[str, Any]]:
    """Facts `[N, 3]` by their names and their entities' keys, with their `dates` if the data has any."""
    entities = data.entities
    rows: list[dict[str, Any]] = [
        {
            "head": entities[head],
            "relation": data.relations[relation],
            "tail": entities[tail],
            "head_id": entities.keys[head],
            "tail_id": entities.keys[tail],
        }
        for head, relation, tail in triples.tolist()
    ]
    if data.timeline is None:
        return rows
    return [row | {"dates": dates} for row, dates in zip(rows, dates_of(data.evidence_timeline, triples), strict=True)]


def with_dates(data: Dataset, table: pd.DataFrame) -> pd.DataFrame:
    """A table of facts, which gains the column `dates` if the data has any."""
    if data.timeline is not None:
        relations = [data.relations.ids[name] for name in table["relation"]]
        heads, tails = ([data.entities.ids[key] for key in table[end]] for end in ("head_id", "tail_id"))
        triples = np.array([heads, relations, tails], np.int64).T
        table["dates"] = pd.Series(dates_of(data.evidence_timeline, triples), table.index, object)
    return table


def undated(triples: Ints) -> list[Dates | None]:
    """The `DatesOf` of a graph without dates."""
    return dates_of(None, triples)
