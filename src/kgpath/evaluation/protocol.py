"""Scoring a relation's held-out facts, and averaging over relations."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from kgpath.evaluation.labelled import labelled_metrics
from kgpath.evaluation.metrics import accuracy, calibration_error
from kgpath.evaluation.ranks import Ranks
from kgpath.graph.candidates import NO_ENTITIES, CandidateScores
from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, group_pairs
from kgpath.graph.task import Split
from kgpath.numerics.arrays import Floats, Ints, Mask, at_most, distinct, places

Rankings = Mapping[str, CandidateScores]
"""One query's answers, ranked under one name or several that share the work."""

RankEach = Callable[[KnowledgeGraph, Queries], Iterable[Rankings]]
"""Ranks the answers of each query in turn."""

Metrics = dict[str, float]


@dataclass(frozen=True)
class HeldOut:
    """One relation's held-out data.

    Attributes:
        graph: The evidence that scorers may read.
        known: Every true (head, tail) pair, held out or not, `[N, 2]`.
        last: Entities that tie for the last place, whatever their scores.
    """

    edge_type: int
    graph: KnowledgeGraph
    split: Split
    known: Ints
    last: Ints = field(default_factory=NO_ENTITIES.copy)

    @classmethod
    def of(cls, data: Dataset, relation: int, split: Literal["test", "valid"]) -> "HeldOut":
        """On validation facts, the test facts are not even among the known ones."""
        known = data.known(relation) if split == "test" else data.pairs(relation, "train", "valid")
        return cls(2 * relation, data.evidence(relation, split), data.split(relation, split), known)

    def sampled(self, most: int | None) -> "HeldOut":
        """With up to that many facts, always the same ones, and the labelled pairs of their heads."""
        split = self.split
        if most is None or len(split.facts) <= most:
            return self
        facts = at_most(split.facts, most, np.random.default_rng(0))
        kept = np.isin(split.pairs[:, 0], facts[:, 0])
        return replace(self, split=Split(facts, split.pairs[kept], split.labels[kept], split.given))

    @property
    def unlinked(self) -> Mask:
        """Which labelled pairs have an entity without an edge of another relation, `[N]`."""
        ends = self.split.pairs.ravel()
        as_tail = self.graph.times_an_answer(ends, self.edge_type)
        as_head = self.graph.times_an_answer(ends, self.edge_type ^ 1)
        return (self.graph.degree[ends] == as_tail + as_head).reshape(-1, 2).any(1)

    @property
    def facts_only(self) -> "HeldOut":
        return replace(self, split=replace(self.split, pairs=self.split.pairs[:0], labels=self.split.labels[:0]))

    @property
    def pairs_only(self) -> "HeldOut":
        return replace(self, split=replace(self.split, facts=self.split.facts[:0]))

    @property
    def backwards(self) -> "HeldOut":
        """The facts turned round, so that their heads are ranked."""
        split = replace(self.facts_only.split, facts=self.split.facts[:, ::-1])
        return HeldOut(self.edge_type ^ 1, self.graph, split, self.known[:, ::-1], self.last)

    @property
    def lone_last(self) -> "HeldOut":
        """For a model that could learn to prefer entities without an edge, which only the split has put there."""
        return replace(self, last=np.flatnonzero(~self.graph.answerable))

    def ranks(self, ranking: CandidateScores, answers: Ints, true: Ints) -> Ranks:
        """Those of a query's `answers`, with its other `true` ones passed over."""
        if len(ranking.entities) == self.graph.num_entities:
            return Ranks.filtered(self.ranked(ranking.scores), answers, true)
        is_kept = np.ones(len(ranking.entities), bool)
        is_kept[places(ranking.entities, self.last)] = False
        entities = ranking.entities[is_kept]
        passed_over = places(entities, true)
        # An answer that is no candidate comes after all false ones that are, and ties with all that are not.
        false_candidates = len(entities) - len(passed_over)
        better = np.full(len(answers), false_candidates)
        tied = np.full(len(answers), self.graph.num_entities - len(true) - false_candidates)
        is_listed = entities.searchsorted(answers, "right") > entities.searchsorted(answers)
        if is_listed.any():
            listed = Ranks.filtered(ranking.scores[is_kept], places(entities, answers), passed_over)
            better[is_listed] = listed.better
            tied[is_listed] = listed.tied
        return Ranks(better, tied)

    def ranked(self, scores: Floats) -> Floats:
        """Every entity's `scores`, with the lowest for those that come `last`."""
        if len(self.last):
            scores = scores.copy()
            scores[self.last] = scores.min()
        return scores


