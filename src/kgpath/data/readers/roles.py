"""The one place that decides what a table's columns mean: by `--columns`, by the header, or by what they hold."""

import re
from collections.abc import Sequence
from itertools import combinations

from kgpath.data.readers import headers
from kgpath.data.readers.column import Column
from kgpath.data.readers.headers import ROLES, Roles
from kgpath.data.readers.table import Table
from kgpath.data.readers.verdicts import verdict_columns
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_DATE = re.compile(r"-?[\d#]{1,4}([-/.][\d#]{1,4}){1,2}([T ][\d:.+Z-]+)?")


def roles_of(table: Table, parts: Sequence[str] | None) -> Roles:
    """An edge list has no "relation"."""
    if parts:
        return _given(table, list(parts))
    roles = _by_header(table) if table.header else _by_content(table)
    if roles is None:
        order = _likely_order(table)
        raise InputError(
            f"Cannot tell the head, relation and tail among the columns of {table.origin}: {table.listing()}. "
            f"Give them by name or by position, as {argument('columns', order or 'HEAD,RELATION,TAIL')}"
            f"{' if that is right' * bool(order)}; or as HEAD,TAIL if all rows have one relation. "
            f"If the columns are not told apart, give the {argument('separator')}."
        )
    used = [roles[role] for role in ROLES if role in roles]
    if table.header and roles.get("relation") in verdict_columns(table):
        head, label, tail = (index + 1 for index in used)
        raise InputError(
            f"In {table.origin}, {table.header[label - 1]!r} seems to say which pairs are true, not their relation. "
            f"If so, give {argument('columns', f'{head},{tail}')}. "
            f"If not, give {argument('columns', f'{head},{label},{tail}')}."
        )
    if "head" not in (headers.recognise(table.header or []) or {}) and "relation" in roles:
        _check_order(table, used)
    _report(table, roles, used)
    return roles


def is_annotated(table: Table) -> bool:
    """Whether the rows that go on past a third field all end in a number or a date, and tabs show that they mean to."""
    if table.header or table.widest <= 3 or (table.widest > table.width and table.separator != "\t"):
        return False
    last = Column.of(table.last_cells(3))
    others = {value for value in last.values if value.lower() not in ("", "true", "false")}
    return all(_NUMBER.fullmatch(value) or _DATE.fullmatch(value) for value in others)


def _given(table: Table, parts: list[str]) -> Roles:
    roles = dict(zip(ROLES if len(parts) == 3 else ROLES[::2], headers.chosen(table, parts), strict=True))
    # Choosing the relation's column must not lose the types that tell the ids apart.
    known = headers.recognise(table.header or []) or {}
    same = [role for role in roles if known.get(role) == roles[role]]
    return {role: i for role, i in known.items() if role.split("_")[0] in same and i not in roles.values()} | roles


def _by_header(table: Table) -> Roles | None:
    named = headers.recognise(header := table.header or [])
    if named is None or named.keys() >= set(ROLES):
        return named
    if named.keys() >= {"head", "tail"} and ":START_ID" in header[named["head"]]:
        return named  # without :TYPE, all other columns of Neo4j's are properties
    columns = headers.data_columns(table, 3)
    if len(columns) == 4 and columns[-1] in verdict_columns(table):
        named, columns = {role: index for role, index in named.items() if index != columns[-1]}, columns[:-1]
    plain = [i for i in columns if not headers.is_measure(header[i])]
    if len(plain) == len(columns) == 3:
        # Three columns are head, relation and tail, or the two beside a relation's are its ends.
        relation = named["relation"] if named.keys() == {"relation"} else columns[1]
        head, tail = (i for i in columns if i != relation)
        roles = {"head": head, "relation": relation, "tail": tail}
        return roles if named.items() <= roles.items() else None
    if "relation" not in named and {"head", "tail"} <= named.keys() and set(plain) <= set(named.values()):
        return named
    if not named and len(plain) == 2 and headers.are_twins(*(header[i] for i in plain)):
        return dict(zip(ROLES[::2], plain, strict=True))
    return None


