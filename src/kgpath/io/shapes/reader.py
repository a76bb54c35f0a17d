"""The constraints that a user's file declares."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from kgpath.graph.constraints.constraint import Constraint
from kgpath.graph.names import Names
from kgpath.io.readers.rdf import read_statements
from kgpath.io.reading import Reading
from kgpath.io.remedies import RefusalError
from kgpath.io.report import counted
from kgpath.io.shapes.document import Document, prefixed
from kgpath.io.shapes.ontology import Hierarchy, ontology_constraints
from kgpath.io.shapes.shacl import shacl_constraints
from kgpath.io.shapes.terms import Terms
from kgpath.io.tables.content import read_bytes
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted, some_of
from kgpath.support.messages import notice

_NAMED = 20
"""The names that one message lists."""

_TO_START = "For a file to start from, run `kgpath constraints GRAPH --out shapes.ttl`."


def read_constraints(path: str | Path, entities: Names, relations: Names, reading: Reading) -> tuple[Constraint, ...]:
    """The constraints of a SHACL or OWL file that fit the names, sorted. Notices name all others."""
    document = _document(path, reading)
    hierarchy = Hierarchy(document)
    matcher = _Matcher(document, hierarchy, entities, relations)
    stated = [*shacl_constraints(document), *ontology_constraints(document, hierarchy)]
    constraints = sorted({matched for constraint in stated if (matched := matcher.matched(constraint))})
    remarks = matcher.remarks() + [
        f"Not enforced: {feature}{_on(names)}." for feature, names in sorted(document.unenforced.items())
    ]
    if not constraints:
        cause = f"{path} has no constraint that kgpath can enforce on this graph."
        raise InputError(
            "\n".join([cause, *(remarks or ["It has no active SHACL shape and no OWL axiom."]), _TO_START])
        )
    notice(f"Read {counted(len(constraints), 'constraint')} from {path}.")
    for remark in remarks:
        notice(remark)
    _note_untyped(constraints, entities)
    return tuple(constraints)


def _document(path: str | Path, reading: Reading) -> Document:
    file = Path(path).expanduser()
    if not file.exists() or file.is_dir():
        raise InputError(f"There is no file {path}. Check the path of {argument('constraints')}.")
    # No statement can be spared: a shape that loses one may become stricter.
    strictly = replace(reading, skip_bad_rows=False)
    try:
        return Document(str(path), read_statements(file, read_bytes(file, strictly), strictly))
    except RefusalError as error:
        if any("skip_bad_rows" in remedy.options for remedy in error.remedies):
            raise InputError(f"{error.cause} Constraints are SHACL or OWL, in any syntax of RDF.") from None
        raise


class _Matcher:
    """Puts constraints from a file's terms into a graph's keys, and notes the terms that the graph lacks."""

    def __init__(self, document: Document, hierarchy: Hierarchy, entities: Names, relations: Names) -> None:
        self._document = document
        self._hierarchy = hierarchy
        self._entities = entities
        self._relation_terms = Terms.of_relations(relations)
        self._type_terms = Terms.of_types(entities, relations)
        self._unknown_relations: set[str] = set()
        self._unknown_types: set[str] = set()

    def matched(self, constraint: Constraint) -> Constraint | None:
        """None if the graph lacks one of its relations, or all of the types at one of its places."""
        keys = {term: self._relation_terms.find(term) or "" for term in constraint.relations}
        self._unknown_relations |= {term for term, key in keys.items() if not key}
        if not all(keys.values()):
            return None
        places = (constraint.types, constraint.heads, constraint.tails)
        types, heads, tails = map(self._types, places)
        if any(terms and not found for terms, found in zip(places, (types, heads, tails), strict=True)):
            return None
        in_keys = replace(
            constraint,
            relation=keys[constraint.relation],
            other=keys.get(constraint.other, ""),
            types=types,
            heads=heads,
            tails=tails,
            broader=tuple(sorted(self._found(constraint.broader))),
        )
        if not in_keys.other:
            return in_keys
        if in_keys.other != in_keys.relation:
            first, second = in_keys.relations if heads or tails else sorted(in_keys.relations)  # as it is mined
            return replace(in_keys, relation=first, other=second)
        if in_keys.kind == "inverse_of":
            return replace(in_keys, kind="symmetric", other="")
        self._document.skip("that a relation is disjoint with itself", constraint.relation)
        return None

    def remarks(self) -> list[str]:
        """What the user should know of the terms."""
        remarks = []
        if inexact := self._relation_terms.inexact | self._type_terms.inexact:
            taken = [f"{quoted([term])} to mean {quoted([key])}" for term, key in sorted(inexact.items())]
            remarks.append(f"Taking {some_of(taken, _NAMED)}.")
        if self._unknown_relations:
            names = some_of([quoted([term]) for term in sorted(self._unknown_relations)], _NAMED)
            remarks.append(f"Not enforced, since the graph has no such relation between entities: {names}.")
        if self._unknown_types:
            names = some_of([quoted([prefixed(term)]) for term in sorted(self._unknown_types)], _NAMED)
            remedy = "" if any(self._entities.types or ()) else f" Supply the entities' types with {argument('names')}."
            remarks.append(f"The graph has no such type, so what names no other is not enforced: {names}.{remedy}")
        return remarks

    def _types(self, terms: Iterable[str]) -> tuple[str, ...]:
        """The keys of some classes, and of those that the file puts below them."""
        keys: set[str] = set()
        for term in terms:
            found = self._found(self._hierarchy.below([term]))
            if not found:
                self._unknown_types.add(term)
            keys |= found
        return tuple(sorted(keys))

    def _found(self, terms: Iterable[str]) -> set[str]:
        return set(filter(None, map(self._type_terms.find, terms)))


def _note_untyped(constraints: Collection[Constraint], entities: Names) -> None:
    is_strict = any(constraint.types and not constraint.allows_untyped for constraint in constraints)
    if is_strict and not all(entities.types or ()):
        notice(
            "An entity without a type breaks sh:class, as SHACL has it. To let such entities pass, write "
            "sh:or ( [ sh:class TYPE ] [ sh:path rdf:type ; sh:maxCount 0 ] )."
        )


def _on(names: Collection[str]) -> str:
    named = [quoted([name]) for name in sorted(names) if name]
    return f" ({some_of(named, _NAMED)})" if named else ""
