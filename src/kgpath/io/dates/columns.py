"""Dates as the columns of text that kgpath writes, and reads back as they were."""

from collections.abc import Sequence

import numpy as np

from kgpath.graph.calendar import moment_text
from kgpath.graph.timeline import END, END_UNIT, IS_EVENT, START, START_UNIT
from kgpath.numerics.arrays import Ints

DATE_COLUMNS = tuple(role + suffix for suffix in ("", "_step", "_year") for role in ("time", "start", "end"))
"""The headings that it gives them. A unit is there only where the numbers could be taken for another."""


def date_columns(dates: Ints) -> dict[str, np.ndarray]:
    """Dates `[N, 6]` as they were given: "time" if any is an event, and "start" and "end" if any other has one."""
    is_event = dates[:, IS_EVENT] == 1
    start = _texts(dates[:, [START, START_UNIT]])
    end = _texts(dates[:, [END, END_UNIT]])
    columns = {"time": np.where(is_event, start, "")} if is_event.any() else {}
    spans = {"start": np.where(is_event, "", start), "end": np.where(is_event, "", end)}
    return columns | spans if any(map(any, spans.values())) else columns


def unit_suffix(texts: Sequence[str], unit: str) -> str:
    """What the headings of a graph's dates must end in, so that these distinct texts are read in its unit."""
    from kgpath.io.dates.written import number_readings  # the readers are slow to import

    texts = [text for text in texts if text]
    if unit not in ("step", "year") or not texts or not all(text.lstrip("-").isdecimal() for text in texts):
        return ""
    return "" if number_readings([int(text) for text in texts]) == [unit] else f"_{unit}"


def _texts(moments: Ints) -> np.ndarray:
    """For rows of a moment and its unit, `[N, 2]`."""
    distinct, codes = np.unique(moments, axis=0, return_inverse=True)
    return np.array([moment_text(*row) for row in distinct.tolist()], object)[codes]
