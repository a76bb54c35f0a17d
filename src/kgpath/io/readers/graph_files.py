"""Files that hold a whole graph, as lists of nodes and edges: GraphML, the JSON of several tools, OBO and Cypher."""

import io
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from kgpath.io.cypher import merged_fact
from kgpath.io.dates.written import WrittenDates
from kgpath.io.readers.fact_tables import read_facts
from kgpath.io.readers.named_facts import NamedFacts
from kgpath.io.reading import Reading
from kgpath.io.roles.headers import recognise
from kgpath.io.roles.option import IN_ORDER
from kgpath.io.source import Property
from kgpath.io.tables.content import parsing
from kgpath.io.tables.frames import records_table
from kgpath.io.tables.table import Table
from kgpath.io.tables.text import numbered_lines, utf8
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

Record = dict[str, Any]

_EDGE_LISTS = ("links", "edges", "relationships")
_WRAPPERS = ("data", "attributes", "properties")
"""The keys under which Cytoscape, Graphology and Neo4j keep what they know of a node or an edge."""


def read_graphml(path: Path, content: bytes, reading: Reading) -> NamedFacts:
    from networkx import read_graphml as parse

    with parsing(path, "GraphML"):
        graph = parse(io.BytesIO(content), force_multigraph=True)
    edges = [
        data | {"source": source, "target": target, "key": key}
        for source, target, key, data in graph.edges(keys=True, data=True)
    ]
    nodes = [data | {"id": key} for key, data in graph.nodes(data=True)]
    return _facts(str(path), nodes, edges, graph.is_directed(), reading)


def json_graph(table: Table, reading: Reading) -> NamedFacts | None:
    """The facts of JSON that lists nodes and edges, as NetworkX, D3 and Cytoscape write it; or None for other JSON."""
    keys = set(table.header or ())
    is_document = len(table) == 1 and not keys.isdisjoint(("elements", "graph", *_EDGE_LISTS))
    if table.separator or not (is_document or "data" in keys or keys >= {"nodes", "relationships"}):
        return None
    columns = {name: table.cells(index) for index, name in enumerate(table.header or ())}
    if not all(isinstance(cells, list) for cells in columns.values()):
        return None
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    document: Record = rows[0] if is_document else {"elements": rows}
    if keys >= {"nodes", "relationships"}:  # a graph for each text, as extraction gives them
        document = {name: [item for row in rows for item in _records(row[name])] for name in ("nodes", "relationships")}
    for key in ("elements", "graph"):
        if isinstance(document.get(key), dict) and not document[key].keys().isdisjoint(_EDGE_LISTS):
            document = document[key]
    elements = [row for row in _records(document.get("elements")) if is_document or row.keys() & {"id", "source"}]
    edges = [row for name in _EDGE_LISTS for row in _records(document.get(name))]
    edges += [row for row in elements if "source" in row and "target" in row]
    nodes = _records(document.get("nodes", document.get("entities")))
    nodes += [row for row in elements if "source" not in row or "target" not in row]
    # D3 refers to a node without an id by its place.
    nodes = [{"id": node.get("key", place)} | node for place, node in enumerate(nodes)]
    return _facts(table.origin, nodes, edges, document.get("directed") is not False, reading) if edges else None


def read_apoc_json(path: Path, content: bytes, reading: Reading) -> NamedFacts:
    """The JSON Lines of Neo4j's `apoc.export.json`."""
    with parsing(path, "APOC's JSON"):
        lines = numbered_lines(path, utf8(path, content, reading.encoding))
        rows = [json.loads(line) for line in lines.values()]
        edges = [row for row in rows if row["type"] == "relationship"]
        nodes = [row for row in rows if row["type"] == "node"]
        nodes = nodes or [row[end] for row in edges for end in ("start", "end")]
        nodes = [row.get("properties", {}) | {"id": row["id"], ":LABEL": row.get("labels")} for row in nodes]
        edges = [
            row.get("properties", {}) | {"head": row["start"]["id"], "relation": row["label"], "tail": row["end"]["id"]}
            for row in edges
        ]
    return _facts(str(path), nodes, edges, True, reading)


