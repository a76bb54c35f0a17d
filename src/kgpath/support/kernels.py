"""How kgpath's Numba kernels are compiled: once for a machine, and to run without Python's lock."""

import threading
import weakref
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar

from numba import njit
from numba.core import event

from kgpath.support.messages import notice

Scratch = TypeVar("Scratch")

_compiled = partial(njit, nogil=True, error_model="numpy", _nrt=False)

kernel: Callable[..., Any] = _compiled(cache=True)
"""Compiles a function that allocates nothing. Counting references to its arrays would cost more than its sums."""

inner: Callable[..., Any] = _compiled(no_cpython_wrapper=True)
"""The same for a function that only kernels call."""

inlined: Callable[..., Any] = _compiled(no_cpython_wrapper=True, forceinline=True)
"""And for a small one."""

_kept = threading.local()


def reused(make: Callable[..., Scratch], *sizes: Hashable) -> Scratch:
    """This thread's scratch memory from `make(*sizes)`, as the last call left it.

    Memory with a row for each entity would otherwise cost a query more, the larger its graph.
    """
    kept = vars(_kept).setdefault("by_maker", {})
    if make not in kept or kept[make][0] != sizes:
        kept[make] = sizes, make(*sizes)
    return kept[make][1]


def recalled(kind: str, search: Callable[[], Scratch], model: object, graph: object, query: Hashable) -> Scratch:
    """The result of `search`, which is not repeated if it was this thread's last of that kind.

    So answers are explained from the search that scored them, which is still in the scratch memory.
    """
    last, key = vars(_kept).setdefault("by_kind", {}), (weakref.ref(model), weakref.ref(graph), query)
    known, result = last.pop(kind, (None, None))
    last[kind] = key, (result := result if known == key else search())
    return result


class _Announcer(event.Listener):
    """Numba reports a compilation only where its cache has failed it."""

    has_spoken = False

    def on_start(self, started: event.Event) -> None:
        if not self.has_spoken and started.data["dispatcher"].py_func.__module__.startswith("kgpath."):
            self.has_spoken = True
            notice("Compiling kgpath's kernels for this machine. Each is compiled once, in about a minute for all.")

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
