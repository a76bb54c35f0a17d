"""Delimited text.

Arrow's kernels split the lines, not a CSV parser. Parsers must be told whether quotes are syntax, yet
most TSV files have none and keep names such as `"Weird Al" Yankovic` as they are. They also lose the line
numbers of rows that are too long or too short.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.data.readers import limits
from kgpath.data.readers.column import clean
from kgpath.data.readers.table import TOP, Grid, Shape, Table
from kgpath.data.readers.text import split_lines
from kgpath.support.arguments import argument
from kgpath.support.arrays import Ints, Mask
from kgpath.support.dialect import dialect
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import collected_notices, notice
from kgpath.support.threads import side_by_side

PIECE_BYTES = 1 << 25

_SEPARATORS = "\t,;|"
_BY_SUFFIX = {".tsv": "\t", ".csv": ","}
_RULE = re.compile(rb"(?m)^ *(?:\|?(?: *:?-{2,}:? *[|+])+(?: *:?-{2,}:?)?|\|(?: *:?-+:? *\|)+) *$")
"""The line under the header of a table from Markdown or psql."""


def read_delimited(origin: str, text: bytes, suffix: str, shape: Shape) -> Table:
    """A long text is split piece by piece, since its cells take several times its memory until they are numbered."""
    first, *others = _pieces(origin, text, suffix, shape)
    with collected_notices() as notices:
        table = first().table(shape)
        if others:
            compacted = side_by_side(table.compacted, *(partial(_continued, table, grid) for grid in others))
            table = Table.joined(compacted)
    for said in dict.fromkeys(notices):
        notice(said)
    return table


def first_row(origin: str, text: bytes, suffix: str, shape: Shape) -> list[str]:
    return next(iter(_pieces(origin, text, suffix, shape)[0]().top), [])


def _continued(table: Table, grid: Callable[[], Grid]) -> Table:
    return grid().continuing(table).compacted()


def _pieces(origin: str, text: bytes, suffix: str, shape: Shape) -> list[Callable[[], Grid]]:
    """Each splits its part of the UTF-8 text into rows of cells."""
    limits.ROWS.check(origin, text.count(b"\n"))
    declared = re.match(rb'"?sep=([\t -~])"?[\t,;]*\n', text)
    if declared:
        text = text[declared.end() - 1 :]
    rule = _RULE.search(text, 0, 1 << 16)
    if rule and len(set(re.findall(rb"(?m)^(.*)\n" + _RULE.pattern.removeprefix(b"(?m)"), text))) > 1:
        raise InputError(f"{origin} holds several tables with different headers. Keep only that of the facts.")
    header_line = text.count(b"\n", 0, rule.start()) if rule else 0
    text = _RULE.sub(b"", text) if rule else text
    lines = split_lines(origin, text[: _cut(text, 0)])
    sample = lines.take(np.flatnonzero(pc.binary_length(lines).to_numpy())[: 10 * TOP]).to_pylist()
    top = [line for line in sample if line.strip(_SEPARATORS + " ")][:TOP]
    given = [declared and declared[1].decode(), dialect().separator, "|" if rule else None]
    separator = next((one for one in given if one and one.encode() in text), None) or _separator(
        origin, top, suffix, shape
    )
    if separator == " ":
        notice(f"{origin} is read as separated by spaces.")
        if re.search(rb"\t|  |^ ", text, re.MULTILINE):
            text = re.sub(rb'("[^"\n]*")|[ \t]+', lambda run: run[1] or b" ", text)
            text = re.sub(rb"(?m)^ ", b"", text)

    def grid(start: int, stop: int, before: int) -> Grid:
        lines = split_lines(origin, piece := text[start:stop], before)
        rows = pc.split_pattern(lines, separator)
        grid = Grid(origin, "line", rows, np.arange(len(rows)) + 1 + before)
        if b'"' in piece:
            grid = _quoted(grid, piece, lines, separator, top, shape)
        grid = replace(grid, separator=separator, header_line=header_line)
        is_sif = suffix == ".sif" and separator in "\t " and grid.header_row(shape) is None
        return _one_target_a_row(grid) if is_sif else grid

    pieces, start, before = list[Callable[[], Grid]](), 0, 0
    while start < len(text) or not pieces:
        stop = len(text) if suffix == ".sif" else _cut(text, start)
        pieces.append(partial(grid, start, stop, before))
        start, before = stop, before + text.count(b"\n", start, stop)
    return pieces


def _cut(text: bytes, start: int) -> int:
    """The end of the piece that begins at `start`: after a line, and if possible not between two quotes."""
    first = stop = text.find(b"\n", start + PIECE_BYTES) + 1 or len(text)
    quotes = text.count(b'"', start, stop)
    while quotes % 2 and stop < min(len(text), first + limits.LINE_BYTES.most):
        start, stop = stop, text.find(b"\n", stop) + 1 or len(text)
        quotes += text.count(b'"', start, stop)
    return stop


def _one_target_a_row(grid: Grid) -> Grid:
    """A SIF line may list several targets. One that names only a node holds no fact."""
    lines = zip(grid.lines.tolist(), grid.rows.to_pylist(), grid.extent.tolist(), strict=True)
    facts = [(line, [*row[:2], target]) for line, row, size in lines if size > 1 for target in row[2:size] or [""]]
    rows = Grid.of(grid.origin, grid.unit, [row for _, row in facts]).rows
    return replace(grid, rows=rows, lines=np.array([line for line, _ in facts], np.int64), faults={})


def _quoted(grid: Grid, text: bytes, lines: pa.Array, separator: str, top: list[str], shape: Shape) -> Grid:
    # A line with an odd number of quotes may be only part of a row.
    sizes = Counter(len(_split(line, separator)) for line in top if line.count('"') % 2 == 0)
    width = max(sizes, key=lambda size: (size >= shape.fields, sizes[size], -size), default=shape.fields)
    starts = np.append(0, np.cumsum(pc.binary_length(lines).to_numpy() + 1))
    return _unquoted(grid, text, starts, separator, width)


def _separator(origin: str, top: list[str], suffix: str, shape: Shape) -> str:
    """The separator that shows a header, or else the one that gives the most even rows."""
    split = {separator: [_split(line, separator) for line in top] for separator in _SEPARATORS}
    for separator, rows in split.items():
        if any(len(row) > 1 and shape.is_header(row, rows) for row in rows):
            return separator
    common = [s for s, rows in split.items() if 2 * sum(len(row) > 1 for row in rows) >= len(rows)]
    # Names often hold commas, but hardly ever tabs.
    if "\t" in common:
        return "\t"

    def evenness(separator: str) -> tuple[bool, int, bool]:
        [(size, count)] = Counter(len(row) for row in split[separator] if len(row) > 1).most_common(1)
        return size >= shape.fields, count, size == shape.fields

    if common:
        best = [s for s in common if evenness(s) == max(map(evenness, common))]
        if len(best) > 1:
            raise InputError(
                f"The separator of {origin} could be any of {quoted(best)}. "
                f"Give it, as in {argument('separator', best[-1])}."
            )
        return best[0]
    for separator in ("\t", _BY_SUFFIX.get(suffix, "\t")):
        if any(len(row) >= shape.fields for row in split[separator]):
            return separator
    spaced = shape.spaced and 2 * sum(len(line.split()) >= shape.fields for line in top) > len(top)
    return " " if spaced else "\t"


def _split(line: str, separator: str) -> list[str]:
    return [clean(cell) for cell in _record(line.encode(), 0, separator)[0]]


def _record(text: bytes, start: int, separator: str) -> tuple[list[str], int, bool]:
    """The cells of the CSV record at `start`, where the next one starts, and whether a quote is unclosed."""
    mark = re.escape(separator).encode()
    field = re.compile(rb'(?: *"((?:[^"]++|"")*+)" *?|([^%b\n]*))(%b|\n|\Z)' % (mark, mark))
    cells, unclosed = [], False
    for match in field.finditer(text, start):
        inside, bare, end = match.groups()
        cells.append((bare if inside is None else inside.replace(b'""', b'"')).decode())
        unclosed |= inside is None and bare.lstrip().startswith(b'"') and bare.count(b'"') == 1
        if end in (b"\n", b""):
            break
    return cells, match.end(), unclosed


def _unquoted(grid: Grid, text: bytes, starts: Ints, separator: str, width: int) -> Grid:
    """Take the quotes off cells, and join again what a separator or a line end inside quotes has split."""
    origin, rows = grid.origin, grid.rows
    cells, offsets = rows.values, rows.offsets.to_numpy()
    whole = pc.match_substring_regex(cells, r'^ *"([^"]|"")*" *$')
    opened = pc.indices_nonzero(pc.and_not(pc.match_substring_regex(cells, '^ *"'), whole)).to_numpy()
    if separator == "\t" and whole.true_count:
        notice(f"Quotes around whole fields of {origin} are not read as part of the names.")
    inside = pc.utf8_slice_codeunits(pc.ascii_trim(cells, " "), 1, -1)
    rows = pa.ListArray.from_arrays(rows.offsets, pc.if_else(whole, pc.replace_substring(inside, '""', '"'), cells))

    split = np.unique(np.searchsorted(offsets, opened.astype(np.int64), side="right") - 1)
    position, faulty = np.arange(len(rows)), np.zeros(len(rows), dtype=bool)
    records: list[list[str]] = []
    for first, stop, record, unclosed in _records(text, starts, split, separator, np.diff(offsets) == width):
        position[first], position[first + 1 : stop] = len(rows) + len(records), -1
        faulty[first] = unclosed
        records.append(record)
    kept = np.flatnonzero(position >= 0)
    if len(kept) < len(position):
        # Two stray quotes would swallow the rows between them in the same way.
        notice(f"A quoted field of {origin} runs on past the end of line {grid.lines[position.argmin()] - 1:,}.")
    rows = pa.concat_arrays([rows, pa.array(records, rows.type)]).take(position[kept])
    return Grid(origin, "line", rows, grid.lines[kept], {"opens a quote that is never closed": faulty[kept]})


def _records(
    text: bytes, starts: Ints, lines: Ints, separator: str, even: Mask
) -> Iterator[tuple[int, int, list[str], bool]]:
    """Parse the records that begin on `lines`: their first line, the line after, their cells and fault."""
    stop = 0
    for first in lines.tolist():
        if first < stop:
            continue
        record, end, unclosed = _record(text, starts[first], separator)
        stop = int(np.searchsorted(starts, end))
        # TSV lines that are whole rows as they stand were written by a program that knows no quoting.
        if separator == "\t" and even[first:stop].all():
            stop = first + 1
            record = text[starts[first] : starts[stop] - 1].decode().split(separator)
        yield first, stop, record, unclosed and separator != "\t"
