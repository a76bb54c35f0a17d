"""The likeliest facts of a period, as the rows of a table."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from kgpath.answering.answers import CITED
from kgpath.answering.explanation import explain_scored
from kgpath.answering.fact_dates import Dates, dates_of
from kgpath.forecasting.forecaster import Forecaster
from kgpath.forecasting.listing import Forecast, likeliest, most_promising_first
from kgpath.graph.dataset import Dataset
from kgpath.graph.history import History
from kgpath.graph.past import BANDS, PastGraph, asked_type
from kgpath.graph.queries import Queries
from kgpath.numerics.arrays import Ints
from kgpath.probability.logistic import logit
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice

_NAMED = 3
"""Relations, in a message."""


class Forecasts(NamedTuple):
    """For the period `tick`. The `history` is of the `data`, and holds only what was known before that period."""

    data: Dataset
    history: History
    forecaster: Forecaster
    tick: int

    def rows(
        self, head: int | None, relations: Sequence[int], top: int | None, min_probability: float
    ) -> list[dict[str, Any]]:
        """As `predict` gives them, with `at` and `last_seen`. The `head` and the `relations` are the data's ids."""
        graph = PastGraph.of(self.history, self.tick)
        outlook = self.forecaster.outlook(graph)
        dated = self.history.triples[self.history.start >= self.history.ticks[0], 1]
        asked = np.intersect1d(dated, np.flatnonzero(np.isin(self.history.relation_ids, relations)))
        self._warn_of_new(asked)
        queries = most_promising_first(outlook, asked)
        if head is not None:
            queries = _queries_of(self._entity(head), asked, queries)
        least = logit(min_probability)
        listed = likeliest(self.forecaster, outlook, queries, top, least, self.history.from_data(self.data.refuted))
        rows = self._explained(graph, listed)
        return [rows[fact] for fact in listed]

    def _warn_of_new(self, relations: Ints) -> None:
        new = [self.history.relations[at] for at in np.setdiff1d(relations, self.forecaster.counted_relations).tolist()]
        if new:
            others = " and others" if len(new) > _NAMED else ""
            notice(
                f"Forecasts of {quoted(new[:_NAMED])}{others} are rough, and may be far too low, since the weights are "
                "from before any such fact. Train again once those begin in the first four fifths of the history."
            )

    def _entity(self, head: int) -> int:
        """The history's id of one of the data's entities."""
        found = np.flatnonzero(self.history.entity_ids == head)
        if not len(found):
            raise InputError(
                f"{self.data.entities[head]!r} has no fact before {self._date}, so nothing can be forecast for it. "
                "Give a later date."
            )
        return int(found[0])

    @property
    def _date(self) -> str:
        assert self.data.timeline is not None
        return self.data.timeline.calendar.text(self.tick)

    def _dates(self, aged: Ints) -> list[Dates | None]:
        """Those that some facts of the `PastGraph` `[N, 3]` had before the period."""
        return dates_of(self.data.timeline, self.history.in_data(aged // np.array([1, BANDS, 1])), before=self.tick)

    def _explained(self, graph: PastGraph, listed: list[Forecast]) -> dict[Forecast, dict[str, Any]]:
        stack = self.forecaster.stack
        keys = self.data.entities.keys
        rows: dict[Forecast, dict[str, Any]] = {}
        for (relation, head), group in groupby(sorted(listed, key=_query_of), _query_of):
            facts = list(group)
            (scored,) = stack.score_each(graph, Queries.of(head, asked_type(2 * relation)))
            tails = np.array([fact.tail for fact in facts])
            log_odds = np.array([fact.log_odds for fact in facts])
            explanations = explain_scored(stack, graph, scored, tails, log_odds, CITED, self._dates)
            for fact, explanation in zip(facts, explanations, strict=True):
                head_id, tail_id = (keys[self.history.entity_ids[end]] for end in (fact.head, fact.tail))
                dates = explanation.dates or {}
                rows[fact] = explanation.to_dict() | {
                    "head_id": head_id,
                    "tail_id": tail_id,
                    "held_out": False,
                    "mirror": False,
                    "refuted": False,
                    "also": [],
                    "at": self._date,
                    "last_seen": dates.get("time") or dates.get("end") or dates.get("start"),
                    "dates": explanation.dates,
                }
        return rows


def _query_of(fact: Forecast) -> tuple[int, int]:
    return fact.relation, fact.head


def _queries_of(head: int, relations: Ints, promising: Ints) -> Ints:
    """The head's query for each of the `relations`, with those among the `promising` ones first, `[Q, 2]`."""
    first = promising[promising[:, 0] == head, 1]
    ordered = np.append(first, np.setdiff1d(relations, first))
    return np.column_stack([np.full(len(ordered), head), ordered])
