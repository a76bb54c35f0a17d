"""How much of a run a report looks at. Unless relations are named, budgets of work keep a large run's report quick."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from kgpath.api.run import Run, stored_run
from kgpath.viz.selection import Relations, subjects

# Round numbers. On fb15k-237-qa a query takes about 3 ms, an audited fact 14 ms and a scored one 27 ms.
_SMALL_GRAPH = 10_000  # facts, up to which nothing is left out
_QUERIES = 5000
_AUDITED = 1000
_SCORED = 500
_IN_DETAIL = 6  # relations


class Scope:
    """The relations of each part of a report, by name.

    Attributes:
        relations: All that it is about.
        is_named: Whether they were asked for, one by one or as "all".
        is_quick: Whether the budgets hold.
    """

    def __init__(self, run: Run, relation: Relations) -> None:
        self.run = run
        self.relations = [subject.relation for subject in subjects(run, relation)]
        self.is_named = bool(relation)
        self.is_quick = not self.is_named and len(run.data.facts) > _SMALL_GRAPH

    @property
    def is_whole(self) -> bool:
        """Whether it has all of the run's relations."""
        return len(self.relations) == len(self.run.relations)

    @property
    def queries(self) -> int | None:
        """The most that a search for missing facts asks."""
        return _QUERIES if self.is_quick else None

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Each relation's number of facts."""
        data = self.run.data
        return dict(zip(data.relations.shown, data.sizes(data.facts).tolist(), strict=True))

    @cached_property
    def held_out(self) -> dict[str, int]:
        """Each relation's number of facts that a run is scored on."""
        data = self.run.data
        config = stored_run(self.run).config
        facts = getattr(data, config.evaluate_on)
        timeline = data.timeline
        if timeline and timeline.valid_from is not None and timeline.test_from is not None:  # each occurrence counts
            is_tested = timeline.start >= timeline.test_from
            is_validated = (timeline.start >= timeline.valid_from) & ~is_tested
            facts = timeline.triples[is_tested if config.evaluate_on == "test" else is_validated]
        counts = data.sizes(facts).clip(0, config.scored_facts)
        return dict(zip(data.relations.shown, counts.tolist(), strict=True))

    def ordered(self, leading: Iterable[str] = ()) -> list[str]:
        """The `leading` relations, and then the others from the largest down."""
        return list(dict.fromkeys([*leading, *sorted(self.relations, key=lambda name: -self.sizes[name])]))

    def answerable(self, leading: Iterable[str] = ()) -> list[str]:
        """Those of `ordered` that give answers. If none does, all, so that asking says why."""
        stored = stored_run(self.run)
        names = {stored.data.relations[relation] for relation in stored.answerable}
        return [name for name in self.ordered(leading) if name in names] or self.relations

    def audited(self, leading: Iterable[str]) -> list[str]:
        names = self.answerable(leading)
        return _within(_AUDITED, names, self.sizes) if self.is_quick else names

    def scored(self, leading: Iterable[str]) -> list[str]:
        """For a run that has no metrics yet."""
        names = self.ordered(leading)
        return _within(_SCORED, names, self.held_out) if self.is_quick else names

    def in_detail(self, leading: Iterable[str]) -> list[str]:
        return self.ordered(leading)[: None if self.is_named else _IN_DETAIL]


def _within(budget: int, names: list[str], costs: Mapping[str, int]) -> list[str]:
    """In turn, each that costs something and still fits."""
    kept = []
    for name in names:
        if 0 < costs[name] <= budget:
            kept.append(name)
            budget -= costs[name]
    return kept
