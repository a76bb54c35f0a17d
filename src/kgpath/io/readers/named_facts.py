"""Facts by name, as every reader gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from kgpath.graph.names import Names
from kgpath.io.dates.written import WrittenDates
from kgpath.io.naming import typed_key
from kgpath.io.report import Triple
from kgpath.io.roles.option import ROLES
from kgpath.io.source import Entry, Property
from kgpath.io.tables.column import Column
from kgpath.io.tables.table import Table
from kgpath.numerics.arrays import Ints, Mask
from kgpath.support.formulas import unguarded


@dataclass(frozen=True)
class NamedFacts:
    """Facts as columns of names.

    Attributes:
        dates: Those of its rows, if their table has any.
        refuted: The false rows, if their table has a column of verdicts.
        nodes: What their file says of entities and relations.
        properties: The text and the numbers that it gives them.
        node_tables: The tables of nodes that it holds too.
        header: That of their table.
        first: Its first row.
        roles: Its columns by role, as `columns` takes them.
    """

    head: Column
    relation: Column
    tail: Column
    dates: WrittenDates | None = field(default=None, kw_only=True)
    refuted: "NamedFacts | None" = field(default=None, kw_only=True)
    nodes: Sequence[Entry] = field(default=(), kw_only=True)
    properties: Sequence[Property] = field(default=(), kw_only=True)
    node_tables: Sequence[Table] = field(default=(), kw_only=True)
    header: Sequence[str] = field(default=(), kw_only=True)
    first: Sequence[str] = field(default=(), kw_only=True)
    roles: Mapping[str, str] = field(default_factory=dict, kw_only=True)

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]]) -> "NamedFacts":
        return cls(*(Column.of(row[place] for row in rows) for place in range(3)))

    def __len__(self) -> int:
        return len(self.head)

    def __getitem__(self, row: int) -> Triple:
        return self.head[row], self.relation[row], self.tail[row]

    @property
    def columns(self) -> tuple[Column, Column, Column]:
        return self.head, self.relation, self.tail

    @property
    def entries(self) -> list[Entry]:
        """All that is known of their names, from their file and from their rows."""
        return [*self.nodes, *(entry for column in self.columns for entry in column.entries())]

    @cached_property
    def blank_nodes(self) -> set[str]:
        return {key for end in (self.head, self.tail) for key in end.values if key.startswith("_:")}

    def take(self, rows: Mask) -> "NamedFacts":
        if rows.all():
            return self
        return NamedFacts(*(column.take(rows) for column in self.columns), dates=self.dates and self.dates.take(rows))

    def followed_by(self, other: "NamedFacts") -> "NamedFacts":
        """With the other's rows too, which are of the same table."""
        head, relation, tail = map(Column.followed_by, self.columns, other.columns)
        dates = self.dates and other.dates and self.dates.followed_by(other.dates)
        return replace(self, head=head, relation=relation, tail=tail, dates=dates)

    def both_ways(self) -> "NamedFacts":
        """With the reverse of each true and each false fact."""
        facts = self.followed_by(NamedFacts(self.tail, self.relation, self.head, dates=self.dates))
        return replace(facts, refuted=None if self.refuted is None else self.refuted.both_ways())

    def renamed(self, keys: Mapping[str, str]) -> "NamedFacts":
        head, tail = (replace(end, values=[keys.get(key, key) for key in end.values]) for end in (self.head, self.tail))
        return replace(self, head=head, tail=tail)

    def table(self, origin: str) -> Table:
        """Their heads, relations and tails, the display names of those, and their dates."""
        cells = {role: column.tolist() for role, column in zip(ROLES, self.columns, strict=True)}
        for role, column in zip(ROLES, self.columns, strict=True):
            if column.labels:
                cells[f"{role}_name"] = [column.labels[code] for code in column.codes.tolist()]
        if self.dates:
            cells |= {role: column.tolist() for role, column in self.dates.columns.items()}
        columns = list(cells.values())
        return Table(origin, "fact", list(cells), len(cells), columns.__getitem__, np.arange(len(self)) + 1)

    def abridges(self, other: "NamedFacts") -> bool:
        """Whether these are the other's rows, from a table with only some of its columns."""
        cells, other_cells = (set(zip(facts.header, facts.first, strict=False)) for facts in (self, other))
        starts_alike = bool(cells) and cells < other_cells
        return starts_alike and self.relation.tolist() == other.relation.tolist()


Parts = list[tuple[str, NamedFacts]]
"""Facts by their use: "train", "valid", "test", "evidence" (training facts, unless held out), or labelled
rows, as in "test+" and "test-". A use may repeat."""


def ids_of(column: Column, names: Names) -> Ints:
    """Each row's id among `names`, or -1. An export for spreadsheets may have put an apostrophe before a name."""
    kinds = column.types or [""] * len(column.values)
    spellings = ((typed_key(kind, key), key, unguarded(key)) for key, kind in zip(column.values, kinds, strict=True))
    ids = [next((names.ids[key] for key in keys if key in names.ids), -1) for keys in spellings]
    return np.array(ids, np.int64)[column.codes]
