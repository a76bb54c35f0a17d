"""From a file's terms to a graph's keys."""

from collections import defaultdict
from collections.abc import Iterable

from kgpath.graph.constraints.entity_types import RDF_TYPE
from kgpath.graph.names import Names
from kgpath.graph.spelling import normalized
from kgpath.io.roles.words import local_name


class Terms:
    """Finds the key that a term means: the term itself, or else the only one with that local name.

    So `ex:worksFor` finds a table's "works for". Two IRIs that differ are never taken for one.

    Args:
        named: Each key with each of its names.

    Attributes:
        inexact: The key that each term was taken for, where they differ in more than a namespace.
    """

    def __init__(self, named: Iterable[tuple[str, str]]) -> None:
        self._keys: set[str] = set()
        self._by_spelling: dict[str, set[str]] = defaultdict(set)
        for key, name in named:
            self._keys.add(key)
            self._by_spelling[normalized(name)].add(key)
        self.inexact: dict[str, str] = {}

    @classmethod
    def of_relations(cls, relations: Names) -> "Terms":
        """A relation that was merged away keeps its own key here."""
        labels = relations.labels or relations.keys
        named = [*zip(relations.keys, labels, strict=True), *((key, label) for key, label, _, _ in relations.merged)]
        return cls((key, name) for key, label in named for name in (_short(key), label) if name)

    @classmethod
    def of_types(cls, entities: Names, relations: Names) -> "Terms":
        """With `rdf:type`, a class is an entity, which may have members only through its subclasses."""
        if RDF_TYPE not in relations.ids:
            names = {name for names in set(entities.types or ()) for name in names.split("|") if name}
            return cls((name, _short(name)) for name in names)
        return cls((key, _short(key)) for key in (*entities.keys, *entities.merged.keys))

    def find(self, term: str) -> str | None:
        """The key, or None if there is none or more than one."""
        if term in self._keys:
            return term
        name = _short(term)
        keys = self._by_spelling.get(normalized(name), set())
        if _is_iri(term):
            keys = {key for key in keys if not _is_iri(key)}
        if name in keys:
            return name
        if len(keys) != 1:
            return None
        self.inexact[term] = min(keys)
        return min(keys)


def _is_iri(term: str) -> bool:
    return "://" in term or term.startswith("urn:")


def _short(term: str) -> str:
    """An IRI's local name, and any other name whole."""
    return local_name(term).rpartition(":")[2] if _is_iri(term) else term
