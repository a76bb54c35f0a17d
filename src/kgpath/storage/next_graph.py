"""From a run, its source and what people have said since, to the graph that an update learns from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from kgpath.graph.dataset import Dataset
from kgpath.graph.ledger import Edit, Fact, FormerFact, PairEdit, rows_of
from kgpath.io.assemble import as_source, reassembled
from kgpath.io.left_out import spells_left_out
from kgpath.io.load import with_inputs
from kgpath.io.merging.constraints import declared_in, reworded
from kgpath.io.reading import tables_in
from kgpath.io.updating import succeeding
from kgpath.io.updating.date_edits import without_overruled
from kgpath.io.updating.edits import additions_in, decisions_in, edited, with_decisions, with_given, with_names_for
from kgpath.io.updating.given import Given, additions, removals
from kgpath.io.updating.pairs import (
    merged_by,
    pairs_of,
    read_pair_edits,
    undoes_merges,
    with_given_pairs,
    with_pair_decisions,
)
from kgpath.io.updating.renames import with_renames
from kgpath.io.updating.spellings import spelled
from kgpath.storage.rereading import Reread, Rereader
from kgpath.storage.reviews import LastWords, decisions_now
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument, listed
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import collected_notices

_SPLITS_BY = {"drawn": "no split of its own", "standard": "a split of its own", "tasks": "labelled tasks"}


class Changes(NamedTuple):
    """The arguments of `kgpath.update` that say what has changed. The `options` are those of `load` that were given."""

    data: Any
    add: Any
    remove: Any
    merge: Any
    reviews: Path | None
    options: Mapping[str, Any]


class NextGraph(NamedTuple):
    """What `next_graph` gives.

    Attributes:
        data: As `succeeding` gives it.
        listed: Facts that somebody took from kgpath's own lists.
        given: Those that a user or a reviewer has called true, unless an earlier update found them in the source.
        decided: The facts on which a reviewer's decision stands, but for those that were accepted in bulk, unread.
        decisions: How many decisions on facts and on pairs, or their taking back, are new to the run.
    """

    data: Dataset
    listed: list[Fact]
    given: list[Fact]
    decided: list[Fact]
    decisions: int


def next_graph(run: StoredRun, changes: Changes) -> NextGraph:
    """The decisions come after what the source says, and what is given with the update comes last."""
    old = run.trained_on
    if old.protocol == "tasks":
        raise InputError(
            f"{old.name} is a benchmark of labelled tasks, whose pairs are fixed, so its run cannot be updated. "
            f"Train a new run, or give {argument('add')} or {argument('remove')} with a question."
        )
    rereader = Rereader(run, changes.data, changes.options, tables_in(changes.merge))
    source = rereader.read()
    known = _with_names_of(source.data, old)
    words = LastWords([], [])
    if changes.reviews:
        with decisions_now(changes.reviews, known, run.folder.path) as reviewed:
            words = reviewed.last_words()
    earlier_pairs = pairs_of(old)
    pairs = with_pair_decisions(earlier_pairs, words.on_pairs)
    if not source.is_read and undoes_merges(earlier_pairs, pairs):
        source = _to_part_names(rereader, old)
    if source.data.protocol != old.protocol:
        raise InputError(
            f"{source.data.name} has {_SPLITS_BY[source.data.protocol]}, and the run's data had "
            f"{_SPLITS_BY[old.protocol]}. Give data of the same kind, or train a new run."
        )

    leave_out = _to_leave_out(listed(changes.options.get("leave_out")), known, old)
    is_left_out = spells_left_out(old.left_out, leave_out)
    earlier_edits = rows_of(Edit, old.ledger.edits)
    on_facts = [decision for decision in words.on_facts if not is_left_out(decision.relation)]
    edits = with_decisions(earlier_edits, on_facts, known)
    said_before, said_now = ([edit for edit in rows if not edit.is_copy] for rows in (earlier_edits, edits))
    decisions = _count_changed(said_before, said_now, 3) + _count_changed(earlier_pairs, pairs, 3)
    reading = source.reading.with_options(source.data.read_with.get("columns") or old.read_with.get("columns"))
    reading = reading.with_options(read_as=source.data.read_with.get("read_as"))
    removed = added = Given([], [])
    if changes.remove is not None:
        removed = removals(changes.remove, known, source.data, reading)
    if changes.add is not None:
        added = additions(changes.add, known, reading, lambda name: not is_left_out(name))
    edits = with_given(edits, removed.edits + added.edits, known)
    dates = removed.dates + added.dates
    standing = without_overruled(old, dates, [edit[:3] for edit in removed.edits], known)

    data = _merged(with_names_for(source.data, edits), source, pairs, old, is_left_out)
    data = edited(_without(data, leave_out), edits, standing, dates)
    suggested = spelled((edit for edit in edits if edit.by in ("list", "reviewer") and edit.state == "true"), data)
    data = _with_constraints(succeeding(old, data, suggested), source, old)
    unread = set(spelled(words.in_bulk, data))
    decided = [fact for fact in decisions_in(edits, data) if fact not in unread]
    return NextGraph(data, suggested, additions_in(edits, data), decided, decisions)


def _with_names_of(source: Dataset, old: Dataset) -> Dataset:
    """The run's data with the source's new names too. A decision or a given fact may name those of either."""
    names = []
    for earlier, now in ((old.entities, source.entities), (old.relations, source.relations)):
        is_new = earlier.directed_ids(now.keys) < 0
        names.append(earlier.extended([key for key, new in zip(now.keys, is_new, strict=True) if new]))
    return replace(old, entities=names[0], relations=names[1])


def _with_past_names(data: Dataset, old: Dataset) -> Dataset:
    """With every name that the run has or had, since a pair may say what one of those is called now."""
    former = rows_of(FormerFact, old.ledger.former)
    past = [key for fact in former for key in (fact.head, fact.tail)], [fact.relation for fact in former]
    names = []
    for now, earlier, gone in zip((data.entities, data.relations), (old.entities, old.relations), past, strict=True):
        keys = sorted({*earlier.keys, *earlier.merged.keys, *gone})
        names.append(now.extended([key for key in keys if key not in now.ids and key not in now.inverses]))
    return replace(data, entities=names[0], relations=names[1])


def _to_leave_out(given: list[str], known: Dataset, old: Dataset) -> list[str]:
    """The run's relations that are left out, and then those that are `given`, which must be new to it."""
    leave_out = list(old.read_with.get("leave_out", ()))
    for name in given:
        if name in leave_out:
            continue
        if known.relations.find_directed(name) >> 1 < len(old.relations):
            raise InputError(f"The run has learned from {quoted([name])}. To leave it out, train a new run.")
        leave_out.append(name)
    return leave_out


