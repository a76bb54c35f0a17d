"""Pairs with all that speaks for and against them, from the first weighing to the list."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from kgpath.graph.names import Names
from kgpath.matching.by_names import LIKENESSES
from kgpath.matching.comparison import Comparison
from kgpath.matching.decisions import Decided, correction
from kgpath.matching.mixture import Evidence, Weights, learned_from_twins
from kgpath.matching.rivals import with_rivals
from kgpath.matching.words import FAINT, Likeness
from kgpath.numerics.arrays import Floats, Ints, Mask, among, highest, row_keys

_LEVELS = len(Likeness)

_AS_INVERSE = -2
"""What is expected to change in the log-odds if relations with alike names are each other's inverse. A round number."""

_FEWEST_KEPT = 200_000
_KEPT_ABOVE = -7
"""After the first weighing, the likeliest pairs stay, and all with higher log-odds than this."""

_MOST_SHARES = {
    Likeness.PART: 0.25,
    Likeness.OTHER_ENDING: 0.25,
    Likeness.SYNONYM: 0.1,
    Likeness.SHARED_WORDS: 0.1,
    Likeness.UNLIKE: 0.1,
}
"""The likenesses that related things often have, and the most duplicates of each for one of the other likenesses.
In half of ReVerb45K's clusters, the first two have under 0.05, and the last two about 0.1."""

_WORTH_SAYING = 0.25
"""The log-odds of a reason."""

_NOTICEABLY = 0.8
"""A rival is named if it leaves less than this share of a probability."""

_RELATIVES = 0.05
"""The share of pairs that look just like twins and are only related, as a town and its airport are. No weighing
without labels can see them. A round number, from half of ReVerb45K's clusters."""

_HARDLY_RELATIVES = (Likeness.SAME, Likeness.REORDERED, Likeness.MISSPELLED)

_ACCEPTED = "a reviewer has accepted it"


class Match(NamedTuple):
    """One pair of the list. The two ids are in no particular order."""

    ids: tuple[int, int]
    is_inverse: bool
    probability: float
    supporting: list[str]
    opposing: list[str]


class Listing(NamedTuple):
    """The listed pairs, and how many duplicates are expected among all that were weighed."""

    matches: list[Match]
    expected: float


