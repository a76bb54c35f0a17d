"""Reading a second graph in the terms of the one that a run was trained on."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from kgpath.graph.dataset import SPLITS, TABLES, Dataset
from kgpath.graph.names import Names
from kgpath.io.addresses import is_address
from kgpath.io.dialect import dialect
from kgpath.io.left_out import by_name, false_facts, joined
from kgpath.io.load import load
from kgpath.io.remedies import RefusalError
from kgpath.io.source import relabel
from kgpath.numerics.arrays import Ints, among, distinct, without
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import collected_notices, notice

SAME_GRAPH = 0.5
"""A graph is an earlier one, edited, if it has more than this share of that one's facts: a simple majority."""

_FAR_SMALLER = 0.2


def read_like(graph: Any, old: Dataset, columns: str | None = None, *, for_command: bool = False) -> Dataset:
    """Read `graph` with the options that `old` was read with, but for `sparql`: only the user names an endpoint.

    Its query and its columns apply if they fit, and no columns are given. A refusal `for_command` offers only
    the remedies that a command has for its `--graph`.
    """
    if isinstance(graph, Dataset):
        return graph
    options = {"skip_bad_rows": old.read_with.get("skip_bad_rows", False), "split_seed": old.seed}
    options |= {
        name: getattr(dialect(), name) or old.read_with.get(name) for name in ("encoding", "separator", "read_as")
    }
    if is_address(graph):
        raise InputError(
            f"{argument('graph')} takes no address. Save its facts with `kgpath preview --out`, and give those."
        )
    inherited: dict[str, Any] = {name: old.read_with[name] for name in ("sql", "columns") if name in old.read_with}
    if inherited and columns is None:
        data = _read_alike(graph, inherited, options)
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
        hint = f" Give such options as {graph_columns()}." * isinstance(error, RefusalError)
        raise InputError(message + hint) from None


def _read_alike(graph: Any, inherited: dict[str, Any], options: dict[str, Any]) -> Dataset | None:
    """The graph by a run's query and columns, or None if they do not fit it."""
    # The run's nodes file may not come with the other graph.
    parts = inherited.get("columns", "").split(",")
    of_facts = ",".join(part for part in parts if not part.strip().startswith("node_")) or None
    for columns in dict.fromkeys([inherited.get("columns"), of_facts]):
        try:
            with collected_notices() as notices:
                data = load(graph, sql=inherited.get("sql"), columns=columns, **options)
        except InputError as error:
            reason = error.cause if isinstance(error, RefusalError) else str(error)
            continue
        described = " and ".join(f"{name}, {value}" for name, value in inherited.items())
        for text in [*notices, f"Read {data.name} with the run's {described}. Choose others with {graph_columns()}."]:
            notice(text)
        return data
    # Only a file of other columns may be read without the query, which could be a filter.
    if "sql" in inherited and "Binder Error" not in reason and "Catalog Error" not in reason:
        raise InputError(f"{reason} That is the run's query. To read the graph without it, give {graph_columns()}.")
    if "sql" in inherited:
        notice("The run's query does not fit the columns of this graph, which is read without it.")
    return None


def graph_columns() -> str:
    """How a message names the option for the columns of another graph."""
    return "graph=kgpath.load(..., columns=...)"


def old_ids(new: Names, old: Names) -> Ints:
    """The id that each of the `new` names had among the `old`, or -1."""
    index = {key: i for i, key in enumerate(old.keys)}
    return np.array([index.get(key, -1) for key in new.keys], dtype=np.int64)


def with_unknown_relations(data: Dataset, relation_ids: Ints) -> pa.Table | None:
    """The data's `left_out`, with the facts of the relations whose id in a run is -1."""
    if (relation_ids >= 0).all():
        return data.left_out
    false = false_facts(data.refuted, data.labelled)
    dropped = (facts[relation_ids[facts[:, 1]] < 0] for facts in (data.facts, false))
    return joined(data.left_out, by_name(data.entities, data.relations, *dropped))


