"""Facts or duplicates in the forms that other tools take: a workbook, RDF, Neo4j's import files, or updates."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.answering.export.exporting import names_by_role
from kgpath.answering.presentation.plain_text import (
    Row,
    attributes_text,
    best_walks,
    fact_text,
    fault_text,
    remedy_text,
    walk_text,
)
from kgpath.graph.dataset import Dataset
from kgpath.graph.ledger import keys_by_id
from kgpath.io import export
from kgpath.io.cypher import merge_statement
from kgpath.io.dates.columns import DATE_COLUMNS
from kgpath.io.left_out import ROLES
from kgpath.io.source import RDF_TYPE
from kgpath.storage.outputs import check_output, check_replaceable, note_output
from kgpath.support.errors import InputError
from kgpath.support.files import write_bytes
from kgpath.support.messages import notice

WORKBOOK = ".xlsx"
NEO4J = ".neo4j"
NEO4J_FILES = ("nodes.csv", "relationships.csv")
_UPDATE = ".ru"
_CYPHER = ".cypher"
_RDF = (".nt", ".ttl", _UPDATE)
SUFFIXES = (*export.SUFFIXES, WORKBOOK, *_RDF, NEO4J, _CYPHER)


def check_path(path: Path, of_facts: bool = True, of_pairs: bool = False) -> None:
    """Refuse a path that `write` could not write, before the table is computed."""
    suffix = path.suffix.lower()
    suffixes = SUFFIXES if of_facts else (*export.SUFFIXES, WORKBOOK, *(_RDF if of_pairs else ()))
    if suffix not in suffixes:
        raise InputError(f"Cannot tell the format of {path}. End its name in one of {', '.join(suffixes)}.")
    if suffix != NEO4J and path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if suffix == NEO4J and path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, and Neo4j's two files need a folder. Choose another name.")
    if suffix in _RDF:
        from kgpath.io.readers.rdf import needs_pyoxigraph

        needs_pyoxigraph(f"Writing {path}")


def files_of(path: Path) -> list[Path]:
    """Those that `write` would replace."""
    return [path / name for name in NEO4J_FILES] if path.suffix.lower() == NEO4J else [path]


def check_files(path: Path, trained_on: Sequence[str], overwrite: bool, option: str) -> None:
    """Refuse a path at which `write` would replace something that must be kept. The user gave it as `option`."""
    for file in files_of(path):
        check_output(file, trained_on=trained_on, option=option)
        check_replaceable(file, overwrite, option)


def write(table: pd.DataFrame, path: Path, data: Dataset) -> None:
    """In the format that the suffix names."""
    of_pairs = {"first", "second"} <= set(table.columns)
    check_path(path, set(ROLES) <= set(table.columns) and not of_pairs, of_pairs)
    suffix = path.suffix.lower()
    if of_pairs:
        _write_pairs(table, path, data)
    elif suffix == WORKBOOK:
        write_bytes(path, export.workbook(_readable(table)))
    elif suffix in _RDF:
        write_bytes(path, _facts_as_rdf(_assertable(table, path), data, suffix))
    elif suffix == _CYPHER:
        table = _assertable(table, path)
        lines = (merge_statement(*fact, dates) for fact, dates in zip(_keys(table, data), _dates(table), strict=True))
        write_bytes(path, "".join(f"{line}\n" for line in dict.fromkeys(lines)).encode())
    elif suffix == NEO4J:
        for file, part in zip(files_of(path), _neo4j(_assertable(table, path), data), strict=True):
            write_bytes(file, export.delimited_text([part.columns, *part.to_numpy().tolist()], ",", "\n").encode())
    else:
        export.write_table(table, path)
    for file in files_of(path):
        note_output(file)


def _write_pairs(table: pd.DataFrame, path: Path, data: Dataset) -> None:
    from kgpath.answering.export.pairs import owl_statements, with_reasons_as_text  # the readers are slow to import

    suffix = path.suffix.lower()
    if suffix in _RDF:
        write_bytes(path, _rdf(owl_statements(table, data, path), suffix))
    elif suffix == WORKBOOK:
        write_bytes(path, export.workbook(with_reasons_as_text(table, "\n")))
    else:
        export.write_table(with_reasons_as_text(table, "; ") if suffix in (".csv", ".tsv") else table, path)


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """Reasons as lines of text, in place of the lists that programs read."""
    rows = table.to_dict("records")
    table = pd.DataFrame(table).drop(columns=["walks", "attributes", "parts"], errors="ignore")
    if rows and {"paths", "walks", "rules"} <= rows[0].keys():
        table["paths"] = ["\n".join([*map(walk_text, best_walks(row)), *attributes_text(row)]) for row in rows]
        table["rules"] = ["\n".join(rule["rule"] for rule in row["rules"]) for row in rows]
    if "dates" in table:
        table["dates"] = [row["dates"]["text"] if isinstance(row["dates"], dict) else "" for row in rows]
    if "overlaps" in table:
        table["overlaps"] = ["\n".join(map(fact_text, row["overlaps"])) for row in rows]
    if "instead" in table:
        table["instead"] = [_instead(row["instead"]) for row in rows]
    if {"verdict", "fault", "breaks", "instead"} <= set(table.columns):
        table["instead"] = [_instead(row["instead"]) or remedy_text(row) for row in rows]
        table["fault"] = [fault_text(row) for row in rows]
        table["breaks"] = ["\n".join(fault_text({"fault": kind}) for kind in row["breaks"]) for row in rows]
    return table


def _instead(rows: Sequence[Row]) -> str:
    return "\n".join(f"{row['probability']:.0%} {fact_text(row)}" for row in rows)


def _keys(table: pd.DataFrame, data: Dataset) -> list[tuple[str, str, str]]:
    """The facts by their keys. One that was added for the query may name an entity that `data` lacks."""
    columns = []
    for role, names in names_by_role(data).items():
        if f"{role}_id" in table:
            columns.append([str(key) for key in table[f"{role}_id"]])
        else:
            columns.append([names.keys[names.find(name)] for name in table[role]])
    return list(zip(*columns, strict=True))


def _dates(table: pd.DataFrame) -> list[dict[str, str]]:
    """What each row has in the columns of dates."""
    columns = {name: table[name].tolist() for name in DATE_COLUMNS if name in table}
    return [{name: cells[row] for name, cells in columns.items() if cells[row]} for row in range(len(table))]


def _facts_as_rdf(table: pd.DataFrame, data: Dataset, suffix: str) -> bytes:
    """A fact with dates has a reified statement for each occurrence. It is asserted too, if it is current."""
    from kgpath.io.readers.rdf_dates import occurrence_statements

    facts = _keys(table, data)
    types = _type_statements(facts, data) if "head_type" in table else []
    rows = list(zip(facts, _dates(table), strict=True))
    dated = {fact for fact, dates in rows if dates}
    not_current = dated.intersection(keys_by_id(data.not_current.triples, data.entities, data.relations))
    are_steps = data.dating is not None and data.dating.calendar.unit == "step"
    occurrences = [occurrence_statements(_triple(fact), dates, are_steps) for fact, dates in rows if fact in dated]
    return _rdf([fact for fact in facts if fact not in not_current] + types, suffix, occurrences)


def _type_statements(facts: list[tuple[str, str, str]], data: Dataset) -> list[tuple[str, str, str]]:
    """The types that no fact gives, which SHACL needs. Each is marked, so that it is read back as no entity."""
    from kgpath.graph.constraints.entity_types import entity_types
    from kgpath.io.readers.rdf import GIVEN_TYPE

    named = {key for fact in facts for key in fact[::2]}
    classes = {tail for _, relation, tail in facts if relation == RDF_TYPE}
    pairs = ((data.entities.keys[entity], kind) for entity, kind in entity_types(data.graph).stated_pairs())
    statements = sorted((key, RDF_TYPE, kind) for key, kind in pairs if key in named)
    return statements + [(kind, RDF_TYPE, GIVEN_TYPE) for kind in sorted({kind for *_, kind in statements} - classes)]


def _assertable(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """A graph has no place for the mark of a false fact, and would take it for true."""
    if "refuted" not in table or not table["refuted"].any():
        return table
    notice(f"Facts that are known to be false are left out of {path}: there are {table['refuted'].sum():,}.")
    return table[~table["refuted"]]


def _triple(fact: tuple[str, str, str]) -> Any:
    from pyoxigraph import Triple

    from kgpath.io.readers.rdf import as_term

    head, relation, tail = fact
    return Triple(as_term(head), as_term(relation, may_be_blank=False), as_term(tail))


def _rdf(facts: list[tuple[str, str, str]], suffix: str, occurrences: Sequence[list[Any]] = ()) -> bytes:
    from pyoxigraph import BlankNode, RdfFormat, serialize

    triples = list(dict.fromkeys([*map(_triple, facts), *chain.from_iterable(occurrences)]))
    if suffix != _UPDATE:
        return serialize(triples, format=RdfFormat.from_extension(suffix[1:])) or b""
    named = [triple for triple in triples if not any(isinstance(term, BlankNode) for term in triple)]
    if len(named) < len(triples):
        notice(f"Facts of blank nodes are left out, since an update cannot name them: {len(triples) - len(named):,}.")
    return b"INSERT DATA {\n%b}\n" % (serialize(named, format=RdfFormat.N_TRIPLES) or b"")


def _neo4j(table: pd.DataFrame, data: Dataset) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For `neo4j-admin database import`. No spreadsheet opens these, so names stay as they are."""
    facts = _keys(table, data)
    entities = data.entities

    def about(key: str, column: Sequence[str] | None) -> str:
        return column[entities.ids[key]] if column and key in entities.ids else ""

    nodes = [
        (key, about(key, entities.labels) or key, about(key, entities.types).replace("|", ";"))
        for key in sorted({end for head, _, tail in facts for end in (head, tail)})
    ]
    relationships = pd.DataFrame(facts, columns=[":START_ID", ":TYPE", ":END_ID"])
    for name in DATE_COLUMNS:
        if name in table:
            relationships[name] = table[name].to_numpy()
    if "probability" in table:
        relationships["probability:double"] = table["probability"].to_numpy()
    return pd.DataFrame(nodes, columns=["id:ID", "name", ":LABEL"]), relationships
