"""Which of a graph's dated facts are in which split, at one time or another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kgpath.graph.calendar import Calendar
from kgpath.graph.facts import DATED, NO_FACTS, Facts, Parts
from kgpath.graph.timeline import SPLIT, UNDATED, Dating, Timeline
from kgpath.numerics.arrays import Ints, Mask

_SPLITS = ("train", "valid", "test")


def facts_of(timeline: Timeline, rows: Mask) -> Facts:
    """The facts that occur in the rows of a mask `[N]`, each once and without dates."""
    return Facts(timeline.triples[rows]).distinct()


def without_dates(facts: Facts, split: int = 0) -> Facts:
    """The facts as occurrences that were given without dates."""
    dates = np.tile(UNDATED, (len(facts), 1))
    dates[:, SPLIT] = split
    return Facts(facts.triples, dates=dates)


def has_dates(occurrences: Facts) -> Mask:
    """Which of them have a start or an end, `[N]`."""
    return (occurrences.dates[:, :SPLIT] != UNDATED[:SPLIT]).any(axis=1)


def of_dated_facts(occurrences: Facts) -> Facts:
    """Those of the facts that have any date."""
    return occurrences.take(occurrences.among(occurrences.take(has_dates(occurrences))))


def by_first_occurrence(timeline: Timeline) -> Parts:
    """The splits of a timeline that is split by time."""
    return in_first_splits(timeline, periods_by_time(timeline))


def periods_by_time(timeline: Timeline) -> Ints:
    """For each occurrence of such a one, 0 if it starts in training, 1 in validation and 2 in the test, `[N]`."""
    assert timeline.valid_from is not None
    assert timeline.test_from is not None
    return np.searchsorted([timeline.valid_from, timeline.test_from], timeline.start, "right")


def in_first_splits(timeline: Timeline, numbers: Ints) -> Parts:
    """Each fact in the first split that any of its occurrences has the number of, `[N]`. That of -1 is in none."""
    splits: Parts = {}
    for number, name in enumerate(_SPLITS):
        splits[name] = facts_of(timeline, numbers == number).without(Facts.joined(NO_FACTS, *splits.values()))
    return splits


def ended_facts(timeline: Timeline) -> Facts:
    """The facts of which every occurrence is over by the timeline's present."""
    return facts_only_in(timeline, timeline.has_ended(timeline.present))


def facts_only_in(timeline: Timeline, rows: Mask) -> Facts:
    """The facts that occur in the rows of a mask `[N]`, and in no other."""
    return facts_of(timeline, rows).without(facts_of(timeline, ~rows)) if rows.any() else NO_FACTS


def placed(timeline: Timeline, counts: Mask, parts: Parts, evidence: Sequence[str]) -> Parts:
    """The splits with just those dated facts that have an occurrence that `counts`, `[N]`. Undated facts stay.

    A fact is in the first of the data's own splits that has such an occurrence.

    Args:
        evidence: The parts that are not the data's own held-out ones. A fact that is in one of them stays there.
    """
    splits = in_first_splits(timeline, np.where(counts, timeline.split, -1))
    for drawn in set(evidence).intersection(_SPLITS[1:]):
        stays = splits["train"].among(parts[drawn])
        splits[drawn] = Facts.joined(splits[drawn], splits["train"].take(stays))
        splits["train"] = splits["train"].take(~stays)
    return {name: Facts.joined(facts, parts[name].without(timeline.facts)).distinct() for name, facts in splits.items()}


def all_occurrences(parts: Parts, true: Sequence[str], evidence: Sequence[str]) -> Facts:
    """The dated ones, and one without dates for each other fact of the `true` parts. `evidence` is as for `placed`."""
    tables = [parts[DATED]] if DATED in parts else []
    for name in true:
        undated = parts[name].without(parts.get(DATED, NO_FACTS))
        tables.append(without_dates(undated, 0 if name in evidence else _SPLITS.index(name)))
    return Facts.joined(*tables).distinct()


def parts_with(occurrences: Facts, dating: Dating | None, parts: Parts, evidence: Sequence[str]) -> Parts:
    """The parts of `DatedFacts.with_occurrences`. Without a `dating`, none of the occurrences has a date."""
    timeline = Timeline(occurrences.distinct(), dating or Dating(Calendar("step"), 0))
    counts = timeline.is_current | (timeline.test_from is not None)
    splits = {name: parts[name].take(parts[name].among(occurrences)) for name in _SPLITS}
    undated = {name: facts for name, facts in parts.items() if name != DATED}
    dated = {} if dating is None else {DATED: of_dated_facts(timeline.facts)}
    return undated | placed(timeline, counts, splits, evidence) | dated


def as_it_was(timeline: Timeline, parts: Parts, evidence: Sequence[str], tick: int) -> tuple[Parts, Dating]:
    """The parts and the dating of `DatedFacts.as_of`."""
    has_begun = np.minimum(timeline.start, timeline.end) <= tick  # one that runs backwards is still to be reported
    splits = placed(timeline, timeline.holds(tick), parts, evidence)
    dating = replace(timeline.dating, now=timeline.calendar.moment(tick))
    return parts | splits | {DATED: timeline.facts.take(has_begun)}, dating


def known_before_tests(timeline: Timeline, parts: Parts) -> Facts:
    """The occurrences that learning may see: those before the test period, or else of no test fact."""
    if timeline.test_from is not None:
        return timeline.facts.take(timeline.start < timeline.test_from)
    return timeline.facts.take(timeline.split < _SPLITS.index("test")).without(parts["test"])
