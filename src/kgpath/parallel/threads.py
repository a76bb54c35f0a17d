"""Running calls and jobs on threads, which gains where NumPy, Numba or Arrow lets go of Python's lock."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import Any

from threadpoolctl import ThreadpoolController

from kgpath.parallel.pool import Job, Pool, Result, Shared
from kgpath.support.context import holding
from kgpath.support.watching import current_watcher

_allowed_threads = ContextVar("allowed threads", default=0)
"""0 stands for all. It is no argument, since it would have to pass through every member and a user's classes too."""

_MOST_THREADS = 8
"""Unless `limited_to` allows more. A round number, not tuned."""


def limited_to(threads: int) -> AbstractContextManager[int]:
    """Let `side_by_side` use that many. Its results are the same."""
    return holding(_allowed_threads, threads)


def thread_count() -> int:
    """How many threads the caller may keep busy."""
    return _allowed_threads.get() or min(_cores(), _MOST_THREADS)


class _OneBlasThread:
    """BLAS has one setting for the whole process, so the first thread in lowers it and the last one out restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0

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
        with ThreadPoolExecutor(threads) as executor:
            return list(executor.map(lambda context, call: context.run(call), contexts, calls))


class ThreadPool(Pool[Shared]):
    """Its jobs share the object itself. Its size is the same on every machine, so that a caller's batches are too."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared

    @property
    def size(self) -> int:
        return _MOST_THREADS

    def as_completed(self, jobs: Sequence[Job[Shared, Result]]) -> Iterator[tuple[int, Result]]:
        at_once = thread_count() if current_watcher() else self.size  # a watcher has its turn between two batches
        for start in range(0, len(jobs), at_once):
            calls = [partial(job, self._shared) for job in jobs[start : start + at_once]]
            yield from enumerate(side_by_side(*calls), start)


@cache
def _cores() -> int:
    from loky import cpu_count

    return cpu_count()


@cache
def _controller() -> ThreadpoolController:
    """Finding the loaded libraries takes milliseconds, which add up over hundreds of relations."""
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own)

    return ThreadpoolController()
