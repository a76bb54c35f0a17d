"""The one place that decides what a table's columns mean: by `--columns`, or by a header that leaves no doubt."""

import re
from collections.abc import Mapping

from kgpath.io.readers import advice, headers
from kgpath.io.readers.advice import DATE, NUMBER, is_measured
from kgpath.io.readers.column import Column
from kgpath.io.readers.headers import FACT_ROLES, ROLES, Roles, as_option
from kgpath.io.readers.table import Table
from kgpath.io.readers.verdicts import holds_verdicts, label_column
from kgpath.io.report import RefusalError, Remedy

_DIRECTIONS = {"", "directed", "undirected", "mixed"}
"""All that Gephi's column `Type` holds."""


def roles_of(table: Table, given: Mapping[str, str], may_lack_header: bool = False) -> Roles:
    """The table's columns by role. An edge list has no "relation".

    Args:
        given: What the user said. If that names the head and the tail, no other column gets a role.
        may_lack_header: Whether a first row that is unlike the others is a fact all the same, as in a small split.
    """
    given = {role: name for role, name in given.items() if role in FACT_ROLES}
    roles = headers.chosen(table, given)
    if roles.keys() >= {"head", "tail"}:
        _check_types(table, roles, given)
    else:
        # What the user did not speak of is found among the other columns.
        found = _inferred(table, roles, may_lack_header)
        roles = {role: index for role, index in found.items() if role not in given} | roles
    if "label" not in given:
        label = label_column(table, roles, given)
        roles |= {} if label is None else {"label": label}
    return roles


def is_annotated(table: Table) -> bool:
    """Whether the rows that go on past a third field all end in a number or a date, and tabs show that they mean to."""
    if table.header or table.widest <= 3 or (table.widest > table.width and table.separator != "\t"):
        return False
    last = Column.of(table.last_cells(3))
    others = {value for value in last.values if value.lower() not in ("", "true", "false")}
    return all(NUMBER.fullmatch(value) or DATE.fullmatch(value) for value in others)


def _inferred(table: Table, taken: Roles, may_lack_header: bool) -> Roles:
    header = [_usable(table, index, taken) for index in range(table.width)] if table.header else []
    roles = _by_header(table, header, taken) if header else _by_position(table)
    if roles is None:
        raise advice.refusal(
            table, header, f"Cannot tell the head, relation and tail among the columns of {table.origin}"
        )
    if header and "relation" in roles and "relation" not in taken and holds_verdicts(table, roles["relation"]):
        head, label, tail = (table.name(roles[role]) for role in ROLES)
        remedies = [
            Remedy("If so", {"columns": f"{head},{tail},label={label}"}),
            Remedy("If not", {"columns": f"{head},{label},{tail}"}),
        ]
        cause = f"In {table.origin}, {label!r} seems to say which pairs are true, not their relation."
        raise RefusalError(cause, remedies, "Give it the header head, relation, tail.")
    if "head" not in (headers.recognise(header) or {}) and "relation" in roles:
        advice.check_order(table, [roles[role] for role in ROLES], may_lack_header)
    advice.check_lists(table, roles)
    return roles


def _usable(table: Table, index: int, taken: Roles) -> str:
    """A column's name, or "" if what it holds shows that the name does not mean what it usually does."""
    name = (table.header or [])[index]
    if headers.word(name) in ("type", "label", "kind"):
        values = {value.lower() for value in table.column(index).values}
        return "" if values <= _DIRECTIONS else name
    return "" if index in taken.values() and taken.keys().isdisjoint(ROLES) else name


def _by_header(table: Table, header: list[str], taken: Roles) -> Roles | None:
    named = headers.recognise(header)
    if named is None:
        return None
    named |= taken
    if named.keys() >= set(ROLES):
        return named
    if named.keys() >= {"head", "tail"} and ":START_ID" in header[named["head"]]:
        return named  # without :TYPE, all other columns of Neo4j's are properties
    columns = [index for index in headers.data_columns(table, 3) if header[index] or not (table.header or [])[index]]
    if len(columns) == 4 and holds_verdicts(table, columns[-1]):
        named = {role: index for role, index in named.items() if index != columns[-1]}
        columns = columns[:-1]
    plain = [
        index for index in columns if not headers.is_measure(header[index]) and headers.word(header[index]) != "id"
    ]
    has_ends = named.keys() >= {"head", "tail"}
    if has_ends and set(plain) <= set(named.values()):
        return named
    if len(plain) == len(columns) == 3:
        # Three columns are head, relation and tail, or the two beside a relation's are its ends.
        relation = named["relation"] if named.keys() == {"relation"} else columns[1]
        head, tail = (index for index in columns if index != relation)
        roles = {"head": head, "relation": relation, "tail": tail}
        return roles if named.items() <= roles.items() and (named or not advice.is_wide(table)) else None
    if not named and len(plain) == 2 and headers.are_twins(*(header[index] for index in plain)):
        return dict(zip(ROLES[::2], plain, strict=True))
    return None


def _by_position(table: Table) -> Roles | None:
    columns = headers.data_columns(table, 3)
    if len(columns) == 3:
        return dict(zip(ROLES, columns, strict=True))
    if columns[:3] == [0, 1, 2] and is_annotated(table):
        # Among numbers alone, only a verdict shows which column is the extra one.
        is_verdict = table.width == 4 and set(table.column(3).values) <= {"1", "-1"}
        if is_verdict or not (is_measured(table.column(0)) or is_measured(table.column(2))):
            return dict(zip(ROLES, range(3), strict=True))
    return None


def _check_types(table: Table, roles: Roles, given: Mapping[str, str]) -> None:
    """Refuse to leave out types without a word, if drug 10 would become protein 10."""
    known = headers.recognise(table.header or []) or {}
    ends = [end for end in ("head", "tail") if known.get(end) == roles[end] and f"{end}_type" in known.keys() - given]
    pairs: set[tuple[str, str]] = set()
    for end in ends:
        column = table.column(roles[end]).described(None, table.column(known[f"{end}_type"]))
        pairs.update(pair for pair in zip(column.values, column.types or (), strict=True) if all(pair))
    numbers = [key for key, _ in pairs if re.fullmatch(r"\d+", key)]
    if len(set(numbers)) < len(numbers):
        types = {f"{end}_type": table.name(known[f"{end}_type"]) for end in ends}
        remedies = [
            Remedy("To keep them apart", {"columns": as_option({**given, **types})}),
            Remedy("To make them one", {"columns": as_option({**given, **dict.fromkeys(types, "none")})}),
        ]
        raise RefusalError(f"In {table.origin}, entities of different types have the same number.", remedies)
