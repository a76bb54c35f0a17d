"""From facts by name to a `Source`: one numbering of names for all splits, and no duplicates."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.graph.dataset import SPLITS
from kgpath.graph.facts import Facts
from kgpath.graph.names import Names
from kgpath.graph.timeline import SPLIT, UNDATED
from kgpath.io import limits
from kgpath.io.dates.written import read_dates
from kgpath.io.left_out import false_by_name, joined
from kgpath.io.naming import typed_key, with_entries
from kgpath.io.readers.inverses import fold_inverses
from kgpath.io.readers.named_facts import NamedFacts, Parts, ids_of
from kgpath.io.remedies import RefusalError, Remedy
from kgpath.io.report import FIRST_FACTS, Report, counted
from kgpath.io.roles.option import columns_option
from kgpath.io.source import Source
from kgpath.io.tables.column import Column, numbered
from kgpath.numerics.arrays import Ints, distinct, no_rows
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice


def numbered_source(origin: str, parts: Parts, report: Report) -> Source:
    """The parts with their names numbered, their duplicates merged and their inverse relations folded."""
    # Arrow holds on to the memory of the tables, which NumPy could not use.
    pa.default_memory_pool().release_unused()
    limits.FACTS.check(origin, sum(len(facts) for _, facts in parts))
    parts = _told_apart(origin, parts)
    first = next((facts for use, facts in parts if len(facts) and use in ("train", "evidence")), None)
    if first is None:
        raise InputError(f"{origin} holds no facts to train on. Give it rows of head, relation and tail.")
    report.first = [first[row] for row in range(min(len(first), FIRST_FACTS))]
    entities, entity_ids = _numbered("entity", [end for _, facts in parts for end in (facts.head, facts.tail)])
    relations, relation_ids = _numbered("relation", [facts.relation for _, facts in parts])
    limits.TRIPLES.check(origin, len(entities) ** 2 * len(relations))

    by_split = defaultdict(list)
    labelled = defaultdict(list)
    dates = _dates_by_use(parts)
    for use, facts in parts:
        ids = [next(entity_ids), next(relation_ids), next(entity_ids)]
        if use[-1] in "+-":
            labelled[use[:-1]].append(np.column_stack([*ids, np.full(len(facts), int(use[-1] == "+"))]))
        elif len(facts):
            by_split[use].append(np.column_stack(ids))
    size = sum(len(rows) for tables in by_split.values() for rows in tables)
    occurrences = _occurrences(by_split, dates) if dates else None
    splits = {use: distinct(np.concatenate(by_split.pop(use))) for use in list(by_split)}
    repeats = size - (sum(map(len, splits.values())) if occurrences is None else len(occurrences))
    report.drop("duplicates", repeats, f"Dropped {counted(repeats, 'duplicate')} of other facts in {origin}.")

    nodes = [entry for _, facts in parts for entry in facts.nodes]
    source = Source(
        with_entries(entities, nodes),
        with_entries(relations, ((key, label, "") for key, label, _ in nodes)),
        splits.get("train", no_rows(3)),
        splits.get("valid"),
        splits.get("test"),
        labelled={split: np.concatenate(tables) for split, tables in labelled.items()},
        properties=[attribute for _, facts in parts for attribute in facts.properties],
        unlinked=[entry for entry in nodes if entry[0] not in entities.ids],
        dated=occurrences,
    )
    source = fold_inverses(source, splits.get("evidence", no_rows(3)), report)
    _note_lookalikes(source.relations)
    _note_case_twins(source.entities)
    for _, facts in parts:
        if facts.refuted is not None:
            source = with_refuted(source, origin, facts.refuted)
    return source


def _dates_by_use(parts: Parts) -> dict[str, list[Ints]]:
    """The dates `[N, 6]` of each part that has true facts, or none at all if no part has a date."""
    true = [(use, facts) for use, facts in parts if len(facts) and use[-1] not in "+-"]
    written = [facts.dates for _, facts in true if facts.dates]
    if not any(any(column.values) for table in written for column in table.columns.values()):
        return {}
    read = iter(read_dates(written))
    by_use = defaultdict(list)
    for use, facts in true:
        by_use[use].append(next(read) if facts.dates else np.tile(UNDATED, (len(facts), 1)))
    return by_use


def _occurrences(triples: dict[str, list[Ints]], dates: dict[str, list[Ints]]) -> Ints:
    """The distinct rows of `Source.dated`, from the facts and their dates by use."""
    tables = []
    for use in triples:
        facts = Facts(np.concatenate(triples[use]), dates=np.concatenate(dates[use]))
        facts.dates[:, SPLIT] = SPLITS.index(use) if use in SPLITS else 0
        tables.append(facts)
    return Facts.joined(*tables).distinct().to_rows()


def with_refuted(source: Source, origin: str, false: NamedFacts) -> Source:
    """With false facts. One that names anything new says nothing about the graph, and is only kept by name."""
    if false.dates and any(any(column.values) for column in false.dates.columns.values()):
        notice(f"A false fact is false at all times, so the dates of those in {origin} are dropped.")
    rows = np.column_stack(list(map(ids_of, false.columns, (source.entities, source.relations, source.entities))))
    is_unknown = np.asarray((rows < 0).any(1))
    if is_unknown.any():
        unknown = false.take(is_unknown)
        count = counted(len(unknown), "false fact")
        notice(f"Dropped {count} of {origin} with a name that the graph lacks, such as {unknown[0]}.")
        names = [column.tolist() for column in unknown.columns]
        source = replace(source, left_out=joined(source.left_out, false_by_name(names)))
    return replace(source, refuted=np.concatenate([source.refuted, rows[~is_unknown]]))


def _told_apart(origin: str, parts: Parts) -> Parts:
    """With the type before each id, if each type has ids of its own: drug 10 is not protein 10."""
    columns = [end for _, facts in parts for end in (facts.head, facts.tail)]
    labels = defaultdict(set)
    types = defaultdict(set)
    for column in columns:
        for key, label, kind in column.entries():
            if kind:
                labels[key].add(label)
                types[key].add(kind)
    shared = {key for key, kinds in types.items() if len(kinds) > 1}
    if not shared:
        return parts
    # A number, or an id with two names or spaces, is two things. A name may also be one thing in two roles.
    spaced = {key for column in columns if column.has_id_space for key in column.values}
    are_ids = any(key.isdecimal() or key in spaced or len(labels[key] - {""}) > 1 for key in shared)
    roles = next((facts.roles for _, facts in parts if facts.roles.keys() & {"head_type", "tail_type"}), {})
    if not are_ids and roles and not any(column.is_typed_by_user for column in columns):
        untyped = {role: column for role, column in roles.items() if not role.endswith("_type")}
        remedies = [
            Remedy("If they are different entities", columns_option(roles)),
            Remedy("If they are one, whose types can be spared", columns_option(untyped)),
        ]
        cause = f"In {origin}, {min(shared)!r} has the types {quoted(sorted(types[min(shared)]))}."
        raise RefusalError(cause, remedies, "Give each name one type.")
    notice(f"Different types use the same ids, such as {min(shared)!r}, so entities are named TYPE:ID.")

    def typed(column: Column) -> Column:
        keys = [typed_key(kind, key) if are_ids or key in shared else key for key, _, kind in column.entries()]
        return replace(column, values=keys) if column.types else column

    return [(use, replace(facts, head=typed(facts.head), tail=typed(facts.tail))) for use, facts in parts]


def _numbered(kind: str, columns: list[Column]) -> tuple[Names, Iterator[Ints]]:
    """The names of all the columns, and each column as ids."""
    keys, codes = numbered([key for column in columns for key in column.values])
    ids = np.split(codes, np.cumsum([len(column.values) for column in columns[:-1]], dtype=np.int64))
    names = with_entries(Names(kind, keys), (entry for column in columns for entry in column.entries()))
    return names, (of_values[column.codes] for of_values, column in zip(ids, columns, strict=True))


def _note_lookalikes(relations: Names) -> None:
    """Names are exact, but `worksFor` beside `WorksFor.` is more likely a slip than two relations."""
    alike = defaultdict(list)
    for key in sorted(relations.keys):
        alike[re.sub(r"(?<=[^\W_])[ _.-]", "", unicodedata.normalize("NFKC", key).casefold())].append(key)
    groups = [keys for keys in alike.values() if len(keys) > 1]
    if groups:
        notice(f"Relations that differ only in case or punctuation are kept apart: {quoted(groups[0])}.")


def _note_case_twins(entities: Names) -> None:
    lowered = pc.utf8_lower(pa.array(entities.keys, pa.large_string()))
    counts = pc.value_counts(lowered)
    shared = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    if len(shared):
        twins = pc.indices_nonzero(pc.equal(lowered, pc.min(shared))).to_pylist()
        names = sorted(entities.keys[entity] for entity in twins)
        notice(f"Entities that differ only in case are kept apart, such as {quoted(names)}. `duplicates` lists them.")
