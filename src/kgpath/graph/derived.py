"""Tables that are worked out from a graph once, and dropped with it."""

import threading
import weakref
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Concatenate, ParamSpec, TypeVar

from kgpath.graph.knowledge_graph import KnowledgeGraph

Arguments = ParamSpec("Arguments")
Table = TypeVar("Table")

_ROWS_KEPT = 8_000_000
"""A table has a row or so for each entity, so a small graph keeps one for every edge type."""

_FEWEST_KEPT = 8  # tables, however large the graph
_MOST_KEPT = 1000  # and however small


def per_graph(
    derive: Callable[Concatenate[KnowledgeGraph, Arguments], Table],
) -> Callable[Concatenate[KnowledgeGraph, Arguments], Table]:
    """Keep the latest results of `derive` for each living graph. They must not be written to, or hold the graph."""
    return _kept(derive, lambda entities: min(max(_FEWEST_KEPT, _ROWS_KEPT // entities), _MOST_KEPT))


def counted_once(
    derive: Callable[Concatenate[KnowledgeGraph, Arguments], Table],
) -> Callable[Concatenate[KnowledgeGraph, Arguments], Table]:
    """The same for results whose size does not grow with the graph. All are kept."""
    return _kept(derive, lambda _: None)


def _kept(
    derive: Callable[Concatenate[KnowledgeGraph, Arguments], Table], most: Callable[[int], int | None]
) -> Callable[Concatenate[KnowledgeGraph, Arguments], Table]:
    caches: weakref.WeakKeyDictionary[KnowledgeGraph, Callable[..., Table]] = weakref.WeakKeyDictionary()
    lock = threading.Lock()

    def cache_for(reference: weakref.ref, entities: int) -> Callable[..., Table]:
        @lru_cache(most(entities))
        def cached(*arguments: Hashable) -> Table:
            return derive(reference(), *arguments)  # type: ignore[arg-type, call-arg]

        return cached

    @wraps(derive)
    def lookup(graph: KnowledgeGraph, /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Table:
        with lock:
            if graph not in caches:
                caches[graph] = cache_for(weakref.ref(graph), graph.num_entities)
            cached = caches[graph]
        return cached(*arguments, **named)

    return lookup
