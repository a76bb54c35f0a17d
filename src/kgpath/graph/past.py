"""A history as it looks from one period: a graph whose edges have ages.

Each relation becomes one relation for each band of age. So whatever tells edge types apart, as the flow network's
attention does, tells ages apart too. Band 0 has the facts that are known to hold in the period, and is the one that a
query asks for. A fact that only happened earlier is thus no known answer, and may be forecast again.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from kgpath.graph.calendar import NO_START
from kgpath.graph.decayed_counts import DecayedCounts
from kgpath.graph.history import History
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.names import Names
from kgpath.graph.spans import Spans
from kgpath.numerics.arrays import Ints, Mask

_OLDEST = (1, 3, 10, 40)
"""In periods, for each band from 1 on. The last band has all that is older. Round numbers, about a factor 3 apart."""

BANDS = len(_OLDEST) + 2


def asked_type(edge_type: Any) -> Any:
    """The type in a `PastGraph` that asks for one of the history's edge types, or for an array of them."""
    return (edge_type >> 1) * 2 * BANDS + (edge_type & 1)


def plain_type(aged_type: Any) -> Any:
    """The history's edge type of a type in a `PastGraph`, whatever its band."""
    return aged_type // (2 * BANDS) * 2 + (aged_type & 1)


@dataclass(frozen=True, eq=False, repr=False)
class PastGraph(KnowledgeGraph):
    """What was known when the period `tick` began. Relation `r` of the history is `r * BANDS + band` here.

    Attributes:
        known: The occurrences. Its names stop at those that had occurred, and the graph's need not.
    """

    known: History = field(kw_only=True)
    tick: int = field(kw_only=True)

    @classmethod
    def of(cls, history: History, tick: int) -> "PastGraph":
        known = history.before(tick)
        age, holds = _ages(known, tick)
        aged = known.triples * np.array([1, BANDS, 1])
        held = aged[holds]
        aged[:, 1] += 1 + np.searchsorted(_OLDEST, age)
        relations = Names("relation", [name for name in history.relations.keys for _ in range(BANDS)])
        spans = Spans.of([held, aged], len(history.entities), 2 * len(relations))
        return cls(history.entities, relations, spans, known=known, tick=tick)

    @cached_property
    def counts(self) -> DecayedCounts:
        """How recently and how often each fact occurred, by the history's edge types."""
        return decayed_counts(self.known, self.tick, self.num_entities, self.num_edge_types // BANDS)


def decayed_counts(known: History, tick: int, entities: int, edge_types: int) -> DecayedCounts:
    """The `counts` of a `PastGraph`, without its edges."""
    return DecayedCounts.of(known.triples, *_ages(known, tick), entities, edge_types)


def _ages(known: History, tick: int) -> tuple[Ints, Mask]:
    """The periods since each occurrence ended, or else began, and whether it still holds, `[N]` each."""
    holds = known.end >= tick
    latest = np.where(holds, known.start, known.end)
    return np.where(latest == NO_START, -NO_START, tick - latest), holds
