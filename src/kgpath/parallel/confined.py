"""Work that a stranger has described, in a process that is ended if it takes too much.

No library can be trusted to stop itself: DuckDB, for one, neither counts nor interrupts the work inside a function.
"""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, wait
from contextlib import suppress

import psutil
from loky import ProcessPoolExecutor

from kgpath.parallel.pool import Result
from kgpath.support.errors import InputError

_ONE_AT_A_TIME = threading.Lock()
"""So that the limits hold for all requests together."""

_SECONDS_BETWEEN_LOOKS = 0.01
"""In that time a process fills some tens of megabytes."""


def confined(work: Callable[[], Result], what: str, seconds: float, most_bytes: int) -> Result:
    """What `work` returns or raises. Past either limit it is refused, and a message calls it `what`."""
    if not _ONE_AT_A_TIME.acquire(timeout=seconds):
        raise InputError(f"The server is busy with the {what} of other requests. Try again.")
    try:
        executor = ProcessPoolExecutor(1, initializer=_end_after, initargs=(2 * seconds,))
        try:
            return _watched(executor, work, what, seconds, most_bytes)
        finally:
            executor.shutdown(kill_workers=True)
    except BrokenExecutor:
        raise InputError(f"{what} could not be worked out. Make it simpler.") from None
    finally:
        _ONE_AT_A_TIME.release()


def _watched(
    executor: ProcessPoolExecutor, work: Callable[[], Result], what: str, seconds: float, most_bytes: int
) -> Result:
    process = psutil.Process(executor.submit(os.getpid).result())
    deadline = time.monotonic() + seconds
    future = executor.submit(work)
    while not wait([future], _SECONDS_BETWEEN_LOOKS).done:
        if time.monotonic() > deadline:
            raise InputError(f"{what} takes over {seconds:g} seconds, which a server does not allow. Make it simpler.")
        with suppress(psutil.NoSuchProcess):
            if process.memory_info().rss > most_bytes:
                raise InputError(f"{what} takes more memory than a server allows. Make it simpler.")
    return future.result()


def _end_after(seconds: float) -> None:
    """In case the server is killed, and so cannot end this process."""
    timer = threading.Timer(seconds, os._exit, [1])
    timer.daemon = True
    timer.start()
