"""A few facts added to a graph, or taken out of it."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.facts import NO_FACTS, Facts
from kgpath.graph.ledger import keys_by_id
from kgpath.graph.names import Names
from kgpath.io.attributes.describing import read_properties, with_properties, with_unlinked
from kgpath.io.dates.changing import applied_by_date, given_occurrences, names_whole_facts
from kgpath.io.dates.identity import are_among
from kgpath.io.merging.graphs import merged_evidence
from kgpath.io.pairs import read_pairs
from kgpath.io.readers.given_facts import read_beside, rejected
from kgpath.io.readers.named_facts import NamedFacts, ids_of
from kgpath.io.reading import Reading, tables_in
from kgpath.io.remedies import RefusalError
from kgpath.io.report import counted, sentence
from kgpath.io.transfer import Admits, with_new_relations
from kgpath.numerics.arrays import Ints, among
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice

NO_FALSE_FACTS = replace(NO_FACTS, truth=False)

_SLIP = 0.85
"""The similarity of a new relation's name to a known one's that earns a notice: one wrong letter in seven."""

_SLIPS_CHECKED = 10
"""Each takes a pass over the known names."""


def with_attributes(data: Dataset, text: Any, numbers: Any, reading: Reading) -> Dataset:
    """Further text and numbers, which take the place of those that an entity had. A text may be of a new entity."""
    if text is None and numbers is None:
        return data
    try:
        reading = reading.with_options(read_as=data.read_with.get("read_as"))
        properties = read_properties(text, numbers, data.entities, reading, may_all_be_new=True)
        entities = with_unlinked(data.entities, data.relations, properties)
        return replace(data, entities=with_properties(entities, properties, reading))
    except RefusalError as error:
        # These formats have just read the values.
        remedies = [remedy for remedy in error.remedies if "read_as" in remedy.options]
        raise RefusalError(error.cause, remedies, error.otherwise, is_tried=True) from None


def changed(
    data: Dataset, add: Any, remove: Any, merge: Any, reading: Reading, admits: Admits, learned: Sequence[int]
) -> Dataset:
    """`add` and `remove` are each a file, a DataFrame, a list of triples or None, and `merge` is as for `load`.

    An added fact is evidence, even if it was held out. The pairs may name what is added, and the facts what is merged.
    """
    given = None
    if add is not None:
        _, given = read_beside(add, data.relations, as_read(data, reading))
        data = extended_for(data, given, admits)
    if tables_in(merge):
        data = _merged(data, merge, reading.with_options(), learned)
    removed = NO_FACTS if remove is None else _read_removed(data, remove, reading)
    if given is None:
        return data if remove is None else applied(data, NO_FACTS, removed, NO_FALSE_FACTS)
    true = without_merged_loops(given, data.entities)
    added = given_occurrences(true, numbered(true, data), data)
    false = NO_FALSE_FACTS
    if given.refuted is not None:
        triples = numbered(without_merged_loops(given.refuted, data.entities), data)
        false = Facts(triples[(triples >= 0).all(1)], truth=False)
    return applied(data, added, removed, false)


def applied(data: Dataset, added: Facts, removed: Facts, false: Facts) -> Dataset:
    """The user's latest word wins: a false fact leaves the graph, and an added one stops being false.

    The `added` and the `removed` facts may be occurrences.
    """
    added = added.without(false)
    if added.is_dated and data.protocol == "tasks":
        notice(f"{data.name} is a benchmark of labelled tasks, so the dates of the added facts are dropped.")
        added = Facts(added.triples)
    if added.is_dated or data.dating is not None:
        return applied_by_date(data, added, removed, false)
    mentioned = Facts.joined(added, removed, false)
    parts = {name: facts.without(mentioned) for name, facts in data.parts.items()}
    parts["train"] = Facts.joined(parts["train"], added).distinct()
    parts["refuted"] = Facts.joined(data.parts["refuted"].without(added), false).distinct()
    return data.with_parts(parts)


def as_read(data: Dataset, reading: Reading) -> Reading:
    """For a file beside a graph: with the graph's columns, and with its formats unless others are given."""
    read_as = (*data.read_with.get("read_as", ()), *reading.read_as)
    return replace(reading.with_options(data.read_with.get("columns")), read_as=read_as)


def extended_for(data: Dataset, given: NamedFacts, admits: Admits) -> Dataset:
    """With the entities and the admitted relations that only the `given` facts name."""
    relations = _extended_relations(data.relations, given, admits)
    return replace(data, entities=_extended(data.entities, given), relations=relations)


