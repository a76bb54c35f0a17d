"""From a table to its facts, its false facts, and what it says of their entities."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from kgpath.io.readers.dated_rows import date_parts, dated_rows, report_unused_dates, with_dated_overflow
from kgpath.io.readers.named_facts import NamedFacts
from kgpath.io.reading import Reading
from kgpath.io.report import Report, counted
from kgpath.io.roles.cells import is_annotated
from kgpath.io.roles.fact_columns import roles_of
from kgpath.io.roles.option import NO_COLUMN, ROLES, TIME_ROLES, Roles
from kgpath.io.roles.verdicts import false_rows, negated_relations, negating_columns
from kgpath.io.roles.words import id_space, word
from kgpath.io.source import Entry
from kgpath.io.tables.column import Column
from kgpath.io.tables.table import Table
from kgpath.numerics.arrays import Mask
from kgpath.parallel.threads import side_by_side
from kgpath.support.errors import quoted
from kgpath.support.messages import notice

ONE_RELATION = "linksTo"
"""The relation of an edge list that names none."""

_LARGE = 100_000
"""Rows from which threads are worth starting. It is a round number, and changes no result."""

_KGTK = {"node1", "label", "node2"}
_KGTK_TEXTS = ("label", "alias", "description")
_KGTK_STRING = re.compile(r"'(.*)'@([a-z]{2,3})(-\w+)?", re.DOTALL)


def read_facts(table: Table, reading: Reading) -> NamedFacts:
    """The facts of one table, which may be none."""
    if not len(table):
        return NamedFacts.of([])
    if table.width == 3 and len(table) > _LARGE:
        side_by_side(*(partial(table.column, index) for index in (0, 2, 1)))  # Arrow lets go of Python's lock
    table = with_dated_overflow(table.flattened())
    roles = roles_of(table, reading)
    may_negate = reading.columns.get("label") != NO_COLUMN
    negating = negating_columns(table, roles) if may_negate else []
    _report_roles(table, roles, negating, reading)
    if "label" not in roles and max(roles.values()) == 2 and is_annotated(table):
        notice(f"The first three fields of {table.origin} are the fact. The numbers after them are ignored.")
        table = table.without_overflow()
    for role in roles.keys() & set(ROLES):
        table = table.unnested(roles[role])
    if not len(table):
        return NamedFacts.of([])

    kept, is_empty = _sound_rows(table, roles, reading)
    nodes: list[Entry] = []
    if _is_kgtk(table):
        kept, nodes = _without_kgtk_texts(table, roles, kept, reading.report)
    dates, kept = dated_rows(table, roles, kept, reading)
    columns = _name_columns(table, roles, kept)
    is_false = np.zeros(len(columns["head"]), bool)
    if may_negate:
        columns["relation"], is_false = negated_relations(table.origin, columns["relation"], reading.report)
    marking = [*negating, roles["label"]] if "label" in roles else negating
    for index in marking:
        is_false |= false_rows(table, index, roles["head"], reading.report)[kept]
    rows = NamedFacts(*(_described(table, roles, columns, role, reading) for role in ROLES), dates=dates)

    is_undirected = _undirected_rows(table, roles)[kept]
    facts = _with_reverses(rows, ~is_false, is_undirected)
    return replace(
        facts,
        refuted=_with_reverses(rows, is_false, is_undirected) if marking or is_false.any() else None,
        nodes=nodes,
        node_tables=[_node_rows(table, roles, is_empty)] if table.header and is_empty.any() else [],
        roles={role: table.name(index) for role, index in roles.items()},
        header=table.header or (),
        first=table.row(0),
    )


def _report_roles(table: Table, roles: Roles, negating: list[int], reading: Reading) -> None:
    report = reading.report
    of_dates = [index for parts in date_parts(table, roles, reading).values() for index in parts]
    others = [index for index in range(table.width) if index not in (*roles.values(), *negating, *of_dates)]
    ignored = list(filter(None, map(table.heading if table.header else table.name, others)))
    marks = {"label": table.name(negating[0])} if negating else {}
    report.tables.append(marks | {role: table.name(index) for role, index in roles.items()})
    report.ignored += ignored
    used = [roles[role] for role in ROLES if role in roles]
    what = "Head, relation and tail" if "relation" in roles else "All rows have one relation. Head and tail"
    if table.header and (ignored or tuple(word(table.heading(index)) for index in used) != ROLES):
        rest = f" Ignored: {quoted(ignored[:10])}{', ...' if len(ignored) > 10 else ''}." if ignored else ""
        notice(f"{what} of {table.origin} are the columns {quoted(map(table.heading, used))}.{rest}")
    elif not table.header and used != [0, 1, 2]:
        notice(f"{what} of {table.origin} are columns {', '.join(map(table.name, used))}.")
    report_unused_dates(table, roles, others, reading)


def _sound_rows(table: Table, roles: Roles, reading: Reading) -> tuple[Mask, Mask]:
    """The rows that are facts, and those that have no part of one. Bad rows are refused, unless they may be skipped."""
    columns = {role: table.column(roles[role]) for role in ROLES if role in roles}
    missing = {f"has no {role}": column.equals("") for role, column in columns.items()}
    is_empty = np.all(list(missing.values()), axis=0) & ~table.malformed
    is_ignored = is_empty
    if table.header:
        repeats = np.all([column.equals(table.heading(roles[role])) for role, column in columns.items()], axis=0)
        text = f"Skipped {counted(repeats.sum(), 'repeat')} of the header in {table.origin}."
        reading.report.drop("repeats of the header", repeats.sum(), text)
        is_ignored = is_empty | repeats
    faults = table.faults | missing
    is_bad = np.any(list(faults.values()), axis=0) & ~is_ignored
    if is_bad.any():
        row = int(is_bad.argmax())
        fault = next(fault for fault, rows in faults.items() if rows[row])
        fields = [column[row][:40] for column in columns.values()]
        shown = f" ({quoted(fields)})" if any(fields) else ""
        reading.refuse_or_skip(
            table.origin, is_bad.sum(), f"{table.unit} {table.lines[row]} {fault}{shown}", len(table)
        )
    return ~(is_bad | is_ignored), is_empty


def _name_columns(table: Table, roles: Roles, kept: Mask) -> dict[str, Column]:
    """Each role's names in the kept rows."""
    columns = {role: table.column(index) for role, index in roles.items() if role not in TIME_ROLES}
    columns.setdefault("relation", Column.constant(ONE_RELATION, len(table)))
    if _is_kgtk(table):
        columns |= {role: column.mapped(_kgtk_text) for role, column in columns.items() if role.endswith("_name")}
    if not kept.all():
        columns = {role: column.take(kept) for role, column in columns.items()}
    # Neo4j's browser quotes its strings, and then quotes them again for CSV.
    if all(len(name) > 2 and name[0] == name[-1] == '"' for role in ROLES for name in columns[role].values):
        columns |= {role: columns[role].mapped(lambda name: name[1:-1]) for role in ROLES}
    tidied = sum(columns[role].tidied for role in ROLES)
    if tidied:
        notice(f"Trimmed spaces or normalised Unicode in {counted(tidied, 'name')} of {table.origin}.")
    return columns


