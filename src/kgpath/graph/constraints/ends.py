"""Mining `head_type` and `tail_type`."""

import numpy as np

from kgpath.graph.constraints.checks import Checked, check
from kgpath.graph.constraints.constraint import Constraint
from kgpath.graph.constraints.entity_types import RDF_TYPE, SUBCLASS_OF, UNIVERSAL, EntityTypes, entity_types
from kgpath.graph.constraints.evidence import FEWEST_FACTS, NEARLY_ALWAYS, is_shown, significance
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Ints

_MOST_TYPES = 4
"""A longer list of types says little, and is hard to read. A round number."""

_NEARLY_AS_MANY = 0.95
"""A narrower type is chosen over a wider one if it covers that share of its facts. A round number."""

_MINORITY = 0.05
"""The share of a relation's facts that mistakes are not expected to give one small type. A round number."""


def mined_types(graph: KnowledgeGraph, relation: int, end: int) -> list[Checked]:
    """The few types that nearly all heads (`end` 0) or tails (1) have, if there are such."""
    types = entity_types(graph)
    if not types.keys or graph.relations.keys[relation] in (RDF_TYPE, SUBCLASS_OF):
        return []  # those two say what the types are
    broader = tuple(key for key in UNIVERSAL if key in types.keys)
    is_typed = ~types.having_only(broader)
    entities = graph.pairs(2 * relation)[:, end]
    chosen = _covering(types, entities[is_typed[entities]])
    if not chosen or types.having(chosen)[is_typed].all():
        return []  # no entity could break it
    allows_untyped = not is_typed.all()
    constraint = Constraint(
        graph.relations.keys[relation],
        "tail_type" if end else "head_type",
        types=chosen,
        allows_untyped=allows_untyped,
        broader=broader if allows_untyped else (),
    )
    checked = check(graph, constraint)
    return [checked] if is_shown(checked, significance(graph)) else []


def _covering(types: EntityTypes, entities: Ints) -> tuple[str, ...]:
    """Types that between them have nearly all of the `entities`, in which each is listed once for each of its facts."""
    chosen: list[str] = []
    left = entities
    while len(left) and len(chosen) < _MOST_TYPES:
        facts = np.where(types.is_telling, types.members[left].sum(0), 0)
        if len(left) <= (1 - NEARLY_ALWAYS) * len(entities):
            # The rest are exceptions, unless nearly all of a type are among them: many, or few with many facts.
            members = types.members[np.unique(left)].sum(0)
            is_many = (members >= FEWEST_FACTS) | (facts >= max(_MINORITY * len(entities), FEWEST_FACTS))
            facts[(members < NEARLY_ALWAYS * types.sizes) | ~is_many] = 0
        if not facts.any():
            break
        best = np.flatnonzero(facts >= _NEARLY_AS_MANY * facts.max())
        chosen.append(types.keys[best[types.sizes[best].argmin()]])
        left = left[~types.having((chosen[-1],))[left]]
    return tuple(sorted(chosen))
