"""How well the short paths that lead to an answer predict the relation's other facts. Nothing depends on a name.

A *rule* is a path of up to three steps that joins some of the relation's stored pairs. Of the pairs that it joins, the
stored ones are its *hits* and the others its *misses*. Both are counted in all, and apart for the pairs whose head, or
whose tail, has another answer: a rule that holds for whoever lacks an employer may never give a second one.

The fact that is judged is left out of the counts, whether it is stored or not. A stored one is hidden with its fold, as
the flow network hides it: no walk takes those facts, and they are neither hits nor misses.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kgpath.graph.companions import sampled_pairs
from kgpath.graph.derived import counted_once, per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.path_mining import mine_paths
from kgpath.graph.queries import Query
from kgpath.graph.spans import NOTHING
from kgpath.members.flow.counts.visible import facts_in_fold, fold_of
from kgpath.numerics.arrays import Floats, Ints, Mask, among, evenly, highest, no_rows
from kgpath.probability.rule_walks import follow_rules, tally_rules

# Budgets of work, in round numbers.
_RULES_UP_TO = {1: 6, 2: 16, 3: 16}  # the commonest that are kept, of those with up to so many steps
_MINED_PAIRS = 128
_MINING_BUDGET = 500  # walks on a level
_HEADS = 256  # from which a rule is counted at first
_OTHER_STARTS = 64  # likewise, of the entities that have no answer
_GROWTH = 4  # of either sample, each time that it is too small
_MOST_STARTS = 4096  # of either
_SUREST_FOLLOWED = 12  # from many heads at once
_STARTS_AT_ONCE = 4096  # which only bounds the memory
_LARGEST_RELATIONS = 12  # that stand for the graph's

_LONGEST = max(_RULES_UP_TO)

_ENOUGH_MISSED = 32
"""So many sampled starts with a miss give a rule's misses to within about a fifth."""

_SMOOTHING = 2
"""Misses that are added to a rule's own, so that a rule of two cases is not the surest. As in Laplace's rule."""

_STRONG = 0.6
"""The smoothed confidence of a rule that may always hold: three hits and no miss, or nine and four."""

_DEFINING = 0.8
"""A strong rule all but defines a relation if its hits are this share both of its pairs and of the facts."""

RULE_FEATURES = 22
"""The number of columns that `Predictions.features` gives."""


class _Rules(NamedTuple):
    """One edge type's R rules.

    Attributes:
        steps: Padded with `NOTHING`, `[R, LONGEST]`.
        counts: By whether the head has another answer, whether the tail has, and miss or hit, `[R, 2, 2, 2]`.
        heads_hit: The heads that have a hit, `[R]`.
        facts: The stored facts that could have been hits.
    """

    steps: Ints
    counts: np.ndarray
    heads_hit: np.ndarray
    facts: float


class _Sample(NamedTuple):
    """Some entities from which a rule is followed, and how many each stands for."""

    starts: Ints
    stands_for: float


_Sampler = Callable[[KnowledgeGraph, int, int, int], _Sample]


