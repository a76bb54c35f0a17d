"""The constraints that a user's file declares."""

from pathlib import Path

from kgpath.graph.constraints.constraint import Constraint
from kgpath.graph.names import Names
from kgpath.io.reading import Reading
from kgpath.support.errors import InputError


def read_constraints(path: str | Path, entities: Names, relations: Names, reading: Reading) -> tuple[Constraint, ...]:
    """The constraints of a SHACL or OWL file that fit the names, sorted. `reading.report` names all others."""
    raise InputError(f"Constraints cannot be read yet, from {path} or any file.")
