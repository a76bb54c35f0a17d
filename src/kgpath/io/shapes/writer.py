"""Constraints as SHACL shapes in Turtle, a short block each, for people to edit."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from kgpath.graph.constraints.checks import Checked
from kgpath.graph.constraints.constraint import KINDS, Constraint
from kgpath.graph.constraints.wording import sentence, tally
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.io.readers.rdf import as_term
from kgpath.io.shapes.document import RDF, SH
from kgpath.io.shapes.shacl import NO_LOOP
from kgpath.support.messages import printable

_HEADER = f"""\
# Constraints of a graph, as SHACL shapes. Each block is one: delete those that are not meant to hold,
# or add "sh:deactivated true ;" to them. Then give this file to kgpath as --constraints.

@prefix sh: <{SH}> .
@prefix rdf: <{RDF}> .
@prefix shape: <urn:kgpath:shape:> .
"""

_SPLIT_IRI = re.compile(r"(.*[:/#])([A-Za-z0-9_][A-Za-z0-9_-]*)")
"""A namespace, and a local name that Turtle takes as it is."""

_LONGEST_NAME = 60
"""Of a relation's part in a shape's name. Its end is kept, which tells most."""


def shapes_text(graph: KnowledgeGraph, found: Sequence[Checked]) -> str:
    """The file, by relation. Its IRIs are those that kgpath gives the graph when it writes that as RDF."""
    found = sorted(found, key=lambda checked: (checked.constraint.relation, KINDS.index(checked.constraint.kind)))
    turtle = _Turtle(key for checked in found for key in _keys(checked.constraint))
    uses = Counter[str]()
    blocks = []
    for checked in found:
        constraint = checked.constraint
        relation = re.sub(r"[^A-Za-z0-9]+", "_", graph.relations[graph.relations.ids[constraint.relation]])
        name = f"{relation[-_LONGEST_NAME:].strip('_') or 'relation'}-{constraint.kind}"
        uses[name] += 1
        number = f"-{uses[name]}" if uses[name] > 1 else ""
        comment = printable(f"{sentence(constraint, graph)} {tally(checked)}")
        statements = " ;\n    ".join(turtle.statements(constraint))
        blocks.append(f"# {comment}\nshape:{name}{number} {statements} .\n")
    return "\n".join([_HEADER + turtle.prefix, *blocks])


def _keys(constraint: Constraint) -> tuple[str, ...]:
    return (*constraint.relations, *constraint.types, *constraint.heads, *constraint.tails)


class _Turtle:
    """Writes constraints about some `keys`, whose commonest namespace gets the empty prefix."""

    def __init__(self, keys: Iterable[str]) -> None:
        parts = [_SPLIT_IRI.fullmatch(as_term(key, may_be_blank=False).value) for key in keys]
        namespaces = Counter(part[1] for part in parts if part)
        self._namespace = max(namespaces, key=namespaces.__getitem__, default="")
        self.prefix = f"@prefix : <{self._namespace}> .\n" if self._namespace else ""

    def statements(self, constraint: Constraint) -> list[str]:
        """What is said of the constraint's shape, each as a property and its value."""
        kind = constraint.kind
        relation = self._term(constraint.relation)
        is_typing = kind in ("head_type", "tail_type")
        if is_typing and not (constraint.heads or constraint.tails):
            target = "sh:targetSubjectsOf" if kind == "head_type" else "sh:targetObjectsOf"
            return ["a sh:NodeShape", f"{target} {relation}", self._type_test(constraint)]

        # A shape looks from one end of the facts, and limits their types there by its target.
        is_from_tail = kind in ("one_head", "head_type") or (kind != "one_tail" and bool(constraint.tails))
        focus = constraint.tails if is_from_tail else constraint.heads
        targets = [f"{'sh:targetObjectsOf' if is_from_tail else 'sh:targetSubjectsOf'} {relation}"]
        if kind == "inverse_of":
            targets.append(f"sh:targetObjectsOf {self._term(constraint.other)}")
        if focus:
            targets = [f"sh:targetClass {', '.join(map(self._term, focus))}"]
        return ["a sh:PropertyShape", *targets, *self._demands(constraint, is_from_tail)]

    def _demands(self, constraint: Constraint, is_from_tail: bool) -> list[str]:
        """The path, and what is asked of where it leads."""
        relation = self._term(constraint.relation)
        other = self._term(constraint.other or constraint.relation)
        backwards = f"[ sh:inversePath {relation} ]"
        path = f"sh:path {backwards if is_from_tail else relation}"
        match constraint.kind:
            case "one_tail" | "one_head":
                counted = constraint.heads if is_from_tail else constraint.tails
                if not counted:
                    return [path, f"sh:maxCount {constraint.most}"]
                qualifier = f"sh:qualifiedValueShape [ {self._either(self._classes(counted))} ]"
                return [path, qualifier, f"sh:qualifiedMaxCount {constraint.most}"]
            case "head_type" | "tail_type":
                return [path, self._type_test(constraint)]
            case "symmetric" | "inverse_of":
                if is_from_tail and constraint.other:
                    return [f"sh:path {backwards}", f"sh:equals {other}"]
                return [f"sh:path [ sh:inversePath {other} ]", f"sh:equals {relation}"]
            case "asymmetric":
                return [f"sh:path {backwards}", f"sh:disjoint {relation}"]
            case "acyclic":
                return [f"sh:path [ sh:oneOrMorePath {backwards} ]", f"sh:disjoint {relation}"]
            case "irreflexive":
                return [path, f'sh:sparql [ sh:select "{NO_LOOP}" ]']
            case _ if is_from_tail:  # sh:disjoint cannot look backwards
                first, second = (as_term(key, may_be_blank=False) for key in constraint.relations)
                query = f"SELECT $this ?value WHERE {{ ?value {first} $this ; {second} $this }}"
                return [path, f'sh:sparql [ sh:select "{query}" ]']
            case _:
                return [path, f"sh:disjoint {other}"]

    def _type_test(self, constraint: Constraint) -> str:
        tests = self._classes(constraint.types)
        if constraint.allows_untyped:
            stated = f"sh:in ( {' '.join(map(self._term, constraint.broader))} )"
            tests.append(f"sh:path rdf:type ; {stated if constraint.broader else 'sh:maxCount 0'}")
        return self._either(tests)

    def _classes(self, types: tuple[str, ...]) -> list[str]:
        return [f"sh:class {self._term(key)}" for key in types]

    @staticmethod
    def _either(tests: list[str]) -> str:
        return tests[0] if len(tests) == 1 else f"sh:or ( {' '.join(f'[ {test} ]' for test in tests)} )"

    def _term(self, key: str) -> str:
        iri = as_term(key, may_be_blank=False).value
        parts = _SPLIT_IRI.fullmatch(iri)
        return f":{parts[2]}" if parts and parts[1] == self._namespace else f"<{iri}>"
