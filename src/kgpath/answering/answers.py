"""Ranked, explained answers."""

import heapq
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from kgpath.answering.explanation import Explanation, explain
from kgpath.data.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries, group_pairs
from kgpath.predictors.linear.popularity import PopularityFeatures, popularity_features
from kgpath.predictors.linear.settings import LinearSettings
from kgpath.predictors.scored import Scored
from kgpath.predictors.stack import Stack
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.arrays import Floats, Ints, Mask, among
from kgpath.support.messages import notice, progress

CITED = 3
"""The reasons of each kind that a prediction shows."""

_MAX_HEADS = 5000
_PLAUSIBLE = 0.2
_KIND_FLOOR = LinearSettings().kind_floor


class Ranker(NamedTuple):
    """A stack, asked about one edge type of one graph."""

    stack: Stack
    graph: KnowledgeGraph
    edge_type: int

    @classmethod
    def of(cls, run: StoredRun, relation: int, asked: str) -> "Ranker":
        """What is `asked` for is a "tail", a "head", or whether a "pair" is true."""
        stack, graph = run.reasoner(relation)
        return cls(stack.for_pairs() if asked == "pair" else stack, graph, 2 * relation + (asked == "head"))

    def answers(self, entity: int, top: int, allowed: Mask, include_known: bool) -> list[Explanation]:
        """The best answers to one query among the `allowed` entities."""
        (scored,) = self._score(entity)
        best = explain(self.stack, self.graph, scored, self._best_new(scored, allowed, top), CITED)
        if include_known:
            best += [self.explain(entity, known, CITED) for known in scored.known[allowed[scored.known]].tolist()]
        return sorted(best, key=lambda explanation: -explanation.score)[:top]

    def missing_facts(self, top: int, allowed: Mask) -> list[Explanation]:
        """The likeliest new facts that some path or rule supports, if the stack cites any, whatever their head."""
        heads, cited = self._plausible_heads(), np.isin(self.stack.parts, self.stack.cited_parts)

        def candidates() -> Iterator[tuple[float, int, int]]:
            with progress("searching", len(heads)) as bar:
                for scored in self._score(heads):
                    supported = scored.parts[cited].any(0) | ~cited.any()
                    for tail in self._best_new(scored, allowed & supported, top):
                        yield -scored.log_odds[tail], scored.query.entity, tail
                    bar.update()

        found = [self.explain(head, tail, CITED) for _, head, tail in heapq.nsmallest(top, candidates())]
        return sorted(found, key=lambda explanation: -explanation.score)

    def explain(self, entity: int, answer: int, limit: int | None = None) -> Explanation:
        """Explain one answer. If the graph has it, its own edge is hidden."""
        known = answer in self.graph.answers_of(entity, self.edge_type)
        (scored,) = self._score(entity, answer if known else NOTHING)
        return explain(self.stack, self.graph, scored, [answer], limit)[0]

    def score_pairs(self, pairs: Ints) -> tuple[Floats, Floats, Mask]:
        """Each pair's score and probability, and whether the graph has it."""
        scores, known = np.zeros(len(pairs)), np.zeros(len(pairs), bool)
        queries, positions = group_pairs(self.graph, self.edge_type, pairs)
        for scored, own in zip(self.stack.score_each(self.graph, queries), positions, strict=True):
            scores[own], known[own] = scored.log_odds[pairs[own, 1]], scored.query.hidden != NOTHING
        return scores, expit(scores), known

    def _score(self, entities: Ints | int, hidden: int = NOTHING) -> Iterator[Scored]:
        return self.stack.score_each(self.graph, Queries.of(entities, self.edge_type, hidden))

    def _popularity(self, edge_type: int) -> PopularityFeatures:
        return popularity_features(self.graph, edge_type, _KIND_FLOOR)

    def _best_new(self, scored: Scored, allowed: Mask, top: int) -> list[int]:
        allowed = allowed.copy()
        allowed[scored.query.entity] &= self._popularity(self.edge_type).reflexive
        return scored.best_new(allowed, top).tolist()

    def _plausible_heads(self) -> Ints:
        """The relation's heads, and the entities whose other edges are like theirs."""
        popularity = self._popularity(self.edge_type ^ 1)
        is_head = popularity.count > 0
        typical = np.median(popularity.fit[is_head]) if is_head.any() else 0
        heads = np.flatnonzero((is_head | (popularity.fit >= _PLAUSIBLE * typical)) & (self.graph.degree > 0))
        if len(heads) > _MAX_HEADS:
            notice(
                f"Searching {_MAX_HEADS:,} of {len(heads):,} possible heads. "
                f"Ask about others with {argument('head')} or {argument('queries')}."
            )
            # Those that lack an answer are likelier to be missing one.
            heads = heads[np.lexsort((-popularity.fit[heads], is_head[heads]))[:_MAX_HEADS]]
        return heads


def prediction_rows(data: Dataset, relation: int, explanations: list[Explanation]) -> list[dict[str, Any]]:
    """Rows of `Run.predict`. `held_out` marks a fact of the data that was not evidence, such as a test fact."""
    entities = data.entities
    pairs = np.array([(entities.ids[one.head], entities.ids[one.tail]) for one in explanations], np.int64).reshape(
        -1, 2
    )
    in_data = among(pairs, data.known(relation)).tolist()
    return [
        one.to_dict()
        | {"head_id": entities.keys[head], "tail_id": entities.keys[tail], "held_out": true and not one.known}
        for one, (head, tail), true in zip(explanations, pairs.tolist(), in_data, strict=True)
    ]
