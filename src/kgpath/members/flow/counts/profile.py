"""Every edge type that meets the query's type q, described by numbers. The shipped network reads them in this order."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.members.flow.counts.overlaps import DIRECT, INDIRECT, count_overlaps
from kgpath.members.flow.counts.rules import ANALOGY, HITS, OWN_ROW, TWO_STEPS, RuleCounts, confidence, count_rules
from kgpath.members.flow.counts.visible import hiding
from kgpath.numerics.arrays import Floats, Ints

FEATURES = 43
SUMMARY = FEATURES + 2


class Rules(NamedTuple):
    """The confidences of q's rules, by the rows of their steps.

    Attributes:
        edge_types: Those of the rows from `OWN_ROW` on, `[P - OWN_ROW]`.
        one_step: `[P]`.
        two_steps: `[2, P, P]`, for `TWO_STEPS` and `ANALOGY`.
    """

    edge_types: Ints
    one_step: Floats
    two_steps: Floats


class Profile(NamedTuple):
    """An edge type q in one graph. It has P rows, and `row ^ 1` is that of a row's inverse.

    Attributes:
        features: Each row as seen from q, `[P, FEATURES]`.
        summary: Each feature's highest value for another relation, and the graph's size and density, `[SUMMARY]`.
    """

    features: Floats
    summary: Floats
    rules: Rules


def profile_of(graph: KnowledgeGraph, asked: int, hidden_facts: Ints) -> Profile:
    """As if the graph lacked `hidden_facts` `[N, 3]`, which are of the relation asked for."""
    with hiding(graph, hidden_facts) as visible:
        edge_types, overlaps = count_overlaps(visible, asked)
        counts = count_rules(visible, edge_types)
        heads = visible.head_counts(edge_types)
    edges = graph.type_counts.edges[edge_types]
    edges[:2] -= len(hidden_facts)
    ends, lost = np.unique(hidden_facts[:, ::2], return_counts=True)
    entities = max(1, len(graph.connected) - int((graph.degree[ends] == lost).sum()))

    rules = Rules(edge_types, confidence(counts.one_step), confidence(counts.two_steps))
    rows = np.arange(len(rules.one_step))
    identity = [rows == OWN_ROW, rows == OWN_ROW + 1, rows < OWN_ROW]
    by_rules = [*identity, *_one_step_features(counts, rules), *_two_step_features(counts, rules)]
    by_entities = [*_size_features(heads, edges, entities), *_overlap_features(overlaps, heads, entities)]
    features = np.zeros((FEATURES, len(rows)), np.float32)
    features[: len(by_rules)] = by_rules
    features[len(by_rules) :, OWN_ROW:] = by_entities

    highest = features[:, OWN_ROW + 2 :].max(1, initial=0)
    degree = (graph.num_edges - 2 * len(hidden_facts)) / entities
    summary = np.append(highest, [_log_count(entities), np.log1p(degree) / 2]).astype(np.float32)
    return Profile(features.T, summary, rules)


# The factors below bring each feature's range near 0 to 2. They are round numbers.
def _log_count(counts: Floats | Ints | int) -> Floats:
    return np.log1p(counts) / 4


def _root(shares: Floats) -> Floats:
    """Spreads out the small shares, which most are."""
    return 2 * np.sqrt(shares)


def _one_step_features(counts: RuleCounts, rules: Rules) -> list[Floats]:
    """Of the rule r => q: its confidence, the share of q's facts that it explains, its trials and its hits."""
    coverage = counts.one_step[HITS] / (counts.facts + 1)
    return [_root(rules.one_step), _root(coverage), *_log_count(counts.one_step)]


def _two_step_features(counts: RuleCounts, rules: Rules) -> list[Floats]:
    """Of the rules and the analogies that begin with r, of those that end with it, and of some single ones."""
    features = []
    explained = counts.two_steps[HITS] * rules.two_steps
    for other_step in (2, 1):
        totals = counts.two_steps.sum(other_step + 1)
        features += [
            *_root(rules.two_steps.max(other_step)),
            *_root(confidence(totals)),
            *_log_count(totals[HITS]),
            *np.log1p(4 * explained.sum(other_step) / (counts.facts + 1)),
        ]
    rows = np.arange(len(rules.one_step))
    paths = rules.two_steps[TWO_STEPS]
    there_and_back = rules.two_steps[ANALOGY, rows, rows ^ 1]
    single = [paths[rows, OWN_ROW], paths[OWN_ROW], paths[rows, rows], paths[rows, rows ^ 1], there_and_back]
    return [*features, *map(_root, single)]


def _size_features(heads: Ints, edges: Ints, entities: int) -> list[Floats]:
    """Of r alone: its number of edges, its fan-out and fan-in, and the shares of all entities at its two ends."""
    inverse = np.arange(len(heads)) ^ 1
    fan_out = np.log((edges + 1) / (heads + 1)) / 2
    share = np.log((heads + 1) / entities) / 4
    return [_log_count(edges), fan_out, fan_out[inverse], share, share[inverse]]


def _overlap_features(overlaps: Floats, heads: Ints, entities: int) -> list[Floats]:
    """Of r's heads with q's heads, and then its tails: the count, as a share of either, as lift, and indirectly."""
    features = []
    for side in (0, 1):
        shared = overlaps[:, side, DIRECT]
        expected = heads[side] * heads / entities
        features += [
            _log_count(shared),
            _root(shared / (heads[side] + 1)),
            _root(np.minimum(shared / (heads + 1), 1)),
            np.log((shared + 0.5) / (expected + 0.5)) / 2,
            _root(np.minimum(overlaps[:, side, INDIRECT] / (heads + 1), 1)),
        ]
    return features
