"""From a file in any tabular format, or a DataFrame, to a `Table`."""

import os
import re
from dataclasses import replace
from itertools import product
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.io.reading import Reading
from kgpath.io.tables.content import parsing, read_bytes, suffix_of
from kgpath.io.tables.delimited import read_delimited
from kgpath.io.tables.frames import frame_table, parquet_table
from kgpath.io.tables.grid import Grid
from kgpath.io.tables.json_rows import json_table
from kgpath.io.tables.table import Shape, Table
from kgpath.io.tables.text import as_array, utf8
from kgpath.io.tables.typed_lists import with_keys_as_header
from kgpath.io.tables.workbook import read_sheets
from kgpath.support.errors import InputError, quoted
from kgpath.support.formulas import unguarded

_JSON = (".json", ".jsonl", ".ndjson", ".cyjs")
_JSON_START = rb'\s*((\[\s*)?\{\s*"[^"\t\n]*" *:[^\t]*?(\n|\Z)|\[\[+"[^\t\n]*\]\]\s*\Z)'
_EXPORTED = ({"head", "relation", "tail"}, {"first_id", "second_id"})
TABLE_SUFFIXES = (".tsv", ".csv", ".txt", ".tab", ".sif", ".md", ".xlsx", ".parquet", *_JSON)


def read_table(source: str | Path | pd.DataFrame, shape: Shape, reading: Reading) -> Table:
    """The one table of a file or a DataFrame."""
    if isinstance(source, pd.DataFrame):
        return frame_table(source)
    path = Path(source).expanduser()
    return content_table(path, read_bytes(path, reading), shape, reading)


def content_table(path: Path, content: bytes, shape: Shape, reading: Reading) -> Table:
    """The one table of a file that has been read."""
    if not is_workbook(content):
        return parse_table(path, content, shape, reading)
    sheets = read_sheets(str(path), content)
    names = fitting_sheets(sheets, shape)
    if len(names) > 1:
        raise InputError(f"Several sheets of {path} could be the table: {quoted(names)}. Save one as its own file.")
    grid = sheets[names[0]] if names else Grid.of(str(path), "row", [])
    return grid.table(shape)


def is_workbook(content: bytes) -> bool:
    return content.startswith(b"PK\3\4")


def fitting_sheets(sheets: dict[str, Grid], shape: Shape) -> list[str]:
    """The names of the sheets that could hold the table: those with its header, or else with rows of its length."""
    headed = [name for name, grid in sheets.items() if grid.header_row(shape) is not None]
    return headed or [name for name, grid in sheets.items() if grid.extent.max() >= shape.fields] or list(sheets)


def parse_table(path: Path, content: bytes, shape: Shape, reading: Reading) -> Table:
    """The table in any file but a workbook. Binary formats are recognised by content, whatever the file is called."""
    origin = str(path)
    suffix = suffix_of(path)
    if re.match(rb"PAR1[\0-\x08\x0e-\x1f]", content) or (suffix == ".parquet" and content):
        return parquet_table(origin, content)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{origin} is an old or password-protected workbook. Save it as plain xlsx or CSV.")
    text = utf8(origin, content, reading.encoding)
    if re.match(rb"\s*<(\?xml|!doctype|html)\b", text, re.IGNORECASE):
        raise InputError(f"{origin} is a web page, or XML other than RDF and GraphML. Export the facts as CSV or TSV.")
    if suffix in _JSON or re.match(_JSON_START, text):
        return json_table(origin, text, shape)
    table = read_delimited(origin, text, suffix, shape, reading.separator).table(shape)
    if table.header is None and path.is_file():
        table = _with_header_of_another_file(path, table, shape, reading)
    if table.header is None:
        return with_keys_as_header(table, shape)
    is_like_export = any(names <= set(table.header) for names in _EXPORTED) or table.header[:1] == ["id"]
    is_guarded = is_like_export and pc.match_substring_regex(as_array(text), r"'[^\pL\pN]*[-=+@]")[0].as_py()
    return _without_guards(table) if is_guarded else table


def without_part(stem: str) -> str:
    """Of `rels-part2`, "rels"."""
    return re.sub(r"[-_]?(part)?[-_]?\d+$", "", stem)


def header_file(path: Path) -> Path | None:
    """Neo4j keeps the header of `x.csv` or `x-part1.csv` in a file such as `x_header.csv`."""
    whole = path.name.partition(".")[0]
    for stem, mark, suffix in product((whole, without_part(whole)), "_-.", (".csv", ".tsv")):
        for name in (f"{stem}{mark}header{suffix}", f"header{mark}{stem}{suffix}"):
            if os.path.isfile(path.with_name(name)):  # noqa: PTH113
                return path.with_name(name)
    return None


def _with_header_of_another_file(path: Path, table: Table, shape: Shape, reading: Reading) -> Table:
    """Neo4j takes a header from a file of its own, or from the first of several parts."""
    other = header_file(path)
    stem = without_part(path.stem)
    if other:
        line = read_bytes(other, reading)
    elif stem == path.stem:
        return table
    else:
        parts = [file for file in path.parent.iterdir() if without_part(file.stem) == stem]
        other = min(file for file in parts if file.suffix == path.suffix)
        with parsing(other, "a file"), other.open("rb") as opened:
            line = opened.readline(1 << 16)
        if not re.search(rb":(START_)?ID\b", line):
            return table
    grid = read_delimited(str(other), utf8(other, line, reading.encoding), suffix_of(path), shape, reading.separator)
    header = grid.top[0] if grid.top else []
    if len(header) != table.width:
        raise InputError(f"{other} names {len(header)} columns, and {path} has {table.width}. Make them agree.")
    return replace(table, header=header)


def _without_guards(table: Table) -> Table:
    """A table as kgpath writes it, without the apostrophes that keep a spreadsheet from running its text."""

    def cells(index: int) -> pa.ChunkedArray:
        encoded = pc.dictionary_encode(table.cells(index)).combine_chunks()
        texts = [unguarded(text, table.separator) for text in encoded.dictionary.to_pylist()]
        return pa.chunked_array([pa.array(texts, pa.large_string()).take(encoded.indices)])

    return replace(table, cells=cells)