class Predictions(NamedTuple):
    """The P pairs that the rules predict for one query: each one's rule and end, and whether that is known, `[P]`."""

    graph: KnowledgeGraph
    query: Query
    rules: _Rules
    rule: Ints
    end: Ints
    is_known: Mask
    has_answer: bool

    @classmethod
    def of(cls, graph: KnowledgeGraph, query: Query, known: Ints) -> "Predictions":
        fold = fold_of(graph, query)
        rules = _rules(graph, query.edge_type, fold)
        hidden = no_rows(2) if fold == NOTHING else np.array([[query.entity, query.hidden]])
        starts = np.full(len(rules.steps), query.entity)
        rule, end = follow_rules(graph, rules.steps, starts, query.edge_type, hidden)
        is_known = np.append(known, NOTHING)[known.searchsorted(end)] == end
        return cls(graph, query, rules, rule, end, is_known, len(known) > 0)

    def surest(self, count: int) -> Ints:
        """Up to `count` new answers, which the surest rules predict."""
        misses, hits = self.rules.counts.sum((1, 2)).T
        confidence = _confidence(hits, misses)[self.rule[~self.is_known]]
        ends = self.end[~self.is_known][np.argsort(-confidence, kind="stable")]
        _, first = np.unique(ends, return_index=True)
        return ends[np.sort(first)[:count]]

    def features(self, answers: Ints) -> Floats:
        """What the rules say of any N new answers, `[N, RULE_FEATURES]`. Counts are given as the log of 1 plus them."""
        rules = self.rules
        count = len(rules.steps)
        features = np.zeros((len(answers), RULE_FEATURES))
        if not count:
            return features
        rows, predictions = (answers[:, None] == self.end).nonzero()
        fires = np.zeros((len(answers), count), bool)
        fires[rows, self.rule[predictions]] = True
        is_stored = answers == self.query.hidden
        head_state = int(self.has_answer)
        tail_states = (self.graph.times_an_answer(answers, self.query.edge_type) > is_stored).astype(np.int64)

        # Misses and hits of the other pairs: all, those with a like head, and those with a like tail, [N, 3, R, 2].
        counts = np.empty((len(answers), 3, count, 2))
        counts[:, 0] = rules.counts.sum((1, 2))
        counts[:, 1] = rules.counts[:, head_state].sum(1)
        counts[:, 2] = rules.counts.sum(1).swapaxes(0, 1)[tail_states]
        every = np.arange(len(answers))
        counts[..., 0] -= (fires & ~is_stored[:, None])[:, None]
        np.maximum(counts, 0, out=counts)
        hits = counts[:, 0, :, 1]
        fires &= hits > 0
        confidence = _confidence(counts[..., 1], counts[..., 0])
        coverage = hits / max(rules.facts, 1)

        fired_confidence = confidence * fires[:, None]
        surest = fired_confidence.argmax(2)
        best = surest[:, 0]
        own_hits = np.bincount(self.rule[self.is_known], minlength=count)[best]
        own_misses = np.bincount(self.rule, minlength=count)[best] - own_hits - 1
        features[:, :6] = counts[every[:, None], np.arange(3), surest].reshape(-1, 6)
        features[:, 6:10] = counts[every, 1:, best].reshape(-1, 4)
        features[:, 10] = own_hits
        features[:, 11] = own_misses
        features[:, 12] = rules.heads_hit[best] - (own_hits > 0)
        features[:, 13] = (rules.steps[best] != NOTHING).sum(1)
        features[:, 14] = coverage[every, best]
        features[:, 15] = fired_confidence[:, 0].sum(1)
        features[:, 16] = (fired_confidence[:, 0] >= _STRONG).sum(1)
        features[:, 17] = (coverage * fires).max(1)
        features[~fires.any(1)] = 0
        # A rule that covers most facts and does not lead here speaks against the answer.
        features[:, 18] = (coverage * ~fires).max(1)
        features[:, 19] = (coverage * confidence[:, 0] * ~fires).max(1)
        features[:, 20] = (coverage * confidence[:, 0]).max(1)
        features[:, 21] = (hits > 0).sum(1)
        return np.log1p(np.maximum(features, 0))


def best_confidences(graph: KnowledgeGraph, edge_type: int, heads: Ints, allowed: Mask | None = None) -> Floats:
    """For each of N heads, the confidence of the surest rule that gives it a new `allowed` answer, or else 0, `[N]`."""
    rules = _rules(graph, edge_type, NOTHING)
    misses, hits = rules.counts.sum((1, 2)).T
    confidences = _confidence(hits, misses)
    best = np.zeros(len(heads))
    for rule in highest(confidences, _SUREST_FOLLOWED).tolist():
        steps = rules.steps[rule]
        can_start = graph.spans.find(heads, steps[0]) != NOTHING
        open_rows = np.flatnonzero(can_start & (best == 0))
        for rows in np.split(open_rows, range(_STARTS_AT_ONCE, len(open_rows), _STARTS_AT_ONCE)):
            search, ends = follow_rules(graph, np.tile(steps, (len(rows), 1)), heads[rows], edge_type, no_rows(2))
            answers = graph.spans.find(heads[rows], edge_type)
            is_new = graph.spans.find_edges(answers[search], ends) == NOTHING
            if allowed is not None:
                is_new &= allowed[ends]
            best[rows[search[is_new]]] = confidences[rule]
    return best


@counted_once
def regularity(graph: KnowledgeGraph) -> Floats:
    """How regular the largest relations are, `[7]`. Few misses show that little is missing.

    First come the logs of the hits and of the miss rate: of each relation's surest rule if that is strong, and again
    of the rule that accounts for most of its facts if that all but defines it. Then come the shares of the facts
    whose relation has such a rule, for either, and the share that rules account for. In a random graph those are low.
    """
    sizes = graph.type_counts.edges[::2]
    largest = highest(sizes.astype(float), _LARGEST_RELATIONS)
    tallies = np.zeros((2, 2))
    facts = np.zeros(3)
    for relation in largest[sizes[largest] > 0].tolist():
        rules = _rules(graph, 2 * relation, NOTHING)
        if not len(rules.steps):
            continue
        counts = rules.counts.sum((1, 2))
        misses, hits = counts.T
        confidence = _confidence(hits, misses)
        accounted = confidence * hits / rules.facts
        best = accounted.argmax()
        is_strong = confidence.max() >= _STRONG
        is_defined = confidence[best] >= _STRONG and hits[best] >= _DEFINING * max(
            hits[best] + misses[best], rules.facts
        )
        tallies[0] += is_strong * counts[confidence.argmax()]
        tallies[1] += is_defined * counts[best]
        facts += sizes[relation] * np.array([is_strong, is_defined, accounted[best]])
    misses, hits = tallies.T
    # Without any hit, the miss rate is the tenth that is assumed.
    return np.concatenate([np.log1p(hits), np.log((misses + 0.5) / (hits + 5)), facts / max(sizes[largest].sum(), 1)])


