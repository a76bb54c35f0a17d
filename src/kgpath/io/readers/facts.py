"""From a table to its facts, its false facts, and what it says of their entities."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from kgpath.io.readers import headers
from kgpath.io.readers.column import Column
from kgpath.io.readers.encoding import Entries, Facts
from kgpath.io.readers.headers import ROLES, TIME_ROLES, Roles
from kgpath.io.readers.roles import is_annotated, roles_of
from kgpath.io.readers.table import Shape, Table
from kgpath.io.readers.verdicts import false_rows, negated_relations, negating_columns
from kgpath.io.report import counted, dropped, refuse_or_skip, report
from kgpath.numerics.arrays import Mask
from kgpath.parallel.threads import side_by_side
from kgpath.support.errors import quoted
from kgpath.support.messages import notice

ONE_RELATION = "linksTo"
"""The relation of an edge list that names none."""

_LARGE = 100_000
_KGTK = {"node1", "label", "node2"}
_KGTK_TEXTS = ("label", "alias", "description")
_KGTK_STRING = re.compile(r"'(.*)'@([a-z]{2,3})(-\w+)?", re.DOTALL)


@dataclass(frozen=True)
class Options:
    """The arguments of `load` that say how a table is read.

    Attributes:
        columns: By role.
        is_partial: Whether the file holds only some facts of a graph, whose first may be unlike the others.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    skip_bad_rows: bool = False
    sql: str | None = None
    is_partial: bool = False


def facts_shape(options: Options) -> Shape:
    given = {role: name for role, name in options.columns.items() if role in headers.FACT_ROLES}
    fields = 2 if "head" in given and "relation" not in given else 3
    return Shape(lambda row, top: headers.holds_names(row, given) or headers.names_facts(row, top), fields)


def read_facts(table: Table, options: Options) -> Facts:
    """The facts of one table, which may be none."""
    if not len(table):
        return Facts.of([])
    if table.width == 3 and len(table) > _LARGE:
        side_by_side(*(partial(table.column, index) for index in (0, 2, 1)))  # Arrow lets go of Python's lock
    roles = roles_of(table, options.columns, options.is_partial)
    negating = [] if options.columns.get("label") == headers.NO_COLUMN else negating_columns(table, roles)
    _report(table, roles, negating)
    if "label" not in roles and max(roles.values()) == 2 and is_annotated(table):
        notice(f"The first three fields of {table.origin} are the fact. The scores or dates after them are ignored.")
        table = table.without_overflow()
    if not table.separator:
        table = table.unnested(roles["head"]).unnested(roles["tail"])
        if not len(table):
            return Facts.of([])
    columns = {role: table.column(index, lists="_type" in role) for role, index in roles.items()}
    kept, empty = _sound_rows(table, roles, columns, options.skip_bad_rows)
    columns.setdefault("relation", Column.constant(ONE_RELATION, len(table)))
    nodes: Entries = []
    if {headers.word(name) for name in table.header or ()} >= _KGTK:
        kept, nodes = _without_kgtk_texts(table, columns, kept)
        columns |= {role: column.mapped(_kgtk_text) for role, column in columns.items() if role.endswith("_name")}
    if not kept.all():
        columns = {role: column.take(kept) for role, column in columns.items()}
    if all(len(name) > 2 and name[0] == name[-1] == '"' for role in ROLES for name in columns[role].values):
        # Neo4j's browser quotes its strings, and then quotes them again for CSV.
        columns |= {role: columns[role].mapped(lambda name: name[1:-1]) for role in ROLES}
    if tidied := sum(columns[role].tidied for role in ROLES):
        notice(f"Trimmed spaces or normalised Unicode in {counted(tidied, 'name')} of {table.origin}.")
    false = np.zeros(len(columns["head"]), bool)
    if options.columns.get("label") != headers.NO_COLUMN:
        columns["relation"], false = negated_relations(table.origin, columns["relation"])
    marking = [*negating, roles["label"]] if "label" in roles else negating
    for index in marking:
        false |= false_rows(table, index, roles["head"])[kept]
    facts = Facts(*(_described(table, roles, columns, role, options) for role in ROLES))
    if marking or false.any():
        facts = replace(facts.take(~false), refuted=facts.take(false))
    return replace(
        facts,
        nodes=nodes,
        node_tables=[_node_rows(table, roles, empty)] if table.header and empty.any() else [],
        roles={role: table.name(index) for role, index in roles.items()},
        header=table.header or (),
        first=table.row(0),
    )


