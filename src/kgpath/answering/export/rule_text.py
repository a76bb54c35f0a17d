"""Relation paths written for other tools: AnyBURL's rules, SPARQL and Cypher."""

import re
from collections.abc import Callable, Sequence
from string import ascii_uppercase
from typing import NamedTuple
from urllib.parse import quote

from kgpath.answering.explanation import facts_along
from kgpath.graph.knowledge_graph import RelationPath
from kgpath.io.cypher import relationship_type

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:", re.IGNORECASE)


class Rule(NamedTuple):
    """`relation(X, Y) <= path(X, Y)`, with its counts."""

    relation: int
    path: RelationPath
    predicted: int
    correct: int


def _variables(rule: Rule) -> list[str]:
    """X, A, B and so on to Y."""
    letters = ascii_uppercase.partition("X")[0]
    between = (letters[step] if step < len(letters) else f"A{step}" for step in range(len(rule.path) - 1))
    return ["X", *between, "Y"]


def _atoms(rule: Rule, relations: Sequence[str]) -> list[tuple[str, str, str]]:
    """The body as (subject, relation, object)."""
    return facts_along(rule.path, _variables(rule), relations)


def _unequal(rule: Rule) -> list[tuple[str, str]]:
    """The variables that differ: as in `PathSearch`, a walk never stays put, turns back, or returns to its start."""
    names = _variables(rule)
    return [(names[i], names[j]) for j in range(1, len(names)) for i in range(j) if i == 0 or j - i <= 2]


def _percent_encoded(pattern: str, text: str) -> str:
    return re.sub(pattern, lambda match: quote(match[0], safe=""), text)


def anyburl(rule: Rule, relations: Sequence[str]) -> str:
    """One line. The format has no quoting, so whatever would break it is percent-encoded."""

    def atom(subject: str, relation: str, target: str) -> str:
        return _percent_encoded(r"[\s(),%\x00-\x1f\x7f-\x9f]|<(?==)", relation) + f"({subject},{target})"

    body = ", ".join(atom(*parts) for parts in _atoms(rule, relations))
    share = rule.correct / max(rule.predicted, 1)
    return f"{rule.predicted}\t{rule.correct}\t{share:.6f}\t{atom('X', relations[rule.relation], 'Y')} <= {body}"


def sparql(rules: Sequence[Rule], relations: Sequence[str]) -> str:
    """One query for the pairs that the rules add, with their ?relation if they are of several."""

    def iri(name: str) -> str:
        if _SCHEME.match(name):
            return "<" + _percent_encoded(r'[\x00-\x20\x7f-\x9f<>"{}|^`\\]|%(?![0-9A-Fa-f]{2})', name) + ">"
        return f"<urn:kgpath:{quote(name, safe='')}>"

    several = len({rule.relation for rule in rules}) > 1

    def branch(rule: Rule) -> str:
        body = " ".join(f"?{a} {iri(relation)} ?{b} ." for a, relation, b in _atoms(rule, relations))
        unequal = " && ".join(f"?{a} != ?{b}" for a, b in _unequal(rule))
        head = iri(relations[rule.relation])
        bound = f" BIND ({head} AS ?relation)" if several else ""
        pattern = f"{body} FILTER ({unequal}) FILTER NOT EXISTS {{ ?X {head} ?Y }}{bound}"
        return f"  # {rule.correct} of {rule.predicted} correct\n  {{ {pattern} }}\n"

    union = "  UNION\n".join(map(branch, rules)) or "  FILTER (false)\n"
    selected = "?X ?relation ?Y" if several else "?X ?Y"
    return f"SELECT DISTINCT {selected} WHERE {{\n{union}}}\n"


def cypher(rule: Rule, relations: Sequence[str]) -> str:
    """A query for the pairs that the rule adds to a property graph, in which relations are relationship types."""

    def edge(a: str, name: str, b: str) -> str:
        return f"({a})-[:{relationship_type(name)}]->({b})"

    # A clause for each step, since within one no edge may serve twice.
    body = " ".join(f"MATCH {edge(*parts)}" for parts in _atoms(rule, relations))
    conditions = [*(f"{a} <> {b}" for a, b in _unequal(rule)), f"NOT {edge('X', relations[rule.relation], 'Y')}"]
    query = f"{body} WHERE {' AND '.join(conditions)} RETURN DISTINCT X, Y;"
    return f"// {rule.correct} of {rule.predicted} correct\n{query}\n"


Writer = Callable[[Sequence[Rule], Sequence[str]], str]


def _rule_by_rule(write: Callable[[Rule, Sequence[str]], str]) -> Writer:
    return lambda rules, relations: "".join(write(rule, relations) + "\n" for rule in rules)


WRITERS: dict[str, Writer] = {"anyburl": _rule_by_rule(anyburl), "sparql": sparql, "cypher": _rule_by_rule(cypher)}
