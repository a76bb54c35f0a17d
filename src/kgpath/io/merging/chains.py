"""From accepted pairs to groups, each with the one name that it keeps. No order of the pairs changes either."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csgraph, csr_array

from kgpath.graph.names import Names
from kgpath.io.pairs.decided import Pairs
from kgpath.io.report import counted
from kgpath.numerics.arrays import Ints, Mask, distinct
from kgpath.support.errors import InputError, quoted

_LONGEST_CHAIN = 12
"""The names of a chain that a message shows."""


def merge_targets(names: Names, pairs: Pairs, origin: str, is_preferred: Mask) -> Ints:
    """The directed id of the name that each is merged into, or its own, `[names + unknown]`.

    Args:
        is_preferred: The names that are kept before any other, `[names]`.
    """
    pairs = pairs.standing()
    accepted = pairs.take(pairs.is_accepted)
    size = len(names) + len(pairs.unknown)
    graph, forward, backward = joined_directions(2 * accepted.ids + np.outer(accepted.is_inverse, [0, 1]), size)
    groups = np.minimum(forward, backward)

    for name in np.flatnonzero(forward == backward)[:1].tolist():
        chain = _chain_text(graph, 2 * name, 2 * name + 1, [*names.shown, *pairs.unknown])
        raise InputError(
            f"Merging by {origin} would make a relation its own inverse: {chain}. Correct or reject one of these "
            "pairs. If the relations are symmetric, either direction does, so mark none as inverse."
        )
    rejections = (
        (pairs.ids[~pairs.is_accepted], "a rejected pair", "accept its ends as a pair"),
        (names.apart, "a pair that was rejected when the graph was read", "change the file that rejected it"),
    )
    for rejected, which, remedy in rejections:
        joined = distinct(rejected[groups[rejected[:, 0]] == groups[rejected[:, 1]]])
        for first, second in joined[:1].tolist():
            end = 2 * second + int(forward[first] != forward[second])
            chain = _chain_text(graph, 2 * first, end, [*names.shown, *pairs.unknown])
            if first == second:
                raise InputError(
                    f"A pair that {origin} rejects is one {names.kind} already, {chain}. "
                    "Delete that row, or take the pair out of the file that merged it."
                )
            others = f" It would join {counted(len(joined), 'such pair')} in all." if len(joined) > 1 else ""
            raise InputError(
                f"Merging by {origin} would join {which}: {chain}. Reject a link of that chain, or {remedy}.{others}"
            )

    kept = _kept(names, accepted, groups, is_preferred)
    return 2 * kept + (forward != forward[kept])


def joined_directions(links: Ints, count: int) -> tuple[csr_array, Ints, Ints]:
    """The graph of links `[N, 2]` between directed ids, and each name's component forwards and backwards, `[count]`.

    A name has a node for each of its directions, so an inverse pair links them crosswise.
    """
    links = np.concatenate([links, links ^ 1])
    graph = csr_array((np.ones(len(links), bool), tuple(links.T)), shape=(2 * count, 2 * count))
    _, components = csgraph.connected_components(graph, directed=False)
    forward, backward = components.astype(np.int64).reshape(-1, 2).T
    return graph, forward, backward


def in_order_of_keys(names: Names, ids: Ints) -> Ints:
    """The `ids`, sorted by their keys."""
    keys = pa.array([names.keys[i] for i in ids.tolist()], pa.large_string())
    return ids[pc.sort_indices(keys).to_numpy()]


def _kept(names: Names, accepted: Pairs, groups: Ints, is_preferred: Mask) -> Ints:
    """The id that each name's group keeps: one of the graph's that is never second, and then most often first.

    The facts have no say, or a test fact could choose the name by which the others are split.
    """
    pairs = distinct(accepted.ids[accepted.ids[:, 0] != accepted.ids[:, 1]])
    times_first, times_second = (np.bincount(side, minlength=len(groups))[: len(names)] for side in pairs.T)
    paired = np.flatnonzero(times_first + times_second)
    # Lower is better. Only a tie needs the keys, which are slow to sort.
    cost = (2 * ~is_preferred[paired] + (times_second[paired] > 0)) * (len(pairs) + 1) - times_first[paired]
    least = np.full(2 * len(groups), cost.max(initial=0))
    np.minimum.at(least, groups[paired], cost)
    best = paired[cost == least[groups[paired]]]
    is_tied = np.bincount(groups[best])[groups[best]] > 1
    best = np.append(best[~is_tied], in_order_of_keys(names, best[is_tied]))
    found, first = np.unique(groups[best], return_index=True)
    by_group = np.full(2 * len(groups), -1)
    by_group[found] = best[first]
    return np.where(by_group[groups] < 0, np.arange(len(groups)), by_group[groups])


def _chain_text(graph: csr_array, start: int, end: int, shown: list[str]) -> str:
    """A shortest chain between two directed ids, as in "'a' = 'b' = the inverse of 'c'"."""
    _, following = csgraph.breadth_first_order(graph, end, directed=False)
    nodes = [start]
    while nodes[-1] != end:
        nodes.append(int(following[nodes[-1]]))
    words = ["the inverse of " * (node & 1) + quoted([shown[node >> 1]]) for node in nodes]
    if len(words) > _LONGEST_CHAIN:
        words[_LONGEST_CHAIN - 2 : -1] = [f"({len(words) - _LONGEST_CHAIN + 1:,} more)"]
    return " = ".join(words)