def _described(table: Table, roles: Roles, columns: dict[str, Column], role: str, reading: Reading) -> Column:
    """A role's column, with the display names and types that the rows give."""
    space = id_space(table.heading(roles[role])) if role in roles else ""
    types = Column.constant(space, len(columns[role])) if space else columns.get(f"{role}_type")
    column = columns[role].described(columns.get(f"{role}_name"), types)
    return replace(column, has_id_space=bool(space), is_typed_by_user=f"{role}_type" in reading.columns)


def _undirected_rows(table: Table, roles: Roles) -> Mask:
    """The rows that the column of directions calls undirected, or marks so under its heading."""
    if "direction" not in roles:
        return np.zeros(len(table), bool)
    marks = ("true", "1") if word(table.heading(roles["direction"])) == "undirected" else ("false", "0")
    rows = table.column(roles["direction"]).where(lambda value: value.lower() in ("undirected", "mutual", *marks))
    if rows.any():
        notice(f"The undirected edges of {table.origin} are read in both directions.")
    return rows


def _with_reverses(facts: NamedFacts, rows: Mask, is_undirected: Mask) -> NamedFacts:
    """Some rows, and the reverses of the undirected ones among them."""
    if not is_undirected.any():
        return facts.take(rows)
    return facts.take(rows & ~is_undirected).followed_by(facts.take(rows & is_undirected).both_ways())


def _node_rows(table: Table, roles: Roles, rows: Mask) -> Table:
    """APOC lists the nodes among the facts, in columns of their own."""
    header = ["" if index in roles.values() else name for index, name in enumerate(table.header or ())]
    return replace(table.take(np.flatnonzero(rows)), header=header)


def _is_kgtk(table: Table) -> bool:
    return _KGTK.issubset(map(word, table.header or ()))


def _without_kgtk_texts(table: Table, roles: Roles, kept: Mask, report: Report) -> tuple[Mask, list[Entry]]:
    """KGTK lists texts among the facts. Its labels are display names, English ones first."""
    if "relation" not in roles:
        return kept, []
    head, relation, tail = (table.column(roles[role]) for role in ROLES)
    is_text = kept & (relation.equals(*_KGTK_TEXTS) | tail.where(_KGTK_STRING.fullmatch))
    labels = {}
    for row in np.flatnonzero(is_text & relation.equals("label")).tolist():
        match = _KGTK_STRING.fullmatch(tail[row])
        if not match or match[2] == "en" or head[row] not in labels:
            labels[head[row]] = _kgtk_text(tail[row])
    text = f"{counted(is_text.sum(), 'row')} of {table.origin} hold text and no fact. Its labels are display names."
    report.drop("rows of text", is_text.sum(), text)
    return kept & ~is_text, [(key, label, "") for key, label in labels.items()]


def _kgtk_text(cell: str) -> str:
    match = _KGTK_STRING.fullmatch(cell)
    return match[1].replace("\\'", "'") if match else cell.strip('"')
