"""The facts that should take a doubtful fact's place. Each is new, and is judged without the doubtful one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kgpath.answering.answers import Ranker, RatedAnswer, likeliest_first
from kgpath.answering.auditing.findings import Finding
from kgpath.answering.auditing.judges import Judge
from kgpath.answering.auditing.mistakes import WRONG_HEAD, WRONG_TAIL
from kgpath.answering.listing import mirrors
from kgpath.answering.rows import prediction_rows
from kgpath.graph.constraints.guard import Guard
from kgpath.graph.queries import Queries
from kgpath.numerics.arrays import Ints, Mask, among, no_rows
from kgpath.probability.distribution import AnswerDistribution
from kgpath.probability.logistic import expit
from kgpath.storage.stored_run import StoredRun

_ENDS_ASKED = 5
"""The best heads or tails by score that are asked for their probability. A head costs a search. A round number."""

_LEAST_SHARE = 0.3
"""Of their probabilities' sum. Where more than three are as likely, none is the repair. A round number."""

_LEAST_WEIGHT = 0.3
"""Of a repair's constraints. What one fact in 100 does has this weight, and so has what none of 50 does."""

_LEAST_LIKELY = 0.01
"""The probability that another head or tail needs, since it is one among many. A round number."""


def repairs_of(
    run: StoredRun, finding: Finding, judged: RatedAnswer, judge_without: Callable[[int], Judge]
) -> list[dict[str, Any]]:
    """Rows as `predict` gives them, likeliest first; or none, if the fact should only be removed.

    Args:
        judged: The fact as an answer to its head.
        judge_without: Gives a relation's judge in a graph that lacks the fact.
    """
    _, relation, _ = finding.fact
    if finding.is_added and not finding.original:
        return []
    if finding.mistake == WRONG_TAIL:
        ranker = Ranker.of(run, relation)
        answers = ranker.likeliest(judged.rated, np.ones(len(judged.rated.scored.entities), bool), _ENDS_ASKED)
    else:
        relation, pairs = _candidates(run, finding, judge_without)
        ranker = judge_without(relation).ranker
        answers = [answer for _, answer in ranker.judge(pairs[_may_replace(run, finding, relation, pairs)])]
    if finding.mistake in (WRONG_TAIL, WRONG_HEAD):
        answers = _standing_out(answers)
    answers = [answer for answer in answers if answer.log_odds > judged.log_odds and _is_usual(answer)]
    answers = likeliest_first(answers, len(answers))
    rows = prediction_rows(run, relation, ranker.explain(answers))
    for row, answer in zip(rows, answers, strict=True):
        if row["mirror"]:  # perhaps only of the fact that it repairs
            pair = np.array([[answer.query.entity, answer.entity]])
            row["mirror"] = bool(mirrors(judge_without(relation).ranker.graph, relation, pair)[0])
    return rows


def _standing_out(answers: list[RatedAnswer]) -> list[RatedAnswer]:
    """Those that are likely enough, by themselves and beside their rivals."""
    probabilities = expit([answer.log_odds for answer in answers])
    least = max(_LEAST_LIKELY, _LEAST_SHARE * probabilities.sum())
    return [answer for answer, probability in zip(answers, probabilities, strict=True) if probability >= least]


def _is_usual(answer: RatedAnswer) -> bool:
    """Whether it does nothing that the relation's facts next to never do, such as give a second birthplace."""
    return bool(answer.rated.distribution.log_weight(np.array([answer.entity]))[0] > np.log(_LEAST_WEIGHT))


def _candidates(run: StoredRun, finding: Finding, judge_without: Callable[[int], Judge]) -> tuple[int, Ints]:
    """The relation and the (head, tail) pairs `[M, 2]` that are worth judging."""
    _, relation, tail = finding.fact
    if finding.mistake == WRONG_HEAD:
        heads = _likely_heads(judge_without(relation), tail)
        return relation, np.column_stack([heads, np.full(len(heads), tail)])
    if finding.original is None:
        return relation, no_rows(2)
    return finding.original[1], np.array([finding.original[::2]])


def _likely_heads(judge: Judge, tail: int) -> Ints:
    """None of them is stored, though the judge's graph may lack other suspects that are."""
    ranker = judge.ranker
    (scored,) = ranker.model.stack.score_each(ranker.graph, Queries.of(tail, ranker.edge_type ^ 1))
    distribution = AnswerDistribution.of(ranker.graph, scored, ranker.model.cardinality_models[1].implying, 0.0)
    is_new = ~np.isin(scored.entities, judge.whole.answers_of(tail, ranker.edge_type ^ 1))
    return distribution.shortlist(is_new & scored.select(ranker.graph.answerable), _ENDS_ASKED)


def _may_replace(run: StoredRun, finding: Finding, relation: int, pairs: Ints) -> Mask:
    """Which pairs `[M, 2]` are neither stored, nor known to be false, nor loops, nor against a declared constraint."""
    ranker = Ranker.of(run, relation)
    is_barred = ranker.graph.has(np.insert(pairs, 1, ranker.edge_type, axis=1)) | among(pairs, ranker.refuted)
    is_barred |= pairs[:, 0] == pairs[:, 1]
    guard = Guard.of(run.data, ranker.graph).without([finding.fact])
    return ~(is_barred | guard.forbids(relation, pairs))
