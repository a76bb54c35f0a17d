"""Which of a graph's dated facts are in which split, at one time or another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kgpath.graph.facts import DATED, NO_FACTS, Facts, Parts
from kgpath.graph.timeline import Dating, Timeline
from kgpath.numerics.arrays import Mask

_SPLITS = ("train", "valid", "test")


def facts_of(timeline: Timeline, rows: Mask) -> Facts:
    """The facts that occur in the rows of a mask `[N]`, each once and without dates."""
    return Facts(timeline.triples[rows]).distinct()


def ended_facts(timeline: Timeline) -> Facts:
    """The facts of which every occurrence is over by the timeline's present."""
    has_ended = timeline.has_ended(timeline.present)
    if not has_ended.any():
        return NO_FACTS
    return facts_of(timeline, has_ended).without(facts_of(timeline, ~has_ended))


def placed(timeline: Timeline, counts: Mask, parts: Parts, evidence: Sequence[str]) -> Parts:
    """The splits with just those dated facts that have an occurrence that `counts`, `[N]`. Undated facts stay.

    A fact is in the first of the data's own splits that has such an occurrence.

    Args:
        evidence: The parts that are not the data's own held-out ones. A fact that is in one of them stays there.
    """
    splits = {name: parts[name].without(timeline.facts) for name in _SPLITS}
    taken = NO_FACTS
    for number, name in enumerate(_SPLITS):
        facts = facts_of(timeline, counts & (timeline.split == number)).without(taken)
        taken = Facts.joined(taken, facts)
        if number == 0:
            for drawn in set(evidence).intersection(_SPLITS[1:]):
                is_drawn = facts.among(parts[drawn])
                splits[drawn] = Facts.joined(splits[drawn], facts.take(is_drawn))
                facts = facts.take(~is_drawn)
        splits[name] = Facts.joined(splits[name], facts)
    return {name: facts.distinct() for name, facts in splits.items()}


def as_it_was(timeline: Timeline, parts: Parts, evidence: Sequence[str], tick: int) -> tuple[Parts, Dating]:
    """The parts and the dating of `Dataset.as_of`."""
    has_begun = np.minimum(timeline.start, timeline.end) <= tick  # one that runs backwards is still to be reported
    splits = placed(timeline, timeline.holds(tick), parts, evidence)
    dating = replace(timeline.dating, now=timeline.calendar.moment(tick))
    return parts | splits | {DATED: timeline.facts.take(has_begun)}, dating


def known_before_tests(timeline: Timeline, parts: Parts) -> Facts:
    """The occurrences that learning may see: those before the test period, or else of no test fact."""
    if timeline.test_from is not None:
        return timeline.facts.take(timeline.start < timeline.test_from)
    return timeline.facts.take(timeline.split < _SPLITS.index("test")).without(parts["test"])
