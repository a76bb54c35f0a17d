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


def is_shown(checked: Checked, level: float) -> bool:
    """Whether it nearly always holds, and its counts rule out at that `level` that it is often broken.

    One that owes this to the dates must beat chance too: brief facts seldom meet, whatever the relation.
    """
    broken = len(checked.violations)
    undated = broken + checked.in_turn
    if _is_seldom(undated, checked.support, level):
        return True
    if not checked.in_turn or not _is_seldom(broken, checked.support, level):
        return False
    return beats_chance(checked, level, undated / checked.support)


def beats_chance(checked: Checked, level: float, by_chance: float) -> bool:
    """Whether it is broken far less than the share `by_chance` of its facts, which shuffling them would give.

    Where dates excuse some facts, they excuse those of chance too, unless those would meet in time.
    """
    broken = len(checked.violations)
    if _is_far_less(broken + checked.in_turn, checked.support, level, by_chance):
        return True
    return checked.in_turn > 0 and _is_far_less(broken, checked.support, level, by_chance * checked.meeting)


def _is_seldom(broken: int, support: int, level: float) -> bool:
    return 1 - broken / max(support, 1) >= NEARLY_ALWAYS and bool(scipy.special.bdtr(broken, support, OFTEN) <= level)


def _is_far_less(broken: int, support: int, level: float, by_chance: float) -> bool:
    """Facts break such a constraint in twos, each of which is one coincidence."""
    if broken > _OF_CHANCE * by_chance * support:
        return False
    return bool(scipy.special.bdtr((broken + 1) // 2, support // 2, min(by_chance, 1)) <= level)
