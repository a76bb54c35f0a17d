"""The constraints that a graph nearly always obeys."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from kgpath.graph.constraints.checks import Checked, check
from kgpath.graph.constraints.constraint import Constraint, Kind
from kgpath.graph.constraints.entity_types import entity_types
from kgpath.graph.knowledge_graph import KnowledgeGraph

NEARLY_ALWAYS = 0.9
"""The share of its facts that must obey a constraint. A wrong tail breaks `one_tail` together with the right one, so
this leaves room for one wrong fact in twenty."""

_OFTEN_BROKEN = 0.25
"""A constraint's counts must rule out that it is broken this often. A round number: it takes nine facts at least."""

_SIGNIFICANCE = 0.1
"""How likely such clean counts may be by chance. Of more than ten relations, one may pass by chance."""

_FEWEST_FACTS = int(np.ceil(np.log(_SIGNIFICANCE) / np.log(1 - _OFTEN_BROKEN)))


def mined(graph: KnowledgeGraph, relations: Sequence[int] | None = None) -> list[Checked]:
    """Those of some relations, or of all, each with the facts that break it. They come by relation, and by kind."""
    sizes = graph.type_counts.edges[::2]
    significance = min(_SIGNIFICANCE, 1 / max(int((sizes >= _FEWEST_FACTS).sum()), 1))
    found = []
    for relation in range(len(sizes)) if relations is None else relations:
        if sizes[relation] < _FEWEST_FACTS:
            continue
        for constraint in _candidates(graph, relation):
            checked = check(graph, constraint)
            chance = scipy.special.bdtr(len(checked.violations), checked.support, _OFTEN_BROKEN)
            if checked.holds >= NEARLY_ALWAYS and chance <= significance:
                found.append(checked)
    return found


def _candidates(graph: KnowledgeGraph, relation: int) -> Iterator[Constraint]:
    key = graph.relations.keys[relation]
    pairs = graph.pairs(2 * relation)
    types = entity_types(graph)
    kind: Kind
    for kind in ("one_tail", "one_head", "symmetric", "asymmetric", "irreflexive", "acyclic"):
        yield Constraint(key, kind)
    for end in (0, 1):
        kind = "tail_type" if end else "head_type"
        counts = types.members[pairs[:, end]].sum(0)
        if counts.any():
            yield Constraint(key, kind, types=(types.keys[counts.argmax()],), allows_untyped=True)
