"""What every tabular format becomes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.io import limits
from kgpath.io.reading import Reading
from kgpath.io.tables.column import Column, is_list
from kgpath.numerics.arrays import Ints, Mask

TOP = 100
"""How many rows are searched for a header. It is a round number, far above any title that was met."""

LISTED_COLUMNS = 20
"""How many columns a message lists, and its advice looks at."""

_MOST_INNER_COLUMNS = 100
"""Objects with more keys than this round number are maps of ids, and no records."""

TOO_LONG = "has more than"
"""How the fault of a row with surplus fields begins."""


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
        cells: A column by its position, as an Arrow array or a list of Python values.
        lines: Each row's number in the file, from 1.
        faults: The malformed rows, by what is wrong with them.
        extent: The position of each row's last filled cell, from 1, if rows can be longer than `width`.
        separator: That of delimited text.
    """

    origin: str
    unit: str
    header: list[str] | None
    width: int
    cells: Callable[[int], Any]
    lines: Ints
    faults: dict[str, Mask] = field(default_factory=dict)
    extent: Ints | None = None
    separator: str = ""
    _columns: dict[int, Column] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, index: int) -> Column:
        if index not in self._columns:
            self._columns[index] = Column.of(self.cells(index))
        return self._columns[index]

    def row(self, number: int) -> list[str]:
        """The cells of one row, as text."""
        single = self.take(np.array([number]))
        return [single.column(index)[0] for index in range(self.width)]

    def heading(self, index: int) -> str:
        """What the header says above a column; "" if there is none."""
        return self.header[index] if self.header else ""

    def name(self, index: int) -> str:
        """A column as `columns` takes it: by its heading, if that is usable, or else by its position."""
        name = self.heading(index)
        is_unique = (self.header or []).count(name) == 1
        is_usable = is_unique and name.lower() not in ("", "none") and {",", "="}.isdisjoint(name)
        return name if is_usable else str(index + 1)

    def listing(self) -> str:
        """The columns as a message shows them: by name, or else by the first row."""
        names = self.header or self.row(0)
        shown = ", ".join(f"{position} {name[:40]!r}" for position, name in enumerate(names[:LISTED_COLUMNS], 1))
        return f"{shown}, ..." if self.width > LISTED_COLUMNS else shown

    def matches(self, index: int, pattern: str) -> bool:
        """Whether any cell of a column does. This spares converting a long column that has no role."""
        cells = self.cells(index)
        if not (isinstance(cells, pa.ChunkedArray) and pa.types.is_large_string(cells.type)):
            cells = pa.array(self.column(index).values, pa.large_string())
        return bool(pc.any(pc.match_substring_regex(pc.utf8_trim_whitespace(cells), pattern)).as_py())

    def take(self, rows: Ints) -> "Table":
        """Some rows, which may repeat."""

        def cells(index: int) -> Any:
            every = self.cells(index)
            return [every[row] for row in rows.tolist()] if isinstance(every, list) else every.take(rows)

        faults = {fault: mask[rows] for fault, mask in self.faults.items()}
        extent = None if self.extent is None else self.extent[rows]
        return replace(self, cells=cells, lines=self.lines[rows], faults=faults, extent=extent)

    def with_columns(self, columns: list[tuple[str, int]]) -> "Table":
        """Only some columns, each given as its new heading and its position."""
        header = [heading for heading, _ in columns]
        return replace(
            self, header=header, width=len(header), cells=lambda index: self.cells(columns[index][1]), extent=None
        )

    def under_first_row(self) -> "Table":
        """With its first row as the header."""
        return replace(self.take(np.arange(1, len(self))), header=self.row(0))

    def is_nested(self, index: int) -> bool:
        """Whether a column holds lists or objects, as one of JSON or Parquet may."""
        cells = () if self.separator else self.cells(index)
        return isinstance(cells, list) and any(is_list(cell) or isinstance(cell, dict) for cell in cells)

    def has_several(self, index: int) -> Mask:
        """Which rows hold a list of several items in a column."""
        if not self.is_nested(index):
            return np.zeros(len(self), bool)
        return np.array([is_list(cell) and len(cell) > 1 for cell in self.cells(index)])

    def unnested(self, index: int) -> "Table":
        """With a row for each item of the lists that one column holds. A list within a list is no name."""
        if not self.is_nested(index):
            return self
        lists = [list(cell) if is_list(cell) else [cell] for cell in self.cells(index)]
        sizes = list(map(len, lists))
        limits.ROWS.check(self.origin, sum(sizes))
        items = [None if is_list(item) else item for items in lists for item in items]
        repeated = self.take(np.repeat(np.arange(len(self)), sizes))
        return replace(repeated, cells=lambda other: items if other == index else repeated.cells(other))

    def flattened(self) -> "Table":
        """In which a column `source` of objects gives way to the columns `source.id`, `source.name` and so on."""
        header = list(self.header or ())
        inner: list[list[Any]] = []

        def cells(index: int) -> Any:
            return self.cells(index) if index < self.width else inner[index - self.width]

        nested = list(filter(self.is_nested, range(len(header))))
        while nested and len(inner) < _MOST_INNER_COLUMNS:
            index = nested.pop(0)
            objects = [cell or {} for cell in cells(index) if cell is None or isinstance(cell, dict)]
            keys = dict.fromkeys(key for cell in objects for key in cell)
            if len(objects) == len(self) and 0 < len(keys) <= _MOST_INNER_COLUMNS:
                nested += range(len(header), len(header) + len(keys))
                inner += [[cell.get(key) for cell in objects] for key in keys]
                header += [f"{header[index]}.{key}" for key in keys]
                header[index] = ""
        return replace(self, header=header, width=len(header), cells=cells) if inner else self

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
        faults = {fault: rows for fault, rows in self.faults.items() if not fault.startswith(TOO_LONG)}
        return replace(self, faults=faults)

    @property
    def malformed(self) -> Mask:
        return np.any([np.zeros(len(self), dtype=bool), *self.faults.values()], axis=0)

    def sound(self, reading: Reading) -> "Table":
        """Without its malformed rows, which are refused unless they may be skipped."""
        for fault, rows in self.faults.items():
            if rows.any():
                reading.refuse_or_skip(self.origin, rows.sum(), f"{self.unit} {self.lines[rows][0]} {fault}")
        return self.take(np.flatnonzero(~self.malformed)) if self.malformed.any() else self