def aligned(new: Dataset, old: Dataset) -> Dataset:
    """`new` with the relation ids of `old`, further relations after them, and the old entities' ids and labels."""
    ids = old_ids(new.relations, old.relations)
    if (ids < 0).all():
        raise InputError(
            f"{new.name} shares no relation with the run, whose relations are named like "
            f"{quoted(old.relations.keys[:3])}. Give a graph with the same relation names."
        )
    new = replace(new, left_out=with_unknown_relations(new, ids))
    extra = np.flatnonzero(ids < 0)
    ids[extra] = len(old.relations) + np.arange(len(extra))
    keys, shown = [*old.relations.keys], [*old.relations.shown]
    relations = Names("relation", keys + [new.relations.keys[i] for i in extra.tolist()], shown + [""] * len(extra))

    before = old_ids(new.entities, old.entities)
    attributes = new.entities.attributes.over(old.entities.attributes.take(before))
    entities = replace(new.entities, trained_as=before, attributes=attributes)
    for column in ("labels", "types"):
        if getattr(entities, column) is None and (values := getattr(old.entities, column)) is not None:
            entities = replace(entities, **{column: [values[i] if i >= 0 else "" for i in before]})  # type: ignore[arg-type]
    # A relation that the run never saw is no evidence: it may be the very one that was left out as a giveaway.
    # Only test facts of the data's own stay, to be counted at chance.
    seen = np.where(ids < len(old.relations), ids, -1)
    tables = {split: distinct(relabel(getattr(new, split), seen)) for split in TABLES}
    if new.protocol == "standard":
        tables["test"] = distinct(relabel(new.test, ids))
    if len(extra):
        notice(f"The run does not know these relations, and ignores them: {quoted(relations.keys[len(keys) :][:10])}.")
    if len(new.facts) < _FAR_SMALLER * len(old.facts):
        notice(
            f"{new.name} has {len(new.facts):,} facts, and takes the place of the run's {len(old.facts):,}. "
            f"To add its facts to those instead, give it as {argument('add')}."
        )
    # What the user gave as false stays false, and so leaves the new graph.
    refuted = _in_ids_of(old.refuted, old, new)
    tables |= {table: without(tables[table], refuted) for table in (*SPLITS, "withheld")}
    labelled = {split: relabel(rows, ids) for split, rows in new.labelled.items()}
    labelled = {split: rows[(rows[:, 3] == 0) | ~among(rows[:, :3], refuted)] for split, rows in labelled.items()}
    # A benchmark's false labels are often drawn at random, so they yield to a stored fact.
    labels = [
        _in_ids_of(rows[rows[:, 3] == 0, :3], old, new) for split, rows in old.labelled.items() if split != "test"
    ]
    tables["refuted"] = distinct(np.concatenate([tables["refuted"], refuted, *labels]))
    return replace(new, entities=entities, relations=relations, labelled=labelled, **tables)  # type: ignore[arg-type]


def _in_ids_of(facts: Ints, old: Dataset, new: Dataset) -> Ints:
    """Those of the `old` data's facts whose ends `new` has, under its entity ids."""
    facts = facts.copy()
    if len(facts):
        facts[:, ::2] = old_ids(old.entities, new.entities)[facts[:, ::2]]
    return facts[(facts >= 0).all(1)]


def without_learned_tests(new: Dataset, old: Dataset) -> Dataset:
    """Take out of the aligned `new` data's test set the facts that a run on `old` learned from."""
    before = old_ids(new.entities, old.entities)
    learned = np.concatenate([old.train, old.valid])

    def was_learned(rows: Ints) -> np.ndarray:
        facts = np.column_stack([before[rows[:, 0]], rows[:, 1], before[rows[:, 2]]])
        return among(facts + 1, learned + 1)

    seen = was_learned(new.test)
    if not seen.any():
        return new
    notice(f"{seen.sum():,} test facts of {new.name} are left out, because the run learned from them.")
    labelled = dict(new.labelled)
    if "test" in labelled:
        labelled["test"] = labelled["test"][~was_learned(labelled["test"]) | (labelled["test"][:, 3] == 0)]
    train = distinct(np.concatenate([new.train, new.test[seen]]))
    return replace(new, train=train, test=new.test[~seen], labelled=labelled)
