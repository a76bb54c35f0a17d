"""Reading a SPARQL endpoint, in pages. A capped or cut-off reply is an error, and never a smaller graph."""

import ipaddress
import re
import time
from contextlib import suppress
from urllib.parse import urlsplit

from kgpath.io import limits
from kgpath.io.addresses import without_password
from kgpath.io.readers import rdf
from kgpath.io.readers.named_facts import NamedFacts
from kgpath.io.readers.sparql import Row, parse_results, result_facts
from kgpath.io.reading import Reading
from kgpath.io.tables.content import parsing
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.files import is_offline

PAGE_ROWS = 50_000
"""A store sorts the whole result for each page, so pages are large. This many rows are about 15 MB of JSON."""

EVERYTHING = "SELECT ?s ?p ?o WHERE { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }"
_PROLOGUE = re.compile(r"(?i)(?:\s+|#[^\n]*|PREFIX\s*[^\s:]*:\s*<[^>]*>|BASE\s*<[^>]*>)*+")


def read_endpoint(url: str, query: str | None, reading: Reading) -> NamedFacts:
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
        with parsing(origin, "a count of rows"):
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
    return result_facts(origin, variables, list(rows), reading)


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
        return parse_results(origin, bytes(content))
    except (SyntaxError, TypeError) as error:
        raise InputError(
            f"The reply of {origin} is cut off, or is not SPARQL results ({str(error)[:200]}). "
            "Check the address, or raise the store's limit of time."
        ) from None
