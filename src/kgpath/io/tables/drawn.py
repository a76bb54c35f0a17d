"""Tables that are drawn with lines, as Markdown, psql, SQLite, DuckDB and Polars print them.

Text is tidied so that every line keeps its number.
"""

import re

from kgpath.io.tables.text import SAMPLE_BYTES
from kgpath.support.errors import InputError

_RULE = rb"(?=[^\n]*[-=])(?=[^\n]*[|+])[-=:|+ ]+"
"""The line under the header of a table from Markdown, psql or MySQL."""

_BOX_TOP = re.compile("(?m)^ *(┌|╭|┏|╔|╒)(─|━|═)".encode())
_BOX_RULE = r"(?m)^ *[┌╭┏╔╒├╞┡╠└╰┗╚╘][─-╿]+ *$"
_BOX_SIDE = "[│┆┃║]"
_UNDER_BOX_HEADER = r"(?m)(^ *[┌╭┏╔╒].*\n.*\n)((?: *[│┃║].*\n)+)(?= *[├╞┡╠].*\n *[│┃║](?! *\d+ rows))"
"""The rows between a header and its rule, in which DuckDB and Polars give the columns' types."""

_BOX_COUNT = r"(?m)^[│ ]*\d+ rows?( +\d+ columns?)?[│ ]*$"
_LEFT_OUT = rf"\d shown\)|… *{_BOX_SIDE}"


def is_drawn(text: bytes) -> bool:
    """Whether a row of cells has a rule under it."""
    return bool(re.search(rb"(?m)^[^|\n]*\|.*\n%b\n" % _RULE, text[:SAMPLE_BYTES]))


def without_rules(origin: str, text: bytes) -> tuple[bytes, int]:
    """A drawn table without its rules, emphasis and psql's count of rows; and the line of its header, or 0."""
    headings = list(re.finditer(rb"(?m)^([^|\n]*\|.*)\n(%b)$" % _RULE, text))
    if not headings:
        return text, 0
    # A rule that starts with a corner may also be a border, or stand between rows.
    if len({heading[1] for heading in headings if not heading[2].startswith(b"+")}) > 1:
        raise InputError(f"{origin} holds several tables with different headers. Keep only that of the facts.")
    header_line = text.count(b"\n", 0, headings[0].start()) + 1
    text = re.sub(rb"(?m)(^|\|) *(\*\*?|`)([^|\n]+)\2 *(?=\||$)", rb"\1\3", text)
    return re.sub(rb"(?m)^(%b|\(\d+ rows?\))$" % _RULE, b"", text), header_line


def with_plain_lines(origin: str, text: bytes) -> bytes:
    """A table in Unicode's box lines as MySQL would draw it. Any other text stays as it is."""
    if not _BOX_TOP.search(text[:SAMPLE_BYTES]):
        return text
    table = text.decode()
    if re.search(_LEFT_OUT, table):
        raise InputError(f"{origin} is a printed table that leaves out rows or parts of names. Export it as CSV.")
    table = re.sub(_UNDER_BOX_HEADER, lambda rows: rows[1] + "+-+\n" * rows[2].count("\n"), table)
    table = re.sub(_BOX_COUNT, "", table)
    table = re.sub(_BOX_RULE, "+-+", table)
    return re.sub(_BOX_SIDE, "|", table).encode()
