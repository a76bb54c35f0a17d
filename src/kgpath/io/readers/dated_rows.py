"""From a table's columns of dates to the text of its facts' dates."""

from dataclasses import replace

import numpy as np

from kgpath.io.dates.cells import has_times_of_day, held_by, readable
from kgpath.io.dates.forms import is_date_format
from kgpath.io.dates.parts import part_columns, whole_dates
from kgpath.io.dates.written import WrittenDates, hint_of, how_to_read
from kgpath.io.reading import Reading
from kgpath.io.remedies import RefusalError
from kgpath.io.roles.cells import is_annotated
from kgpath.io.roles.dates import refusal, role_for, unused_dates
from kgpath.io.roles.option import NO_COLUMN, TIME_ROLES, Roles, columns_option
from kgpath.io.tables.column import Column
from kgpath.io.tables.table import Table
from kgpath.numerics.arrays import Mask
from kgpath.support.arguments import argument
from kgpath.support.errors import quoted
from kgpath.support.messages import notice


def with_dated_overflow(table: Table) -> Table:
    """Without a header, the rows that have dates may be the few long ones. The table is then as wide as they are."""
    if table.widest <= table.width or not is_annotated(table):
        return table
    if not any(held_by(table.column(index)) in ("dates", "years") for index in range(table.width, table.widest)):
        return table
    return replace(table.without_overflow(), width=table.widest)


def date_parts(table: Table, roles: Roles, reading: Reading) -> dict[str, list[int]]:
    """By role, the columns that make a date. A user who says how to read its own column wants no other."""
    names = {role: table.name(roles[role]) for role in TIME_ROLES if role in roles}
    if how_to_read(names, reading.read_as):
        return {role: [roles[role]] for role in names}
    return {role: part_columns(table, roles[role]) for role in names}


def dated_rows(table: Table, roles: Roles, kept: Mask, reading: Reading) -> tuple[WrittenDates | None, Mask]:
    """The dates of the `kept` rows, if the table has any; and those rows, less any bad ones that may be skipped."""
    names = {role: table.name(roles[role]) for role in TIME_ROLES if role in roles}
    if not names:
        return None, kept
    how = how_to_read(names, reading.read_as)
    parts = date_parts(table, roles, reading)
    columns = {role: whole_dates(table, indexes, role) for role, indexes in parts.items()}
    for role, column in columns.items():
        is_bad = kept & ~column.equals(*readable(column.values, how if is_date_format(how) else ""))
        if is_bad.any():
            written = column if len(parts[role]) > 1 else table.column(roles[role])
            _refuse_or_skip(table, role, names[role], written, is_bad, reading)
            kept = kept & ~is_bad

    is_given = {role: kept & ~column.equals("") for role, column in columns.items()}
    has_both = is_given.pop("time", False) & np.any([np.zeros(len(table), bool), *is_given.values()], axis=0)
    if has_both.any():
        cause = f"In {table.origin}, {table.unit} {table.lines[has_both.argmax()]} has a time, and a start or an end."
        choices = {
            "To use the start and the end": {"time": NO_COLUMN},
            "To use the time": dict.fromkeys(is_given, NO_COLUMN),
        }
        raise refusal(cause, choices, reading.columns)

    said = " and ".join(
        f"the {role} from {quoted(map(table.name, parts[role]))}" if table.header else f"the {role} from column {name}"
        for role, name in names.items()
    )
    is_cut = any(has_times_of_day(table.column(roles[role])) for role in names)
    if is_cut or any(role not in (name, *reading.columns) for role, name in names.items()):
        notice(f"Facts of {table.origin} take {said}.{' Times of day are dropped.' if is_cut else ''}")
    return WrittenDates(table.origin, columns, how, hint_of(names)).take(kept), kept


def report_unused_dates(table: Table, roles: Roles, ignored: list[int], reading: Reading) -> None:
    """Say so if a table has ignored columns that seem to hold its dates, unless the user has declined them."""
    settled = (roles.keys() | reading.columns.keys()) & set(TIME_ROLES)
    unused = unused_dates(table, ignored, settled) if ignored else []
    if not unused:
        return
    columns = {role_for(table, index, settled): table.name(index) for index in reversed(unused)}
    if len(columns) > 1:
        columns.pop("time", None)
    option = columns_option({**reading.columns, **dict(sorted(columns.items(), reverse=True))})
    remedy = f"give {argument('columns', option['columns'])}"
    if reading.sql or reading.report.layout:
        remedy = f"select them as time, or as start and end, with {argument('sql')}"
    count = sum(int(np.sum(~table.column(index).equals(""))) for index in unused)
    names = quoted(map(table.name, unused))
    when = "ended" if settled == {"start"} else "held or happened"
    text = f"The dates in {names} of {table.origin} are ignored. If they say when a fact {when}, {remedy}."
    reading.report.drop("dates in ignored columns", count, text)


def _refuse_or_skip(table: Table, role: str, name: str, written: Column, is_bad: Mask, reading: Reading) -> None:
    row = int(is_bad.argmax())
    fault = f"{table.unit} {table.lines[row]} has {written[row][:40]!r} as its {role}, which is no date"
    try:
        reading.refuse_or_skip(table.origin, int(is_bad.sum()), fault)
    except RefusalError as error:
        declined = refusal("", {f"If {name!r} can be ignored": {role: NO_COLUMN}}, reading.columns)
        cause = f"{error.cause.removesuffix('.')} to a form such as 2009-06-30, 2009-06 or 2009, or empty it."
        raise RefusalError(cause, [*declined.remedies, *error.remedies]) from None
