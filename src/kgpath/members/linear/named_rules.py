"""Rules that name entities. They are counted in the graph when a query needs them, and never stored.

shared feature:  r(X, c) <= s(X, d)   the query's entity has (s, d), and others that have it answer c
shared answer:   r(e, Y) <= s(Y, d)   the known answers of e have (s, d), and so does the candidate
"""

from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Query
from kgpath.graph.span_index import edges_by_type
from kgpath.graph.spans import Spans, edges_of, find_edge, find_span, size_of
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
"""Of a kind of rule that is off, or has nothing to say."""


# The columns of a shared-answer rule: where the edges that it fires along start and stop, and then as in `Firings`.
_START, _STOP, _STEP, _ANCHOR, _CORRECT, _PREDICTED, _RULE_COLUMNS = range(7)


class _VoteLimits(NamedTuple):
    """The `LinearSettings` of those names, as a kernel takes them."""

    peers: int
    answers: int
    min_correct: int
    min_confidence: float
    unseen: int


class _FiringMemory:
    """What a thread's rules write to."""

    def __init__(self, entities: int, firings: int) -> None:
        self.votes = np.zeros((2, entities + 1), np.int32)
        self.by_feature, self.by_answer = np.empty((2, len(Firings._fields), firings), np.int32)


class NamedRules:
    """Fires both kinds of rule for queries of one edge type. Firings are valid until this thread's next of the kind."""

    def __init__(self, graph: KnowledgeGraph, edge_type: int, settings: LinearSettings) -> None:
        self.graph = graph
        self.edge_type = edge_type
        self.settings = settings
        self._limits = _VoteLimits._make(getattr(settings, name) for name in _VoteLimits._fields)

    def by_feature(self, query: Query) -> Firings:
        """`r(X, c) <= s(X, d)`. The query's entity is left out of the counts."""
        graph = self.graph
        entity = int(query.entity)
        hidden = (int(query.hidden), int(query.edge_type), int(query.companion))
        features = self._features(np.array([entity]), entity, hidden, self.settings.edges)
        asked = (entity, int(self.edge_type), graph.num_edge_types)
        memory = self._memory
        count = _vote(graph.spans, graph.span_index, asked, features, self._limits, memory.votes, memory.by_feature)
        return Firings(*memory.by_feature[:, :count])

    def by_answer(self, query: Query) -> Firings:
        """`r(e, Y) <= s(Y, d)`, for the most confident (s, d)."""
        graph = self.graph
        settings = self.settings
        answers = query.known_answers(graph)
        if len(answers) < settings.min_correct:
            return NO_FIRINGS
        sample = evenly(answers, settings.answers)
        features = self._features(sample, int(query.entity), (NOTHING,) * 3, settings.answers * settings.edges)
        features.sort()
        rules = np.empty((len(features), _RULE_COLUMNS), np.int64)
        asked = (int(query.hidden), int(query.edge_type), graph.num_edge_types)
        rules = rules[: _count_shared(graph.spans, features, asked, len(answers), len(sample), self._limits, rules)]
        confidences = confidence(rules[:, _CORRECT], rules[:, _PREDICTED], settings.unseen)
        best = np.argsort(-confidences, kind="stable")[: settings.rules]
        rules = rules[best[confidences[best] >= settings.min_confidence]]
        most = min(settings.firings, settings.rules * graph.num_entities)
        out = self._memory.by_answer
        count = _fire(graph.spans.tail, rules, int(query.entity), settings.widest(graph), most, out)
        return Firings(*out[:, :count])

    @property
    def _memory(self) -> _FiringMemory:
        return reused(_FiringMemory, self.graph.num_entities, self.settings.firings)

    def _features(self, entities: Ints, asking: int, hidden: tuple[int, int, int], limit: int) -> Ints:
        """An even sample of the entities' edges (s, d), each as the number `d * edge types + (s ^ 1)`.

        It has no edge to `asking`, nor the `hidden` (answer, edge type, companion).
        """
        features = np.empty(limit, np.int64)
        count = _sample(self.graph.spans, entities, asking, hidden, self.graph.num_edge_types, features)
        return features[:count]


