"""Reading a second graph in the terms of the one that a run was trained on."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from kgpath.graph.dataset import SPLITS, TABLES, Dataset
from kgpath.graph.facts import LABELLED, Facts
from kgpath.graph.names import Names
from kgpath.graph.timeline import Dating
from kgpath.io.addresses import is_address
from kgpath.io.left_out import by_name, joined
from kgpath.io.load import load, load_with_report
from kgpath.io.merging.constraints import reworded
from kgpath.io.reading import TEXT_OPTIONS, Reading
from kgpath.io.remedies import RefusalError
from kgpath.io.report import Report
from kgpath.numerics.arrays import Ints
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import collected_notices, notice

SAME_GRAPH = 0.5
"""A graph is an earlier one, edited, if it has more than this share of that one's facts: a simple majority."""

_FAR_SMALLER = 0.2
"""A graph with a smaller share of the run's facts was probably meant to be added, and gets a notice. Not tuned."""


Admits = Callable[[str], bool]
"""Tells whether a run takes a relation of that name, which it was not trained on."""

_NAMED = 10
"""The relations that a message names."""


def admits_none(_: str) -> bool:
    return False


def read_like(
    graph: Any, old: Dataset, reading: Reading, columns: str | None = None, *, for_command: bool = False
) -> Dataset:
    """Read `graph` with the options that `old` was read with, but for `sparql`: only the user names an endpoint.

    Its query and its columns apply if they fit, and no columns are given. A refusal `for_command` offers only
    the remedies that a command has for its `--graph`.
    """
    if isinstance(graph, Dataset):
        return graph
    options = {"skip_bad_rows": old.read_with.get("skip_bad_rows", False), "split_seed": old.seed}
    options |= {name: getattr(reading, name) or old.read_with.get(name) for name in TEXT_OPTIONS}
    if is_address(graph):
        raise InputError(
            f"{argument('graph')} takes no address. Save its facts with `kgpath preview --out`, and give those."
        )
    inherited: dict[str, Any] = {name: old.read_with[name] for name in ("sql", "columns") if name in old.read_with}
    if inherited and columns is None:
        data = read_alike(graph, inherited, options, graph_columns())
        if data is not None:
            return data
    try:
        return load(graph, columns=columns, **options)
    except InputError as error:
        message = str(error)
        if isinstance(error, RefusalError) and for_command:
            # The readers' remedies name the options of `train`, and only some of those are at hand here.
            remedies = [
                remedy for remedy in error.remedies if remedy.options.keys().isdisjoint(("sql", "skip_bad_rows"))
            ]
            otherwise = re.sub(r" For any other layout.*", "", error.otherwise)
            message = str(RefusalError(error.cause, remedies, otherwise, is_tried=True))
        if for_command:
            raise InputError(message.replace("`columns=", "`graph_columns=")) from None
        if isinstance(error, RefusalError):
            message += f" Give such options as {graph_columns()}."
        raise InputError(message) from None


def read_alike(graph: Any, inherited: dict[str, Any], options: dict[str, Any], remedy: str) -> Dataset | None:
    """The graph by a run's query and columns, or None if they do not fit it. `remedy` names the option for others."""
    # The run's nodes file may not come with the other graph.
    parts = inherited.get("columns", "").split(",")
    of_facts = ",".join(part for part in parts if not part.strip().startswith("node_")) or None
    for columns in dict.fromkeys([inherited.get("columns"), of_facts]):
        try:
            with collected_notices() as notices:
                data, _ = load_with_report(graph, sql=inherited.get("sql"), columns=columns, **options)
        except InputError as error:
            reason = error.cause if isinstance(error, RefusalError) else str(error)
            continue
        described = " and ".join(f"{name}, {value}" for name, value in inherited.items())
        for text in [*notices, f"Read {data.name} with the run's {described}. Choose others with {remedy}."]:
            notice(text)
        return data
    # Only a file of other columns may be read without the query, which could be a filter.
    if "sql" in inherited and "Binder Error" not in reason and "Catalog Error" not in reason:
        raise InputError(f"{reason} That is the run's query. To read the graph without it, give {remedy}.")
    if "sql" in inherited:
        notice("The run's query does not fit the columns of this graph, which is read without it.")
    return None


def graph_columns() -> str:
    """How a message names the option for the columns of another graph."""
    return "graph=kgpath.load(..., columns=...)"


