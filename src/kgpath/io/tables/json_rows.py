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


def json_table(origin: str, text: bytes, shape: Shape) -> Table:
    """The table in JSON Lines, in one JSON list, or in one object."""
    document = _parsed(text.decode())
    if isinstance(document, dict):
        document = _rows_of(document, shape)
    if document == [] or _is_table(document):
        unit = "row"
        parsed = dict(enumerate(document, 1))
    else:
        unit = "line"
        parsed = {number: _parsed(line) for number, line in numbered_lines(origin, text).items()}
    batches = {number: _batch(row, shape) for number, row in parsed.items()}
    lines = np.array([number for number, batch in batches.items() for _ in batch], np.int64)
    rows = [row for batch in batches.values() for row in batch]
    limits.ROWS.check(origin, len(rows))
    has_keys = any(isinstance(row, dict) for row in rows)
    is_sound = np.array([isinstance(row, dict if has_keys else list) for row in rows], dtype=bool)
    if rows and not is_sound[0] and 2 * is_sound.sum() < len(rows):
        with parsing(origin, "JSON"):
            _DECODER.decode(text.decode())
        raise InputError(
            f"{origin} is neither JSON Lines nor a JSON list of rows. "
            'Write one row a line, such as {"head": "a", "relation": "r", "tail": "b"}.'
        )
    records = [_record(row) if sound else {} for row, sound in zip(rows, is_sound, strict=True)]
    keys = list(dict.fromkeys(key for record in records for key in record))

    def cells(index: int) -> list[Any]:
        return [record.get(keys[index]) for record in records]

    header = [clean(str(key)) for key in keys] if has_keys else None
    faults = {f"is not a JSON {'object' if has_keys else 'list'}": ~is_sound}
    table = Table(origin, unit, header, len(keys), cells, lines, faults)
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
    if "nodes" in document:
        return [document]
    are_lists = bool(values) and all(isinstance(value, list) for value in values)
    tables = list(filter(_is_table, values))
    if is_header:
        are_columns = are_lists and not tables and len(set(map(len, values))) == 1
        return pd.DataFrame(document, dtype=object).to_dict("records") if are_columns else [document]
    if len(tables) == 1:  # as in {"triples": [...]}
        names = next((document[key] for key in ("columns", "fields", "header", "headers") if key in document), None)
        if isinstance(names, list) and all(isinstance(row, list) and len(row) == len(names) for row in tables[0]):
            return [dict(zip(map(as_text, names), row, strict=True)) for row in tables[0]]
        return tables[0] if names is None else [document]
    return (_adjacency_rows(document) if are_lists else []) or [document]


def _adjacency_rows(lists: dict[str, list[Any]]) -> list[Any]:
    """Each key before each of its items. There are none if the items are whole facts, or their order is in doubt."""
    items = [(key, item) for key, value in lists.items() for item in value]
    shapes = {frozenset(_record(item)) for _, item in items}
    if len(shapes) != 1 or len(shapes.pop()) > 2:
        return []
    if isinstance(items[0][1], dict):
        return [{"key": key} | item for key, item in items]
    rows = [[key, *_record(item).values()] for key, item in items]
    sizes = [len(set(map(as_text, column))) for column in zip(*rows, strict=True)]
    has_relation_second = len(sizes) < 3 or sizes[0] >= sizes[1] < sizes[2]
    return rows if has_relation_second else []


def _batch(row: Any, shape: Shape) -> list[Any]:
    """The rows that one stands for: itself, or the facts that were extracted from a text."""
    if isinstance(row, dict) and isinstance(row.get("triples"), list) and not shape.is_header(list(row), []):
        return row["triples"]
    return row if _is_table(row) and len(set(map(len, row))) == 1 and len(row[0]) > 2 else [row]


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
