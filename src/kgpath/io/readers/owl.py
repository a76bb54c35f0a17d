"""What OWL's statements about statements and about classes mean as facts."""

from collections import defaultdict
from collections.abc import Iterator

from kgpath.io.report import Triple
from kgpath.io.source import RDF_TYPE

OWL = "http://www.w3.org/2002/07/owl#"
_RDF = RDF_TYPE.removesuffix("type")
REIFIES = f"{_RDF}reifies"
_SUBCLASS = "http://www.w3.org/2000/01/rdf-schema#subClassOf"
_DENIED = (f"{OWL}sourceIndividual", f"{OWL}assertionProperty", f"{OWL}targetIndividual")
_AT_LEAST = (f"{OWL}minQualifiedCardinality", f"{OWL}qualifiedCardinality")
_SWRL = "http://www.w3.org/2003/11/swrl#"
_EXPRESSIONS = {
    *(f"{OWL}{name}" for name in ("intersectionOf", "unionOf", "disjointUnionOf", "complementOf", "oneOf")),
    *(f"{OWL}{name}" for name in ("members", "distinctMembers", "propertyChainAxiom", "hasKey", "withRestrictions")),
    *(f"{_SWRL}{name}" for name in ("body", "head", "arguments")),
}
_OF_HELPERS = {f"{OWL}sourceIndividual", f"{OWL}annotatedSource", f"{OWL}onProperty", f"{_RDF}predicate", REIFIES}
"""Whatever has one of these is a denial, an axiom, a restriction or a reified statement, and no entity."""


def interpreted(triples: list[Triple], literals: list[Triple]) -> tuple[list[Triple], list[Triple], set[str]]:
    """The facts, the false facts, and the nodes that only served to spell those out.

    A class that is below "part of some Loom" is part of Loom, as in OBO. "Only", "at most" and "or" assert no link.
    """
    helpers = {head for head, relation, tail in triples if relation in _OF_HELPERS or tail.startswith(_SWRL)}
    helpers |= {head for head, relation, tail in triples if (relation, tail) == (RDF_TYPE, f"{_RDF}Statement")}
    of_blanks = {*_EXPRESSIONS, f"{OWL}inverseOf"}
    helpers |= {head for head, relation, _ in triples if relation in of_blanks and head.startswith("_:")}
    if not helpers and _EXPRESSIONS.isdisjoint(relation for _, relation, _ in triples):
        return triples, [], helpers
    about: dict[str, dict[str, str]] = defaultdict(dict)
    for head, relation, tail in triples + literals:
        about[head][relation] = tail

    def items(node: str | None) -> Iterator[str]:
        """Those of an RDF list, whose own nodes become helpers."""
        seen = set()
        while node and node not in seen and f"{_RDF}first" in about[node]:
            seen.add(node)
            helpers.add(node)
            yield about[node][f"{_RDF}first"]
            node = about[node].get(f"{_RDF}rest")

    lists = {tail: list(items(tail)) for _, relation, tail in triples if relation in _EXPRESSIONS}

    def implied(head: str, relation: str, expression: str) -> Iterator[Triple]:
        """What follows for a class or an individual from being within `expression`."""
        parts = [expression]
        for part in parts:
            said = about[part]
            parts += [item for item in lists.get(said.get(f"{OWL}intersectionOf", ""), ()) if item not in parts]
            filler = said.get(f"{OWL}someValuesFrom") or said.get(f"{OWL}hasValue")
            if any(said.get(bound, "0") != "0" for bound in _AT_LEAST):
                filler = said.get(f"{OWL}onClass")
            link = said.get(f"{OWL}onProperty", "_:")
            if part not in helpers:
                yield head, relation, part
            elif filler and filler not in helpers and (part, filler) not in valued and not link.startswith("_:"):
                yield head, link, filler

    valued = {(head, value) for head, _, value in literals}
    facts = []
    for head, relation, tail in triples:
        if head in helpers or relation in _EXPRESSIONS - {f"{OWL}intersectionOf"}:
            continue
        if relation == f"{OWL}intersectionOf":
            facts += [fact for item in lists[tail] for fact in implied(head, _SUBCLASS, item)]
        elif tail not in helpers:
            facts.append((head, relation, tail))
        elif relation in (_SUBCLASS, f"{OWL}equivalentClass", RDF_TYPE):
            facts += implied(head, RDF_TYPE if relation == RDF_TYPE else _SUBCLASS, tail)
    denials = (about[node] for node in sorted(helpers) if about[node].keys() >= set(_DENIED))
    return facts, [(said[_DENIED[0]], said[_DENIED[1]], said[_DENIED[2]]) for said in denials], helpers
