"""Display names and types, from a nodes file or `--names`."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from kgpath.data.readers.encoding import described, typed_key
from kgpath.data.readers.formats import read_table
from kgpath.data.readers.headers import data_columns, id_space, word
from kgpath.data.readers.table import Shape, Table
from kgpath.data.source import Source
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

# The usual names of each column, best first.
_COLUMNS = {
    "id": "id nodeid entityid identifier key curie iri uri entity node nodeindex index",
    "label": "name displayname nodename entityname label title",
    "type": "type category kind nodetype entitytype class labels types categories",
}


def with_names(source: Source, names: str | Path | pd.DataFrame) -> Source:
    """Give the entities the display names and types in a table of id, name and type."""
    table = read_table(names, Shape(lambda row, _: _is_header(row), fields=2, spaced=False))
    roles = _roles(table)
    for fault, rows in table.faults.items():
        if rows.any():
            raise InputError(f"In {table.origin}, {table.unit} {table.lines[rows][0]} {fault}. Correct it.")
    labels, types = (
        table.column(roles[role][0], lists=True).tolist() if role in roles else [""] * len(table)
        for role in ("label", "type")
    )

    # Edges may refer to nodes by any id column, or by name: take the column that they use.
    ids, matches = source.entities.ids, []
    for index in roles.get("id", []) + roles.get("label", [])[:1]:
        space = id_space(table.header[index]) if table.header else ""
        keys = zip(table.column(index).tolist(), types, strict=True)
        matches.append([ids.get(typed_key(space or kind, key), ids.get(key)) for key, kind in keys])
    found = max(matches, key=lambda match: len(set(match) - {None}))
    if not (count := len(set(found) - {None})):
        raise InputError(
            f"No id in {table.origin} is an entity of the graph, such as {min(source.entities.keys)!r}. "
            "Give it a column `id` that holds the graph's names for them."
        )
    notice(f"{table.origin} describes {count:,} of the {len(source.entities):,} entities.")
    rows_found = zip(found, labels, types, strict=True)
    entries = ((i, label, kinds.replace(";", "|")) for i, label, kinds in rows_found if i is not None)
    return replace(source, entities=described(source.entities, entries))


def _recognise(header: list[str]) -> dict[str, list[int]]:
    words = [_word(name) for name in header]
    roles = {role: [words.index(name) for name in names.split() if name in words] for role, names in _COLUMNS.items()}
    return {role: columns for role, columns in roles.items() if columns}


def _word(name: str) -> str:
    """Neo4j writes `personId:ID` for the id, `:LABEL` for the type and `name:string` for the name."""
    if re.search(r":ID(\(.*\))?$", name):
        return "id"
    return "type" if name.upper() == ":LABEL" else word(re.sub(":string$", "", name, flags=re.IGNORECASE))


def _is_header(row: list[str]) -> bool:
    return len(_recognise(row)) > 1


def _roles(table: Table) -> dict[str, list[int]]:
    if not len(table):
        raise InputError(f"{table.origin} holds no names. Give it rows of id, name and type.")
    roles = _recognise(table.header or [])
    if len(roles) > 1:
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
