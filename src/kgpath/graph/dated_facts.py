"""A graph's facts in time: which hold now, which are history, and how the graph was at another date."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from kgpath.graph.calendar import today
from kgpath.graph.eras import all_occurrences, as_it_was, ended_facts, facts_only_in, parts_with
from kgpath.graph.facts import DATED, NO_FACTS, Facts
from kgpath.graph.periods import dating_of
from kgpath.graph.split_facts import SplitFacts
from kgpath.graph.timeline import Dating, Timeline


@dataclass(frozen=True, eq=False)
class DatedFacts(SplitFacts):
    """What dates add to a `Dataset`. Without any, every fact holds now.

    Attributes:
        dating: The calendar and the present of its `timeline`, if it has dates.
    """

    dating: Dating | None = None

    @cached_property
    def timeline(self) -> Timeline | None:
        """Every occurrence of its dated facts, ended ones and test facts included. None if it has no dates."""
        return None if self.dating is None else Timeline(self.parts[DATED].distinct(), self.dating)

    @cached_property
    def evidence_timeline(self) -> Timeline | None:
        """The occurrences that an answer may use and show: all but the data's own held-out ones."""
        return None if self.timeline is None else self.timeline.take(self.timeline.split == 0)

    @cached_property
    def ended(self) -> Facts:
        """The facts that are history: each of their occurrences in the `evidence_timeline` is over by the present."""
        return NO_FACTS if self.evidence_timeline is None else ended_facts(self.evidence_timeline)

    @cached_property
    def not_current(self) -> Facts:
        """The `ended` facts and those that are yet to start. They are neither evidence nor to be offered."""
        timeline = self.evidence_timeline
        return NO_FACTS if timeline is None else facts_only_in(timeline, ~timeline.is_current)

    def as_of(self, tick: int) -> Self:
        """The data with that present, and with the facts that held or had happened by then. Ids stay as they are.

        Later occurrences leave the timeline. The data's own held-out facts stay held out.
        """
        if self.timeline is None:
            return self
        parts, dating = as_it_was(self.timeline, self.parts, self.visibility().predict.parts, tick)
        return replace(self, parts=parts, dating=dating)

    @property
    def is_split_by_time(self) -> bool:
        """Such data learns from ended facts too, so its splits have them."""
        return self.dating is not None and self.dating.test_from is not None

    @property
    def facts_ever(self) -> Facts:
        """The `true_facts` and those that are `not_current`, each once."""
        return self.true_facts if self.dating is None else Facts(self.occurrences().triples).distinct()

    def occurrences(self) -> Facts:
        """Those of the `timeline`, and one without dates for each of the other `true_facts`, sorted."""
        views = self.visibility()
        return all_occurrences(self.parts, views.whole.parts, views.predict.parts)

    def as_of_today(self) -> Self:
        """With today as its present, if its dates are of the calendar. The facts that have ended since are history."""
        if self.dating is None or self.dating.calendar.unit == "step" or self.dating.now >= today():
            return self
        return replace(self, dating=replace(self.dating, now=today())).with_occurrences(self.occurrences())

    def with_occurrences(self, occurrences: Facts) -> Self:
        """The data with just those `occurrences` of true facts.

        A fact stays in the split that kgpath drew for it, and a new one is for training.
        """
        dating = dating_of(occurrences, self.dating)
        parts = parts_with(occurrences, dating, self.parts, self.visibility().predict.parts)
        return replace(self, parts=parts, dating=dating)