def old_ids(new: Names, old: Names) -> Ints:
    """The id that each of the `new` names had among the `old`, or that it was merged into there, or -1."""
    return old.directed_ids(new.keys) >> 1


def trained_ids(new: Names, old: Names) -> Ints:
    """The same, but one that is new under the name that it kept may have been trained under another."""
    ids = old_ids(new, old)
    if new.merged:
        earlier = old.directed_ids(new.merged.keys) >> 1
        is_found = (earlier >= 0) & (ids[new.merged.into] < 0)
        ids[new.merged.into[is_found]] = earlier[is_found]
    return ids


def in_terms_of(facts: Facts, own: Dataset, other: Dataset) -> Facts:
    """Facts of the `own` data with the ids of the `other`, without those that it has no names for."""
    entities = other.entities.directed_ids(own.entities.keys)
    return facts.translated(entities, other.relations.directed_ids(own.relations.keys))


def with_unknown_relations(data: Dataset, relation_ids: Ints) -> pa.Table | None:
    """The data's `left_out`, with the facts of the relations whose id in a run is -1."""
    if (relation_ids >= 0).all():
        return data.left_out
    tables = (data.true_facts if data.dating is None else data.occurrences(), data.false_facts(*SPLITS))
    dropped = (facts.to_rows()[relation_ids[facts.relation] < 0] for facts in tables)
    return joined(data.left_out, by_name(data.entities, data.relations, *dropped))


def with_new_relations(old: Names, new: Names, admits: Admits) -> Names:
    """The `old` relations, and after them those of the `new` that are admitted."""
    unknown = np.flatnonzero(old_ids(new, old) < 0).tolist()
    admitted = [relation for relation in unknown if admits(new.keys[relation])]
    if not admitted:
        return old
    others = " and others" if len(admitted) > _NAMED else ""
    notice(f"These relations are new to the run: {quoted(new[relation] for relation in admitted[:_NAMED])}{others}.")
    keys = [*old.keys, *(new.keys[relation] for relation in admitted)]
    if old.labels is None and new.labels is None:
        return replace(old, keys=keys)
    labels = [new.labels[relation] if new.labels else "" for relation in admitted]
    return replace(old, keys=keys, labels=[*(old.labels or [""] * len(old)), *labels])


def aligned(new: Dataset, old: Dataset, admits: Admits = admits_none, learned: Sequence[int] = ()) -> Dataset:
    """`new` with the relation ids of `old`, further relations after them, and the old entities' ids and labels.

    What either has merged is merged. Of such relations, one that the run has `learned` is kept.
    """
    new, old = _merged_alike(new, old, learned)
    relations = with_new_relations(old.relations, new.relations, admits)
    known_ids = relations.directed_ids(new.relations.keys)
    if (known_ids < 0).all():
        raise InputError(
            f"{new.name} shares no relation with the run, whose relations are named like "
            f"{quoted(old.relations.keys[:3])}. Give a graph with the same relation names."
        )
    is_unknown = known_ids < 0
    unknown = [new.relations.keys[relation] for relation in np.flatnonzero(is_unknown).tolist()]
    if unknown:
        notice(f"The run does not know these relations, and ignores them: {quoted(unknown[:_NAMED])}.")
    if len(new.facts) < _FAR_SMALLER * len(old.facts):
        notice(
            f"{new.name} has {len(new.facts):,} facts, and takes the place of the run's {len(old.facts):,}. "
            f"To add its facts to those instead, give it as {argument('add')}."
        )
    all_ids = known_ids.copy()
    all_ids[is_unknown] = 2 * (len(relations) + np.arange(len(unknown)))
    same_entities = 2 * np.arange(len(new.entities))

    parts = {}
    for name, facts in new.parts.items():
        # A relation that the run does not admit is no evidence: it may be the very one that was left out as a giveaway.
        # Only its labelled pairs, and test facts of the data's own, stay to be counted at chance.
        keeps_unknown = name.startswith(LABELLED) or (name == "test" and new.protocol == "standard")
        facts = facts.translated(same_entities, all_ids if keeps_unknown else known_ids)
        parts[name] = facts.distinct() if name in TABLES else facts

    false = old.false_facts("train", "valid")
    if len(false):
        entity_ids = old_ids(old.entities, new.entities)
        # What the user gave as false stays false, and so leaves the new graph.
        # A benchmark's false labels are often drawn at random, so they yield to a stored fact.
        refuted = old.parts["refuted"].renumbered(entity_ids=entity_ids)
        parts = {name: facts.without_true(refuted) for name, facts in parts.items()}
        parts["refuted"] = Facts.joined(parts["refuted"], false.renumbered(entity_ids=entity_ids)).distinct()
    entities = _described_like(new.entities, old.entities)
    relations = replace(relations, keys=[*relations.keys, *unknown], labels=[*relations.shown] + [""] * len(unknown))
    return replace(
        new.with_parts(parts),
        dating=_dating_like(new, old),
        entities=entities,
        relations=relations,
        left_out=with_unknown_relations(new, known_ids),
        constraints=reworded(new.constraints or old.constraints, entities, relations),
    )


