"""Running a few NumPy or Numba calls side by side, unless this process is one worker among many."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_threads = ContextVar("threads", default=2)


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Make `side_by_side` keep to the calling thread. Its results are the same."""
    token = _threads.set(1)
    try:
        yield
    finally:
        _threads.reset(token)


def side_by_side(*calls: Callable[[], Any]) -> list[Any]:
    """The results of `calls`, each of which gets one BLAS thread."""
    with _controller().limit(limits=1, user_api="blas"):
        if _threads.get() == 1:
            return [call() for call in calls]
        with ThreadPoolExecutor(_threads.get()) as pool:
            contexts = [copy_context() for _ in calls]  # so that their messages go where the caller's do
            return list(pool.map(lambda context, call: context.run(call), contexts, calls))


@cache
def _controller() -> ThreadpoolController:
    """Finding the loaded libraries takes milliseconds, which add up over hundreds of relations."""
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own)

    return ThreadpoolController()
