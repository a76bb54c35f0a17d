"""How kgpath's Numba kernels are compiled: once for a machine, and to run without Python's lock."""

import hashlib
import re
import threading
import weakref
from collections.abc import Callable, Hashable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from numba import njit, version_info
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

from kgpath.numerics.linking import NEWEST_CHECKED, linked
from kgpath.support.messages import are_collected, notice

Scratch = TypeVar("Scratch")

# Numba would also wrap each function for callers in C, of which there are none.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

inner: Callable[..., Any] = partial(linked, **_OPTIONS, forceinline=False)
"""Compiles a function that only kernels call."""

inlined: Callable[..., Any] = partial(linked, **_OPTIONS, forceinline=True)
"""And for a small one."""

_kept = threading.local()

_SOURCE_ROOT = Path(__file__).parents[2]  # the folder that holds the package
_IMPORT = re.compile(r"^import (kgpath[\w.]*)", re.MULTILINE)
_IMPORT_FROM = re.compile(r"^from (kgpath[\w.]*) import (\([^)]*|.*)", re.MULTILINE)

_KEPT = "Compiling kgpath's kernels for this machine. That takes some seconds, and is done once."
_NOT_KEPT = "Compiling kgpath's kernels, as every command must until NUMBA_CACHE_DIR names a writable folder."


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that allocates nothing. Counting references to its arrays would cost more than its sums.

    Numba renews its cache only when the function's own file changes, though a kernel holds the code and the
    constants of other files too. It names a cache file after the function, so the name gets a hash of them all.
    """
    function.__qualname__ += f"_{_source_hash(function.__module__)}"
    compiled = njit(**_OPTIONS)(function)
    if is_jitted(compiled):  # not under NUMBA_DISABLE_JIT
        try:
            _enable_caching(compiled)
        except RuntimeError:  # Numba can write neither to the package nor to the user's cache folder
            _CompilationNotice.text = _NOT_KEPT
    return compiled


def _enable_caching(compiled: Any) -> None:
    if version_info.short > NEWEST_CHECKED:
        compiled.enable_caching()
    else:
        compiled._cache = _KernelCache(compiled.py_func)


class _KernelCache(FunctionCache):
    """Loads machine code without first setting up Numba's compiler, which takes an eighth of a short command.

    A kernel needs none of that, since it does without Numba's runtime. Compiling one still sets it up.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def _source_hash(module: str) -> str:
    """A hash of the module, and of every module of kgpath that it imports, however indirectly."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name] = _source(name)
            waiting += _imports(name)
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:12]


@cache
def _imports(module: str) -> list[str]:
    """The modules of kgpath that this one imports at its top level."""
    source = _source(module)
    imported = _IMPORT.findall(source)
    for origin, names in _IMPORT_FROM.findall(source):
        imported.append(origin)
        if _path(origin).is_dir():
            members = [f"{origin}.{name}" for name in re.findall(r"\w+", names)]
            imported += [member for member in members if _file(member).is_file()]
    return imported


@cache
def _source(module: str) -> str:
    return _file(module).read_text(encoding="utf-8")


def _file(module: str) -> Path:
    path = _path(module)
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def _path(module: str) -> Path:
    return _SOURCE_ROOT.joinpath(*module.split("."))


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
    last = vars(_kept).setdefault("by_kind", {})
    key = weakref.ref(model), weakref.ref(graph), query
    # Removed first, since a search that fails has still overwritten the scratch memory.
    last_key, result = last.pop(kind, (None, None))
    if last_key != key:
        result = search()
    last[kind] = key, result
    return result


class _CompilationNotice(event.Listener):
    """Numba reports a compilation only where its cache has failed it."""

    text = _KEPT
    has_spoken = False

    def on_start(self, started: event.Event) -> None:
        if are_collected():  # they are read afterwards, when this is no longer so
            return
        if not self.has_spoken and started.data["dispatcher"].py_func.__module__.startswith("kgpath."):
            self.has_spoken = True
            notice(self.text)

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
