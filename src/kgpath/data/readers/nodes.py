"""Display names and types, from a nodes file or `--names`."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from kgpath.data.readers.encoding import Entries, described, typed_key
from kgpath.data.readers.headers import data_columns, id_space, word
from kgpath.data.readers.properties import ID_NAMES, LABEL_NAMES, TEXT_NAMES, node_properties
from kgpath.data.readers.table import Shape, Table, counted
from kgpath.data.readers.tables import read_table
from kgpath.data.source import Property, Source
from kgpath.support.arrays import Mask
from kgpath.support.errors import InputError
from kgpath.support.messages import collected_notices, notice

# The usual names of each column, best first.
_COLUMNS = {
    "id": ID_NAMES,
    "label": LABEL_NAMES,
    "type": "type category kind nodetype entitytype class labels types categories",
}


def with_names(source: Source, names: str | Path | pd.DataFrame) -> Source:
    """Give the entities and relations the display names and types in a table of id, name and type."""
    table = read_table(names, Shape(lambda row, _: _is_header(row), fields=2, spaced=False))
    roles = _roles(table)
    table.refuse_faults()
    labels, types = (
        table.column(roles[role][0], lists=True).tolist() if role in roles else [""] * len(table)
        for role in ("label", "type")
    )

    # Edges may refer to nodes by any id column, or by name: take the column that they use.
    ids, matches = source.entities.ids, []
    for index in roles.get("id", []) + roles.get("label", [])[:1]:
        space = id_space(table.header[index]) if table.header else ""
        typed = zip(table.column(index).tolist(), types, strict=True)
        matches.append([ids.get(typed_key(space or kind, key), ids.get(key)) for key, kind in typed])
    found = max(matches, key=lambda match: len(set(match) - {None}))
    keys = table.column(next(iter(roles.get("id", roles.get("label", []))))).tolist()
    named = [
        (source.relations.ids[key], label, "")
        for key, label in zip(keys, labels, strict=True)
        if key in source.relations.ids
    ]
    if not (count := len(set(found) - {None})) and not named:
        raise InputError(
            f"No id in {table.origin} is an entity of the graph, such as {min(source.entities.keys)!r}. "
            "Give it a column `id` that holds the graph's names for them."
        )
    notice(
        f"{table.origin} describes {count:,} of the {len(source.entities):,} entities"
        + f" and {counted(len(named), 'relation')}" * bool(named)
        + "."
    )
    rows_found = zip(found, labels, types, strict=True)
    entries = ((i, label, _types(kinds)) for i, label, kinds in rows_found if i is not None)
    own = [source.entities.keys[at] if at is not None else key for at, key in zip(found, keys, strict=True)]
    header = table.header or [""] * table.width
    taken = [at for role in roles.values() for at in role if word(header[at]) not in TEXT_NAMES]
    properties = [*source.properties, *node_properties(table, own, taken)]
    if isinstance(names, Path) and names.name.lower().startswith("entity2text"):
        properties.append(Property(table.origin, "description", "text", own, labels))
    entities, relations = described(source.entities, entries), described(source.relations, named)
    rest = [
        (key, label, _types(kinds))
        for at, key, label, kinds in zip(found, own, labels, types, strict=True)
        if at is None
    ]
    unlinked = [*source.unlinked, *rest]
    return replace(source, entities=entities, relations=relations, properties=properties, unlinked=unlinked)


def node_entries(table: Table, rows: Mask | slice = slice(None), taken: Collection[int] = ()) -> Entries:
    """What some rows of a table with a header say of nodes, in the columns that are not `taken`."""
    roles = _recognise(["" if i in taken else name for i, name in enumerate(table.header or ())])
    if "id" not in roles:
        return []
    columns = (
        table.column(roles[role][0], lists=True).tolist() if role in roles else [""] * len(table) for role in _COLUMNS
    )
    return [(key, label, _types(kinds)) for key, label, kinds in np.array(list(columns), object).T[rows]]


def properties_of_nodes(table: Table, rows: Mask | None = None, taken: Collection[int] = ()) -> list[Property]:
    """The text and the numbers in the same rows."""
    roles = _recognise(["" if i in taken else name for i, name in enumerate(table.header or ())])
    if "id" not in roles:
        return []
    keys = np.where(True if rows is None else rows, np.array(table.column(roles["id"][0]).tolist(), object), "")
    return node_properties(table, keys.tolist(), [*taken, *(at for role in roles.values() for at in role)])


def with_id_map(source: Source, kind: str, file: Path) -> Source | None:
    """Name the "entities" or "relations" by a table of numbers and names, if they are those numbers."""
    names = getattr(source, kind)
    if not all(key.isdecimal() for key in names.keys):
        return None
    with suppress(InputError), collected_notices():
        table = read_table(file, Shape(lambda row, _: _is_header(row), fields=2))
        columns = [table.column(index).tolist() for index in data_columns(table, 2)]
        having = [set(column) >= set(names.keys) for column in columns]
        if all(having) and not all(key.isdecimal() for key in source.relations.keys):
            return None  # the facts have names already
        # Where the names are numbers too, as WordNet's are, the facts must use the column that counts from 0.
        if len(columns) == 2 and any(having) and "0" in (numbers := columns.pop(having.index(True))):
            pairs = zip(numbers, columns[0], strict=True)
            named = described(names, ((names.ids[key], name, "") for key, name in pairs if key in names.ids))
            return replace(source, **{kind: named})  # type: ignore[arg-type]
    return None


def _types(kinds: str) -> str:
    """Neo4j joins labels with semicolons, and APOC puts a colon before each."""
    return kinds.replace(":" if kinds.startswith(":") else ";", "|")


def _recognise(header: list[str]) -> dict[str, list[int]]:
    words = [_word(name) for name in header]
    roles = {role: [words.index(name) for name in names.split() if name in words] for role, names in _COLUMNS.items()}
    return {role: columns for role, columns in roles.items() if columns}


def _word(name: str) -> str:
    """In a property graph, a node's label is its type."""
    return "type" if name.lower() in (":label", "~label", "labelv") else word(name)


def _is_header(row: list[str]) -> bool:
    roles = _recognise(row)
    return len(roles) > 1 or ("id" in roles and word(row[roles["id"][0]]) == "id") or (bool(roles) and _has_text(row))


def _has_text(header: list[str]) -> bool:
    return any(word(name) in TEXT_NAMES for name in header)


def _has_more_than_names(table: Table, roles: dict[str, list[int]]) -> bool:
    """Whether its other columns are attributes. A lone description still serves as the display name."""
    found = node_properties(table, [], [at for role in roles.values() for at in role])
    return len(found) > 1 or (len(data_columns(table, 1)) == 2 and [one.kind for one in found] == ["number"])


def _roles(table: Table) -> dict[str, list[int]]:
    if not len(table):
        raise InputError(f"{table.origin} holds no names. Give it rows of id, name and type.")
    roles = _recognise(table.header or [])
    if len(roles) > 1 or (roles.keys() & {"id", "label"} and _has_more_than_names(table, roles)):
        return roles
    columns = data_columns(table, 2)
    in_order = {role: [index] for role, index in zip(_COLUMNS, columns, strict=False)}
    if len(columns) in (2, 3) and all(in_order.get(role) == found for role, found in roles.items()):
        return in_order
    if len(columns) == 2 and roles.get("type") == columns[1:]:
        return {"id": columns[:1], **roles}
    raise InputError(
        f"Cannot tell the id, name and type among the columns of {table.origin}: {table.listing()}. "
        "Give it a header with `id`, and `name` or `type` or both."
    )
