"""The facts that could join two entities."""

import heapq
from collections.abc import Iterator
from typing import Any

import numpy as np

from kgpath.answering.answers import Answer, Ranker
from kgpath.answering.rows import explained_rows
from kgpath.probability.relations import ASKED, fit_of_pairs
from kgpath.storage.stored_run import StoredRun
from kgpath.support.errors import quoted
from kgpath.support.messages import notice


def relations_between(run: StoredRun, first: int, second: int, top: int) -> list[dict[str, Any]]:
    """Rows as `predict` gives them, likeliest first. A fact may point either way. Stored ones are chosen first."""
    pairs, relations = np.unique([(first, second), (second, first)], axis=0), run.answerable
    _note_unlearned(run, first, second)
    fits = np.array([fit_of_pairs(run.reasoner(one)[1], run.fitted(one).gaps, pairs) for one in relations])
    stored = np.array([[run.is_evidence(head, one, tail) for head, tail in pairs.tolist()] for one in relations])
    best = np.argsort(-np.where(stored, np.inf, fits).ravel(), kind="stable")[: stored.sum() + max(top, ASKED)]

    def judged(chosen: np.ndarray) -> Iterator[Answer]:
        for position, side in zip(*np.unravel_index(chosen, fits.shape), strict=True):
            yield from (answer for _, answer in Ranker.of(run, relations[position]).judge(pairs[side : side + 1]))

    known, new = np.split(best, [stored.sum()])
    answers = list(judged(known[:top]))
    answers += heapq.nlargest(top - len(answers), judged(new), key=lambda answer: answer.log_odds)
    return explained_rows(run, sorted(answers, key=lambda answer: -answer.log_odds))


def _note_unlearned(run: StoredRun, first: int, second: int) -> None:
    between = run.reasoner(run.answerable[0])[1].between(np.array([[first, second]]))[0] >> 1
    if names := [run.data.relations[one] for one in np.setdiff1d(between, run.answerable).tolist()]:
        notice(f"The graph also joins them by {quoted(names)}, which this run has not learned and cannot rate.")
