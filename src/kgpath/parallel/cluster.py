"""`--cluster`: jobs on Dask distributed."""

import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any, Protocol

from kgpath.parallel.jobs import one_job
from kgpath.support.arguments import argument, as_flags
from kgpath.support.errors import InputError, WorkerError
from kgpath.support.messages import notice

try:
    from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker
except ImportError as error:
    raise InputError(f"{argument('cluster')} needs Dask. Install kgpath with its `cluster` extra.") from error

CONNECT_SECONDS = 10


class Worker(Protocol):
    """What each of Dask's workers keeps for one command."""

    def work(self, job: Any) -> Any: ...

    def close(self) -> None: ...


def connect(address: str) -> Client:
    """A client of the scheduler at `address`."""
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. Start one with `dask scheduler`, "
            "and give the address that it prints, such as tcp://127.0.0.1:8786."
        ) from error


class Cluster:
    """Workers that have been sent what their jobs share. Dask gives a lost worker's job to another."""

    def __init__(self, client: Client, name: str) -> None:
        self._client, self._name = client, name

    @property
    def size(self) -> int:
        return max(len(self._client.nthreads()), 1)

    def results(self, jobs: Sequence[Any]) -> Generator[tuple[int, Any]]:
        """Each job's position and result, as it comes. That of a job that keeps killing workers is a `WorkerError`."""
        suspects: list[int] = []
        yield from self._finished(jobs, range(len(jobs)), suspects)
        # Dask blames every job that waited on a dying worker. Only one that kills them when it is alone is at fault.
        for position in suspects:
            lost: list[int] = []
            yield from self._finished(jobs, [position], lost)
            if lost:
                yield position, WorkerError("The cluster's workers kept dying. Give them more memory.")

    def in_order(self, jobs: Sequence[Any]) -> Iterator[Any]:
        """The results of jobs that must all succeed."""
        early, coming = dict[int, Any](), self.results(jobs)
        for position in range(len(jobs)):
            while position not in early:
                early.update([next(coming)])
            if isinstance(result := early.pop(position), WorkerError):
                raise result
            yield result

    def _finished(self, jobs: Sequence[Any], some: Sequence[int], lost: list[int]) -> Generator[tuple[int, Any]]:
        futures = {self._client.submit(_work, self._name, jobs[position], pure=False): position for position in some}
        for future in as_completed(futures, loop=self._client.loop):
            position = futures.pop(future)
            try:
                yield position, future.result()
            except KilledWorker:
                lost.append(position)
            future.release()


@contextmanager
def started(client: Client, start: Callable[[], Worker]) -> Iterator[Cluster]:
    """Each worker calls `start` before its first job, and so does any that joins later."""
    name = f"kgpath-{uuid.uuid4().hex}"
    try:
        threads = client.nthreads()
        if not threads:
            notice("The cluster has no workers yet. Waiting for one.")
        elif max(threads.values()) > 1:
            notice("A worker does one job at a time, whatever its threads. Start them with --nworkers N --nthreads 1.")
        try:
            client.register_plugin(_Plugin(start), name=name)
        except ImportError as error:
            raise InputError(f"The cluster cannot load kgpath: {error}. Install it on every machine.") from error
        yield Cluster(client, name)
    except InputError:
        raise
    except (OSError, CancelledError) as error:
        raise InputError("The scheduler was lost. Repeat the command: training resumes where it was.") from error
    finally:
        if client.status == "running":
            with suppress(Exception):
                client.unregister_worker_plugin(name)


class _Plugin(WorkerPlugin):
    """The scheduler hands a plugin to each worker once."""

    def __init__(self, start: Callable[[], Worker]) -> None:
        self.start, self.version, self.as_flags = start, version("kgpath"), as_flags.get()
        self.own: Worker | None = None

    def teardown(self, worker: Any) -> None:
        if self.own:
            self.own.close()


def _work(name: str, job: Any) -> Any:
    plugin = get_worker().plugins[name]
    assert isinstance(plugin, _Plugin)
    with one_job(plugin.version, plugin.as_flags):
        plugin.own = plugin.own or plugin.start()
        return plugin.own.work(job)
