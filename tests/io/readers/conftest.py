from pathlib import Path

import pytest
from sources import advised_source

from kgpath.support.arguments import with_flags
from kgpath.support.errors import InputError


@pytest.fixture(autouse=True)
def _as_on_the_command_line(monkeypatch):
    monkeypatch.setattr(InputError, "__str__", lambda error: with_flags(ValueError.__str__(error)))


@pytest.fixture(scope="session")
def inputs():
    return Path(__file__).parents[2] / "fixtures" / "inputs"


@pytest.fixture(scope="session")
def named():
    """A function from a source and some of its rows to the set of those rows by name."""

    def named(source, rows=None):
        entity, relation = source.entities.keys, source.relations.keys
        rows = source.facts if rows is None else rows
        return {(entity[h], relation[r], entity[t], *label) for h, r, t, *label in rows.tolist()}

    return named


@pytest.fixture
def write(tmp_path):
    """A function that writes text or bytes to a new file."""

    def write(content, name="graph.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write, named):
    """A function from a file's content to its facts."""
    return lambda content, name="graph.csv", **options: named(advised_source(write(content, name), **options))


@pytest.fixture
def folder(write, tmp_path):
    """A function that writes files whose rows are given as "a r b; c r d", and returns their folder."""

    def folder(files):
        for name, rows in files.items():
            write("".join("\t".join(row.split()) + "\n" for row in rows.split(";")), name)
        return tmp_path

    return folder
