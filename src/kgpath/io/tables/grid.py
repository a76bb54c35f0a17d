"""Finding the table among the titles and empty rows of a text file or a sheet."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.io.report import counted
from kgpath.io.tables.column import clean
from kgpath.io.tables.table import TOO_LONG, TOP, Shape, Table
from kgpath.numerics.arrays import Ints, Mask
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

_NARROW: Any = np.int32


class Block(NamedTuple):
    """The rows of a grid that have one length: their numbers in rising order, and their cells by column."""

    rows: Ints
    columns: list[pa.ChunkedArray]


@dataclass(frozen=True)
class Grid:
    """Rows of text of any length. The attributes are `Table`'s.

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
    def _filled_rows(self) -> Ints:
        return np.flatnonzero(np.any([self.extent > 0, *self.faults.values()], axis=0)).astype(_NARROW)

    @cached_property
    def top(self) -> list[list[str]]:
        """The first rows that are not empty."""
        return [[clean(cell) for cell in row] for row in self.rows(self._filled_rows[:TOP])]

    def header_row(self, shape: Shape) -> int | None:
        """Which of `top` names the columns, if any does."""
        lines = self.lines[self._filled_rows[:TOP]]
        for place, row in enumerate(self.top):
            if lines[place] == self.header_line or shape.is_header(row, self.top):
                return place
        return None

    def table(self, shape: Shape) -> Table:
        """The rows of data, set apart from the titles and the header."""
        titles, header = self._heading(shape)
        if titles:
            first = next(filter(None, self.top[0]), "")[:60]
            notice(f"Skipped {counted(titles, self.unit)} above the table in {self.origin}: {first!r}.")
        kept = self._filled_rows[titles + (header is not None) :]
        extent = self.extent[kept]
        if header:
            header = _without_trailing_separators(header, extent)
        width = len(header) if header else self._usual_length(kept, shape.fields)
        faults = {fault: rows[kept] for fault, rows in self.faults.items()}
        faults[f"{TOO_LONG} {counted(width, 'field')}"] = extent > width
        places = kept
        if len(self.blocks) > 1:
            places = np.argsort(np.concatenate([block.rows for block in self.blocks]), kind="stable")[kept]
        # Most files have only even rows, which need no copy.
        is_slice = len(self.blocks) == 1 and len(kept) and kept[-1] - kept[0] == len(kept) - 1

        def cells(index: int) -> pa.ChunkedArray:
            chunks: list[pa.Array] = []
            for rows, columns in self.blocks:
                chunks += columns[index].chunks if index < len(columns) else [pa.nulls(len(rows), pa.large_string())]
            column = pa.chunked_array(chunks, pa.large_string())
            return column[kept[0] : kept[-1] + 1] if is_slice else column.take(places)

        return Table(self.origin, self.unit, header, width, cells, self.lines[kept], faults, extent, self.separator)

    def _usual_length(self, rows: Ints, least: int) -> int:
        """The commonest length among those of the rows that are long enough."""
        lengths = np.zeros(len(self.lines), _NARROW)
        for block in self.blocks:
            lengths[block.rows] = len(block.columns)
        lengths = lengths[rows]
        enough = lengths[lengths >= least]
        return int(np.bincount(enough).argmax() if len(enough) else lengths.max(initial=0))

    def _heading(self, shape: Shape) -> tuple[int, list[str] | None]:
        """How many rows are titles, and the header if there is one."""
        if self._has_numbered_columns():
            return 1, None
        filled = [0 if row[:1] and row[0].startswith("# ") else sum(map(bool, row)) for row in self.top]
        after_gap = np.flatnonzero(np.diff(self._filled_rows[:TOP]) > 1) + 1
        place = self.header_row(shape)
        if place is not None:
            full = min(sum(map(bool, self.top[place])), 3)
            if place in after_gap or all(count < full for count in filled[:place]):
                return place, self.top[place]
            if full == 3:
                raise InputError(
                    f"{self.unit.title()} {self.lines[self._filled_rows[place]]} of {self.origin} looks like a header, "
                    "but has full rows above it. Delete those rows, or move the header to the top."
                )
        # With no header, a short row is a title only if it cannot be mistaken for a row that lacks a field.
        first_full = next((row for row, count in enumerate(filled) if count >= shape.fields), 0)
        titles = next((row for row, count in enumerate(filled[:first_full]) if count > shape.fields - 2), first_full)
        if shape.spaced:
            titles = int(max([titles, *after_gap[after_gap <= first_full]]))
        return titles, None

    def _has_numbered_columns(self) -> bool:
        """Whether the first row is 0, 1, 2 above names, as pandas writes for columns that have none."""
        first = [cell for row in self.top[:1] for cell in row if cell]
        below = [cell for row in self.top[1:] for cell in row if cell]
        counts_up = len(first) > 1 and first == list(map(str, range(len(first))))
        return counts_up and not all(map(str.isdecimal, below))


def _without_trailing_separators(header: list[str], extent: Ints) -> list[str]:
    """A nameless last column is only a trailing separator, unless most rows use it."""
    if header[-1] or not any(header) or 2 * np.sum(extent >= len(header)) > len(extent):
        return header
    return header[: max(index for index, name in enumerate(header) if name) + 1]
