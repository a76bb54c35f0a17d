"""Delimited text, through Arrow's CSV reader."""

import csv
import io
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from kgpath.io import limits
from kgpath.io.remedies import RefusalError, Remedy
from kgpath.io.tables.column import clean
from kgpath.io.tables.drawn import is_drawn, with_plain_lines, without_rules
from kgpath.io.tables.grid import Block, Grid
from kgpath.io.tables.quotes import with_standard_quotes
from kgpath.io.tables.table import TOP, Shape
from kgpath.io.tables.text import SAMPLE_BYTES, count_lines
from kgpath.io.tables.typed_lists import without_list_marks
from kgpath.numerics.arrays import Ints
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice

BLOCK_BYTES = 1 << 24
"""Arrow reads this much at a time. It must hold any row, so it is well above the limit of a line."""

_SEPARATORS = "\t,;|"
_BY_SUFFIX = {".tsv": "\t", ".csv": ","}


def read_delimited(origin: str, text: bytes, suffix: str, shape: Shape, given_separator: str | None) -> Grid:
    """The rows of cells in UTF-8 text. A given separator holds for the files that have it."""
    line_count = count_lines(origin, text)
    declaration = re.match(rb'"?sep=([\t -~])"?[\t,;]*\n', text)
    if declaration:
        text = text[declaration.end() - 1 :]
    if text.startswith(b"!gaf-version"):
        text = re.sub(rb"(?m)^!.*", b"", text)  # GO's comments may outnumber the rows that are searched
    text = with_plain_lines(origin, text)
    text = without_list_marks(origin, text, shape.fields)
    if declaration and declaration[1] in text:
        separator = declaration[1].decode()
    elif given_separator and given_separator.encode() in text:
        separator = given_separator
    else:
        separator = _likeliest_separator(origin, text, suffix, shape)
    header_line = 0
    if separator == "|":
        text, header_line = without_rules(origin, text)
    elif separator == " ":
        notice(f"{origin} is read as separated by spaces.")
        text = _with_single_spaces(text)
    elif separator == "\t" and re.search(rb'(?m)(^|\t)"[^"\t\n]*"(\t|$)', text[:SAMPLE_BYTES]):
        notice(f"Quotes around whole fields of {origin} are not read as part of the names.")
    top = _top_rows(text, separator)
    sizes = Counter(map(len, top))
    width = max(sizes, key=lambda size: (size >= shape.fields, sizes[size], -size), default=1)
    text, unclosed = with_standard_quotes(text, separator, width, top)
    blocks = _blocks(origin, text, separator, width)
    lines = _line_numbers(blocks, line_count)
    faults = {"opens a quote that is never closed": np.isin(lines, unclosed)} if unclosed else {}
    grid = Grid(origin, "line", blocks, lines, faults, separator, header_line)
    is_sif = suffix == ".sif" and separator in "\t " and grid.header_row(shape) is None
    return _one_target_a_row(grid) if is_sif else grid


def _with_single_spaces(text: bytes) -> bytes:
    if not re.search(rb"(?m)\t|  |^ ", text):
        return text
    text = re.sub(rb'("[^"\n]*")|[ \t]+', lambda run: run[1] or b" ", text)
    return re.sub(rb"(?m)^ ", b"", text)


def _top_rows(text: bytes, separator: str) -> list[list[str]]:
    """The first rows that are not empty."""
    lines = io.StringIO(text[: limits.LINE_BYTES.most].decode(errors="ignore"))
    rows = []
    with suppress(csv.Error):  # a field that is too long for a sample
        for row in islice(filter(None, csv.reader(lines, delimiter=separator, skipinitialspace=True)), 10 * TOP):
            if "".join(row).strip(_SEPARATORS + " "):
                rows.append([clean(cell) for cell in row])
    return rows[:TOP]


def _likeliest_separator(origin: str, text: bytes, suffix: str, shape: Shape) -> str:
    """The separator that shows a header, or else the one that gives the most even rows."""
    split = {separator: _top_rows(text, separator) for separator in _SEPARATORS}
    for separator, rows in split.items():
        if any(len(row) > 1 and shape.is_header(row, rows) for row in rows):
            return separator
    common = [mark for mark, rows in split.items() if rows and 2 * sum(len(row) > 1 for row in rows) >= len(rows)]
    # Names often hold commas, but hardly ever tabs.
    if "\t" in common:
        return "\t"
    if is_drawn(text):
        return "|"

    def evenness(separator: str) -> tuple[bool, int, bool]:
        [(size, count)] = Counter(len(row) for row in split[separator] if len(row) > 1).most_common(1)
        return size >= shape.fields, count, size == shape.fields

    if common:
        best = [mark for mark in common if evenness(mark) == max(map(evenness, common))]
        if len(best) > 1:
            remedies = [Remedy(f"If it is {mark!r}", {"separator": mark}) for mark in best]
            cause = f"The separator of {origin} could be any of {quoted(best)}."
            raise RefusalError(cause, remedies, f"Give it as {argument('separator')}.")
        return best[0]
    for separator in ("\t", _BY_SUFFIX.get(suffix, "\t")):
        if any(len(row) >= shape.fields for row in split[separator]):
            return separator
    lines = [" ".join(row) for row in split["\t"]]
    is_spaced = shape.spaced and 2 * sum(len(line.split()) >= shape.fields for line in lines) > len(lines)
    return " " if is_spaced else "\t"


def _blocks(origin: str, text: bytes, separator: str, width: int) -> list[Block]:
    """Arrow reads rows of one length, so those of each other length are read in a further call."""
    others = defaultdict(list)

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        others[row.actual_columns].append((row.number - 1, row.text))
        return "skip"

    def read(content: bytes, size: int) -> list[pa.ChunkedArray]:
        limits.COLUMNS.check(origin, size)
        names = [str(index) for index in range(size)]
        try:
            return arrow_csv.read_csv(
                pa.BufferReader(content or b"\n"),
                # With threads, Arrow does not number the rows that it sets aside.
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=BLOCK_BYTES),
                arrow_csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
            ).columns
        except pa.ArrowInvalid as error:
            raise InputError(f"Cannot read {origin} as delimited text: {str(error)[:200]}. Check its quotes.") from None

    columns = read(text, width)
    aside = [number for rows in others.values() for number, _ in rows]
    blocks = [Block(np.delete(np.arange(len(columns[0]) + len(aside), dtype=np.int32), aside), columns)]
    for size, rows in list(others.items()):
        numbers, lines = zip(*rows, strict=True)
        blocks.append(Block(np.array(numbers), read("\n".join(lines).encode() + b"\n", size)))
    return blocks


def _line_numbers(blocks: list[Block], count: int) -> Ints:
    """The line on which each row starts, in a text of `count` lines. A quoted cell may span several."""
    spans = np.ones(sum(len(block.rows) for block in blocks), np.int32)
    if len(spans) < count:
        for block in blocks:
            for column in block.columns:
                spans[block.rows] += pc.count_substring(column, "\n").to_numpy()
    return np.cumsum(spans, dtype=np.int32) - spans + 1


def _one_target_a_row(grid: Grid) -> Grid:
    """A SIF line may list several targets. One that names only a node holds no fact."""
    rows = zip(grid.lines.tolist(), grid.rows(np.arange(len(grid.lines))), grid.extent.tolist(), strict=True)
    facts = [(line, [*row[:2], target]) for line, row, size in rows if size > 1 for target in row[2:size] or [""]]
    lines = np.array([line for line, _ in facts], np.int64)
    return replace(Grid.of(grid.origin, grid.unit, [row for _, row in facts]), lines=lines, separator=grid.separator)
