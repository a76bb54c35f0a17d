"""JSON as a table. A row is an object or a list."""

import json
from typing import Any

import numpy as np
import pandas as pd

from kgpath.io import limits
from kgpath.io.tables.column import as_text, clean
from kgpath.io.tables.content import parsing
from kgpath.io.tables.table import Shape, Table
from kgpath.io.tables.text import numbered_lines
from kgpath.support.errors import InputError

# Numbers stay as they are written, since 7 and 7.0 are different names.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)

_DOCUMENT_KEYS = {"nodes", "columns"}
"""An object that has one of these is a whole graph or a whole frame, and none of its lists is the table."""


def json_table(origin: str, text: bytes, shape: Shape) -> Table:
    """The table in JSON Lines, in one JSON list, or in one object."""
    document = _parsed(text.decode())
    if isinstance(document, dict):
        document = _rows_of(document, shape)
    if document == [] or _is_table(document):
        limits.ROWS.check(origin, len(document))
        unit = "row"
        rows = dict(enumerate(document, 1))
    else:
        unit = "line"
        rows = {number: _parsed(line) for number, line in numbered_lines(origin, text).items()}
    has_keys = any(isinstance(row, dict) for row in rows.values())
    is_sound = np.array([isinstance(row, dict if has_keys else list) for row in rows.values()], dtype=bool)
    if rows and not is_sound[0] and 2 * is_sound.sum() < len(rows):
        with parsing(origin, "JSON"):
            _DECODER.decode(text.decode())
        raise InputError(
            f"{origin} is neither JSON Lines nor a JSON list of rows. "
            'Write one row a line, such as {"head": "a", "relation": "r", "tail": "b"}.'
        )
    records = [_record(row) if sound else {} for row, sound in zip(rows.values(), is_sound, strict=True)]
    keys = list(dict.fromkeys(key for record in records for key in record))

    def cells(index: int) -> list[Any]:
        return [record.get(keys[index]) for record in records]

    header = [clean(str(key)) for key in keys] if has_keys else None
    faults = {f"is not a JSON {'object' if has_keys else 'list'}": ~is_sound}
    table = Table(origin, unit, header, len(keys), cells, np.array(list(rows), dtype=np.int64), faults)
    starts_with_header = not has_keys and records and shape.is_header(list(map(as_text, records[0].values())), [])
    return table.under_first_row() if starts_with_header else table


def _rows_of(document: dict[str, Any], shape: Shape) -> list[Any]:
    """The rows that one JSON object stands for. A nested document, such as a whole graph, is one row."""
    values = list(document.values())
    is_header = shape.is_header(list(document), [])
    if values and all(isinstance(row, dict) and not any(map(_is_table, row.values())) for row in values):
        if is_header:  # by column, as pandas writes it
            document = pd.DataFrame(document, dtype=object).to_dict("index")
        return [{"id": key} | row for key, row in document.items()]
    if shape.fields == 2 and not shape.spaced and document.keys().isdisjoint(("id", "entity")):
        return [list(pair) for pair in document.items()]  # texts or names by their ids
    if not _DOCUMENT_KEYS.isdisjoint(document):
        return [document]
    are_lists = bool(values) and all(isinstance(value, list) for value in values)
    tables = list(filter(_is_table, values))
    if is_header:
        are_columns = are_lists and not tables and len(set(map(len, values))) == 1
        return pd.DataFrame(document, dtype=object).to_dict("records") if are_columns else [document]
    if len(tables) == 1:
        return tables[0]  # as in {"triples": [...]}
    items = [(key, item) for key, value in document.items() for item in value] if are_lists else []
    if len({frozenset(_record(item)) for _, item in items}) == 1:  # as in an adjacency list
        return [
            {"key": key} | item if isinstance(item, dict) else [key, *_record(item).values()] for key, item in items
        ]
    return [document]


def _record(row: Any) -> dict[Any, Any]:
    """A row's cells by key, or by position."""
    if isinstance(row, dict):
        return row
    return dict(enumerate(row if isinstance(row, list) else [row]))


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict | list) for row in value)


def _parsed(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
