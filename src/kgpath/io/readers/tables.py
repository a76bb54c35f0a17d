"""From a file in any tabular format, or a DataFrame, to a `Table`."""

import json
import os
import re
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgpath.io.readers import limits
from kgpath.io.readers.column import as_text, clean
from kgpath.io.readers.content import name_parts, read_bytes, reading
from kgpath.io.readers.delimited import read_delimited
from kgpath.io.readers.table import Grid, Shape, Table
from kgpath.io.readers.text import as_array, split_lines, utf8
from kgpath.io.readers.workbook import read_sheets
from kgpath.support.errors import InputError, quoted
from kgpath.support.formulas import unguarded

_JSON = (".json", ".jsonl", ".ndjson", ".cyjs")
TABLE_SUFFIXES = (".tsv", ".csv", ".txt", ".tab", ".sif", ".md", ".xlsx", ".parquet", *_JSON)


def read_table(source: str | Path | pd.DataFrame, shape: Shape) -> Table:
    """The one table of a file or a DataFrame."""
    if isinstance(source, pd.DataFrame):
        return frame_table(source)
    path = Path(source).expanduser()
    content = read_bytes(path)
    if not is_workbook(content):
        return parse_table(path, content, shape)
    sheets = read_sheets(str(path), content)
    names = fitting_sheets(sheets, shape)
    if len(names) > 1:
        raise InputError(f"Several sheets of {path} could be the table: {quoted(names)}. Save one as its own file.")
    return (sheets[names[0]] if names else Grid.of(str(path), "row", [])).table(shape)


def is_workbook(content: bytes) -> bool:
    return content.startswith(b"PK\3\4")


def fitting_sheets(sheets: dict[str, Grid], shape: Shape) -> list[str]:
    """The names of the sheets that could hold the table: those with its header, or else with rows of its length."""
    headed = [name for name, grid in sheets.items() if grid.header_row(shape) is not None]
    return headed or [name for name, grid in sheets.items() if grid.extent.max() >= shape.fields] or list(sheets)


def parse_table(path: Path, content: bytes, shape: Shape) -> Table:
    """The table in any file but a workbook. Binary formats are recognised by content, whatever the file is called."""
    origin = str(path)
    suffix = name_parts(path)[1]
    if re.match(rb"PAR1[\0-\x08\x0e-\x1f]", content) or (suffix == ".parquet" and content):
        return _parquet(origin, content)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{origin} is an old or password-protected workbook. Save it as plain xlsx or CSV.")
    content = utf8(origin, content)
    if re.match(rb"\s*<(\?xml|!doctype|html)\b", content, re.IGNORECASE):
        raise InputError(f"{origin} is a web page, or XML other than RDF and GraphML. Export the facts as CSV or TSV.")
    if suffix in _JSON or re.match(rb'\s*(\[\s*)?\{\s*"[^"\t\n]*" *:[^\t]*?(\n|\Z)', content):
        return _json(origin, content, shape)
    table = read_delimited(origin, content, suffix, shape).table(shape)
    if table.header is None and path.is_file() and (found := _header_line(path)):
        beside, text = str(found[0]), found[1]
        header = next(iter(read_delimited(beside, utf8(beside, text), suffix, shape).top), [])
        if len(header) != table.width:
            raise InputError(f"{beside} names {len(header)} columns, and {origin} has {table.width}. Make them agree.")
        return replace(table, header=header)
    is_like_own = table.header and ({"head", "relation", "tail"} <= set(table.header) or table.header[0] == "id")
    is_guarded = is_like_own and pc.match_substring_regex(as_array(content), r"'[^\pL\pN]*[-=+@]")[0].as_py()
    return _without_guards(table) if is_guarded else table


def _without_guards(table: Table) -> Table:
    """A table as kgpath writes it, without the apostrophes that keep a spreadsheet from running its text."""

    def cells(index: int) -> pa.ChunkedArray:
        encoded = pc.dictionary_encode(table.cells(index)).combine_chunks()
        texts = [unguarded(text, table.separator) for text in encoded.dictionary.to_pylist()]
        return pa.chunked_array([pa.array(texts, pa.large_string()).take(encoded.indices)])

    return replace(table, cells=cells)


def without_part(stem: str) -> str:
    return re.sub(r"[-_]?(part)?[-_]?\d+$", "", stem)


def header_file(path: Path) -> Path | None:
    """Neo4j keeps the header of `x.csv` or `x-part1.csv` in a file such as `x_header.csv`."""
    whole = path.name.partition(".")[0]
    stems = product((whole, without_part(whole)), "_-.", ("{}{}header", "header{1}{0}"), (".csv", ".tsv"))
    files = (path.with_name(form.format(own, mark) + suffix) for own, mark, form, suffix in stems)
    return next((file for file in files if os.path.isfile(file)), None)  # noqa: PTH113