def _confidence(hits: Floats, misses: Floats) -> Floats:
    return hits / (hits + misses + _SMOOTHING)


@per_graph
def _rules(graph: KnowledgeGraph, edge_type: int, fold: int) -> _Rules:
    """As counted without one `fold` of the relation's facts, or with `NOTHING` in the whole graph."""
    hidden = facts_in_fold(graph, edge_type >> 1, fold)[:, :: -2 if edge_type & 1 else 2]
    steps = _mined(graph, edge_type, hidden)
    # The shipped weights take counts as if the relation had no more than `_HEADS` heads.
    scale = _HEADS / max(len(graph.heads_of(edge_type)), _HEADS)
    facts = scale * (graph.type_counts.edges[edge_type] - len(hidden))
    from_heads, heads_hit = _counted(graph, edge_type, steps, hidden, _sampled_heads, _HEADS)
    from_others, _ = _counted(graph, edge_type, steps, hidden, _sampled_others, _OTHER_STARTS)
    return _Rules(steps, scale * (from_heads + from_others), scale * heads_hit, facts)


def _counted(
    graph: KnowledgeGraph, edge_type: int, steps: Ints, hidden: Ints, sampler: _Sampler, size: int
) -> tuple[Floats, Floats]:
    """The `counts` and `heads_hit` of `_Rules` from one group of starts, estimated from a sample of that `size`.

    A rule's sample grows until enough of its starts have a miss. Or chance would decide whether a rule seems exact.
    """
    counts = np.zeros((len(steps), 2, 2, 2))
    heads_hit = np.zeros(len(steps))
    unsure = np.arange(len(steps))
    while len(unsure):
        first_steps = steps[unsure, 0].tolist()
        by_step = {step: sampler(graph, edge_type, step, size) for step in set(first_steps)}
        samples = [by_step[step] for step in first_steps]
        stands_for = np.array([sample.stands_for for sample in samples])
        starts = np.concatenate([sample.starts for sample in samples])
        rule_of = np.arange(len(unsure)).repeat([len(sample.starts) for sample in samples])

        by_cell, starts_with = tally_rules(graph, steps[unsure], rule_of, starts, edge_type, hidden)
        starts_missed, starts_hit = starts_with.T
        counts[unsure] = stands_for[:, None, None, None] * by_cell
        heads_hit[unsure] = stands_for * starts_hit

        size *= _GROWTH
        unsure = unsure[(starts_missed < _ENOUGH_MISSED) & (stands_for > 1) & (size <= _MOST_STARTS)]
    return counts, heads_hit


def _sampled_heads(graph: KnowledgeGraph, edge_type: int, step: int, size: int) -> _Sample:
    """Of the entities that have an answer and can take a rule's first `step`."""
    heads = graph.heads_of(edge_type, size)
    stands_for = len(graph.heads_of(edge_type)) / len(heads)
    return _Sample(heads[graph.spans.find(heads, step) != NOTHING], stands_for)


def _sampled_others(graph: KnowledgeGraph, edge_type: int, step: int, size: int) -> _Sample:
    """Of those that have no answer and can take it."""
    holders = graph.type_counts.first[step + 1] - graph.type_counts.first[step]
    sample = graph.heads_of(step, _HEADS + size)
    others = sample[graph.times_an_answer(sample, edge_type ^ 1) == 0]
    kept = evenly(others, size)
    return _Sample(kept, holders / len(sample) * max(len(others), 1) / max(len(kept), 1))


def _mined(graph: KnowledgeGraph, edge_type: int, hidden: Ints) -> Ints:
    """The commonest paths that the steering allows, shortest first, `[R, LONGEST]`."""
    pairs = sampled_pairs(graph, edge_type, _MINED_PAIRS)
    if len(hidden):
        pairs = pairs[~among(pairs, hidden)]
    paths: dict[tuple[int, ...], int] = {}
    for length, limit in _RULES_UP_TO.items():
        paths |= mine_paths(graph, edge_type, pairs, max_length=length, budget=_MINING_BUDGET, limit=limit, seed=0)
    allowed = [path for path in paths if graph.steering.allows(path, edge_type)]
    padded = [path + (NOTHING,) * (_LONGEST - len(path)) for path in sorted(allowed, key=len)]
    return np.array(padded, np.int64).reshape(-1, _LONGEST)
