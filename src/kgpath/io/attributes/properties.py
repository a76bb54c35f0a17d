"""The text and the numbers that tables give for entities: `--text`, `--numbers`, and a nodes file's other columns."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.io.attributes.quantities import is_quantity, read_quantities
from kgpath.io.dates.written import rules_for
from kgpath.io.reading import Reading
from kgpath.io.roles.headers import data_columns
from kgpath.io.roles.words import ID_NAMES, LABEL_NAMES, TEXT_NAMES, is_code, local_name, word
from kgpath.io.source import Property
from kgpath.io.tables.files import read_table
from kgpath.io.tables.table import Shape, Table
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice

_ATTRIBUTE_NAMES = ("attribute", "property", "predicate", "relation", "variable", "field")


def read_text(source: Any, entities: Container[str], reading: Reading) -> list[Property]:
    """A table of entity and text. Under a header, a name and a description may have a column each."""
    table = _table(source, "text", _is_text_header, reading)
    columns = data_columns(table, 2)
    key = _id_column(table, columns, entities)
    words = {index: word(table.heading(index)) for index in columns if index != key}
    names = [index for index in words if words[index] in LABEL_NAMES][:1]
    texts = [index for index in words if words[index] in TEXT_NAMES]
    texts = texts or [index for index in words if index not in names and not is_code(words[index])]
    parts = [table.column(index).tolist() for index in names + texts or words]
    joined = [": ".join(dict.fromkeys(filter(None, row))) for row in zip(*parts, strict=True)]
    return [Property(table.origin, "text", "text", table.column(key).tolist(), joined)]


def read_numbers(source: Any, entities: Container[str], reading: Reading) -> list[Property]:
    """A table of entity, attribute and value; or one with a header and a column for each attribute."""
    table = _table(source, "numbers", _is_numbers_header, reading)
    words = [word(name) for name in table.header or ()]
    columns = data_columns(table, 3)
    key = _id_column(table, columns, entities)
    keys = table.column(key).tolist()
    others = [index for index in columns if index != key]
    of_attributes = [index for index in others if word(table.heading(index)) in _ATTRIBUTE_NAMES]
    if "value" in words and of_attributes:
        return _by_attribute(table, keys, of_attributes[0], words.index("value"))
    if len(others) == 2 and _lists_attributes(table, key, *others):
        return _by_attribute(table, keys, others[0], others[1])
    if not table.header:
        raise InputError(
            f"Cannot tell the attributes among the columns of {table.origin}: {table.listing()}. "
            "Give it a header, or rows of entity, attribute and value."
        )
    properties = node_properties(table, keys, [key], reading)
    found = [column for column in properties if column.kind == "number"]
    if not found:
        raise InputError(
            f"No column of {table.origin} holds numbers or dates: its first row is {quoted(table.row(0)[:10])}. "
            "Write numbers as 1234.5, in one unit that is not written, and dates as 2001-07-14."
        )
    used = {word(column.name) for column in found}
    unused = [table.header[index] for index in others if words[index] not in used]
    if unused:
        notice(f"These columns of {table.origin} are codes, or hold no plain numbers or dates: {quoted(unused[:10])}.")
    return found + [column for column in properties if column.kind == "string"]


def node_properties(
    table: Table, keys: Sequence[str], taken: Collection[int], reading: Reading, codes: Collection[int] = ()
) -> list[Property]:
    """The columns of a nodes table that are not `taken`: descriptions, mostly numbers or dates, or else strings.

    Args:
        codes: Columns whose digits are no numbers, besides those whose name says so.
    """
    found = []
    for index, heading in enumerate(table.header or ()):
        name = re.sub(r"(?<=.):\w+(\(\w+\))?$", "", heading)  # Neo4j's and Gremlin's types
        if index in taken or not name:
            continue
        column = table.column(index)
        may_measure = index not in codes and not is_code(name)
        if word(name) in TEXT_NAMES:
            found.append(Property(table.origin, "description", name, keys, column.tolist()))
        elif may_measure and (is_quantity(name, column.values) or rules_for(name, reading.read_as)):
            found.append(_numbers(table, name, keys, column.tolist(), table.lines.tolist()))
        else:
            found.append(Property(table.origin, "string", name, keys, column.tolist()))
    return found


def _table(source: Any, what: str, is_header: Callable[[list[str], list[list[str]]], bool], reading: Reading) -> Table:
    if not isinstance(source, str | Path | pd.DataFrame):
        raise InputError(f"The {what} must be a file or a DataFrame.")

    def is_first_header(row: list[str], top: list[list[str]]) -> bool:
        """Further down, a row of words is a text, or a value that cannot be read."""
        full_rows = [other for other in top if sum(map(bool, other)) > 1]
        with_ids = [other for other in full_rows[:2] if _has_id(other) and is_header(other, top)]
        first = [*with_ids, *full_rows, row][0]
        return row == first and 3 * len(full_rows) >= len(top) and is_header(row, top)

    table = read_table(source, Shape(is_first_header, fields=2, spaced=False), reading)
    if not len(table) or table.width < 2:
        form = "entity and text" if what == "text" else "entity, attribute and value"
        raise InputError(f"{table.origin} holds no {what}. Give it rows of {form}, separated by tabs or commas.")
    return table.sound(reading)


def _has_id(row: list[str]) -> bool:
    return not {"id", "entity", "node"}.isdisjoint(map(word, row))


def _is_text_header(row: list[str], _: list[list[str]]) -> bool:
    """A first cell such as "title" or "entity" may be an entity, if a sentence follows it."""
    words = [word(cell) for cell in row]
    is_terse = _has_id(row) and all(len(cell.split()) <= 2 for cell in row)
    return is_terse or not {*TEXT_NAMES, *LABEL_NAMES}.isdisjoint(words if _has_id(row) else words[1:])


def _is_numbers_header(row: list[str], top: list[list[str]]) -> bool:
    """The names of columns hold no number, unless they are years. And unlike an attribute's, they do not recur."""
    cells = list(filter(None, row))[1:]
    if not cells or any(other != row and other[1:2] == row[1:2] for other in top):
        return False
    are_years = len(cells) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)
    quantities = read_quantities("", cells)
    return are_years or not (quantities.values or quantities.doubt or cells[-1][0].isdecimal())


