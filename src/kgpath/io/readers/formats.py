"""The formats that facts come in. The first that fits a file's content or suffix reads it."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kgpath.io.readers import graph_files, rdf, sparql
from kgpath.io.readers.content import name_parts, read_bytes
from kgpath.io.readers.encoding import Facts
from kgpath.io.readers.facts import Options, facts_shape, read_facts
from kgpath.io.readers.known import known_table, query_facts
from kgpath.io.readers.nodes import NODES
from kgpath.io.readers.sql import identifier, query_shape
from kgpath.io.readers.table import Table
from kgpath.io.readers.tables import TABLE_SUFFIXES, fitting_sheets, is_workbook, parse_table
from kgpath.io.readers.workbook import read_sheets
from kgpath.io.report import RefusalError, Remedy
from kgpath.support.errors import quoted
from kgpath.support.messages import notice


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    fits: Callable[[bytes], object]
    read: Callable[[Path, bytes, Options], Facts]


def _starts(pattern: bytes) -> Callable[[bytes], object]:
    return re.compile(rb"(\xef\xbb\xbf)?\s*" + pattern, re.DOTALL).match


_MOST_TITLES = 5
"""Further down a sheet, a row with cells such as `id` and `type` is more likely a fact than a header."""

_XML = rb"(<[?!].{0,4000}?)?"
_APOC = rb'\{"type": ?"(node"[^\n]*"(labels|properties)"|relationship"[^\n]*"start": ?\{)'
_RESULTS = (
    rb'(\?\w+(\t\?\w+)+\r?\n|\{\s*"(head|results)"\s*:\s*\{\s*"(vars|link|bindings|distinct)"|%b<sparql\s)' % _XML
)
FORMATS = (
    Format((".graphml",), _starts(_XML + rb"<graphml\s"), graph_files.read_graphml),
    Format((".srj", ".srx"), _starts(_RESULTS), sparql.read_results),
    Format((".rdf", ".owl", ".owx", ".ofn", ".omn"), _starts(_XML + rb"<(rdf:RDF|Ontology)\s"), rdf.read_rdf),
    Format(rdf.SUFFIXES, _starts(rb"(@prefix \S*: +<|(<\w+:[^<>\s]+> ){2}[^\n]+ \.\r?\n)"), rdf.read_rdf),
    Format((".obo",), _starts(rb"format-version: 1"), graph_files.read_obo),
    Format((), _starts(_APOC), graph_files.read_apoc_json),
    Format((), _starts(rb"MERGE \(h \{id: "), graph_files.read_cypher),
)
SUFFIXES = (*TABLE_SUFFIXES, *(suffix for known in FORMATS for suffix in known.suffixes), ".kb")


def read_file(path: Path, options: Options) -> Facts:
    """A file's facts. Whatever fits no other format is a table."""
    content = read_bytes(path)
    suffix = name_parts(path)[1]
    for known in FORMATS:
        if suffix in known.suffixes or known.fits(content):
            if known.read is sparql.read_results:  # a query sees their variables, as it does an endpoint's
                return known.read(path, content, options)
            facts = known.read(path, content, replace(options, sql=None))
            return facts if options.sql is None else _queried(str(path), facts, options)
    if is_workbook(content):
        return _read_workbook(str(path), content, options)
    table = parse_table(path, content, facts_shape(options) if options.sql is None else query_shape(options.sql))
    del content  # a large file is held once less
    return table_facts(table, options)


def table_facts(table: Table, options: Options) -> Facts:
    """A table's facts: by the user's query, by another tool's layout, or by the roles of its columns."""
    if options.sql is not None:
        return query_facts(table.origin, options.sql, {"data": table}, options)
    for read in (known_table, graph_files.json_graph):
        facts = read(table, options)
        if facts is not None:
            return facts
    return sparql.as_statements(table.origin, read_facts(table, options))


def _queried(origin: str, facts: Facts, options: Options) -> Facts:
    """A query over a graph file sees its facts. All else that the file says stays."""
    columns = {role: name for role, name in options.columns.items() if role.startswith("node_")}
    kept = query_facts(origin, options.sql or "", {"data": facts.table(origin)}, replace(options, columns=columns))
    described = [entry for column in facts.columns for entry in column.entries()]
    return replace(facts, head=kept.head, relation=kept.relation, tail=kept.tail, nodes=[*facts.nodes, *described])


def _read_workbook(origin: str, content: bytes, options: Options) -> Facts:
    """Sheets are read as a folder's files are: one has the facts, and others may describe the nodes."""
    sheets = read_sheets(origin, content)
    shape = facts_shape(options)
    of_nodes = [
        name
        for name, grid in sheets.items()
        if grid.header_row(shape) is None and grid.header_row(NODES) in range(_MOST_TITLES)
    ]
    of_nodes = of_nodes if len(of_nodes) < len(sheets) else []
    others = {name: grid for name, grid in sheets.items() if name not in of_nodes}
    fitting = fitting_sheets(others, shape)
    # Beside a sheet with a header, one without may go on with its rows.
    names = [name for name, grid in others.items() if name in fitting or (grid.extent >= shape.fields).sum() > 1]
    if options.sql is not None:
        tables = {name: grid.table(query_shape(options.sql)) for name, grid in sheets.items()}
        if len(names) == 1 and "data" not in map(str.lower, tables):
            tables["data"] = tables[names[0]]
        used = {name: table for name, table in tables.items() if name.lower() in options.sql.lower().replace('""', '"')}
        facts = query_facts(origin, options.sql, used or tables, options)
    elif len(names) > 1:
        queries = {name: f"FROM {identifier(name)}" for name in names}
        remedies = [Remedy(f"For {name!r} alone", {"sql": queries[name]}) for name in fitting[:3]]
        is_headed = all(others[name].header_row(shape) is not None for name in names)
        union = (" UNION ALL BY NAME " if is_headed else " UNION ALL ").join(queries.values())
        cause = f"Several sheets of {origin} could hold facts: {quoted(names)}."
        raise RefusalError(cause, [Remedy("For all of them", {"sql": union}), *remedies], "Save one as its own file.")
    else:
        facts = table_facts(others[names[0]].table(shape), options) if names else Facts.of([])
        if notes := [name for name in others if name not in names]:
            notice(f"These sheets of {origin} hold no table of facts or of nodes: {quoted(notes)}.")
    nodes = [replace(sheets[name], origin=f"the sheet {name!r} of {origin}").table(NODES) for name in of_nodes]
    return replace(facts, node_tables=[*facts.node_tables, *nodes])
