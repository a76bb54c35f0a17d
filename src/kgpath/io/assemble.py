"""From facts as they were found to a `Dataset`: disjoint splits, and ids that no row order can change."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.graph.dataset import SPLITS, TABLES, Dataset
from kgpath.graph.eras import by_first_occurrence, of_dated_facts
from kgpath.graph.facts import DATED, NO_FACTS, Facts, Parts, parts_from_rows
from kgpath.graph.names import Names
from kgpath.graph.splits import Splitter
from kgpath.graph.views import Protocol
from kgpath.io.dates.splitting import AS_OF_TODAY, Timing, current_parts, in_latest_splits, timeline_of
from kgpath.io.source import Source
from kgpath.numerics.arrays import Ints, among, no_rows
from kgpath.support.errors import InputError
from kgpath.support.messages import collected_notices, notice

LARGE = 1_000_000
"""Data with more training facts `is_large`. A round number, which changes no result."""


def assemble(name: str, source: Source, seed: int = 0, timing: Timing = AS_OF_TODAY) -> Dataset:
    """Split what has no split, drop what leaks, and number the names."""
    protocol = protocol_of(source)
    if timing.like is not None and timing.like.is_split_by_time and timing.like.protocol == "drawn":
        protocol = "drawn"  # whatever split the data has, it was not in order of time
    given = _without_refuted(_given_parts(source, protocol), source.entities, source.relations)
    if not len(given["train"]):
        raise InputError(f"{name} holds no facts to train on. Give it rows of head, relation and tail.")
    timeline = timeline_of(name, given.pop(DATED, None), protocol, timing)
    if timeline is not None and timeline.test_from is None:
        given |= {split: facts for split, facts in current_parts(name, timeline, timing).items() if split in given}
    cut_validation = protocol != "standard" or source.valid is None
    splitter = Splitter(source.entities, source.relations, seed)
    if timeline is not None and timeline.test_from is not None:
        protocol = "standard" if timeline.split.any() else "drawn"
        cut_validation = not (timeline.split == 1).any()
        parts = by_first_occurrence(timeline) | {"withheld": NO_FACTS}
    elif not len(given["train"]):  # all is history
        parts = dict.fromkeys((*SPLITS, "withheld"), NO_FACTS) | given
    elif protocol == "standard":
        parts = _standard_split(name, given, splitter)
    elif protocol == "tasks":
        parts = _tasks_split(given, splitter)
    else:
        parts = _drawn_split(given, splitter)
    if timeline is not None:
        parts[DATED] = of_dated_facts(timeline.facts)
    data = Dataset(
        name=name,
        protocol=protocol,
        entities=source.entities,
        relations=source.relations,
        parts=parts | {"refuted": given["refuted"]},
        seed=seed,
        cut_validation=cut_validation,
        is_large=protocol != "tasks" and len(parts["train"]) > LARGE,
        dating=None if timeline is None else timeline.dating,
    )
    return _renumbered(data)


def reassembled(data: Dataset, source: Source) -> Dataset:
    """The data with the names and the facts of a changed `as_source`, split as its own were."""
    split = assemble(data.name, source, data.seed, Timing(like=data))
    return replace(data, entities=split.entities, relations=split.relations, parts=split.parts, dating=split.dating)


def prepared_for(data: Dataset, relations: list[int]) -> Dataset:
    """The data with a split for each of `relations`, or an error that says why one cannot be learned."""
    tasks = data.task_relations
    if data.protocol == "tasks" and set(relations) - set(tasks) and np.isin(data.test[:, 1], tasks).all():
        data = _with_other_relations_split(data)
    for relation in relations:
        name = data.relations[relation]
        if relation in tasks and not len(data.pairs(relation, "test")):
            raise InputError(f"The task {name!r} has no true test pairs. Add its file of test pairs.")
        if not len(data.pairs(relation, "train")) and not data.answers_use_test_facts(relation):
            raise InputError(f"{name!r} has no training facts. Add some, or choose another relation.")
    return data


def as_source(data: Dataset) -> Source:
    """The data without the cuts that kgpath made, so that `assemble` gives it again."""
    source = Source(data.entities, data.relations, data.facts, refuted=data.refuted, left_out=data.left_out)
    if data.dating is not None:
        source = replace(source, facts=data.facts_ever.triples, dated=data.occurrences().to_rows())
    labelled = dict(data.labelled)
    if data.protocol == "tasks":
        labelled["train"] = np.concatenate([labelled["train"], labelled.pop("valid")])
    if data.protocol != "standard":
        return replace(source, labelled=labelled)
    facts = data.joined("train", "valid").triples if data.cut_validation else data.train
    facts = np.concatenate([facts, data.not_current.triples])
    valid = None if data.cut_validation else data.valid
    return replace(source, facts=facts, valid=valid, test=data.test, filter_only=data.withheld, labelled=labelled)


def without_conflicts(data: Dataset) -> Dataset:
    """The data once its facts have changed: none is both true and false, and each is only in its latest split.

    Dated data must have all its `occurrences` as its part "dated", and a fact is then in the first split that has one.
    """
    parts = _without_refuted(data.parts, data.entities, data.relations)
    if data.dating is not None:
        return data.with_parts(parts).with_occurrences(in_latest_splits(parts[DATED]))
    # Where kgpath made the split, answers use all facts, and it is nothing to the user which split has one.
    with collected_notices() if data.protocol == "drawn" else nullcontext():
        valid = _drop_overlap(parts["valid"], "validation", parts["test"], "test")
        train = _drop_overlap(parts["train"], "training", parts["test"], "test")
        train = _drop_overlap(train, "training", valid, "validation")
    withheld = parts["withheld"].without(Facts.joined(train, valid, parts["test"]))
    return data.with_parts(parts | {"train": train, "valid": valid, "withheld": withheld})


def protocol_of(source: Source) -> Protocol:
    if source.test is not None:
        return "standard"
    return "tasks" if "train" in source.labelled else "drawn"


def _given_parts(source: Source, protocol: Protocol) -> Parts:
    """The source's facts by part. It may lack "valid" and "test", and the parts may overlap."""
    given = parts_from_rows(source.tables)
    if protocol == "drawn" and "labelled/valid" in given:
        # The new split has no use for these labels, but what they call false still is.
        given["refuted"] = Facts.joined(given["refuted"], given["labelled/valid"].with_truth(False))
    return given


