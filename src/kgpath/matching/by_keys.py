"""What codes, such as an ISBN or an email address, say of whether two entities are one."""

import numpy as np

from kgpath.matching.comparison import Comparison
from kgpath.matching.rows import dots, weighted
from kgpath.matching.values import Values
from kgpath.matching.words import FAINT, Likeness
from kgpath.numerics.arrays import Ints, Mask
from kgpath.support.errors import some_of

_SAME_KEY = 10
_OTHER_KEY = -4
"""The log-odds of a key that is shared, and of one that differs. Round numbers, like the next."""

_IF_RELATIVES = 0.35
_IF_ROW_NUMBER = 0.25
"""What is left of the first if the pair may be relatives, and of the second if the key may be a row's number."""


def share_a_key(values: Values, pairs: Ints) -> Mask:
    """Which pairs `[N, 2]` have a key that no third entity has, `[N]`."""
    return dots(weighted(values.table, values.is_key & (values.users == 2)), values.table, pairs) > 0


def key_comparisons(values: Values, pairs: Ints, levels: Ints, dates_differ: Mask) -> tuple[Comparison, Comparison]:
    """For and against pairs `[N, 2]` with those likenesses.

    A key that no two alike names share may be each row's own number, so little follows if it differs.
    """
    differences = np.zeros(len(pairs))
    differs = {}
    for key in values.keys:
        of_key = weighted(values.table, values.attributes == key)
        is_same = dots(of_key, values.table, pairs) > 0
        both_have_it = (of_key.sum(1)[pairs] > 0).all(1)
        differs[key] = both_have_it & ~is_same
        is_telling = (is_same & ~np.isin(levels, FAINT)).any()
        differences = np.maximum(differences, differs[key] * (1 if is_telling else _IF_ROW_NUMBER))

    def name_differing(row: int) -> str:
        return f"each has its own {some_of(key for key in values.keys if differs[key][row])}"

    # A household shares an address and a surname, and has birthdays of its own.
    may_be_relatives = (levels == Likeness.SHARED_WORDS) | (differences == 1) | dates_differ
    shared = share_a_key(values, pairs) * np.where(may_be_relatives, _IF_RELATIVES, 1)
    return (
        Comparison(shared, _SAME_KEY, lambda row: values.name_common(pairs[row], values.is_key)),
        Comparison(differences, _OTHER_KEY, name_differing),
    )
