"""Rules that name entities. They are counted in the graph when a query needs them, and never stored.

shared feature:  r(X, c) <= s(X, d)   the query's entity has (s, d), and others that have it answer c
shared answer:   r(e, Y) <= s(Y, d)   the known answers of e have (s, d), and so does the candidate
"""

from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Query
from kgpath.graph.span_index import edges_by_type
from kgpath.graph.spans import Spans, edges_of, find_edge, size_of
from kgpath.members.linear.rules import confidence
from kgpath.members.linear.settings import LinearSettings
from kgpath.numerics.arrays import Ints, evenly
from kgpath.numerics.kernels import inlined, kernel, reused


class Firings(NamedTuple):
    """One entry for each rule and each candidate that it proposes, `[M]` each.

    Attributes:
        step: The edge type s of the rule's body.
        anchor: The entity d of the rule's body.
    """

    entity: np.ndarray
    step: np.ndarray
    anchor: np.ndarray
    correct: np.ndarray
    predicted: np.ndarray


NO_FIRINGS = Firings(*np.empty((5, 0), np.int32))


class _Scratch:
    def __init__(self, entities: int, firings: int) -> None:
        self.votes = np.zeros((2, entities + 1), np.int32)
        self.by_feature, self.by_answer = np.empty((2, 5, firings), np.int32)


