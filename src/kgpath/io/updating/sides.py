"""Keeping each fact on its side of the split while others come and go.

A new fact is drawn as in training, or goes where its mirror is. One that kgpath suggested goes to training, unless its
mirror is held out. Facts that merging makes equal are held out if one of them was. A fact that the data's own split has
moved keeps its old side, so only a new training uses the new split.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kgpath.graph.dataset import SPLITS, Dataset
from kgpath.graph.eras import by_first_occurrence
from kgpath.graph.facts import LABELLED, Facts, Parts
from kgpath.graph.ledger import Edit, Fact, FormerFact, ids_by_key, keys_by_id, rows_of, table_of
from kgpath.graph.splits import Splitter
from kgpath.graph.steering import UNSTEERED
from kgpath.graph.timeline import Timeline
from kgpath.io.assemble import LARGE, with_ordered_entities
from kgpath.io.report import counted
from kgpath.io.updating.descriptions import described_like
from kgpath.io.updating.same_facts import CommonIds, is_among
from kgpath.io.updating.spellings import spelled, spellings
from kgpath.numerics.arrays import Ints, Mask
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

NEW = -1
"""The side of a fact that a run has never had. The others are positions in `SPLITS`."""


def succeeding(old: Dataset, current: Dataset, listed: Sequence[Fact] = ()) -> Dataset:
    """`current` on the split of a run's `old` data, and with a record of the facts that have gone.

    Relations keep their ids, and new ones follow. Entities are numbered afresh, with their old ids as `trained_as`.

    Args:
        listed: Facts that kgpath itself suggested. They would flatter it, so none is drawn to be held out.
    """
    data = _with_relations_of(old, replace(current, steering=UNSTEERED, seed=old.seed))
    if data.dating and data.is_split_by_time:  # its periods stay, and so each occurrence keeps its side
        parts = by_first_occurrence(Timeline(data.occurrences(), data.dating))
    else:
        facts = data.joined(*SPLITS)
        is_listed = is_among(facts.triples, ids_by_key(listed, data.entities, data.relations))
        parts = _split(data, facts, sides_in(old, facts.triples, data), is_listed)
    if not len(parts["train"]):
        raise InputError(f"No training fact of {data.name} would be left. Give it more facts, or train a new run.")
    data = replace(data.with_parts(parts), is_large=len(parts["train"]) > LARGE)
    data = with_ordered_entities(data)
    former = table_of(FormerFact, _former(old, data))
    return replace(
        data, entities=described_like(data.entities, old.entities), ledger=replace(data.ledger, former=former)
    )


def sides_in(old: Dataset, triples: Ints, data: Dataset) -> Ints:
    """The side that each of the facts `[N, 3]` of `data` has or last had in `old`, or `NEW`, `[N]`.

    A fact that merging has made of several is held out if one of those was.
    """
    former = rows_of(FormerFact, old.ledger.former)
    common = CommonIds(old, data)
    triples = common.of_new(triples)
    sides = np.full(len(triples), NEW)
    for side, split in enumerate(SPLITS):
        gone = [fact for fact in former if fact.split == split]
        of_split = (
            common.of_old(old.parts[split].triples),
            common.of_old(ids_by_key(gone, old.entities, old.relations)),
            common.of_new(ids_by_key(gone, data.entities, data.relations)),  # its names may have left with it
        )
        sides[is_among(triples, np.concatenate(of_split))] = side
    return sides


def _with_relations_of(old: Dataset, data: Dataset) -> Dataset:
    """The data with the relation ids of `old`. One that it lacks, or has merged away, keeps an id without facts."""
    own = data.relations
    keys = list(dict.fromkeys([*old.relations.keys, *own.keys]))
    places = {key: place for place, key in enumerate(keys)}
    new_ids = np.array([places[key] for key in own.keys], np.int64)
    labels: dict[str, str] = {}
    for names in (old.relations, own):
        labels |= {key: label for key, label in zip(names.keys, names.labels or (), strict=False) if label}
    relations = replace(
        own,
        keys=keys,
        labels=[labels.get(key, "") for key in keys] if labels else None,
        types=None,
        trained_as=None,
        merged=own.merged.renumbered(new_ids),
        apart=new_ids[own.apart],
    )
    parts = {name: facts.renumbered(relation_ids=new_ids) for name, facts in data.parts.items()}
    return replace(data, relations=relations, parts=parts)


def _split(data: Dataset, facts: Facts, kept: Ints, is_listed: Mask) -> Parts:
    """The parts in which each of the data's `facts` is on the side that it has `kept`, if any."""
    given = np.repeat(np.arange(len(SPLITS)), [len(data.parts[split]) for split in SPLITS])
    sides = np.where(kept == NEW, given, kept)
    drawn = ["test", "valid"] if data.protocol == "drawn" else ["valid"] * data.cut_validation
    numbered = np.array([SPLITS.index(split) for split in ("train", *drawn)])
    is_drawn = np.isin(sides, numbered)
    if drawn and (kept[is_drawn] == NEW).any():
        numbers = np.full(len(facts), NEW)
        for number, side in enumerate(numbered):
            numbers[kept == side] = number
        splitter = Splitter(data.entities, data.relations, data.seed)
        cut = splitter.continued(facts.take(is_drawn), len(drawn), numbers[is_drawn], is_listed[is_drawn])
        sides[is_drawn] = numbered[cut]

    moved = facts.take((sides != given) & ~(is_drawn & np.isin(given, numbered)) & ~is_listed)
    if len(moved):
        notice(
            f"{data.name} has {counted(len(moved), 'fact')} in another split than the run had. The run keeps its own "
            "split for those. To use the new one, train a new run."
        )
    parts = {split: facts.take(sides == side) for side, split in enumerate(SPLITS)}
    return parts | {name: rows.without_true(moved) for name, rows in data.parts.items() if name.startswith(LABELLED)}


def _former(old: Dataset, data: Dataset) -> list[FormerFact]:
    """The facts that `old` has or had, and `data` lacks or would lack but for an edit or a merge, sorted."""
    earlier_edits = rows_of(Edit, old.ledger.edits)
    edits = rows_of(Edit, data.ledger.edits)
    # A fact that only a reviewer ever put in the graph is offered again once the decision is taken back.
    only_decided = set(spelled((edit for edit in earlier_edits if edit.source != "true"), data))
    vouched = set(spelled((edit for edit in earlier_edits + edits if edit.by != "reviewer"), data))
    edited = set(spelled(edits, data))

    facts = data.facts
    earlier = rows_of(FormerFact, old.ledger.former)
    has_returned = is_among(ids_by_key(earlier, data.entities, data.relations), facts)
    former: dict[tuple[str, str, str, str], bool] = {}
    for fact, ways, is_back in zip(earlier, spellings(earlier, data), has_returned, strict=True):
        if not is_back or ways[0] in edited or len(ways) > 1:
            former[fact[:4]] = fact.is_barred or ways[0] in vouched
    common = CommonIds(old, data)
    for split in SPLITS:
        gone = keys_by_id(common.only_old(old.parts[split].triples, facts), old.entities, old.relations)
        for now, ways in zip(spelled(gone, data), spellings(gone, old), strict=True):
            for way in ways:
                former[*way, split] = former.get((*way, split), False) or now in vouched or now not in only_decided
    return sorted(FormerFact._make((*fact, is_barred)) for fact, is_barred in former.items())
