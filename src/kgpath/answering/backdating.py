"""A graph as it was known at a date."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from kgpath.graph.calendar import NO_END
from kgpath.graph.dataset import Dataset
from kgpath.graph.eras import of_dated_facts
from kgpath.graph.facts import DATED
from kgpath.graph.names import Names
from kgpath.graph.steering import UNSTEERED
from kgpath.graph.timeline import END, END_UNIT, START, Timeline
from kgpath.io.assemble import as_source, reassembled
from kgpath.io.report import counted
from kgpath.numerics.arrays import Ints
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.messages import collected_notices, notice


def tick_of(data: Dataset, at: Any) -> int:
    """The period of a user's date."""
    if data.timeline is None:
        raise InputError(
            f"The facts of {data.name} have no dates, so {argument('at')} cannot tell which held. Leave it out, "
            "or give the graph a column `time`, or `start` and `end`."
        )
    return data.timeline.calendar.tick(at)


def as_known_at(data: Dataset, tick: int) -> Dataset:
    """With the facts that held or had happened by then, and with no later date. Ids stay as they are."""
    assert data.timeline is not None
    then = data.as_of(tick).with_parts({DATED: known_by(data.timeline, tick).facts})
    if not then.evidence(None, "predict").num_edges:
        calendar = data.timeline.calendar
        ticks = np.append(data.timeline.start, data.timeline.end)
        ticks = ticks[np.abs(ticks) != NO_END]
        raise InputError(
            f"No fact of {data.name} held at {calendar.text(tick)}. Its dates run from {calendar.text(ticks.min())} "
            f"to {calendar.text(ticks.max())}: give another {argument('at')}."
        )
    return then


def as_read_at(data: Dataset, tick: int) -> Dataset:
    """The same as if it had been read then: it lacks the names that only later facts have, and is split afresh."""
    then = as_known_at(data, tick)
    assert then.dating is not None
    known = then.facts_ever
    later_entities = np.setdiff1d(data.facts_ever.pairs, known.pairs)
    entities, entity_ids = _without(data.entities, later_entities)
    relations, relation_ids = _without(data.relations, np.setdiff1d(data.facts_ever.relation, known.relation))
    if len(later_entities):
        date = then.dating.calendar.text(tick)
        notice(f"Unknown at {date}, since only later facts have them: {counted(len(later_entities), 'name')}.")
    parts = {
        name: facts.renumbered(entity_ids=entity_ids, relation_ids=relation_ids) for name, facts in then.parts.items()
    }
    dating = replace(then.dating, valid_from=None, test_from=None)
    then = replace(then, entities=entities, relations=relations, parts=parts, dating=dating, steering=UNSTEERED)
    with collected_notices():  # they were given when it was read
        read = reassembled(then, as_source(then))
    # Step numbers have their last one for a present, which may be before the date.
    return read if read.dating is None else read.as_of(int(read.dating.calendar.ticks(dating.now)))


def _without(names: Names, dropped: Ints) -> tuple[Names, Ints]:
    """The other names, and the new id of each old one, or -1."""
    kept = np.delete(np.arange(len(names)), dropped)
    new_ids = np.full(len(names), -1)
    new_ids[kept] = np.arange(len(kept))
    return names.take(kept.tolist()), new_ids


@lru_cache(1)  # a forecast dates all of its steps by one tick
def known_by(timeline: Timeline, tick: int) -> Timeline:
    """The timeline with that present. It has no occurrence that began later, and an end that came later is open."""
    begun = timeline.take(np.minimum(timeline.start, timeline.end) <= tick)
    dates = begun.facts.dates.copy()
    is_open = begun.end > tick
    dates[is_open, END] = NO_END
    dates[is_open, END_UNIT] = 0
    dating = replace(timeline.dating, now=timeline.calendar.moment(tick))
    return Timeline(of_dated_facts(replace(begun.facts, dates=dates).distinct()), dating)


def has_seen_later_facts(run: StoredRun) -> bool:
    """Whether its graph stops at its present, and the run was trained on one that goes on."""
    trained = run.trained_on.timeline
    asked = run.data.timeline
    if trained is None or asked is None or trained is asked:
        return False
    return _last_moment(asked) < asked.calendar.moment(asked.present + 1) <= _last_moment(trained)


@lru_cache(4)
def _last_moment(timeline: Timeline) -> int:
    """The last at which a fact starts, ends or happens. A fact that runs backwards is left aside."""
    moments = timeline.facts.dates[~timeline.is_backward][:, [START, END]]
    return int(moments[moments != NO_END].max(initial=-NO_END))
