"""The pairs that are compared, with what their names say. Entities and relations go this far in the same way."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from kgpath.matching.blocking import Rule, all_pairs_rule, blocked, short_form_rule, spelling_rules
from kgpath.matching.by_meaning import Meanings
from kgpath.matching.by_names import likenesses, name_comparisons
from kgpath.matching.comparison import Comparison
from kgpath.matching.records import Records
from kgpath.matching.words import FAINT, Likeness
from kgpath.numerics.arrays import Ints, Mask, among, distinct, no_rows


class Candidates(NamedTuple):
    """N pairs with the shorter name first, `[N, 2]`; their likenesses, and whether they are planted twins, `[N]`."""

    pairs: Ints
    levels: Ints
    is_twin: Mask
    comparisons: Sequence[Comparison]


def candidates(records: Records, rules: Iterable[Rule], meanings: Meanings | None, given: Ints) -> Candidates:
    """The `given` pairs `[N, 2]`, and those that their names or any of the further `rules` bring together."""
    short_forms = short_form_rule(records)
    found, finds_twins = blocked(records, [short_forms, *spelling_rules(records), all_pairs_rule(records), *rules])
    synonyms = meanings.synonyms() if meanings else no_rows(2)
    own = distinct(np.concatenate([found, synonyms, np.sort(given, axis=1)]))
    pairs = records.shorter_first(np.concatenate([own, records.twins[finds_twins]]))
    is_twin = np.arange(len(pairs)) >= len(own)
    levels = likenesses(records, pairs)
    if len(synonyms):
        # No variant of a name is a synonym. But that has no bearing on facts, so half of the renamed twins stand in.
        is_synonym = np.append(among(own, synonyms), np.arange(finds_twins.sum()) % 2 == 0)
        levels[is_synonym & np.isin(levels, FAINT)] = Likeness.SYNONYM
    return Candidates(pairs, levels, is_twin, name_comparisons(records, short_forms, pairs, levels))
