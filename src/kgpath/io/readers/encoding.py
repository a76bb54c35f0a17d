"""From facts as text to a `Source`: one numbering of names for all splits, and no duplicates."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.graph.names import Names
from kgpath.io.left_out import false_by_name, joined
from kgpath.io.readers import limits
from kgpath.io.readers.column import Column, numbered
from kgpath.io.readers.headers import ROLES, as_option
from kgpath.io.readers.inverses import fold_inverses
from kgpath.io.readers.table import Table
from kgpath.io.report import FIRST_FACTS, RefusalError, Remedy, counted, dropped, report
from kgpath.io.source import Property, Source
from kgpath.numerics.arrays import Ints, Mask, distinct, no_rows
from kgpath.support.errors import InputError, quoted
from kgpath.support.formulas import unguarded
from kgpath.support.messages import notice

Entries = Sequence[tuple[str, str, str]]
"""Each has an id, a display name, and types that are joined by "|". The last two may be ""."""


@dataclass(frozen=True)
class Facts:
    """Facts as columns of names.

    Attributes:
        refuted: The false rows, if their table has a column of verdicts.
        nodes: What their file says of entities and relations.
        properties: The text and the numbers that it gives them.
        header: That of their table.
        first: Its first row.
        roles: Its columns by role, as `columns` takes them.
        node_tables: The tables of nodes that their file holds too.
    """

    head: Column
    relation: Column
    tail: Column
    refuted: "Facts | None" = field(default=None, kw_only=True)
    nodes: Entries = field(default=(), kw_only=True)
    properties: Sequence[Property] = field(default=(), kw_only=True)
    header: Sequence[str] = field(default=(), kw_only=True)
    first: Sequence[str] = field(default=(), kw_only=True)
    roles: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    node_tables: Sequence[Table] = field(default=(), kw_only=True)

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]]) -> "Facts":
        return cls(*(Column.of(row[i] for row in rows) for i in range(3)))

    def __len__(self) -> int:
        return len(self.head)

    def take(self, rows: Mask) -> "Facts":
        return self if rows.all() else Facts(self.head.take(rows), self.relation.take(rows), self.tail.take(rows))

    def table(self, origin: str) -> Table:
        """Their heads, relations and tails, and the display names of those."""
        cells = {role: column.tolist() for role, column in zip(ROLES, self.columns, strict=True)}
        for role, column in zip(ROLES, self.columns, strict=True):
            if column.labels:
                cells[f"{role}_name"] = [column.labels[code] for code in column.codes.tolist()]
        columns = list(cells.values())
        return Table(origin, "fact", list(cells), len(cells), columns.__getitem__, np.arange(len(self)) + 1)

    def abridges(self, other: "Facts") -> bool:
        """Whether these are the other's rows, from a table with only some of its columns."""
        cells, other_cells = (set(zip(facts.header, facts.first, strict=False)) for facts in (self, other))
        starts_alike = bool(cells) and cells < other_cells
        return starts_alike and self.relation.tolist() == other.relation.tolist()

    @cached_property
    def blank_nodes(self) -> set[str]:
        return {key for end in (self.head, self.tail) for key in end.values if key.startswith("_:")}

    def renamed(self, keys: Mapping[str, str]) -> "Facts":
        head, tail = (replace(end, values=[keys.get(key, key) for key in end.values]) for end in (self.head, self.tail))
        return replace(self, head=head, tail=tail)

    @property
    def columns(self) -> tuple[Column, Column, Column]:
        return self.head, self.relation, self.tail


Parts = list[tuple[str, Facts]]
"""Facts by their use: "train", "valid", "test", "evidence" (training facts, unless held out), or labelled
rows, as in "test+" and "test-". A use may repeat."""


