"""Tables as files: CSV and TSV for spreadsheets, JSON and Parquet for programs."""

import codecs
import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kgpath.support.errors import InputError
from kgpath.support.files import write_bytes
from kgpath.support.formulas import guarded, guarded_json

_SHEET_ROWS = 1 << 20
"""The most that Excel opens."""

_CELL_CHARACTERS = 32_767
"""The most that Excel keeps."""

_NAMES = ("head", "relation", "tail", "id", "first_id", "second_id")
"""The columns whose cells must not be cut short."""

_WIDEST = 100
"""Characters in a sheet's widest column, which about fills a screen."""

_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
"""What a workbook spells as `_x001B_`: what XML cannot hold, and the start of text that looks like that."""


def check_table_path(path: Path) -> None:
    """Refuse a path that `write_table` could not write, before the table is computed."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot tell the format of {path}. End its name in one of {', '.join(_FORMATS)}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write the whole table, without its index, in the format that the suffix names."""
    check_table_path(path)
    write_bytes(path, _FORMATS[path.suffix.lower()](frame))


def table_bytes(frame: pd.DataFrame, suffix: str) -> bytes:
    return workbook(frame) if suffix == ".xlsx" else _FORMATS[suffix](frame)


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table as JSON objects, with null for what is missing."""
    columns = table.columns.tolist()
    cells = table.to_numpy(object, copy=True)
    cells[pd.isna(cells)] = None
    return [dict(zip(columns, row, strict=True)) for row in cells.tolist()]


def workbook(frame: pd.DataFrame) -> bytes:
    """One sheet, in which text stays text even if it looks like a formula."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font

    if len(frame) >= _SHEET_ROWS:
        raise InputError(
            f"A sheet holds under {_SHEET_ROWS:,} rows, and there are {len(frame):,}. Write .csv or .parquet."
        )
    book = Workbook()
    sheet = book.active
    wrapped = Alignment(vertical="top", wrap_text=True)
    for number, row in enumerate([frame.columns, *frame.itertuples(index=False, name=None)], 1):
        for column, value in enumerate(map(_plain, row), 1):
            value = _dumps(value) if isinstance(value, list | dict) else value
            if isinstance(value, str):
                value = _NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
                if len(value) > _CELL_CHARACTERS and frame.columns[column - 1] in _NAMES:
                    raise InputError(f"A cell holds {_CELL_CHARACTERS:,} characters, and a name has more. Write .csv.")
            cell = sheet.cell(number, column, value)
            cell.alignment = wrapped
            if isinstance(value, str):
                cell.data_type = "s"
    for cells in sheet.columns:
        longest = max(
            len(line) for cell in cells[:200] if isinstance(cell.value, str) for line in cell.value.split("\n")
        )
        sheet.column_dimensions[cells[0].column_letter].width = min(longest + 3, _WIDEST)
        cells[0].font = Font(bold=True)
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = sheet.dimensions
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def _plain(value: Any) -> Any:
    """The value in JSON's types. JSON has no NaN or infinity, so they become null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if pd.isna(value) or (isinstance(value, float) and math.isinf(value)):
        return None
    return value if isinstance(value, str | int | float) else str(value)


def _dumps(value: Any) -> str:
    return json.dumps(_plain(value), ensure_ascii=False)


def _cell(value: Any, separator: str) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, float) and math.isinf(value):
        return value
    value = _plain(value)
    if isinstance(value, float) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", repr(value)):
        return f"{value}0"  # 1.234 could be read as 1234
    if isinstance(value, list | dict):
        return guarded_json(_dumps(value))
    return guarded(value, separator) if isinstance(value, str) else value


def delimited_text(rows: Iterable[Iterable[Any]], separator: str, line_end: str = "\r\n") -> str:
    """Rows as CSV. If a cell has a line break or a tab, all are quoted, so that no part of one looks like a row."""
    rows = [list(row) for row in rows]
    is_broken = any(isinstance(cell, str) and re.search("[\t\n]", cell) for row in rows for cell in row)
    buffer = io.StringIO()
    quoting: Any = csv.QUOTE_ALL if is_broken else csv.QUOTE_MINIMAL
    csv.writer(buffer, delimiter=separator, quoting=quoting, lineterminator=line_end).writerows(rows)
    return buffer.getvalue()


def _delimited(frame: pd.DataFrame, separator: str) -> bytes:
    rows = [frame.columns, *frame.itertuples(index=False, name=None)]
    content = delimited_text(([_cell(value, separator) for value in row] for row in rows), separator).encode()
    # Excel garbles accents without the mark, and some scripts trip on it, so it is there only if needed.
    return content if content.isascii() else codecs.BOM_UTF8 + content


def _json(frame: pd.DataFrame) -> bytes:
    return ("[" + ",\n ".join(map(_dumps, frame.to_dict("records"))) + "]\n").encode()


def _json_lines(frame: pd.DataFrame) -> bytes:
    return "".join(f"{_dumps(row)}\n" for row in frame.to_dict("records")).encode()


_FORMATS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    ".csv": partial(_delimited, separator=","),
    ".tsv": partial(_delimited, separator="\t"),
    ".json": _json,
    ".jsonl": _json_lines,
    ".parquet": lambda frame: frame.to_parquet(index=False),
}
SUFFIXES = tuple(_FORMATS)
