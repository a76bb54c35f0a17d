"""Running a few NumPy or Numba calls side by side, unless this process is one worker among many."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from kgpath.support.context import holding

_threads = ContextVar("threads", default=0)
"""0 stands for all."""

_MOST_THREADS = 8


def limited_to(threads: int) -> AbstractContextManager[int]:
    """Let `side_by_side` use that many. Its results are the same."""
    return holding(_threads, threads)


def thread_count() -> int:
    """How many threads the caller may keep busy."""
    return _threads.get() or min(_cores(), _MOST_THREADS)


class _OneBlasThread:
    """BLAS has one setting for the whole process, so the first thread in lowers it and the last one out restores it."""

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limits = _controller().limit(limits=1, user_api="blas")
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limits.restore_original_limits()


_ONE_BLAS_THREAD = _OneBlasThread()


def side_by_side(*calls: Callable[[], Any]) -> list[Any]:
    """The results of `calls`, which share the caller's threads. Each gets one BLAS thread."""
    threads = min(thread_count(), len(calls))
    with _ONE_BLAS_THREAD:
        if threads <= 1:
            return [call() for call in calls]
        with limited_to(thread_count() // threads):
            contexts = [copy_context() for _ in calls]  # so that their messages go where the caller's do
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(lambda context, call: context.run(call), contexts, calls))


@cache
def _cores() -> int:
    from loky import cpu_count

    return cpu_count()


@cache
def _controller() -> ThreadpoolController:
    """Finding the loaded libraries takes milliseconds, which add up over hundreds of relations."""
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own)

    return ThreadpoolController()
