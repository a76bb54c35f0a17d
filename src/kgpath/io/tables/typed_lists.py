"""Facts as people and language models type them: as tuples, or with arrows or keys.

Text is tidied so that every line keeps its number.
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from kgpath.io.tables.arrows import HAS_ARROW, without_arrows
from kgpath.io.tables.quotes import in_quotes
from kgpath.io.tables.table import LISTED_COLUMNS, TOP, Shape, Table
from kgpath.io.tables.text import SAMPLE_BYTES

_BULLET = "[-*]|\N{BULLET}".encode()
_TUPLE = rb"(?m)^ *(?:(?:\w+ )?\d+[.):]|%b)?[ *`]*\(((?:[^\(\)\n]|\([^\(\)\n]*\))+)\)[*`,;. ]*$" % _BULLET
_BRACKETS = ((rb"\(", rb"\)"), (rb"\[", rb"\]"), (rb"\{", rb"\}"), (b"<", b">"))
_TUPLES = [re.compile(_TUPLE.replace(rb"\(", left).replace(rb"\)", right)) for left, right in _BRACKETS]
"""A line such as `1. (a, r, b),`, as language models and Python write a fact."""

_EMPHASIS = r"(?m)(^|,) *(?:\*+|`|“)([^*`,\n]+?)(?:\*+|`|”) *(?=,|$)".encode()
_MARK = re.compile(rb"(?m)^ *(\d+[.)]|%b)(?: |\xc2\xa0)(?=[^\t\n]+$)" % _BULLET)
_ROW = re.compile(rb"[^\t]*\t|[^,]*,[^,]*,|[^;]*;[^;]*;|[^|>]*\|[^|]*\|")
_SHORT_ROW = re.compile(rb"[^\t,;|]*[\t,;|]")
_KEY = r"""(?i)^[*']*(?P<key>[^\W\d][\w ]{0,30}?)[*']*(?::\** |= ?)"""
"""As in `Subject: Ana`. A prefix such as `wd:` has no space after it."""


def without_list_marks(origin: str, text: bytes, fields: int) -> bytes:
    """A typed list without its numbers, bullets, brackets and arrows, and with Python's quotes as those of CSV."""
    single_line = re.fullmatch(rb"\s*\[?(\([^(),\n]*,[^()\n]*\), *\([^\n]*\))[\],.]?\s*", text)
    if single_line:
        text = re.sub(rb"\), *\(", b")\n(", single_line[1])
    for pattern in _TUPLES:
        if _fits_most_lines(pattern, text):
            return _without_brackets(pattern, text)
    # In a table, an arrow or a colon is part of a name, as in a chemical reaction. So is the number of `1. FC Köln`.
    is_table = _fits_most_lines(_ROW if fields > 2 else _SHORT_ROW, text)
    marks = [match[1] for match in map(_MARK.match, _top_lines(text)) if match]
    is_list = not is_table or _are_list_marks(marks)
    if is_list and _fits_most_lines(_MARK, text):
        text = _MARK.sub(b"", text)
    if not is_table and _fits_most_lines(HAS_ARROW, text):
        return without_arrows(origin, text)
    if not is_table and _fits_most_lines(re.compile(_KEY.encode()), text):
        return _one_record_a_line(text)
    return text


def with_keys_as_header(table: Table, shape: Shape) -> Table:
    """A table of cells such as `Subject: Ana` as one with the column `Subject`. Any other stays as it is."""
    if not len(table) or table.width > LISTED_COLUMNS:
        return table
    top = table.take(np.arange(min(len(table), TOP)))
    keys = [_usual_key(top.column(index).tolist()) for index in range(table.width)]
    if len(set(keys) - {""}) < 3 or not shape.is_header(keys, []):
        return table
    columns = []
    faults = dict(table.faults)
    for index, key in enumerate(keys):
        column = table.column(index)
        if key:
            has_key = column.mapped(_key_of).equals(key) | column.equals("")
            faults[f"does not have {key!r} in its usual place"] = ~has_key
            column = column.mapped(_value_of)
        columns.append(pa.chunked_array([column.tolist()], pa.large_string()))
    return replace(table, header=keys, cells=columns.__getitem__, faults=faults)


def _are_list_marks(marks: list[bytes]) -> bool:
    """Whether they are bullets, or numbers that never stand still and mostly rise."""
    numbers = [int(mark[:-1]) for mark in marks if mark[:-1].isdigit()]
    steps = [after - before for before, after in pairwise(numbers)]
    rises = sum(step > 0 for step in steps)
    return len(marks) > 1 and 0 not in steps and 2 * rises >= len(steps)


def _key_of(cell: str) -> str:
    match = re.match(_KEY, cell)
    return match["key"].lower() if match else ""


def _value_of(cell: str) -> str:
    """What follows the key, without Python's quotes."""
    return re.sub(r"^'(.*)'$", r"\1", re.sub(_KEY, "", cell))


def _usual_key(cells: list[str]) -> str:
    """The key that most of the cells start with, or ""."""
    [(key, count)] = Counter(map(_key_of, cells)).most_common(1)
    return key if 2 * count > len(cells) else ""


def _one_record_a_line(text: bytes) -> bytes:
    """Records that have a line for each key, as rows of tabs. A record ends where its first key comes again."""
    lines = text.split(b"\n")
    start = 0
    first_key = ""
    for number, line in enumerate(lines):
        key = _key_of(line.decode())
        if key and first_key not in ("", key):
            lines[start] += b"\t" + line
            lines[number] = b""
        else:
            start = number
            first_key = key
    return b"\n".join(lines)


def _top_lines(text: bytes) -> list[bytes]:
    return [line for line in text[:SAMPLE_BYTES].split(b"\n") if line.strip(b"[] ")][:TOP]


def _fits_most_lines(pattern: re.Pattern[bytes], text: bytes) -> bool:
    lines = _top_lines(text)
    return 2 * sum(bool(pattern.match(line)) for line in lines) > len(lines)


def _without_brackets(pattern: re.Pattern[bytes], text: bytes) -> bytes:
    def cells(line: bytes) -> bytes:
        """A sentence, or a tuple with more to it, is one cell whatever commas it has. A header stays."""
        match = pattern.match(line)
        if match:
            return match[1]
        if not line.strip(b"[] "):
            return b""
        return in_quotes(line) if re.search(rb"[(\[{<]|[.!?:] *$", line) else line

    text = b"\n".join(map(cells, text.split(b"\n")))
    text = re.sub(_EMPHASIS, lambda match: match[1] + in_quotes(match[2]), text)
    python_string = rb"(?m)(^|,) *'((?:[^'\\\n]|\\')*)' *(?=,|$)"
    return re.sub(python_string, lambda match: match[1] + in_quotes(match[2].replace(b"\\'", b"'")), text)
