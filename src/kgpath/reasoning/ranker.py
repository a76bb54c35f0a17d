"""The reasoner's model of one direction of one relation. Its score is a sum of parts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from kgpath.embeddings.embedding import Embedding
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.reasoning.evidence import CURVES, KINDS, TOP, Evidence, Gatherer
from kgpath.reasoning.popularity import FEATURES
from kgpath.reasoning.rules import PathRules
from kgpath.reasoning.search import Query
from kgpath.reasoning.settings import ReasonerSettings
from kgpath.support.arrays import Floats, Ints
from kgpath.support.stored import Arrays

PARTS = ("paths", "rules", "popularity", "embedding")
"""The parts that differ between a query's candidates. A fifth, the baseline, is the same for all of them."""

_SCORES_AT_ONCE = 4_000_000


class Weights(NamedTuple):
    """Views of one flat weight vector.

    Attributes:
        popularity: `[6]`.
        best: For the curves of a candidate's most confident rules, `[KINDS, TOP, CURVES]`.
        present: For each path's reaching the candidate at all, `[P]`.
        chance: For the root of its walk probability, `[P]`.
    """

    popularity: Floats
    best: Floats
    present: Floats
    chance: Floats

    @classmethod
    def of(cls, flat: Floats) -> "Weights":
        popularity, best, paths = np.split(flat, [len(FEATURES), DENSE_FEATURES])
        return cls(popularity, best.reshape(KINDS, TOP, CURVES), *paths.reshape(2, -1))


DENSE_FEATURES = len(FEATURES) + KINDS * TOP * CURVES


@dataclass(frozen=True, eq=False)
class RankerModel:
    """What was learned. It names no entity, so it applies to any graph with the same relations.

    Attributes:
        weights: See `Weights`. Fitted on training facts.
        mixing: What each of `PARTS` is multiplied by, `[4]`. Fitted on validation facts.
        baseline: The weights of `Scored.context`, `[4]`. Likewise.
        sharpness: What the mixed parts are multiplied by to make log-odds, `[1]`. Likewise.
    """

    edge_type: int
    rules: PathRules
    weights: Floats
    mixing: Floats
    baseline: Floats
    sharpness: Floats

    def to_arrays(self) -> Arrays:
        fitted = {
            "weights": self.weights,
            "mixing": self.mixing,
            "baseline": self.baseline,
            "sharpness": self.sharpness,
        }
        return {"edge_type": np.array(self.edge_type), **fitted, **self.rules.to_arrays()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "RankerModel":
        fitted = (arrays[name] for name in ("weights", "mixing", "baseline", "sharpness"))
        return cls(int(arrays["edge_type"]), PathRules.from_arrays(arrays), *fitted)


class Scored(NamedTuple):
    """A query's candidates, scored. Its evidence is valid until the next query.

    Attributes:
        parts: Each of `PARTS` before mixing, `[4, entities]`.
        known: The answers that the graph already has.
        context: 1, the log-sum-exp of the new candidates' mixed parts, whether the query has a known answer,
            and the log of how many, `[4]`.
        scores: The log-odds of each entity being an answer, `[entities]`.
    """

    query: Query
    evidence: Evidence
    parts: Floats
    known: Ints
    context: Floats
    scores: Floats


class Ranker:
    """A `RankerModel` at work on a graph. Each thread needs its own.

    score = paths + rules + popularity + embedding + baseline
    """

    def __init__(
        self, model: RankerModel, graph: KnowledgeGraph, settings: ReasonerSettings, transe: Embedding | None
    ) -> None:
        self.model, self.graph = model, graph
        self.weights = Weights.of(model.weights)
        named = "named_rules" not in settings.without
        self.gather = Gatherer(graph, model.edge_type, model.rules, settings.step_budget, named=named)
        self._transe = transe
        self._connected = np.flatnonzero(graph.degree)
        popularity = self.gather.popularity.table @ self.weights.popularity
        # Measured from the average entity, so that the part reads as a bonus or a penalty.
        self._average = popularity[self._connected].mean()
        self._popularity = popularity - self._average

    def query(self, entity: int, hidden: int = -1) -> Query:
        return Query(entity, self.model.edge_type, hidden)

    def score(self, queries: Sequence[Query]) -> Iterator[Scored]:
        """Score every entity for each query in turn."""
        size = max(1, _SCORES_AT_ONCE // self.graph.num_entities)
        for start in range(0, len(queries), size):
            batch = queries[start : start + size]
            entities = np.array([query.entity for query in batch])
            closeness = None if self._transe is None else self._transe.closeness(entities, self.model.edge_type)
            for row, query in enumerate(batch):
                yield self._score(query, None if closeness is None else closeness[row])

    def _score(self, query: Query, closeness: Floats | None) -> Scored:
        model, weights, evidence = self.model, self.weights, self.gather(query)
        parts = np.zeros((len(PARTS), self.graph.num_entities), np.float32)

        _add_evidence(*evidence.reached, evidence.candidates, evidence.best, *weights[1:], parts)
        parts[2] = self._popularity
        special = np.array([query.entity, max(query.hidden, 0)])
        parts[2, special] = self.gather.popularity.features(query, special) @ weights.popularity - self._average
        if closeness is not None:
            parts[3, : len(closeness)] = closeness

        # Not a matrix product, whose rounding differs by position and would break ties.
        total = (model.mixing[:, None] * parts).sum(0)
        known = self.graph.answers_of(query.entity, query.edge_type)
        known = known[known != query.hidden]
        rivals = total.copy()
        rivals[known] = -np.inf
        context = np.array([1, _log_sum_exp(rivals[self._connected]), len(known) > 0, np.log1p(len(known))])
        scores = model.sharpness * total + np.float32(model.baseline @ context)
        return Scored(query, evidence, parts, known, context, scores)


@njit(cache=True, nogil=True)
def _add_evidence(
    entity: Ints,
    path: Ints,
    chance: np.ndarray,
    candidates: Ints,
    best: np.ndarray,
    for_best: np.ndarray,
    for_present: np.ndarray,
    for_chance: np.ndarray,
    parts: np.ndarray,
) -> None:
    """Add the weighted evidence to the "paths" and "rules" rows of `parts`. The curves are `evidence.curves`."""
    for i in range(len(entity)):
        parts[0, entity[i]] += for_present[path[i]] + for_chance[path[i]] * chance[i]
    for row in range(len(candidates)):
        for kind in range(KINDS):
            for place in range(TOP):
                value = best[row, kind, place]
                if value > 0:
                    earned = for_best[kind, place, 0] * np.sqrt(np.sqrt(value)) + for_best[kind, place, 1] * value
                    parts[1 if kind else 0, candidates[row]] += earned


class Rankers(NamedTuple):
    """A relation's rankers. `pairs` is `tails` unless the data has labelled false pairs."""

    tails: Ranker
    heads: Ranker
    pairs: Ranker

    @classmethod
    def on(
        cls, graph: KnowledgeGraph, models: Sequence[RankerModel], settings: ReasonerSettings, transe: Embedding | None
    ) -> "Rankers":
        tails, heads, *judge = (Ranker(model, graph, settings, transe) for model in models)
        return cls(tails, heads, judge[0] if judge else tails)


def _log_sum_exp(values: Floats) -> float:
    top = values.max()
    return float(top + np.log(np.exp(values - top).sum())) if np.isfinite(top) else 0.0