def _report(table: Table, roles: Roles, negating: list[int]) -> None:
    others = [index for index in range(table.width) if index not in (*roles.values(), *negating)]
    ignored = [table.header[index] if table.header else str(index + 1) for index in others]
    ignored = list(filter(None, ignored))
    marks = {"label": table.name(negating[0])} if negating else {}
    report().tables.append(marks | {role: table.name(index) for role, index in roles.items()})
    report().ignored += ignored
    used = [roles[role] for role in ROLES if role in roles]
    what = "Head, relation and tail" if "relation" in roles else "All rows have one relation. Head and tail"
    if table.header and (ignored or [headers.word(table.header[index]) for index in used] != list(ROLES)):
        rest = f" Ignored: {quoted(ignored[:10])}{', ...' * (len(ignored) > 10)}." if ignored else ""
        notice(f"{what} of {table.origin} are the columns {quoted(table.header[index] for index in used)}.{rest}")
    elif not table.header and used != [0, 1, 2]:
        notice(f"{what} of {table.origin} are columns {', '.join(str(index + 1) for index in used)}.")
    if dates := [table.name(roles[role]) for role in TIME_ROLES if role in roles]:
        notice(f"The dates of {table.origin}, in {quoted(dates)}, are not used yet: every fact counts as timeless.")


def _node_rows(table: Table, roles: Roles, rows: Mask) -> Table:
    """APOC lists the nodes among the facts, in columns of their own."""
    header = ["" if index in roles.values() else name for index, name in enumerate(table.header or ())]
    return replace(table.take(np.flatnonzero(rows)), header=header)


def _sound_rows(table: Table, roles: Roles, columns: dict[str, Column], skip: bool) -> tuple[Mask, Mask]:
    """The rows that are facts, and those that have no part of one. Bad rows are refused, unless `skip`."""
    needed = [role for role in ROLES if role in roles]
    missing = {f"has no {role}": columns[role].equals("") for role in needed}
    ignored = empty = np.all(list(missing.values()), axis=0) & ~table.malformed
    if table.header:
        repeats = np.all([columns[role].equals(table.header[roles[role]]) for role in needed], axis=0)
        text = f"Skipped {counted(repeats.sum(), 'repeat')} of the header in {table.origin}."
        dropped("repeats of the header", repeats.sum(), text)
        ignored = ignored | repeats
    faults = table.faults | missing
    bad = np.any(list(faults.values()), axis=0) & ~ignored
    if bad.any():
        row = int(bad.argmax())
        fault = next(fault for fault, rows in faults.items() if rows[row])
        fields = [columns[role][row][:40] for role in needed]
        first = f"{table.unit} {table.lines[row]} {fault}" + f" ({quoted(fields)})" * any(fields)
        refuse_or_skip(table.origin, bad.sum(), first, skip, len(table))
    return ~(bad | ignored), empty


def _without_kgtk_texts(table: Table, columns: dict[str, Column], kept: Mask) -> tuple[Mask, Entries]:
    """KGTK lists texts among the facts. Its labels are display names, English ones first."""
    head, relation, tail = (columns[role] for role in ROLES)
    texts = kept & (relation.equals(*_KGTK_TEXTS) | tail.equals(*filter(_KGTK_STRING.fullmatch, tail.values)))
    labels = {}
    for row in np.flatnonzero(texts & relation.equals("label")).tolist():
        match = _KGTK_STRING.fullmatch(tail[row])
        if not match or match[2] == "en" or head[row] not in labels:
            labels[head[row]] = _kgtk_text(tail[row])
    text = f"{counted(texts.sum(), 'row')} of {table.origin} hold text and no fact. Its labels are display names."
    dropped("rows of text", texts.sum(), text)
    return kept & ~texts, [(key, label, "") for key, label in labels.items()]


def _kgtk_text(cell: str) -> str:
    match = _KGTK_STRING.fullmatch(cell)
    return match[1].replace("\\'", "'") if match else cell.strip('"')


def _described(table: Table, roles: Roles, columns: dict[str, Column], role: str, options: Options) -> Column:
    types = columns.get(f"{role}_type")
    space = headers.id_space(table.header[roles[role]]) if table.header and role in roles else ""
    if space:
        types = Column.constant(space, len(columns[role]))
    column = columns[role].described(columns.get(f"{role}_name"), types)
    return replace(column, has_id_space=bool(space), is_typed_by_user=f"{role}_type" in options.columns)
