"""The queries that this user has typed, which a run may therefore repeat without `trust`.

They are noted in the user's cache when they are run. A run can say anything of itself, so nothing in it is believed.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from kgpath.support.files import cache_dir, write_bytes


def note_as_own(name: str, read_with: Mapping[str, Any]) -> None:
    """Note the queries with which the data of that `name` has just been read, if the cache can be written."""
    for path in _notes(name, read_with):
        with suppress(OSError):
            write_bytes(path, b"")


def are_own(name: str, read_with: Mapping[str, Any]) -> bool:
    """Whether all its queries are noted. In a cache that users share, another's note does not count."""
    try:
        owners = [path.lstat().st_uid for path in _notes(name, read_with)]
    except OSError:
        return False
    return not hasattr(os, "getuid") or all(owner == os.getuid() for owner in owners)


def _notes(name: str, read_with: Mapping[str, Any]) -> list[Path]:
    """An endpoint is noted together with what it is asked. SQL reaches nothing but the file that it is given."""
    queries = [["sql", read_with["sql"]]] if read_with.get("sql") else []
    if read_with.get("sparql"):
        queries.append(["sparql", read_with["sparql"], name])
    return [cache_dir() / "own-queries" / hashlib.sha256(json.dumps(query).encode()).hexdigest() for query in queries]
