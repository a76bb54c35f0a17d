"""Pairs of entities, or of relations, that a user has accepted as one or rejected.

`sources` turns a file or an object into `NamedPairs`, through `columns` if it is a table. `lookup` finds their ids.
"""

from kgpath.io.pairs.decided import DecidedPairs, Pairs
from kgpath.io.pairs.lookup import read_pairs

__all__ = ["DecidedPairs", "Pairs", "read_pairs"]
