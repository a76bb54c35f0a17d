"""One query's search, and the scores that follow from it."""

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Query
from kgpath.members.flow.alike import alike_entities
from kgpath.members.flow.computed import Computed, Lookup, begin_query, end_query
from kgpath.members.flow.hiding import hide
from kgpath.members.flow.network import Network, prior_of, signature_of_edges
from kgpath.members.flow.search import forget_arrivals, readout, search
from kgpath.members.flow.signatures import clue_vector
from kgpath.members.flow.trace import NOWHERE, START, Trace
from kgpath.numerics.arrays import Floats, Ints
from kgpath.numerics.kernels import kernel, reused
from kgpath.numerics.simd import dot

_MANY_ENTITIES = 2000
"""Fewer are scored one by one, even if many are alike. No score depends on it."""


class QuerySearch:
    """`computed` is of this query alone.

    Attributes:
        reached: The entities that the mass or a rule reaches, `[N]`.
        added: What that adds to each one's score, `[N]`.
        trace: It is valid until this thread's next search.
    """

    def __init__(self, graph: KnowledgeGraph, net: Network, query: Query, computed: Computed) -> None:
        self._graph = graph
        self._hides_a_fact = query.hidden != NOTHING
        self._sizes = graph.num_edge_types, graph.num_entities
        self._arguments = net, (int(query.entity), int(query.edge_type), int(query.hidden)), computed.for_kernels()
        self.trace = Trace.empty(net.spans, net.w, net.budget, reuse=True)
        reached = np.empty(len(self.trace.arrivals) + len(computed.clued), np.int64)
        added = np.empty(len(reached), np.float32)
        count = _score_reached(*self._arguments, reused(Lookup.empty, *self._sizes), self.trace, reached, added)
        if graph.steering.follow:  # the mass cannot be held to whole paths
            count = 0
        self.reached = reached[:count]
        self.added = added[:count]

    def signature_scores(self, entities: Ints) -> Floats:
        """The part of each entity's score that follows from its own edges, `[N]`."""
        if self._hides_a_fact or len(entities) < max(self._graph.num_entities // 2, _MANY_ENTITIES):
            return self._each_signature_score(entities)
        alike = alike_entities(self._graph)
        return self._each_signature_score(alike.examples)[alike.kind[entities]]

    def _each_signature_score(self, entities: Ints) -> Floats:
        scores = np.empty(len(entities), np.float32)
        lookup = reused(Lookup.empty, *self._sizes)
        _score_signatures(*self._arguments, lookup, np.ascontiguousarray(entities, np.int64), scores)
        return scores


@kernel
def _score_reached(
    net: Network,
    query: tuple[int, int, int],
    computed: Computed,
    lookup: Lookup,
    trace: Trace,
    reached: Ints,
    out: Floats,
) -> int:
    """Search, and list the entities that the mass or a rule reaches, with what that adds. Returns their number."""
    entity, edge_type, answer = query
    asked = begin_query(computed, np.int64(0), edge_type, lookup)
    hidden = hide(net.spans, entity, edge_type, answer)
    prior = prior_of(net, entity, asked, hidden)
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
def _score_signatures(
    net: Network, query: tuple[int, int, int], computed: Computed, lookup: Lookup, entities: Ints, out: Floats
) -> None:
    """Write the part of each entity's score that follows from its own edges."""
    entity, edge_type, answer = query
    asked = begin_query(computed, np.int64(0), edge_type, lookup)
    hidden = hide(net.spans, entity, edge_type, answer)
    prior = prior_of(net, entity, asked, hidden)
    for row in range(len(entities)):
        out[row] = dot(prior, signature_of_edges(net, asked, hidden, entities[row]))
    end_query(computed, np.int64(0), lookup)
