"""Display names and types, from a nodes file or `--names`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from kgpath.graph.names import Names
from kgpath.io.attributes.properties import node_properties
from kgpath.io.dates.cells import held_by
from kgpath.io.naming import typed_key, with_entries
from kgpath.io.reading import Reading
from kgpath.io.report import counted
from kgpath.io.roles.headers import chosen, data_columns, holds_names
from kgpath.io.roles.option import NO_COLUMN, NODE_ROLES
from kgpath.io.roles.words import ID_NAMES, LABEL_NAMES, TEXT_NAMES, TYPE_NAMES, id_space, word
from kgpath.io.source import Property, Source
from kgpath.io.tables.column import Column
from kgpath.io.tables.files import read_table
from kgpath.io.tables.table import Shape, Table
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.messages import collected_notices, notice

NODES = Shape(lambda row, _: _is_header(row), fields=2, spaced=False)

_USUAL_NAMES = {"node_id": ID_NAMES, "node_name": LABEL_NAMES, "node_type": TYPE_NAMES}

NodeRoles = dict[str, list[int]]
"""The columns that could have each role, best first."""


class UnrelatedError(InputError):
    """A table says nothing of the graph's entities, or not in columns that can be told."""


def with_names(source: Source, names: str | Path | pd.DataFrame | Table, reading: Reading) -> Source:
    """Give the entities and relations the display names, types and properties in a table of nodes."""
    given = reading.node_columns
    shape = replace(NODES, is_header=lambda row, _: holds_names(row, given) or _is_header(row))
    table = names if isinstance(names, Table) else read_table(names, shape, reading)
    roles = _roles(table, reading, may_go_by_order=not isinstance(names, Table))
    table = table.sound(reading)
    blank = [""] * len(table)
    labels = table.column(roles["node_name"][0]).tolist() if "node_name" in roles else blank
    kinds = table.column(roles["node_type"][0]).tolist() if "node_type" in roles else blank

    # Edges may refer to nodes by any id column, or by name: take the column that they use.
    key_columns = roles.get("node_id", []) + ([] if "node_id" in given else roles.get("node_name", [])[:1])
    entities = {index: _entities_named(source.entities, table, index, kinds) for index in key_columns}
    id_column = max(entities, key=lambda index: len(set(entities[index]) - {""}))
    entity_count = len(set(entities[id_column]) - {""})
    ids = table.column(key_columns[0]).tolist()
    of_relations = [(key, label, "") for key, label in zip(ids, labels, strict=True) if key in source.relations.ids]
    if not entity_count and not of_relations:
        raise UnrelatedError(
            f"No id in {table.origin} is an entity of the graph, such as {min(source.entities.keys)!r}. "
            f"Name the column that holds the graph's names for them with {argument('columns', 'node_id=COLUMN')}."
        )
    used = {role: indexes[0] for role, indexes in roles.items()} | {"node_id": id_column}
    reading.report.nodes.append({role: table.name(used[role]) for role in NODE_ROLES if role in used})
    also = f" and {counted(len(of_relations), 'relation')}" if of_relations else ""
    notice(f"{table.origin} describes {entity_count:,} of the {len(source.entities):,} entities{also}.")

    keys = [entity or key for entity, key in zip(entities[id_column], ids, strict=True)]
    taken = [index for index in used.values() if word(table.heading(index)) not in TEXT_NAMES]
    # A second column of ids, names or types is no measure, whatever it holds.
    spare = [index for indexes in roles.values() for index in indexes]
    properties = [*source.properties, *node_properties(table, keys, taken, reading, spare)]
    if isinstance(names, Path) and names.name.lower().startswith("entity2text"):
        properties.append(Property(table.origin, "description", "text", keys, labels))
    rows = list(zip(entities[id_column], zip(keys, labels, map(_types, kinds), strict=True), strict=True))
    return replace(
        source,
        entities=with_entries(source.entities, (entry for entity, entry in rows if entity)),
        relations=with_entries(source.relations, of_relations),
        properties=properties,
        unlinked=[*source.unlinked, *(entry for entity, entry in rows if not entity)],
    )


