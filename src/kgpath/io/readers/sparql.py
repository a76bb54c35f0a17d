"""The results of SPARQL queries, from a file or from an endpoint. Their cells are RDF terms."""

import ipaddress
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from kgpath.io.addresses import without_password
from kgpath.io.readers import advice, limits, rdf
from kgpath.io.readers.content import reading
from kgpath.io.readers.encoding import Facts
from kgpath.io.readers.facts import Options, read_facts
from kgpath.io.readers.headers import ROLES, chosen, recognise, word
from kgpath.io.readers.known import known_table, query_facts
from kgpath.io.readers.tables import records_table
from kgpath.io.readers.text import utf8
from kgpath.io.report import report
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.files import is_offline

PAGE_ROWS = 50_000
"""A store sorts the whole result for each page, so pages are large. This many rows are about 15 MB of JSON."""

EVERYTHING = "SELECT ?s ?p ?o WHERE { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }"
_PROLOGUE = re.compile(r"(?i)(?:\s+|#[^\n]*|PREFIX\s*[^\s:]*:\s*<[^>]*>|BASE\s*<[^>]*>)*+")
_IRI = re.compile(r"<?(?:[a-z][a-z0-9+.-]*://|urn:|_:)\S+")
_RESOURCE = re.compile(r"<?[A-Za-z_][\w+.-]*:\S+")
_LITERAL = re.compile(r'"?(.*?)"?(?:@([a-z]{2,3})(?:-[A-Za-z0-9]+)*|\^\^\S+)?', re.DOTALL)
_MARKED_LITERAL = re.compile(r'".*"(@[\w-]+|\^\^\S+)')
_RELATION_VARIABLE = re.compile(r"(?i).\d?|.*(rel|pred|prop|verb|edge|link|type).*")

Row = tuple[Any, ...]


def read_results(path: Path, content: bytes, options: Options) -> Facts:
    """The facts of a file of results, in TSV, JSON or XML."""
    rdf.needs_pyoxigraph(f"Reading {path}")
    with reading(path, "SPARQL results"):
        variables, rows = _parsed(str(path), utf8(str(path), content))
    return _facts(str(path), variables, rows, options)


def as_statements(origin: str, facts: Facts) -> Facts:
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

    read = rdf.statement_facts(origin, zip(*(map(term, column.tolist()) for column in facts.columns), strict=True))
    if facts.refuted is not None:
        read = replace(read, refuted=Facts(*(end.mapped(lambda key: key.strip("<>")) for end in facts.refuted.columns)))
    return replace(read, nodes=[*read.nodes, *(entry for column in facts.columns for entry in column.entries())])


def read_endpoint(url: str, query: str | None, options: Options) -> Facts:
    """The facts that a SELECT query gives, by default all of the store's. No row may be missing."""
    rdf.needs_pyoxigraph("Reading from an endpoint")
    origin = without_password(url)
    query = query or EVERYTHING
    prologue = query[: _PROLOGUE.match(query).end()]  # type: ignore[union-attr]
    select = query.removeprefix(prologue)
    if not select.upper().startswith("SELECT"):
        raise InputError(f"{argument('sparql')} takes a SELECT query, such as {EVERYTHING!r}, or none for all facts.")
    if is_offline() and not _is_local(urlsplit(url).hostname or ""):
        raise InputError(f"KGPATH_OFFLINE forbids asking {origin}. Unset it.")

    def ask(text: str) -> tuple[list[str], list[Row]]:
        return _ask(url, f"{prologue}\n{text}")

    def distinct(condition: str) -> str:
        return f"SELECT DISTINCT * WHERE {{ {{ {select}\n}} {condition} }}"

    def count() -> int:
        _, rows = ask(f"SELECT (COUNT(*) AS ?rows) WHERE {{ {distinct('')} LIMIT {limits.ROWS.most + 1} }}")
        with reading(origin, "a count of rows"):
            return int(rows[0][0].value)

    total = count()
    limits.ROWS.check(origin, total)
    variables = sorted(ask(f"{distinct('')} LIMIT 0")[0], key=lambda name: _place(select, name))
    order = " ".join(f"?{name}" for name in variables)
    is_blank = " || ".join(f"(BOUND(?{name}) && isBlank(?{name}))" for name in variables) or "false"

    def page(condition: str, rest: str = "") -> list[Row]:
        return ask(distinct(f"FILTER({condition})").replace("*", order, 1) + rest)[1]

    # A blank node's label holds only within one reply, so all rows that have one must come together.
    rows = dict.fromkeys(page(is_blank))
    offset = 0
    while len(rows) < total:
        further = page(f"!({is_blank})", f" ORDER BY {order} LIMIT {PAGE_ROWS} OFFSET {offset}")
        offset += len(further)
        before = len(rows)
        rows.update(dict.fromkeys(further))
        if len(rows) == before:
            break
    if len(rows) != total or count() != total:
        raise InputError(
            f"{origin} counts {total:,} rows, but gave {len(rows):,}: it caps its replies, or its data changed. "
            "Try again, raise its cap, or export the graph to a file."
        )
    return _facts(origin, variables, list(rows), options)


