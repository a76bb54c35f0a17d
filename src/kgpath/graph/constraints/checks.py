"""Which stored facts break a constraint."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kgpath.graph.constraints.constraint import BACKWARDS, CONFLICTING, MIRRORING, Constraint
from kgpath.graph.constraints.entity_types import entity_types
from kgpath.graph.constraints.overlaps import at_once, components, meeting_share
from kgpath.graph.constraints.spells import DatedGraph, Spells
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Ints, Mask, among, distinct, no_rows


class Checked(NamedTuple):
    """How a graph stands with a constraint.

    Attributes:
        support: The number of facts that it applies to.
        violations: Those of them that break it, as (head, relation, tail), `[N, 3]`.
        in_turn: The number of further facts that would break it, but for their dates.
        meeting: If there are such, the chance that any two facts of its relations held at the same time.
    """

    constraint: Constraint
    support: int
    violations: Ints
    in_turn: int = 0
    meeting: float = 1.0

    @property
    def holds(self) -> float:
        """The share of the facts that obey it."""
        return 1 - len(self.violations) / max(self.support, 1)


def check(graph: KnowledgeGraph, constraint: Constraint) -> Checked:
    """All facts of a conflict break it: both of two birthplaces, and every fact on a cycle.

    In a `DatedGraph` they must have held at the same time, and a fact that still holds needs a mirror that does.
    """
    checked = _check_undated(graph, constraint)
    if not isinstance(graph, DatedGraph):
        return checked
    if constraint.kind in MIRRORING:
        now = _check_undated(graph.present, constraint)
        return checked._replace(violations=distinct(np.concatenate([checked.violations, now.violations])))
    if constraint.kind not in CONFLICTING or not len(checked.violations):
        return checked
    spells = rival_spells(graph, constraint)
    violations = checked.violations[among(checked.violations, spells.facts[at_once(constraint, spells)])]
    relations = [graph.relations.ids[key] for key in constraint.relations]
    facts = np.concatenate([_facts(graph.pairs(2 * relation), relation) for relation in relations])
    in_turn = len(checked.violations) - len(violations)
    return Checked(constraint, checked.support, violations, in_turn, meeting_share(graph.spells(facts)))


def rival_spells(graph: DatedGraph, constraint: Constraint) -> Spells:
    """Those of the facts that would be in conflict if they had no dates."""
    if constraint.kind in ("asymmetric", "acyclic"):
        constraint = replace(constraint, heads=(), tails=())  # the way back may lead through any type
    return graph.spells(_check_undated(graph, constraint).violations)


def backward_facts(graph: KnowledgeGraph, relations: Iterable[int]) -> list[Checked]:
    """For each of the relations that has any, the facts that end before they start."""
    if not isinstance(graph, DatedGraph):
        return []
    timeline = graph.timeline
    backward = distinct(timeline.triples[timeline.is_backward])
    found = []
    for relation in sorted(set(backward[:, 1].tolist()).intersection(relations)):
        support = len(distinct(timeline.triples[timeline.triples[:, 1] == relation]))
        constraint = Constraint(graph.relations.keys[relation], BACKWARDS)
        found.append(Checked(constraint, support, backward[backward[:, 1] == relation]))
    return found


def _check_undated(graph: KnowledgeGraph, constraint: Constraint) -> Checked:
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


def _facts(pairs: Ints, relation: int) -> Ints:
    return np.insert(pairs, 1, relation, axis=1)
