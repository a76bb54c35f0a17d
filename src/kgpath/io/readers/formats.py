"""The formats that facts come in. The first that fits a file's content or suffix reads it."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kgpath.io.attributes.nodes import NODES
from kgpath.io.readers import graph_files, rdf, sparql
from kgpath.io.readers.dated_rows import with_dated_overflow
from kgpath.io.readers.fact_tables import read_facts
from kgpath.io.readers.known import known_table, query_facts
from kgpath.io.readers.named_facts import NamedFacts
from kgpath.io.reading import Reading
from kgpath.io.remedies import RefusalError, Remedy
from kgpath.io.roles.headers import facts_shape, query_shape
from kgpath.io.tables.content import read_bytes, suffix_of
from kgpath.io.tables.files import TABLE_SUFFIXES, fitting_sheets, is_workbook, parse_table
from kgpath.io.tables.sql import identifier
from kgpath.io.tables.table import Table
from kgpath.io.tables.workbook import read_sheets
from kgpath.support.errors import quoted
from kgpath.support.messages import notice


class Format(NamedTuple):
    """A format that is no table: its suffixes, the pattern that its files start with, and its reader."""

    suffixes: tuple[str, ...]
    start: bytes
    read: Callable[[Path, bytes, Reading], NamedFacts]

    def fits(self, path: Path, content: bytes) -> bool:
        return suffix_of(path) in self.suffixes or bool(re.match(rb"(?s)(\xef\xbb\xbf)?\s*(%b)" % self.start, content))


_MOST_TITLES = 5
"""Further down a sheet, a row with cells such as `id` and `type` is more likely a fact than a header."""

_XML = rb"(<[?!].{0,4000}?)?"
_APOC = rb'\{"type": ?"(node"[^\n]*"(labels|properties)"|relationship"[^\n]*"start": ?\{)'
_RESULTS = rb'\?\w+(\t\?\w+)+\r?\n|\{\s*"(head|results)"\s*:\s*\{\s*"(vars|link|bindings|distinct)"|%b<sparql\s' % _XML
FORMATS = (
    Format((".graphml",), _XML + rb"<graphml\s", graph_files.read_graphml),
    Format((".srj", ".srx"), _RESULTS, sparql.read_results),
    Format((".rdf", ".owl", ".owx", ".ofn", ".omn"), _XML + rb"<(rdf:RDF|Ontology)\s", rdf.read_rdf),
    Format(rdf.SUFFIXES, rdf.TURTLE + b"|" + rdf.JSON_LD, rdf.read_rdf),
    Format((".obo",), rb"format-version: 1", graph_files.read_obo),
    Format((), _APOC, graph_files.read_apoc_json),
    Format((), rb"MERGE \(h \{id: ", graph_files.read_cypher),
)
SUFFIXES = (*TABLE_SUFFIXES, *(suffix for known in FORMATS for suffix in known.suffixes), ".kb")


def read_format(path: Path, reading: Reading) -> NamedFacts:
    """A file's facts. Whatever fits no other format is a table."""
    content = read_bytes(path, reading)
    read = next((known.read for known in FORMATS if known.fits(path, content)), None)
    # A query sees the variables of SPARQL results, as it does an endpoint's.
    if read is sparql.read_results or (read and reading.sql is None):
        return read(path, content, reading)
    if read:
        return _queried(str(path), read(path, content, replace(reading, sql=None)), reading)
    if is_workbook(content):
        return _read_workbook(str(path), content, reading)
    shape = facts_shape(reading.fact_columns) if reading.sql is None else query_shape(reading.sql)
    table = parse_table(path, content, shape, reading)
    del content  # a large file is held once less
    return table_facts(table, reading)


def table_facts(table: Table, reading: Reading) -> NamedFacts:
    """A table's facts: by the user's query, by another tool's layout, or by the roles of its columns."""
    table = with_dated_overflow(table)
    if reading.sql is not None:
        return query_facts(table.origin, reading.sql, {"data": table}, reading)
    for read in (known_table, graph_files.json_graph):
        facts = read(table, reading)
        if facts is not None:
            return facts
    return sparql.as_statements(table.origin, read_facts(table, reading), reading.report)


def _queried(origin: str, facts: NamedFacts, reading: Reading) -> NamedFacts:
    """A query over a graph file sees its facts. All else that the file says stays."""
    tables = {"data": facts.table(origin)}
    kept = query_facts(origin, reading.sql or "", tables, reading.with_columns(reading.node_columns))
    if facts.dates and not kept.dates:
        notice(f"The query does not select {quoted(facts.dates.columns)}, so the dates of {origin} are dropped.")
    return replace(facts, head=kept.head, relation=kept.relation, tail=kept.tail, dates=kept.dates, nodes=facts.entries)


def _read_workbook(origin: str, content: bytes, reading: Reading) -> NamedFacts:
    """Sheets are read as a folder's files are: one has the facts, and others may describe the nodes."""
    sheets = read_sheets(origin, content)
    shape = facts_shape(reading.fact_columns)
    headed = [name for name, grid in sheets.items() if grid.header_row(shape) is not None]
    of_nodes = [name for name in sheets if name not in headed and sheets[name].header_row(NODES) in range(_MOST_TITLES)]
    if len(of_nodes) == len(sheets):
        of_nodes = []
    others = {name: grid for name, grid in sheets.items() if name not in of_nodes}
    fitting = fitting_sheets(others, shape)
    # Beside a sheet with a header, one without may go on with its rows.
    of_facts = [name for name, grid in others.items() if name in fitting or (grid.extent >= shape.fields).sum() > 1]
    if reading.sql is not None:
        tables = {name: grid.table(query_shape(reading.sql)) for name, grid in sheets.items()}
        if len(of_facts) == 1 and "data" not in map(str.lower, tables):
            tables["data"] = tables[of_facts[0]]
        used = {name: table for name, table in tables.items() if name.lower() in reading.sql.lower().replace('""', '"')}
        facts = query_facts(origin, reading.sql, used or tables, reading)
    elif len(of_facts) > 1:
        queries = {name: f"FROM {identifier(name)}" for name in of_facts}
        union = " UNION ALL BY NAME " if set(of_facts) <= set(headed) else " UNION ALL "
        remedies = [Remedy("For all of them", {"sql": union.join(queries.values())})]
        remedies += [Remedy(f"For {name!r} alone", {"sql": queries[name]}) for name in fitting[:3]]
        cause = f"Several sheets of {origin} could hold facts: {quoted(of_facts)}."
        raise RefusalError(cause, remedies, "Save one as its own file.")
    else:
        facts = table_facts(others[of_facts[0]].table(shape), reading) if of_facts else NamedFacts.of([])
        unused = [name for name in others if name not in of_facts]
        if unused:
            notice(f"These sheets of {origin} hold no table of facts or of nodes: {quoted(unused)}.")
    nodes = [replace(sheets[name], origin=f"the sheet {name!r} of {origin}").table(NODES) for name in of_nodes]
    return replace(facts, node_tables=[*facts.node_tables, *nodes])