def _place(query: str, variable: str) -> int:
    match = re.search(rf"[?$]{re.escape(variable)}\b", query)
    return match.start() if match else len(query)


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _ask(url: str, query: str) -> tuple[list[str], list[Row]]:
    """The variables and the rows of one reply."""
    import requests
    import urllib3

    origin = without_password(url)
    seconds = limits.REPLY_SECONDS.most
    deadline = time.monotonic() + seconds
    headers = {"Accept": "application/sparql-results+json", "User-Agent": "kgpath"}
    content = bytearray()
    try:
        # A redirect would lead to an address that the user did not name.
        with requests.post(
            url, {"query": query}, headers=headers, timeout=seconds, stream=True, allow_redirects=False
        ) as reply:
            # Unlike `iter_content`, this returns what has come, so that a trickle cannot outlast the deadline.
            while chunk := reply.raw.read1(1 << 20, decode_content=True):
                content += chunk
                limits.FILE_BYTES.check(f"The reply of {origin}", len(content))
                if time.monotonic() > deadline:
                    limits.REPLY_SECONDS.refuse(origin)
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        if time.monotonic() >= deadline:
            limits.REPLY_SECONDS.refuse(origin)
        raise InputError(
            f"{origin} gave no whole reply ({type(error).__name__}). Check the address, and that the store is running."
        ) from None
    if reply.is_redirect:
        raise InputError(
            f"{origin} has moved to {reply.headers['Location'][:200]!r}. Give that address, if you trust it."
        )
    # Virtuoso marks a reply that it cut short at its own time limit only in a header.
    if reply.status_code != 200 or "X-SQL-State" in reply.headers:
        said = reply.headers.get("X-SQL-Message") or " ".join(content[:300].decode(errors="replace").split())
        raise InputError(f"{origin} answered {reply.status_code}: {said!r}. Check the address and the query.")
    try:
        return _parsed(origin, bytes(content))
    except (SyntaxError, TypeError) as error:
        raise InputError(
            f"The reply of {origin} is cut off, or is not SPARQL results ({str(error)[:200]}). "
            "Check the address, or raise the store's limit of time."
        ) from None


def _parsed(origin: str, text: bytes) -> tuple[list[str], list[Row]]:
    from pyoxigraph import QueryResultsFormat, parse_query_results

    syntax = {b"{": QueryResultsFormat.JSON, b"<": QueryResultsFormat.XML}.get(
        text.lstrip()[:1], QueryResultsFormat.TSV
    )
    if syntax == QueryResultsFormat.TSV:
        text = re.sub(rb"\n\s*\n", b"\n", text.strip(b" \n") + b"\n")
    solutions: Any = parse_query_results(text, syntax)
    rows = []
    for solution in solutions:
        rows.append(tuple(solution))
        limits.ROWS.check(origin, len(rows))
    return [variable.value for variable in solutions.variables], rows


def _facts(origin: str, variables: list[str], rows: list[Row], options: Options) -> Facts:
    """Rows whose relation is an IRI are statements, as in any RDF. Others are a table of names."""
    from pyoxigraph import Literal, NamedNode

    texts = [dict(zip(variables, map(rdf.term_text, row), strict=True)) for row in rows]
    table = records_table(origin, texts)
    if options.sql is not None:
        return query_facts(origin, options.sql, {"data": table}, options)
    known = known_table(table, options)
    if known is not None or not rows:
        return known or Facts.of([])
    roles = chosen(table, options.columns) if "head" in options.columns else recognise(variables) or {}
    in_order = dict(zip(ROLES, range(3), strict=True))
    if len(variables) == 3 and "head" not in options.columns and roles.items() <= in_order.items():
        if "relation" not in roles and not _RELATION_VARIABLE.fullmatch(variables[1]):
            raise advice.refusal(table, variables, f"No variable of {origin} is named as a relation")
        roles = in_order
    others = [name for index, name in enumerate(variables) if index not in roles.values()]
    is_plain = roles.keys() - {"head_name", "relation_name", "tail_name"} == set(ROLES) and set(others) <= {
        "g",
        "graph",
    }
    if not is_plain or not all(isinstance(row[roles["relation"]], NamedNode) for row in rows):
        return read_facts(table, options)
    if any(row[roles["head"]] is None or row[roles["tail"]] is None for row in rows):
        return read_facts(table, options)  # which names the bad row
    report().tables.append({role: variables[index] for role, index in roles.items()})
    report().ignored += others

    def statements() -> Iterator[Row]:
        for row in rows:
            yield tuple(row[roles[role]] for role in ROLES)
            for role in ROLES:
                if f"{role}_name" in roles and isinstance(row[roles[f"{role}_name"]], Literal):
                    yield row[roles[role]], NamedNode(rdf.LABELS[0]), row[roles[f"{role}_name"]]

    return rdf.statement_facts(origin, statements())
