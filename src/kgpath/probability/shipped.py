"""The probabilities of a relation that has too few validation facts for a `Formula` of its own.

They come from weights that ship with kgpath, which `pretraining.calibration` fitted across many graphs whose missing
facts were known. Their inputs are counts that depend on no name, so they apply to any graph:

    log ratio   = perceptrons(the entity's `peers`, the relation's sizes)
    probability = weight * sigmoid(perceptrons(the answer's share s, its `rules`, the `peers` of both ends,
                                               the relation's sizes, the graph's regularity, the missing share))

The ratio is that of `cardinality`, and the weight is from `constraints`. Nothing is counted until it is asked for.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING
from kgpath.numerics.arrays import Floats, Ints
from kgpath.probability.cardinality import Cardinality
from kgpath.probability.constraints import log_weight_of_sharing
from kgpath.probability.distribution import LEAST_REMAINDER, AnswerDistribution
from kgpath.probability.formula import Features, raised_to_patterns, weighted_log_odds
from kgpath.probability.logistic import expit
from kgpath.probability.peers import likely_heads, peer_features
from kgpath.probability.perceptron import Perceptrons
from kgpath.probability.rules import Predictions, regularity
from kgpath.support.errors import InputError
from kgpath.support.stored import Arrays, nest_all, read_arrays, unnest

SHIPPED_FILE = Path(__file__).with_name("shipped.safetensors")

FEATURES_VERSION = 2
"""Raise it when an input changes, so that weights that were fitted to the former inputs are refused."""

FITTED_SHARES = 0.01, 0.45
"""The missing shares of the graphs that the weights were fitted on. Beyond them, odds are in proportion."""

_SUREST = np.log(999)
"""The highest log-odds. The graphs that the weights were fitted on have too few missing facts to warrant more."""

_PREDICTED_ANSWERS = 16
"""The answers of the surest rules that are judged, beside those with the highest scores. A round number."""

_LOG_MOST_DISPLACING = np.log(0.5)
"""The mirror of a stored fact is judged as if no other answer had more of the softmax than this: a simple majority.
A second missing fact of its head takes nearly all of it, and makes the mirror no less likely. Other companions are
less sure, and a strong rival does speak against them."""

ROWS_AT_ONCE = 4096
"""Bounds the memory of a hidden layer, and of the rules' counts."""


