"""Scoring a relation's held-out facts, and averaging over relations."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from kgpath.data.dataset import Dataset
from kgpath.data.task import Split
from kgpath.evaluation.metrics import Ranking, accuracy, calibration_error
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.reasoning.pairs import group_pairs
from kgpath.reasoning.search import Query
from kgpath.support.arrays import Floats, Ints, among, distinct
from kgpath.support.ranks import Ranks

Scorer = Callable[[Sequence[Query]], Iterable[Floats]]
"""Gives each query's scores for all entities: `[entities]`, or `[2, entities]` for link and fact scores."""

Metrics = dict[str, float]


@dataclass(frozen=True)
class Exam:
    """One relation's held-out data.

    Attributes:
        graph: The evidence that scorers may read.
        known: Every true (head, tail) pair, held out or not, `[N, 2]`.
    """

    edge_type: int
    graph: KnowledgeGraph
    split: Split
    known: Ints

    @classmethod
    def of(cls, data: Dataset, relation: int, split: Literal["test", "valid"]) -> "Exam":
        """On validation facts, the test facts are not even among the known ones."""
        known = data.known(relation) if split == "test" else data.pairs(relation, "train", "valid")
        return cls(2 * relation, data.evidence(relation, split), data.split(relation, split), known)


@dataclass
class Result:
    """One row of a results table for one relation.

    Attributes:
        queries: The held-out facts behind the ranking metrics.
        reliability: The `metrics.reliability` table of a row that gives probabilities.
        labelled: Whether that table is of the data's own labelled pairs.
    """

    metrics: Metrics = field(default_factory=dict)
    queries: int = 0
    reliability: Floats | None = None
    labelled: bool = False

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"reliability": None if self.reliability is None else self.reliability.tolist()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Result":
        table = saved["reliability"]
        return cls(saved["metrics"], saved["queries"], None if table is None else np.array(table), saved["labelled"])

    def summary(self) -> Metrics:
        if self.reliability is None or not self.reliability.any():
            return self.metrics
        right = {"accuracy": accuracy(self.reliability)} if self.labelled else {}
        return self.metrics | {"ece": calibration_error(self.reliability)} | right


def tail_metrics(exam: Exam, scorer: Scorer) -> tuple[Metrics, Floats]:
    """Link, fact and tail-ranking metrics, and the link score of each labelled pair."""
    split = exam.split
    scores, ranks = _sit(exam.graph, exam.edge_type, scorer, split.facts, split.pairs, exam.known)
    link, fact = scores
    metrics = _ranking_metrics("tail", ranks)
    if split.labels.any():
        heads, labels = split.pairs[:, 0], split.labels
        clean = labels | ~among(split.pairs, exam.known)
        by_head = Ranking(link, labels, heads)
        metrics |= _pair_metrics("link", by_head) | _pair_metrics("fact_by_head", Ranking(fact, labels, heads))
        metrics |= {
            "link_map_clean": Ranking(link[clean], labels[clean], heads[clean]).mean_average_precision(),
            "link_mrr_shared": by_head.mean_reciprocal_rank(shared=True),
            "fact_map": Ranking(fact, labels, np.zeros_like(heads)).mean_average_precision(),
        }
    return metrics, link


def head_metrics(exam: Exam, scorer: Scorer) -> Metrics:
    """Head-ranking metrics, from a scorer of the inverse edge type."""
    facts = exam.split.facts[:, ::-1]
    return _ranking_metrics(
        "head", _sit(exam.graph, exam.edge_type ^ 1, scorer, facts, facts[:0], exam.known[:, ::-1])[1]
    )


def chance(exam: Exam) -> Scorer:
    """A constant score."""
    scores = np.zeros(exam.graph.num_entities, np.float32)
    return lambda queries: (scores for _ in queries)


def overall(results: Sequence[Result]) -> Result:
    """Pair metrics averaged over relations, ranking metrics over queries, and probabilities pooled."""
    metrics = {}
    for name in dict.fromkeys(name for result in results for name in result.metrics):
        having = [result for result in results if name in result.metrics]
        weights = [result.queries if name.startswith(("tail_", "head_")) else 1 for result in having]
        metrics[name] = float(np.average([result.metrics[name] for result in having], weights=weights))
    labelled = any(result.labelled for result in results)
    tables = [r.reliability for r in results if r.reliability is not None and r.labelled == labelled]
    return Result(
        metrics,
        sum(result.queries for result in results),
        np.sum(tables, axis=0) if tables else None,
        labelled,
    )


def _sit(
    graph: KnowledgeGraph, edge_type: int, scorer: Scorer, facts: Ints, pairs: Ints, known: Ints
) -> tuple[Floats, list[Ranks]]:
    """Score `pairs`, `[2, N]`, and rank each of `facts` among all entities but the other `known` answers."""
    asked, known = np.concatenate([pairs, facts]), distinct(known)
    queries, members = group_pairs(graph, edge_type, asked)
    scores, ranks = np.zeros((2, len(asked))), []
    for query, own, row in zip(queries, members, scorer(queries), strict=True):
        row = np.atleast_2d(row)
        scores[:, own] = row[:, asked[own, 1]]
        answers = asked[own[own >= len(pairs)], 1]
        if len(answers):
            others = known[slice(*known[:, 0].searchsorted([query.entity, query.entity + 1])), 1]
            ranks.append(Ranks.filtered(row[0], answers, others))
    return scores[:, : len(pairs)], ranks


def _ranking_metrics(side: str, parts: list[Ranks]) -> Metrics:
    if not parts:
        return {}
    ranks = Ranks.joined(parts)
    hits = {f"{side}_hits@{k}": float(ranks.hits(k).mean()) for k in (1, 3, 10)}
    return {f"{side}_mrr": float(ranks.reciprocal().mean())} | hits


def _pair_metrics(prefix: str, ranking: Ranking) -> Metrics:
    hits = {f"{prefix}_hits@{k}": ranking.hits(k) for k in (1, 3)}
    return {
        f"{prefix}_map": ranking.mean_average_precision(),
        f"{prefix}_mrr": ranking.mean_reciprocal_rank(),
    } | hits
