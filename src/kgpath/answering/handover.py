"""A table of facts in the forms that other tools take: a workbook, RDF, or Neo4j's import files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.answering.explanation_text import fact_text, reasons_text
from kgpath.data.dataset import Dataset
from kgpath.data.readers.rdf import as_term, needs_pyoxigraph
from kgpath.support import export
from kgpath.support.errors import InputError
from kgpath.support.files import write_bytes

WORKBOOK, NEO4J = ".xlsx", ".neo4j"
NEO4J_FILES = ("nodes.csv", "relationships.csv")
_RDF = (".nt", ".ttl")
SUFFIXES = (*export.SUFFIXES, WORKBOOK, *_RDF, NEO4J)


def check_path(path: Path, of_facts: bool = True) -> None:
    """Refuse a path that `write` could not write, before the table is computed."""
    suffixes, suffix = SUFFIXES if of_facts else (*export.SUFFIXES, WORKBOOK), path.suffix.lower()
    if suffix not in suffixes:
        raise InputError(f"Cannot tell the format of {path}. End its name in one of {', '.join(suffixes)}.")
    if path.exists() and path.is_dir() != (suffix == NEO4J):
        raise InputError(
            f"{path} is a folder. Give the name of a file."
            if path.is_dir()
            else f"{path} is a file, and Neo4j's two files need a folder. Choose another name."
        )
    if suffix in _RDF:
        needs_pyoxigraph(f"Writing {path}")


def files_of(path: Path) -> list[Path]:
    """Those that `write` would replace."""
    return [path / name for name in NEO4J_FILES] if path.suffix.lower() == NEO4J else [path]


def write(table: pd.DataFrame, path: Path, data: Dataset) -> None:
    """In the format that the suffix names."""
    check_path(path, {"head", "relation", "tail"} <= set(table.columns))
    if (suffix := path.suffix.lower()) == WORKBOOK:
        write_bytes(path, export.workbook(_readable(table)))
    elif suffix in _RDF:
        write_bytes(path, _rdf(table, data, suffix))
    elif suffix == NEO4J:
        for file, part in zip(files_of(path), _neo4j(table, data), strict=True):
            write_bytes(file, part.to_csv(index=False).encode())
    else:
        export.write_table(table, path)


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """Reasons as lines of text, in place of the lists that programs read."""
    rows, table = table.to_dict("records"), pd.DataFrame(table).drop(columns=["walks", "parts"], errors="ignore")
    if rows and {"paths", "walks", "rules"} <= rows[0].keys():
        table["paths"] = ["\n".join(reasons_text(row)) for row in rows]
        table["rules"] = ["\n".join(rule["rule"] for rule in row["rules"]) for row in rows]
    if "instead" in table:
        table["instead"] = [_instead(row["instead"]) for row in rows]
    return table


def _instead(rows: Sequence[Mapping[str, Any]]) -> str:
    return "\n".join(f"{row['probability']:.0%} {fact_text(row)}" for row in rows)


def _ids(table: pd.DataFrame, data: Dataset) -> list[tuple[int, int, int]]:
    names = data.entities, data.relations, data.entities
    columns = (table.get(f"{role}_id", table[role]) for role in ("head", "relation", "tail"))
    return list(zip(*(map(own.find, column) for own, column in zip(names, columns, strict=True)), strict=True))


def _rdf(table: pd.DataFrame, data: Dataset, suffix: str) -> bytes:
    from pyoxigraph import RdfFormat, Triple, serialize

    entities, relations = data.entities.keys, data.relations.keys
    triples = (
        Triple(as_term(entities[head]), as_term(relations[relation], may_be_blank=False), as_term(entities[tail]))
        for head, relation, tail in dict.fromkeys(_ids(table, data))
    )
    return serialize(triples, format=RdfFormat.from_extension(suffix[1:])) or b""


def _neo4j(table: pd.DataFrame, data: Dataset) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For `neo4j-admin database import`. No spreadsheet opens these, so names stay as they are."""
    facts, entities = _ids(table, data), data.entities
    nodes = [
        (
            entities.keys[one],
            (entities.labels or entities.keys)[one] or entities.keys[one],
            entities.types[one].replace("|", ";") if entities.types else "",
        )
        for one in sorted({end for head, _, tail in facts for end in (head, tail)})
    ]
    edges = [
        (entities.keys[head], data.relations.keys[relation], entities.keys[tail]) for head, relation, tail in facts
    ]
    relationships = pd.DataFrame(edges, columns=[":START_ID", ":TYPE", ":END_ID"])
    if "probability" in table:
        relationships["probability:double"] = table["probability"].to_numpy()
    return pd.DataFrame(nodes, columns=["id:ID", "name", ":LABEL"]), relationships
