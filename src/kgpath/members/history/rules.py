"""Rules of one step whose weight decays: "where a pair has had the edge type B lately, it has Q next".

This follows CountTRuCoLa (Gastinger et al. 2025), but counts a confidence for each half-life, and fits no curve.
"""

from typing import NamedTuple

import numpy as np
import scipy

from kgpath.graph.decayed_counts import CHANNELS, DecayedCounts, summed
from kgpath.numerics.arrays import Floats, Ints, distinct, ranges

_BODY_BITS = 32

_PRIOR_HITS = 2
"""A rule's confidence starts from that of its like, with the weight of that many hits. A round number."""

_UNSEEN_WEIGHT = 5
"""Added to the weight that a body has had, so that a rare one predicts little. As for the linear member's rules."""


class RuleCounts(NamedTuple):
    """Sums of the bodies' weights over periods, for C rules and T edge types.

    Attributes:
        keys: Each rule's Q and B in one number, ascending, `[C]`.
        hits: Of the edges whose pair then had Q, `[CHANNELS, C]`.
        trials: Of the edges whose head then had Q, with any tail, `[CHANNELS, C]`.
        totals: Of all edges, `[CHANNELS, T]`.
    """

    keys: Ints
    hits: Floats
    trials: Floats
    totals: Floats

    @classmethod
    def none(cls, edge_types: int) -> "RuleCounts":
        no_rules = np.empty((CHANNELS, 0))
        return cls(np.empty(0, np.int64), no_rules, no_rules, np.zeros((CHANNELS, edge_types)))

    def adding(self, past: DecayedCounts, edges: Ints) -> "RuleCounts":
        """With one more period, which had that `past` and in which the (head, edge type, tail) `edges` began."""
        rows, answer = past.between(edges[:, ::2])
        hit_keys = edges[answer, 1] << _BODY_BITS | past.edges[rows, 1]
        by_type = past.by_type
        queries = distinct(edges[:, :2])
        groups, query = ranges(by_type.first[queries[:, 0]], by_type.first[queries[:, 0] + 1])
        trial_keys = queries[query, 1] << _BODY_BITS | by_type.column[groups]

        keys, rule = np.unique(np.concatenate([self.keys, hit_keys, trial_keys]), return_inverse=True)
        earlier, of_hits, of_trials = np.split(rule, [len(self.keys), len(self.keys) + len(hit_keys)])
        hits = summed(of_hits, past.weights[:, rows], len(keys))
        trials = summed(of_trials, by_type.weights[:, groups], len(keys))
        hits[:, earlier] += self.hits
        trials[:, earlier] += self.trials
        totals = self.totals + summed(by_type.column, by_type.weights, self.totals.shape[1])
        return RuleCounts(keys, hits, trials, totals)

    def fact_rates(self, edge_types: int) -> list["scipy.sparse.csr_array"]:
        """For each channel, the facts of type Q that follow a unit of weight on their pair's B, `[B, Q]`."""
        return self._rates(self.hits, edge_types)

    def query_rates(self, edge_types: int) -> list["scipy.sparse.csr_array"]:
        """Likewise, the heads that then have any fact of type Q."""
        return self._rates(self.trials, edge_types)

    def _rates(self, counts: Floats, edge_types: int) -> list["scipy.sparse.csr_array"]:
        """That of a repeat starts from the mean of all edge types' repeats, so a new relation has one too."""
        asked, body = np.divmod(self.keys, 1 << _BODY_BITS)
        size = max(edge_types, self.totals.shape[1])
        totals = np.pad(self.totals, [(0, 0), (0, size - self.totals.shape[1])]) + _UNSEEN_WEIGHT
        of_repeats = (counts[:, asked == body].sum(1) + 1) / (self.totals.sum(1) + _UNSEEN_WEIGHT)
        matrices = []
        for of_channel, total, repeats in zip(counts, totals, of_repeats, strict=True):
            rates = scipy.sparse.csr_array((of_channel / total[body], (body, asked)), (size, size))
            rates += scipy.sparse.diags_array(repeats * _UNSEEN_WEIGHT / total)
            matrices.append(rates[:edge_types, :edge_types])
        return matrices


class Confidences:
    """How often a rule is right about the tail, given that the head has a fact of the type that is asked for."""

    def __init__(self, counts: RuleCounts) -> None:
        self._counts = counts
        self._asked, self._body = np.divmod(counts.keys, 1 << _BODY_BITS)
        self._overall = self._pooled(slice(None), np.full(CHANNELS, 0.01))
        self._of_repeats = self._pooled(self._body == self._asked, self._overall)
        self._of_mirrors = self._pooled(self._body == self._asked ^ 1, self._overall)

    def of(self, asked: int, edge_types: int) -> Floats:
        """For each body, `[CHANNELS, edge_types]`. One that was never counted has the confidence of its like."""
        rules = np.arange(*self._asked.searchsorted([asked, asked + 1]))
        rules = rules[self._body[rules] < edge_types]
        of_asked = self._pooled(rules, self._overall)
        confidences = np.repeat(of_asked[:, None], edge_types, axis=1)
        confidences[:, asked] = self._of_repeats
        confidences[:, asked ^ 1] = self._of_mirrors
        bodies = self._body[rules]
        hits = self._counts.hits[:, rules] + _PRIOR_HITS
        confidences[:, bodies] = hits / (self._counts.trials[:, rules] + _PRIOR_HITS / confidences[:, bodies])
        return confidences

    def _pooled(self, rules: slice | np.ndarray, prior: Floats) -> Floats:
        """The confidence of some rules together, `[CHANNELS]`."""
        hits = self._counts.hits[:, rules].sum(1) + _PRIOR_HITS
        return hits / (self._counts.trials[:, rules].sum(1) + _PRIOR_HITS / prior)
