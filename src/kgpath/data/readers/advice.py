"""Tables whose columns are in doubt. What they hold never decides a role: it stops the reading, and suggests one."""

import re
from collections import Counter
from itertools import combinations

import numpy as np

from kgpath.data.readers import headers
from kgpath.data.readers.column import Column
from kgpath.data.readers.properties import ID_NAMES, LABEL_NAMES, TEXT_NAMES, is_code
from kgpath.data.readers.sql import identifier
from kgpath.data.readers.table import Table
from kgpath.data.report import RefusalError, Remedy
from kgpath.support.arguments import argument

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?%?", re.IGNORECASE)
DATE = re.compile(r"-?[\d#]{1,4}([-/.][\d#]{1,4}){1,2}([T ][\d:.+Z-]+)?")

_WIDEST = 20
_FEWEST_ROWS = 4
"""In fewer rows than this, that a name does not come again shows nothing."""

_REMARKS = ("keywords", "notes", "evidence", "sharedname", "name", "selected")
"""Columns of edges that LightRAG, GO and Cytoscape write, and that hold no relation."""

_ADD_HEADER = "put the header head, relation, tail above it"


def refusal(table: Table, header: list[str], cause: str) -> RefusalError:
    """The error for a table without clear roles, with the readings that its cells suggest."""
    cause = f"{cause}: {table.listing()}."
    if not header and _starts_with_header(table):
        table = table.under_first_row()
        header = table.header or []
    otherwise = (
        f"Give them by name or by position, as {argument('columns', 'HEAD,RELATION,TAIL')}; or as HEAD,TAIL if all "
        f"rows have one relation. If the columns are not told apart, give the {argument('separator')}. "
        f"For any other layout, select head, relation and tail with {argument('sql')}."
    )
    if header and not headers.recognise(header) and is_wide(table):
        remedy = Remedy("If each row is an entity and each further column a relation", {"sql": _unpivot(table)})
        return RefusalError(cause, [remedy], otherwise)
    orders = [",".join(map(table.name, order)) for order in _likely_orders(table, header)]
    when = {1: "If all rows have one relation", 2: "If this is right"}
    return RefusalError(cause, [Remedy(when[order.count(",")], {"columns": order}) for order in orders], otherwise)


def check_order(table: Table, used: list[int], may_lack_header: bool) -> None:
    """Refuse three unnamed columns that are plainly not head, relation and tail, or that start with a header."""
    first, middle, last = (table.column(index) for index in used)
    head, relation, tail = (table.name(index) for index in used)
    if not table.header and not may_lack_header and _starts_with_header(table, used):
        error = refusal(table, [], f"The first {table.unit} of {table.origin} is unlike the others")
        raise RefusalError(f"{error.cause} If it is a fact, {_ADD_HEADER}.", error.remedies, error.otherwise)
    orders = []
    count = len(middle.values)
    for few, other, swapped in ((last, first, f"{head},{tail},{relation}"), (first, last, f"{relation},{head},{tail}")):
        if count >= 10 and count > 2 * len(few.values):
            is_sparse = min(count, len(other.values)) >= 0.9 * len(table)
            is_shared = 2 * len(set(middle.values).intersection(other.values)) >= count
            if is_sparse or is_shared or min(count, len(other.values)) > 10 * len(few.values):
                orders = [swapped]
    # Pairs with a weight, a date, or NetworkX's attributes. Whole numbers may be ids, but hardly beside names.
    if count > 1 and is_measured(last):
        are_ids = all(map(str.isdecimal, filter(None, last.values)))
        is_paired = 2 * len(set(middle.values) & set(first.values)) > count > 2
        if not are_ids or not is_measured(first) or (is_paired and not is_measured(middle)):
            orders = [f"{head},{relation}"]
        elif orders or (is_paired and not may_lack_header and _FEWEST_ROWS < count > len(first.values) / 2):
            orders.append(f"{head},{relation}")
    elif is_measured(middle) and not all(map(str.isdecimal, filter(None, middle.values))):
        orders = [f"{head},{tail}"]
    if orders:
        when = {1: "If the rows are pairs with a weight or a date", 2: "If they are in another order"}
        raise RefusalError(
            f"Column {used[1] + 1} of {table.origin} does not look like relations: {table.listing()}. "
            f"If it does hold them, {_ADD_HEADER}.",
            [Remedy(when[order.count(",")], {"columns": order}) for order in orders],
        )


def is_measured(column: Column) -> bool:
    """Whether all that a column holds is numbers, dates or JSON."""
    return all(NUMBER.fullmatch(value) or DATE.fullmatch(value) or value[0] == "{" for value in column.values if value)


