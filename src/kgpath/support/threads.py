"""Running a few NumPy or Numba calls side by side, unless this process is one worker among many."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_threads = ContextVar("threads", default=0)
"""0 stands for all."""

_MOST_THREADS = 8


@contextmanager
def limited_to(threads: int) -> Iterator[None]:
    """Let `side_by_side` use that many. Its results are the same."""
    token = _threads.set(threads)
    try:
        yield
    finally:
        _threads.reset(token)


def thread_count() -> int:
    """How many threads the caller may keep busy."""
    return _threads.get() or min(_cores(), _MOST_THREADS)


def side_by_side(*calls: Callable[[], Any]) -> list[Any]:
    """The results of `calls`, which share the caller's threads. Each gets one BLAS thread."""
    threads = min(thread_count(), len(calls))
    with _controller().limit(limits=1, user_api="blas"):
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
