"""A pool of local processes."""

import os
import shutil
import signal
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress

import psutil
from loky import ProcessPoolExecutor

from kgpath.parallel.pool import Job, Pool, Result, Shared, Unpack
from kgpath.parallel.worker import Worker
from kgpath.support.arguments import argument
from kgpath.support.errors import WorkerError

_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # or loky would take the unpacked graph for a leak, and restart the worker
}

_MOST_DEATHS = 2
"""A job's first dead worker may be an accident. After the second it is not tried again."""

_worker: Worker
"""Set in each of the pool's processes."""


class ProcessPool(Pool[Shared]):
    """Every process has an executor to itself, since an executor that loses one process gives up on all."""

    def __init__(self, size: int, unpack: Unpack[Shared]) -> None:
        self._size = size
        self._home = tempfile.mkdtemp(prefix="kgpath-")  # ours to remove, since a killed worker cannot
        self._worker = Worker(unpack, self._home)
        self._idle: list[ProcessPoolExecutor] = []
        self._busy: dict[Future, ProcessPoolExecutor] = {}

    @property
    def size(self) -> int:
        return self._size

    def as_completed(self, jobs: Sequence[Job[Shared, Result]]) -> Iterator[tuple[int, Result | WorkerError]]:
        waiting = list(range(len(jobs)))
        running: dict[Future, int] = {}
        deaths: Counter[int] = Counter()
        while waiting or running:
            while waiting and len(running) < self.size:
                position = waiting.pop(0)
                running[self._submit(jobs[position])] = position
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                position = running.pop(future)
                process = self._busy.pop(future)
                if not isinstance(future.exception(), BrokenExecutor):
                    self._idle.append(process)
                    yield position, future.result()
                    continue
                process.shutdown(kill_workers=True)
                deaths[position] += 1
                if deaths[position] < _MOST_DEATHS:
                    waiting.append(position)
                else:
                    remedy = f"If memory ran out, use fewer {argument('workers')}."
                    yield position, WorkerError(f"Its worker kept dying. {remedy}")

    def close(self) -> None:
        """End its processes, even in the middle of a job, and remove their files."""
        for process in self._idle:
            process.shutdown()
        for process in self._busy.values():
            process.shutdown(kill_workers=True)
        shutil.rmtree(self._home, ignore_errors=True)

    def _submit(self, job: Job) -> Future:
        """A process that has died already gives a failed future, like one that is about to."""
        process = self._idle.pop() if self._idle else self._new_process()
        try:
            future = process.submit(_run, job)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        self._busy[future] = process
        return future

    def _new_process(self) -> ProcessPoolExecutor:
        process = ProcessPoolExecutor(1, env=_ENVIRONMENT)
        process.submit(_start, self._worker, self._home, os.getpid())
        return process


def _start(worker: Worker, home: str, parent_id: int) -> None:
    global _worker
    _worker = worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_leave_when_orphaned, args=(home, parent_id), daemon=True).start()


def _leave_when_orphaned(home: str, parent_id: int) -> None:
    # Not os.getppid, which on Windows goes on naming a parent that has died.
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    shutil.rmtree(home, ignore_errors=True)
    os._exit(1)


def _run(job: Job[Shared, Result]) -> Result | WorkerError:
    return _worker.run(job)
