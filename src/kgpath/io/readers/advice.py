"""Tables whose columns are in doubt. What they hold never decides a role: it stops the reading, and suggests one."""

import re
from collections import Counter
from itertools import combinations

import numpy as np

from kgpath.io.readers import headers
from kgpath.io.readers.column import Column
from kgpath.io.readers.properties import ID_NAMES, LABEL_NAMES, TEXT_NAMES, is_code
from kgpath.io.readers.sql import identifier
from kgpath.io.readers.table import TOP, Table
from kgpath.io.report import RefusalError, Remedy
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
    when = {2: "If all rows have one relation", 3: "If this is right"}
    remedies = [Remedy(when[len(order)], {"columns": _option(table, order)}) for order in _likely_orders(table, header)]
    columns = headers.data_columns(table, 2)
    related = _related_columns(table, columns) if header and headers.recognise(header) == {} else []
    is_named_pair = len(related) == 1 and columns[0] in _name_columns(header)
    if is_named_pair or len(related) > 1:
        wide = Remedy("If each row is an entity and each further column a relation", {"sql": _unpivot(table)})
        if is_named_pair or is_wide(table):
            remedies = [wide]
        elif not _linked(table, columns[:_WIDEST]):
            remedies.append(wide)
    return RefusalError(cause, remedies, otherwise)


def check_lists(table: Table, roles: headers.Roles) -> None:
    """Refuse tails that are lists in text: as pandas writes them, or with semicolons under a plural."""
    if not table.header or not table.separator:
        return
    tails = table.column(roles["tail"]).values[:TOP]
    cell = identifier(table.header[roles["tail"]])
    if 2 * sum(bool(re.fullmatch(r"""\[(['"]).+\1\]""", tail)) for tail in tails) > len(tails):
        items = f"{cell}::VARCHAR[]"
    elif headers.word(cell) in ("tails", "objects", "targets") and re.search("[;|]", "".join(tails)):
        items = f"regexp_split_to_array({cell}, $$[;|]$$)"
    else:
        return
    names = {role: table.name(index) for role, index in roles.items()}
    role_of = {index: role for role, index in roles.items()}
    selected = [
        f"{items if role_of.get(index) == 'tail' else identifier(name)} AS {identifier(role_of.get(index, name))}"
        for index, name in enumerate(table.header)
        if name
    ]
    remedies = [
        Remedy("For a fact with each item", {"sql": f"SELECT {', '.join(selected)} FROM data"}),
        Remedy("If each is one name", {"columns": headers.as_option(names)}),
    ]
    raise RefusalError(f"The tails of {table.origin} look like lists.", remedies, "Give each tail a row.")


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
        is_paired = 2 * len(set(middle.values) & set(first.values)) > count > 2
        if not is_measured(first) or (is_paired and not is_measured(middle)):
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


def _name_columns(header: list[str]) -> dict[int, int]:
    """For each column such as `item`, the one such as `item_label` that has its display names."""
    words = [headers.word(name) for name in header]
    pairs = ((index, word + ending) for index, word in enumerate(words) if word for ending in ("name", "label"))
    found = {index: words.index(name) for index, name in pairs if name in words}
    return {0: 1, **found} if words[:2] == ["id", "name"] else found


def _option(table: Table, order: list[int]) -> str:
    """Columns in order as `columns` takes them, with their display names."""
    names = _name_columns(table.header or [])
    roles = dict(zip(headers.IN_ORDER[len(order)], order, strict=True))
    roles |= {f"{role}_name": names[index] for role, index in roles.items() if index in names}
    return headers.as_option({role: table.name(index) for role, index in roles.items()})


def _unpivot(table: Table) -> str:
    columns = headers.data_columns(table, 2)
    key = identifier((table.header or [])[columns[0]])
    names = ", ".join(identifier((table.header or [])[index]) for index in _related_columns(table, columns))
    shown = _name_columns(table.header or []).get(columns[0])
    head = f"{key} AS head" + (f", {identifier((table.header or [])[shown])} AS head_name" if shown else "")
    tail = "unnest(regexp_split_to_array(cell, $$[;|]$$))"
    return f"SELECT {head}, relation, {tail} AS tail FROM (UNPIVOT data ON {names} INTO NAME relation VALUE cell)"


def _related_columns(table: Table, columns: list[int]) -> list[int]:
    """Those after the first that could name entities."""
    words = [headers.word(name) for name in table.header or []]
    others = [index for index in columns[1:] if index not in _name_columns(table.header or []).values()]
    return [index for index in others if words[index] not in TEXT_NAMES and not is_measured(table.column(index))]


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
    first = [column[0] for column in cells]
    if _name_columns(first) or all(cell.endswith("Label") for cell in first):
        return True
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
    columns = [index for index in columns if any(map(headers.word, table.column(index).values))]  # nor arrows
    columns = [index for index in columns if index not in _name_columns(header).values()]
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
