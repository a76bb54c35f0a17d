"""The constraints that SHACL shapes state, in the file's own terms.

Only what means exactly a `Constraint` is taken. A shape is a conjunction, so to skip a part never makes it stricter.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple

from kgpath.graph.constraints.constraint import Constraint
from kgpath.graph.constraints.entity_types import RDF_TYPE
from kgpath.io.shapes.document import SH, Document, is_blank
from kgpath.support.errors import InputError, quoted

NO_LOOP = "SELECT $this WHERE { $this $PATH $this }"
"""SHACL's core cannot forbid a loop. This query is recognised by its text, and none is ever run."""

_NO_LOOP = re.compile(r"(?i:SELECT)[$?]this(?i:WHERE)?\{[$?]this(\$PATH|<[^<>]+>)[$?]this\.?\}")

_TARGETS = ("sh:targetClass", "sh:targetSubjectsOf", "sh:targetObjectsOf")
_OTHER_TARGETS = ("sh:targetNode", "sh:target")
_REMARKS = {"sh:name", "sh:description", "sh:message", "sh:order", "sh:group", "sh:defaultValue", "sh:declare"}
_FRAME = {*_REMARKS, *_TARGETS, *_OTHER_TARGETS, "sh:path", "sh:deactivated", "sh:severity"}
_WITH_OTHERS = {"sh:qualifiedValueShape", "sh:qualifiedValueShapesDisjoint", "sh:ignoredProperties"}
"""They say nothing by themselves."""

_DEEPEST = 20
"""Shapes within shapes. A round number, which also ends one that contains itself."""


class _Path(NamedTuple):
    """One relation, walked from the focus node: once, or one or more times."""

    relation: str
    is_inverse: bool = False
    is_repeated: bool = False


class _Meaning(NamedTuple):
    """What a part of a property shape states.

    Attributes:
        focus: The end of the constraint's facts that the shape looks from.
        complete: Sets of targets. Each selects a focus node for every fact that could break the constraint.
    """

    constraint: Constraint
    focus: Literal["heads", "tails"]
    complete: list[set[tuple[str, str]]]


class _TypeTest(NamedTuple):
    """A shape that asks only for one of some types. The fields are those of a `Constraint`."""

    types: tuple[str, ...] = ()
    allows_untyped: bool = False
    broader: tuple[str, ...] = ()


def shacl_constraints(document: Document) -> Iterator[Constraint]:
    """Those of every shape that has a target. The `document` gets a note of all that is skipped."""
    reached: set[str] = set()
    for shape in document.subjects:
        targets = {(kind, name) for kind in _TARGETS for name in document.values(shape, kind)}
        is_shape = document.is_a(shape, "sh:NodeShape", "sh:PropertyShape")
        if is_shape and document.is_a(shape, "rdfs:Class", "owl:Class"):
            targets.add(("sh:targetClass", shape))
        for kind in _OTHER_TARGETS:
            if document.values(shape, kind):
                document.skip(kind, shape)
                reached.add(shape)
        if targets:
            yield from _Reader(document, targets).shape(shape)
            reached.add(shape)
    used = {value for subject in document.subjects for values in document.about(subject).values() for value in values}
    for shape in set(document.subjects) - reached - used:
        is_shape = document.is_a(shape, "sh:NodeShape", "sh:PropertyShape") or bool(_parts(document, shape))
        if is_shape and not document.is_set(shape, "sh:deactivated"):
            document.skip("a shape without a target", shape)


def _parts(document: Document, shape: str) -> list[tuple[str, str]]:
    """Each of a shape's demands, as its property and value."""
    properties = [name for name in document.about(shape) if name.startswith("sh:") and name not in _FRAME]
    return [(name, value) for name in properties for value in document.values(shape, name) if name not in _WITH_OTHERS]


