"""Files that hold a whole graph: GraphML and node-link JSON through NetworkX, and OBO through obonet."""

import io
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from kgpath.data.readers.content import reading
from kgpath.data.readers.encoding import Facts
from kgpath.data.readers.facts import Options, read_facts
from kgpath.data.readers.headers import recognise
from kgpath.data.readers.nodes import node_entries, properties_of_nodes
from kgpath.data.readers.tables import frame_table
from kgpath.data.readers.text import utf8
from kgpath.data.source import Property
from kgpath.support.messages import notice

if TYPE_CHECKING:
    from networkx import MultiGraph


def read_graphml(path: Path, content: bytes, options: Options) -> Facts:
    from networkx import read_graphml as parse

    with reading(path, "GraphML"):
        return _facts(path, parse(io.BytesIO(content), force_multigraph=True), options)


def is_node_link(content: bytes) -> bool:
    """One JSON object with a list of nodes, and one of edges."""
    lists = (re.search(rb'"(%b)"\s*:\s*\[' % names, content) for names in (b"nodes", b"links|edges"))
    return content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and all(lists)


def read_node_link(path: Path, content: bytes, options: Options) -> Facts:
    from networkx import node_link_graph

    with reading(path, "node-link JSON"):
        document = {"directed": True} | json.loads(utf8(str(path), content)) | {"multigraph": True}
        return _facts(path, node_link_graph(document, edges="links" if "links" in document else "edges"), options)


def read_apoc_json(path: Path, content: bytes, options: Options) -> Facts:
    """The JSON Lines of Neo4j's `apoc.export.json`."""
    with reading(path, "APOC's JSON"):
        rows = [json.loads(line) for line in utf8(str(path), content).splitlines() if line.strip()]
        edges = [row for row in rows if row["type"] == "relationship"]
        nodes = [row for row in rows if row["type"] == "node"] or [
            row[end] for row in edges for end in ("start", "end")
        ]
        facts = Facts.of([(row["start"]["id"], row["label"], row["end"]["id"]) for row in edges])
        about = [row.get("properties", {}) | {"id": row["id"], ":LABEL": row.get("labels")} for row in nodes]
    return _with_nodes(path, facts, about)


def read_obo(path: Path, content: bytes, options: Options) -> Facts:
    """Its `is_a` and `relationship` lines. Obsolete terms are left out."""
    from obonet import read_obo as parse

    with reading(path, "OBO"):
        # Without an ontology's name, obonet warns through the root logger.
        text = utf8(str(path), content).decode()
        graph = parse(io.StringIO(text if re.search("(?m)^ontology:", text) else f"ontology: unnamed\n{text}"))
    named = [(term["id"], term.get("name", ""), "") for term in graph.graph["typedefs"]]
    terms = [(key, term.get("name", ""), term.get("namespace", "")) for key, term in graph.nodes(data=True)]
    defined = {key: term["def"].rpartition('"')[0].lstrip('"') for key, term in graph.nodes(data=True) if "def" in term}
    definitions = Property(str(path), "description", "def", list(defined), list(defined.values()))
    facts = Facts.of([(head, key, tail) for head, tail, key in graph.edges])
    return replace(facts, nodes=terms + named, properties=[definitions])


def _facts(path: Path, graph: "MultiGraph", options: Options) -> Facts:
    """Its edges are read as a table. A multigraph's keys are the relations if they are names, and nothing else is."""
    listed = list(graph.edges(keys=True, data=True))
    keys, attributes = {key for _, _, key, _ in listed}, {str(name) for *_, data in listed for name in data}
    # An edge's id is unique, and ends in a number.
    are_names = all(isinstance(key, str) for key in keys) and (
        len(keys) < len(listed) or not any(key[-1:].isdecimal() for key in keys)
    )
    keyed = are_names and "relation" not in (recognise(sorted(attributes)) or {})
    rows = [data | {"source": a, "target": b} | ({"relation": key} if keyed else {}) for a, b, key, data in listed]
    if not graph.is_directed():
        notice(f"{path} is undirected, so each edge is read in both directions.")
        rows += [row | {"source": row["target"], "target": row["source"]} for row in rows]
    edges = pd.DataFrame(rows, dtype=object)
    facts = read_facts(frame_table(edges.drop(columns="id", errors="ignore"), str(path)), options)
    return _with_nodes(path, facts, [data | {"id": key} for key, data in graph.nodes(data=True)])


def _with_nodes(path: Path, facts: Facts, nodes: list[dict]) -> Facts:
    table = frame_table(pd.DataFrame(nodes, dtype=object), str(path))
    return replace(facts, nodes=node_entries(table), properties=properties_of_nodes(table))
