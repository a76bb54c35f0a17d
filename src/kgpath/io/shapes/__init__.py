"""Constraints as files: SHACL shapes to write and to read, and OWL's characteristics to read."""

from kgpath.io.shapes.reader import read_constraints
from kgpath.io.shapes.writer import shapes_text

__all__ = ["read_constraints", "shapes_text"]