def _by_content(table: Table) -> Roles | None:
    if len(columns := headers.data_columns(table, 3)) == 3:
        return dict(zip(ROLES, columns, strict=True))
    if columns[:3] == [0, 1, 2] and is_annotated(table):
        # Among numbers alone, only a verdict shows which column is the extra one.
        is_verdict = table.width == 4 and set(table.column(3).values) <= {"1", "-1"}
        if is_verdict or not (_is_numeric(table.column(0)) or _is_numeric(table.column(2))):
            return dict(zip(ROLES, range(3), strict=True))
    return None


def _is_numeric(column: Column) -> bool:
    return all(_NUMBER.fullmatch(value) for value in column.values if value)


def _likely_order(table: Table) -> str | None:
    """As `--columns` takes it, if two columns share their names and one other has the fewest."""
    columns = {i + 1: table.column(i) for i in range(min(table.width, 20))}
    values = {i: set(own.values) - {""} for i, own in columns.items() if own.equals("").mean() < 0.5}  # not notes
    names = {i: own for i, own in values.items() if not all(_NUMBER.fullmatch(one) or one[0] in "{[" for one in own)}
    names = {i: own for i, own in names.items() if not own <= {"Directed", "Undirected"}}  # Gephi's "Type"
    ends = [(a, b) for a, b in combinations(names, 2) if names[a] & names[b]]
    if len(ends) != 1:
        return None
    others = sorted((len(own), i) for i, own in names.items() if i not in ends[0])
    if not others:
        return "{},{}".format(*ends[0]) if len(values) == 2 else None
    is_clear = others[0][0] < len(table) and (len(others) == 1 or 2 * others[0][0] <= others[1][0])
    return f"{ends[0][0]},{others[0][1]},{ends[0][1]}" if is_clear else None


def _check_order(table: Table, used: list[int]) -> None:
    """Refuse unnamed columns whose middle one is plainly entities: head, tail, relation is common too."""
    first, middle, last = (table.column(index) for index in used)
    head, relation, tail = (index + 1 for index in used)
    order, count = None, len(middle.values)
    for few, other, swapped in ((last, first, f"{head},{tail},{relation}"), (first, last, f"{relation},{head},{tail}")):
        if count >= 10 and count > 2 * len(few.values):
            is_sparse = min(count, len(other.values)) >= 0.9 * len(table)
            is_shared = 2 * len(set(middle.values).intersection(other.values)) >= count
            if is_sparse or is_shared or min(count, len(other.values)) > 10 * len(few.values):
                order = swapped
    # Pairs with a score, or with NetworkX's attributes. Whole numbers may be the ids of relations or entities instead.
    are_ids = all(map(str.isdecimal, last.values))
    is_extra = all(value.startswith("{") for value in last.values) or (_is_numeric(last) and not are_ids)
    is_paired = 2 * len(set(middle.values) & set(first.values)) > count > 2
    if (is_extra and (order or is_paired)) or (are_ids and is_paired and not order and not _is_numeric(middle)):
        order = f"{head},{relation}"
    if order:
        raise InputError(
            f"Column {relation} of {table.origin} looks like entities, not relations: {table.listing()}. "
            f"Give the order with {argument('columns', order)}. If it does hold the relations, put the header "
            "head, relation, tail above it."
        )


def _report(table: Table, roles: Roles, used: list[int]) -> None:
    what = "Head, relation and tail" if "relation" in roles else "All rows have one relation. Head and tail"
    if table.header and [headers.word(name) for name in table.header] != list(ROLES):
        read = {*roles.values(), *verdict_columns(table, roles.values())}
        others = [name for i, name in enumerate(table.header) if name and i not in read]
        ignored = f" Ignored: {quoted(others[:10])}{', ...' * (len(others) > 10)}." if others else ""
        notice(f"{what} of {table.origin} are the columns {quoted(table.header[i] for i in used)}.{ignored}")
    elif used != [0, 1, 2]:
        notice(f"{what} of {table.origin} are columns {', '.join(str(i + 1) for i in used)}.")
