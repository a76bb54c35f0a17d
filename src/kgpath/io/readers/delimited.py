"""Delimited text, through Arrow's CSV reader. What people type around and between the cells is tidied for it first."""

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

from kgpath.io.dialect import dialect
from kgpath.io.readers import limits
from kgpath.io.readers.column import clean
from kgpath.io.readers.table import TOP, Block, Grid, Shape
from kgpath.io.readers.text import as_array, check_lines
from kgpath.io.report import RefusalError, Remedy
from kgpath.numerics.arrays import Ints
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice

BLOCK_BYTES = 1 << 24
"""Arrow reads this much at a time. It must hold any row, so it is well above the limit of a line."""

_SEPARATORS = "\t,;|"
_BY_SUFFIX = {".tsv": "\t", ".csv": ","}
_RULE = rb"(?=[^\n]*[-=])(?=[^\n]*[|+])[-=:|+ ]+"
"""The line under the header of a table from Markdown, psql or MySQL."""

_BRACKETS = ((rb"\(", rb"\)"), (rb"\[", rb"\]"), (rb"\{", rb"\}"), (b"<", b">"))
_BULLET = "[-*]|\N{BULLET}".encode()
_TUPLE = rb"(?m)^ *(?:(?:\w+ )?\d+[.):]|%b)?[ *`]*\(((?:[^\(\)\n]|\([^\(\)\n]*\))+)\)[*`,;. ]*$" % _BULLET
_TUPLES = [re.compile(_TUPLE.replace(rb"\(", a).replace(rb"\)", b)) for a, b in _BRACKETS]
"""A line such as `1. (a, r, b),`, as language models and Python write a fact."""


def read_delimited(origin: str, text: bytes, suffix: str, shape: Shape) -> Grid:
    """The rows of cells in UTF-8 text."""
    count = check_lines(origin, text)
    declared = re.match(rb'"?sep=([\t -~])"?[\t,;]*\n', text)
    if declared:
        text = text[declared.end() - 1 :]
    text = _without_list_marks(text)
    given = [
        mark for mark in (declared and declared[1].decode(), dialect().separator) if mark and mark.encode() in text
    ]
    separator = given[0] if given else _separator(origin, text, suffix, shape)
    header_line = 0
    if separator == "|":
        text, header_line = _without_rules(origin, text)
    if separator == " ":
        notice(f"{origin} is read as separated by spaces.")
        if re.search(rb"\t|  |^ ", text, re.MULTILINE):
            text = re.sub(rb'("[^"\n]*")|[ \t]+', lambda run: run[1] or b" ", text)
            text = re.sub(rb"(?m)^ ", b"", text)
    top = _top_rows(text, separator)
    sizes = Counter(map(len, top))
    width = max(sizes, key=lambda size: (size >= shape.fields, sizes[size], -size), default=1)
    text, unclosed = _in_standard_quotes(origin, text, separator, width, top)
    blocks = _blocks(origin, text, separator, width)
    lines = _line_numbers(blocks, count)
    faults = {"opens a quote that is never closed": np.isin(lines, unclosed)} if unclosed else {}
    grid = Grid(origin, "line", blocks, lines, faults, separator, header_line)
    is_sif = suffix == ".sif" and separator in "\t " and grid.header_row(shape) is None
    return _one_target_a_row(grid) if is_sif else grid


def _top_rows(text: bytes, separator: str) -> list[list[str]]:
    """The first rows that are not empty."""
    lines = io.StringIO(text[: limits.LINE_BYTES.most].decode(errors="ignore"))
    rows = []
    with suppress(csv.Error):  # a field that is too long for a sample
        for row in islice(filter(None, csv.reader(lines, delimiter=separator, skipinitialspace=True)), 10 * TOP):
            if "".join(row).strip(_SEPARATORS + " "):
                rows.append([clean(cell) for cell in row])
    return rows[:TOP]


def _separator(origin: str, text: bytes, suffix: str, shape: Shape) -> str:
    """The separator that shows a header, or else the one that gives the most even rows."""
    split = {separator: _top_rows(text, separator) for separator in _SEPARATORS}
    for separator, rows in split.items():
        if any(len(row) > 1 and shape.is_header(row, rows) for row in rows):
            return separator
    common = [mark for mark, rows in split.items() if rows and 2 * sum(len(row) > 1 for row in rows) >= len(rows)]
    # Names often hold commas, but hardly ever tabs.
    if "\t" in common:
        return "\t"
    if re.search(rb"\|[^\n]*\n%b\n" % _RULE, text[: 1 << 16]):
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


