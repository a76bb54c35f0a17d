"""From pairs by name to pairs of a graph's ids."""

from dataclasses import replace
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.names import Names
from kgpath.io.pairs.columns import pairs_shape
from kgpath.io.pairs.decided import DecidedPairs, End, NamedPairs, Pairs
from kgpath.io.pairs.sources import named_pairs
from kgpath.io.reading import Reading, tables_in
from kgpath.io.report import Report, counted
from kgpath.io.source import Source
from kgpath.io.tables.column import Column
from kgpath.numerics.arrays import Ints, Mask, distinct, no_rows
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice

_UNKNOWN = -1
_AMBIGUOUS = -2


class _Found(NamedTuple):
    """What a table's pairs are among the names of one kind.

    Attributes:
        ids: Directed ids, or `_UNKNOWN` or `_AMBIGUOUS`, `[N, 2]`.
        is_respelled: Whether a name was found only but for case, spacing or a namespace, `[N, 2]`.
    """

    ids: Ints
    is_respelled: Mask


def read_pairs(
    table: Any, data: Dataset | Source, reading: Reading, *, with_unknown: bool = False, must_match: bool = True
) -> DecidedPairs:
    """The accepted and the rejected pairs of a file, a DataFrame or a list of pairs, or of several of those.

    Args:
        with_unknown: Keep the pairs with a name that the graph lacks, since a chain may pass through it.
        must_match: Refuse a table that says nothing of the graph.
    """
    reading = replace(reading, skip_bad_rows=False, report=Report())
    shape = pairs_shape(lambda cell: cell in data.entities.ids or cell in data.relations.ids)
    tables = [named_pairs(source, shape, reading) for source in tables_in(table)]
    entities = _Collector(data.entities)
    relations = _Collector(data.relations)
    for pairs in tables:
        if not len(pairs):
            notice(f"There are no pairs in {pairs.origin}.")
            continue
        of_entities, of_relations = _found_in_both(pairs, data.entities, data.relations)
        is_entity, is_relation = _kinds(pairs, of_entities, of_relations)
        # Chains may pass through a row that has no known name, whichever kind it is.
        matches = [entities.add(pairs, of_entities, is_entity), relations.add(pairs, of_relations, is_relation)]
        if must_match and not any(matches):
            raise InputError(
                f"No row of {pairs.origin} names two entities or two relations of the graph. Its first is read as "
                f"{quoted([pairs.first.text(0), pairs.second.text(0)])}. Write the names as the graph does, such as "
                f"{quoted([data.entities.keys[0]])}, or leave the file out."
            )
        _note_unused(pairs, np.where(is_entity[:, None], of_entities.ids, of_relations.ids))
    origin = " and ".join(dict.fromkeys(pairs.origin for pairs in tables))
    unlikely = sum(int(np.sum(pairs.is_unlikely & (pairs.verdicts == 1))) for pairs in tables)
    return DecidedPairs(entities.pairs(with_unknown), relations.pairs(with_unknown), origin, unlikely)


class _Collector:
    """Gathers the pairs of one kind from several tables, and numbers the names that the graph lacks."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._unknown: dict[str, int] = {}
        self._rows = [no_rows(4)]

    def add(self, pairs: NamedPairs, found: _Found, is_of_kind: Mask) -> bool:
        """Take some rows of a table. Returns whether they link two of the graph's names, if only through a third."""
        is_decided = is_of_kind & (pairs.verdicts >= 0)
        for side, end in enumerate((pairs.first, pairs.second)):
            _check_names(pairs, end, self._names, found.ids[:, side], found.is_respelled[:, side], is_decided)
        ids = found.ids.copy()
        for row, side in np.argwhere((ids < 0) & is_of_kind[:, None]).tolist():
            text = (pairs.second if side else pairs.first).text(row)
            ids[row, side] = 2 * self._unknown.setdefault(text, len(self._names) + len(self._unknown))
        self._rows.append(np.column_stack([ids, pairs.verdicts, pairs.is_inverse])[is_decided])

        known = (found.ids >= 0).sum(1)
        half_known = distinct(np.sort(ids[is_of_kind & (known == 1)], axis=1))
        return bool((known[is_of_kind] == 2).any()) or len(np.unique(half_known[:, 1])) < len(half_known)

    def pairs(self, with_unknown: bool) -> Pairs:
        rows = np.concatenate(self._rows)
        pairs = Pairs.of(rows[:, :2], rows[:, 2] == 1, rows[:, 3] == 1, list(self._unknown))
        return pairs if with_unknown else pairs.known_to(self._names)


def _found_in_both(pairs: NamedPairs, entities: Names, relations: Names) -> tuple[_Found, _Found]:
    """A name is tried in other spellings only if it has no id, and is not exactly an entity or a relation."""
    ends = (pairs.first, pairs.second)
    lacks_id = np.column_stack([end.ids.equals("") for end in ends])
    exact = []
    for names in (entities, relations):
        ids = np.column_stack([_ids(end.ids, names) for end in ends])
        if lacks_id.any():
            ids = np.where(lacks_id, np.column_stack([_ids(end.names, names) for end in ends]), ids)
        exact.append(ids)
    is_typed = lacks_id & (exact[0] < 0) & (exact[1] < 0)
    return _respelled(pairs, entities, exact[0], is_typed), _respelled(pairs, relations, exact[1], is_typed)