def _dating_like(new: Dataset, old: Dataset) -> Dating | None:
    """That of the `new` data. A run that forecasts has learned in periods of one length, so those stay."""
    if (
        new.dating is None
        or old.dating is None
        or not old.is_split_by_time
        or new.dating.calendar == old.dating.calendar
    ):
        return new.dating
    calendar = old.dating.calendar
    if (calendar.unit == "step") != (new.dating.calendar.unit == "step"):
        kinds = ("step numbers", "dates") if calendar.unit == "step" else ("dates", "step numbers")
        raise InputError(f"The run has learned from {kinds[0]}, and {new.name} has {kinds[1]}. Give it {kinds[0]}.")
    bounds = (new.dating.valid_from, new.dating.test_from)
    ticks = [None if tick is None else int(calendar.ticks(new.dating.calendar.moment(tick))) for tick in bounds]
    return Dating(calendar, new.dating.now, *ticks)


def has_decisions(data: Dataset) -> bool:
    """Whether any of its names are merged, or kept apart."""
    return any(len(names.merged) or len(names.apart) for names in (data.entities, data.relations))


def _merged_alike(new: Dataset, old: Dataset, learned: Sequence[int]) -> tuple[Dataset, Dataset]:
    """`new` with all that `old` has merged, and `old` with the relations that `new` has."""
    if not has_decisions(new) and not has_decisions(old):
        return new, old
    from kgpath.io.merging.graphs import decided_in, merged_dataset, merged_evidence  # the readers are slow to import

    new = merged_dataset(new, decided_in(old, new, "the run's pairs"), Report())
    pairs = decided_in(new, old, f"the pairs of {new.name}")
    # The old entities must keep the ids that they were trained with.
    pairs = pairs._replace(entities=pairs.entities.take(np.zeros(len(pairs.entities), bool)))
    with collected_notices():
        return new, merged_evidence(old, pairs, learned)


def _described_like(new: Names, old: Names) -> Names:
    """The `new` entities, with their ids among the `old` and whatever only those know of them."""
    trained_as = trained_ids(new, old)
    merged = new.merged
    if merged:
        labels = dict(zip(old.merged.keys, old.merged.labels, strict=True))
        merged = replace(merged, labels=[label or labels.get(key, "") for key, label, _, _ in merged])

    def inherited(column: Sequence[str] | None) -> list[str] | None:
        return None if column is None else [column[entity] if entity >= 0 else "" for entity in trained_as]

    return replace(
        new,
        labels=inherited(old.labels) if new.labels is None else new.labels,
        types=inherited(old.types) if new.types is None else new.types,
        trained_as=trained_as,
        merged=merged,
        attributes=new.attributes.over(old.attributes.take(trained_as)),
    )


def without_learned_tests(new: Dataset, old: Dataset) -> Dataset:
    """Take out of the aligned `new` data's test set the facts that a run on `old` learned from."""
    learned = in_terms_of(old.joined("train", "valid"), old, new)
    test = new.parts["test"]
    leaked = test.take(test.among(learned))
    if not len(leaked):
        return new
    notice(f"{len(leaked):,} test facts of {new.name} are left out, because the run learned from them.")
    parts = {"train": Facts.joined(new.parts["train"], leaked).distinct(), "test": test.without(leaked)}
    if "labelled/test" in new.parts:
        parts["labelled/test"] = new.parts["labelled/test"].without_true(learned)
    return new.with_parts(parts)
