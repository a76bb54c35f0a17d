"""Mining `inverse_of` and `disjoint_with`, which bind two relations."""

import numpy as np

from kgpath.graph.companions import companions
from kgpath.graph.constraints.checks import Checked, check
from kgpath.graph.constraints.constraint import Constraint, Kind
from kgpath.graph.constraints.evidence import FEWEST_FACTS, beats_chance, is_shown, significance
from kgpath.graph.derived import counted_once
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Floats, ranges


@counted_once
def mined_partners(graph: KnowledgeGraph) -> list[Checked]:
    """Those of all relations. Each pair of relations comes once, under the one with the first key."""
    is_large = graph.type_counts.edges[::2] >= FEWEST_FACTS
    level = significance(graph)
    pair_level = level / max(int(is_large.sum()), 1)  # every relation is tried with every other
    found: dict[Constraint, Checked] = {}
    for relation in np.flatnonzero(is_large).tolist():
        for companion in companions(graph, 2 * relation):
            if companion.edge_type & 1 and companion.edge_type >> 1 != relation:
                checked = check(graph, _between(graph, "inverse_of", relation, companion.edge_type >> 1))
                if is_shown(checked, level):
                    found[checked.constraint] = checked

        shared = _shared_by_chance(graph, relation)
        for other in np.flatnonzero(is_large & (shared >= -np.log(pair_level))).tolist():
            checked = check(graph, _between(graph, "disjoint_with", relation, other))
            if is_shown(checked, level) and beats_chance(checked, pair_level, 2 * shared[other] / checked.support):
                found[checked.constraint] = checked
    return list(found.values())


def _between(graph: KnowledgeGraph, kind: Kind, relation: int, other: int) -> Constraint:
    first, second = sorted((graph.relations.keys[relation], graph.relations.keys[other]))
    return Constraint(first, kind, other=second)


def _shared_by_chance(graph: KnowledgeGraph, relation: int) -> Floats:
    """How many pairs it would share with each other relation if its tails were dealt out again, `[relations]`.

    A head with m of its N facts then meets a tail with n of them with the chance 1 - exp(-m * n / N).
    """
    pairs = graph.pairs(2 * relation)
    heads, head_facts = np.unique(pairs[:, 0], return_counts=True)
    tail_facts = np.bincount(pairs[:, 1], minlength=graph.num_entities)
    spans, head = graph.spans.owned(heads)
    edge_types = graph.spans.edge_type[spans].astype(np.int64)
    is_other = (edge_types & 1 == 0) & (edge_types != 2 * relation)
    edges, span = ranges(*graph.spans.bounds(spans[is_other]))
    rates = head_facts[head[is_other]][span] * tail_facts[graph.spans.tail[edges]] / len(pairs)
    others = edge_types[is_other][span] >> 1
    return np.bincount(others, -np.expm1(-rates), len(graph.relations)).astype(np.float64)
