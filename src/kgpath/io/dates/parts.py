"""Dates whose year, month and day have a column each."""

import re

import numpy as np

from kgpath.io.dates.cells import bare, held_by
from kgpath.io.roles.words import word
from kgpath.io.tables.column import Column
from kgpath.io.tables.table import Table


def part_columns(table: Table, index: int) -> list[int]:
    """That column, and then those of its month and its day, if it is a year's: `end_year` has `end_month`."""
    name = word(table.heading(index))
    others = [word(heading) for heading in table.header or ()]
    month = name.replace("year", "month")
    day = name.replace("year", "day")
    if "year" not in name or month not in others:
        return [index]
    parts = [index, others.index(month)]
    if day in others and held_by(table.column(others.index(day))) == "numbers":  # it may be a weekday's name
        parts.append(others.index(day))
    return parts


def whole_dates(table: Table, parts: list[int], role: str) -> Column:
    """The `bare` dates of those `part_columns`."""
    columns = [bare(table.column(index), role) for index in parts]
    if len(columns) == 1:
        return columns[0]
    distinct, codes = np.unique(np.column_stack([column.codes for column in columns]), axis=0, return_inverse=True)
    cells = ([column.values[code] for column, code in zip(columns, row, strict=True)] for row in distinct.tolist())
    return Column.of(_joined(*row) for row in cells).take(codes)


def _joined(year: str, month: str, day: str = "") -> str:
    if not month or not re.fullmatch(r"\d{3,4}", year):
        return year
    if month.isdecimal():
        return f"{int(year):04}-{month}-{day or 0}"
    return f"{day} {month} {year}".strip()
