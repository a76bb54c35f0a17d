"""The constraints that OWL and RDFS state about properties, in the file's own terms."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

from kgpath.graph.constraints.constraint import Constraint, Kind
from kgpath.graph.constraints.entity_types import UNIVERSAL
from kgpath.io.shapes.document import Document, is_blank, prefixed

_CHARACTERISTICS: dict[str, Kind] = {
    "owl:FunctionalProperty": "one_tail",
    "owl:InverseFunctionalProperty": "one_head",
    "owl:SymmetricProperty": "symmetric",
    "owl:AsymmetricProperty": "asymmetric",
    "owl:IrreflexiveProperty": "irreflexive",
}
_OF_TWO: dict[str, Kind] = {"owl:inverseOf": "inverse_of", "owl:propertyDisjointWith": "disjoint_with"}
_OF_ENDS: dict[str, Kind] = {"rdfs:domain": "head_type", "rdfs:range": "tail_type"}

_OTHER_CLASSES = ("owl:TransitiveProperty", "owl:ReflexiveProperty", "owl:AllDisjointClasses")
_OTHER_AXIOMS = (
    *("owl:disjointWith", "owl:disjointUnionOf", "owl:complementOf", "owl:oneOf", "owl:hasKey"),
    *("owl:propertyChainAxiom", "owl:equivalentProperty", "rdfs:subPropertyOf"),
)


class Hierarchy:
    """The file's classes, as `rdfs:subClassOf` and `owl:equivalentClass` order them."""

    def __init__(self, document: Document) -> None:
        equivalent = document.pairs("owl:equivalentClass")
        steps = document.pairs("rdfs:subClassOf") + equivalent + [pair[::-1] for pair in equivalent]
        for union, members in document.pairs("owl:unionOf"):
            steps += [(member, union) for member in document.items(members) or ()]
        for intersection, members in document.pairs("owl:intersectionOf"):
            steps += [(intersection, member) for member in document.items(members) or ()]
        self._above: dict[str, list[str]] = defaultdict(list)
        self._below: dict[str, list[str]] = defaultdict(list)
        for subclass, superclass in steps:
            self._above[subclass].append(superclass)
            self._below[superclass].append(subclass)

    def below(self, classes: Iterable[str]) -> set[str]:
        """The named classes that are among these, or below one."""
        return _reached(classes, self._below)

    def above(self, classes: Iterable[str]) -> set[str]:
        """The named classes that are among these, or above one."""
        return _reached(classes, self._above)


def _reached(classes: Iterable[str], steps: dict[str, list[str]]) -> set[str]:
    reached = set(classes)
    waiting = list(reached)
    while waiting:
        further = set(steps.get(waiting.pop(), ())) - reached
        reached |= further
        waiting += further
    return {name for name in reached if not is_blank(name)}


def ontology_constraints(document: Document, hierarchy: Hierarchy) -> Iterator[Constraint]:
    """Those of named properties. The `document` gets a note of the axioms that are skipped."""
    for constraint in _stated(document, hierarchy):
        if any(map(is_blank, constraint.relations)):
            document.skip("a property without a name", constraint.other or constraint.relation)
        else:
            yield constraint
    for subject, kind in document.pairs("rdf:type"):
        if prefixed(kind) in _OTHER_CLASSES:
            document.skip(prefixed(kind), subject)
    for axiom in _OTHER_AXIOMS:
        for subject, _ in document.pairs(axiom):
            document.skip(axiom, subject)
    for _, relation in document.pairs("owl:onProperty"):
        document.skip("owl:Restriction", relation)
    for _, address in document.pairs("owl:imports"):
        document.skip("owl:imports, since nothing is fetched", address)


def _stated(document: Document, hierarchy: Hierarchy) -> Iterator[Constraint]:
    for subject, kind in document.pairs("rdf:type"):
        if prefixed(kind) in _CHARACTERISTICS:
            yield Constraint(subject, _CHARACTERISTICS[prefixed(kind)])
        elif prefixed(kind) == "owl:AllDisjointProperties":
            members = [item for node in document.values(subject, "owl:members") for item in document.items(node) or ()]
            yield from (Constraint(first, "disjoint_with", other=second) for first, second in combinations(members, 2))
    for axiom, kind in _OF_TWO.items():
        for first, second in document.pairs(axiom):
            yield Constraint(first, kind, other=second)
    for axiom, kind in _OF_ENDS.items():
        for relation, expression in document.pairs(axiom):
            types = _union(document, expression)
            if types is None:
                document.skip(f"{axiom} with a class that has no name", relation)
            elif set(types).isdisjoint(UNIVERSAL):
                # OWL would infer the type. So only an entity that is known to be something else breaks it.
                broader = hierarchy.above(hierarchy.below(types)) - hierarchy.below(types)
                yield Constraint(relation, kind, types=types, allows_untyped=True, broader=(*broader, *UNIVERSAL))


def _union(document: Document, expression: str) -> tuple[str, ...] | None:
    """A named class, or the named classes of a union."""
    if not is_blank(expression):
        return (expression,)
    members = [item for node in document.values(expression, "owl:unionOf") for item in document.items(node) or ()]
    return tuple(members) if members and not any(map(is_blank, members)) else None