def _ids(column: Column, names: Names) -> Ints:
    """The directed id of each row's exact name, or `_UNKNOWN`."""
    ids = np.fromiter(map(names.ids.get, column.values, repeat(-1)), np.int64, len(column.values))
    directed = np.where(ids < 0, _UNKNOWN, 2 * ids)
    if names.inverses:
        for place, value in enumerate(column.values):
            if value in names.inverses:
                directed[place] = 2 * names.aliases[value] + 1
    return directed[column.codes]


def _respelled(pairs: NamedPairs, names: Names, exact: Ints, is_typed: Mask) -> _Found:
    ids = exact.copy()
    for row, side in np.argwhere(is_typed).tolist():
        text = (pairs.second if side else pairs.first).names[row]
        matches = names.matches(text) or names.matches(text.strip("<>"))
        # A name that only spells its partner has left the graph.
        if matches - {int(ids[row, 1 - side])}:
            ids[row, side] = min(matches) if len(matches) == 1 else _AMBIGUOUS
    return _Found(ids, is_typed & (ids >= 0))


def _kinds(pairs: NamedPairs, of_entities: _Found, of_relations: _Found) -> tuple[Mask, Mask]:
    """Which rows are of entities, and which of relations. One without a known name counts as both."""
    is_entity = of_entities.ids != _UNKNOWN
    is_relation = of_relations.ids != _UNKNOWN
    lead = np.sign(is_entity.sum(1) - is_relation.sum(1))
    lead[pairs.kinds.equals("entity")] = 1
    lead[pairs.kinds.equals("relation")] = -1
    is_tied = (lead == 0) & is_entity.any(1)
    is_mixed = is_tied & (is_entity != is_relation).any(1)
    usual = pairs.usual_kinds.equals("entity").astype(np.int64) - pairs.usual_kinds.equals("relation")
    # Where ids are numbers, a few pairs of entities are relations too. The other rows then tell.
    of_others = int(lead.max() + lead.min())
    lead = np.where(is_tied & ~is_mixed, np.where(usual != 0, usual, of_others), lead)
    faults = {
        "pairs an entity with a relation. Correct it": is_mixed,
        "names two entities that are relations too. Add a column `of` that says entities or relations": (
            is_tied & (lead == 0)
        ),
        "calls two entities inverses, which only relations can be. Correct it": pairs.is_inverse & (lead > 0),
    }
    for fault, rows in faults.items():
        at_fault = np.flatnonzero(rows & (pairs.verdicts >= 0))
        if len(at_fault):
            raise InputError(f"In {pairs.origin}, {pairs.unit} {pairs.lines[at_fault[0]]} {fault}.")
    return (lead >= 0) & ~pairs.is_inverse, lead <= 0


def _check_names(pairs: NamedPairs, end: End, names: Names, ids: Ints, is_respelled: Mask, is_used: Mask) -> None:
    """Refuse a name that could be several, or that is another's than its id's. Point out one that is not exact."""
    for row in np.flatnonzero(is_used & (ids == _AMBIGUOUS))[:1].tolist():
        try:
            names.find_directed(end.names[row].strip("<>"))
        except InputError as error:
            raise InputError(f"In {pairs.place(row)}: {error}") from None
    respelled = np.flatnonzero(is_used & is_respelled)
    for row in respelled[:1].tolist():
        others = f" So too for {counted(len(respelled) - 1, 'more name')}." if len(respelled) > 1 else ""
        notice(f"Taking {end.names[row]!r} in {pairs.place(row)} to mean {names[ids[row] >> 1]!r}.{others}")

    has_both = is_used & (ids >= 0) & ~end.ids.equals("") & ~end.names.equals("")
    if not has_both.any() or (end.names.values == end.ids.values and np.array_equal(end.names.codes, end.ids.codes)):
        return
    edited = []
    for row in np.flatnonzero(has_both & (_ids(end.names, names) != ids)).tolist():
        name = end.names[row]
        matches = names.matches(name)
        is_own_label = names.labels is not None and names.labels[ids[row] >> 1] == name
        if is_own_label or ids[row] in matches or name.endswith(f" ({end.ids[row]})"):
            continue
        if matches:
            raise InputError(
                f"In {pairs.place(row)}, {quoted([name])} is another {names.kind} than the id beside it, "
                f"{quoted([end.ids[row]])}. Correct one of them, or empty the id's cell."
            )
        edited.append(row)
    for row in edited[:1]:
        notice(
            f"In {counted(len(edited), 'row')} of {pairs.origin} the graph lacks a name, and the id beside it decides: "
            f"{quoted([end.names[row]])} in {pairs.unit} {pairs.lines[row]} is taken for {names[ids[row] >> 1]!r}."
        )


def _note_unused(pairs: NamedPairs, ids: Ints) -> None:
    undecided = int(np.sum(pairs.verdicts < 0))
    if undecided:
        notice(f"Left {counted(undecided, 'pair')} of {pairs.origin} undecided, for want of a verdict.")
    is_unknown = (ids < 0) & (pairs.verdicts >= 0)[:, None]
    for row, side in np.argwhere(is_unknown)[:1].tolist():
        text = (pairs.second if side else pairs.first).text(row)
        notice(
            f"The graph lacks a name in {counted(int(is_unknown.any(1).sum()), 'pair')} of {pairs.origin}, "
            f"such as {quoted([text])} in {pairs.unit} {pairs.lines[row]}. Unless that is a typo, nothing need be done."
        )
