"""The history that a forecast learns from, and the checks that it must pass."""

import numpy as np

from kgpath.graph.calendar import NO_START
from kgpath.graph.dataset import Dataset
from kgpath.graph.history import History
from kgpath.graph.periods import FEWEST_TRAINING_PERIODS
from kgpath.graph.timeline import Timeline
from kgpath.support.errors import InputError

_FEWEST_ORDINARY = 20
"""With fewer earlier facts, no date counts as odd. A round number."""

FEWEST_PERIODS = FEWEST_TRAINING_PERIODS + 1
"""The further one validates."""


def timeline_of(data: Dataset) -> Timeline:
    if data.timeline is None or not len(data.timeline):
        raise InputError(f"{data.name} has no dates, so there is nothing to forecast. Give it a column named time.")
    return data.timeline


def history_of(data: Dataset, first_relations: list[int] | None = None) -> History:
    """All of the data's occurrences, and its undated facts. A forecast sees only those before its date."""
    timeline = timeline_of(data)
    undated = data.joined(*data.visibility().predict.parts).without(timeline.facts)
    return History.of(data.entities, data.relations, timeline, undated, first_relations or ())


def check_last_dates(timeline: Timeline, remedy: str = "") -> None:
    """Refuse a few facts that come so long after all others that their dates are probably mistyped."""
    starts = np.sort(timeline.start[timeline.start != NO_START])
    for last in range(max(len(starts) - max(len(starts) // 100, 1), _FEWEST_ORDINARY), len(starts)):
        if starts[last] - starts[last - 1] > starts[last - 1] - starts[0] + 1:
            odd, before = (timeline.calendar.text(starts[at]) for at in (last, last - 1))
            raise InputError(
                f"Nearly all facts end by {before}, but one is dated {odd}, and a forecast would go on from there. "
                f"Correct or remove it{remedy}."
            )


def check_length(history: History) -> None:
    if len(history.ticks) < FEWEST_PERIODS:
        raise InputError(
            f"A forecast needs facts from {FEWEST_PERIODS} earlier periods, and there are {len(history.ticks)}. "
            "Give a longer history, or a later date."
        )
