"""The text and the numbers that tables give for entities: `--text`, `--numbers`, and a nodes file's other columns."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import pandas as pd

from kgpath.data.readers.headers import data_columns, word
from kgpath.data.readers.quantities import read_quantities
from kgpath.data.readers.table import Shape, Table
from kgpath.data.readers.tables import read_table
from kgpath.data.source import Property
from kgpath.support.errors import InputError

ID_NAMES = "id nodeid entityid identifier key curie iri uri entity node nodeindex index"
LABEL_NAMES = "name displayname nodename entityname label title"
TEXT_NAMES = ("text", "description", "definition", "desc", "def", "comment", "abstract", "summary", "gloss", "bio")

_ATTRIBUTE_NAMES = ("attribute", "property", "predicate", "relation", "variable", "field", "key", "name")
_NO_QUANTITY = re.compile(r"(?i).*(?<![a-z])(id|index|code|zip|postcode|phone|isbn|unnamed.*)|.*(?-i:[a-z]I[dD])")
_SAMPLE = 200


def read_text(source: str | Path | pd.DataFrame) -> list[Property]:
    """A table of entity and text. Under a header, a name and a description may have a column each."""
    table = _table(source, "text", _is_text_header)
    words, columns = [word(name) for name in table.header or ()], data_columns(table, 2)
    key = _id_column(words, columns)
    named = [at for at in columns if at != key and words and words[at] in LABEL_NAMES.split()][:1]
    texts = [at for at in columns if at != key and words and words[at] in TEXT_NAMES]
    parts = [table.column(at).tolist() for at in named + texts or [at for at in columns if at != key]]
    joined = [": ".join(dict.fromkeys(filter(None, row))) for row in zip(*parts, strict=True)]
    return [Property(table.origin, "text", "text", table.column(key).tolist(), joined)]


def read_numbers(source: str | Path | pd.DataFrame) -> list[Property]:
    """A table of entity, attribute and value; or one with a header and a column for each attribute."""
    table = _table(source, "numbers", _is_numbers_header)
    words, columns = [word(name) for name in table.header or ()], data_columns(table, 3)
    keys = table.column(key := _id_column(words, columns)).tolist()
    others = [at for at in columns if at != key]
    if (
        words
        and "value" in words
        and (named := next((words.index(w) for w in _ATTRIBUTE_NAMES if w in words), key)) != key
    ):
        return _by_attribute(table, keys, named, words.index("value"))
    if len(others) == 2 and (not words or _lists_attributes(table, *others)):
        return _by_attribute(table, keys, others[0], others[1])
    if not words:
        raise InputError(
            f"Cannot tell the attributes among the columns of {table.origin}: {table.listing()}. "
            "Give it a header, or rows of entity, attribute and value."
        )
    return [one for one in node_properties(table, keys, [key]) if one.kind == "number"]


def node_properties(table: Table, keys: Sequence[str], taken: Collection[int]) -> list[Property]:
    """The columns of a nodes table that hold descriptions, or mostly numbers or dates."""
    found = []
    for at, name in enumerate(table.header or ()):
        name = re.sub(r"(?<=.):\w+(\(\w+\))?$", "", name)  # Neo4j's and Gremlin's types
        if at in taken or not name or _NO_QUANTITY.fullmatch(name):
            continue
        column = table.column(at)
        if word(name) in TEXT_NAMES:
            found.append(Property(table.origin, "description", name, keys, column.tolist()))
        elif is_quantity(name, column.values):
            found.append(_numbers(table, name, keys, column.tolist(), table.lines.tolist()))
    return found


def is_quantity(name: str, texts: Sequence[str]) -> bool:
    """Whether most of some texts are numbers or dates."""
    sample = sorted(set(texts))[:: 1 + len(set(texts)) // _SAMPLE]
    values = read_quantities(name, sample).values
    return sum(value == value for value in values.values()) > len(sample) - len(values)


def local_name(iri: str) -> str:
    """The last part of an IRI."""
    return re.split("[#/]", iri.strip("<>").rstrip("#/"))[-1]


def _table(source: str | Path | pd.DataFrame, what: str, is_header: Callable[[list[str]], bool]) -> Table:
    if not isinstance(source, str | Path | pd.DataFrame):
        raise InputError(f"The {what} must be a file or a DataFrame.")

    def is_first_header(row: list[str], top: list[list[str]]) -> bool:
        """Further down, a row of words is a text, or a value that cannot be read."""
        full = [one for one in top if sum(map(bool, one)) > 1]
        first = next((one for one in full[:2] if _has_id(one) and is_header(one)), full[0] if full else row)
        return row == first and 3 * len(full) >= len(top) and is_header(row)

    table = read_table(source, Shape(is_first_header, fields=2, spaced=False))
    if not len(table) or table.width < 2:
        form = "entity and text" if what == "text" else "entity, attribute and value"
        raise InputError(f"{table.origin} holds no {what}. Give it rows of {form}, separated by tabs or commas.")
    table.refuse_faults()
    return table


def _has_id(row: list[str]) -> bool:
    return not {"id", "entity", "node"}.isdisjoint(map(word, row))


def _is_text_header(row: list[str]) -> bool:
    """A first cell such as "title" may be an entity, unless another is the word for an id."""
    words = [word(cell) for cell in row]
    return not {*TEXT_NAMES, *LABEL_NAMES.split()}.isdisjoint(words if _has_id(row) else words[1:])


def _is_numbers_header(row: list[str]) -> bool:
    """The names of columns hold no number."""
    cells = list(filter(None, row))
    return len(cells) > 1 and not read_quantities("", cells[1:]).values and not any(map(str.isdecimal, cells[-1][:1]))


def _id_column(words: list[str], columns: list[int]) -> int:
    return next((words.index(name) for name in ID_NAMES.split()[:-2] if name in words and name != "key"), columns[0])


def _lists_attributes(table: Table, names: int, values: int) -> bool:
    """Whether a column of words names what the next holds, rather than being a display name or a type."""
    header, column = table.header or [], table.column(names)
    is_known = word(header[names]) in (*LABEL_NAMES.split(), *TEXT_NAMES, "type", "category")
    repeats = len(table.column(0).values) < len(table)
    return (
        not is_known and repeats and not is_quantity("", column.values) and is_quantity("", table.column(values).values)
    )


def _by_attribute(table: Table, keys: Sequence[str], names: int, values: int) -> list[Property]:
    """Names that differ only in case or punctuation are one attribute, as they are in a header."""
    rows, spelling = defaultdict(list), dict[str, str]()
    for name, *row in zip(
        table.column(names).tolist(), keys, table.column(values).tolist(), table.lines.tolist(), strict=True
    ):
        name = local_name(name) if "://" in name else name or "value"
        rows[spelling.setdefault(word(name), name)].append(row)
    return [_numbers(table, name, *zip(*own, strict=True)) for name, own in rows.items()]


def _numbers(table: Table, name: str, keys: Sequence[str], texts: Sequence[str], lines: Sequence[int]) -> Property:
    return Property(table.origin, "number", name, keys, texts, lines, table.unit, table.separator)
