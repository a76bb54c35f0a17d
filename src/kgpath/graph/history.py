"""Dated facts in the order of time, which is what forecasts learn from and are made from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kgpath.graph.calendar import NO_END, NO_START
from kgpath.graph.facts import Facts
from kgpath.graph.names import Names
from kgpath.graph.timeline import Timeline
from kgpath.numerics.arrays import Floats, Ints, at_most, distinct


@dataclass(frozen=True, eq=False)
class History:
    """N occurrences of facts, by their start. An undated fact is one that has always held.

    It numbers entities and relations by when they first occur. So no later fact can shift an id, nor with it a
    random draw or the order of a sum.

    Attributes:
        entity_ids: Each entity's id in the data, `[entities]`.
        relation_ids: Each relation's, `[relations]`.
        triples: `[N, 3]`.
        start: Each one's first tick, or `NO_START`, `[N]`.
        end: Its last, or `NO_END`, `[N]`.
    """

    entities: Names
    relations: Names
    entity_ids: Ints
    relation_ids: Ints
    triples: Ints
    start: Ints
    end: Ints

    @classmethod
    def of(
        cls, entities: Names, relations: Names, timeline: Timeline, undated: Facts, first_relations: Sequence[int] = ()
    ) -> "History":
        """The `first_relations`, which are ids in the data, are numbered in that order, before all others."""
        timeline = timeline.take(~timeline.is_backward)
        triples = np.concatenate([undated.triples, timeline.triples])
        start = np.concatenate([np.full(len(undated), NO_START), timeline.start])
        end = np.concatenate([np.full(len(undated), NO_END), timeline.end])
        known_from = _known_from(start, end)

        entity_ids = _by_first_occurrence(entities, triples[:, ::2].ravel(), known_from.repeat(2))
        relation_ids = _by_first_occurrence(relations, triples[:, 1], known_from)
        relation_ids = np.array([*dict.fromkeys([*first_relations, *relation_ids.tolist()])], np.int64)
        new_entity_ids = _positions(entity_ids, len(entities))
        new_relation_ids = _positions(relation_ids, len(relations))
        triples = Facts(triples).renumbered(entity_ids=new_entity_ids, relation_ids=new_relation_ids).triples
        order = np.lexsort((end, *triples.T[::-1], start))
        return cls(
            Names("entity", [entities[entity] for entity in entity_ids.tolist()]),
            Names("relation", [relations[relation] for relation in relation_ids.tolist()]),
            entity_ids,
            relation_ids,
            triples[order],
            start[order],
            end[order],
        )

    def before(self, tick: int) -> "History":
        """What was known when that period began. An end that came later is open, and later names are gone."""
        is_known = _known_from(self.start, self.end) < tick
        triples = self.triples[is_known]
        entities = triples[:, ::2].max(initial=-1) + 1
        relations = triples[:, 1].max(initial=-1) + 1
        return History(
            replace(self.entities, keys=self.entities.keys[:entities]),
            replace(self.relations, keys=self.relations.keys[:relations]),
            self.entity_ids[:entities],
            self.relation_ids[:relations],
            triples,
            self.start[is_known],
            np.where(self.end < tick, self.end, NO_END)[is_known],
        )

    @cached_property
    def ticks(self) -> Ints:
        """Those at which some fact happens or starts, ascending."""
        return np.unique(self.start[self.start != NO_START])

    def beginning(self, tick: int) -> Ints:
        """The facts that happen or start in a period, each once, `[M, 3]`."""
        first, last = self.start.searchsorted([tick, tick + 1])
        return distinct(self.triples[first:last])

    def sampled_periods(self, first: int, most: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Up to `most` periods from `first` to the last, and how many each stands for.

        They are drawn at random, since an even grid may fall on one weekday. And those in which nothing began are drawn
        apart, with a third of the budget, since they may be nearly all.
        """
        eventful = self.ticks[self.ticks >= first]
        quiet_before = eventful - first - np.arange(len(eventful))
        quiet = int(quiet_before.max(initial=0))
        nth = np.sort(rng.choice(quiet, min(quiet, most // 3), replace=False))
        drawn_quiet = first + nth + quiet_before.searchsorted(nth, "right")
        drawn = at_most(eventful, most - len(nth), rng)
        stands_for = np.repeat([len(eventful) / max(len(drawn), 1), quiet / max(len(nth), 1)], [len(drawn), len(nth)])
        return np.append(drawn, drawn_quiet), stands_for

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that can be learned from it."""
        return hashlib.sha256(np.column_stack([self.triples, self.start, self.end]).tobytes()).hexdigest()

    def in_data(self, triples: Ints) -> Ints:
        """Its (head, relation, tail) rows `[M, 3]` with the data's ids."""
        return Facts(triples).renumbered(entity_ids=self.entity_ids, relation_ids=self.relation_ids).triples

    def from_data(self, triples: Ints) -> Ints:
        """The reverse. A row with a name that it lacks is dropped."""
        size = 1 + max(triples.max(initial=0), self.entity_ids.max(), self.relation_ids.max())
        entity_ids = _positions(self.entity_ids, size)
        relation_ids = _positions(self.relation_ids, size)
        return Facts(triples).renumbered(entity_ids=entity_ids, relation_ids=relation_ids).triples


def _known_from(start: Ints, end: Ints) -> Ints:
    """The first tick at which each occurrence is on record. One that has only an end is on record from then."""
    return np.where((start == NO_START) & (end != NO_END), end, start)


def _by_first_occurrence(names: Names, ids: Ints, ticks: Ints) -> Ints:
    """The distinct `ids`, by their earliest tick and then by key."""
    first = np.full(len(names), NO_END)
    np.minimum.at(first, ids, ticks)
    rows = zip(first.tolist(), names.keys, range(len(names)), strict=True)
    return np.array([number for tick, _, number in sorted(rows) if tick != NO_END], np.int64)


def _positions(ids: Ints, count: int) -> Ints:
    """Where `ids` has each of `count` ids, or -1."""
    positions = np.full(count, -1)
    positions[ids] = np.arange(len(ids))
    return positions