class _Reader:
    """Reads shapes for one set of `targets`, each of which is a property such as sh:targetClass, and its value."""

    def __init__(self, document: Document, targets: set[tuple[str, str]]) -> None:
        self._document = document
        self._targets = targets
        self._seen: set[str] = set()
        self._alternatives = cache(self._read_alternatives)  # many lists may share one shape

    def shape(self, shape: str, depth: int = 0) -> Iterator[Constraint]:
        """The constraints of a node shape or a property shape, and of those that it includes."""
        document = self._document
        if shape in self._seen or document.is_set(shape, "sh:deactivated"):
            return
        self._seen.add(shape)
        paths = document.values(shape, "sh:path")
        path = self._path(paths[0]) if len(paths) == 1 else None
        name = path.relation if path else shape
        if paths and not path:
            document.skip("a path of several relations", shape)
        elif not _parts(document, shape):
            document.skip("a shape that asks nothing", name)
        elif depth > _DEEPEST:
            document.skip("a shape that is nested too deep", name)
        elif set(document.values(shape, "sh:severity")) - {f"{SH}Violation"}:
            document.skip("a shape that only warns", name)
        else:
            for part, value in _parts(document, shape):
                included = None if path else self._included(part, value)
                for inner in included or ():
                    yield from self.shape(inner, depth + 1)
                if included is None:
                    yield from self._of_path(shape, path, part, value) if path else self._of_node(shape, part, value)

    def _included(self, part: str, value: str) -> list[str] | None:
        """The shapes that the focus node must also have, if the part names such."""
        if part == "sh:and":
            return self._document.items(value)
        return [value] if part in ("sh:property", "sh:node") else None

    def _of_node(self, shape: str, part: str, value: str) -> Iterator[Constraint]:
        """What a node shape asks of its focus node: a type, or no loop."""
        if test := self._type_test(part, value):
            for kind, name in sorted(self._targets):
                if kind == "sh:targetClass":
                    self._document.skip(f"{part} for the members of a class", name)
                else:
                    yield Constraint(
                        name, "head_type" if kind == "sh:targetSubjectsOf" else "tail_type", **test._asdict()
                    )
        elif part == "sh:sparql" and (step := self._loop_step(value)) and step != "$PATH":
            yield from self._of_path(shape, _Path(step), part, value)
        elif part != "sh:closed" or self._document.is_set(shape, part):
            self._document.skip(part, shape)

    def _of_path(self, shape: str, path: _Path, part: str, value: str) -> Iterator[Constraint]:
        """What a property shape asks, for all facts or for those of its target classes."""
        meaning = self._meaning(shape, path, part, value)
        if meaning is None:
            self._document.skip(part, path.relation)
            return
        constraint = meaning.constraint
        if any(needed <= self._targets for needed in meaning.complete):
            yield constraint
            return
        classes = tuple(sorted(name for kind, name in self._targets if kind == "sh:targetClass"))
        if len(classes) < len(self._targets) or constraint.kind == "acyclic":
            self._document.skip(f"{part} with a target that covers part of the relation", path.relation)
        if classes and constraint.kind != "acyclic":
            yield replace(constraint, heads=classes) if meaning.focus == "heads" else replace(constraint, tails=classes)
            if constraint.kind == "symmetric":
                yield replace(constraint, tails=classes)  # a fact that leads to the focus node needs its mirror too

    def _meaning(self, shape: str, path: _Path, part: str, value: str) -> _Meaning | None:
        relation = path.relation
        at_heads = {("sh:targetSubjectsOf", relation)}
        at_tails = {("sh:targetObjectsOf", relation)}
        if part in ("sh:disjoint", "sh:equals"):
            constraint = _compared(path, part, value)
            if constraint is None:
                return None
            if constraint.kind == "disjoint_with":
                return _Meaning(constraint, "heads", [at_heads, {("sh:targetSubjectsOf", value)}])
            if constraint.kind == "inverse_of":
                return _Meaning(constraint, "heads", [at_tails | {("sh:targetSubjectsOf", value)}])
            return _Meaning(constraint, "heads", [at_heads, at_tails])
        if path.is_repeated:
            return None
        if part == "sh:sparql":
            is_known = self._loop_step(value) in ("$PATH", relation)
            return _Meaning(Constraint(relation, "irreflexive"), "heads", [at_heads, at_tails]) if is_known else None
        constraint = self._of_values(shape, path, part, value)
        if constraint is None:
            return None
        return (
            _Meaning(constraint, "tails", [at_tails]) if path.is_inverse else _Meaning(constraint, "heads", [at_heads])
        )

    def _of_values(self, shape: str, path: _Path, part: str, value: str) -> Constraint | None:
        """What limits the number or the types of the entities that a path leads to."""
        if test := self._type_test(part, value):
            return Constraint(path.relation, "head_type" if path.is_inverse else "tail_type", **test._asdict())
        if part not in ("sh:maxCount", "sh:qualifiedMaxCount"):
            return None
        if not re.fullmatch(r"\+?[0-9]{1,9}", value):
            cause = f"In {self._document.origin}, {part} of {quoted([path.relation])} is {quoted([value])}."
            raise InputError(f"{cause} Write a whole number, such as 1.")
        count = Constraint(path.relation, "one_head" if path.is_inverse else "one_tail", most=int(value))
        if part == "sh:maxCount":
            return count
        qualifiers = self._document.values(shape, "sh:qualifiedValueShape")
        if len(qualifiers) != 1 or self._document.is_set(shape, "sh:qualifiedValueShapesDisjoint"):
            return None
        test = self._type_test("sh:node", qualifiers[0])
        if not test or test.allows_untyped:
            return None
        return replace(count, heads=test.types) if path.is_inverse else replace(count, tails=test.types)

    def _type_test(self, part: str, value: str) -> _TypeTest | None:
        """The types that a part asks for, if it asks nothing else."""
        test = self._alternatives(part, value, _DEEPEST)
        return test if test and test.types else None

    def _read_alternatives(self, part: str, value: str, depth: int) -> _TypeTest | None:
        document = self._document
        if part == "sh:class":
            return None if is_blank(value) else _TypeTest((value,))
        if part == "sh:or":
            tests = []
            for member in document.items(value) or ():
                test = self._alternatives("sh:node", member, depth)
                if test is None:
                    return None
                tests.append(test)
            unknown = [test for test in tests if test.allows_untyped]
            types = tuple(sorted({name for test in tests for name in test.types}))
            return _TypeTest(types, bool(unknown), tuple(sorted({name for test in unknown for name in test.broader})))
        parts = _parts(document, value)
        if part != "sh:node" or len(parts) != 1 or not depth or document.is_set(value, "sh:deactivated"):
            return None
        paths = document.values(value, "sh:path")
        if not paths:
            return self._alternatives(*parts[0], depth - 1)
        stated = document.items(parts[0][1]) if parts[0][0] == "sh:in" else None
        if paths == [RDF_TYPE] and (stated is not None or parts[0] == ("sh:maxCount", "0")):
            return _TypeTest(allows_untyped=True, broader=tuple(stated or ()))
        return None

    def _path(self, node: str, depth: int = 2) -> _Path | None:
        if not is_blank(node):
            return _Path(node)
        about = self._document.about(node)
        for step in ("sh:inversePath", "sh:oneOrMorePath"):
            inner = self._path(about[step][0], depth - 1) if depth and step in about and len(about) == 1 else None
            if inner and step == "sh:inversePath":
                return inner._replace(is_inverse=not inner.is_inverse)
            if inner:
                return inner._replace(is_repeated=True)
        return None

    def _loop_step(self, node: str) -> str | None:
        """The relation, or "$PATH", whose loops a SPARQL constraint selects, if that is all that it does."""
        queries = self._document.values(node, "sh:select")
        found = _NO_LOOP.fullmatch("".join(queries[0].split())) if len(queries) == 1 else None
        return found[1].strip("<>") if found and not self._document.is_set(node, "sh:deactivated") else None


def _compared(path: _Path, part: str, other: str) -> Constraint | None:
    """What sh:disjoint or sh:equals states, which compares where a path leads with where the `other` relation does."""
    is_same = other == path.relation
    if part == "sh:equals":
        if path.is_repeated or not path.is_inverse:
            return None
        return Constraint(other, "symmetric") if is_same else Constraint(other, "inverse_of", other=path.relation)
    if path.is_inverse:
        return Constraint(other, "acyclic" if path.is_repeated else "asymmetric") if is_same else None
    return None if is_same or path.is_repeated else Constraint(path.relation, "disjoint_with", other=other)
