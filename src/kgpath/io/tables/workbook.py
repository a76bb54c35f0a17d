"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from kgpath.io import limits
from kgpath.io.tables.column import as_text
from kgpath.io.tables.content import parsing
from kgpath.io.tables.grid import Grid
from kgpath.support.errors import InputError


def read_sheets(origin: str, content: bytes) -> dict[str, Grid]:
    """The visible sheets that are not empty, by name."""
    with parsing(origin, "a workbook"), warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it would lose on saving.
        warnings.simplefilter("ignore")
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if not any(member.filename.startswith("xl/") for member in members):
            raise InputError(f"{origin} is an archive but not an xlsx workbook. Unpack it, or save it as xlsx.")
        # zipfile never unpacks more than a member's declared size.
        limits.WORKBOOK_BYTES.check(origin, sum(member.file_size for member in members))
        sheets = {name: Grid.of(origin, "row", rows) for name, rows in _sheets(origin, content)}
    return {name: grid for name, grid in sheets.items() if grid.top}


def _sheets(origin: str, content: bytes) -> Iterator[tuple[str, list[list[str]]]]:
    import openpyxl

    count = 0
    with closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                continue
            # Some programs record a wrong size, which would cut the sheet short.
            sheet.reset_dimensions()
            rows = []
            for cells in sheet.iter_rows():
                count += max(len(cells), 1)
                limits.WORKBOOK_CELLS.check(origin, count)
                rows.append([_shown(cell) for cell in cells])
                while rows[-1] and not rows[-1][-1]:
                    rows[-1].pop()
            width = max(map(len, rows), default=0)
            # In this mode, which saves memory, openpyxl does not list the merged cells.
            with sheet._get_source() as source:
                for span in re.findall(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', source.read()):
                    count += _fill_down(rows, span.decode())
                    limits.WORKBOOK_CELLS.check(origin, count)
            # A sheet does not record empty cells, but an empty tail is still a field of its row.
            yield sheet.title, [row + [""] * (min(width, 3) - len(row)) for row in rows]


def _fill_down(rows: list[list[str]], span: str) -> int:
    """Give a merged cell's value to each row that it covers, and count the cells of those rows."""
    from openpyxl.utils import range_boundaries

    column, first, _, last = range_boundaries(span)
    covered = rows[first - 1 : last]
    if covered and len(covered[0]) >= column:
        for row in covered[1:]:
            row += [""] * (column - len(row))
            row[column - 1] = covered[0][column - 1]
    return len(covered) * column


def _shown(cell: Any) -> str:
    if cell.data_type == "e":
        return ""
    text = as_text(cell.value)
    # An id such as 007 is often the number 7 with a format.
    if cell.data_type == "n" and text.isdigit() and re.fullmatch("0+", cell.number_format):
        return text.zfill(len(cell.number_format))
    # Excel spells control characters, such as a carriage return, as _x000D_.
    return re.sub("_x(00[01][0-9A-F]|005F|FFF[EF])_", lambda code: chr(int(code[1], 16)), text)
