"""From the files, folders and objects that people have to a `Source`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kgpath.data.source import Source
from kgpath.graph.names import Names
from kgpath.support.errors import InputError


def read_graph(
    source: Any, *, columns: str | Sequence[str] | None = None, skip_bad_rows: bool = False
) -> Source:
    """Read a TSV file, or a folder of train, valid and test files."""
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    stems = ("train", "valid|dev", "test")
    files = [path]
    if path.is_dir():
        files = [next(f for s in stem.split("|") for f in path.glob(f"{s}.*")) for stem in stems]
    splits = [[line.split("\t") for line in file.read_text("utf-8").splitlines() if line] for file in files]
    entities = Names("entity", sorted({name for rows in splits for row in rows for name in row[::2]}))
    relations = Names("relation", sorted({row[1] for rows in splits for row in rows}))
    e, r = entities.ids, relations.ids
    ids = [np.array([(e[a], r[b], e[c]) for a, b, c in rows], np.int64).reshape(-1, 3) for rows in splits]
    return Source(entities, relations, ids[0], *ids[1:3])  # type: ignore[arg-type]
