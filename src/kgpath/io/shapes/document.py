"""The statements of a file of constraints, and a note of what in it is not enforced."""

from collections import defaultdict
from collections.abc import Iterable

from kgpath.graph.constraints.entity_types import RDF_TYPE, SUBCLASS_OF
from kgpath.io.readers.owl import OWL
from kgpath.io.report import Triple
from kgpath.support.errors import InputError

RDF = RDF_TYPE.removesuffix("type")
RDFS = SUBCLASS_OF.removesuffix("subClassOf")
SH = "http://www.w3.org/ns/shacl#"

PREFIXES = {"sh": SH, "rdf": RDF, "rdfs": RDFS, "owl": OWL}


def prefixed(term: str) -> str:
    """A term of the standard vocabularies as people write it, such as `sh:class`; and any other as it is."""
    for prefix, namespace in PREFIXES.items():
        if term.startswith(namespace):
            return f"{prefix}:{term.removeprefix(namespace)}"
    return term


def is_blank(term: str) -> bool:
    return term.startswith("_:")


class Document:
    """Terms are keys, as the RDF reader gives them. Properties are `prefixed`.

    Attributes:
        origin: The file, for messages.
        unenforced: The names that each feature was used on, of the features that kgpath does not enforce.
    """

    def __init__(self, origin: str, statements: Iterable[Triple]) -> None:
        self.origin = origin
        self.unenforced: dict[str, set[str]] = defaultdict(set)
        self._about: dict[str, dict[str, list[str]]] = defaultdict(dict)
        self._pairs: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for subject, predicate, thing in dict.fromkeys(statements):
            self._about[subject].setdefault(prefixed(predicate), []).append(thing)
            self._pairs[prefixed(predicate)].append((subject, thing))

    @property
    def subjects(self) -> list[str]:
        return list(self._about)

    def about(self, subject: str) -> dict[str, list[str]]:
        """Its values, by property."""
        return self._about.get(subject, {})

    def values(self, subject: str, predicate: str) -> list[str]:
        return self.about(subject).get(predicate, [])

    def pairs(self, predicate: str) -> list[tuple[str, str]]:
        """The subject and the value of each of a property's statements."""
        return self._pairs.get(predicate, [])

    def is_a(self, subject: str, *classes: str) -> bool:
        return any(prefixed(kind) in classes for kind in self.values(subject, "rdf:type"))

    def is_set(self, subject: str, predicate: str) -> bool:
        """Whether a boolean property is true. Only XSD's spellings of a boolean are taken."""
        values = set(self.values(subject, predicate))
        if not values <= {"true", "false", "1", "0"}:
            raise InputError(f"In {self.origin}, {predicate} is {min(values)!r}. Write true or false.")
        return bool(values & {"true", "1"})

    def items(self, node: str) -> list[str] | None:
        """Those of an RDF list, or None if the node is no well-formed list."""
        items: dict[str, str] = {}
        while node != f"{RDF}nil":
            first = self.values(node, "rdf:first")
            rest = self.values(node, "rdf:rest")
            if node in items or len(first) != 1 or len(rest) != 1:
                return None
            items[node] = first[0]
            node = rest[0]
        return list(items.values())

    def skip(self, feature: str, name: str) -> None:
        """Note that a `feature` is not enforced where it was used on `name`."""
        self.unenforced[feature].add("" if is_blank(name) else name)