def _header_line(path: Path) -> tuple[Path, bytes] | None:
    """The file that has the header of this one, and its text. Neo4j also takes it from the first of several parts."""
    if file := header_file(path):
        return file, read_bytes(file)
    if (stem := without_part(path.stem)) != path.stem:
        first = min(
            one for one in path.parent.iterdir() if without_part(one.stem) == stem and one.suffix == path.suffix
        )
        with reading(first, "a file"), first.open("rb") as opened:
            if re.search(rb":(START_)?ID\b", line := opened.readline(1 << 16)):
                return first, line
    return None


def frame_table(frame: pd.DataFrame, origin: str = "the DataFrame") -> Table:
    limits.ROWS.check(origin, len(frame))
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    named = not pd.api.types.is_integer_dtype(frame.columns)

    def cells(index: int) -> Any:
        column = frame.iloc[:, index]
        if isinstance(column.dtype, pd.StringDtype) or pd.api.types.is_integer_dtype(column):
            return pa.array(column)
        return column.astype(object).where(column.notna(), None).tolist()

    header = [clean(str(name)) for name in frame.columns] if named else None
    return Table(origin, "row", header, frame.shape[1], cells, np.arange(len(frame)) + 1)


def records_table(origin: str, records: list[dict[str, Any]]) -> Table:
    """A table with a column for each key that any record has."""
    return frame_table(pd.DataFrame(records, dtype=object), origin)


def _parquet(origin: str, content: bytes) -> Table:
    with reading(origin, "Parquet"):
        file = pq.ParquetFile(pa.BufferReader(content))
        names, count = file.schema_arrow.names, file.metadata.num_rows
        limits.ROWS.check(origin, count)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        limits.FILE_BYTES.check(origin, sum(group.total_byte_size for group in groups))
        # As dictionaries, repeated names take no more memory than they do in the file.
        leaves = range(file.metadata.num_columns)
        file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=leaves)

    def cells(index: int) -> pa.ChunkedArray:
        with reading(origin, "Parquet"):
            column = file.read([names[index]], use_threads=False)[names[index]]
            column.validate(full=True)
            if len(column) != count:
                raise ValueError("its columns differ in length")
            plain = pa.types.is_dictionary(column.type) or pa.types.is_integer(column.type)
            return column if plain else column.to_pylist()

    return Table(origin, "row", [clean(name) for name in names], len(names), cells, np.arange(count) + 1)


def _json(origin: str, text: bytes, shape: Shape) -> Table:
    """JSON Lines, one JSON list, or one object of rows or of columns. A row is an object or a list."""
    document = _parsed(text.decode())
    if isinstance(document, dict):
        document = _rows_of(document, shape)
    if isinstance(document, list) and all(isinstance(row, dict | list) for row in document):
        limits.ROWS.check(origin, len(document))
        unit, rows = "row", dict(enumerate(document, 1))
    else:
        lines = enumerate(split_lines(origin, text), 1)
        unit, rows = "line", {number: _parsed(line) for number, line in lines if line.strip()}
    named = any(isinstance(row, dict) for row in rows.values())
    sound = np.array([isinstance(row, dict if named else list) for row in rows.values()], dtype=bool)
    if rows and not sound[0] and 2 * sound.sum() < len(rows):
        with reading(origin, "JSON"):
            _DECODER.decode(text.decode())
        raise InputError(
            f"{origin} is neither JSON Lines nor a JSON list of rows. "
            'Write one row a line, such as {"head": "a", "relation": "r", "tail": "b"}.'
        )
    records = [
        {} if not ok else row if named else dict(enumerate(row)) for row, ok in zip(rows.values(), sound, strict=True)
    ]
    keys = list(dict.fromkeys(key for record in records for key in record))
    numbers = np.array(list(rows), dtype=np.int64)
    header = [clean(str(key)) for key in keys] if named else None
    if not named and records and shape.is_header(first := [*map(as_text, records[0].values())], []):
        header, keys = first, keys[: len(first)]
        records, numbers, sound = records[1:], numbers[1:], sound[1:]
    faults = {f"is not a JSON {'object' if named else 'list'}": ~sound}
    return Table(origin, unit, header, len(keys), lambda i: [r.get(keys[i]) for r in records], numbers, faults)


def _rows_of(document: dict[str, Any], shape: Shape) -> list[Any]:
    """The rows that one JSON object stands for. A nested document, such as a whole graph, is one row."""
    values = list(document.values())
    if values and all(isinstance(row, dict) and not any(map(_is_table, row.values())) for row in values):
        if shape.is_header(list(document), []):  # by column, as pandas writes it
            document = pd.DataFrame(document, dtype=object).to_dict("index")
        return [{"id": key} | row for key, row in document.items()]
    if shape.fields == 2 and not shape.spaced and not {"id", "entity"} & {*document}:
        return [list(pair) for pair in document.items()]  # texts or names by their ids
    tables = list(filter(_is_table, values))
    if len(tables) == 1 and not {"nodes", "columns"} & {*document} and not shape.is_header(list(document), []):
        return tables[0]  # as in {"triples": [...]}
    return [document]


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict | list) for row in value)


# Numbers stay as they are written, since 7 and 7.0 are different names.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)


def _parsed(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
