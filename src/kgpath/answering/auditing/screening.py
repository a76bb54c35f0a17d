"""A rough doubt, by which the facts of a large graph are chosen that are judged in full.

It takes one search of the flow network. Facts get theirs in rounds, those with the highest guess first, until a round
has added next to nothing to the facts in most doubt. A fact about which the counts say nothing always gets one.
"""

from functools import partial

import numpy as np
from tqdm import tqdm

from kgpath.answering.auditing.beliefs import rough_belief_in
from kgpath.answering.auditing.conflicts import LOG_PRIOR_ODDS
from kgpath.answering.auditing.findings import OnDoubts
from kgpath.answering.auditing.guesses import Guesses, rough_doubts
from kgpath.answering.auditing.judges import Judge, blocks_of
from kgpath.answering.auditing.rewrites import Rewrites
from kgpath.numerics.arrays import Floats, Ints, Mask, evenly, highest
from kgpath.parallel.pool import Pool
from kgpath.probability.logistic import expit
from kgpath.storage.stored_run import StoredRun
from kgpath.support.messages import progress

# Budgets of work, in round numbers.
_FEWEST_IN_A_ROUND = 4000
_SHARE_IN_A_ROUND = 0.02
_FEWEST_WATCHED = 1000  # of the facts in most doubt, so that chance does not end the search for a short list

_NEXT_TO_NOTHING = 0.02
"""The share of the faults expected among the watched facts that a round must bring. A random one brings about that."""


class Screen:
    """The rough doubts of stored facts `[N, 3]`, as they are found.

    Attributes:
        doubts: `[N]`. It is minus infinity for a fact that has been passed over.
    """

    def __init__(
        self, run: StoredRun, facts: Ints, rewrites: Rewrites, pool: Pool[StoredRun], on_doubts: OnDoubts
    ) -> None:
        self._run = run
        self._facts = facts
        self._rewrites = rewrites
        self._pool = pool
        self._on_doubts = on_doubts
        self._guesses = Guesses.of(run, facts, rewrites, pool)
        self._searched = np.empty(0, np.int64)
        self._is_open = ~self._guesses.is_final
        self.doubts = np.where(self._is_open, -np.inf, self._guesses.doubts)

    def search(self, among: Mask, top: int) -> None:
        """Until the `top` facts in most doubt `among` some `[N]` have settled."""
        rows = np.flatnonzero(among)
        size = max(_FEWEST_IN_A_ROUND, int(_SHARE_IN_A_ROUND * len(rows)), top)
        with progress("screening", 0) as bar:
            while self._is_open[rows].any():
                has_learned = len(self._searched) > 0
                open_rows = rows[self._is_open[rows]]
                is_blank = self._guesses.is_blank[open_rows]
                asked = np.union1d(open_rows[is_blank], self._next_round(open_rows[~is_blank], size))
                bar.total += len(asked)
                self._search(asked, bar)
                watched = rows[highest(self.doubts[rows], max(top, _FEWEST_WATCHED))]
                chances = expit(self.doubts[watched] + LOG_PRIOR_ODDS)
                if has_learned and chances[np.isin(watched, asked)].sum() <= _NEXT_TO_NOTHING * chances.sum():
                    break

    def _next_round(self, rows: Ints, size: int) -> Ints:
        """Up to `size` of the open `rows`. The first round has a sample too, from which guesses can learn."""
        if len(rows) <= size:
            return rows
        third = size // 3
        odd = rows[highest(self._guesses.oddities[rows], third)]
        rows = np.setdiff1d(rows, odd, assume_unique=True)
        if len(self._searched):
            guessed = self._guesses.improved(self._searched, self.doubts[self._searched], rows)
            return np.union1d(odd, rows[highest(guessed, 2 * third)])
        doubtful = rows[highest(self._guesses.doubts[rows], third)]
        return np.unique(np.concatenate([odd, doubtful, evenly(rows, third)]))

    def _search(self, asked: Ints, bar: tqdm) -> None:
        blocks = [asked[block] for block in blocks_of(self._run, self._facts[asked])]
        jobs = [partial(_of_block, self._facts[rows], self._rewrites.of_rows(rows)) for rows in blocks]
        for rows, found in zip(blocks, self._pool.in_order(jobs), strict=True):
            self.doubts[rows] = found
            bar.update(len(rows))
            self._on_doubts(self._facts[rows], found)
        self._is_open[asked] = False
        self._searched = np.append(self._searched, asked)


def _of_block(facts: Ints, rewrites: Rewrites, run: StoredRun) -> Floats:
    judge = Judge.of(run, int(facts[0, 1]))
    pairs = facts[:, ::2]
    return rough_doubts(judge, pairs, rough_belief_in(judge, pairs), rewrites, with_distance=True)