@dataclass(frozen=True)
class Matches:
    """N pairs of the graph's own records. A pair's log-odds are its intercept and the sum of its terms.

    Attributes:
        pairs: With the shorter name first, `[N, 2]`.
        levels: The likeness of their names, `[N]`.
        is_inverse: `[N]`.
        intercepts: `[N]`.
        terms: What each of C comparisons adds, `[N, C]`.
        reasons: For each comparison, what it says of the pair in a row.
    """

    pairs: Ints
    levels: Ints
    is_inverse: Mask
    intercepts: Floats
    terms: Floats
    reasons: Sequence[Callable[[int], str]]

    @classmethod
    def weighed(
        cls,
        pairs: Ints,
        levels: Ints,
        is_inverse: Mask,
        is_twin: Mask,
        comparisons: Sequence[Comparison],
        wanted: Ints,
        rng: np.random.Generator,
    ) -> "Matches":
        """The own pairs that are likely or `wanted`, with the weights that the twins among the pairs teach.

        Things with alike names are often related, so common facts say less of them. They get weights of their own.
        """
        values = np.empty((len(pairs), len(comparisons)), np.float32)
        for column, comparison in enumerate(comparisons):
            values[:, column] = comparison.values
        evidence = Evidence(_groups(levels, is_inverse), values)
        expected = Weights(_expected_intercepts(), np.array([comparison.weight for comparison in comparisons]))
        intercepts = np.zeros(len(pairs))
        is_faint = np.isin(levels, FAINT)
        for family in (is_faint, ~is_faint):
            weights = learned_from_twins(
                evidence.take(family & ~is_twin), evidence.take(family & is_twin), expected, rng
            )
            intercepts[family] = weights.intercepts[evidence.groups[family]]
            values[family] *= weights.comparisons
        matches = cls(pairs, levels, is_inverse, intercepts, values, [comparison.reason for comparison in comparisons])
        log_odds = np.where(is_twin, -np.inf, matches.log_odds)
        is_kept = (log_odds > _KEPT_ABOVE) | matches._are(wanted)
        is_kept[highest(log_odds, _FEWEST_KEPT)] = True
        return matches.take(np.flatnonzero(is_kept & ~is_twin))

    @property
    def log_odds(self) -> Floats:
        return self.intercepts + self.terms.sum(1)

    def take(self, rows: Ints) -> "Matches":
        def of_taken(reason: Callable[[int], str]) -> Callable[[int], str]:
            return lambda row: reason(rows[row])

        return Matches(
            self.pairs[rows],
            self.levels[rows],
            self.is_inverse[rows],
            self.intercepts[rows],
            self.terms[rows],
            list(map(of_taken, self.reasons)),
        )

    def adding(self, comparisons: Sequence[Comparison]) -> "Matches":
        """With comparisons that twins cannot teach, at their expected weights."""
        terms = [comparison.values * comparison.weight for comparison in comparisons]
        reasons = [*self.reasons, *(comparison.reason for comparison in comparisons)]
        return replace(self, terms=np.column_stack([self.terms, *terms]), reasons=reasons)

    def limited(self, is_proven: Mask, allowance: float = 1) -> "Matches":
        """With no more duplicates of a weak likeness than is usual, besides an `allowance` and those that are proven.

        Facts alone cannot tell two siblings from twins, so the weighing would take many siblings for duplicates.
        """
        log_odds = self.log_odds
        well_named = expit(log_odds[~np.isin(self.levels, list(_MOST_SHARES))]).sum()
        intercepts = self.intercepts.copy()
        for level, share in _MOST_SHARES.items():
            rows = (self.levels == level) & ~is_proven
            intercepts[rows] += _shift_to_at_most(log_odds[rows], allowance + share * well_named)
        return replace(self, intercepts=intercepts)

    def taught(self, decided: Decided) -> "Matches":
        """With the intercepts and the weights that the decisions on some of its pairs suggest."""
        is_accepted = self._are(*decided.accepted)
        rows = is_accepted | self._are(*decided.rejected)
        if not rows.any():
            return self
        groups = _groups(self.levels, self.is_inverse)
        learned = correction(groups[rows], 2 * _LEVELS, self.intercepts[rows], self.terms[rows], is_accepted[rows])
        return replace(self, intercepts=self.intercepts + learned.shifts[groups], terms=self.terms * learned.scales)

    def listed(self, names: Names, decided: Decided, top: int | None, min_probability: float) -> Listing:
        """The likeliest pairs that the decisions leave open, after those that they accept."""
        is_accepted = self._are(*decided.accepted)
        is_open = decided.leaves_open(self.pairs, names.apart, len(names))
        log_odds = np.where(is_accepted, np.inf, self.log_odds)
        by_odds = np.argsort(-log_odds, kind="stable")
        by_odds = by_odds[(is_accepted | is_open)[by_odds]]
        # Two relations are listed once, in their likelier direction.
        (keys,) = row_keys(np.sort(self.pairs[by_odds], axis=1))
        _, firsts = np.unique(keys, return_index=True)
        rows = by_odds[np.sort(firsts)]
        best = self.take(rows)
        probabilities, rivals = with_rivals(best.pairs, best.levels, log_odds[rows])
        probabilities *= np.where(np.isin(best.levels, _HARDLY_RELATIVES), 1, 1 - _RELATIVES)
        probabilities[is_accepted[rows]] = 1

        matches = []
        shown = highest(probabilities, top or len(probabilities))
        for row in shown[probabilities[shown] >= min_probability].tolist():
            match = best._match(row, probabilities[row], rivals[row], names)
            matches.append(match._replace(supporting=[_ACCEPTED], opposing=[]) if is_accepted[rows[row]] else match)
        return Listing(matches, float(probabilities.sum()))

    def _match(self, row: int, probability: float, rival: int, names: Names) -> Match:
        terms = self.terms[row]
        strongest_first = np.argsort(-np.abs(terms), kind="stable")
        supporting = [self.reasons[at](row) for at in strongest_first if terms[at] >= _WORTH_SAYING]
        opposing = [self.reasons[at](row) for at in strongest_first if terms[at] <= -_WORTH_SAYING]
        level = Likeness(self.levels[row])
        (opposing if level in FAINT else supporting).insert(0, LIKENESSES[level][1])
        if rival >= 0 and probability < _NOTICEABLY * expit(self.intercepts[row] + terms.sum()):
            (shared,) = set(self.pairs[rival]) & set(self.pairs[row])
            opposing.insert(0, f"{names[shared]} may be {names[self.pairs[rival].sum() - shared]} instead")
        first, second = self.pairs[row].tolist()
        return Match((first, second), bool(self.is_inverse[row]), float(probability), supporting, opposing)

    def _are(self, pairs: Ints, is_inverse: Mask | None = None) -> Mask:
        """Which are among the `pairs`, in either order; and if that is given, in the same direction, `[N]`."""
        own = np.sort(self.pairs, axis=1)
        given = np.sort(pairs, axis=1)
        if is_inverse is None:
            return among(own, given)
        return among(np.column_stack([own, self.is_inverse]), np.column_stack([given, is_inverse]))


def _groups(levels: Ints, is_inverse: Mask) -> Ints:
    return levels + _LEVELS * is_inverse


def _expected_intercepts() -> Floats:
    """By `_groups`."""
    forwards = np.array([LIKENESSES[level][0] for level in Likeness], float)
    return np.append(forwards, forwards + _AS_INVERSE * ~np.isin(list(Likeness), FAINT))


def _shift_to_at_most(log_odds: Floats, most: float) -> float:
    """What to add to the log-odds so that the probabilities add up to no more than `most`."""

    def excess(shift: float) -> float:
        return expit(log_odds + shift).sum() - most

    return brentq(excess, -100, 0) if excess(0) > 0 else 0
