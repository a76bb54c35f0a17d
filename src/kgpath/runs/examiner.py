"""The rows of a run's results: the agent, its untrained control, the reasoner and chance."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from kgpath.data.dataset import Dataset
from kgpath.embeddings.embedding import Embedding
from kgpath.embeddings.settings import ModelName
from kgpath.evaluation.metrics import reliability
from kgpath.evaluation.protocol import Exam, Result, Scorer, chance, head_metrics, overall, tail_metrics
from kgpath.reasoning.calibration import shortlist_rows
from kgpath.reasoning.ranker import Ranker, Rankers
from kgpath.reasoning.search import Query
from kgpath.runs.config import Config
from kgpath.runs.models import RelationModel, policy_facts
from kgpath.runs.plugins import NO_AGENT
from kgpath.support.arrays import Floats
from kgpath.support.stored import Arrays
from kgpath.support.threads import side_by_side

if TYPE_CHECKING:
    from kgpath.runs.walker import Walker
    from kgpath.walk.interface import Agent

Rows = dict[str, Result]
ROW_ORDER = ("agent", "agent_only", "untrained", "reasoner", "chance")


class Examiner:
    """Scores models on the held-out facts of `data`.

    Args:
        policy: Gives a stored policy's weights. It is None on a graph other than the run's own, where
            policies do not apply and only their paths do.
    """

    def __init__(
        self,
        config: Config,
        data: Dataset,
        embedding: Callable[[ModelName], Embedding],
        policy: Callable[[str], Arrays] | None,
        *,
        with_agent: bool = True,
    ) -> None:
        self.with_agent = with_agent and config.agent != NO_AGENT
        self.config, self.data, self.embedding, self.policy = config, data, embedding, policy
        self._walking: tuple[str, Walker, dict[str, Agent]] | None = None

    def rows(self, model: RelationModel) -> Rows:
        """The results of one relation. Whatever has no model counts at chance."""
        exam = Exam.of(self.data, model.relation, self.config.evaluate_on)
        queries = len(exam.split.facts)
        if not len(exam.split.pairs):
            return {}
        guess = tail_metrics(exam, chance(exam))[0]
        rows = {"chance": Result(guess | head_metrics(exam, chance(exam)), queries)}
        if self.config.reasoner.enabled:
            rows["reasoner"] = self._reasoner_row(model, exam) if model.rankers else rows["chance"]
        if self.with_agent and queries:
            lacking = dict.fromkeys(("agent", "untrained"), guess | ({"success_rate": 0.0} if self.policy else {}))
            by_row = lacking if model.policy is None else self._agent_metrics(model, exam)
            rows |= {row: Result(metrics, queries) for row, metrics in by_row.items()}
        return {row: rows[row] for row in ROW_ORDER if row in rows}

    def _agent_metrics(self, model: RelationModel, exam: Exam) -> dict[str, dict[str, float]]:
        background = exam.graph.without(model.relation) if model.classifiers else exam.graph
        scorers = [partial(classifier.score, background) for classifier in model.classifiers.values()]
        results = side_by_side(*(partial(tail_metrics, exam, scorer) for scorer in scorers))
        rows = {row: metrics for row, (metrics, _) in zip(model.classifiers, results, strict=True)}
        if self.policy is not None and model.policy is not None:
            walker, agents = self._walker(model.policy, exam, self.policy)
            for row, agent in agents.items():
                if not agent.sees_target:
                    rows[row] = tail_metrics(exam, partial(walker.beam_scores, agent))[0]
                rows[row]["success_rate"] = walker.success_rate(agent, exam.edge_type, exam.split.facts)
        if "agent" in rows and (shown := model.found.get("demonstration")):
            rows["agent"]["new_paths"] = len(model.found["agent"].keys() - shown.keys())
        return rows

    def _walker(self, name: str, exam: Exam, policy: Callable[[str], Arrays]) -> tuple["Walker", dict[str, "Agent"]]:
        """The last one is kept, since a shared policy is asked about every relation in turn."""
        from kgpath.runs.walker import Walker

        if self._walking is None or self._walking[0] != name:
            facts = policy_facts(self.data, name)
            walker = Walker(self.config, exam.graph, facts, self.embedding)
            self._walking = name, walker, {"agent": walker.agent(policy(name)), "untrained": walker.agent()}
        return self._walking[1:]

    def _reasoner_row(self, model: RelationModel, exam: Exam) -> Result:
        settings = self.config.reasoner
        tails, heads, pairs = Rankers.on(exam.graph, model.rankers, settings, settings.transe(self.embedding))

        def forwards() -> Result:
            metrics, scores = tail_metrics(exam, _scorer(pairs))
            if pairs is not tails:
                ranked = tail_metrics(exam, _scorer(tails))[0]
                metrics |= {name: value for name, value in ranked.items() if name.startswith("tail_")}
            if exam.split.given:
                table = reliability(expit(scores), exam.split.labels, np.ones(len(scores)))
            else:
                rows = shortlist_rows(tails, exam.split.facts, exam.known, np.random.default_rng(0))
                table = reliability(expit(rows.scores), rows.labels, rows.weight)
            return Result(metrics, len(exam.split.facts), table, exam.split.given)

        result, backwards = side_by_side(forwards, partial(head_metrics, exam, _scorer(heads)))
        result.metrics |= backwards
        return result


def _scorer(ranker: Ranker) -> Scorer:
    def scores(queries: Sequence[Query]) -> Iterator[Floats]:
        return (scored.scores for scored in ranker.score(queries))

    return scores


def summarise(by_relation: dict[str, Rows]) -> dict[str, Any]:
    """The `overall`, `relations` and `reliability` entries of a run's metrics."""
    by_relation = {name: rows for name, rows in by_relation.items() if rows}
    columns = {row: [rows[row] for rows in by_relation.values() if row in rows] for row in ROW_ORDER}
    if columns["agent_only"]:
        # A relation that had no demonstrations has no such row, and must still count.
        columns["agent_only"] = [
            rows.get("agent_only", rows["agent"]) for rows in by_relation.values() if "agent" in rows
        ]
    totals = {row: overall(results) for row, results in columns.items() if results}
    table = totals["reasoner"].reliability if "reasoner" in totals else None
    return {
        "overall": {row: result.summary() for row, result in totals.items()},
        "relations": {
            name: {row: result.summary() for row, result in rows.items()} for name, rows in by_relation.items()
        },
        "reliability": [
            {"pairs": pairs, "probability": probability / pairs, "true": true / pairs}
            for pairs, probability, true in ([] if table is None else table.tolist())
            if pairs
        ],
    }
