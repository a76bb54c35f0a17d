"""A rough doubt, by which the facts of a large graph are chosen that are judged in full."""

from functools import partial

import numpy as np

from kgpath.answering.auditing.beliefs import rough_belief_in
from kgpath.answering.auditing.findings import OnDoubts
from kgpath.answering.auditing.judges import Judge, blocks_of, relation_sizes
from kgpath.answering.auditing.mistakes import mistakes_behind, tempered
from kgpath.answering.auditing.rewrites import Rewrites
from kgpath.numerics.arrays import Floats, Ints
from kgpath.parallel.pool import Pool
from kgpath.storage.stored_run import StoredRun
from kgpath.support.messages import progress

_OF_REWRITES = np.array([-2.0, -4.0, -4.0])
"""Added to their gains, which overstate them, to set those beside a doubt. Chosen on seed 0 of the benchmark."""


def rough_doubts(run: StoredRun, facts: Ints, rewrites: Rewrites, pool: Pool[StoredRun], on_doubts: OnDoubts) -> Floats:
    """Of stored facts `[N, 3]`, from one search of the flow network for each and from all that takes none, `[N]`."""
    blocks = blocks_of(run, facts)
    jobs = [partial(_of_block, facts[rows], rewrites.of_rows(rows)) for rows in blocks]
    doubts = np.empty(len(facts))
    with progress("screening", len(facts)) as bar:
        for rows, found in zip(blocks, pool.in_order(jobs), strict=True):
            doubts[rows] = tempered(found, relation_sizes(run, facts[rows]))
            bar.update(len(rows))
            on_doubts(facts[rows], doubts[rows])
    return doubts


def _of_block(facts: Ints, rewrites: Rewrites, run: StoredRun) -> Floats:
    judge = Judge.of(run, int(facts[0, 1]))
    pairs = facts[:, ::2]
    mistakes = mistakes_behind(judge, pairs, rough_belief_in(judge, pairs))
    return np.maximum(mistakes.doubts, (rewrites.gains(mistakes.log_rates) + _OF_REWRITES).max(1))