def _to_part_names(rereader: Rereader, old: Dataset) -> Reread:
    """The source as it is before any merging, which the run's own copy is not."""
    source = rereader.read(even_if_unchanged=True)
    if not source.is_read:
        raise _cannot_part(old)
    return source


def _cannot_part(old: Dataset) -> InputError:
    return InputError(
        f"A pair that the run has merged is no longer accepted, and only its source, {old.name}, says which of the two "
        f"has which facts. Give it as {argument('data')}, or accept the pair again."
    )


def _count_changed(before: Sequence[tuple], now: Sequence[tuple], width: int) -> int:
    """How many subjects, which are the rows' first columns, have gained or lost a row."""
    return len({row[:width] for row in set(before) ^ set(now)})


def _merged(
    data: Dataset, source: Reread, pairs: list[PairEdit], old: Dataset, is_left_out: Callable[[str], bool]
) -> Dataset:
    """With the source's pairs as they are now, then the later ones, those that are given, and any renames."""
    earlier = pairs_of(old)
    if source.pairs is not None:
        pairs = source.pairs + [pair for pair in pairs if pair.by != "source"]
    if source.merge:
        given = read_pair_edits(source.merge, _with_past_names(data, old), source.reading.with_options(), "user")
        pairs = with_given_pairs(pairs, given)
    if source.is_read:
        pairs = with_renames(pairs, source.data, old, is_left_out)
    if not source.is_read and undoes_merges(earlier, pairs):
        raise _cannot_part(old)
    with collected_notices():  # they would tell again of all that was ever merged
        return merged_by(data, pairs)


def _without(data: Dataset, leave_out: list[str]) -> Dataset:
    """The data with those of the named relations that it has in its `left_out`."""
    data = replace(data, read_with=data.read_with | ({"leave_out": leave_out} if leave_out else {}))
    relations = sorted({directed >> 1 for name in leave_out for directed in data.relations.matches(name)})
    if not relations:
        return data
    source = as_source(data).without(relations)
    with collected_notices():
        return replace(reassembled(data, source), left_out=source.left_out)


def _with_constraints(data: Dataset, source: Reread, old: Dataset) -> Dataset:
    """With those of the source's file, or else the run's; and with a record of all files that were read."""
    if source.constraints is None:
        constraints = reworded(data.constraints or old.constraints, data.entities, data.relations)
    else:
        constraints = declared_in(source.constraints, data.entities, data.relations, source.reading)
    return with_inputs(replace(data, constraints=constraints), source.reading)
