"""From a file, a DataFrame or a list to `NamedPairs`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kgpath.io.pairs.columns import table_pairs
from kgpath.io.pairs.decided import End, NamedPairs
from kgpath.io.readers import rdf
from kgpath.io.readers.formats import FORMATS
from kgpath.io.readers.owl import OWL
from kgpath.io.reading import Reading
from kgpath.io.report import Triple, counted
from kgpath.io.tables.column import Column
from kgpath.io.tables.content import read_bytes, suffix_of
from kgpath.io.tables.files import content_table
from kgpath.io.tables.frames import frame_table, records_table
from kgpath.io.tables.table import Shape
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

SAME_AS = f"{OWL}sameAs"
DIFFERENT_FROM = f"{OWL}differentFrom"
EQUIVALENT_PROPERTY = f"{OWL}equivalentProperty"
INVERSE_OF = f"{OWL}inverseOf"


def named_pairs(source: Any, shape: Shape, reading: Reading) -> NamedPairs:
    """Those of one file, DataFrame, list of pairs or list of records."""
    if isinstance(source, pd.DataFrame):
        return table_pairs(frame_table(source))
    if isinstance(source, list | tuple):
        if source and all(isinstance(row, dict) for row in source):
            return table_pairs(records_table("the list", list(source)))
        if all(isinstance(row, list | tuple) for row in source):
            return table_pairs(frame_table(pd.DataFrame(list(map(tuple, source)), dtype=object), "the list"))
    if not isinstance(source, str | Path):
        raise InputError("Pairs must be a file, a DataFrame or a list of (first, second), of which `first` is kept.")
    path = Path(source).expanduser()
    content = read_bytes(path, reading)
    if any(known.read is rdf.read_rdf and known.fits(path, content) for known in FORMATS):
        return _statement_pairs(str(path), rdf.read_statements(path, content, reading))
    if not content.strip() and suffix_of(path) != ".jsonl":  # any other table without rows still has its header
        raise InputError(f"{path} is empty. Give it rows of first and second, or leave it out.")
    return table_pairs(content_table(path, content, shape, reading))


def _statement_pairs(origin: str, statements: list[Triple]) -> NamedPairs:
    """The subject of a statement is the one to keep."""
    properties = (SAME_AS, DIFFERENT_FROM, EQUIVALENT_PROPERTY, INVERSE_OF)
    rows = [row for row, statement in enumerate(statements) if statement[1] in properties]
    names = "owl:sameAs, owl:differentFrom, owl:equivalentProperty or owl:inverseOf"
    if statements and not rows:
        raise InputError(f"{origin} has no statement with {names}. Give a file that says which names are one.")
    if len(rows) < len(statements):
        notice(f"Ignored {counted(len(statements) - len(rows), 'statement')} of {origin} without {names}.")
    subjects, predicates, objects = (Column.of(statements[row][place] for row in rows) for place in range(3))
    blank = Column.constant("", len(rows))
    return NamedPairs(
        origin=origin,
        unit="statement",
        lines=np.array(rows, np.int64) + 1,
        first=End(blank, subjects),
        second=End(blank, objects),
        verdicts=np.where(predicates.equals(DIFFERENT_FROM), 0, 1),
        is_inverse=predicates.equals(INVERSE_OF),
        kinds=Column(["", "relation"], predicates.equals(EQUIVALENT_PROPERTY, INVERSE_OF).astype(np.int64)),
        usual_kinds=Column.constant("entity", len(rows)),
        is_unlikely=np.zeros(len(rows), bool),
    )
