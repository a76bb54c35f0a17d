"""Quotes that belong to a name.

CSV readers take `"Weird Al" Yankovic` for `Weird Al Yankovic`, and let two stray quotes swallow the rows between.
"""

import re

import numpy as np
import pyarrow.compute as pc

from kgpath.io.tables.text import as_array


def in_quotes(cell: bytes) -> bytes:
    return b'"%b"' % cell.replace(b'"', b'""')


def with_standard_quotes(text: bytes, separator: str, width: int, top: list[list[str]]) -> tuple[bytes, list[int]]:
    """The text with each quote that is part of a name escaped, and the lines that open a quote and never close it.

    Args:
        width: The number of fields in a usual row.
        top: The first rows, as Python's CSV reader takes them.
    """
    if b'"' not in text or _is_standard(text, separator):
        return text, []
    mark = re.escape(separator).encode()
    field_start = rb"(?<![^%b\n])" % mark
    quoted_field = rb' *"(?:[^"]++|"")*+" *?(?=%b|\n|\Z)' % mark
    opened_field = rb' *"[^%b\n]*' % mark
    known_cells = {(index, cell.encode()) for row in top for index, cell in enumerate(row) if cell}
    quotes_all = re.match(quoted_field + mark + quoted_field, text)  # a program that does so leaves no quote stray
    unclosed = []

    def is_stray(match: re.Match[bytes]) -> bool:
        """Whether the lines that a pair of quotes spans are mostly rows of this table as they stand."""
        if quotes_all or not re.search(b"[\n\t]", match[0]):
            return False
        begin = text.rfind(b"\n", 0, match.start()) + 1
        end = text.find(b"\n", match.end())
        rows = [line.split(separator.encode()) for line in text[begin : end if end > 0 else None].split(b"\n") if line]
        even_rows = [row for row in rows if len(row) == width]
        if 2 * len(even_rows) <= len(rows):
            return False
        is_familiar = any(len(row) == width and not known_cells.isdisjoint(enumerate(row)) for row in rows[1:])
        return is_familiar or (separator == "\t" and even_rows == rows)

    def standard(match: re.Match[bytes]) -> bytes:
        is_closed = bool(match[1])
        if is_closed and not is_stray(match):
            return match[1].strip(b" ")
        if not is_closed and match[0].count(b'"') == 1 and separator != "\t":
            unclosed.append(match.start())
        return re.sub(field_start + opened_field, lambda cell: in_quotes(cell[0]), match[0])

    escaped = re.sub(field_start + b"(?:(%b)|%b)" % (quoted_field, opened_field), standard, text)
    line_ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    return escaped, (np.searchsorted(line_ends, unclosed) + 1).tolist()


def _is_standard(text: bytes, separator: str) -> bool:
    """Whether every quote surely is one of CSV. Arrow's patterns check a large file far faster than Python's."""
    code = rf"\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"\t\n]|"")*"|[^"\n{code}]*)'
    return pc.match_substring_regex(as_array(text), rf"^(?:{cell}[\n{code}])*{cell}$")[0].as_py()
