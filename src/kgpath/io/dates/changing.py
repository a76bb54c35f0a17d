"""Occurrences that are added to a dated graph, or taken out of it."""

from dataclasses import replace

import numpy as np

from kgpath.graph.calendar import NO_END, NO_START
from kgpath.graph.dataset import SPLITS, Dataset
from kgpath.graph.eras import has_dates, without_dates
from kgpath.graph.facts import Facts
from kgpath.graph.timeline import END, IS_EVENT, SPLIT, START, START_UNIT, Timeline
from kgpath.io.dates.identity import are_among
from kgpath.io.dates.written import read_dates
from kgpath.io.readers.named_facts import NamedFacts
from kgpath.io.remedies import RefusalError
from kgpath.numerics.arrays import Ints, Mask


def given_occurrences(given: NamedFacts, triples: Ints, data: Dataset) -> Facts:
    """Rows for a graph, whose facts have those ids `[N, 3]`, with their dates if they have any.

    A row with only an end is of the occurrence that ends then, or else of the last one that was open.
    """
    if given.dates is None:
        return Facts(triples)
    try:
        [dates] = read_dates([given.dates], data.dating.calendar.unit if data.dating else "")
    except RefusalError as error:
        raise RefusalError(error.cause, error.remedies, error.otherwise, is_tried=True) from None
    occurrences = Facts(triples, dates=dates)
    if data.timeline is not None:
        for row in np.flatnonzero((dates[:, START] == NO_START) & (dates[:, END] != NO_END)).tolist():
            closed = _closed_by(data.timeline, triples[row], dates[row, END])
            if closed is not None:
                dates[row, [START, START_UNIT]] = closed[[START, START_UNIT]]
    return occurrences if has_dates(occurrences).any() else Facts(triples)


def _closed_by(timeline: Timeline, triple: Ints, end: int) -> Ints | None:
    """The dates of the fact's occurrence of which that can be the end, `[6]`."""
    stored = timeline.facts.dates[timeline.occurrences(triple[None])[0]]
    stored = stored[(stored[:, IS_EVENT] == 0) & (stored[:, START] <= end)]
    fitting = [*stored[stored[:, END] == NO_END], *stored[stored[:, END] == end]]
    return fitting[-1] if fitting else None


def as_occurrences(facts: Facts) -> Facts:
    """With a row of no dates for each, unless they have some."""
    return facts if facts.is_dated else without_dates(facts)


def names_whole_facts(removed: Facts, data: Dataset) -> Mask:
    """Which rows to remove mean a fact at all times, `[N]`: they have no dates, or the graph has none for the fact."""
    if data.timeline is None:
        return np.ones(len(removed), bool)
    return ~has_dates(as_occurrences(removed)) | ~removed.among(data.timeline.facts)


def revised(stored: Facts, added: Facts, removed: Facts) -> Facts:
    """Occurrences without the `removed` ones, and with the `added` in the place of those that they give anew.

    A fact that gains a date is no longer undated.
    """
    is_outdated = ~has_dates(stored) & stored.among(added.take(has_dates(added)))
    is_named = are_among(stored, Facts.joined(added, removed))
    return Facts.joined(stored.take(~is_outdated & ~is_named), added)


def _latest_moment(facts: Facts) -> int:
    moments = as_occurrences(facts).dates[:, [START, END]]
    return int(moments[moments != NO_END].max(initial=NO_START))


def applied_by_date(data: Dataset, added: Facts, removed: Facts, false: Facts) -> Dataset:
    """As `applied`, if the graph or the `added` facts have dates."""
    if data.dating is not None and _latest_moment(added) > data.dating.now:
        data = data.as_of_today()  # or what has started or ended since it was read would not count
    removed = as_occurrences(removed)
    is_whole = names_whole_facts(removed, data)
    stored = data.occurrences().without(Facts.joined(removed.take(is_whole), false))
    added = as_occurrences(added)
    # A row without dates says nothing new of a fact that holds.
    evidence = stored.take(stored.dates[:, SPLIT] == 0).without(data.not_current)
    news = added.take(has_dates(added) | ~added.among(evidence))
    splits = {name: data.parts[name].without(added) for name in SPLITS}
    refuted = Facts.joined(data.parts["refuted"].without(added), false).distinct()
    data = data.with_parts(splits | {"refuted": replace(refuted, truth=False)})
    return data.with_occurrences(revised(stored, news, removed.take(~is_whole)))