def encode(origin: str, parts: Parts) -> Source:
    """Number the names, merge duplicates and fold inverse relations."""
    # Arrow holds on to the memory of the tables, which NumPy could not use.
    pa.default_memory_pool().release_unused()
    limits.FACTS.check(origin, sum(len(facts) for _, facts in parts))
    if not any(len(facts) for use, facts in parts if use in ("train", "evidence")):
        raise InputError(f"{origin} holds no facts to train on. Give it rows of head, relation and tail.")
    parts = _told_apart(origin, parts)
    ends = [end for _, facts in parts for end in (facts.head, facts.tail)]
    first = next(facts for use, facts in parts if len(facts) and use in ("train", "evidence"))
    report().first = [(first.head[i], first.relation[i], first.tail[i]) for i in range(min(len(first), FIRST_FACTS))]
    entities, entity_ids = _numbered("entity", ends)
    relations, relation_ids = _numbered("relation", [facts.relation for _, facts in parts])
    nodes = [entry for _, facts in parts for entry in facts.nodes]
    if nodes:
        entities = described(
            entities, ((entities.ids[key], label, kinds) for key, label, kinds in nodes if key in entities.ids)
        )
        relations = described(
            relations, ((relations.ids[key], label, "") for key, label, _ in nodes if key in relations.ids)
        )
    limits.TRIPLES.check(origin, len(entities) ** 2 * len(relations))

    found = defaultdict(list)
    for use, facts in parts:
        ids = [next(entity_ids), next(relation_ids), next(entity_ids)]
        if use[-1] in "+-":
            found[use[:-1] + "?"].append(np.column_stack([*ids, np.full(len(facts), int(use[-1] == "+"))]))
        elif len(facts):
            found[use].append(np.column_stack(ids))
    rows = {use: np.concatenate(found.pop(use)) for use in list(found)}
    labelled = {use[:-1]: rows.pop(use) for use in list(rows) if use[-1] == "?"}
    splits = {use: distinct(facts) for use, facts in rows.items()}
    repeats = sum(len(rows[use]) - len(splits[use]) for use in rows)
    dropped("duplicates", repeats, f"Merged {counted(repeats, 'duplicate')} in {origin}.")

    train = splits.get("train", no_rows(3))
    source = Source(entities, relations, train, splits.get("valid"), splits.get("test"), labelled=labelled)
    unlinked = [entry for entry in nodes if entry[0] not in entities.ids]
    source = replace(source, properties=[given for _, facts in parts for given in facts.properties], unlinked=unlinked)
    source = fold_inverses(source, splits.get("evidence", no_rows(3)))
    _note_lookalikes(source.relations)
    _note_case_twins(source.entities)
    for _, facts in parts:
        source = source if facts.refuted is None else with_refuted(source, origin, facts.refuted)
    return source


def with_refuted(source: Source, origin: str, false: Facts) -> Source:
    """Add false facts. One that names anything new says nothing about the graph, and is only kept by name."""
    rows = np.column_stack(list(map(ids_of, false.columns, (source.entities, source.relations, source.entities))))
    unknown = np.asarray((rows < 0).any(1))
    if foreign := int(unknown.sum()):
        first = tuple(column[int(unknown.argmax())] for column in false.columns)
        notice(
            f"Dropped {counted(foreign, 'false fact')} of {origin} with a name that the graph lacks, such as {first}."
        )
        names = [column.tolist() for column in false.take(unknown).columns]
        source = replace(source, left_out=joined(source.left_out, false_by_name(names)))
    return replace(source, refuted=np.concatenate([source.refuted, rows[~unknown]]))


def ids_of(column: Column, names: Names) -> Ints:
    """Each row's id among `names`, or -1. An export for spreadsheets may have put an apostrophe before a name."""
    kinds = column.types or [""] * len(column.values)
    spellings = ((typed_key(kind, key), key, unguarded(key)) for key, kind in zip(column.values, kinds, strict=True))
    ids = [next((names.ids[key] for key in keys if key in names.ids), -1) for keys in spellings]
    return np.array(ids, np.int64)[column.codes]


