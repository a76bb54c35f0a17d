"""What every tabular format becomes, and how a table is found among a sheet's titles and empty rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.data.readers.column import Column, clean
from kgpath.support.arguments import argument
from kgpath.support.arrays import Ints, Mask
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

TOP = 100
"""How many rows are searched for a header."""

_NARROW: Any = np.int32
_TOO_LONG = "has more than"


@dataclass(frozen=True)
class Shape:
    """What a caller expects of a table.

    Attributes:
        is_header: Whether a row names the columns, given the row and the table's first rows.
        fields: How many fields a usual row has.
        spaced: Whether spaces may separate the fields.
    """

    is_header: Callable[[list[str], list[list[str]]], bool]
    fields: int
    spaced: bool = True


@dataclass(frozen=True)
class Table:
    """Rows of data. A column is converted only when asked for, so unused ones may hold anything.

    Attributes:
        origin: The file, for messages.
        unit: "line" or "row", for messages.
        lines: Each row's number in the file, from 1.
        faults: The malformed rows, by what is wrong with them.
        extent: The position of each row's last filled cell, from 1, if rows can be longer than `width`.
        separator: That of delimited text.
        first: The first row of a text file or a sheet.
    """

    origin: str
    unit: str
    header: list[str] | None
    width: int
    cells: Callable[[int], Iterable[Any]]
    lines: Ints
    faults: dict[str, Mask] = field(default_factory=dict)
    extent: Ints | None = None
    separator: str = ""
    first: Sequence[str] = ()
    _columns: dict[tuple[int, bool], Column] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def compacted(self) -> "Table":
        """With each column's cells numbered, and the text that they were cut from let go."""
        columns = [
            pc.dictionary_encode(self.cells(i)) for i in range(min(max(self.width, self.widest), self.width + TOP))
        ]
        lines, extent = (np.asarray(numbers, _NARROW) for numbers in (self.lines, self.extent))
        return replace(
            self, cells=lambda index: columns[index] if index < len(columns) else (), lines=lines, extent=extent
        )

    @staticmethod
    def joined(pieces: list["Table"]) -> "Table":
        """The rows of compacted tables, under the first one's header."""

        def cells(index: int) -> pa.ChunkedArray:
            kind = pa.dictionary(pa.int32(), pa.large_string())
            return pa.chunked_array([one.cells(index) or pa.nulls(len(one), kind) for one in pieces], kind)

        faults = {
            fault: np.concatenate([one.faults.get(fault, np.zeros(len(one), bool)) for one in pieces])
            for fault in dict.fromkeys(fault for one in pieces for fault in one.faults)
        }
        lines, extent = (np.concatenate([getattr(one, name) for one in pieces]) for name in ("lines", "extent"))
        return replace(pieces[0], cells=cells, lines=lines, faults=faults, extent=extent)

    def column(self, index: int, *, lists: bool = False) -> Column:
        if (index, lists) not in self._columns:
            self._columns[index, lists] = Column.of(self.cells(index), lists=lists)
        return self._columns[index, lists]

    @property
    def widest(self) -> int:
        return self.width if self.extent is None else int(self.extent.max(initial=0))

    def last_cells(self, beyond: int) -> Iterator[str]:
        """The distinct texts that rows of more than `beyond` fields end in."""
        extent = np.full(len(self), self.width) if self.extent is None else self.extent
        for size in np.unique(extent[extent > beyond]).tolist():
            yield from self.column(size - 1).take(extent == size).values

    def without_overflow(self) -> "Table":
        """In which no row is at fault for its length."""
        return replace(
            self, faults={fault: rows for fault, rows in self.faults.items() if not fault.startswith(_TOO_LONG)}
        )

    @property
    def malformed(self) -> Mask:
        return np.any([np.zeros(len(self), dtype=bool), *self.faults.values()], axis=0)

    def refuse_faults(self) -> None:
        for fault, rows in self.faults.items():
            if rows.any():
                raise InputError(f"In {self.origin}, {self.unit} {self.lines[rows][0]} {fault}. Correct it.")

    def listing(self) -> str:
        """The columns as a message shows them: by name, or else by the first row."""
        shown = range(min(self.width, 20))
        names = self.header or [self.column(i)[0] for i in shown]
        return ", ".join(f"{i + 1} {names[i][:40]!r}" for i in shown) + ", ..." * (self.width > len(shown))


