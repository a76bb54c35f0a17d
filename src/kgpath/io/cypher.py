"""Names as Cypher, in which they stay text whatever they hold."""

import re
from collections.abc import Mapping

_MERGE = "MERGE (h {{id: '{}'}}) MERGE (t {{id: '{}'}}) MERGE (h)-[:{}{}]->(t);"
_STRING = r"'((?:[^'\\]|\\.)*)'"
_MERGED = re.compile(
    rf"MERGE \(h \{{id: {_STRING}\}}\) MERGE \(t \{{id: {_STRING}\}}\) MERGE \(h\)-\[:`(.*)`"
    r"(?: \{((?:\w+: '[-\d]+'(?:, )?)+)\})?\]->\(t\);\s*"
)
_CONTROL = r"\x00-\x1f\x7f-\x9f\u2028\u2029"


def relationship_type(name: str) -> str:
    """In backticks. Cypher expands \\uXXXX before it reads those, so a backslash must be spelled that way itself."""
    return "`{}`".format(re.sub(rf"[\\{_CONTROL}]", _spelled, name).replace("`", "``"))


def merge_statement(head: str, relation: str, tail: str, dates: Mapping[str, str] | None = None) -> str:
    """A statement that adds a fact, and any end that is missing, unless the graph has it with those `dates`."""
    properties = ", ".join(f"{name}: '{_string(text)}'" for name, text in (dates or {}).items())
    return _MERGE.format(_string(head), _string(tail), relationship_type(relation), properties and f" {{{properties}}}")


def merged_fact(statement: str) -> tuple[tuple[str, str, str], dict[str, str]] | None:
    """The fact and the dates of a `merge_statement`, or None for any other text."""
    match = _MERGED.fullmatch(statement)
    if match is None:
        return None
    fact = _unescaped(match[1]), _unescaped(match[3].replace("``", "`")), _unescaped(match[2])
    return fact, dict(re.findall(r"(\w+): '(.*?)'", match[4] or ""))


def _string(text: str) -> str:
    return re.sub(f"[{_CONTROL}]", _spelled, re.sub(r"[\\']", r"\\\g<0>", text))


def _spelled(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04X}"


def _unescaped(text: str) -> str:
    return re.sub(r"\\u([0-9A-F]{4})|\\(.)", lambda match: match[2] or chr(int(match[1], 16)), text)