def _without_list_marks(text: bytes) -> bytes:
    """A typed list without its numbers, bullets and brackets, and with Python's quotes as those of CSV."""
    if one_line := re.fullmatch(rb"\s*\[?(\([^(),\n]*,[^()\n]*\), *\([^\n]*\))[\],.]?\s*", text):
        text = re.sub(rb"\), *\(", b")\n(", one_line[1])
    lines = [line for line in text[: 1 << 16].split(b"\n") if line.strip(b"[] ")][:TOP]
    for pattern in _TUPLES:
        if 2 * sum(bool(pattern.match(line)) for line in lines) > len(lines):
            # A sentence among the tuples is one cell, whatever commas it has.
            text = re.sub(rb"(?m)^[^(\[{<\n]+[.!?:] *$", lambda sentence: _quote(sentence[0]), text)
            text = re.sub(rb"(?m)^ *[\[\]] *$", b"", pattern.sub(rb"\1", text))
            string = rb"(?m)(^|,) *'((?:[^'\\\n]|\\')*)' *(?=,|$)"
            return re.sub(string, lambda match: match[1] + _quote(match[2].replace(b"\\'", b"'")), text)
    marked = [re.match(rb"(?:%d[.)]|%b) [^\t]+$" % (number, _BULLET), line) for number, line in enumerate(lines, 1)]
    return re.sub(rb"(?m)^(\d+[.)]|%b) " % _BULLET, b"", text) if len(lines) > 1 and all(marked) else text


def _without_rules(origin: str, text: bytes) -> tuple[bytes, int]:
    """A drawn table without its rules, emphasis and psql's count of rows, and the line of its header, or 0."""
    headings = list(re.finditer(rb"(?m)^(.*\|.*)\n(%b)$" % _RULE, text))
    if not headings:
        return text, 0
    # A rule that starts with a corner may also be a border, or stand between rows.
    if len({heading[1] for heading in headings if not heading[2].startswith(b"+")}) > 1:
        raise InputError(f"{origin} holds several tables with different headers. Keep only that of the facts.")
    header_line = text.count(b"\n", 0, headings[0].start()) + 1
    text = re.sub(rb"(?m)(^|\|) *(\*\*|`)([^|\n]+)\2 *(?=\||$)", rb"\1\3", text)
    return re.sub(rb"(?m)^(%b|\(\d+ rows?\))$" % _RULE, b"", text), header_line


def _quote(cell: bytes) -> bytes:
    return b'"%b"' % cell.replace(b'"', b'""')


def _in_standard_quotes(
    origin: str, text: bytes, separator: str, width: int, top: list[list[str]]
) -> tuple[bytes, list[int]]:
    """The text with each quote that is part of a name escaped, and the lines that open a quote and never close it.

    CSV readers take `"Weird Al" Yankovic` for `Weird Al Yankovic`, and let two stray quotes swallow the rows between.
    """
    if b'"' not in text:
        return text, []
    mark = re.escape(separator).encode()
    start = rb"(?<![^%b\n])" % mark
    whole = rb' *"(?:[^"]++|"")*+" *?(?=%b|\n|\Z)' % mark
    if separator == "\t" and re.search(rb'(?m)(^|\t)"[^"\t\n]*"(\t|$)', text[: 1 << 16]):
        notice(f"Quotes around whole fields of {origin} are not read as part of the names.")
    code = rf"\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"\t\n]|"")*"|[^"\n{code}]*)'
    if pc.match_substring_regex(as_array(text), rf"^(?:{cell}[\n{code}])*{cell}$")[0].as_py():
        return text, []
    known = {(index, cell.encode()) for row in top for index, cell in enumerate(row) if cell}
    quotes_all = re.match(whole + mark + whole, text)  # a program that does so leaves no quote stray
    unclosed = []

    def is_stray(match: re.Match[bytes]) -> bool:
        """Whether the lines that a pair of quotes spans are mostly rows of this table as they stand."""
        begin = text.rfind(b"\n", 0, match.start()) + 1
        end = text.find(b"\n", match.end())
        rows = [line.split(separator.encode()) for line in text[begin : end if end > 0 else None].split(b"\n") if line]
        even = [row for row in rows if len(row) == width]
        if quotes_all or 2 * len(even) <= len(rows):
            return False
        is_familiar = any(len(row) == width and not known.isdisjoint(enumerate(row)) for row in rows[1:])
        return is_familiar or (separator == "\t" and even == rows)

    def standard(match: re.Match[bytes]) -> bytes:
        if match[1] and not ((b"\n" in match[1] or b"\t" in match[1]) and is_stray(match)):
            return match[1].strip(b" ")
        if not match[1] and match[0].count(b'"') == 1 and separator != "\t":
            unclosed.append(match.start())
        return re.sub(start + rb' *"[^%b\n]*' % mark, lambda cell: _quote(cell[0]), match[0])

    escaped = re.sub(start + rb'(?:(%b)| *"[^%b\n]*)' % (whole, mark), standard, text)
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    return escaped, (np.searchsorted(ends, unclosed) + 1).tolist()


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
    for block in blocks if len(spans) < count else ():
        for column in block.columns:
            spans[block.rows] += pc.count_substring(column, "\n").to_numpy()
    return np.cumsum(spans, dtype=np.int32) - spans + 1


def _one_target_a_row(grid: Grid) -> Grid:
    """A SIF line may list several targets. One that names only a node holds no fact."""
    rows = zip(grid.lines.tolist(), grid.rows(np.arange(len(grid.lines))), grid.extent.tolist(), strict=True)
    facts = [(line, [*row[:2], target]) for line, row, size in rows if size > 1 for target in row[2:size] or [""]]
    lines = np.array([line for line, _ in facts], np.int64)
    return replace(Grid.of(grid.origin, grid.unit, [row for _, row in facts]), lines=lines, separator=grid.separator)
