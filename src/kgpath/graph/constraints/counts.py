"""Mining `one_tail` and `one_head`, for a whole relation or for each type."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kgpath.graph.constraints.checks import Checked, check, in_scope
from kgpath.graph.constraints.constraint import Constraint
from kgpath.graph.constraints.entity_types import entity_types
from kgpath.graph.constraints.evidence import FEWEST_FACTS, NEARLY_ALWAYS, beats_chance, is_shown, significance
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Ints, highest

_TYPES_TRIED = 8
"""At each end of a relation, the commonest. A round number that bounds the work where entities have many types."""


def mined_counts(graph: KnowledgeGraph, relation: int, end: int) -> list[Checked]:
    """That an entity at the head (`end` 0) or at the tail (1) has one answer: in all, or else within some types."""
    whole = Constraint(graph.relations.keys[relation], "one_head" if end else "one_tail")
    pairs = graph.pairs(2 * relation)
    checked = check(graph, whole)
    if _is_count(graph, checked, pairs, significance(graph)) and not _fails_for_a_type(graph, relation, checked, end):
        return [checked]

    narrower = list(_narrower(graph, whole, pairs, end))
    is_covered = np.zeros(len(pairs), bool)
    found = []
    for constraint in narrower:
        is_inside = in_scope(graph, constraint, pairs)
        is_new = is_inside & ~is_covered
        has_choice = len(np.unique(pairs[is_inside, 1 - end])) > 1
        if not has_choice or is_new.sum() < max(FEWEST_FACTS, (1 - NEARLY_ALWAYS) * is_inside.sum()):
            continue
        checked = check(graph, constraint)
        if _is_count(graph, checked, pairs, significance(graph) / len(narrower)):
            found.append(checked)
            is_covered |= is_inside
    return found


def _is_count(graph: KnowledgeGraph, checked: Checked, pairs: Ints, level: float) -> bool:
    return is_shown(checked, level) and beats_chance(
        checked, level, _broken_by_chance(graph, checked.constraint, pairs)
    )


def _fails_for_a_type(graph: KnowledgeGraph, relation: int, checked: Checked, end: int) -> bool:
    """Whether most entities of some type break it, as rivers would that a place lies in one country."""
    members = entity_types(graph).members
    breaking = members[np.unique(checked.violations[:, 2 * end])].sum(0)
    if not (breaking >= FEWEST_FACTS).any():
        return False
    asked = members[graph.heads_of(2 * relation + end)].sum(0)
    return bool(((breaking >= FEWEST_FACTS) & (2 * breaking > asked)).any())


def _narrower(graph: KnowledgeGraph, whole: Constraint, pairs: Ints, end: int) -> Iterator[Constraint]:
    """The count for each type of the entity, for each type of its answer, and then for both."""
    head_types = _common_types(graph, pairs[:, 0])
    tail_types = _common_types(graph, pairs[:, 1])
    by_end = [
        [replace(whole, heads=(key,)) for key in head_types],
        [replace(whole, tails=(key,)) for key in tail_types],
    ]
    yield from by_end[end]
    yield from by_end[1 - end]
    for head_type in head_types:
        for tail_type in tail_types:
            yield replace(whole, heads=(head_type,), tails=(tail_type,))


def _common_types(graph: KnowledgeGraph, entities: Ints) -> list[str]:
    """The types that tell some of the `entities` from the others, the commonest first."""
    types = entity_types(graph)
    if not types.keys:
        return []
    counts = types.members[entities].sum(0)
    telling = np.flatnonzero(types.is_telling & (counts >= FEWEST_FACTS) & (counts < len(entities)))
    return [types.keys[column] for column in telling[highest(counts[telling], _TYPES_TRIED)]]


def _broken_by_chance(graph: KnowledgeGraph, constraint: Constraint, pairs: Ints) -> float:
    """The share of its facts that chance would make break it, of the relation's `pairs` `[N, 2]`.

    A few facts among many entities seldom meet at one, nor do answers of a rare type, and neither is a constraint.
    """
    end = int(constraint.kind == "one_head")
    counted = pairs[in_scope(graph, constraint, pairs), end]
    any_answer = replace(constraint, heads=()) if end else replace(constraint, tails=())
    if any_answer == constraint:
        relation = graph.relations.ids[constraint.relation]
        return float(-np.expm1(-len(counted) / _peers(graph, relation, np.unique(counted))))
    entities = pairs[in_scope(graph, any_answer, pairs), end]
    _, entity, answers = np.unique(entities, return_inverse=True, return_counts=True)
    share = len(counted) / len(entities)
    return float(np.mean(1 - (1 - share) ** (answers[entity] - 1)))


def _peers(graph: KnowledgeGraph, relation: int, entities: Ints) -> float:
    """About how many entities could have had the relation in place of these.

    It is estimated by capture and recapture, from a type or an edge of another relation that most of them have.
    """
    types = entity_types(graph)
    spans, _ = graph.spans.owned(entities)
    edge_types = graph.spans.edge_type[spans].astype(np.int64)
    edge_types, having = np.unique(edge_types[edge_types >> 1 != relation], return_counts=True)
    first = graph.type_counts.first
    marked = np.append(first[edge_types + 1] - first[edge_types], types.sizes)
    recaptured = np.append(having, types.members[entities].sum(0))
    is_common = 2 * recaptured >= len(entities)
    return float(np.min(len(entities) * marked[is_common] / recaptured[is_common], initial=len(graph.connected)))