def _without_refuted(given: Parts, entities: Names, relations: Names) -> Parts:
    """The user's word wins: a fact that is given as false is dropped from the true ones, in whichever split."""
    refuted = given["refuted"]
    if not len(refuted):
        return given
    true = Facts.joined(*(given[part] for part in (*SPLITS, "withheld", DATED) if part in given))
    dropped = refuted.take(refuted.among(true)).distinct()
    if len(dropped):
        head, relation, tail = dropped.triples[0].tolist()
        notice(
            f"Facts that are given as false are dropped from the graph: there are {len(dropped):,}, such as "
            f"{(entities[head], relations[relation], entities[tail])}."
        )
    return {name: facts.without_true(refuted) for name, facts in given.items()}


def _drawn_split(given: Parts, splitter: Splitter) -> Parts:
    """Validation and test facts are cut from all facts."""
    facts = Facts.joined(given["train"], given["valid"]) if "valid" in given else given["train"]
    return splitter.by_fact(facts.distinct(), "test", "valid") | {"withheld": NO_FACTS}


def _standard_split(name: str, given: Parts, splitter: Splitter) -> Parts:
    """The data's own split, in which a fact stays in the latest split that has it."""
    test = given["test"].distinct()
    train = _drop_overlap(given["train"].distinct(), "training", test, "test")
    if "valid" in given:
        valid = _drop_overlap(given["valid"].distinct(), "validation", test, "test")
        train = _drop_overlap(train, "training", valid, "validation")
    else:
        cut = splitter.by_fact(train, "valid")
        train = cut["train"]
        valid = cut["valid"]
        notice(f"{name} has no validation file, so {len(valid):,} training facts are set aside for it.")
    if not len(train):
        raise InputError(f"Every training fact of {name} is also held out. Give it splits that differ.")
    withheld = given["withheld"].without(Facts.joined(train, valid, test))
    return given | {"train": train, "valid": valid, "test": test, "withheld": withheld}


