"""The facts that a user adds or removes at an update."""

from typing import Any

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.ledger import Edit, Fact, FormerFact, State, ids_by_key, keys_by_id, rows_of
from kgpath.io.changes import extended_for, numbered, without_merged_loops
from kgpath.io.readers.given_facts import read_beside, rejected
from kgpath.io.readers.named_facts import NamedFacts
from kgpath.io.reading import Reading
from kgpath.io.transfer import Admits
from kgpath.io.updating.same_facts import is_among
from kgpath.support.errors import InputError

_LISTS_COLUMNS = ("probability", "stored")
"""One of them is in every table of suggestions that kgpath writes, and in the review page's downloads."""


def additions(table: Any, data: Dataset, reading: Reading, admits: Admits) -> list[Edit]:
    """The true and the false rows of a file, a DataFrame or a list of triples. The true ones may bring new names."""
    _, given = read_beside(table, data.relations, reading)
    data = extended_for(data, given, admits)
    is_listed = not set(_LISTS_COLUMNS).isdisjoint(given.header)
    by_state: dict[State, NamedFacts | None] = {"true": given, "false": given.refuted}
    return [
        Edit(*fact, state, "list" if is_listed else "user")
        for state, facts in by_state.items()
        if facts is not None
        for fact in _keys(facts, data)
    ]


def removals(table: Any, data: Dataset, source: Dataset, reading: Reading) -> list[Edit]:
    """The facts that it lists. Each must be one that the run's `data` has or had, or that its `source` has now."""
    origin, given = read_beside(table, data.relations, reading)
    facts = _keys(rejected(given), data)
    is_known = np.zeros(len(facts), bool)
    for graph in (data, source):
        is_known |= is_among(ids_by_key(facts, graph.entities, graph.relations), graph.facts)
    # So that a command can be repeated.
    gone = {fact[:3] for fact in rows_of(FormerFact, data.ledger.former)}
    for fact, is_found in zip(facts, is_known, strict=True):
        if not is_found and fact not in gone:
            raise InputError(f"The graph has no fact {fact} to remove. Correct it in {origin}, or leave it out.")
    return [Edit(*fact, "absent", "user") for fact in facts]


def _keys(given: NamedFacts, data: Dataset) -> list[Fact]:
    """Each fact once, sorted. One with an entity that the data lacks stays as it was given."""
    given = without_merged_loops(given, data.entities)
    triples = numbered(given, data)
    is_known = (triples >= 0).all(1)
    unknown = [given[row] for row in np.flatnonzero(~is_known).tolist()]
    return sorted({*keys_by_id(triples[is_known], data.entities, data.relations), *unknown})
