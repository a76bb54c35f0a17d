"""A guess at each stored fact's doubt, from counts alone. It decides which facts of a large graph get a search.

What the counts say differs from graph to graph, so boosted trees learn that from the facts that have had one.
They cannot learn a kind of fault that they have not met. So a fact also gets a search for being odd.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from kgpath.answering.auditing.beliefs import Belief, counted_belief_in
from kgpath.answering.auditing.judges import Judge, by_relation, relation_sizes
from kgpath.answering.auditing.mistakes import (
    REVERSED,
    WRONG_RELATION,
    log_chance_of_relation,
    mistakes_behind,
    tempered,
)
from kgpath.answering.auditing.rewrites import Rewrites
from kgpath.graph.companions import accompanied
from kgpath.graph.likeness import likeness
from kgpath.numerics.arrays import Floats, Ints, Mask, evenly
from kgpath.parallel.pool import Pool
from kgpath.storage.stored_run import StoredRun

_QUANTILE = 0.85
"""A guess is of how high a doubt may well be. On seed 0 of fb15k-237-qa, that finds more than the mean does."""

_TREES = {"max_iter": 40, "learning_rate": 0.2, "early_stopping": False, "random_state": 0}
"""Few, since every fact goes through them in every round. Round numbers."""

_MOST_EXAMPLES = 20_000
"""A budget, not tuned."""


class Guesses(NamedTuple):
    """For N stored facts.

    Attributes:
        doubts: From their `counted_belief_in`, `[N]`.
        oddities: How rare it is in its relation for the `likeness` to say so little, as minus a log, `[N]`.
        features: `[N, F]`.
        is_blank: Where the `likeness` says nothing at all, so that no guess can clear the fact, `[N]`.
        is_final: Where a search would mislead, `[N]`.
    """

    doubts: Floats
    oddities: Floats
    features: Floats
    is_blank: Mask
    is_final: Mask

    @classmethod
    def of(cls, run: StoredRun, facts: Ints, rewrites: Rewrites, pool: Pool[StoredRun]) -> "Guesses":
        blocks = [rows for _, rows in by_relation(facts)]
        jobs = [partial(_of_relation, facts[rows], rewrites.of_rows(rows)) for rows in blocks]
        order = np.argsort(np.concatenate(blocks))
        return cls(*(np.concatenate(columns)[order] for columns in zip(*pool.in_order(jobs), strict=True)))

    def improved(self, searched: Ints, found: Floats, rows: Ints) -> Floats:
        """The doubts of M `rows`, `[M]`, now that a search has `found` those of the `searched` rows."""
        from sklearn.ensemble import HistGradientBoostingRegressor  # only now, since it is slow to import

        examples = evenly(np.arange(len(searched)), _MOST_EXAMPLES)
        errors = found - self.doubts[searched]
        trees = HistGradientBoostingRegressor(loss="quantile", quantile=_QUANTILE, **_TREES)
        trees.fit(self.features[searched[examples]], errors[examples])
        return self.doubts[rows] + trees.predict(self.features[rows])


def rough_doubts(judge: Judge, pairs: Ints, belief: Belief, rewrites: Rewrites, *, with_distance: bool) -> Floats:
    """Of stored pairs `[N, 2]`, `[N]`, whose `rewrites` count by their fits alone."""
    relation = judge.ranker.edge_type >> 1
    mistakes = mistakes_behind(judge, pairs, belief, with_distance=with_distance)
    of_rewrites = mistakes.log_rates[:, None] + rewrites.gains(mistakes.log_rates)
    mistakes.replacing[:, REVERSED] = of_rewrites[:, 0]
    mistakes.replacing[:, WRONG_RELATION] = log_chance_of_relation(judge.whole, relation) + of_rewrites[:, 1]
    return tempered(mistakes.doubts, judge.whole.type_counts.edges[2 * relation])


def _of_relation(facts: Ints, rewrites: Rewrites, run: StoredRun) -> Guesses:
    judge = Judge.of(run, int(facts[0, 1]))
    graph = judge.whole
    edge_type = judge.ranker.edge_type
    pairs = facts[:, ::2]
    belief = counted_belief_in(judge, pairs)
    doubts = rough_doubts(judge, pairs, belief, rewrites, with_distance=False)
    alike = np.column_stack([likeness(graph, edge_type, pairs), likeness(graph, edge_type ^ 1, pairs[:, ::-1])])
    shares_as_low = [np.sort(column).searchsorted(column, "right") / len(column) for column in alike.T]
    oddities = -np.log(shares_as_low).sum(0)
    features = [
        doubts,
        belief.log_rates,
        belief.log_ratios,
        belief.known,
        np.maximum(rewrites.gains(belief.log_rates)[:, :2], 0),
        graph.degree[pairs],
        relation_sizes(run, facts),
        accompanied(graph, pairs, judge.ranker.model.implying),
        alike,
        oddities,
    ]
    table = np.column_stack(features).astype(np.float32)
    is_blank = np.asarray(~alike.any(1))
    return Guesses(doubts, oddities, table, is_blank, judge.would_mislead(pairs))
