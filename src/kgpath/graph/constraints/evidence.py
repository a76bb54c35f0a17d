"""When counts are enough to call something a constraint."""

import numpy as np
import scipy

from kgpath.graph.constraints.checks import Checked
from kgpath.graph.derived import counted_once
from kgpath.graph.knowledge_graph import KnowledgeGraph

NEARLY_ALWAYS = 0.9
"""The share of its facts that must obey a constraint. A wrong tail breaks `one_tail` together with the right one, so
this leaves room for one wrong fact in twenty."""

OFTEN = 0.25
"""The counts must rule out that this share of the facts break it. A round number."""

_SIGNIFICANCE = 0.1
"""How likely such clean counts may be by chance, in a graph of few relations. A round number."""

FEWEST_FACTS = int(np.ceil(np.log(_SIGNIFICANCE) / np.log(1 - OFTEN)))
"""Nine: fewer are never enough."""

_OF_CHANCE = 1 / 3
"""A constraint is broken at most that share as often as chance would break it. A round number."""


@counted_once
def significance(graph: KnowledgeGraph) -> float:
    """The chance at which about one of the graph's relations would pass for having a constraint that it lacks."""
    tested = int((graph.type_counts.edges[::2] >= FEWEST_FACTS).sum())
    return min(_SIGNIFICANCE, 1 / max(tested, 1))


def is_shown(checked: Checked, level: float, by_chance: float = 1.0) -> bool:
    """Whether it nearly always holds, and its counts rule out chance at that `level` of significance.

    Args:
        by_chance: The share of the facts that would break it if they were shuffled, where that may be small.
    """
    broken = len(checked.violations)
    if checked.holds < NEARLY_ALWAYS or broken > _OF_CHANCE * by_chance * checked.support:
        return False
    return bool(scipy.special.bdtr(broken, checked.support, min(by_chance, OFTEN)) <= level)
