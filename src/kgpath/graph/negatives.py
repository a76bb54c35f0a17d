"""False pairs for data that brings none."""

import numpy as np

from kgpath.numerics.arrays import Ints, distinct, no_rows, row_keys, without

PER_HEAD = 10
"""The false pairs of a head, among which link MAP ranks its true ones. A round number, not tuned."""

_DRAWS = 4 * PER_HEAD
"""The tails drawn for a head. Repeats and true pairs are dropped, so it takes more than are kept. Not tuned."""


def draw_negatives(heads: Ints, known: Ints, rng: np.random.Generator) -> Ints:
    """Up to `PER_HEAD` false (head, tail) pairs for each distinct head, `[N, 2]`.

    Tails are drawn from those of the `known` pairs, as often as they occur there. So they are of a
    plausible type, and popularity helps less than it would against uniform draws.
    """
    heads = np.unique(heads)
    if not len(heads):
        return no_rows(2)
    drawn = np.stack([heads.repeat(_DRAWS), rng.choice(known[:, 1], len(heads) * _DRAWS)], axis=1)
    first = np.sort(np.unique(row_keys(drawn)[0], return_index=True)[1])
    pairs = without(drawn[first], known)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    rank = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0])
    return distinct(pairs[rank < PER_HEAD])