class Scores(NamedTuple):
    """The score of each labelled pair, `[N]`, and the ranks of the facts' answers, a query at a time."""

    pairs: Floats
    ranks: list[Ranks]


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


def score_rankings(held_out: HeldOut, rank_each: RankEach) -> dict[str, Scores]:
    """Score the labelled pairs, and rank each fact among all entities but the query's other true answers."""
    pairs = held_out.split.pairs
    known = distinct(held_out.known)
    asked = np.concatenate([pairs, held_out.split.facts])
    queries, positions = group_pairs(held_out.graph, held_out.edge_type, asked)
    results: dict[str, Scores] = defaultdict(lambda: Scores(np.zeros(len(pairs)), []))
    for entity, rows, rankings in zip(queries.entity, positions, rank_each(held_out.graph, queries), strict=True):
        labelled = rows[rows < len(pairs)]
        answers = asked[rows[rows >= len(pairs)], 1]
        true = known[slice(*known[:, 0].searchsorted([entity, entity + 1])), 1]
        for name, ranking in rankings.items():
            result = results[name]
            if len(labelled):
                result.pairs[labelled] = ranking.score_of(pairs[labelled, 1])
            if len(answers):
                result.ranks.append(held_out.ranks(ranking, answers, true))
    return results


def score(held_out: HeldOut, scorer: Callable[[KnowledgeGraph, Queries], Mapping[str, Floats]]) -> dict[str, Scores]:
    """The same for a function that gives every entity's score for a batch of queries, `[B, entities]` by name."""

    def rank_each(graph: KnowledgeGraph, queries: Queries) -> Iterator[Rankings]:
        for batch in queries.batches(graph):
            by_name = scorer(graph, batch)
            for row in range(len(batch)):
                yield {name: CandidateScores.of_every(graph, scores[row]) for name, scores in by_name.items()}

    return score_rankings(held_out, rank_each)


def metrics(
    held_out: HeldOut, tails: Scores, heads: Scores | None = None, fact_scores: Mapping[str, Floats] | None = None
) -> Metrics:
    """Every metric that the scores allow.

    Args:
        fact_scores: The papers' path classifiers score pairs in ways of their own: "fact" and "released_fact".
    """
    found = ranking_metrics("tail", Ranks.joined(tails.ranks)) if tails.ranks else {}
    if held_out.split.labels.any():
        by_use = fact_scores or dict.fromkeys(("fact", "released_fact"), tails.pairs)
        found |= labelled_metrics(held_out.split, held_out.known, held_out.unlinked, link=tails.pairs, **by_use)
    if heads and heads.ranks:
        found |= ranking_metrics("head", Ranks.joined(heads.ranks))
        found["mrr"] = (found["tail_mrr"] + found["head_mrr"]) / 2
    return found


def chance(graph: KnowledgeGraph, queries: Queries) -> dict[str, Floats]:
    """A constant score."""
    return {"chance": np.broadcast_to(np.float32(0), (len(queries), graph.num_entities))}


def overall(results: Sequence[Result]) -> Result:
    """Pair metrics averaged over relations, ranking metrics over queries, and probabilities pooled."""
    means = {}
    for name in dict.fromkeys(name for result in results for name in result.metrics):
        having = [result for result in results if name in result.metrics]
        weights = [result.queries if name.startswith(("tail_", "head_", "mrr")) else 1 for result in having]
        means[name] = float(np.average([result.metrics[name] for result in having], weights=weights))
    labelled = any(result.labelled for result in results)
    alike = [result for result in results if result.labelled == labelled]
    tables = [result.reliability for result in alike if result.reliability is not None]
    queries = sum(result.queries for result in results)
    return Result(means, queries, np.sum(tables, axis=0) if tables else None, labelled)


def ranking_metrics(side: str, ranks: Ranks, weights: Floats | None = None) -> Metrics:
    """The MRR and the hits of one `side`, "tail" or "head". Each rank may count by a weight."""
    values = {"mrr": ranks.reciprocal()} | {f"hits@{k}": ranks.hits(k) for k in (1, 3, 10)}
    return {f"{side}_{name}": float(np.average(value, weights=weights)) for name, value in values.items()}
