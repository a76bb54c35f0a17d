"""The facts that could join two entities."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kgpath.answering.answers import Ranker, RatedAnswer, likeliest_first
from kgpath.answering.promise import relations_near
from kgpath.answering.rows import explained_rows
from kgpath.graph.constraints.guard import Guard
from kgpath.numerics.arrays import Ints, among
from kgpath.probability.relations import RELATIONS_ASKED, pair_log_rates
from kgpath.storage.stored_run import StoredRun
from kgpath.support.errors import quoted
from kgpath.support.messages import notice


def relations_between(run: StoredRun, first: int, second: int, top: int) -> list[dict[str, Any]]:
    """Rows as `predict` gives them, likeliest first. A fact may point either way. Stored ones are chosen first."""
    pairs = np.unique([(first, second), (second, first)], axis=0)
    relations = relations_near(run, [first, second])
    _note_unlearned(run, first, second)
    priority = np.empty((len(relations), len(pairs)))
    is_forbidden = np.empty(priority.shape, bool)
    for row, relation in enumerate(relations):
        _, graph = run.reasoner(relation)
        priority[row] = pair_log_rates(graph, run.fitted(relation).cardinality_models, pairs)
        priority[row, graph.has(np.insert(pairs, 1, 2 * relation, axis=1))] = np.inf
        is_forbidden[row] = Guard.of(run.data, graph).forbids(relation, pairs)
        if len(run.data.not_current):
            is_forbidden[row] |= among(np.insert(pairs, 1, relation, axis=1), run.data.not_current.triples)
    stored, new = np.split(np.argsort(-priority.ravel(), kind="stable"), [np.isposinf(priority).sum()])
    new = new[~is_forbidden.ravel()[new]]

    def judged(cells: Ints) -> Iterator[RatedAnswer]:
        for row, side in zip(*np.unravel_index(cells, priority.shape), strict=True):
            ((_, answer),) = Ranker.of(run, relations[row]).judge(pairs[[side]])
            yield answer

    answers = list(judged(stored[:top]))
    answers += likeliest_first(judged(new[: max(top, RELATIONS_ASKED)]), top - len(answers))
    return explained_rows(run, likeliest_first(answers, top))


def _note_unlearned(run: StoredRun, first: int, second: int) -> None:
    _, graph = run.reasoner(run.answerable[0])
    edge_types, _ = graph.between(np.array([[first, second]]))
    unlearned = np.setdiff1d(edge_types >> 1, run.answerable).tolist()
    if names := [run.data.relations[relation] for relation in unlearned]:
        notice(f"The graph also joins them by {quoted(names)}, which this run has not learned and cannot rate.")
