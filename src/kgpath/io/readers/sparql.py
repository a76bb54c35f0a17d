"""The results of SPARQL queries, whose cells are RDF terms."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from kgpath.io import limits
from kgpath.io.readers import rdf
from kgpath.io.readers.fact_tables import read_facts
from kgpath.io.readers.known import known_table, query_facts
from kgpath.io.readers.named_facts import NamedFacts
from kgpath.io.reading import Reading
from kgpath.io.report import Report
from kgpath.io.roles.advice import unclear_columns
from kgpath.io.roles.headers import chosen, recognise
from kgpath.io.roles.option import ROLES
from kgpath.io.roles.words import word
from kgpath.io.tables.content import parsing
from kgpath.io.tables.frames import records_table
from kgpath.io.tables.text import utf8

_IRI = re.compile(r"<?(?:[a-z][a-z0-9+.-]*://|urn:|_:)\S+")
_RESOURCE = re.compile(r"<?[A-Za-z_][\w+.-]*:\S+")
_LITERAL = re.compile(r'"?(.*?)"?(?:@([a-z]{2,3})(?:-[A-Za-z0-9]+)*|\^\^\S+)?', re.DOTALL)
_MARKED_LITERAL = re.compile(r'".*"(@[\w-]+|\^\^\S+)')
_RELATION_VARIABLE = re.compile(r"(?i).\d?|.*(rel|pred|prop|verb|edge|link|type).*")

Row = tuple[Any, ...]


def read_results(path: Path, content: bytes, reading: Reading) -> NamedFacts:
    """The facts of a file of results, in TSV, JSON or XML."""
    rdf.needs_pyoxigraph(f"Reading {path}")
    with parsing(path, "SPARQL results"):
        variables, rows = parse_results(str(path), utf8(path, content, reading.encoding))
    return result_facts(str(path), variables, rows, reading)


def as_statements(origin: str, facts: NamedFacts, report: Report) -> NamedFacts:
    """A table's facts as RDF, if it holds results that were saved as CSV or by a spreadsheet; or else as they are.

    Those do not mark their literals. But where heads and relations are all IRIs, any other tail is one.
    """
    if not all(_IRI.fullmatch(key) for column in (facts.relation, facts.head) for key in column.values):
        return facts
    header = ",".join(word(facts.roles.get(role, "")) for role in ROLES)
    is_marked = not facts.header and any(map(_MARKED_LITERAL.fullmatch, facts.tail.values))
    if not is_marked and not re.fullmatch(r"(s|sub\w*),(p|pred\w*|prop\w*),(o|obj\w*|value)", header):
        return facts
    if all(_RESOURCE.fullmatch(key) and key[0] != "<" for key in facts.tail.values):
        return facts
    rdf.needs_pyoxigraph(f"Reading {origin}")
    from pyoxigraph import Literal

    def term(cell: str) -> Any:
        if _RESOURCE.fullmatch(cell):
            return rdf.as_term(cell.strip("<>"))
        text, language = _LITERAL.fullmatch(cell).groups()  # type: ignore[union-attr]
        return Literal(text, language=language)

    if facts.dates:
        text = f"{origin} is read as RDF, since some of its tails are literals, and its dates are dropped."
        report.drop("dates beside literals", len(facts), f"{text} To keep them, leave out the rows of literals.")
    statements = zip(*(map(term, column.tolist()) for column in facts.columns), strict=True)
    read = rdf.statement_facts(origin, statements, report)
    if facts.refuted is not None:
        read = replace(
            read, refuted=NamedFacts(*(end.mapped(lambda key: key.strip("<>")) for end in facts.refuted.columns))
        )
    return replace(read, nodes=[*read.nodes, *facts.entries])


def parse_results(origin: str, text: bytes) -> tuple[list[str], list[Row]]:
    """The variables and the rows of results in TSV, JSON or XML."""
    from pyoxigraph import QueryResultsFormat, parse_query_results

    by_start = {b"{": QueryResultsFormat.JSON, b"<": QueryResultsFormat.XML}
    syntax = by_start.get(text.lstrip()[:1], QueryResultsFormat.TSV)
    if syntax == QueryResultsFormat.TSV:
        text = re.sub(rb"\n\s*\n", b"\n", text.strip(b" \n") + b"\n")
    solutions: Any = parse_query_results(text, syntax)
    rows = []
    for solution in solutions:
        rows.append(tuple(solution))
        limits.ROWS.check(origin, len(rows))
    return [variable.value for variable in solutions.variables], rows


def result_facts(origin: str, variables: list[str], rows: list[Row], reading: Reading) -> NamedFacts:
    """Rows whose relation is an IRI are statements, as in any RDF. Others are a table of names."""
    from pyoxigraph import Literal, NamedNode

    texts = [dict(zip(variables, map(rdf.term_text, row), strict=True)) for row in rows]
    table = records_table(origin, texts)
    if reading.sql is not None:
        return query_facts(origin, reading.sql, {"data": table}, reading)
    known = known_table(table, reading)
    if known is not None or not rows:
        return known or NamedFacts.of([])
    roles = chosen(table, reading.columns, reading.report) if "head" in reading.columns else recognise(variables) or {}
    in_order = dict(zip(ROLES, range(3), strict=True))
    if len(variables) == 3 and "head" not in reading.columns and roles.items() <= in_order.items():
        if "relation" not in roles and not _RELATION_VARIABLE.fullmatch(variables[1]):
            raise unclear_columns(table, variables, f"No variable of {origin} is named as a relation")
        roles = in_order
    others = [name for index, name in enumerate(variables) if index not in roles.values()]
    has_only_names = roles.keys() - {f"{role}_name" for role in ROLES} == set(ROLES)
    is_plain = has_only_names and set(others) <= {"g", "graph"}
    if not is_plain or not all(isinstance(row[roles["relation"]], NamedNode) for row in rows):
        return read_facts(table, reading)
    if any(row[roles["head"]] is None or row[roles["tail"]] is None for row in rows):
        return read_facts(table, reading)  # which names the bad row
    reading.report.tables.append({role: variables[index] for role, index in roles.items()})
    reading.report.ignored += others

    def statements() -> Iterator[Row]:
        for row in rows:
            yield tuple(row[roles[role]] for role in ROLES)
            for role in ROLES:
                if f"{role}_name" in roles and isinstance(row[roles[f"{role}_name"]], Literal):
                    yield row[roles[role]], NamedNode(rdf.LABELS[0]), row[roles[f"{role}_name"]]

    return rdf.statement_facts(origin, statements(), reading.report)
