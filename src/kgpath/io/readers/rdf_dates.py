"""Dated facts in RDF, as kgpath writes them: each occurrence is a reified statement with its dates."""

from collections.abc import Mapping
from typing import Any

from kgpath.io.dates.columns import DATE_COLUMNS
from kgpath.io.report import Triple
from kgpath.io.source import RDF_TYPE
from kgpath.numerics.arrays import stable_hash

OCCURRENCE = "urn:kgpath-terms:occurrence:"
"""How the IRI of one begins. Another's reified statement may be a claim or a quotation, and asserts nothing."""

_RDF = RDF_TYPE.removesuffix("type")
_ENDS = tuple(_RDF + name for name in ("subject", "predicate", "object"))
_PROPERTIES = {column: f"urn:kgpath-terms:{column}" for column in DATE_COLUMNS}
_PROPERTIES |= {"start": "https://schema.org/startDate", "end": "https://schema.org/endDate"}
_TYPES = {0: "gYear", 1: "gYearMonth", 2: "date"}
"""XML Schema's, by the hyphens in a date."""


def occurrence_statements(fact: Any, dates: Mapping[str, str], are_steps: bool) -> list[Any]:
    """The triples that say when a triple held. They do not assert it."""
    from pyoxigraph import Literal, NamedNode, Triple

    node = NamedNode(f"{OCCURRENCE}{stable_hash(fact, *dates.items()):x}")
    statements = [Triple(node, NamedNode(RDF_TYPE), NamedNode(f"{_RDF}Statement"))]
    statements += [Triple(node, NamedNode(end), term) for end, term in zip(_ENDS, fact, strict=True)]
    for column, text in dates.items():
        kind = "integer" if are_steps else _TYPES[text.count("-", 1)]
        literal = Literal(text, datatype=NamedNode(f"http://www.w3.org/2001/XMLSchema#{kind}"))
        statements.append(Triple(node, NamedNode(_PROPERTIES[column]), literal))
    return statements


def dated_triples(occurrences: Mapping[str, Mapping[str, str]]) -> list[tuple[Triple, dict[str, str]]]:
    """From each occurrence's values by property, its fact and its dates by column."""
    found = []
    for said in occurrences.values():
        if said.keys() >= set(_ENDS):
            head, relation, tail = (said[end] for end in _ENDS)
            dates = {column: said[name] for column, name in _PROPERTIES.items() if name in said}
            found.append(((head, relation, tail), dates))
    return found