class NamedRules:
    """Fires both kinds of rule for queries of one edge type. Firings are valid until this thread's next of the kind."""

    def __init__(self, graph: KnowledgeGraph, edge_type: int, settings: LinearSettings) -> None:
        self.graph, self.edge_type, self.settings = graph, edge_type, settings

    def by_feature(self, query: Query) -> Firings:
        """`r(X, c) <= s(X, d)`. The query's entity is left out of the counts."""
        graph, settings, entity, scratch = self.graph, self.settings, int(query.entity), self._scratch
        hidden = int(query.hidden), int(query.edge_type), int(query.companion)
        features = self._features(np.array([entity]), entity, hidden, settings.edges)
        limits = settings.peers, settings.answers, settings.min_correct, settings.min_confidence, settings.unseen
        asked, out = (entity, int(self.edge_type), graph.num_edge_types), scratch.by_feature
        return Firings(*out[:, : _vote(graph.spans, graph.span_index, asked, features, limits, scratch.votes, out)])

    def by_answer(self, query: Query) -> Firings:
        """`r(e, Y) <= s(Y, d)`, for the most confident (s, d)."""
        graph, settings, answers = self.graph, self.settings, query.known_answers(self.graph)
        if len(answers) < settings.min_correct:
            return NO_FIRINGS
        sample = evenly(answers, settings.answers)
        features = self._features(sample, int(query.entity), (NOTHING,) * 3, settings.answers * settings.edges)
        features, correct = np.unique(features, return_counts=True)
        features, correct = features[correct >= settings.min_correct], correct[correct >= settings.min_correct]
        anchor, backwards = np.divmod(features, graph.num_edge_types)
        start, stop = graph.spans.bounds(graph.spans.find(anchor, backwards))
        predicted = stop - start - ((anchor == query.hidden) & (backwards == query.edge_type ^ 1))
        # Where the answers were sampled, the count is scaled up to all of them.
        correct = np.minimum(correct * len(answers) // len(sample), predicted)
        share = confidence(correct, predicted, settings.unseen)
        best = np.argsort(-share, kind="stable")[: settings.rules]
        room = min(settings.firings, settings.rules * graph.num_entities)
        best = best[(share[best] >= settings.min_confidence) & (predicted[best] <= settings.widest(graph))]
        best = best[predicted[best].cumsum() <= room]
        rules = np.column_stack([one[best] for one in (start, stop, backwards ^ 1, anchor, correct, predicted)])
        out = self._scratch.by_answer
        return Firings(*out[:, : _fire(graph.spans.tail, rules, int(query.entity), out)])

    @property
    def _scratch(self) -> _Scratch:
        return reused(_Scratch, self.graph.num_entities, self.settings.firings)

    def _features(self, entities: Ints, asking: int, hidden: tuple[int, int, int], limit: int) -> Ints:
        """An even sample of the entities' edges (s, d), each as the number `d * edge types + (s ^ 1)`."""
        features = np.empty(limit, np.int64)
        return features[: _sample(self.graph.spans, entities, asking, hidden, self.graph.num_edge_types, features)]


@inlined
def _passed_over(spans: Spans, span: int, asking: int, hidden: tuple[int, int, int]) -> tuple[int, int]:
    """A span's edge to the query's entity and its hidden one, the earlier first. `NOTHING` comes before both."""
    answer, asked, companion = hidden
    is_own = answer != asking and (spans.edge_type[span] == asked or spans.edge_type[span] == companion)
    one, other = find_edge(spans, span, asking), find_edge(spans, span, answer) if is_own else NOTHING
    return min(one, other), max(one, other)


@kernel
def _sample(spans: Spans, entities: Ints, asking: int, hidden: tuple[int, int, int], edge_types: int, out: Ints) -> int:
    """It goes span by span, so that a hub costs its edge types and not its degree."""
    total = 0
    for entity in entities:
        start, stop = edges_of(spans, entity)
        total += stop - start
        for span in range(np.int64(spans.first[entity]), np.int64(spans.first[entity + 1])):
            for edge in _passed_over(spans, span, asking, hidden):
                total -= edge != NOTHING
    limit, count, passed = min(len(out), total), 0, 0
    for entity in entities:
        for span in range(np.int64(spans.first[entity]), np.int64(spans.first[entity + 1])):
            earlier, later = _passed_over(spans, span, asking, hidden)
            size = size_of(spans, span) - (earlier != NOTHING) - (later != NOTHING)
            while count < limit and count * total < (passed + size) * limit:
                edge = spans.start[span] + count * total // limit - passed
                edge += 0 <= earlier <= edge
                edge += 0 <= later <= edge
                out[count] = np.int64(spans.tail[edge]) * edge_types + (np.int64(spans.edge_type[span]) ^ 1)
                count += 1
            passed += size
    return count


@kernel
def _fire(tails: np.ndarray, rules: Ints, asking: int, out: np.ndarray) -> int:
    """A rule is its first and last edge, and then the other columns of its `Firings`."""
    count = 0
    for rule in rules:
        first = count
        for edge in range(rule[0], rule[1]):
            if tails[edge] != asking and count < out.shape[1]:
                out[0, count], count = tails[edge], count + 1
        for column in range(1, 5):
            for at in range(first, count):
                out[column, at] = rule[1 + column]
    return count


@kernel
def _vote(
    spans: Spans,
    words: Ints,
    query: tuple[int, int, int],
    features: Ints,
    limits: tuple[int, int, int, float, int],
    scratch: np.ndarray,
    out: np.ndarray,
) -> int:
    """For each of the query's features, let the other entities that have it vote with their answers."""
    max_peers, max_answers, min_correct, min_confidence, unseen = limits
    (origin, asked, edge_types), votes, voted, tails, count = query, scratch[0], scratch[1], spans.tail, 0
    for feature in features:
        anchor, backwards = feature // edge_types, feature % edge_types
        start, stop = edges_by_type(spans, words, anchor, backwards)
        voters, candidates = 0, 0
        for peer_edge in range(start, stop, (stop - start) // max_peers + 1):
            peer = tails[peer_edge]
            first, last = edges_by_type(spans, words, peer, asked)
            if peer == origin or first == last:
                continue
            voters += 1
            stride = 1 if last - first < max_answers else (last - first) // max_answers + 1
            while first < last:
                answer, first = tails[first], first + stride
                voted[candidates] = answer
                candidates += votes[answer] == 0
                votes[answer] += 1
        needed = max(min_correct, min_confidence * (voters + unseen))
        for i in range(candidates):
            answer = voted[i]
            if votes[answer] >= needed and answer != origin and count < out.shape[1]:
                out[0, count], out[1, count], out[2, count] = answer, backwards ^ 1, anchor
                out[3, count], out[4, count] = votes[answer], voters
                count += 1
            votes[answer] = 0
    return count
