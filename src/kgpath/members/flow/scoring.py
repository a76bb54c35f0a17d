"""One query's search, and the scores that follow from it."""

from functools import partial

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Query
from kgpath.members.flow.alike import alike_entities
from kgpath.members.flow.computed import Computed, Lookup, begin_query, end_query
from kgpath.members.flow.hiding import hide
from kgpath.members.flow.model import FlowModel
from kgpath.members.flow.network import Network, prior_of, signature_of_edges
from kgpath.members.flow.search import forget_arrivals, readout, search
from kgpath.members.flow.signatures import clue_vector
from kgpath.members.flow.trace import NOWHERE, START, Trace
from kgpath.numerics.alignment import aligned_zeros
from kgpath.numerics.arrays import Floats, Ints
from kgpath.numerics.kernels import kernel, recalled, reused
from kgpath.numerics.simd import copy, dot

_MANY_ENTITIES = 2000
"""Fewer are scored one by one, even if many are alike. No score depends on it."""


class QuerySearch:
    """`net` is the `model` on the graph, and `computed` is of this query alone.

    Attributes:
        reached: The entities that the mass or a rule reaches, `[N]`.
        added: What that adds to each one's score, `[N]`.
        trace: It is valid until this thread's next search.
    """

    def __init__(self, graph: KnowledgeGraph, model: FlowModel, net: Network, query: Query, computed: Computed) -> None:
        self._graph = graph
        self._model = model
        self._query = query
        self._sizes = graph.num_edge_types, graph.num_entities
        self._arguments = net, (int(query.entity), int(query.edge_type), int(query.hidden)), computed.for_kernels()
        self._prior = np.empty(1, net.signatures.dtype)
        self.trace = Trace.empty(net.spans, net.w, net.budget, reuse=True)
        reached = np.empty(len(self.trace.arrivals) + len(computed.clued), np.int64)
        added = np.empty(len(reached), np.float32)
        lookup = reused(Lookup.empty, *self._sizes)
        count = _score_reached(*self._arguments, lookup, self.trace, self._prior, reached, added)
        if graph.steering.follow:  # the mass cannot be held to whole paths
            count = 0
        self.reached = reached[:count]
        self.added = added[:count]

    def signature_scores(self, entities: Ints) -> Floats:
        """The part of each entity's score that follows from its own edges, `[N]`."""
        graph = self._graph
        if self._query.hidden != NOTHING or len(entities) < max(graph.num_entities // 2, _MANY_ENTITIES):
            return self._scores(self._signatures(entities))
        # Queries mostly come relation by relation, and those of one edge type see the same signatures.
        alike = alike_entities(graph)
        edge_type = self._query.edge_type if self._model.encoder else None
        signatures = recalled("signatures", partial(self._signatures, alike.examples), self._model, graph, edge_type)
        return self._scores(signatures)[alike.kind[entities]]

    def _signatures(self, entities: Ints) -> np.ndarray:
        signatures = aligned_zeros((len(entities),), self._prior.dtype)
        lookup = reused(Lookup.empty, *self._sizes)
        _write_signatures(*self._arguments, lookup, np.ascontiguousarray(entities, np.int64), signatures)
        return signatures

    def _scores(self, signatures: np.ndarray) -> Floats:
        scores = np.empty(len(signatures), np.float32)
        _write_products(self._prior, signatures, scores)
        return scores


@kernel
def _score_reached(
    net: Network,
    query: tuple[int, int, int],
    computed: Computed,
    lookup: Lookup,
    trace: Trace,
    prior_out: np.ndarray,
    reached: Ints,
    out: Floats,
) -> int:
    """Search, and list the entities that the mass or a rule reaches, with what that adds. Returns their number."""
    entity, edge_type, answer = query
    asked = begin_query(computed, np.int64(0), edge_type, lookup)
    hidden = hide(net.spans, entity, edge_type, answer)
    prior = prior_of(net, entity, asked, hidden)
    prior_out[0] = prior
    search(net, trace, entity, asked, hidden, prior)
    count = 0
    for arrival in range(START, trace.arrivals_by_step[-1]):
        reached[count] = trace.arrivals[arrival].entity  # the next one overwrites it, unless this is its last arrival
        count += trace.latest[trace.arrivals[arrival].entity] == arrival
    for index in range(count):
        end = reached[index]
        out[index] = readout(net.w, trace, asked, trace.latest[end]) + dot(prior, clue_vector(asked, end))
    for end in computed.clued:
        if trace.latest[end] == NOWHERE:
            reached[count] = end
            out[count] = dot(prior, clue_vector(asked, end))
            count += 1
    forget_arrivals(trace)
    end_query(computed, np.int64(0), lookup)
    return count


@kernel
def _write_signatures(
    net: Network, query: tuple[int, int, int], computed: Computed, lookup: Lookup, entities: Ints, out: np.ndarray
) -> None:
    """Each entity's, as the query sees its edges."""
    entity, edge_type, answer = query
    asked = begin_query(computed, np.int64(0), edge_type, lookup)
    hidden = hide(net.spans, entity, edge_type, answer)
    for row in range(len(entities)):
        out[row] = signature_of_edges(net, asked, hidden, entities[row])
    end_query(computed, np.int64(0), lookup)


@kernel
def _write_products(prior: np.ndarray, signatures: np.ndarray, out: Floats) -> None:
    """Unlike a matrix product, this rounds equal signatures alike."""
    vector = copy(prior[0])
    for row in range(len(signatures)):
        out[row] = dot(vector, signatures[row])
