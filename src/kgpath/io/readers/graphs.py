"""Choosing the reader of a whole graph."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.io.addresses import without_password
from kgpath.io.readers.endpoint import read_endpoint
from kgpath.io.readers.folders import read_path, source_of
from kgpath.io.readers.formats import table_facts
from kgpath.io.readers.objects import count_edge_times, read_object
from kgpath.io.reading import Reading
from kgpath.io.roles.option import ROLES
from kgpath.io.source import Source
from kgpath.io.tables.frames import frame_table
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError


def read_graph(data: Any, reading: Reading, sparql: str | bool = False) -> Source:
    """The facts of a file, a folder, an endpoint, a DataFrame, or an object of PyG or PyKEEN."""
    if sparql:
        facts = read_endpoint(data, None if sparql is True else sparql, reading)
        return source_of(without_password(data), [("train", facts)], reading)
    if isinstance(data, str | os.PathLike):
        return read_path(Path(data).expanduser(), reading)
    if isinstance(data, pd.DataFrame):
        return source_of("the DataFrame", [("train", table_facts(frame_table(data), reading))], reading)
    if reading.sql is not None:
        raise InputError(f"{argument('sql')} reads tables, and a {type(data).__name__} has none. Leave it out.")
    count = count_edge_times(data)
    text = f"The `time` of the edges is dropped. To keep it, give a DataFrame of {', '.join(ROLES)} and time."
    reading.report.drop("dates of edges", count, text)
    return source_of(f"the {type(data).__name__}", read_object(data), reading)
