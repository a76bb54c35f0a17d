"""Facts from a query: the user's, or the one that `known.toml` has for another tool's layout."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kgpath.io.readers.dated_rows import report_unused_dates
from kgpath.io.readers.fact_tables import read_facts
from kgpath.io.readers.named_facts import NamedFacts
from kgpath.io.reading import Reading
from kgpath.io.roles.cells import name_columns
from kgpath.io.roles.dates import named_dates
from kgpath.io.roles.headers import chosen, facts_shape, recognise
from kgpath.io.roles.option import ENDS, FACT_ROLES, ROLES, TIME_ROLES
from kgpath.io.tables.content import read_bytes
from kgpath.io.tables.files import read_table
from kgpath.io.tables.sql import run_query
from kgpath.io.tables.table import Table
from kgpath.support.messages import notice

Fields = Sequence[dict[str, str]]
"""What fills in one of a layout's queries, which is run once for each."""


def query_facts(origin: str, query: str, tables: Mapping[str, Table], reading: Reading) -> NamedFacts:
    """The facts in a query's result. Columns that are named after roles have them, unless the user says otherwise."""
    result = run_query(origin, query, {name: table.sound(reading) for name, table in tables.items()})
    named = {name.lower(): name for name in result.header or () if name.lower() in FACT_ROLES}
    if named.keys() >= set(ENDS) and "head" not in reading.columns:
        reading = reading.with_columns({**named, **reading.columns})
    return read_facts(result, reading)


def known_table(table: Table, reading: Reading) -> NamedFacts | None:
    """The facts of a file in another tool's layout, or None if it has none of them."""
    if not len(table) or "head" in reading.columns or (recognise(table.header or []) or {}).keys() >= set(ROLES):
        return None
    if table.header:
        rows = {"header": ",".join(table.header)}
    else:
        longest = 0 if table.extent is None or table.width <= 3 else int(table.extent.argmax())
        rows = {"first_row": "\t".join(table.row(0)), "any_row": "\t".join(table.row(longest))}
    for name, layout in _layouts().items():
        if any(key in layout and re.match(layout[key], row) for key, row in rows.items()):
            return _read_table(table, name, reading)
    return None


def _read_table(table: Table, name: str, reading: Reading) -> NamedFacts:
    """With its columns of dates set apart for a layout that takes them, if a row names just two things."""
    fields = {"dates": "", "joined": ""}
    if "{dates}" not in _layouts()[name]["facts"]:
        return _read(table.origin, name, {"data": table}, reading)
    given = chosen(table, reading.fact_columns, reading.report)
    found = {role: indexes[0] for role, indexes in named_dates(table, {}).items() if len(indexes) == 1}
    found = {role: index for role, index in found.items() if role not in reading.columns}
    found |= {role: given[role] for role in TIME_ROLES if role in given}
    others = [index for index in range(table.width) if index not in found.values()]
    if not found or len(name_columns([table.heading(index) for index in others])) != 2:
        reading.report.layout = name
        report_unused_dates(table, {}, list(found.values()), reading)
        return _read(table.origin, name, {"data": table}, reading, [fields])
    tables = {
        "data": table.with_columns([(table.heading(index), index) for index in others]),
        "dates": table.with_columns(list(found.items())),
    }
    fields["dates"] = "".join(f', d."{role}"' for role in found)
    fields["joined"] = "JOIN (SELECT row_number() OVER () AS _row, * FROM dates) d ON d._row = a._row"
    columns = {role: column for role, column in reading.columns.items() if role not in found}
    return _read(table.origin, name, tables, reading.with_columns(columns), [fields])


def known_folder(folder: Path, files: Mapping[str, Path], reading: Reading) -> tuple[NamedFacts, set[Path]] | None:
    """The facts of a folder in another tool's layout, and the `files`, given by stem, that they came from."""
    if "head" in reading.columns or reading.sql is not None:
        return None
    for name, layout in _layouts().items():
        edges: Fields = [{}]
        vertices: Fields = [{}]
        needed = layout.get("tables", {})
        if "script" in layout and (folder / layout["script"]).is_file():
            script = read_bytes(folder / layout["script"], reading).decode(errors="replace")
            edges = [match.groupdict() for match in re.finditer(layout["edges"], script)]
            vertices = [match.groupdict() for match in re.finditer(layout["vertices"], script)]
            needed = {fields["table"].lower(): [] for fields in [*edges, *vertices]}
        if edges and needed and needed.keys() <= files.keys():
            tables = {stem: read_table(files[stem], facts_shape(reading.fact_columns), reading) for stem in needed}
            if all(set(columns) <= set(tables[stem].header or ()) for stem, columns in needed.items()):
                return _read(str(folder), name, tables, reading, edges, vertices), {files[stem] for stem in needed}
    return None


def _read(
    origin: str, name: str, tables: dict[str, Table], reading: Reading, edges: Fields = ({},), vertices: Fields = ({},)
) -> NamedFacts:
    notice(f"{origin} is read in the layout of {name}.")
    reading.report.layout = name
    layout = _layouts()[name]
    query = " UNION ALL ".join(layout["facts"].format(**fields) for fields in edges)
    facts = query_facts(origin, query, tables, reading)
    sound = {stem: table.take(np.flatnonzero(~table.malformed)) for stem, table in tables.items()}
    queries = [layout["nodes"].format(**fields) for fields in vertices if "nodes" in layout]
    return replace(facts, node_tables=[run_query(origin, query, sound) for query in queries])


@cache
def _layouts() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