class ShippedWeights(NamedTuple):
    """The perceptrons for `cardinality_features`, and those for `fact_features` with `share_features`."""

    cardinality: Perceptrons
    facts: Perceptrons

    def to_arrays(self) -> Arrays:
        groups = {name: perceptrons._asdict() for name, perceptrons in self._asdict().items()}
        arrays = {name: array.astype(np.float32) for name, array in nest_all(groups).items()}
        return arrays | {"version": np.array(FEATURES_VERSION)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "ShippedWeights":
        if arrays["version"] != FEATURES_VERSION:
            raise InputError("These probabilities were fitted for another version of kgpath. Train again.")
        doubles = {name: array.astype(np.float64) for name, array in arrays.items()}
        return cls(*(Perceptrons(**unnest(name, doubles)) for name in cls._fields))


@cache
def shipped_weights() -> ShippedWeights:
    """Those in the package."""
    return ShippedWeights.from_arrays(read_arrays(SHIPPED_FILE)[0])


@dataclass(frozen=True, eq=False)
class ShippedCardinality(Cardinality):
    """The cardinality model of any edge type."""

    perceptrons: Perceptrons

    def likely_heads(self, graph: KnowledgeGraph) -> tuple[Ints, Floats]:
        heads = likely_heads(graph, self.edge_type)
        return heads, self._regressed(graph, heads, np.full(len(heads), NOTHING))

    def _regressed(self, graph: KnowledgeGraph, entities: Ints, hidden: Ints) -> Floats:
        log_ratios = np.empty(len(entities))
        for start in range(0, len(entities), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            features = cardinality_features(graph, self.edge_type, entities[rows], hidden[rows])
            log_ratios[rows] = self.perceptrons(features)
        return log_ratios


@dataclass(frozen=True, eq=False)
class ShippedFormula:
    """What stands in for the `Formula` of any relation.

    Attributes:
        regularity: That of the graph that is asked, if it is known. It spares each of its folds the counting.
        held_out: The share of the relation's stored facts that this graph lacks, which are not missing.
    """

    weights: ShippedWeights
    regularity: Floats | None = None
    held_out: float = 0.0

    @property
    def ceiling(self) -> float:
        """The highest log-odds that it gives."""
        return _SUREST

    def features(self, distribution: AnswerDistribution, answers: Ints) -> Features:
        """The inputs for any N answers, as the `rate` of `Features` that have no exclusion."""
        of_graph = regularity(distribution.graph) if self.regularity is None else self.regularity
        return fact_features(distribution, answers, of_graph)

    def log_odds(
        self, features: Features, missing_share: float, by_patterns: Floats | None = None, *, is_assumed: bool = False
    ) -> Floats:
        """See `Formula.log_odds`. If the share `is_assumed`, the graph's regularity is trusted instead."""
        absent_share = 1 - (1 - missing_share) * (1 - self.held_out)
        fitted_share = min(max(absent_share, FITTED_SHARES[0]), FITTED_SHARES[1])
        of_share = share_features(np.array([fitted_share]), np.array([is_assumed and not self.held_out]))
        as_fitted = self.weights.facts(_columns(features.rate, of_share[0]))
        shift = np.log(missing_share / (1 - absent_share) * (1 - fitted_share) / fitted_share)
        log_odds = as_fitted + shift
        if by_patterns is not None and not is_assumed:
            log_odds = np.maximum(log_odds, raised_to_patterns(expit(as_fitted), by_patterns, shift))
        return weighted_log_odds(np.minimum(log_odds, _SUREST), features.log_weight)


def judged_answers(distribution: AnswerDistribution) -> Ints:
    """The new answers that may be the likeliest: those with the highest scores, the surest rules, or a companion."""
    scored = distribution.scored
    predicted = Predictions.of(distribution.graph, scored.query, scored.known).surest(_PREDICTED_ANSWERS)
    return np.unique(np.concatenate([distribution.top_answers, distribution.implied, predicted]))


def cardinality_features(graph: KnowledgeGraph, edge_type: int, entities: Ints, hidden: Ints) -> Floats:
    """The inputs for N queries, `[N, K]`."""
    peers = peer_features(graph, edge_type, entities, hidden)
    return _columns(peers, _sizes(graph, edge_type, entities, hidden))


def fact_features(distribution: AnswerDistribution, answers: Ints, of_graph: Floats) -> Features:
    """See `ShippedFormula.features`. `of_graph` is the graph's `regularity`."""
    graph = distribution.graph
    scored = distribution.scored
    head, edge_type, hidden, _ = scored.query
    log_weight = distribution.log_weight(answers)
    softmax_log_odds = distribution.softmax_log_odds(answers, log_weight)
    log_weight = np.minimum(log_weight, log_weight_of_sharing(graph, scored.query, answers))
    best_log_share = min(scored.mixed_of(distribution.top_answers[:1]).sum() - distribution.log_normalizer, 0)
    is_implied = _occurrences(answers, distribution.implied) > 0
    is_mirrored = _occurrences(answers, graph.answers_of(head, edge_type ^ 1)) > 0
    best_log_shares = np.full(len(answers), best_log_share)
    is_sure = is_implied & is_mirrored
    if best_log_share > _LOG_MOST_DISPLACING and is_sure.any():
        softmax_log_odds[is_sure] = _beside_capped_rival(distribution, answers[is_sure], best_log_share)
        best_log_shares[is_sure] = _LOG_MOST_DISPLACING
    log_shares = -np.logaddexp(0, -softmax_log_odds)

    start, stop = graph.spans.start[graph.spans.first[head : head + 2]]
    edges_between = _occurrences(answers, np.sort(graph.spans.tail[start:stop])) - (answers == hidden)
    of_pair = [
        log_shares,
        np.exp(log_shares),
        softmax_log_odds - log_shares,
        np.minimum(log_shares - best_log_shares, 0),
        log_weight,
        answers == head,
        edges_between > 0,
        is_mirrored,
        is_implied,
    ]
    inputs = _columns(
        np.array(of_pair).T,
        Predictions.of(graph, scored.query, scored.known).features(answers),
        peer_features(graph, edge_type ^ 1, answers, np.where(answers == hidden, head, NOTHING)),
        peer_features(graph, edge_type, np.array([head]), hidden)[0],
        np.array([best_log_share, distribution.log_ratio, len(distribution.implied) > 0]),
        _sizes(graph, edge_type, np.array([head]), np.array([hidden]))[0],
        of_graph,
    )
    return Features(inputs, inputs[:, :0], softmax_log_odds, log_weight)


def _beside_capped_rival(distribution: AnswerDistribution, implied: Ints, best_log_share: float) -> Floats:
    """The softmax log-odds of N implied answers, if the best other answer counted only as much as all the rest."""
    rest = max(-np.expm1(best_log_share), LEAST_REMAINDER)
    log_normalizer = distribution.log_normalizer + np.log(rest / -np.expm1(_LOG_MOST_DISPLACING))
    return distribution._replace(log_normalizer=log_normalizer).softmax_log_odds(implied, np.zeros(len(implied)))


def share_features(shares: Floats, is_assumed: np.ndarray) -> Floats:
    """The last two inputs for N facts, `[N, 2]`: whether the share is assumed, and else its log beside a tenth's."""
    return np.column_stack([is_assumed, np.where(is_assumed, 0, np.log(10 * shares))])


def _sizes(graph: KnowledgeGraph, edge_type: int, entities: Ints, hidden: Ints) -> Floats:
    """For N queries, the logs of the type's facts, heads and tails, of all entities and their mean degree, `[N, 5]`."""
    first = graph.type_counts.first
    heads = first[edge_type + 1] - first[edge_type]
    tails = first[(edge_type ^ 1) + 1] - first[edge_type ^ 1]
    connected = len(graph.connected)
    sizes = np.empty((len(entities), 5))
    sizes[:] = graph.type_counts.edges[edge_type], heads, tails, connected, graph.num_edges / connected
    rows = np.flatnonzero(hidden != NOTHING)
    if len(rows):
        sizes[rows, 0] -= 1
        sizes[rows, 1] -= graph.times_an_answer(entities[rows], edge_type ^ 1) == 1
        sizes[rows, 2] -= graph.times_an_answer(hidden[rows], edge_type) == 1
    return np.log1p(np.maximum(sizes, 0))


def _occurrences(values: Ints, ascending: Ints) -> Ints:
    """How often `ascending` has each of N `values`, `[N]`."""
    return ascending.searchsorted(values, "right") - ascending.searchsorted(values)


def _columns(*blocks: Floats) -> Floats:
    """The blocks' columns as one table. The first is `[N, K]`, and a later one may be a single row for all."""
    table = np.empty((len(blocks[0]), sum(block.shape[-1] for block in blocks)))
    column = 0
    for block in blocks:
        table[:, column : column + block.shape[-1]] = block
        column += block.shape[-1]
    return table