def _tasks_split(given: Parts, splitter: Splitter) -> Parts:
    """A task's facts are its true labelled pairs. Validation takes some of its training heads, with all their pairs."""
    labelled_test = given.get("labelled/test", Facts.from_rows(no_rows(4)))
    test = labelled_test.with_truth(True).distinct()
    labelled = given["labelled/train"].distinct()
    positives = _drop_overlap(labelled.with_truth(True), "training", test, "test")
    negatives = labelled.with_truth(False).without(positives)
    labelled = Facts.joined(positives, negatives)

    cut = splitter.by_head(positives, "valid")
    is_validated = among(labelled.triples[:, :2], cut["valid"].triples[:, :2])
    graph = given["train"].distinct()
    is_of_task = np.isin(graph.relation, labelled.relation)
    return {
        "train": Facts.joined(graph.take(~is_of_task), cut["train"]),
        "valid": cut["valid"],
        "test": test,
        "withheld": graph.take(is_of_task).without(Facts.joined(positives, test)),
        "labelled/train": labelled.take(~is_validated),
        "labelled/valid": labelled.take(is_validated),
        "labelled/test": labelled_test,
    }


def _with_other_relations_split(data: Dataset) -> Dataset:
    """Entities get new ids. Relations keep theirs, since each keeps some training facts."""
    train = data.parts["train"]
    cut = Splitter(data.entities, data.relations, data.seed).by_fact(train, "test", "valid")
    parts = {}
    for split in ("valid", "test"):
        held_out = cut[split].take(~np.isin(cut[split].relation, data.task_relations))
        parts[split] = Facts.joined(data.parts[split], held_out)
        train = train.without(held_out)
    return _renumbered(data.with_parts(parts | {"train": train}))


def _drop_overlap(facts: Facts, split: str, held_out: Facts, held_out_split: str) -> Facts:
    kept = facts.without(held_out)
    count = len(facts) - len(kept)
    if count == 1:
        notice(f"1 {held_out_split} fact is also in {split}, and is dropped from {split}.")
    elif count:
        notice(f"{count:,} {held_out_split} facts are also in {split}, and are dropped from {split}.")
    return kept


def _renumbered(data: Dataset) -> Dataset:
    """Number names by the first split that uses them, then alphabetically.

    Training entities come first, so that no test fact can shift an id that a random draw depends on.
    """
    relations, relation_ids = _ordered(data.relations, [data.parts[split].relation for split in SPLITS])
    return replace(with_ordered_entities(data, relation_ids), relations=relations)


def with_ordered_entities(data: Dataset, relation_ids: Ints | None = None) -> Dataset:
    """The data with its entities numbered as `assemble` does, its facts' relations by a table, and its rows sorted."""
    entities, entity_ids = _ordered(data.entities, [data.parts[split].pairs for split in SPLITS])
    parts = {}
    for name, facts in data.parts.items():
        facts = facts.renumbered(entity_ids=entity_ids, relation_ids=relation_ids)
        # Repeated labelled pairs stay: the published figures count them.
        parts[name] = facts.distinct() if name in TABLES else facts.sorted()
    return replace(data.with_parts(parts), entities=entities)


def _ordered(names: Names, uses: list[Ints]) -> tuple[Names, Ints]:
    """The names in their new order, and each old id's new id."""
    first_use = np.full(len(names), len(uses))
    for position, ids in reversed(list(enumerate(uses))):
        first_use[ids] = position
    order = pc.sort_indices(pa.array(names.keys, pa.large_string())).to_numpy().astype(np.int64)
    order = order[np.argsort(first_use[order], kind="stable")]
    return names.take(order.tolist()), np.argsort(order)
