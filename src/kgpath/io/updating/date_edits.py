"""The occurrences that updates have added or removed, replayed over those that the source has now.

The ledger also keeps what the source last had of each edited fact. So a fact that returns has its dates again, and an
edit yields once the source says something new of its occurrence.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.eras import has_dates
from kgpath.graph.facts import Facts
from kgpath.graph.ledger import DateEdit, DateState, Fact, ids_by_key, keys_by_id, rows_of, table_of
from kgpath.graph.timeline import END, UNDATED
from kgpath.io.dates.changing import revised
from kgpath.io.dates.identity import IDENTITY, are_among
from kgpath.io.updating.spellings import spelled


def date_edits(occurrences: Facts, state: DateState, data: Dataset) -> list[DateEdit]:
    """Some occurrences of the data, by key."""
    keys = keys_by_id(occurrences.triples, data.entities, data.relations)
    return [DateEdit(*fact, state, *dates) for fact, dates in zip(keys, occurrences.dates.tolist(), strict=True)]


def without_overruled(old: Dataset, given: Sequence[DateEdit], gone: Sequence[Fact], data: Dataset) -> Dataset:
    """A run's `old` data without the edits that the `given` ones replace, nor any of facts that are `gone` altogether.

    Args:
        data: It has the names of both.
    """

    def identities(edits: Sequence[DateEdit]) -> list[tuple]:
        return [(fact, edit.start, edit.is_event) for fact, edit in zip(spelled(edits, data), edits, strict=True)]

    earlier = rows_of(DateEdit, old.ledger.dates)
    replaced = set(identities(given))
    forgotten = set(spelled(gone, data))
    rows = [
        edit
        for edit, identity in zip(earlier, identities(earlier), strict=True)
        if edit.state == "source" or not (identity in replaced or identity[0] in forgotten)
    ]
    return replace(old, ledger=replace(old.ledger, dates=table_of(DateEdit, rows)))


def redated(
    source: Dataset, edited: Dataset, facts: Sequence[Fact], old: Dataset, given: Sequence[DateEdit]
) -> Dataset:
    """The `edited` source with the `old` data's edits of dates, then the `given` ones, and with them in its ledger.

    Args:
        facts: Those of its other edits.
    """
    earlier = rows_of(DateEdit, old.ledger.dates)
    if not given and not earlier and (source.dating is None or not facts):
        return edited
    in_source = source.occurrences()
    edits = [*_standing(earlier, in_source, source), *given]
    rows = _occurrences(edits, edited)
    is_added = np.array([edit.state == "added" for edit in edits], bool)
    is_added = is_added[rows.is_known]
    rows = rows.take(rows.is_known)

    # Another edit has put the fact in the graph for these, and has not meant it to hold at all times.
    stored = edited.occurrences()
    stored = stored.take(stored.among(in_source) | ~stored.among(rows.take(has_dates(rows))))
    added = rows.take(is_added).without(edited.parts["refuted"])
    data = edited.with_occurrences(revised(stored, added, rows.take(~is_added)))

    touched = ids_by_key([*facts, *edits], source.entities, source.relations)
    last_read = in_source.take(in_source.among(Facts(touched[(touched >= 0).all(1)])))
    table = table_of(DateEdit, sorted({*edits, *date_edits(last_read, "source", source)}))
    return replace(data, ledger=replace(data.ledger, dates=table))


def with_source_dates(data: Dataset) -> Dataset:
    """A run's data with the occurrences of its edited facts as its source last had them."""
    edits = rows_of(DateEdit, data.ledger.dates)
    if not edits:
        return data
    last_read = _known([edit for edit in edits if edit.state == "source"], data)
    return data.with_occurrences(Facts.joined(data.occurrences().without(in_ledger(data)), last_read))


def in_ledger(data: Dataset) -> Facts:
    """All the occurrences that the data's ledger speaks of."""
    return _known(rows_of(DateEdit, data.ledger.dates), data)


def _standing(earlier: Sequence[DateEdit], in_source: Facts, source: Dataset) -> list[DateEdit]:
    """The user's edits of those occurrences of which the source says what it said before."""
    last_read = _known([edit for edit in earlier if edit.state == "source"], source)
    edits = [edit for edit in earlier if edit.state != "source"]
    rows = _occurrences(edits, source)
    is_known = rows.is_known
    rows = rows.take(is_known)
    now = in_source.take(in_source.among(rows))
    alike = (*IDENTITY, END)
    news = Facts.joined(now.take(~are_among(now, last_read, alike)), last_read.take(~are_among(last_read, now, alike)))
    stands = is_known.copy()
    stands[is_known] = ~are_among(rows, news)
    return [edit for edit, is_kept in zip(edits, stands, strict=True) if is_kept]


def _occurrences(edits: Sequence[DateEdit], data: Dataset) -> Facts:
    """With the data's ids, and -1 for a name that it lacks."""
    dates = np.array([edit[-len(UNDATED) :] for edit in edits], np.int64).reshape(-1, len(UNDATED))
    return Facts(ids_by_key(edits, data.entities, data.relations), dates=dates)


def _known(edits: Sequence[DateEdit], data: Dataset) -> Facts:
    rows = _occurrences(edits, data)
    return rows.take(rows.is_known)
