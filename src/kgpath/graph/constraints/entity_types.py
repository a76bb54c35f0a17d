"""Which entities have which types, as SHACL sees it.

In a graph with `rdf:type`, a type is a class, its key is that entity's, and `rdfs:subClassOf` passes its members up.
Any other type is a name that the entities were given, and is its own key.
"""

from collections.abc import Iterable

import numpy as np
import scipy

from kgpath.graph.derived import counted_once
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.spelling import local_names
from kgpath.numerics.arrays import Ints, Mask, no_rows

RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
SUBCLASS_OF = "http://www.w3.org/2000/01/rdf-schema#subClassOf"


class EntityTypes:
    """The T types of a graph's N entities.

    Attributes:
        keys: Each type's key, sorted.
        members: Whether each entity has each type, a subclass's members included, sparse `[N, T]`.
        is_typed: Whether each entity has any, `[N]`.
    """

    def __init__(self, graph: KnowledgeGraph) -> None:
        keys = graph.entities.keys
        instances = _pairs_of(graph, RDF_TYPE)
        subclasses = _pairs_of(graph, SUBCLASS_OF) if len(instances) else no_rows(2)
        classes = np.union1d(instances[:, 1], subclasses).tolist()
        stated = [(entity, keys[kind]) for entity, kind in instances.tolist()] + _named_types(graph, classes)
        self.keys = sorted({key for _, key in stated} | {keys[kind] for kind in classes})
        self._columns = {key: column for column, key in enumerate(self.keys)}

        self._stated = _matrix([(entity, self._columns[key]) for entity, key in stated], len(keys), len(self.keys))
        steps = [(self._columns[keys[below]], self._columns[keys[above]]) for below, above in subclasses.tolist()]
        self.members = _passed_up(self._stated, _matrix(steps, len(self.keys), len(self.keys)))
        self.is_typed: Mask = np.diff(self._stated.indptr) > 0
        self._having: dict[tuple[str, ...], Mask] = {}

    def having(self, keys: tuple[str, ...]) -> Mask:
        """Which entities have one of the types, `[N]`."""
        if keys not in self._having:
            self._having[keys] = self.members @ self._chosen(keys)
        return self._having[keys]

    def having_only(self, keys: tuple[str, ...]) -> Mask:
        """Which entities are stated to have no other type than these, if any, `[N]`."""
        return ~(self._stated @ ~self._chosen(keys)) if keys else ~self.is_typed

    def _chosen(self, keys: Iterable[str]) -> Mask:
        is_chosen = np.zeros(len(self.keys), bool)
        is_chosen[[self._columns[key] for key in keys if key in self._columns]] = True
        return is_chosen


entity_types = counted_once(EntityTypes)


def _pairs_of(graph: KnowledgeGraph, relation: str) -> Ints:
    ids = graph.relations.ids
    return graph.pairs(2 * ids[relation]) if relation in ids else no_rows(2)


def _named_types(graph: KnowledgeGraph, classes: list[int]) -> list[tuple[int, str]]:
    """Each entity with each of its type names, but for those that the RDF reader made from one of the `classes`."""
    entities = graph.entities
    of_classes = {name for kind in classes for name in (entities.keys[kind], *local_names(entities.keys[kind]))}
    if entities.labels is not None:
        of_classes |= {name for kind in classes for name in entities.labels[kind].split("|")}
    return [
        (entity, name)
        for entity, names in enumerate(entities.types or ())
        for name in names.split("|")
        if name and name not in of_classes
    ]


def _matrix(cells: list[tuple[int, int]], rows: int, columns: int) -> "scipy.sparse.csr_array":
    """True in the (row, column) `cells`."""
    positions = np.array(cells, np.int64).reshape(-1, 2)
    return scipy.sparse.csr_array((np.ones(len(cells), bool), tuple(positions.T)), shape=(rows, columns))


def _passed_up(members: "scipy.sparse.csr_array", superclasses: "scipy.sparse.csr_array") -> "scipy.sparse.csr_array":
    """The `members` `[N, T]`, each also in all that lies above its types by the steps `[T, T]`."""
    while True:
        wider = members + members @ superclasses
        if wider.nnz == members.nnz:
            return members
        members = wider
