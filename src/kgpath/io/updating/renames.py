"""Recognising the names that a source has changed. A rename is a merge of the old name, which is gone, into the new."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array

from kgpath.graph.dataset import Dataset
from kgpath.graph.ledger import PairEdit
from kgpath.graph.names import Names
from kgpath.io.report import counted
from kgpath.io.updating.edits import unedited
from kgpath.numerics.arrays import Ints, Mask, no_rows
from kgpath.support.arguments import argument
from kgpath.support.errors import quoted
from kgpath.support.messages import notice

_LEAST_SHARE = 0.8
"""Of the facts that either name has, the share that both must have. A round number, which lets one in five differ."""

_FEWEST_FACTS = 3
"""Different entities often agree in one or two facts, such as a type and a place. Not tuned."""

_MOST_PAIRS = 100
"""A fact that would link more pairs of names than this proposes none, or a hub would cost quadratic time."""


def with_renames(
    pairs: Sequence[PairEdit], source: Dataset, old: Dataset, is_left_out: Callable[[str], bool]
) -> list[PairEdit]:
    """The pairs with the renames from a run's `old` data to its `source`, and without any whose names are both back."""
    names = {"entities": source.entities, "relations": source.relations}
    pairs = [pair for pair in pairs if pair.by != "rename" or not all(key in names[pair.of].ids for key in pair[:2])]
    entities = _numbered(source.entities, old.entities)
    relations = _numbered(source.relations, old.relations)
    is_kept = np.array([not is_left_out(key) for key in source.relations.keys])
    if (entities >> 1 < len(old.entities)).all() and (relations[is_kept] >> 1 < len(old.relations)).all():
        return pairs
    before = unedited(old).facts
    now = source.true_facts.translated(entities, np.where(is_kept, relations, -1)).triples

    is_relation_gone = _are_gone(old.relations, source.relations, before[:, 1], now[:, 1])
    is_entity_gone = _are_gone(old.entities, source.entities, before[:, ::2], now[:, ::2])

    found = []
    is_gone = np.insert(is_entity_gone[before[:, ::2]], 1, is_relation_gone[before[:, 1]], axis=1)
    for new, gone in _matches(before, is_gone, now, [1], old).tolist():
        key = source.relations.keys[new - len(old.relations)]
        found.append(PairEdit(key, old.relations.keys[gone], "relations", False, True, "rename"))
        now[now[:, 1] == new, 1] = gone
        is_gone[before[:, 1] == gone, 1] = False
    for new, gone in _matches(before, is_gone, now, [0, 2], old).tolist():
        key = source.entities.keys[new - len(old.entities)]
        found.append(PairEdit(key, old.entities.keys[gone], "entities", False, True, "rename"))
    decided = {pair.identity for pair in pairs}
    found = [pair for pair in found if pair.identity not in decided]
    for pair in found[:1]:
        notice(
            f"The source seems to have changed {counted(len(found), 'name')}, such as {quoted([pair.second])} to "
            f"{quoted([pair.first])}. Their facts keep their sides of the split, and all that was said of them. "
            f"If two are not one, give them as {argument('merge')} with the verdict 'rejected'."
        )
    return pairs + found


def _numbered(new: Names, old: Names) -> Ints:
    """The directed id that each new name has among the old ones. One that they lack has its own, after theirs."""
    known = old.directed_ids(new.keys)
    return np.where(known < 0, 2 * (len(old) + np.arange(len(new))), known)


def _are_gone(old: Names, new: Names, used_before: Ints, used_now: Ints) -> Mask:
    """Which old names have left the facts, `[old]`. A few may still have a spelling that was merged into the name."""
    before, now = (np.bincount(ids.ravel(), minlength=len(old))[: len(old)] for ids in (used_before, used_now))
    has_key_left = np.array([key not in new.ids for key in old.keys], bool)
    return (now == 0) | (has_key_left & (now <= (1 - _LEAST_SHARE) * before))


def _matches(before: Ints, is_gone: Mask, now: Ints, columns: list[int], data: Dataset) -> Ints:
    """The ids in some columns that the old `data` lacks, each with the only one gone that it is like, `[N, 2]`."""
    gone = _profiles(before, columns, is_gone)
    arrived = _profiles(now, columns, now >= [len(data.entities), len(data.relations), len(data.entities)])
    if not len(gone) or not len(arrived):
        return no_rows(2)
    features = np.unique(np.concatenate([arrived, gone])[:, 1:], axis=0, return_inverse=True)[1].ravel()
    first, second = (
        csr_array((np.ones(len(own)), (rows[:, 0], own)), shape=(rows[:, 0].max() + 1, features.max() + 1))
        for rows, own in zip((arrived, gone), np.split(features, [len(arrived)]), strict=True)
    )
    shared = _shared(first, second)
    new, old, both = shared.T
    either = first.sum(1)[new] + second.sum(1)[old] - both
    alike = shared[(both >= _FEWEST_FACTS) & (both >= _LEAST_SHARE * either), :2]
    is_only = [np.bincount(ids)[ids] == 1 for ids in alike.T]
    return alike[is_only[0] & is_only[1]]


def _profiles(facts: Ints, columns: list[int], is_changed: Mask) -> Ints:
    """For each fact whose only changed name is in the columns, its id and the fact with -1 in its place, `[N, 4]`."""
    rows, places = np.nonzero(is_changed[:, columns] & (is_changed.sum(1) == 1)[:, None])
    changed = np.array(columns)[places]
    blanked = np.where(np.arange(3) == changed[:, None], -1, facts[rows])
    return np.unique(np.column_stack([facts[rows, changed], blanked]), axis=0)


def _shared(first: csr_array, second: csr_array) -> Ints:
    """Rows of each that share a feature which is not too common, with the number of all that they share, `[N, 3]`."""
    is_rare = first.sum(0) * second.sum(0) <= _MOST_PAIRS
    rows, others = (first[:, is_rare] @ second[:, is_rare].T).nonzero()
    return np.column_stack([rows, others, first[rows].multiply(second[others]).sum(1)]).astype(np.int64)
