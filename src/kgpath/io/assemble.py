"""From facts as they were found to a `Dataset`: disjoint splits, and ids that no row order can change."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.graph.dataset import TABLES, Dataset
from kgpath.graph.names import Names
from kgpath.graph.splits import MIN_FACTS, Splitter
from kgpath.io.source import Source
from kgpath.numerics.arrays import Ints, among, distinct, no_rows, without
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

LARGE = 1_000_000
"""Data with more training facts `is_large`."""


def assemble(name: str, source: Source, seed: int = 0) -> Dataset:
    """Split what has no split, drop what leaks, and number the names."""
    source = _without_refuted(source)
    if not len(source.facts):
        raise InputError(f"{name} holds no facts to train on. Give it rows of head, relation and tail.")
    splitter = Splitter(source.entities, source.relations, seed)
    if source.test is not None:
        data = _standard(name, source, source.test, splitter, seed)
    elif "train" in source.labelled:
        data = _tasks(name, source, splitter, seed)
    else:
        facts = distinct(source.facts if source.valid is None else np.concatenate([source.facts, source.valid]))
        part = splitter.by_fact(facts, parts=2)
        train, test, valid = (facts[part == i] for i in range(3))
        data = Dataset(name, "drawn", source.entities, source.relations, train, valid, test, no_rows(3), {}, seed)
    is_large = data.protocol != "tasks" and len(data.train) > LARGE
    return _renumbered(replace(data, refuted=distinct(source.refuted), is_large=is_large))


def _without_refuted(source: Source) -> Source:
    """The user's word wins: a fact that is given as false is dropped from the true ones, in whichever split."""
    false = source.refuted
    is_drawn = source.test is None and "train" not in source.labelled
    if is_drawn and "valid" in source.labelled:
        labelled = source.labelled["valid"]
        false = np.concatenate([false, labelled[labelled[:, 3] == 0, :3]])
    if not len(false):
        return source
    tables = {name: getattr(source, name) for name in ("facts", "valid", "test", "filter_only")}
    tables = {name: facts for name, facts in tables.items() if facts is not None}
    dropped = distinct(false[among(false, np.concatenate(list(tables.values())))])
    if len(dropped):
        head, relation, tail = dropped[0].tolist()
        notice(
            f"Facts that are given as false are dropped from the graph: there are {len(dropped):,}, such as "
            f"{(source.entities[head], source.relations[relation], source.entities[tail])}."
        )
    kept: dict[str, Any] = {name: without(facts, false) for name, facts in tables.items()}
    labels = {split: rows[~(among(rows[:, :3], false) & (rows[:, 3] == 1))] for split, rows in source.labelled.items()}
    return replace(source, refuted=false, labelled=labels, **kept)


def prepared_for(data: Dataset, relations: list[int]) -> Dataset:
    """The data with a split for each of `relations`, or an error that says why one cannot be learned."""
    tasks = data.task_relations
    if data.protocol == "tasks" and set(relations) - set(tasks) and np.isin(data.test[:, 1], tasks).all():
        data = _with_other_relations_split(data)
    for relation in relations:
        name, tested = data.relations[relation], len(data.pairs(relation, "test"))
        if relation in tasks and not tested:
            raise InputError(f"The task {name!r} has no true test pairs. Add its file of test pairs.")
        if data.protocol != "standard" and not tested:
            raise InputError(
                f"{name!r} has {len(data.known(relation))} facts, and needs at least {MIN_FACTS} to be "
                "split and learned. Add facts, or choose a relation that `kgpath stats` marks as learnable."
            )
        if not len(data.pairs(relation, "train")):
            raise InputError(f"{name!r} has no training facts. Add some, or choose another relation.")
    return data


def _with_other_relations_split(data: Dataset) -> Dataset:
    """Entities get new ids. Relations keep theirs, since each keeps some training facts."""
    part = Splitter(data.entities, data.relations, data.seed).by_fact(data.train, parts=2)
    part[np.isin(data.train[:, 1], data.task_relations)] = 0
    test, valid = (np.concatenate([held, data.train[part == i]]) for i, held in ((1, data.test), (2, data.valid)))
    return _renumbered(replace(data, train=data.train[part == 0], valid=valid, test=test))


