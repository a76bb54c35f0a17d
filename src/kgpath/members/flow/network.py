"""The network on one graph, and its vectors for one query: each is a learned row plus a computed one."""

from typing import Any, NamedTuple

import numpy as np

from kgpath.graph.spans import Spans
from kgpath.members.flow.computed import (
    ENTRY,
    FILM,
    FOCUS,
    HIDDEN_SHIFT,
    KEY,
    ORIGIN,
    PER_LAYER,
    PRIOR,
    PRIOR_BY_ENTITY,
    RELATION,
    Asked,
    seen_from,
)
from kgpath.members.flow.hiding import Hidden
from kgpath.members.flow.signatures import clue_vector, computed_signature, fill_signatures, signature_of
from kgpath.members.flow.trace import Budget
from kgpath.members.flow.weights import INVERSE, Weights, for_kernels
from kgpath.numerics.alignment import aligned, aligned_zeros
from kgpath.numerics.kernels import inlined

_TABLE_ROWS = 200_000
"""Of more entities, a batch of queries reaches too few for a table of all signatures to pay. No score depends on it."""


class Network(NamedTuple):
    """Weights `for_kernels` on one graph.

    Attributes:
        passable: Whether mass that arrives at each entity may go on.
        w: The weights.
        signatures: Every entity's, or none.
    """

    spans: Spans
    passable: np.ndarray
    w: Weights
    signatures: np.ndarray
    budget: Budget

    @classmethod
    def of(cls, spans: Spans, passable: np.ndarray, weights: Weights[np.ndarray], budget: Budget) -> "Network":
        w = for_kernels(Weights(*map(aligned, weights)))
        entities = len(passable)
        signatures = aligned_zeros((entities if entities <= _TABLE_ROWS else 0,), w.degree.dtype)
        fill_signatures(spans, w, signatures)
        return cls(spans, passable, w, signatures, budget)


@inlined
def signature_of_edges(net: Network, asked: Asked, hidden: Hidden, entity: int) -> Any:
    learned = signature_of(net.spans, hidden, net.w, net.signatures, entity)
    if len(asked.by_row) == 1:  # nothing is computed
        return learned
    return learned + computed_signature(net.spans, hidden, asked, np.int64(entity))


@inlined
def signature(net: Network, asked: Asked, hidden: Hidden, entity: int) -> Any:
    return signature_of_edges(net, asked, hidden, entity) + clue_vector(asked, entity)


@inlined
def entry_of(w: Weights, asked: Asked) -> Any:
    return w.entry[asked.edge_type] + asked.own[ENTRY]


@inlined
def film_of(w: Weights, layer: int, asked: Asked) -> Any:
    return w.film[layer, asked.edge_type] + asked.own[FILM + PER_LAYER * layer]


@inlined
def focus_of(w: Weights, layer: int, asked: Asked) -> Any:
    return w.focus[layer, asked.edge_type] + asked.own[FOCUS + PER_LAYER * layer]


@inlined
def hidden_shift_of(w: Weights, asked: Asked) -> Any:
    return w.hidden_shift[asked.edge_type] + asked.own[HIDDEN_SHIFT]


@inlined
def prior_by_entity_of(w: Weights, asked: Asked) -> Any:
    return w.prior_by_entity[asked.edge_type] + asked.own[PRIOR_BY_ENTITY]


@inlined
def start_of(w: Weights, asked: Asked) -> Any:
    return w.start[asked.edge_type] + asked.own[ORIGIN]


@inlined
def key_of(w: Weights, layer: int, asked: Asked, edge_type: int) -> Any:
    key = w.key[layer, edge_type] + seen_from(asked, edge_type, KEY + PER_LAYER * layer)
    kinship = edge_type ^ asked.edge_type
    return key + w.kin_key[layer, kinship] if kinship <= INVERSE else key


@inlined
def relation_of(w: Weights, layer: int, asked: Asked, edge_type: int) -> Any:
    relation = w.relation[layer, edge_type] + seen_from(asked, edge_type, RELATION + PER_LAYER * layer)
    kinship = edge_type ^ asked.edge_type
    return relation + w.kin_relation[layer, kinship] if kinship <= INVERSE else relation


@inlined
def prior_of(net: Network, entity: int, asked: Asked, hidden: Hidden) -> Any:
    """The vector that scores every entity's signature."""
    by_entity = signature(net, asked, hidden, entity) * prior_by_entity_of(net.w, asked)
    return net.w.prior[asked.edge_type] + asked.own[PRIOR] + by_entity
