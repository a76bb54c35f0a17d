"""Display names and types, from a nodes file or `--names`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from kgpath.io.readers.encoding import described, typed_key
from kgpath.io.readers.headers import NO_COLUMN, NODE_ROLES, chosen, data_columns, holds_names, id_space, word
from kgpath.io.readers.properties import ID_NAMES, LABEL_NAMES, TEXT_NAMES, node_properties
from kgpath.io.readers.table import Shape, Table
from kgpath.io.readers.tables import read_table
from kgpath.io.report import counted, report
from kgpath.io.source import Property, Source
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.messages import collected_notices, notice

NODES = Shape(lambda row, _: _is_header(row), fields=2, spaced=False)

# The usual names of each column, best first.
_COLUMNS = {
    "node_id": ID_NAMES,
    "node_name": LABEL_NAMES,
    "node_type": "type category kind nodetype entitytype class labels types categories",
}
NodeRoles = dict[str, list[int]]
"""The columns that could have each role, best first."""


class UnrelatedError(InputError):
    """A table says nothing of the graph's entities, or not in columns that can be told."""


def with_names(
    source: Source,
    names: str | Path | pd.DataFrame | Table,
    columns: Mapping[str, str] = {},
    skip_bad_rows: bool = False,
) -> Source:
    """Give the entities and relations the display names and types in a table of id, name and type."""
    given = {role: name for role, name in columns.items() if role in NODE_ROLES}
    shape = replace(NODES, is_header=lambda row, _: holds_names(row, given) or _is_header(row))
    table = names if isinstance(names, Table) else read_table(names, shape)
    roles = _roles(table, given, may_guess_order=not isinstance(names, Table))
    table = table.sound(skip_bad_rows)
    labels, kinds = (
        table.column(roles[role][0], lists=True).tolist() if role in roles else [""] * len(table)
        for role in ("node_name", "node_type")
    )
    types = list(map(_types, kinds))

    # Edges may refer to nodes by any id column, or by name: take the column that they use.
    ids = source.entities.ids
    matches = {}
    for index in roles.get("node_id", []) + ([] if "node_id" in given else roles.get("node_name", [])[:1]):
        space = id_space(table.header[index]) if table.header else ""
        typed = zip(table.column(index).tolist(), kinds, strict=True)
        matches[index] = [ids.get(typed_key(space or kind, key), ids.get(key)) for key, kind in typed]
    id_column = max(matches, key=lambda index: len(set(matches[index]) - {None}))
    found = matches[id_column]
    keys = table.column(next(iter(matches))).tolist()
    relation_ids = source.relations.ids
    named = [(relation_ids[key], label, "") for key, label in zip(keys, labels, strict=True) if key in relation_ids]
    count = len(set(found) - {None})
    if not count and not named:
        raise UnrelatedError(
            f"No id in {table.origin} is an entity of the graph, such as {min(source.entities.keys)!r}. "
            f"Name the column that holds the graph's names for them with {argument('columns', 'node_id=COLUMN')}."
        )
    used = {role: indexes[0] for role, indexes in roles.items()} | {"node_id": id_column}
    report().nodes.append({role: table.name(used[role]) for role in NODE_ROLES if role in used})
    notice(
        f"{table.origin} describes {count:,} of the {len(source.entities):,} entities"
        + f" and {counted(len(named), 'relation')}" * bool(named)
        + "."
    )
    keys = [key if at is None else source.entities.keys[at] for at, key in zip(found, keys, strict=True)]
    header = table.header or [""] * table.width
    taken = [index for indexes in roles.values() for index in indexes if word(header[index]) not in TEXT_NAMES]
    properties = [*source.properties, *node_properties(table, keys, taken)]
    if isinstance(names, Path) and names.name.lower().startswith("entity2text"):
        properties.append(Property(table.origin, "description", "text", keys, labels))
    rows = list(zip(found, keys, labels, types, strict=True))
    return replace(
        source,
        entities=described(source.entities, ((at, label, kind) for at, _, label, kind in rows if at is not None)),
        relations=described(source.relations, named),
        properties=properties,
        unlinked=[*source.unlinked, *((key, label, kind) for at, key, label, kind in rows if at is None)],
    )


def with_id_map(source: Source, kind: str, file: Path) -> Source | None:
    """Name the "entities" or "relations" by a table of numbers and names, if they are those numbers."""
    names = getattr(source, kind)
    if not all(key.isdecimal() for key in names.keys):
        return None
    with suppress(InputError), collected_notices():
        table = read_table(file, replace(NODES, spaced=True))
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


def _recognise(header: list[str]) -> NodeRoles:
    # In a property graph, a node's label is its type, whatever properties it has beside that.
    marked = [index for index, name in enumerate(header) if name.lower() in (":label", "~label", "labelv")]
    words = ["" if index in marked else word(name) for index, name in enumerate(header)]
    roles = {role: [words.index(name) for name in names.split() if name in words] for role, names in _COLUMNS.items()}
    roles["node_type"][:0] = marked
    return {role: columns for role, columns in roles.items() if columns}


def _is_header(row: list[str]) -> bool:
    roles = _recognise(row)
    has_id = "node_id" in roles and word(row[roles["node_id"][0]]) == "id"
    return len(roles) > 1 or has_id or (bool(roles) and any(word(name) in TEXT_NAMES for name in row))


def _fullest_first(table: Table, columns: list[int]) -> list[int]:
    """A column that is mostly empty where another is filled yields to that one, whatever their names."""
    filled = {index: int((~table.column(index, lists=True).equals("")).sum()) for index in columns}
    return sorted(columns, key=lambda index: 2 * filled[index] <= max(filled.values()))


def _has_more_than_names(table: Table, roles: NodeRoles) -> bool:
    """Whether its other columns are attributes. A lone description still serves as the display name."""
    found = node_properties(table, [], [index for indexes in roles.values() for index in indexes])
    return len(found) > 1 or (len(data_columns(table, 1)) == 2 and [column.kind for column in found] == ["number"])


def _roles(table: Table, given: Mapping[str, str], may_guess_order: bool) -> NodeRoles:
    if not len(table):
        raise UnrelatedError(f"{table.origin} holds no names. Give it rows of id, name and type.")
    roles = {role: _fullest_first(table, indexes) for role, indexes in _recognise(table.header or []).items()}
    named = {role: [index] for role, index in chosen(table, given).items()}
    columns = data_columns(table, 2)
    in_order = {role: [index] for role, index in zip(_COLUMNS, columns, strict=False)}
    has_key = bool(roles.keys() & {"node_id", "node_name"})
    if named or not may_guess_order:
        roles = {role: indexes for role, indexes in roles.items() if given.get(role) != NO_COLUMN} | named
        if may_guess_order and not has_key:
            roles.setdefault("node_id", columns[:1])
        if roles.keys() & {"node_id", "node_name"}:
            return roles
    elif len(roles) > 1 or (has_key and _has_more_than_names(table, roles)):
        return roles
    elif len(columns) in (2, 3) and all(in_order.get(role) == found for role, found in roles.items()):
        return in_order
    elif len(columns) == 2 and roles.get("node_type") == columns[1:]:
        return {"node_id": columns[:1], **roles}
    raise UnrelatedError(
        f"Cannot tell the id, name and type among the columns of {table.origin}: {table.listing()}. "
        f"Name them, as in {argument('columns', 'node_id=COLUMN,node_name=COLUMN,node_type=COLUMN')}."
    )
