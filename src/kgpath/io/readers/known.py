"""Facts from a query: the user's, or the one that `known.toml` has for another tool's layout."""

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from kgpath.io.readers.content import read_bytes
from kgpath.io.readers.encoding import Facts
from kgpath.io.readers.facts import Options, read_facts
from kgpath.io.readers.headers import FACT_ROLES, ROLES, recognise
from kgpath.io.readers.sql import run_query
from kgpath.io.readers.table import Table
from kgpath.io.report import report
from kgpath.support.messages import notice

Layout = dict[str, Any]


def query_facts(origin: str, query: str, tables: Mapping[str, Table], options: Options) -> Facts:
    """The facts in a query's result. Columns that are named after roles have them, unless `options` says otherwise."""
    sound = {name: table.sound(options.skip_bad_rows) for name, table in tables.items()}
    result = run_query(origin, query, sound)
    named = {name.lower(): name for name in result.header or () if name.lower() in FACT_ROLES}
    if named.keys() >= {"head", "tail"} and "head" not in options.columns:
        options = replace(options, columns={**named, **options.columns})
    return read_facts(result, options)


def known_table(table: Table, options: Options) -> Facts | None:
    """The facts of a file in another tool's layout, or None if it has none of them."""
    header = table.header or []
    if "head" in options.columns or (recognise(header) or {}).keys() >= set(ROLES):
        return None
    for name, layout in _layouts().items():
        if "header" in layout and re.match(layout["header"], ",".join(header)):
            return _read(table.origin, name, {"data": table}, [{}], [{}], options)
    return None


def known_folder(
    folder: Path, files: Mapping[str, Path], read: Callable[[Path], Table], options: Options
) -> tuple[Facts, set[Path]] | None:
    """The facts of a folder in another tool's layout, and the `files`, given by stem, that they came from."""
    for name, layout in _layouts().items() if "head" not in options.columns and options.sql is None else ():
        edges: list[dict[str, str]] = [{}]
        vertices = edges
        needed = layout.get("tables", {})
        if "script" in layout and (folder / layout["script"]).is_file():
            script = read_bytes(folder / layout["script"]).decode(errors="replace")
            edges = [match.groupdict() for match in re.finditer(layout["edges"], script)]
            vertices = [match.groupdict() for match in re.finditer(layout["vertices"], script)]
            needed = {fields["table"].lower(): [] for fields in edges + vertices}
        if edges and needed and needed.keys() <= files.keys():
            tables = {stem: read(files[stem]) for stem in needed}
            if all(set(columns) <= set(tables[stem].header or ()) for stem, columns in needed.items()):
                return _read(str(folder), name, tables, edges, vertices, options), {files[stem] for stem in needed}
    return None


def _read(
    origin: str, name: str, tables: dict[str, Table], edges: list[dict], vertices: list[dict], options: Options
) -> Facts:
    """`edges` and `vertices` fill in the layout's two queries, once each."""
    notice(f"{origin} is read in the layout of {name}.")
    report().layout = name
    layout = _layouts()[name]
    query = " UNION ALL ".join(layout["facts"].format(**fields) for fields in edges)
    facts = query_facts(origin, query, tables, options)
    sound = {stem: table.take((~table.malformed).nonzero()[0]) for stem, table in tables.items()}
    queries = [layout["nodes"].format(**fields) for fields in vertices if "nodes" in layout]
    return replace(facts, node_tables=[run_query(origin, query, sound) for query in queries])


@cache
def _layouts() -> dict[str, Layout]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
