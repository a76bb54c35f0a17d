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
from kgpath.data.readers.nodes import node_entries
from kgpath.data.readers.tables import frame_table
from kgpath.data.readers.text import utf8
from kgpath.support.messages import notice

if TYPE_CHECKING:
    from networkx import MultiGraph


def read_graphml(path: Path, content: bytes, options: Options) -> Facts:
    from networkx import read_graphml as parse

    with reading(path, "GraphML"):
        return _facts(path, parse(io.BytesIO(content), force_multigraph=True), options, keyed=False)


def is_node_link(content: bytes) -> bool:
    """One JSON object with a list of nodes, and one of edges."""
    lists = (re.search(rb'"(%b)"\s*:\s*\[' % names, content) for names in (b"nodes", b"links|edges"))
    return content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and all(lists)


def read_node_link(path: Path, content: bytes, options: Options) -> Facts:
    from networkx import node_link_graph

    with reading(path, "node-link JSON"):
        document = {"directed": True} | json.loads(utf8(str(path), content)) | {"multigraph": True}
        return _facts(path, node_link_graph(document, edges="links" if "links" in document else "edges"), options)


def read_obo(path: Path, content: bytes, options: Options) -> Facts:
    """Its `is_a` and `relationship` lines. Obsolete terms are left out."""
    from obonet import read_obo as parse

    with reading(path, "OBO"):
        graph = parse(io.StringIO(utf8(str(path), content).decode()))
    named = [(term["id"], term.get("name", ""), "") for term in graph.graph["typedefs"]]
    terms = [(key, term.get("name", ""), term.get("namespace", "")) for key, term in graph.nodes(data=True)]
    return replace(Facts.of([(head, key, tail) for head, tail, key in graph.edges]), nodes=terms + named)


def _facts(path: Path, graph: "MultiGraph", options: Options, keyed: bool = True) -> Facts:
    """Its edges are read as a table. A multigraph's keys are the relations if they are names, and nothing else is."""
    rows = [
        (data or {"relation": key} if keyed and isinstance(key, str) else data) | {"source": head, "target": tail}
        for head, tail, key, data in graph.edges(keys=True, data=True)
    ]
    if not graph.is_directed():
        notice(f"{path} is undirected, so each edge is read in both directions.")
        rows += [row | {"source": row["target"], "target": row["source"]} for row in rows]
    edges, nodes = (
        pd.DataFrame(own, dtype=object) for own in (rows, [data | {"id": key} for key, data in graph.nodes(data=True)])
    )
    facts = read_facts(frame_table(edges.drop(columns="id", errors="ignore"), str(path)), options)
    return replace(facts, nodes=node_entries(frame_table(nodes, str(path))))
