"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from kgpath.data.readers import limits
from kgpath.data.readers.column import as_text
from kgpath.data.readers.content import reading
from kgpath.data.readers.table import Grid, Shape
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice


def read_workbook(origin: str, content: bytes, shape: Shape) -> Grid:
    """The one visible sheet that holds the table."""
    with reading(origin, "a workbook"), warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it would lose on saving.
        warnings.simplefilter("ignore")
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if not any(member.filename.startswith("xl/") for member in members):
            raise InputError(f"{origin} is an archive but not an xlsx workbook. Unpack it, or save it as xlsx.")
        # zipfile never unpacks more than a member's declared size.
        limits.WORKBOOK_BYTES.check(origin, sum(member.file_size for member in members))
        sheets = {name: Grid.of(origin, "row", rows) for name, rows in _sheets(origin, content)}
    filled = [name for name, grid in sheets.items() if grid.top]
    fitting = (
        [name for name in filled if sheets[name].header_row(shape) is not None]
        or [name for name in filled if sheets[name].extent.max() >= shape.fields]
        or filled
    )
    if len(fitting) > 1:
        raise InputError(f"Several sheets of {origin} could be the table: {quoted(fitting)}. Save one as its own file.")
    if len(filled) > 1:
        notice(f"Of the sheets of {origin}, only {fitting[0]!r} is read.")
    return sheets[fitting[0]] if fitting else Grid.of(origin, "row", [])


def _sheets(origin: str, content: bytes) -> Iterator[tuple[str, list[list[str]]]]:
    import openpyxl

    count = 0
    with closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                continue
            # Some programs record a wrong size, which would cut the sheet short.
            sheet.reset_dimensions()
            rows, width = [], 0
            for cells in sheet.iter_rows():
                count += max(len(cells), 1)
                limits.WORKBOOK_CELLS.check(origin, count)
                rows.append([_shown(cell) for cell in cells])
                while rows[-1] and not rows[-1][-1]:
                    rows[-1].pop()
                width = max(width, len(rows[-1]))
            # A sheet does not record empty cells, but an empty tail is still a field of its row.
            yield sheet.title, [row + [""] * (min(width, 3) - len(row)) for row in rows]


def _shown(cell: Any) -> str:
    if cell.data_type == "e":
        return ""
    text = as_text(cell.value)
    # An id such as 007 is often the number 7 with a format.
    if cell.data_type == "n" and text.isdigit() and re.fullmatch("0+", cell.number_format):
        return text.zfill(len(cell.number_format))
    # Excel spells control characters, such as a carriage return, as _x000D_.
    return re.sub("_x(00[01][0-9A-F])_", lambda code: chr(int(code[1], 16)), text)
