"""From a table to its facts, its false facts, and what it says of their entities."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kgpath.data.readers import headers
from kgpath.data.readers.column import Column
from kgpath.data.readers.encoding import Entries, Facts
from kgpath.data.readers.headers import ROLES, Roles
from kgpath.data.readers.nodes import node_entries, properties_of_nodes
from kgpath.data.readers.roles import is_annotated, roles_of
from kgpath.data.readers.table import Shape, Table, counted, refuse_or_skip
from kgpath.data.readers.verdicts import false_rows
from kgpath.support.arguments import argument
from kgpath.support.arrays import Mask
from kgpath.support.errors import quoted
from kgpath.support.formulas import FORMULA_STARTS
from kgpath.support.messages import notice
from kgpath.support.threads import side_by_side

ONE_RELATION = "linksTo"
"""The relation of an edge list that names none."""

_LARGE = 100_000
_KGTK, _KGTK_TEXTS = {"node1", "label", "node2"}, ("label", "alias", "description")
_KGTK_STRING = re.compile(r"'(.*)'@([a-z]{2,3})(-\w+)?", re.DOTALL)


@dataclass(frozen=True)
class Options:
    """The parts of `--columns`, and `--skip-bad-rows`."""

    columns: Sequence[str] | None = None
    skip_bad_rows: bool = False


def facts_shape(options: Options) -> Shape:
    parts = list(options.columns or ())
    return Shape(lambda row, top: headers.holds_names(row, parts) or headers.names_facts(row, top), len(parts) or 3)


def read_facts(table: Table, options: Options) -> Facts:
    """The facts of one table, which may be none."""
    if not len(table):
        return Facts.of([])
    if table.width == 3 and len(table) > _LARGE:
        side_by_side(*(partial(table.column, index) for index in (0, 2, 1)))  # Arrow lets go of Python's lock
    roles = roles_of(table, options.columns)
    false = false_rows(table, roles)
    if false is None and max(roles.values()) == 2 and is_annotated(table):
        notice(f"The first three fields of {table.origin} are the fact. The scores or dates after them are ignored.")
        table = table.without_overflow()
    columns = {role: table.column(index) for role, index in roles.items()}
    kept, empty = _sound_rows(table, roles, columns, options.skip_bad_rows)
    columns.setdefault("relation", Column([ONE_RELATION], np.zeros(len(table), np.int64)))
    nodes = node_entries(table, empty, roles.values()) if table.header and empty.any() else []
    properties = properties_of_nodes(table, empty, roles.values()) if nodes else []
    if {headers.word(name) for name in table.header or ()} >= _KGTK:
        kept, nodes = _without_kgtk_texts(table, columns, kept)
        for role in columns.keys() & {f"{role}_label" for role in ROLES}:
            columns[role] = Column.of(map(_kgtk_text, columns[role].values)).take(columns[role].codes)
    if not kept.all():
        columns = {role: column.take(kept) for role, column in columns.items()}
    if all(len(name) > 2 and name[0] == name[-1] == '"' for role in ROLES for name in columns[role].values):
        # Neo4j's browser quotes its strings, and then quotes them again for CSV.
        columns |= {
            role: Column.of(name[1:-1] for name in columns[role].values).take(columns[role].codes) for role in ROLES
        }
    if tidied := sum(columns[role].tidied for role in ROLES):
        notice(f"Trimmed spaces or normalised Unicode in {counted(tidied, 'name')} of {table.origin}.")
    facts = Facts(*(_described(table, roles, columns, role) for role in ROLES))
    if table.header is None and kept[0]:
        _check_first_row(table, facts)
    _check_guards(table, facts)
    if false is not None:
        facts = replace(facts.take(~false[kept]), refuted=facts.take(false[kept]))
    header = table.header or ()
    first = dict(zip(header, table.first, strict=False))
    return replace(facts, nodes=nodes, properties=properties, header=header, first=first)


def _sound_rows(table: Table, roles: Roles, columns: dict[str, Column], skip: bool) -> tuple[Mask, Mask]:
    """The rows that are facts, and those that have no part of one. Bad rows are refused, unless `skip`."""
    needed = [role for role in ROLES if role in roles]
    missing = {f"has no {role}": columns[role].equals("") for role in needed}
    ignored = empty = np.all(list(missing.values()), axis=0) & ~table.malformed
    if table.header:
        repeats = np.all([columns[role].equals(table.header[roles[role]]) for role in needed], axis=0)
        if repeats.any():
            notice(f"Skipped {counted(repeats.sum(), 'repeat')} of the header in {table.origin}.")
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
    if texts.any():
        notice(f"{counted(texts.sum(), 'row')} of {table.origin} hold text and no fact. Its labels are display names.")
    return kept & ~texts, [(key, label, "") for key, label in labels.items()]


def _kgtk_text(cell: str) -> str:
    match = _KGTK_STRING.fullmatch(cell)
    return match[1].replace("\\'", "'") if match else cell.strip('"')


def _described(table: Table, roles: Roles, columns: dict[str, Column], role: str) -> Column:
    types = columns.get(f"{role}_type")
    if space := table.header and role in roles and headers.id_space(table.header[roles[role]]):
        types = Column([space], np.zeros(len(columns[role]), dtype=np.int64))
    return replace(columns[role].described(columns.get(f"{role}_label"), types), has_id_space=bool(space))


def _check_guards(table: Table, facts: Facts) -> None:
    """Point out the apostrophes of an exported table, which would make new entities."""
    guards = tuple(f"'{start}" for start in FORMULA_STARTS)
    if guarded := next((name for column in facts.columns for name in column.values if name.startswith(guards)), None):
        notice(
            f"The apostrophe of {guarded[:40]!r} in {table.origin} is read as part of the name. If an export for "
            "spreadsheets put it there, export as .jsonl or .parquet instead."
        )


def _check_first_row(table: Table, facts: Facts) -> None:
    """Point out a first row that may be a header in words that kgpath does not know."""
    if len(facts) < 5 or facts.relation.equals(facts.relation[0]).sum() > 1:
        return
    ends = facts.head[0], facts.tail[0]
    wordy = all(headers.word(name).isalpha() for name in ends)
    if wordy and facts.head.equals(*ends).sum() + facts.tail.equals(*ends).sum() == 2:
        names = ",".join(column[0][:40] for column in facts.columns)
        notice(
            f"The first {table.unit} of {table.origin} is read as a fact, but none of its names occurs "
            f"again. If it is a header, say so with {argument('columns', names)}."
        )
