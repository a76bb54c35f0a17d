"""`--workers`: jobs on local processes."""

import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress

import psutil
from loky import ProcessPoolExecutor

from kgpath.support.arguments import argument
from kgpath.support.errors import WorkerError
from kgpath.training.jobs import JobResult, Worker, WorkerInputs

_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # or loky would take the unpacked graph for a leak, and restart the worker
}
_TRIES = 2

_worker: Worker


def on_processes(workers: int, inputs: WorkerInputs, relations: list[int]) -> Generator[JobResult]:
    """Each relation's result, as it comes.

    Every process is a pool of its own, since a pool that loses one process gives up on all.
    """
    home = tempfile.mkdtemp(prefix="kgpath-")  # ours to remove, since a killed worker cannot

    def start() -> ProcessPoolExecutor:
        pool = ProcessPoolExecutor(1, env=_ENVIRONMENT)
        pool.submit(_start_worker, inputs, home, os.getpid())
        return pool

    waiting, tries = list(relations), dict.fromkeys(relations, 0)
    idle: list[ProcessPoolExecutor] = []
    running: dict[Future, tuple[int, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                relation, pool = waiting.pop(0), idle.pop() if idle else start()
                running[_submit(pool, relation)] = relation, pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                relation, pool = running.pop(future)
                try:
                    result = future.result()
                except BrokenExecutor:
                    pool.shutdown(kill_workers=True)
                    tries[relation] += 1
                    if tries[relation] < _TRIES:
                        waiting.append(relation)
                    else:
                        error = WorkerError(
                            f"Its worker kept dying. If memory ran out, use fewer {argument('workers')}."
                        )
                        yield JobResult.failed(relation, error)
                else:
                    idle.append(pool)
                    yield result
    finally:
        for pool in idle:
            pool.shutdown()
        for _, pool in running.values():
            pool.shutdown(kill_workers=True)
        shutil.rmtree(home, ignore_errors=True)


def _submit(pool: ProcessPoolExecutor, relation: int) -> Future:
    """A pool that has already lost its process gives a failed future, like one that is about to."""
    try:
        return pool.submit(_work, relation)
    except BrokenExecutor as error:
        future: Future = Future()
        future.set_exception(error)
        return future


def _start_worker(inputs: WorkerInputs, home: str, parent: int) -> None:
    global _worker
    _worker = Worker(inputs, home)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle

    def leave_when_orphaned() -> None:
        # Not os.getppid, which on Windows goes on naming a parent that has died.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        shutil.rmtree(home, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=leave_when_orphaned, daemon=True).start()


def _work(relation: int) -> JobResult:
    return _worker.work(relation)