def _standard(name: str, source: Source, test: Ints, splitter: Splitter, seed: int) -> Dataset:
    test = distinct(test)
    train = _drop_overlap(distinct(source.facts), "training", test, "test")
    if source.valid is None:
        held = splitter.by_fact(train, parts=1) > 0
        train, valid = train[~held], train[held]
        notice(f"{name} has no validation file, so {len(valid):,} training facts are set aside for it.")
    else:
        valid = _drop_overlap(distinct(source.valid), "validation", test, "test")
        train = _drop_overlap(train, "training", valid, "validation")
    if not len(train):
        raise InputError(f"Every training fact of {name} is also held out. Give it splits that differ.")
    withheld = without(distinct(source.filter_only), np.concatenate([train, valid, test]))
    names = source.entities, source.relations
    return Dataset(name, "standard", *names, train, valid, test, withheld, source.labelled, seed, source.valid is None)


def _tasks(name: str, source: Source, splitter: Splitter, seed: int) -> Dataset:
    rows, test_rows = distinct(source.labelled["train"]), source.labelled.get("test", no_rows(4))
    test = distinct(test_rows[test_rows[:, 3] == 1, :3])
    positives = _drop_overlap(rows[rows[:, 3] == 1, :3], "training", test, "test")
    negatives = without(rows[rows[:, 3] == 0, :3], positives)
    rows = np.concatenate([np.insert(positives, 3, 1, axis=1), np.insert(negatives, 3, 0, axis=1)])

    valid = positives[splitter.by_head(positives)]
    in_cut = among(rows[:, :2], valid[:, :2])
    labelled = {"train": rows[~in_cut], "valid": rows[in_cut], "test": test_rows}

    facts = distinct(source.facts)
    of_task = np.isin(facts[:, 1], rows[:, 1])
    train = np.concatenate([facts[~of_task], without(positives, valid)])
    withheld = without(facts[of_task], np.concatenate([positives, test]))
    return Dataset(name, "tasks", source.entities, source.relations, train, valid, test, withheld, labelled, seed)


def _drop_overlap(facts: Ints, split: str, held_out: Ints, held_out_split: str) -> Ints:
    kept = without(facts, held_out)
    if (count := len(facts) - len(kept)) == 1:
        notice(f"1 {held_out_split} fact is also in {split}, and is dropped from {split}.")
    elif count:
        notice(f"{count:,} {held_out_split} facts are also in {split}, and are dropped from {split}.")
    return kept


def _renumbered(data: Dataset) -> Dataset:
    """Number names by the first split that uses them, then alphabetically.

    Training entities come first, so that no test fact can shift an id that a random draw depends on.
    """
    splits = (data.train, data.valid, data.test)
    entities, entity_id = _ordered(data.entities, [facts[:, ::2] for facts in splits])
    relations, relation_id = _ordered(data.relations, [facts[:, 1] for facts in splits])

    def convert(rows: Ints) -> Ints:
        return np.column_stack([entity_id[rows[:, 0]], relation_id[rows[:, 1]], entity_id[rows[:, 2]], rows[:, 3:]])

    tables = {table: distinct(convert(getattr(data, table))) for table in TABLES}
    # Repeated test rows stay: the published figures count them.
    labelled = {split: convert(rows) for split, rows in data.labelled.items()}
    labelled = {split: rows[np.lexsort(rows.T[::-1])] for split, rows in labelled.items()}
    return replace(data, entities=entities, relations=relations, labelled=labelled, **tables)  # type: ignore[arg-type]


def _ordered(names: Names, uses: list[Ints]) -> tuple[Names, Ints]:
    """The names in their new order, and each old id's new id."""
    tier = np.full(len(names), len(uses))
    for level, ids in reversed(list(enumerate(uses))):
        tier[ids] = level
    order = pc.sort_indices(pa.array(names.keys, pa.large_string())).to_numpy().astype(np.int64)
    order = order[np.argsort(tier[order], kind="stable")]
    return names.take(order.tolist()), np.argsort(order)
