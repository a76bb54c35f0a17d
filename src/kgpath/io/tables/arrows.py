"""Facts that are typed with arrows, as in `Ana -worksFor-> Kite`."""

import re

from kgpath.support.errors import InputError

_LONGEST_LINE = 1000
"""Characters of a line that could be a typed fact. It bounds the time that the patterns take."""

_ARROW = "(?:-++>|=++>|→)"
_NAME = r"(?:(?![=-]>|--|→| -\w+->)[^\t\[\]{}|])+?"
_FORMS = [
    re.compile(
        form.replace("PART", rf"(\[{_NAME}\]|{_NAME})").replace("ARROW", _ARROW).replace("BARE", r"([^(){}:]+?)")
    )
    for form in (
        r"\(BARE\) ?-\[:?BARE\]-> ?\(BARE\)",  # Cypher
        r"PART ?ARROW ?\|PART\| ?PART",  # Mermaid
        r"PART ?ARROW ?PART ?ARROW ?PART",
        r"PART(?: -++|--++)(?! )PART ?ARROW ?PART",  # as kgpath prints a fact
        r"PART ?--++ PART ?ARROW ?PART",
    )
]
_WRAPPED = re.compile(r"\(([^()]+)\)|\[:?(.+)\]|\*+([^*]+)\*+|`([^`]+)`")

HAS_ARROW = re.compile(r"(?!\S+ (-+>|=+>|→) \S+$).*(->|=>|→)".encode())
"""A line such as `a -> b` is three fields already."""


def without_arrows(origin: str, text: bytes) -> bytes:
    """Rows of tabs. A line in any other form stays one cell, and so is a title or a bad row."""
    lines = [line.strip() for line in text.decode().split("\n")]
    with_arrows = [number for number, line in enumerate(lines) if re.search("[=-]>|→", line)]
    # A last full stop is no part of a name if every line has one, and a comma or a semicolon never is.
    endings = ",;." if all(lines[number][-1] in ",;." for number in with_arrows) else ",;"
    rows = {number: _row(lines[number].rstrip(endings)) for number in with_arrows}
    unread = [number for number, row in rows.items() if not row]
    if 2 * len(unread) >= len(rows):
        raise InputError(
            f"{origin} has arrows, but line {unread[0] + 1} is not as plain as `head -relation-> tail`: "
            f"{lines[unread[0]][:80]!r}. Write the facts that way, or as CSV."
        )
    return "\n".join(rows.get(number) or line for number, line in enumerate(lines)).encode()


def _row(line: str) -> str:
    """Head, relation and tail between tabs, or "" if the line has no known form."""
    for form in _FORMS:
        match = form.fullmatch(line) if len(line) <= _LONGEST_LINE else None
        if match:
            return "\t".join(_unwrapped(part.strip()) for part in match.groups())
    return ""


def _unwrapped(part: str) -> str:
    match = _WRAPPED.fullmatch(part)
    return next(filter(None, match.groups())) if match else part
