"""Giving the facts of a dated graph their splits, and telling the user what the dates have done."""

from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from kgpath.graph.calendar import NO_END, NO_START
from kgpath.graph.dataset import Dataset
from kgpath.graph.eras import ended_facts, facts_only_in, in_first_splits
from kgpath.graph.facts import Facts, Parts
from kgpath.graph.periods import FEWEST_TRAINING_PERIODS, calendar_before, cut_at_periods, dating_of
from kgpath.graph.timeline import END, IS_EVENT, SPLIT, START, Dating, Timeline
from kgpath.graph.views import Protocol
from kgpath.io.dates.identity import are_among
from kgpath.io.report import counted
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

Purpose = Literal["answers", "preview", "forecast"]


class Timing(NamedTuple):
    """How a graph's dates decide its splits.

    Attributes:
        forecast: Split by time.
        like: The same graph as it was split earlier. Its present stays, and so does a split by time.
        at: A user's date, which is the present instead.
        purpose: A graph in which every fact has ended is refused for "answers", and only pointed out for a "preview".
            To a "forecast", ended and held-out facts are evidence too.
    """

    forecast: bool = False
    like: Dataset | None = None
    at: Any = None
    purpose: Purpose = "answers"


AS_OF_TODAY = Timing()


def timeline_of(name: str, occurrences: Facts | None, protocol: Protocol, timing: Timing) -> Timeline | None:
    """Of all true facts, even undated ones. None if no fact has a date."""
    dating = None
    if occurrences is not None and protocol == "tasks":
        notice(f"{name} is a benchmark of labelled tasks, so its dates are dropped.")
    elif occurrences is not None:
        occurrences = in_latest_splits(occurrences) if protocol == "standard" else _in_one_split(occurrences)
        occurrences = _without_outdated(occurrences)
        dating = dating_of(occurrences, timing.like.dating if timing.like else None)
    if occurrences is not None and dating is not None:
        if timing.at is not None:
            dating = replace(dating, now=dating.calendar.moment(dating.calendar.tick(timing.at)))
        timeline = Timeline(occurrences, dating)
        return _split_by_time(name, timeline) if timing.forecast and dating.test_from is None else timeline
    if timing.forecast or (timing.like is not None and timing.like.is_split_by_time):
        raise InputError(
            f"The facts of {name} have no dates, so there is nothing to forecast by. Give it a column `time`, or name "
            f"that as in {argument('columns', 'time=COLUMN')}."
        )
    return None


def _in_one_split(occurrences: Facts) -> Facts:
    """The occurrences as if the data had brought no split, each once."""
    dates = occurrences.dates.copy()
    dates[:, SPLIT] = 0
    return replace(occurrences, dates=dates).distinct()


def _without_outdated(occurrences: Facts) -> Facts:
    """Without the open ones that another row closes: it has the same fact, start and split, and an end."""
    dates = occurrences.dates
    has_start = (dates[:, IS_EVENT] == 0) & (dates[:, START] != NO_START)
    is_open = has_start & (dates[:, END] == NO_END)
    closed = occurrences.take(has_start & ~is_open)
    is_outdated = np.zeros(len(occurrences), bool)
    is_outdated[is_open] = are_among(occurrences.take(is_open), closed, (START, SPLIT))
    return occurrences.take(~is_outdated) if is_outdated.any() else occurrences


def in_latest_splits(occurrences: Facts) -> Facts:
    """Each occurrence once. One that several of the data's own splits have, with the same dates, is in the last."""
    rows = occurrences.distinct().to_rows()
    is_last = np.ones(len(rows), bool)
    is_last[:-1] = (rows[1:, :-1] != rows[:-1, :-1]).any(axis=1)
    if not is_last.all():
        count = counted(int(np.sum(~is_last)), "row")
        notice(f"Dropped {count} that a later split has too, with the same dates.")
    return Facts.from_rows(rows[is_last])


def _split_by_time(name: str, timeline: Timeline) -> Timeline:
    """With `valid_from` and `test_from`. The data's own split stays if it is in order of time, and else it is gone."""
    if timeline.split.any():
        bounds = _own_bounds(timeline)
        if bounds:
            return _with_bounds(timeline, bounds)
        notice(f"The splits of {name} are not in order of time, so they are joined and split afresh.")
        timeline = replace(timeline, facts=_in_one_split(timeline.facts))
    ticks = timeline.start[timeline.start != NO_START]
    bounds = cut_at_periods(ticks, 2)
    if bounds is None:
        raise InputError(
            f"The facts of {name} happen or start in {counted(len(np.unique(ticks)), 'period')}, and learning to "
            f"forecast takes at least {FEWEST_TRAINING_PERIODS + 2}. Give facts of more dates, or leave out "
            f"{argument('forecast', True)}."
        )
    return _with_bounds(timeline, bounds)


