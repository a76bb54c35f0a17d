"""Which facts that would break a constraint together held at the same time."""

from collections import defaultdict

import numpy as np
import scipy

from kgpath.graph.constraints.constraint import Constraint
from kgpath.graph.constraints.spells import Spells, sweep
from kgpath.numerics.arrays import Ints, Mask, among, row_keys


class Rivals:
    """The spells of the facts that may be in conflict, from which facts can be taken out and put back."""

    def __init__(self, constraint: Constraint, spells: Spells) -> None:
        self._constraint = constraint
        self._spells = spells
        self._is_kept = np.ones(len(spells.facts), bool)
        self._groups = _conflict_groups(constraint, spells.facts)
        self._of_group = defaultdict(list)
        self._of_fact = defaultdict(list)
        for row, (group, fact) in enumerate(zip(self._groups.tolist(), spells.facts.tolist(), strict=True)):
            self._of_group[group].append(row)
            self._of_fact[tuple(fact)].append(row)

    def remove(self, facts: Ints) -> None:
        """Take out some facts, `[N, 3]`."""
        self._is_kept &= ~among(self._spells.facts, facts)

    def add(self, fact: tuple[int, ...]) -> None:
        """Put one back."""
        self._is_kept[self._of_fact[fact]] = True

    def conflicts(self, fact: tuple[int, ...]) -> bool:
        """Whether it breaks the constraint, beside the facts that are kept."""
        return bool((self._in_conflict(fact) == fact).all(1).any())

    def of(self, fact: tuple[int, ...]) -> Ints:
        """The kept facts with which it does so, `[M, 3]`."""
        facts = self._in_conflict(fact)
        return facts[(facts != fact).any(1)]

    def _in_conflict(self, fact: tuple[int, ...]) -> Ints:
        own = np.array(self._of_fact[fact])
        rows = np.array(self._of_group[self._groups[own[0]]])
        rows = rows[self._is_kept[rows] & self._spells.take(rows).meeting(self._spells.take(own))]
        spells = self._spells.take(np.union1d(rows, own))
        return spells.facts[at_once(self._constraint, spells)]


def at_once(constraint: Constraint, spells: Spells) -> Mask:
    """Which of the spells break it with others of them at some instant, `[S]`. Its kind is one of `CONFLICTING`."""
    groups = _conflict_groups(constraint, spells.facts)
    order, depth = sweep(groups, spells)
    starts, ends = np.argsort(order).reshape(2, -1)
    is_loop = spells.facts[:, 0] == spells.facts[:, 2]
    if constraint.kind == "acyclic":
        is_on_cycle = is_loop
        # Whatever holds together also does so at an instant between a start and an end.
        is_start = order < len(groups)
        for peak in np.flatnonzero(is_start[:-1] & ~is_start[1:] & (depth[:-1] > 1)).tolist():
            rows = np.flatnonzero((starts <= peak) & (peak < ends))
            pairs = spells.facts[rows, ::2]
            is_on_cycle[rows] |= np.equal(*components(pairs, pairs).T)
        return is_on_cycle
    crowded_so_far = np.append(0, np.cumsum(depth > constraint.most))
    is_crowded = crowded_so_far[ends] > crowded_so_far[starts]
    return is_crowded | is_loop if constraint.kind == "asymmetric" else is_crowded


def _conflict_groups(constraint: Constraint, facts: Ints) -> Ints:
    """A number for each fact `[N, 3]`, which the facts of any one conflict among them share, `[N]`."""
    pairs = facts[:, ::2]
    match constraint.kind:
        case "one_tail" | "one_head":
            return pairs[:, int(constraint.kind == "one_head")]
        case "asymmetric":
            return row_keys(np.sort(pairs, axis=1))[0]
        case "disjoint_with":
            return row_keys(pairs)[0]
        case _:
            return components(pairs, pairs[:, 0]) if len(pairs) else pairs[:, 0]


def meeting_share(spells: Spells) -> float:
    """The chance that two of the spells share an instant."""
    count = len(spells.first)
    in_turn = np.sort(spells.last).searchsorted(spells.first).sum()
    return float(1 - 2 * in_turn / max(count * (count - 1), 1))


def components(stored: Ints, asked: Ints) -> Ints:
    """The strongly connected component of each `asked` end of the `stored` pairs. A cycle lies within one."""
    entities = np.unique(stored)
    heads, tails = entities.searchsorted(stored).T
    links = scipy.sparse.csr_array((np.ones(len(stored), bool), (heads, tails)), shape=(len(entities), len(entities)))
    _, component = scipy.sparse.csgraph.connected_components(links, connection="strong")
    return component[entities.searchsorted(asked)]
