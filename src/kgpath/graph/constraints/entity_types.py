"""Which entities have which types, as SHACL sees it.

In a graph with `rdf:type`, a type is a class and has that entity's key. In any other it is a name that the entities
were given. Either way, `rdfs:subClassOf` passes a type's members up.
"""

import numpy as np
import scipy

from kgpath.graph.derived import counted_once
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Ints, Mask

RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
SUBCLASS_OF = "http://www.w3.org/2000/01/rdf-schema#subClassOf"

UNIVERSAL = (
    "http://www.w3.org/2000/01/rdf-schema#Resource",
    "http://www.w3.org/2002/07/owl#NamedIndividual",
    "http://www.w3.org/2002/07/owl#Thing",
)
"""Classes that say nothing about what an entity is."""


class EntityTypes:
    """The T types of a graph's N entities.

    Attributes:
        keys: Each type's key, sorted.
        members: Whether each entity has each type, a subclass's members included, sparse `[N, T]`.
        sizes: Each type's number of members, `[T]`.
        is_telling: Whether each type says something of its members, as one that all typed entities have does not.
    """

    def __init__(self, graph: KnowledgeGraph) -> None:
        stated = _stated_types(graph)
        subclasses = [(graph.entities.keys[below], above) for below, above in _tails_by_key(graph, SUBCLASS_OF)]
        self.keys = sorted({key for _, key in stated}.union(*subclasses))
        self._columns = {key: column for column, key in enumerate(self.keys)}
        count = len(self.keys)
        self._stated = _matrix([(entity, self._columns[key]) for entity, key in stated], graph.num_entities, count)
        steps = [(self._columns[below], self._columns[above]) for below, above in subclasses]
        self.members = _passed_up(self._stated, _matrix(steps, count, count))
        self._having: dict[tuple[str, ...], Mask] = {}
        self._having_only: dict[tuple[str, ...], Mask] = {}
        self.sizes: Ints = self.members.sum(0)
        blank = (key for key in self.keys if key.startswith("_:"))  # no shape could name these
        self.is_telling: Mask = ~self._chosen((*UNIVERSAL, *blank)) & (
            self.sizes < (~self.having_only(UNIVERSAL)).sum()
        )

    def stated_pairs(self) -> list[tuple[int, str]]:
        """Each entity's id with the key of each type that it is stated to have."""
        entities, columns = self._stated.nonzero()
        return [(entity, self.keys[column]) for entity, column in zip(entities.tolist(), columns, strict=True)]

    def having(self, keys: tuple[str, ...]) -> Mask:
        """Which entities have one of the types, `[N]`."""
        if keys not in self._having:
            self._having[keys] = self.members @ self._chosen(keys)
        return self._having[keys]

    def having_only(self, keys: tuple[str, ...]) -> Mask:
        """Which entities are stated to have no other type than these, if any, `[N]`."""
        if keys not in self._having_only:
            self._having_only[keys] = ~(self._stated @ ~self._chosen(keys))
        return self._having_only[keys]

    def _chosen(self, keys: tuple[str, ...]) -> Mask:
        is_chosen = np.zeros(len(self.keys), bool)
        is_chosen[[self._columns[key] for key in keys if key in self._columns]] = True
        return is_chosen


entity_types = counted_once(EntityTypes)


def _stated_types(graph: KnowledgeGraph) -> list[tuple[int, str]]:
    """The names that the RDF reader gives entities are left aside, since they restate facts that may be held out."""
    if RDF_TYPE in graph.relations.keys:
        return _tails_by_key(graph, RDF_TYPE)
    types = graph.entities.types or ()
    return [(entity, name) for entity, names in enumerate(types) for name in names.split("|") if name]


def _tails_by_key(graph: KnowledgeGraph, relation: str) -> list[tuple[int, str]]:
    """The id of the head and the key of the tail of each of a relation's facts."""
    if relation not in graph.relations.keys:
        return []
    pairs = graph.pairs(2 * graph.relations.ids[relation])
    return [(head, graph.entities.keys[tail]) for head, tail in pairs.tolist()]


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