def named_by_id_map(names: Names, relations: Names, file: Path, reading: Reading) -> Names | None:
    """Numbered entities or relations, with the names in a table of numbers and names. None if it has no such."""
    if not all(key.isdecimal() for key in names.keys):
        return None
    with suppress(InputError), collected_notices():
        table = read_table(file, replace(NODES, spaced=True), reading)
        columns = [table.column(index).tolist() for index in data_columns(table, 2)]
        if len(columns) > 2 and all(held_by(Column.of(column)) in ("dates", "nothing") for column in columns[2:]):
            columns = columns[:2]  # YAGO's map goes on with when each entity began and ended
        has_all_keys = [set(column) >= set(names.keys) for column in columns]
        are_named_already = all(has_all_keys) and not all(key.isdecimal() for key in relations.keys)
        if len(columns) != 2 or not any(has_all_keys) or are_named_already:
            return None
        numbers = columns.pop(has_all_keys.index(True))
        # Where the names are numbers too, as WordNet's are, the facts must use the column that counts from 0.
        if "0" in numbers:
            return with_entries(names, ((key, name, "") for key, name in zip(numbers, columns[0], strict=True)))
    return None


def _entities_named(entities: Names, table: Table, index: int, kinds: list[str]) -> list[str]:
    """For each row, the id of the entity that a column names, perhaps within its type; or ""."""
    space = id_space(table.heading(index))
    rows = zip(table.column(index).tolist(), kinds, strict=True)
    spellings = ((typed_key(space or kind, key), key) for key, kind in rows)
    return [next((key for key in keys if key in entities.ids), "") for keys in spellings]


def _types(kinds: str) -> str:
    """Neo4j joins labels with semicolons, and APOC puts a colon before each."""
    return kinds.replace(":" if kinds.startswith(":") else ";", "|")


def _recognise(header: list[str]) -> NodeRoles:
    # In a property graph, a node's label is its type, whatever properties it has beside that.
    marked = [index for index, name in enumerate(header) if name.lower() in (":label", "~label", "labelv")]
    words = ["" if index in marked else word(name) for index, name in enumerate(header)]
    roles = {role: [words.index(name) for name in names if name in words] for role, names in _USUAL_NAMES.items()}
    roles["node_type"] = marked + roles["node_type"]
    return {role: columns for role, columns in roles.items() if columns}


def _is_header(row: list[str]) -> bool:
    roles = _recognise(row)
    has_id = "node_id" in roles and word(row[roles["node_id"][0]]) == "id"
    return len(roles) > 1 or has_id or (bool(roles) and any(word(name) in TEXT_NAMES for name in row))


def _fullest_first(table: Table, columns: list[int]) -> list[int]:
    """A column that is mostly empty where another is filled yields to that one, whatever their names."""
    filled = {index: int((~table.column(index).equals("")).sum()) for index in columns}
    return sorted(columns, key=lambda index: 2 * filled[index] <= max(filled.values()))


def _has_more_than_names(table: Table, roles: NodeRoles, reading: Reading) -> bool:
    """Whether its other columns are attributes. A lone description still serves as the display name."""
    found = node_properties(table, [], [index for indexes in roles.values() for index in indexes], reading)
    found = [column for column in found if column.kind != "string"]
    return len(found) > 1 or (len(data_columns(table, 1)) == 2 and [column.kind for column in found] == ["number"])


def _roles(table: Table, reading: Reading, may_go_by_order: bool) -> NodeRoles:
    if not len(table):
        raise UnrelatedError(f"{table.origin} holds no names. Give it rows of id, name and type.")
    given = reading.node_columns
    roles = {role: _fullest_first(table, indexes) for role, indexes in _recognise(table.header or []).items()}
    named = {role: [index] for role, index in chosen(table, given, reading.report).items()}
    columns = data_columns(table, 2)
    in_order = {role: [index] for role, index in zip(NODE_ROLES, columns, strict=False)}
    has_key = bool(roles.keys() & {"node_id", "node_name"})
    if named or not may_go_by_order:
        roles = {role: indexes for role, indexes in roles.items() if given.get(role) != NO_COLUMN} | named
        if may_go_by_order and not has_key:
            roles.setdefault("node_id", columns[:1])
        if roles.keys() & {"node_id", "node_name"}:
            return roles
    elif len(roles) > 1 or (has_key and _has_more_than_names(table, roles, reading)):
        return roles
    elif len(columns) in (2, 3) and all(in_order.get(role) == found for role, found in roles.items()):
        return in_order
    elif len(columns) == 2 and roles.get("node_type") == columns[1:]:
        return {"node_id": columns[:1], **roles}
    raise UnrelatedError(
        f"Cannot tell the id, name and type among the columns of {table.origin}: {table.listing()}. "
        f"Name them, as in {argument('columns', 'node_id=COLUMN,node_name=COLUMN,node_type=COLUMN')}."
    )
