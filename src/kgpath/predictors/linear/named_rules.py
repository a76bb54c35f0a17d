"""Rules that name entities. They are counted in the graph when a query needs them, and never stored.

shared feature:  r(X, c) <= s(X, d)   the query's entity has (s, d), and others that have it answer c
shared answer:   r(e, Y) <= s(Y, d)   the known answers of e have (s, d), and so does the candidate
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.path_search import span
from kgpath.graph.queries import Query
from kgpath.predictors.linear.rules import confidence
from kgpath.predictors.linear.settings import LinearSettings
from kgpath.support.arrays import Ints, spans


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
    """Fires both kinds of rule for queries of one edge type. It holds scratch memory, and serves one thread."""

    def __init__(self, graph: KnowledgeGraph, edge_type: int, settings: LinearSettings) -> None:
        self.graph, self.settings = graph, settings
        self._answers = _answers(graph, edge_type)
        self._votes, self._voted = np.zeros((2, graph.num_entities), np.int64)
        self._out = np.empty((5, settings.firings), np.int64)

    def by_feature(self, query: Query) -> Firings:
        """`r(X, c) <= s(X, d)`. The query's entity is left out of the counts. Valid until the next call."""
        graph, settings = self.graph, self.settings
        edges = _spread(self._visible_edges(query), settings.edges)
        limits = settings.peers, settings.answers, settings.min_correct, settings.min_confidence, settings.unseen
        scratch = self._votes, self._voted, self._out
        count = _vote(*graph.span_index, graph.edge_type, self._answers, int(query.entity), edges, limits, *scratch)
        return Firings(*self._out[:, :count])

    def by_answer(self, query: Query) -> Firings:
        """`r(e, Y) <= s(Y, d)`, for the most confident (s, d)."""
        graph, settings, answers = self.graph, self.settings, query.known_answers(self.graph)
        if len(answers) < settings.min_correct:
            return Firings(*self._out[:, :0])
        sample = _spread(answers, settings.answers)
        edges, _ = spans(graph.ptr[sample], graph.ptr[sample + 1])
        edges = _spread(edges[graph.tail[edges] != query.entity], settings.answers * settings.edges)
        slots, correct = np.unique(
            graph.tail[edges] * graph.num_edge_types + (graph.edge_type[edges] ^ 1), return_counts=True
        )
        slots, correct = slots[correct >= settings.min_correct], correct[correct >= settings.min_correct]
        start, stop = graph.slot.searchsorted(slots), graph.slot.searchsorted(slots + 1)
        predicted = stop - start
        if query.hidden >= 0:
            predicted -= slots == query.hidden * graph.num_edge_types + (query.edge_type ^ 1)
        # Where the answers were sampled, the count is scaled up to all of them.
        correct = np.minimum(correct * len(answers) // len(sample), predicted)
        share = confidence(correct, predicted, settings.unseen)
        best = np.argsort(-share, kind="stable")[: settings.rules]
        room = min(settings.firings, settings.rules * graph.num_entities)
        best = best[(share[best] >= settings.min_confidence) & (predicted[best].cumsum() <= room)]
        edges, rule = spans(start[best], stop[best])
        rule = best[rule[graph.tail[edges] != query.entity]]
        edges = edges[graph.tail[edges] != query.entity]
        return Firings(graph.tail[edges], graph.edge_type[edges] ^ 1, graph.head[edges], correct[rule], predicted[rule])

    def _visible_edges(self, query: Query) -> Ints:
        graph = self.graph
        edges = np.arange(graph.ptr[query.entity], graph.ptr[query.entity + 1])
        own = (graph.edge_type[edges] == query.edge_type) | (graph.edge_type[edges] == query.mirror_type)
        return edges[~(own & (graph.tail[edges] == query.hidden)) & (graph.tail[edges] != query.entity)]


@per_graph
def _answers(graph: KnowledgeGraph, edge_type: int) -> tuple[Ints, Ints]:
    """Where each entity's answers start, and all the answers."""
    pairs = graph.pairs(edge_type)
    return np.searchsorted(pairs[:, 0], np.arange(graph.num_entities + 1)), np.ascontiguousarray(pairs[:, 1])


def _spread(items: Ints, limit: int) -> Ints:
    """An even sample of at most `limit` items."""
    return items if len(items) <= limit else items[np.arange(limit) * len(items) // limit]


@njit(cache=True, nogil=True)
def _vote(
    words: Ints,
    starts: np.ndarray,
    tails: np.ndarray,
    types: Ints,
    answer_table: tuple[Ints, Ints],
    origin: int,
    edges: Ints,
    limits: tuple[int, int, int, float, int],
    votes: Ints,
    voted: Ints,
    out: Ints,
) -> int:
    """For each edge of `origin`, let the other entities that have such an edge vote with their answers."""
    max_peers, max_answers, min_correct, min_confidence, unseen = limits
    (answer_ptr, answers), count = answer_table, 0
    for edge in edges:
        start, stop = span(words, starts, tails[edge], types[edge] ^ 1)
        voters, candidates = 0, 0
        for peer_edge in range(start, stop, (stop - start) // max_peers + 1):
            peer = tails[peer_edge]
            first, last = answer_ptr[peer], answer_ptr[peer + 1]
            if peer == origin or first == last:
                continue
            voters += 1
            for position in range(first, last, (last - first) // max_answers + 1):
                answer = answers[position]
                if votes[answer] == 0:
                    voted[candidates] = answer
                    candidates += 1
                votes[answer] += 1
        needed = max(min_correct, min_confidence * (voters + unseen))
        for i in range(candidates):
            answer = voted[i]
            if votes[answer] >= needed and answer != origin and count < out.shape[1]:
                out[0, count], out[1, count], out[2, count] = answer, types[edge], tails[edge]
                out[3, count], out[4, count] = votes[answer], voters
                count += 1
            votes[answer] = 0
    return count