def is_wide(table: Table) -> bool:
    """Whether each row under a header seems to describe one entity, which the first column names."""
    columns = headers.data_columns(table, 2)
    if not table.header or len(columns) < 3 or is_measured(table.column(columns[0])):
        return False
    is_key = headers.word(table.header[columns[0]]) in f"{ID_NAMES} {LABEL_NAMES}".split()
    is_unique = len(table.column(columns[0]).values) == len(table) > _FEWEST_ROWS
    return (is_key or is_unique) and len(_related_columns(table, columns)) > 1 and not _linked(table, columns[1:])


def _unpivot(table: Table) -> str:
    columns = headers.data_columns(table, 2)
    key = identifier((table.header or [])[columns[0]])
    names = ", ".join(identifier((table.header or [])[index]) for index in _related_columns(table, columns))
    tail = "unnest(regexp_split_to_array(cell, $$[;|]$$))"
    return (
        f"SELECT {key} AS head, relation, {tail} AS tail FROM (UNPIVOT data ON {names} INTO NAME relation VALUE cell)"
    )


def _related_columns(table: Table, columns: list[int]) -> list[int]:
    """Those after the first that could name entities."""
    words = [headers.word(name) for name in table.header or []]
    return [index for index in columns[1:] if words[index] not in TEXT_NAMES and not is_measured(table.column(index))]


def _linked(table: Table, columns: list[int]) -> list[tuple[int, int]]:
    """The pairs of columns that share names, as heads and tails do. A column that repeats another is no end."""
    names = {index: set(table.column(index).values) - {""} for index in columns if not is_measured(table.column(index))}
    return [(a, b) for a, b in combinations(names, 2) if names[a] & names[b] and not _is_copy(table, a, b)]


def _is_copy(table: Table, first: int, second: int) -> bool:
    columns = table.column(first), table.column(second)
    return columns[0].values == columns[1].values and np.array_equal(columns[0].codes, columns[1].codes)


def _starts_with_header(table: Table, columns: list[int] | None = None) -> bool:
    """Whether the first row is words that never come again, above rows that nearly all share a name with another."""
    cells = [table.column(index) for index in columns or headers.data_columns(table, 2)[:_WIDEST]]
    if len(table) < _FEWEST_ROWS or not all(headers.word(column[0])[:1].isalpha() for column in cells):
        return False
    if any(np.count_nonzero(column.codes == column.codes[0]) > 1 for column in cells):
        return False
    uses = Counter[str]()
    for column in cells:
        uses.update(dict(zip(column.values, np.bincount(column.codes, minlength=len(column.values)), strict=True)))
    is_lone = np.all([column.equals(*(name for name in column.values if uses[name] == 1)) for column in cells], axis=0)
    is_over_numbers = any(is_measured(column.take(np.arange(1, len(table)))) for column in cells)
    is_wordy = all(headers.word(column[0]).rstrip("12").isalpha() for column in cells)
    return is_lone[0] and (is_over_numbers or (is_wordy and is_lone[1:].mean() < 0.1))


def _likely_orders(table: Table, header: list[str]) -> list[list[int]]:
    """Head, relation and tail, or only head and tail: by the header's ends, by its ids, or by shared names."""
    columns = headers.data_columns(table, 2)[:_WIDEST]
    columns = [index for index in columns if table.column(index).equals("").mean() < 0.5]  # not notes
    named = headers.recognise(header) or {}
    ids = [index for index in columns if header and re.search(r"(?i).[_ ]id$", header[index])]
    if named.keys() >= {"head", "tail"}:
        ends = [(named["head"], named["tail"])]
    elif len(ids) == 2 or len(columns) == 2:
        ends = [(ids[0], ids[1])] if len(ids) == 2 else [(columns[0], columns[1])]
    else:
        names = [index for index in columns if not is_measured(table.column(index))]
        ends = _linked(table, columns) or ([(names[0], names[-1])] if len(names) in (2, 3) else [])
    if len(ends) != 1:
        return []
    head, tail = ends[0]
    sizes = {
        index: len(table.column(index).values)
        for index in columns
        if index not in (head, tail) and not is_measured(table.column(index)) and _may_be_relation(header, index, ids)
    }
    relations = sorted(
        (index for index in sizes if sizes[index] < max(len(table), _FEWEST_ROWS)), key=sizes.__getitem__
    )
    return [[head, relation, tail] for relation in relations[:3]] or [[head, tail]]


def _may_be_relation(header: list[str], index: int, ids: list[int]) -> bool:
    """Whether a column's name allows it. Beside two columns of ids, the name must say so."""
    if not header:
        return True
    name = headers.word(header[index])
    if len(ids) == 2:
        return bool(re.search("relation|predicate|type$|interaction", name))
    return bool(name) and not is_code(header[index]) and name not in (*TEXT_NAMES, *_REMARKS)
