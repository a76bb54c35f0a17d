"""The text and the numbers that tables give for entities: `--text`, `--numbers`, and a nodes file's other columns."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Sequence
from pathlib import Path

import pandas as pd

from kgpath.io.dialect import dialect
from kgpath.io.readers.headers import data_columns, word
from kgpath.io.readers.quantities import read_quantities
from kgpath.io.readers.table import Shape, Table
from kgpath.io.readers.tables import read_table
from kgpath.io.source import Property
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice

ID_NAMES = "id nodeid entityid identifier key curie iri uri entity node nodeindex index"
LABEL_NAMES = "name displayname nodename entityname label title"
TEXT_NAMES = (
    *("text", "description", "definition", "desc", "def", "comment", "abstract", "summary", "gloss", "bio"),
    *("blurb", "overview", "synopsis", "plot", "about"),
)

_ATTRIBUTE_NAMES = ("attribute", "property", "predicate", "relation", "variable", "field")
_CODE = re.compile(r"(?i)(.*[^a-z])?(id|pmid|zip|phone|unnamed.*)|.*(code|isbn\d*|(?-i:[a-z]I[dD]))|(node.?)?index")
_SAMPLE = 200


def read_text(source: str | Path | pd.DataFrame, entities: Container[str]) -> list[Property]:
    """A table of entity and text. Under a header, a name and a description may have a column each."""
    table = _table(source, "text", _is_text_header)
    words, columns = [word(name) for name in table.header or [""] * table.width], data_columns(table, 2)
    key = _id_column(table, columns, entities)
    others = [at for at in columns if at != key]
    named = [at for at in others if words[at] in LABEL_NAMES.split()][:1]
    texts = [at for at in others if words[at] in TEXT_NAMES]
    texts = texts or [at for at in others if at not in named and not is_code(words[at])]
    parts = [table.column(at).tolist() for at in named + texts or others]
    joined = [": ".join(dict.fromkeys(filter(None, row))) for row in zip(*parts, strict=True)]
    return [Property(table.origin, "text", "text", table.column(key).tolist(), joined)]


def read_numbers(source: str | Path | pd.DataFrame, entities: Container[str]) -> list[Property]:
    """A table of entity, attribute and value; or one with a header and a column for each attribute."""
    table = _table(source, "numbers", _is_numbers_header)
    words, columns = [word(name) for name in table.header or ()], data_columns(table, 3)
    keys = table.column(key := _id_column(table, columns, entities)).tolist()
    others = [at for at in columns if at != key]
    if "value" in words and (named := [at for at in others if words[at] in _ATTRIBUTE_NAMES]):
        return _by_attribute(table, keys, named[0], words.index("value"))
    if len(others) == 2 and _lists_attributes(table, key, *others):
        return _by_attribute(table, keys, others[0], others[1])
    if not table.header:
        raise InputError(
            f"Cannot tell the attributes among the columns of {table.origin}: {table.listing()}. "
            "Give it a header, or rows of entity, attribute and value."
        )
    found = [column for column in node_properties(table, keys, [key]) if column.kind == "number"]
    if not found:
        raise InputError(
            f"No column of {table.origin} holds numbers or dates: its first row is {quoted(table.row(0)[:10])}. "
            "Write numbers as 1234.5, in one unit that is not written, and dates as 2001-07-14."
        )
    used = {word(column.name) for column in found}
    if unused := [table.header[at] for at in others if words[at] not in used]:
        notice(f"These columns of {table.origin} are codes, or hold no plain numbers or dates: {quoted(unused[:10])}.")
    return found


def node_properties(table: Table, keys: Sequence[str], taken: Collection[int]) -> list[Property]:
    """The columns of a nodes table that hold descriptions, or mostly numbers or dates."""
    found = []
    for at, name in enumerate(table.header or ()):
        name = re.sub(r"(?<=.):\w+(\(\w+\))?$", "", name)  # Neo4j's and Gremlin's types
        if at in taken or not name or is_code(name):
            continue
        column = table.column(at)
        if word(name) in TEXT_NAMES:
            found.append(Property(table.origin, "description", name, keys, column.tolist()))
        elif is_quantity(name, column.values) or rules_for(name, wildcard=False):
            found.append(_numbers(table, name, keys, column.tolist(), table.lines.tolist()))
    return found


def rules_for(name: str, wildcard: bool = True) -> list[str]:
    """What `read_as` says of an attribute, the most specific last. `*` stands for every attribute."""
    rules = [rule.partition("=") for rule in dialect().read_as]
    general = [how for attribute, _, how in rules if attribute == "*" and wildcard]
    return general + [how for attribute, _, how in rules if attribute != "*" and word(attribute) == word(name)]


def is_code(name: str) -> bool:
    """Whether numbers of that name identify, and do not measure."""
    return bool(_CODE.fullmatch(name))


def is_quantity(name: str, texts: Sequence[str]) -> bool:
    """Whether most of some texts are numbers or dates."""
    sample = sorted(set(texts))[:: 1 + len(set(texts)) // _SAMPLE]
    quantities = read_quantities(name, sample)
    if quantities.doubt:
        return True
    values = quantities.values
    return sum(value == value for value in values.values()) > len(sample) - len(values)


def local_name(iri: str) -> str:
    """The last part of an IRI."""
    return re.split("[#/]", iri.strip("<>").rstrip("#/"))[-1]


def _table(
    source: str | Path | pd.DataFrame, what: str, is_header: Callable[[list[str], list[list[str]]], bool]
) -> Table:
    if not isinstance(source, str | Path | pd.DataFrame):
        raise InputError(f"The {what} must be a file or a DataFrame.")

    def is_first_header(row: list[str], top: list[list[str]]) -> bool:
        """Further down, a row of words is a text, or a value that cannot be read."""
        full = [one for one in top if sum(map(bool, one)) > 1]
        first = next((one for one in full[:2] if _has_id(one) and is_header(one, top)), full[0] if full else row)
        return row == first and 3 * len(full) >= len(top) and is_header(row, top)

    table = read_table(source, Shape(is_first_header, fields=2, spaced=False))
    if not len(table) or table.width < 2:
        form = "entity and text" if what == "text" else "entity, attribute and value"
        raise InputError(f"{table.origin} holds no {what}. Give it rows of {form}, separated by tabs or commas.")
    return table.sound()


def _has_id(row: list[str]) -> bool:
    return not {"id", "entity", "node"}.isdisjoint(map(word, row))


def _is_text_header(row: list[str], _: list[list[str]]) -> bool:
    """A first cell such as "title" or "entity" may be an entity, if a sentence follows it."""
    words = [word(cell) for cell in row]
    is_terse = _has_id(row) and all(len(cell.split()) <= 2 for cell in row)
    return is_terse or not {*TEXT_NAMES, *LABEL_NAMES.split()}.isdisjoint(words if _has_id(row) else words[1:])


def _is_numbers_header(row: list[str], top: list[list[str]]) -> bool:
    """The names of columns hold no number, unless they are years. And unlike an attribute's, they do not recur."""
    cells = list(filter(None, row))[1:]
    are_years = len(cells) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)
    recurs = any(other != row and other[1:2] == row[1:2] for other in top)
    quantities = read_quantities("", cells)
    are_words = not quantities.values and not quantities.doubt and not any(cell[0].isdecimal() for cell in cells[-1:])
    return bool(cells) and not recurs and (are_words or are_years)


def _id_column(table: Table, columns: list[int], entities: Container[str]) -> int:
    """Of the columns for an id or a name, and the first, the one that names most entities."""
    words = [word(name) for name in table.header or ()]
    ids, labels = ([words.index(name) for name in own.split() if name in words] for own in (ID_NAMES, LABEL_NAMES))
    candidates = [at for at in [*ids, columns[0], *labels] if at in columns]
    return max(candidates, key=lambda at: sum(key in entities for key in table.column(at).values))


def _lists_attributes(table: Table, key: int, names: int, values: int) -> bool:
    """Whether a column of words names what the next holds, rather than being a display name or a type."""
    if is_quantity("", table.column(names).values):
        return False
    repeats = len(table.column(key).values) < len(table)
    return not table.header or (repeats and is_quantity("", table.column(values).values))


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
    return Property(table.origin, "number", name, keys, texts, lines, table.unit, is_typed=not table.separator)
