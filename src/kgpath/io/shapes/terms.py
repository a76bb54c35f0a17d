"""From a file's terms to a graph's keys."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import repeat

from kgpath.graph.constraints.entity_types import RDF_TYPE
from kgpath.graph.names import Names
from kgpath.graph.spelling import local_names, normalized
from kgpath.io.roles.words import local_name


class Terms:
    """Finds the key that a term means: the term itself, or else the only one with that local name.

    So `ex:worksFor` finds a table's "works for". Two IRIs that differ are never taken for one.

    Args:
        names: Each key's display name, or "".

    Attributes:
        inexact: The key that each term was taken for, where they differ in more than a namespace.
    """

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = names
        self.inexact: dict[str, str] = {}

    @classmethod
    def of_relations(cls, relations: Names) -> "Terms":
        return cls(dict(zip(relations.keys, relations.labels or repeat(""), strict=False)))

    @classmethod
    def of_types(cls, entities: Names, relations: Names) -> "Terms":
        """With `rdf:type`, a class is an entity, which may have members only through its subclasses."""
        if RDF_TYPE in relations.ids:
            return cls(dict.fromkeys((*entities.keys, *entities.merged.keys), ""))
        return cls({name: "" for names in set(entities.types or ()) for name in names.split("|") if name})

    def find(self, term: str) -> str | None:
        """The key, or None if there is none or more than one."""
        if term in self._names:
            return term
        name = _short(term)
        spelling = normalized(name)
        keys = self._plain_keys.get(spelling, set())
        if not _is_iri(term):
            keys = keys | self._iris.get(spelling, set())
        if name in keys:
            return name
        if len(keys) != 1:
            return None
        self.inexact[term] = min(keys)
        return min(keys)

    @cached_property
    def _plain_keys(self) -> dict[str, set[str]]:
        return self._by_spelling(key for key in self._names if not _is_iri(key))

    @cached_property
    def _iris(self) -> dict[str, set[str]]:
        return self._by_spelling(filter(_is_iri, self._names))

    def _by_spelling(self, keys: Iterable[str]) -> dict[str, set[str]]:
        found = defaultdict(set)
        for key in keys:
            for name in filter(None, (_short(key), *local_names(key), self._names[key])):
                found[normalized(name)].add(key)
        return dict(found)


def _is_iri(term: str) -> bool:
    return "://" in term or term.startswith("urn:")


def _short(term: str) -> str:
    """An IRI's local name, and any other name whole."""
    return local_name(term).rpartition(":")[2] if _is_iri(term) else term
