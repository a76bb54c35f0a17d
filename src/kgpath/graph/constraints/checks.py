"""Which stored facts break a constraint."""

from typing import NamedTuple

import numpy as np
import scipy

from kgpath.graph.constraints.constraint import Constraint
from kgpath.graph.constraints.entity_types import entity_types
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Ints, Mask, among, no_rows


class Checked(NamedTuple):
    """How a graph stands with a constraint.

    Attributes:
        support: The number of facts that it applies to.
        violations: Those of them that break it, as (head, relation, tail), `[N, 3]`.
    """

    constraint: Constraint
    support: int
    violations: Ints

    @property
    def holds(self) -> float:
        """The share of the facts that obey it."""
        return 1 - len(self.violations) / max(self.support, 1)


def check(graph: KnowledgeGraph, constraint: Constraint) -> Checked:
    """All facts of a conflict break it: both of two birthplaces, and every fact on a cycle."""
    if not applies(graph, constraint):
        return Checked(constraint, 0, no_rows(3))
    relation = graph.relations.ids[constraint.relation]
    stored = graph.pairs(2 * relation)
    pairs = stored[in_scope(graph, constraint, stored)]
    if not constraint.other:
        return Checked(constraint, len(pairs), _facts(pairs[_are_broken(graph, constraint, pairs, stored)], relation))

    other = graph.relations.ids[constraint.other]
    is_inverse = constraint.kind == "inverse_of"
    others = graph.pairs(2 * other + is_inverse)
    others = others[in_scope(graph, constraint, others)]
    broken = pairs[among(pairs, others) != is_inverse]
    others_broken = others[among(others, pairs) != is_inverse]
    violations = [_facts(broken, relation), _facts(others_broken[:, ::-1] if is_inverse else others_broken, other)]
    return Checked(constraint, len(pairs) + len(others), np.concatenate(violations))


def applies(graph: KnowledgeGraph, constraint: Constraint) -> bool:
    """Whether the graph has the constraint's relations."""
    return all(key in graph.relations.ids for key in constraint.relations)


def in_scope(graph: KnowledgeGraph, constraint: Constraint, pairs: Ints) -> Mask:
    """Which (head, tail) pairs `[N, 2]` have the types that the constraint applies to, `[N]`."""
    is_inside = np.ones(len(pairs), bool)
    for end, types in enumerate((constraint.heads, constraint.tails)):
        if types:
            is_inside &= entity_types(graph).having(types)[pairs[:, end]]
    if constraint.allows_untyped:
        is_unknown = entity_types(graph).having_only(constraint.broader)
        is_inside &= ~is_unknown[pairs[:, int(constraint.kind == "tail_type")]]
    return is_inside


def has_wrong_type(graph: KnowledgeGraph, constraint: Constraint, pairs: Ints) -> Mask:
    """Which pairs `[N, 2]` in its scope break a `head_type` or a `tail_type`, `[N]`."""
    entities = pairs[:, int(constraint.kind == "tail_type")]
    return ~entity_types(graph).having(constraint.types)[entities]


def _are_broken(graph: KnowledgeGraph, constraint: Constraint, pairs: Ints, stored: Ints) -> Mask:
    """Which of the `pairs` in its scope break a constraint of one relation, all of whose pairs are `stored`."""
    match constraint.kind:
        case "one_tail" | "one_head":
            entities = pairs[:, int(constraint.kind == "one_head")]
            _, entity, counts = np.unique(entities, return_inverse=True, return_counts=True)
            return counts[entity] > constraint.most
        case "head_type" | "tail_type":
            return has_wrong_type(graph, constraint, pairs)
        case "symmetric":
            return ~among(pairs[:, ::-1], stored)
        case "asymmetric":
            return among(pairs[:, ::-1], stored)
        case "irreflexive":
            return pairs[:, 0] == pairs[:, 1]
        case _:
            return np.equal(*components(stored, pairs).T)


def components(stored: Ints, asked: Ints) -> Ints:
    """The strongly connected component of each `asked` end of the `stored` pairs. A cycle lies within one."""
    entities = np.unique(stored)
    heads, tails = entities.searchsorted(stored).T
    links = scipy.sparse.csr_array((np.ones(len(stored), bool), (heads, tails)), shape=(len(entities), len(entities)))
    _, component = scipy.sparse.csgraph.connected_components(links, connection="strong")
    return component[entities.searchsorted(asked)]


def _facts(pairs: Ints, relation: int) -> Ints:
    return np.insert(pairs, 1, relation, axis=1)