@inlined
def _passed_over(spans: Spans, span: int, asking: int, hidden: tuple[int, int, int]) -> tuple[int, int]:
    """A span's edge to the query's entity and its hidden one, the earlier first. `NOTHING` comes before both."""
    answer, asked, companion = hidden
    may_hide = answer != asking and (spans.edge_type[span] == asked or spans.edge_type[span] == companion)
    to_asking = find_edge(spans, span, asking)
    to_answer = find_edge(spans, span, answer) if may_hide else NOTHING
    return min(to_asking, to_answer), max(to_asking, to_answer)


@kernel
def _sample(spans: Spans, entities: Ints, asking: int, hidden: tuple[int, int, int], edge_types: int, out: Ints) -> int:
    """Fill `out`, and return how many it has. It goes span by span, so that a hub costs its types, not its degree."""
    total = 0
    for entity in entities:
        start, stop = edges_of(spans, entity)
        total += stop - start
        for span in range(np.int64(spans.first[entity]), np.int64(spans.first[entity + 1])):
            for edge in _passed_over(spans, span, asking, hidden):
                total -= edge != NOTHING
    limit = min(len(out), total)
    count = passed = 0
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
def _count_shared(
    spans: Spans,
    features: Ints,
    query: tuple[int, int, int],
    answers: int,
    sampled: int,
    limits: _VoteLimits,
    out: Ints,
) -> int:
    """Write a rule for each of the ascending `features` that occurs often enough, and return their number."""
    hidden, asked, edge_types = query
    count = first = 0
    for last in range(len(features)):
        if last + 1 < len(features) and features[last + 1] == features[last]:
            continue
        shared_by = last + 1 - first
        first = last + 1
        if shared_by >= limits.min_correct:
            anchor = features[last] // edge_types
            backwards = features[last] % edge_types
            span = find_span(spans, anchor, backwards)
            predicted = size_of(spans, span) - (anchor == hidden and backwards == asked ^ 1)
            out[count, _START] = spans.start[span]
            out[count, _STOP] = spans.start[span + 1]
            out[count, _STEP] = backwards ^ 1
            out[count, _ANCHOR] = anchor
            out[count, _CORRECT] = min(shared_by * answers // sampled, predicted)  # scaled up to all the answers
            out[count, _PREDICTED] = predicted
            count += 1
    return count


@kernel
def _fire(tails: np.ndarray, rules: Ints, asking: int, widest: int, most: int, out: np.ndarray) -> int:
    """Fill `out` from the first rules that make at `most` so many predictions, and return how many firings it has."""
    count = predicted = 0
    for rule in rules:
        if rule[_PREDICTED] > widest:
            continue
        predicted += rule[_PREDICTED]
        if predicted > most:
            break
        first = count
        for edge in range(rule[_START], rule[_STOP]):
            if tails[edge] != asking and count < out.shape[1]:
                out[0, count] = tails[edge]
                count += 1
        for column in range(1, 5):
            for firing in range(first, count):
                out[column, firing] = rule[1 + column]
    return count


@kernel
def _vote(
    spans: Spans,
    span_index: Ints,
    query: tuple[int, int, int],
    features: Ints,
    limits: _VoteLimits,
    scratch: np.ndarray,
    out: np.ndarray,
) -> int:
    """For each of the query's features, the other entities that have it vote with their answers.

    Fills `out` with the columns of `Firings`, and returns how many there are.
    """
    asking, asked, edge_types = query
    votes = scratch[0]
    voted = scratch[1]
    tails = spans.tail
    count = 0
    for feature in features:
        anchor = feature // edge_types
        backwards = feature % edge_types
        start, stop = edges_by_type(spans, span_index, anchor, backwards)
        voters = candidates = 0
        for peer_edge in range(start, stop, (stop - start) // limits.peers + 1):
            peer = tails[peer_edge]
            edge, last = edges_by_type(spans, span_index, peer, asked)
            if peer == asking or edge == last:
                continue
            voters += 1
            stride = 1 if last - edge < limits.answers else (last - edge) // limits.answers + 1
            while edge < last:
                answer = tails[edge]
                edge += stride
                voted[candidates] = answer
                candidates += votes[answer] == 0  # without a branch, which would be hard to predict
                votes[answer] += 1
        needed = max(limits.min_correct, limits.min_confidence * (voters + limits.unseen))
        for i in range(candidates):
            answer = voted[i]
            if votes[answer] >= needed and answer != asking and count < out.shape[1]:
                out[0, count] = answer
                out[1, count] = backwards ^ 1
                out[2, count] = anchor
                out[3, count] = votes[answer]
                out[4, count] = voters
                count += 1
            votes[answer] = 0
    return count
