"""The formats that facts come in. The first that fits a file's content or suffix reads it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from kgpath.data.readers import graph_files, rdf
from kgpath.data.readers.content import name_parts, read_bytes
from kgpath.data.readers.encoding import Facts
from kgpath.data.readers.facts import Options, facts_shape, read_facts
from kgpath.data.readers.tables import TABLE_SUFFIXES, parse_table


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    fits: Callable[[bytes], object]
    read: Callable[[Path, bytes, Options], Facts]


def _starts(pattern: bytes) -> Callable[[bytes], object]:
    return re.compile(pattern, re.DOTALL).match


_XML = rb"(\xef\xbb\xbf)?\s*(<[?!].{0,4000}?)?"
FORMATS = (
    Format((".graphml",), _starts(_XML + rb"<graphml\s"), graph_files.read_graphml),
    Format((".rdf", ".owl"), _starts(_XML + rb"<rdf:RDF\s"), rdf.read_rdf),
    Format(rdf.SUFFIXES, _starts(rb"\s*@prefix \S*: +<"), rdf.read_rdf),
    Format((".obo",), _starts(rb"format-version: 1"), graph_files.read_obo),
    Format(
        (),
        _starts(rb'\{"type": ?"(node"[^\n]*"(labels|properties)"|relationship"[^\n]*"start": ?\{)'),
        graph_files.read_apoc_json,
    ),
    Format((), graph_files.is_node_link, graph_files.read_node_link),
)
SUFFIXES = (*TABLE_SUFFIXES, *(suffix for one in FORMATS for suffix in one.suffixes), ".kb")


def read_file(path: Path, options: Options) -> Facts:
    """Whatever fits no other format is a table."""
    content, suffix = read_bytes(path), name_parts(path)[1]
    for one in FORMATS:
        if suffix in one.suffixes or one.fits(content):
            return one.read(path, content, options)
    table = parse_table(path, content, facts_shape(options))
    del content  # a large file is held once less
    return read_facts(table, options)
