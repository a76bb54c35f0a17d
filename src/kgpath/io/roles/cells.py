"""What a table's cells suggest about its columns. That never decides a role: it can only stop a reading."""

import re
from collections import Counter
from itertools import combinations

import numpy as np

from kgpath.io.dates.cells import bare, held_by, readable
from kgpath.io.roles.headers import data_columns
from kgpath.io.roles.words import ID_NAMES, LABEL_NAMES, TEXT_NAMES, word
from kgpath.io.tables.column import Column
from kgpath.io.tables.table import Table

NUMBER_OR_DATE = re.compile(
    r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?%?|-?[\d#]{1,4}([-/.][\d#]{1,4}){1,2}([T ][\d:.+Z-]+)?"
)

_DIRECTIONS = {
    "type": {"directed", "undirected", "mixed", "mutual"},
    "directed": {"true", "false", "1", "0"},
    "undirected": {"true", "false", "1", "0"},
}

FEWEST_ROWS = 4
"""In fewer rows than this, that a name does not come again shows nothing."""


def is_measured(column: Column) -> bool:
    """Whether all that a column holds is numbers, dates or JSON."""
    return all(NUMBER_OR_DATE.fullmatch(value) or value[0] == "{" for value in column.values if value)


def holds_whole_numbers(column: Column) -> bool:
    return all(value.isdecimal() for value in column.values if value)


def is_annotated(table: Table) -> bool:
    """Whether the rows that go on past a third field all end in a number or a date, and tabs show that they mean to."""
    if table.header or table.widest <= 3 or (table.widest > table.width and table.separator != "\t"):
        return False
    others = [value for value in table.last_cells(3) if not NUMBER_OR_DATE.fullmatch(value)]
    others = [value for value in others if value.lower() not in ("", "true", "false")]
    if not others:
        return True
    # Such as "present", or a date in words.
    texts = bare(Column.of(others), "end").values
    return len(readable(texts)) == len(texts) and any(
        held_by(table.column(i)) in ("dates", "years") for i in range(3, min(table.widest, 5))
    )


def direction_column(table: Table) -> int | None:
    """The column that says which edges are undirected, as Gephi's `Type` and a graph file's `directed` do."""
    words = [word(name) for name in table.header or ()]
    for index, name in enumerate(words):
        if name in _DIRECTIONS and {"source", "target"} <= set(words):
            values = {value.lower() for value in table.column(index).values} - {"", name}
            if values and values <= _DIRECTIONS[name]:
                return index
    return None


def is_wide(table: Table) -> bool:
    """Whether each row under a header seems to describe one entity, which the first column names."""
    columns = data_columns(table, 2)
    if not table.header or len(columns) < 3 or is_measured(table.column(columns[0])):
        return False
    is_key = word(table.heading(columns[0])) in (*ID_NAMES, *LABEL_NAMES)
    is_unique = len(table.column(columns[0]).values) == len(table) > FEWEST_ROWS
    return (is_key or is_unique) and len(entity_columns(table, columns[1:])) > 1 and not linked(table, columns[1:])


def name_columns(header: list[str]) -> dict[int, int]:
    """For each column such as `item`, the one such as `item_label` that has its display names."""
    words = [word(name) for name in header]
    found = {0: 1} if words[:2] == ["id", "name"] else {}
    for index, stem in enumerate(words):
        for ending in ("name", "label"):
            if stem and stem + ending in words:
                found[index] = words.index(stem + ending)
    return found


def entity_columns(table: Table, columns: list[int]) -> list[int]:
    """Those of the columns that could name entities."""
    of_names = name_columns(table.header or []).values()
    columns = [index for index in columns if index not in of_names and word(table.heading(index)) not in TEXT_NAMES]
    return [index for index in columns if not is_measured(table.column(index))]


def linked(table: Table, columns: list[int]) -> list[tuple[int, int]]:
    """The pairs of columns that share names, as heads and tails do. A column that repeats another is no end."""
    names = {index: set(table.column(index).values) - {""} for index in columns if not is_measured(table.column(index))}
    sharing = [(first, second) for first, second in combinations(names, 2) if names[first] & names[second]]
    return [(first, second) for first, second in sharing if not _is_copy(table.column(first), table.column(second))]


def starts_with_header(table: Table, indexes: list[int]) -> bool:
    """Whether the first row is words that never come again, above rows that nearly all share a name with another."""
    columns = [table.column(index) for index in indexes]
    if len(table) < FEWEST_ROWS:
        return False
    first = [column[0] for column in columns]
    if not all(word(cell)[:1].isalpha() for cell in first):
        return False
    if any(np.count_nonzero(column.codes == column.codes[0]) > 1 for column in columns):
        return False
    if name_columns(first) or all(cell.endswith("Label") for cell in first):
        return True
    uses = Counter[str]()
    for column in columns:
        uses.update(dict(zip(column.values, np.bincount(column.codes, minlength=len(column.values)), strict=True)))
    is_isolated = np.all([column.where(lambda name: uses[name] == 1) for column in columns], axis=0)
    is_over_numbers = any(is_measured(column.take(np.arange(1, len(table)))) for column in columns)
    is_wordy = all(word(cell).rstrip("12").isalpha() for cell in first)
    return is_isolated[0] and (is_over_numbers or (is_wordy and is_isolated[1:].mean() < 0.1))


def _is_copy(first: Column, second: Column) -> bool:
    return first.values == second.values and np.array_equal(first.codes, second.codes)
