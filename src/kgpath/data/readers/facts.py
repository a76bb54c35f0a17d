"""From a table to its facts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from kgpath.data.readers import headers
from kgpath.data.readers.column import Column
from kgpath.data.readers.encoding import Facts
from kgpath.data.readers.formats import read_table
from kgpath.data.readers.headers import ROLES, Roles
from kgpath.data.readers.table import Shape, Table, counted, refuse_or_skip
from kgpath.support.arguments import argument
from kgpath.support.arrays import Mask
from kgpath.support.errors import InputError, quoted
from kgpath.support.export import FORMULA_STARTS
from kgpath.support.messages import notice

_EXTRAS = ("weight", "score", "confidence", "probability", "count", "date", "time", "timestamp")
# Columns that can mark a row as false, with the values that mean false and those that mean true.
_VERDICTS = {
    "label": (("0", "-1", "false"), ("1", "+1", "true")),
    "negated": (("1", "true"), ("", "0", "false")),
}


@dataclass(frozen=True)
class Options:
    """The parts of `--columns`, and `--skip-bad-rows`."""

    columns: Sequence[str] | None = None
    skip_bad_rows: bool = False


def read_facts(source: Path | pd.DataFrame, options: Options) -> Facts:
    """The facts of one table, which may be none."""
    parts = list(options.columns or ())

    def is_header(row: list[str], top: list[list[str]]) -> bool:
        return headers.holds_names(row, parts) or headers.names_facts(row, top)

    table = read_table(source, Shape(is_header, fields=3))
    if not len(table):
        return Facts.of([])
    roles = _given_roles(table, parts) if parts else _roles(table)
    columns = {role: table.column(index) for role, index in roles.items()}
    kept = _sound_rows(table, roles, columns, options.skip_bad_rows)
    if not kept.all():
        columns = {role: column.take(kept) for role, column in columns.items()}
    if tidied := sum(columns[role].tidied for role in ROLES):
        notice(f"Trimmed spaces or normalised Unicode in {counted(tidied, 'name')} of {table.origin}.")
    head, tail = (_end(table, roles, columns, role) for role in ("head", "tail"))
    facts = Facts(head, columns["relation"], tail)
    if not parts and "head" not in (headers.recognise(table.header or []) or {}):
        _check_order(table, roles, facts)
    if table.header is None and kept[0]:
        _check_first_row(table, facts)
    _check_guards(table, facts)
    if (false := _false_rows(table, roles)) is None:
        return facts
    return replace(facts.take(~false[kept]), refuted=facts.take(false[kept]))


def _given_roles(table: Table, parts: list[str]) -> Roles:
    roles = dict(zip(ROLES, headers.chosen(table, parts), strict=True))
    # Choosing the relation's column must not lose the types that tell the ids apart.
    known = headers.recognise(table.header or []) or {}
    same = [end for end in ("head", "tail") if known.get(end) == roles[end]]
    return {role: i for role, i in known.items() if role[:4] in same and i not in roles.values()} | roles


def _roles(table: Table) -> Roles:
    roles = headers.recognise(table.header or [])
    if roles is not None and not roles.keys() >= set(ROLES):
        roles = _in_order(table, roles)
    if roles is None:
        if table.width < 3 or len(headers.data_columns(table, 2)) < 3:
            raise InputError(
                f"{table.origin} has fewer than three filled columns: {table.listing()}. A fact needs a "
                "head, a relation and a tail, separated by tabs, commas, semicolons, bars or spaces."
            )
        raise InputError(
            f"Cannot tell the head, relation and tail among the columns of {table.origin}: "
            f"{table.listing()}. Give them by name or by position with {argument('columns', 'HEAD,RELATION,TAIL')}, "
            f"such as {argument('columns', '1,2,3')}."
        )
    used = [roles[role] for role in ROLES]
    if table.header and [headers.word(name) for name in table.header] != list(ROLES):
        others = [name for i, name in enumerate(table.header) if name and i not in roles.values()]
        ignored = f" Ignored: {quoted(others[:10])}{', ...' * (len(others) > 10)}." if others else ""
        names = quoted(table.header[i] for i in used)
        notice(f"Head, relation and tail of {table.origin} are the columns {names}.{ignored}")
    elif used != [0, 1, 2]:
        notice(f"Head, relation and tail of {table.origin} are columns {', '.join(str(i + 1) for i in used)}.")
    return roles


def _in_order(table: Table, named: Roles) -> Roles | None:
    """Three columns are head, relation and tail, unless the header says that one is something else."""
    columns = headers.data_columns(table, 3)
    names = {headers.word(table.header[i]) for i in columns} if table.header else set()
    if len(columns) != 3 or names.intersection(_EXTRAS):
        return None
    roles = dict(zip(ROLES, columns, strict=True))
    return roles if named.items() <= roles.items() else None


def _sound_rows(table: Table, roles: Roles, columns: dict[str, Column], skip: bool) -> Mask:
    """The rows that are facts. Bad rows are refused, unless `skip`."""
    missing = {f"has no {role}": columns[role].equals("") for role in ROLES}
    ignored = np.all(list(missing.values()), axis=0) & ~table.malformed
    if table.header:
        repeats = np.all([columns[role].equals(table.header[roles[role]]) for role in ROLES], axis=0)
        if repeats.any():
            notice(f"Skipped {counted(repeats.sum(), 'repeat')} of the header in {table.origin}.")
        ignored |= repeats
    faults = table.faults | missing
    bad = np.any(list(faults.values()), axis=0) & ~ignored
    if bad.any():
        row = int(bad.argmax())
        fault = next(fault for fault, rows in faults.items() if rows[row])
        fields = [columns[role][row][:40] for role in ROLES]
        first = f"{table.unit} {table.lines[row]} {fault}" + f" ({quoted(fields)})" * any(fields)
        refuse_or_skip(table.origin, bad.sum(), first, skip)
    return ~(bad | ignored)


def _false_rows(table: Table, roles: Roles) -> Mask | None:
    """The rows that a column such as `label` marks as false, if there is such a column."""
    marked = []
    for index, name in enumerate(table.header or ()):
        if headers.word(name) in _VERDICTS and index not in roles.values():
            false, true = _VERDICTS[headers.word(name)]
            column = table.column(index)
            if all(value.lower() in false + true for value in column.values):
                rows = column.equals(*(value for value in column.values if value.lower() in false))
                marked.append(rows)
                if rows.any():
                    notice(
                        f"Took {counted(rows.sum(), 'row')} of {table.origin} that {name!r} marks false as negatives."
                    )
    return np.any(marked, axis=0) if marked else None


def _end(table: Table, roles: Roles, columns: dict[str, Column], role: str) -> Column:
    types = columns.get(f"{role}_type")
    if table.header and (space := headers.id_space(table.header[roles[role]])):
        types = Column([space], np.zeros(len(columns[role]), dtype=np.int64))
    return columns[role].described(columns.get(f"{role}_label"), types)


def _check_order(table: Table, roles: Roles, facts: Facts) -> None:
    """Refuse unnamed columns whose middle one is plainly entities: head, tail, relation is common too."""
    middle = facts.relation.values
    head, relation, tail = (roles[role] + 1 for role in ROLES)
    for few, other, order in (
        (facts.tail, facts.head, f"{head},{tail},{relation}"),
        (facts.head, facts.tail, f"{relation},{head},{tail}"),
    ):
        if len(middle) >= 10 and len(middle) > 2 * len(few.values):
            shared = len(set(middle).intersection(other.values))
            if 2 * shared >= len(middle) or min(len(middle), len(other.values)) > 10 * len(few.values):
                raise InputError(
                    f"Column {relation} of {table.origin} looks like entities, not relations: "
                    f"{table.listing()}. Give the order with {argument('columns', order)}, or confirm it with "
                    f"{argument('columns', f'{head},{relation},{tail}')}."
                )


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
