"""From the files, folders and objects that people have to a `Source`.

`folders` chooses the files, and `formats` a reader for each. Most become a `Table` (`tables`), whose columns get their
`roles` and become `Facts` (`facts`). `encoding` numbers the facts of all files together.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.data.readers.encoding import encode
from kgpath.data.readers.facts import Options, read_facts
from kgpath.data.readers.folders import read_path
from kgpath.data.readers.given_facts import with_negatives
from kgpath.data.readers.headers import parse_option
from kgpath.data.readers.nodes import with_names
from kgpath.data.readers.objects import read_object
from kgpath.data.readers.queries import read_queries
from kgpath.data.readers.tables import frame_table
from kgpath.data.source import Source

__all__ = ["read_graph", "read_queries", "with_names", "with_negatives"]


def read_graph(source: Any, *, columns: str | Sequence[str] | None = None, skip_bad_rows: bool = False) -> Source:
    """Read a file, a folder, a DataFrame, a PyG `Data` or `HeteroData`, or a PyKEEN factory or data set.

    Args:
        columns: The head, relation and tail columns, by name or by position from 1; or only head and tail.
        skip_bad_rows: Leave out malformed rows instead of refusing the file.
    """
    options = Options(parse_option(columns, [3, 2]), skip_bad_rows)
    if isinstance(source, str | os.PathLike):
        return read_path(Path(source).expanduser(), options)
    if isinstance(source, pd.DataFrame):
        return encode("the DataFrame", [("train", read_facts(frame_table(source), options))])
    return encode(f"the {type(source).__name__}", read_object(source))