def _own_bounds(timeline: Timeline) -> list[int] | None:
    """Without validation facts of its own, the last of the training periods are those."""
    train, valid, test = (timeline.start[timeline.split == split] for split in range(3))
    if not len(test) or not len(train) or max(train.max(), valid.max(initial=NO_START)) >= test.min():
        return None
    if len(valid):
        return [int(valid.min()), int(test.min())] if train.max() < valid.min() else None
    bounds = cut_at_periods(train[train != NO_START], 1)
    return bounds and [*bounds, int(test.min())]


def _with_bounds(timeline: Timeline, bounds: list[int]) -> Timeline:
    moments = [timeline.calendar.moment(tick) for tick in bounds]
    # The length of a period shapes what is learned, so no date of the test period may decide it.
    calendar = calendar_before(timeline.facts, moments[1])
    if calendar is None or len(set(calendar.ticks(moments).tolist())) < len(bounds):
        calendar = timeline.calendar
    bounds = calendar.ticks(moments).tolist()
    dating = Dating(calendar, timeline.dating.now, *bounds)
    valid_from, test_from = map(calendar.text, bounds)
    unit = "step " if dating.calendar.unit == "step" else ""
    notice(f"Split by time: validation starts at {unit}{valid_from}, and the test at {unit}{test_from}.")
    return replace(timeline, dating=dating_of(timeline.facts, dating) or dating)


def current_parts(name: str, timeline: Timeline, timing: Timing) -> Parts:
    """The current facts, each in the first of the data's own splits that has it.

    So a held-out event that repeats a training fact is not tested, and takes nothing out of training.
    """
    has_ended = timeline.has_ended(timeline.present)
    # At a user's date, `as_of` takes out what starts later, and tells if nothing is left.
    is_current = timeline.is_current if timing.at is None else ~has_ended
    parts = in_first_splits(timeline, np.where(is_current, timeline.split, -1))
    if timing.purpose == "forecast":
        return parts
    if not len(parts["train"]) and is_current[timeline.split == 0].all():
        raise InputError(f"Every training fact of {name} is also held out. Give it splits that differ.")
    if not len(parts["train"]):
        are_all_over = has_ended[timeline.split == 0].all()
        state = "has ended by" if are_all_over else "has ended by, or starts after,"
        ignoring = "ends by adding end=none" if are_all_over else "dates by adding start=none,end=none"
        text = (
            f"Every fact of {name} {state} {timeline.present_text}, so none is evidence. To ask about another "
            f"time, give the graph to `complete`, `audit` or `constraints` with {argument('at')}. To train on it, give "
            f"{argument('forecast', True)}, or ignore the {ignoring} to {argument('columns')}."
        )
        if timing.purpose != "preview":
            raise InputError(text)
        notice(text)
    _tell_of_history(name, timeline)
    waiting = len(facts_only_in(timeline, ~is_current)) - len(ended_facts(timeline))
    if waiting:
        notice(f"Facts of {name} that start after {timeline.present_text}, and are no evidence yet: {waiting:,}.")
    _tell_of_repeats(name, timeline)
    return parts


def _tell_of_history(name: str, timeline: Timeline) -> None:
    present = timeline.present_text
    ended = len(ended_facts(timeline))
    if ended:
        verb = "has" if ended == 1 else "have"
        notice(
            f"{counted(ended, 'fact')} of {name} {verb} ended by {present}: history, and no evidence of the present."
        )
    if ended and timeline.calendar.unit == "step":
        notice(f"If its starts and ends are no times, add start=none,end=none to {argument('columns')}.")
    backward = int(timeline.is_backward.sum())
    if backward:
        notice(f"In {counted(backward, 'row')} of {name}, the end is before the start. `kgpath audit` lists them.")


def _tell_of_repeats(name: str, timeline: Timeline) -> None:
    """Say how many of the data's own held-out rows are of facts that an earlier split has at another date."""
    held_out = timeline.facts.take(timeline.split > 0)
    repeats = int(held_out.among(timeline.facts.take(timeline.split == 0)).sum())
    if repeats:
        notice(
            f"Of the {len(held_out):,} held-out rows of {name}, {repeats:,} repeat a training fact at another date, "
            f"and are neither tested nor evidence. To test those too, train with {argument('forecast', True)}."
        )