def read_obo(path: Path, content: bytes, reading: Reading) -> NamedFacts:
    """Its `is_a` and `relationship` lines. Obsolete terms are left out."""
    from obonet import read_obo as parse

    with parsing(path, "OBO"):
        # Without an ontology's name, obonet warns through the root logger.
        text = utf8(path, content, reading.encoding).decode()
        graph = parse(io.StringIO(text if re.search("(?m)^ontology:", text) else f"ontology: unnamed\n{text}"))
    named = [(term["id"], term.get("name", ""), "") for term in graph.graph["typedefs"]]
    terms = [(key, term.get("name", ""), term.get("namespace", "")) for key, term in graph.nodes(data=True)]
    defined = {key: term["def"].rpartition('"')[0].lstrip('"') for key, term in graph.nodes(data=True) if "def" in term}
    definitions = Property(str(path), "description", "def", list(defined), list(defined.values()))
    facts = NamedFacts.of([(head, key, tail) for head, tail, key in graph.edges])
    return replace(facts, nodes=terms + named, properties=[definitions])


def read_cypher(path: Path, content: bytes, reading: Reading) -> NamedFacts:
    """The statements that kgpath writes, and no others."""
    rows = []
    for number, line in numbered_lines(path, utf8(path, content, reading.encoding)).items():
        row = merged_fact(line)
        if row is None:
            raise InputError(f"Line {number} of {path} is not Cypher that kgpath wrote. Export the graph as CSV.")
        rows.append(row)
    facts = NamedFacts.of([fact for fact, _ in rows])
    return replace(facts, dates=WrittenDates.of(str(path), [dates for _, dates in rows]))


def _records(listed: Any) -> list[Record]:
    """The objects of a list, or of an object that has them by id, each with what it wraps among its own keys."""
    if isinstance(listed, dict):
        listed = [{"id": key} | row for key, row in listed.items() if isinstance(row, dict)]
    records = []
    for row in listed if isinstance(listed, list) else ():
        if not isinstance(row, dict):
            row = dict(zip(IN_ORDER.get(len(row), ()), row, strict=False)) if isinstance(row, list) else {"id": row}
        wrapped = [row[key] for key in _WRAPPERS if isinstance(row.get(key), dict)]
        # Once D3 has drawn a graph, an edge holds its ends themselves.
        ends = {end: row[end].get("id") for end in ("source", "target") if isinstance(row.get(end), dict)}
        plain = {key: value for key, value in row.items() if value is not None and value not in wrapped}
        records.append({key: value for inner in wrapped for key, value in inner.items()} | plain | ends)
    return records


def _facts(origin: str, nodes: list[Record], edges: list[Record], is_directed: bool, reading: Reading) -> NamedFacts:
    """The edges are read as a table. A multigraph's keys are the relations if they are names, and nothing else is."""
    keys = {str(edge.get("key", 0)) for edge in edges}
    # An edge's id is unique, and ends in a number.
    is_unique = len(keys) == len(edges) and any(key[-1:].isdecimal() for key in keys)
    are_names = not is_unique and not any(map(str.isdecimal, keys))
    attributes = sorted({str(name) for edge in edges for name in edge})
    named = recognise(attributes)
    is_keyed = are_names and named is not None and "relation" not in named
    rows = [
        {name: value for name, value in edge.items() if name not in ("id", "key")}
        | ({"relation": edge["key"]} if is_keyed else {})
        for edge in edges
    ]
    if not all(rows):
        raise InputError(f"The edges of {origin} are not objects with a source and a target. Write them as such.")
    facts = read_facts(records_table(origin, rows), reading)
    if not is_directed:
        notice(f"{origin} is undirected, so each edge is read in both directions.")
        facts = facts.both_ways()
    return replace(facts, node_tables=[records_table(origin, nodes)] if nodes else [])