def described(names: Names, entries: Iterable[tuple[int, str, str]]) -> Names:
    """The names with the labels and types of (id, label, types) entries, which replace those they had."""
    labels: dict[int, set[str]] = defaultdict(set)
    types: dict[int, set[str]] = defaultdict(set)
    for index, label, kinds in entries:
        if label:
            labels[index].add(label)
        if kinds:
            types[index].update(filter(None, map(str.strip, kinds.split("|"))))
    if several := [names.keys[index] for index, choices in labels.items() if len(choices) > 1]:
        notice(
            f"Several display names are given for {counted(len(several), 'id')}, such as {min(several)!r}. "
            "The first in the alphabet is used."
        )

    def updated(old: Sequence[str] | None, new: dict[int, str]) -> Sequence[str] | None:
        return [new.get(i, text) for i, text in enumerate(old or [""] * len(names))] if new else old

    return replace(
        names,
        labels=updated(names.labels, {i: min(choices) for i, choices in labels.items()}),
        types=updated(names.types, {i: "|".join(sorted(kinds)) for i, kinds in types.items()}),
    )


def _told_apart(origin: str, parts: Parts) -> Parts:
    """Put the type before each id, if each type has ids of its own: drug 10 is not protein 10."""
    columns = [end for _, facts in parts for end in (facts.head, facts.tail)]
    seen: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for column in columns:
        for key, label, kind in column.entries():
            if kind:
                seen[key].add((label, kind))
    shared = {key for key, uses in seen.items() if len({kind for _, kind in uses}) > 1}
    if not shared:
        return parts
    # A number, or an id with two names or spaces, is two things. A name may also be one thing in two roles.
    spaced = {key for column in columns if column.has_id_space for key in column.values}
    are_ids = any(
        key.isdecimal() or key in spaced or len({label for label, _ in seen[key]} - {""}) > 1 for key in shared
    )
    roles = next((facts.roles for _, facts in parts if facts.roles.keys() & {"head_type", "tail_type"}), {})
    if not are_ids and roles and not any(column.is_typed_by_user for column in columns):
        untyped = {role: column for role, column in roles.items() if not role.endswith("_type")}
        remedies = [
            Remedy("If they are different entities", {"columns": as_option(roles)}),
            Remedy("If they are one, whose types can be spared", {"columns": as_option(untyped)}),
        ]
        kinds = quoted(sorted({kind for _, kind in seen[min(shared)]}))
        raise RefusalError(f"In {origin}, {min(shared)!r} has the types {kinds}.", remedies, "Give each name one type.")
    notice(f"Different types use the same ids, such as {min(shared)!r}, so entities are named TYPE:ID.")

    def typed(column: Column) -> Column:
        keys = [typed_key(kind, key) if are_ids or key in shared else key for key, _, kind in column.entries()]
        return replace(column, values=keys) if column.types else column

    return [(use, replace(facts, head=typed(facts.head), tail=typed(facts.tail))) for use, facts in parts]


def typed_key(kind: str, key: str) -> str:
    return f"{kind}:{key}" if kind else key


def _numbered(kind: str, columns: list[Column]) -> tuple[Names, Iterator[Ints]]:
    """The names of all the columns, and each column as ids."""
    keys, codes = numbered([key for column in columns for key in column.values])
    ids = np.split(codes, np.cumsum([len(column.values) for column in columns[:-1]], dtype=np.int64))
    entries = (
        (int(numbers[at]), label, types)
        for numbers, column in zip(ids, columns, strict=True)
        for at, (_, label, types) in enumerate(column.entries())
    )
    names = described(Names(kind, keys), entries)
    return names, (numbers[column.codes] for numbers, column in zip(ids, columns, strict=True))


def _note_lookalikes(relations: Names) -> None:
    """Names are exact, but `worksFor` beside `WorksFor.` is more likely a slip than two relations."""
    alike = defaultdict(list)
    for key in sorted(relations.keys):
        alike[re.sub(r"(?<=[^\W_])[ _.-]", "", unicodedata.normalize("NFKC", key).casefold())].append(key)
    if groups := [keys for keys in alike.values() if len(keys) > 1]:
        notice(f"Relations that differ only in case or punctuation are kept apart: {quoted(groups[0])}.")


def _note_case_twins(entities: Names) -> None:
    lowered = pc.utf8_lower(pa.array(entities.keys, pa.large_string()))
    counts = pc.value_counts(lowered)
    shared = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    if len(shared):
        twins = sorted(entities.keys[at] for at in pc.indices_nonzero(pc.equal(lowered, pc.min(shared))).to_pylist())
        notice(f"Entities that differ only in case are kept apart, such as {quoted(twins)}.")
