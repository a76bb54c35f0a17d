"""What every tabular format becomes, and how a table is found among a sheet's titles and empty rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.io.readers import limits
from kgpath.io.readers.column import Column, clean
from kgpath.io.report import counted, refuse_or_skip
from kgpath.numerics.arrays import Ints, Mask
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
    _columns: dict[tuple[int, bool], Column] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Ints) -> "Table":
        """Some rows, which may repeat."""

        def cells(index: int) -> Any:
            every: Any = self.cells(index)
            return [every[row] for row in rows.tolist()] if isinstance(every, list) else every.take(rows)

        faults = {fault: mask[rows] for fault, mask in self.faults.items()}
        extent = None if self.extent is None else self.extent[rows]
        return replace(self, cells=cells, lines=self.lines[rows], faults=faults, extent=extent)

    def unnested(self, index: int) -> "Table":
        """With a row for each item of the lists that one column holds."""
        cells = self.cells(index)
        if not isinstance(cells, list) or not any(isinstance(cell, list | np.ndarray) for cell in cells):
            return self
        lists = [list(cell) if isinstance(cell, list | np.ndarray) else [cell] for cell in cells]
        limits.ROWS.check(self.origin, sum(map(len, lists)))
        items = [item for items in lists for item in items]
        repeated = self.take(np.repeat(np.arange(len(self)), [len(items) for items in lists]))
        return replace(repeated, cells=lambda other: items if other == index else repeated.cells(other))

    def under_first_row(self) -> "Table":
        """With its first row as the header."""
        return replace(self.take(np.arange(1, len(self))), header=self.row(0))

    def row(self, number: int) -> list[str]:
        """The cells of one row, as text."""
        single = self.take(np.array([number]))
        return [single.column(index)[0] for index in range(self.width)]

    def name(self, index: int) -> str:
        """A column as `columns` takes it: by its name, if that is usable, or else by its position."""
        name = self.header[index] if self.header else ""
        is_usable = name and self.header and self.header.count(name) == 1 and not {",", "="} & set(name)
        return name if is_usable and name.lower() != "none" else str(index + 1)

    def matches(self, index: int, pattern: str) -> bool:
        """Whether any cell of a column does. This spares converting a long column that has no role."""
        cells = self.cells(index)
        if not (isinstance(cells, pa.ChunkedArray) and pa.types.is_large_string(cells.type)):
            cells = pa.array(self.column(index, lists=True).values, pa.large_string())
        return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())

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

    def sound(self, skip_bad_rows: bool = False) -> "Table":
        """Without its malformed rows, which are refused unless they may be skipped."""
        for fault, rows in self.faults.items():
            if rows.any():
                refuse_or_skip(self.origin, rows.sum(), f"{self.unit} {self.lines[rows][0]} {fault}", skip_bad_rows)
        return self.take(np.flatnonzero(~self.malformed)) if self.malformed.any() else self

    def listing(self) -> str:
        """The columns as a message shows them: by name, or else by the first row."""
        shown = range(min(self.width, 20))
        names = self.header or self.row(0)
        return ", ".join(f"{i + 1} {names[i][:40]!r}" for i in shown) + ", ..." * (self.width > len(shown))


class Block(NamedTuple):
    """The rows of a grid that have one length: their numbers in rising order, and their cells by column."""

    rows: Ints
    columns: list[pa.ChunkedArray]


@dataclass(frozen=True)
class Grid:
    """Rows of text of any length, as a text file or a sheet has them. The attributes are `Table`'s.

    Attributes:
        header_line: The line that is the header whatever it says, as the one above a Markdown table's rule is.
    """

    origin: str
    unit: str
    blocks: list[Block]
    lines: Ints
    faults: dict[str, Mask] = field(default_factory=dict)
    separator: str = ""
    header_line: int = 0

    @classmethod
    def of(cls, origin: str, unit: str, rows: Sequence[Sequence[str]]) -> "Grid":
        by_size = defaultdict(list)
        for number, row in enumerate(rows):
            by_size[len(row)].append(number)
        blocks = []
        for numbers in by_size.values():
            columns = zip(*(rows[number] for number in numbers), strict=True)
            blocks.append(Block(np.array(numbers), [pa.chunked_array([cells], pa.large_string()) for cells in columns]))
        return cls(origin, unit, blocks, np.arange(len(rows)) + 1)

    def rows(self, numbers: Ints) -> list[list[str]]:
        """The cells of some rows, whose numbers rise."""
        found = {}
        for block in self.blocks:
            stop = np.searchsorted(block.rows, numbers.max(initial=-1), side="right")
            places = np.flatnonzero(np.isin(block.rows[:stop], numbers))
            columns = [column[:stop].take(places).to_pylist() for column in block.columns]
            for number, *cells in zip(block.rows[places].tolist(), *columns, strict=True):
                found[number] = cells
        return [found[number] for number in numbers.tolist()]

    @cached_property
    def extent(self) -> Ints:
        """The position of each row's last filled cell, from 1; 0 for an empty row."""
        extent = np.zeros(len(self.lines), _NARROW)
        for block in self.blocks:
            for position, column in enumerate(block.columns, 1):
                is_blank = pc.or_(pc.utf8_is_space(column), pc.equal(pc.binary_length(column), 0))
                extent[block.rows[~is_blank.to_numpy()]] = position
        return extent

    @cached_property
    def _used(self) -> Ints:
        return np.flatnonzero(np.any([self.extent > 0, *self.faults.values()], axis=0)).astype(_NARROW)

    @cached_property
    def top(self) -> list[list[str]]:
        """The first rows that are not empty."""
        return [[clean(cell) for cell in row] for row in self.rows(self._used[:TOP])]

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
        sizes = np.zeros(len(self.lines), _NARROW)
        for block in self.blocks:
            sizes[block.rows] = len(block.columns)
        width = len(header) if header else _usual(sizes[kept], shape.fields)
        # Under a header, a nameless last column is a trailing separator, unless the rows use it.
        while header and any(header) and not header[width - 1] and 2 * np.sum(self.extent[kept] >= width) <= len(kept):
            width = max(i for i, name in enumerate(header) if name) + 1
        faults = {fault: rows[kept] for fault, rows in self.faults.items()}
        faults[f"{_TOO_LONG} {counted(width, 'field')}"] = self.extent[kept] > width
        places = kept
        if len(self.blocks) > 1:
            places = np.argsort(np.concatenate([block.rows for block in self.blocks]), kind="stable")[kept]

        def cells(index: int) -> pa.ChunkedArray:
            chunks: list[pa.Array] = []
            for rows, columns in self.blocks:
                chunks += columns[index].chunks if index < len(columns) else [pa.nulls(len(rows), pa.large_string())]
            column = pa.chunked_array(chunks, pa.large_string())
            # Most files have only even rows, which need no copy.
            is_plain = len(self.blocks) == 1 and len(kept) and kept[-1] - kept[0] == len(kept) - 1
            return column[kept[0] : kept[-1] + 1] if is_plain else column.take(places)

        header = header and header[:width]
        lines = self.lines[kept]
        return Table(self.origin, self.unit, header, width, cells, lines, faults, self.extent[kept], self.separator)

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
