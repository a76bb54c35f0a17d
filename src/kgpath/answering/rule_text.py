"""Relation paths written for other tools: AnyBURL's rules, SPARQL and Cypher."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from string import ascii_uppercase
from typing import NamedTuple
from urllib.parse import quote

from kgpath.graph.knowledge_graph import RelationPath

_ABSOLUTE_IRI = re.compile(r"[a-z][a-z0-9+.-]*://|urn:", re.IGNORECASE)


class Rule(NamedTuple):
    """`relation(X, Y) <= path(X, Y)`, with its counts."""

    relation: int
    path: RelationPath
    predicted: int
    correct: int


def _atoms(rule: Rule, relations: Sequence[str]) -> list[tuple[str, str, str]]:
    """The body as (subject, relation, object), with variables X, A, B and so on to Y."""
    inner = [ascii_uppercase[i] if i < 23 else f"A{i}" for i in range(len(rule.path) - 1)]
    steps = zip(rule.path, pairwise(["X", *inner, "Y"]), strict=True)
    return [(b, relations[step >> 1], a) if step & 1 else (a, relations[step >> 1], b) for step, (a, b) in steps]


def _percent_encoded(pattern: str, text: str) -> str:
    return re.sub(pattern, lambda match: quote(match[0], safe=""), text)


def anyburl(rule: Rule, relations: Sequence[str]) -> str:
    """One line. The format has no quoting, so whatever would break it is percent-encoded."""

    def atom(subject: str, relation: str, target: str) -> str:
        return _percent_encoded(r"[\s(),%\x00-\x1f\x7f-\x9f]|<(?==)", relation) + f"({subject},{target})"

    body = ", ".join(atom(*parts) for parts in _atoms(rule, relations))
    share = rule.correct / max(rule.predicted, 1)
    return f"{rule.predicted}\t{rule.correct}\t{share:.6f}\t{atom('X', relations[rule.relation], 'Y')} <= {body}"


def sparql(rule: Rule, relations: Sequence[str]) -> str:
    """A query for the pairs that the rule adds. A name that is no IRI becomes `urn:kgpath:NAME`."""

    def iri(name: str) -> str:
        if _ABSOLUTE_IRI.match(name):
            return "<" + _percent_encoded(r'[\x00-\x20\x7f-\x9f<>"{}|^`\\]', name) + ">"
        return f"<urn:kgpath:{quote(name, safe='')}>"

    body = " ".join(f"?{a} {iri(relation)} ?{b} ." for a, relation, b in _atoms(rule, relations))
    new = f"FILTER (?X != ?Y) FILTER NOT EXISTS {{ ?X {iri(relations[rule.relation])} ?Y }}"
    return f"# {rule.correct} of {rule.predicted} correct\nSELECT DISTINCT ?X ?Y WHERE {{ {body} {new} }}\n"


def cypher(rule: Rule, relations: Sequence[str]) -> str:
    """The same query for a property graph, in which relations are relationship types."""

    def edge(a: str, name: str, b: str) -> str:
        # Cypher expands \uXXXX before it reads backticks, so a backslash must be spelled that way itself.
        name = re.sub(r"[\\\x00-\x1f\x7f-\x9f]", lambda match: f"\\u{ord(match[0]):04X}", name).replace("`", "``")
        return f"({a})-[:`{name}`]->({b})"

    body = ", ".join(edge(*parts) for parts in _atoms(rule, relations))
    new = f"X <> Y AND NOT {edge('X', relations[rule.relation], 'Y')}"
    return f"// {rule.correct} of {rule.predicted} correct\nMATCH {body} WHERE {new} RETURN DISTINCT X, Y;\n"


WRITERS: dict[str, Callable[[Rule, Sequence[str]], str]] = {
    "anyburl": anyburl,
    "sparql": sparql,
    "cypher": cypher,
}
