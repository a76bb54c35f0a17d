"""The constraints that a graph nearly always obeys.

A constraint is kept if the graph could have broken it, if its counts rule out chance (see `evidence`), and if no other
implies it. One that is implied stays if it says more exactly what is wrong with some facts.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from kgpath.graph.constraints.checks import Checked, check
from kgpath.graph.constraints.constraint import Constraint, Kind
from kgpath.graph.constraints.counts import mined_counts
from kgpath.graph.constraints.ends import mined_types
from kgpath.graph.constraints.entity_types import entity_types
from kgpath.graph.constraints.evidence import FEWEST_FACTS, NEARLY_ALWAYS, OFTEN, is_shown, significance
from kgpath.graph.constraints.overlaps import components
from kgpath.graph.constraints.partners import mined_partners
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Ints, among, no_rows

_SHORT_CYCLE = 8
"""The entities of a cycle that one mistake could close in any hierarchy. A round number."""


def mined(graph: KnowledgeGraph, relations: Sequence[int] | None = None) -> list[Checked]:
    """Those that name some relations, or all, each with the facts that break it."""
    sizes = graph.type_counts.edges[::2]
    asked = range(len(sizes)) if relations is None else relations
    found = [checked for relation in asked if sizes[relation] >= FEWEST_FACTS for checked in _of_one(graph, relation)]

    keys = {graph.relations.keys[relation] for relation in asked}
    partners = [checked for checked in mined_partners(graph) if keys & set(checked.constraint.relations)]
    inverses = {checked.constraint.relations for checked in partners if checked.constraint.kind == "inverse_of"}
    # That a relation shares no pair with its own inverse only says that it is asymmetric.
    return found + [
        checked
        for checked in partners
        if checked.constraint.kind == "inverse_of" or checked.constraint.relations not in inverses
    ]


def _of_one(graph: KnowledgeGraph, relation: int) -> list[Checked]:
    """The constraints that name no other relation."""
    at_head = mined_counts(graph, relation, 0) + mined_types(graph, relation, 0)
    at_tail = mined_counts(graph, relation, 1) + mined_types(graph, relation, 1)
    directions = list(_directions(graph, relation))
    if any(checked.constraint.kind == "symmetric" for checked in directions):
        # What holds at the head then holds at the tail.
        at_tail = [checked for checked in at_tail if not at_head or _breaks_more(checked, at_head)]
    return at_head + at_tail + directions


def _breaks_more(checked: Checked, others: list[Checked]) -> bool:
    """Whether some fact breaks it, and neither that fact nor its mirror breaks one of the `others`."""
    broken = np.concatenate([no_rows(3), *(other.violations for other in others)])
    return not among(checked.violations, np.concatenate([broken, broken[:, ::-1]])).all()


def _directions(graph: KnowledgeGraph, relation: int) -> Iterator[Checked]:
    """Whether it is symmetric; and the strongest of irreflexive, asymmetric and acyclic, which imply those before."""
    pairs = graph.pairs(2 * relation)
    links = pairs[pairs[:, 0] != pairs[:, 1]]
    if len(links) < FEWEST_FACTS:
        return
    has_paths = _has_paths(links)
    if not has_paths and not _joins_alike(graph, links):
        return  # heads and tails are different things, so none could take the other's place

    def shown(kinds: Sequence[Kind]) -> list[Checked]:
        checks = [check(graph, Constraint(graph.relations.keys[relation], kind)) for kind in kinds]
        return [checked for checked in checks if is_shown(checked, significance(graph))]

    if 2 * len(links) > len(pairs):  # a loop is its own mirror
        yield from shown(["symmetric"])
    ladder = shown(["irreflexive", "asymmetric"])
    if has_paths and len(ladder) == 2 and not _has_long_cycle(links):
        ladder += shown(["acyclic"])
    for step, checked in enumerate(ladder):
        if checked is ladder[-1] or _breaks_more(checked, ladder[:step]):
            yield checked


def _has_paths(links: Ints) -> bool:
    """Whether one fact often leads on to another, and through more entities than a few reversed facts would bring."""
    heads = np.unique(links[:, 0])
    tails = np.unique(links[:, 1])
    between = np.intersect1d(heads, tails)
    is_on_path = np.isin(links, between).any(1)
    return bool(is_on_path.mean() >= OFTEN and len(between) >= OFTEN * min(len(heads), len(tails)))


def _has_long_cycle(links: Ints) -> bool:
    """Whether a cycle is as long as chance makes them: about the root of the number of entities that paths pass.

    Links that are drawn at random also leave most facts on no cycle. But a hierarchy is shallow, so a mistake in it
    closes a short one.
    """
    passed = np.intersect1d(links[:, 0], links[:, 1])
    sizes = np.bincount(components(links, passed))
    return bool(sizes.max() > max(_SHORT_CYCLE, np.sqrt(len(passed)) / 2))


def _joins_alike(graph: KnowledgeGraph, links: Ints) -> bool:
    """Whether heads and tails nearly always share a type."""
    types = entity_types(graph)
    shared = types.members[links[:, 0]].multiply(types.members[links[:, 1]]).sum(0)
    return bool((shared[types.is_telling] >= NEARLY_ALWAYS * len(links)).any())
