"""Reviewers' decisions as JSON, with the names that a graph shows. It is not part of the public API."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kgpath.answering.constraint_rows import minable_graph
from kgpath.graph.dataset import Dataset
from kgpath.graph.ledger import Fact, ids_by_key
from kgpath.io.left_out import ROLES
from kgpath.storage.decision_log import Entry
from kgpath.storage.pair_decisions import Pair
from kgpath.storage.reviews import Decisions

_DETAILS = ("time", "reviewer", "note", "probability", "was_stored", "in_bulk", "is_undoing", "number", "step")


def decision_rows(entries: Sequence[Entry], decisions: Decisions, data: Dataset) -> list[dict[str, Any]]:
    """For each entry, its fact or its pair, its `decision`, and the other fields of an `Entry`."""
    subjects = {entry.subject for entry in entries}
    subjects |= {decisions.current(entry.instead_of) for entry in entries if entry.instead_of}
    facts = [subject for subject in subjects if not isinstance(subject, Pair)]
    named: dict[Any, dict[str, Any]] = dict(zip(facts, _named(facts, data), strict=True))
    named |= {subject: decisions.named(subject) for subject in subjects if isinstance(subject, Pair)}
    return [
        {
            **named[entry.subject],
            "decision": entry.verdict,
            "instead_of": entry.instead_of and named[decisions.current(entry.instead_of)],
            **{name: getattr(entry, name) for name in _DETAILS},
        }
        for entry in entries
    ]


def _named(facts: Sequence[Fact], data: Dataset) -> list[dict[str, Any]]:
    """Each fact's ids, its display names where the graph has them, and whether it is `known`, if only as history."""
    if not facts:
        return []
    triples = ids_by_key(facts, data.entities, data.relations)
    triples[:, 1] *= 2  # a relation's forward edge type
    has_names = (triples >= 0).all(1)
    is_known = np.zeros(len(facts), bool)
    is_known[has_names] = minable_graph(data).has(triples[has_names])
    rows = []
    for fact, known in zip(facts, is_known.tolist(), strict=True):
        row: dict[str, Any] = {}
        for role, names, key in zip(ROLES, (data.entities, data.relations, data.entities), fact, strict=True):
            row[role] = names[names.ids[key]] if key in names.ids else key
            row[f"{role}_id"] = key
        rows.append(row | {"known": known})
    return rows
