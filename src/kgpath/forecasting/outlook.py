"""What the counted rules expect of one period, before any query is searched."""

from functools import cached_property, lru_cache, partial

import numpy as np
import scipy

from kgpath.forecasting.volume import volume_signs
from kgpath.graph.decayed_counts import CHANNELS, EVER, LAST, summed
from kgpath.graph.past import PastGraph
from kgpath.members.history.rules import RuleCounts
from kgpath.numerics.arrays import Floats, Ints, Mask

FEATURES = 3 * CHANNELS + 7

LOG_ACTIVITY, LOG_SHARE = 1, 2 * CHANNELS + 4
"""Their columns among the features. The first is always 1."""

_LEAST_RATE = 1e-5
"""Added to a rate before its log is taken. A round number."""

_SHARE_OF_BEST = 0.1
"""About what a query's best answer gets of it. It decides only in which order queries are asked."""


class Outlook:
    """Says which queries are worth asking, and gives the numbers from which an answer gets its probability."""

    def __init__(self, graph: PastGraph, rules: RuleCounts) -> None:
        self.graph = graph
        self._past = graph.counts
        self._volume = volume_signs(graph.known, graph.tick)
        self._fact_rates = rules.fact_rates(self._past.num_edge_types)
        self._query_rates = rules.query_rates(self._past.num_edge_types)
        self._repeated_queries = np.array([rates.diagonal() for rates in self._query_rates])
        # A cache of a method would hold its object in a cycle, and with it every period's graph.
        self._rates_of = lru_cache(1)(partial(_dense_rates, scipy.sparse.vstack(self._fact_rates).T.tocsr()))

    @cached_property
    def promise(self) -> tuple[Ints, Floats]:
        """The (head, relation) queries that any rule bears on `[Q, 2]`, and a rough chance of their best answers."""
        past = self._past
        by_type = past.by_type
        keys = by_type.heads * past.num_edge_types + by_type.column
        group = keys.searchsorted(past.edges[:, 0] * past.num_edge_types + past.edges[:, 1])
        promise = _SHARE_OF_BEST * self._activity
        for weights, rates in zip(past.weights, self._fact_rates, strict=True):
            heaviest = np.zeros(len(keys))
            np.maximum.at(heaviest, group, weights)
            promise += by_type.matrix(heaviest, past.num_edge_types) @ rates[:, ::2] / CHANNELS
        promise.sort_indices()
        entries = promise.tocoo()
        return np.column_stack([entries.row, entries.col]).astype(np.int64), entries.data

    @cached_property
    def has_loops(self) -> Mask:
        """Which relations have joined an entity to itself, `[relations]`."""
        head, edge_type, tail = self._past.edges.T
        return np.bincount(edge_type[head == tail] >> 1, minlength=self._past.num_edge_types // 2) > 0

    def features(self, head: int, relation: int, tails: Ints, log_shares: Floats) -> Floats:
        """Of some answers, which have those `log_shares` of their query's, `[N, FEATURES]`."""
        past = self._past
        edge_type = 2 * relation
        rates = self._rates_of(edge_type)
        rows, tail = past.between(np.column_stack([np.full(len(tails), head), tails]))
        types = past.edges[rows, 1]
        weights = past.weights[:, rows]
        by_rules = np.bincount(tail, (weights * rates[:, types]).mean(0), len(tails))
        of_fact = summed(tail, weights * (types == edge_type), len(tails))
        repeats = scipy.special.logit(rates[LAST, edge_type].clip(_LEAST_RATE, 1 - _LEAST_RATE))

        of_head = past.of_head(head)
        of_query = past.weights[:, of_head][:, past.edges[of_head, 1] == edge_type].sum(1)
        entries = slice(*self._activity.indptr[head : head + 2])
        activity = self._activity.data[entries][self._activity.indices[entries] == relation].sum()
        activity = max(activity, (of_query * self._repeated_queries[:, edge_type]).mean())
        context = [1, np.log(_LEAST_RATE + activity), *self._volume]
        context += [*np.log1p(of_query), *np.log1p(past.activity[:, head])]
        columns = [log_shares, np.log1p(by_rules / _LEAST_RATE), repeats * of_fact[LAST], *np.log1p(of_fact)]
        return np.column_stack([np.tile(context, (len(tails), 1)), *columns])

    @cached_property
    def _activity(self) -> "scipy.sparse.csr_array":
        """About how likely each (head, relation) is to have any answer, `[entities, relations]`.

        Each of a head's edge types gives an estimate, so their sum is divided by how many have much of its weight.
        """
        past = self._past
        by_type = past.by_type
        heads = by_type.heads
        heaviest = np.zeros(past.num_entities)
        np.maximum.at(heaviest, heads, by_type.weights[EVER])
        share = heaviest[heads] / past.activity[EVER, heads] / CHANNELS
        by_channel = zip(by_type.weights, self._query_rates, strict=True)
        return sum(
            by_type.matrix(share * weights, past.num_edge_types) @ rates[:, ::2] for weights, rates in by_channel
        )


def _dense_rates(by_asked: "scipy.sparse.csr_array", edge_type: int) -> Floats:
    """The `fact_rates` of one asked type, `[CHANNELS, edge types]`."""
    return by_asked[[edge_type]].toarray().reshape(CHANNELS, -1)
