"""Rules that name entities. They are counted in the graph when a query needs them, and never stored.

shared feature:  r(X, c) <= s(X, d)   the query's entity has (s, d), and others that have it answer c
shared answer:   r(e, Y) <= s(Y, d)   the known answers of e have (s, d), and so does the candidate
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.reasoning.rules import UNSEEN, confidence
from kgpath.reasoning.search import Query, span
from kgpath.support.arrays import Ints, spans

_EDGES = 128  # of one entity
_PEERS = 1024  # of one feature
_ANSWERS = 64  # of one peer, or of the query's entity
_RULES = 64  # of the second kind, for one query
_MIN_CORRECT = 2
_MIN_CONFIDENCE = 0.002
_FIRINGS = 1 << 18


class Firings(NamedTuple):
    """One entry for each rule and each candidate that it proposes, `[M]` each.

    Attributes:
        step: The edge type s of the rule's body.
        anchor: The entity d of the rule's body.
    """

    entity: Ints
    step: Ints
    anchor: Ints
    correct: Ints
    predicted: Ints


class NamedRules:
    """Fires both kinds of rule for queries of one edge type. Each thread needs its own."""

    def __init__(self, graph: KnowledgeGraph, edge_type: int) -> None:
        self.graph = graph
        pairs = graph.pairs(edge_type)
        self._answers = np.ascontiguousarray(pairs[:, 1])
        self._answer_ptr = np.searchsorted(pairs[:, 0], np.arange(graph.num_entities + 1))
        self._votes, self._voted = np.zeros((2, graph.num_entities), np.int64)
        self._out = np.empty((5, _FIRINGS), np.int64)

    def by_feature(self, query: Query) -> Firings:
        """`r(X, c) <= s(X, d)`. The query's entity is left out of the counts. Valid until the next call."""
        graph = self.graph
        edges = _spread(self._visible_edges(query), _EDGES)
        table = *graph.span_index, graph.edge_type
        count = _vote(
            *table,
            self._answer_ptr,
            self._answers,
            int(query.entity),
            edges,
            self._votes,
            self._voted,
            self._out,
        )
        return Firings(*self._out[:, :count])

    def by_answer(self, query: Query) -> Firings:
        """`r(e, Y) <= s(Y, d)`, for the most confident (s, d)."""
        graph, size = self.graph, self.graph.num_entities
        answers = graph.answers_of(query.entity, query.edge_type)
        answers = answers[answers != query.hidden]
        if len(answers) < _MIN_CORRECT:
            return Firings(*self._out[:, :0])
        sample = _spread(answers, _ANSWERS)
        edges, _ = spans(graph.ptr[sample], graph.ptr[sample + 1])
        edges = _spread(edges[graph.tail[edges] != query.entity], _ANSWERS * _EDGES)
        slots, correct = np.unique(
            graph.tail[edges] * graph.num_edge_types + (graph.edge_type[edges] ^ 1), return_counts=True
        )
        slots, correct = slots[correct >= _MIN_CORRECT], correct[correct >= _MIN_CORRECT]
        start, stop = graph.slot.searchsorted(slots), graph.slot.searchsorted(slots + 1)
        predicted = stop - start
        if query.hidden >= 0:
            predicted -= slots == query.hidden * graph.num_edge_types + (query.edge_type ^ 1)
        # Where the answers were sampled, the count is scaled up to all of them.
        correct = np.minimum(correct * len(answers) // len(sample), predicted)
        share = confidence(correct, predicted)
        best = np.argsort(-share, kind="stable")[:_RULES]
        best = best[(share[best] >= _MIN_CONFIDENCE) & (predicted[best].cumsum() <= min(_FIRINGS, _RULES * size))]
        edges, rule = spans(start[best], stop[best])
        rule = best[rule[graph.tail[edges] != query.entity]]
        edges = edges[graph.tail[edges] != query.entity]
        return Firings(graph.tail[edges], graph.edge_type[edges] ^ 1, graph.head[edges], correct[rule], predicted[rule])

    def _visible_edges(self, query: Query) -> Ints:
        graph = self.graph
        edges = np.arange(graph.ptr[query.entity], graph.ptr[query.entity + 1])
        own = (graph.edge_type[edges] == query.edge_type) | (graph.edge_type[edges] == query.mirror_type)
        return edges[~(own & (graph.tail[edges] == query.hidden)) & (graph.tail[edges] != query.entity)]


def _spread(items: Ints, limit: int) -> Ints:
    """An even sample of at most `limit` items."""
    return items if len(items) <= limit else items[np.arange(limit) * len(items) // limit]


@njit(cache=True, nogil=True)
def _vote(
    words: Ints,
    starts: np.ndarray,
    tails: np.ndarray,
    types: Ints,
    answer_ptr: Ints,
    answers: Ints,
    origin: int,
    edges: Ints,
    votes: Ints,
    voted: Ints,
    out: Ints,
) -> int:
    """For each edge of `origin`, let the other entities that have such an edge vote with their answers."""
    count = 0
    for edge in edges:
        start, stop = span(words, starts, tails[edge], types[edge] ^ 1)
        voters, candidates = 0, 0
        for peer_edge in range(start, stop, (stop - start) // _PEERS + 1):
            peer = tails[peer_edge]
            first, last = answer_ptr[peer], answer_ptr[peer + 1]
            if peer == origin or first == last:
                continue
            voters += 1
            for position in range(first, last, (last - first) // _ANSWERS + 1):
                answer = answers[position]
                if votes[answer] == 0:
                    voted[candidates] = answer
                    candidates += 1
                votes[answer] += 1
        needed = max(_MIN_CORRECT, _MIN_CONFIDENCE * (voters + UNSEEN))
        for i in range(candidates):
            answer = voted[i]
            if votes[answer] >= needed and answer != origin and count < out.shape[1]:
                out[0, count], out[1, count], out[2, count] = answer, types[edge], tails[edge]
                out[3, count], out[4, count] = votes[answer], voters
                count += 1
            votes[answer] = 0
    return count
