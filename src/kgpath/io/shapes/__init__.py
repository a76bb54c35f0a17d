"""Constraints as files: SHACL shapes to write and to read, and OWL's characteristics to read."""

from kgpath.io.shapes.reader import read_constraints

__all__ = ["read_constraints"]
