"""The facts that a user adds or removes at an update."""

from typing import Any, NamedTuple

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.eras import has_dates
from kgpath.graph.facts import Facts
from kgpath.graph.ledger import DateEdit, Edit, Fact, FormerFact, State, ids_by_key, keys_by_id, rows_of
from kgpath.io.changes import check_dates_stored, extended_for, numbered, without_merged_loops
from kgpath.io.dates.changing import as_occurrences, given_occurrences, names_whole_facts
from kgpath.io.dates.identity import are_among
from kgpath.io.readers.given_facts import read_beside, rejected
from kgpath.io.readers.named_facts import NamedFacts
from kgpath.io.reading import Reading
from kgpath.io.transfer import Admits, in_terms_of
from kgpath.io.updating.date_edits import date_edits, in_ledger
from kgpath.io.updating.same_facts import is_among
from kgpath.support.errors import InputError

_LISTS_COLUMNS = ("probability", "stored")
"""One of them is in every table of suggestions that kgpath writes, and in the review page's downloads."""


class Given(NamedTuple):
    """What a table says of facts as a whole, and of single occurrences."""

    edits: list[Edit]
    dates: list[DateEdit]


def additions(table: Any, data: Dataset, reading: Reading, admits: Admits) -> Given:
    """The true and the false rows of a file, a DataFrame or a list of triples. The true ones may bring new names."""
    _, given = read_beside(table, data.relations, reading)
    data = extended_for(data, given, admits)
    is_listed = not set(_LISTS_COLUMNS).isdisjoint(given.header)
    by_state: dict[State, NamedFacts | None] = {"true": given, "false": given.refuted}
    edits = [
        Edit(*fact, state, "list" if is_listed else "user")
        for state, facts in by_state.items()
        if facts is not None
        for fact in _keys(facts, data)
    ]
    if given.dates is None and data.dating is None:
        return Given(edits, [])
    rows = _occurrences(given, data)
    # A row without dates says that a fact which had ended holds again.
    return Given(edits, date_edits(rows.take(has_dates(rows) | rows.among(data.not_current)), "added", data))


def removals(table: Any, data: Dataset, source: Dataset, reading: Reading) -> Given:
    """The facts that it lists. Each must be one that the run's `data` has or had, or that its `source` has now."""
    origin, given = read_beside(table, data.relations, reading)
    given = rejected(given)
    facts = _keys(given, data)
    is_known = np.zeros(len(facts), bool)
    for graph in (data, source):
        is_known |= is_among(ids_by_key(facts, graph.entities, graph.relations), graph.facts_ever.triples)
    # So that a command can be repeated.
    gone = {fact[:3] for fact in (*rows_of(FormerFact, data.ledger.former), *rows_of(DateEdit, data.ledger.dates))}
    for fact, is_found in zip(facts, is_known, strict=True):
        if not is_found and fact not in gone:
            raise InputError(f"The graph has no fact {fact} to remove. Correct it in {origin}, or leave it out.")
    if given.dates is None or data.dating is None:
        return Given([Edit(*fact, "absent", "user") for fact in facts], [])

    rows = _occurrences(given, data)
    once_had = Facts.joined(in_ledger(data), in_terms_of(source.occurrences(), source, data))
    check_dates_stored(origin, rows, data, [once_had])
    is_whole = names_whole_facts(rows, data) & ~(has_dates(rows) & are_among(rows, once_had))
    dates = date_edits(rows.take(~is_whole), "removed", data)
    in_part = {edit[:3] for edit in dates}.difference(keys_by_id(rows.triples[is_whole], data.entities, data.relations))
    return Given([Edit(*fact, "absent", "user") for fact in facts if fact not in in_part], dates)


def _occurrences(given: NamedFacts, data: Dataset) -> Facts:
    """The rows whose names the data has."""
    given = without_merged_loops(given, data.entities)
    rows = as_occurrences(given_occurrences(given, numbered(given, data), data))
    return rows.take(rows.is_known).distinct()


def _keys(given: NamedFacts, data: Dataset) -> list[Fact]:
    """Each fact once, sorted. One with an entity that the data lacks stays as it was given."""
    given = without_merged_loops(given, data.entities)
    triples = numbered(given, data)
    is_known = (triples >= 0).all(1)
    unknown = [given[row] for row in np.flatnonzero(~is_known).tolist()]
    return sorted({*keys_by_id(triples[is_known], data.entities, data.relations), *unknown})
