"""From the files, folders, stores and objects that people have to a `Source`.

`folders` chooses the files, and `formats` a reader for each. Most become a `Table` (`tables`), perhaps through a query
(`sql`, `known`). Its columns get their `roles` and become `Facts` (`facts`). `encoding` numbers the facts of all files
together. What cannot be read is refused with remedies, which are tried before they are printed (`report`).
"""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.io.addresses import without_password
from kgpath.io.readers.encoding import encode
from kgpath.io.readers.facts import Options
from kgpath.io.readers.folders import read_path, source_of
from kgpath.io.readers.formats import table_facts
from kgpath.io.readers.given_facts import with_negatives
from kgpath.io.readers.headers import Columns, parse_option
from kgpath.io.readers.nodes import with_names
from kgpath.io.readers.objects import read_object
from kgpath.io.readers.queries import read_queries
from kgpath.io.readers.sparql import read_endpoint
from kgpath.io.readers.tables import frame_table
from kgpath.io.source import Source
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError

__all__ = ["read_graph", "read_queries", "with_names", "with_negatives"]


def read_graph(
    source: Any,
    *,
    columns: Columns = None,
    skip_bad_rows: bool = False,
    sql: str | None = None,
    sparql: str | bool = False,
) -> Source:
    """Read a file, a folder, an endpoint, a DataFrame, or an object of PyG or PyKEEN. The arguments are `load`'s."""
    options = Options(parse_option(columns), skip_bad_rows, sql)
    if sparql:
        facts = read_endpoint(source, None if sparql is True else sparql, options)
        return source_of(without_password(source), [("train", facts)], options)
    if isinstance(source, str | os.PathLike):
        return read_path(Path(source).expanduser(), options)
    if isinstance(source, pd.DataFrame):
        return source_of("the DataFrame", [("train", table_facts(frame_table(source), options))], options)
    if sql is not None:
        raise InputError(f"{argument('sql')} reads tables, and a {type(source).__name__} has none. Leave it out.")
    return encode(f"the {type(source).__name__}", read_object(source))