@dataclass(frozen=True)
class Grid:
    """Rows of text of any length, as a text file or a sheet has them. The attributes are `Table`'s.

    Attributes:
        header_line: The line that is the header whatever it says, as the one above a Markdown table's rule is.
    """

    origin: str
    unit: str
    rows: pa.Array
    lines: Ints
    faults: dict[str, Mask] = field(default_factory=dict)
    separator: str = ""
    header_line: int = 0

    @classmethod
    def of(cls, origin: str, unit: str, rows: Sequence[Sequence[str]]) -> "Grid":
        return cls(origin, unit, pa.array(rows, pa.list_(pa.large_string())), np.arange(len(rows)) + 1)

    @cached_property
    def _offsets(self) -> Ints:
        return self.rows.offsets.to_numpy().astype(np.int64)

    @cached_property
    def extent(self) -> Ints:
        """The position of each row's last filled cell, from 1; 0 for an empty row."""
        cells, starts = self.rows.values, self._offsets[:-1]
        blank = pc.or_(pc.utf8_is_space(cells), pc.equal(pc.binary_length(cells), 0))
        filled = np.flatnonzero(np.append(True, ~blank.to_numpy(zero_copy_only=False)))
        return np.maximum(filled[np.searchsorted(filled, self._offsets[1:], side="right") - 1] - starts, 0)

    @cached_property
    def _used(self) -> Ints:
        return np.flatnonzero(np.any([self.extent > 0, *self.faults.values()], axis=0))

    @cached_property
    def top(self) -> list[list[str]]:
        """The first rows that are not empty."""
        return [[clean(cell) for cell in row] for row in self.rows.take(self._used[:TOP]).to_pylist()]

    def header_row(self, shape: Shape) -> int | None:
        """Which of `top` names the columns."""
        lines = self.lines[self._used[:TOP]]
        return next(
            (i for i, row in enumerate(self.top) if lines[i] == self.header_line or shape.is_header(row, self.top)),
            None,
        )

    def table(self, shape: Shape) -> Table:
        """Set the titles and the header apart from the data."""
        titles, header = self._heading(shape)
        if titles:
            first = next(filter(None, self.top[0]), "")[:60]
            notice(f"Skipped {counted(titles, self.unit)} above the table in {self.origin}: {first!r}.")
        kept = self._used[titles + (header is not None) :]
        width = len(header) if header else _usual(np.diff(self._offsets)[kept], shape.fields)
        # Under a header, a nameless last column is a trailing separator, unless the rows use it.
        while header and not header[width - 1] and 2 * np.sum(self.extent[kept] >= width) <= len(kept):
            width = max(i for i, name in enumerate(header) if name) + 1
        row: list[str] = next(iter(self.top[titles + (header is not None) :]), [])
        return replace(self._table_of(kept, width), header=header and header[:width], first=row)

    def continuing(self, table: Table) -> Table:
        """As further rows of a table."""
        return self._table_of(self._used, table.width)

    def _table_of(self, kept: Ints, width: int) -> Table:
        starts, sizes, values = self._offsets[kept], np.diff(self._offsets)[kept], self.rows.values
        faults = {fault: rows[kept] for fault, rows in self.faults.items()}
        faults[f"{_TOO_LONG} {counted(width, 'field')}"] = self.extent[kept] > width

        def cells(index: int) -> pa.Array:
            return values.take(pa.array(starts + index, mask=sizes <= index))

        return Table(
            self.origin, self.unit, None, width, cells, self.lines[kept], faults, self.extent[kept], self.separator
        )

    @property
    def _is_numbered(self) -> bool:
        """Whether the first row is 0, 1, 2 above names, as pandas writes for columns that have none."""
        first = [cell for row in self.top[:1] for cell in row if cell]
        below = [cell for row in self.top[1:] for cell in row if cell]
        return len(first) > 1 and first == [str(i) for i in range(len(first))] and not all(map(str.isdecimal, below))

    def _heading(self, shape: Shape) -> tuple[int, list[str] | None]:
        """How many rows are titles, and the header if there is one."""
        filled = [0 if row[:1] and row[0].startswith("# ") else sum(map(bool, row)) for row in self.top]
        if self._is_numbered:
            return 1, None
        after_gap = np.flatnonzero(np.diff(self._used[:TOP]) > 1) + 1
        if (at := self.header_row(shape)) is not None:
            full = min(sum(map(bool, self.top[at])), 3)
            if at in after_gap or all(count < full for count in filled[:at]):
                return at, self.top[at]
            if full == 3:
                raise InputError(
                    f"{self.unit.title()} {self.lines[self._used[at]]} of {self.origin} looks like a header, "
                    "but has full rows above it. Delete those rows, or move the header to the top."
                )
        # With no header, a short row is a title only if it cannot be mistaken for a row that lacks a field.
        short = next((i for i, count in enumerate(filled) if count >= shape.fields), 0)
        lone = next((i for i, count in enumerate(filled[:short]) if count > shape.fields - 2), short)
        return int(max([lone, *after_gap[after_gap <= short]])) if shape.spaced else lone, None


def _usual(sizes: Ints, least: int) -> int:
    """The commonest length among the rows that are long enough."""
    enough = sizes[sizes >= least]
    return int(np.bincount(enough).argmax() if len(enough) else sizes.max(initial=0))


def counted(count: int, noun: str) -> str:
    """A count and its noun, as in "1 row" and "2 rows"."""
    return f"{count:,} {noun}{'s' * (int(count) != 1)}"


def refuse_or_skip(origin: str, count: int, first: str, skip: bool, rows: int | None = None) -> None:
    """Deal with `count` bad `rows`. `first` is a clause such as "line 3 has no tail"."""
    if skip:
        notice(f"Skipped {counted(count, 'bad row')} of {origin}; the first: {first}.")
        return
    others = f" ({counted(count, 'bad row')} in all)" if count > 1 else ""
    if rows and count > 2 and 2 * count > rows:
        raise InputError(
            f"In {origin}, {first}{others}. That is most of them, so check its columns and its {argument('separator')}."
        )
    raise InputError(
        f"In {origin}, {first}{others}. Correct it, or leave such rows out with {argument('skip_bad_rows', True)}."
    )