def _id_column(table: Table, columns: list[int], entities: Container[str]) -> int:
    """Of the columns for an id or a name, and the first, the one that names most entities."""
    words = [word(name) for name in table.header or ()]
    ids = [words.index(name) for name in ID_NAMES if name in words]
    labels = [words.index(name) for name in LABEL_NAMES if name in words]
    candidates = [index for index in [*ids, columns[0], *labels] if index in columns]
    return max(candidates, key=lambda index: sum(key in entities for key in table.column(index).values))


def _lists_attributes(table: Table, key: int, names: int, values: int) -> bool:
    """Whether a column of words names what the next holds, rather than being a display name or a type."""
    if is_quantity("", table.column(names).values):
        return False
    repeats = len(table.column(key).values) < len(table)
    return not table.header or (repeats and is_quantity("", table.column(values).values))


def _by_attribute(table: Table, keys: Sequence[str], names: int, values: int) -> list[Property]:
    """Names that differ only in case or punctuation are one attribute, as they are in a header."""
    rows = zip(keys, table.column(values).tolist(), table.lines.tolist(), strict=True)
    by_name = defaultdict(list)
    spellings: dict[str, str] = {}
    for name, row in zip(table.column(names).tolist(), rows, strict=True):
        name = local_name(name) if "://" in name else name or "value"
        by_name[spellings.setdefault(word(name), name)].append(row)
    return [_numbers(table, name, *zip(*named_rows, strict=True)) for name, named_rows in by_name.items()]


def _numbers(table: Table, name: str, keys: Sequence[str], texts: Sequence[str], lines: Sequence[int]) -> Property:
    return Property(table.origin, "number", name, keys, texts, lines, table.unit, is_typed=not table.separator)