def _merged(data: Dataset, merge: Any, reading: Reading, learned: Sequence[int]) -> Dataset:
    """Its `files` gain those of the pairs, so that no result is written over them."""
    merged = merged_evidence(data, read_pairs(merge, data, reading, with_unknown=True), learned)
    if len(merged.relations.vacated) > len(data.relations.vacated):
        notice(f"The run learned those relations apart. To learn them as one, train with {argument('merge')}.")
    return replace(merged, files=(*data.files, *map(str, reading.inputs)))


def without_merged_loops(given: NamedFacts, entities: Names) -> NamedFacts:
    """Without the facts between two names of one entity, as the graph itself is."""
    if not entities.merged:
        return given
    heads = ids_of(given.head, entities)
    rows = np.flatnonzero((heads >= 0) & (heads == ids_of(given.tail, entities))).tolist()
    loops = [
        row
        for row in rows
        if given.head[row] != given.tail[row] and not entities.aliases.keys().isdisjoint(given[row][::2])
    ]
    for row in loops[:1]:
        count = counted(len(loops), "given fact")
        notice(f"Ignored {count} between entities that are now one, such as {sentence(given[row])}.")
    return given.take(~np.isin(np.arange(len(given)), loops))


def _read_removed(data: Dataset, remove: Any, reading: Reading) -> Facts:
    """The facts that `remove` lists. One that the graph lacks is refused."""
    origin, given = read_beside(remove, data.relations, as_read(data, reading))
    given = without_merged_loops(rejected(given), data.entities)
    triples = numbered(given, data)
    is_stored = among(triples + 1, data.facts_ever.triples + 1)  # `among` takes no -1
    if not is_stored.all():
        first = given[int(is_stored.argmin())]
        raise InputError(f"The graph has no fact {first} to remove. Correct it in {origin}, or leave it out.")
    removed = given_occurrences(given, triples, data)
    check_dates_stored(origin, removed, data)
    return removed


def check_dates_stored(origin: str, removed: Facts, data: Dataset, others: Sequence[Facts] = ()) -> None:
    """Refuse to remove an occurrence of one of the graph's facts that neither it nor the `others` have."""
    if data.timeline is None or not removed.is_dated:
        return
    is_found = names_whole_facts(removed, data) | are_among(removed, Facts.joined(data.timeline.facts, *others))
    if not is_found.all():
        triple = removed.triples[[is_found.argmin()]]
        [fact] = keys_by_id(triple, data.entities, data.relations)
        raise InputError(
            f"The graph has {sentence(fact)} ({data.timeline.text(*triple[0].tolist())}), but not at the date that "
            f"{origin} gives. Correct that, or give no date to remove the fact altogether."
        )


def numbered(given: NamedFacts, data: Dataset) -> Ints:
    """Named facts in the data's ids, `[N, 3]`. An unknown entity is -1, and an unknown relation is refused."""
    directed_ids = np.array([data.relations.find_directed(name) for name in given.relation.values], np.int64)
    directed = directed_ids[given.relation.codes]
    triples = np.column_stack([ids_of(given.head, data.entities), directed >> 1, ids_of(given.tail, data.entities)])
    return np.where((directed & 1)[:, None], triples[:, ::-1], triples)


def _extended_relations(relations: Names, given: NamedFacts, admits: Admits) -> Names:
    """With the admitted relations that only the `given` facts name. A name that may be a slip is pointed out."""
    rows = np.flatnonzero(ids_of(given.relation, relations) < 0)
    unknown = sorted({given.relation[row] for row in rows.tolist()} - relations.inverses)
    extended = with_new_relations(relations, Names("relation", unknown), admits)
    for name in extended.keys[len(relations) :][:_SLIPS_CHECKED]:
        for similar in get_close_matches(name, relations.shown, n=1, cutoff=_SLIP):
            notice(f"{name!r} is much like {similar!r}. If they are one relation, correct its name.")
    return extended


def _extended(entities: Names, given: NamedFacts) -> Names:
    """With the entities that only the `given` facts name, which no run was trained on."""
    unknown: set[str] = set()
    for column in (given.head, given.tail):
        rows = np.flatnonzero(ids_of(column, entities) < 0)
        unknown.update(column[row] for row in rows.tolist())
    if not unknown:
        return entities
    new = sorted(unknown)
    others = " and others" if len(new) > 5 else ""
    notice(f"These entities are new to the graph: {quoted(new[:5])}{others}.")
    return entities.extended(new)
