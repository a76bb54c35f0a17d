"""A pool of the workers of a Dask cluster."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from kgpath.parallel.pool import Job, Pool, Result, Shared, Unpack
from kgpath.parallel.worker import Worker
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, WorkerError
from kgpath.support.messages import notice

try:
    from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker
except ImportError as error:
    raise InputError(f"{argument('cluster')} needs Dask. Install kgpath with its `cluster` extra.") from error

CONNECT_SECONDS = 10
"""How long a scheduler may take to answer."""


def connect(address: str) -> Client:
    """A client of the scheduler at `address`."""
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. Start one with `dask scheduler`, "
            "and give the address that it prints, such as tcp://127.0.0.1:8786."
        ) from error


class ClusterPool(Pool[Shared]):
    """Dask itself gives a lost worker's job to another."""

    def __init__(self, client: Client, plugin_name: str) -> None:
        self._client = client
        self._plugin_name = plugin_name

    @property
    def size(self) -> int:
        return max(len(self._client.nthreads()), 1)

    def as_completed(self, jobs: Sequence[Job[Shared, Result]]) -> Iterator[tuple[int, Result | WorkerError]]:
        suspects = []
        for position, result in self._attempt(jobs, range(len(jobs))):
            if isinstance(result, KilledWorker):
                suspects.append(position)
            else:
                yield position, result
        # Dask blames every job that waited on a dying worker. Only one that kills them when it is alone is at fault.
        for position in suspects:
            ((_, result),) = self._attempt(jobs, [position])
            if isinstance(result, KilledWorker):
                result = WorkerError("The cluster's workers kept dying. Give them more memory.")
            yield position, result

    def _attempt(self, jobs: Sequence[Job], positions: Iterable[int]) -> Iterator[tuple[int, Any]]:
        """The position and the result of some jobs, as they come. A job that Dask gives up on has a `KilledWorker`."""
        futures = {self._client.submit(_run, self._plugin_name, jobs[at], pure=False): at for at in positions}
        for future in as_completed(futures, loop=self._client.loop):
            try:
                result = future.result()
            except KilledWorker as error:
                result = error
            future.release()
            yield futures.pop(future), result


@contextmanager
def cluster_pool(client: Client, unpack: Unpack[Shared]) -> Iterator[ClusterPool[Shared]]:
    """The scheduler sends `unpack` to each of its workers, and to any that joins later."""
    plugin_name = f"kgpath-{uuid.uuid4().hex}"
    try:
        threads = client.nthreads()
        if not threads:
            notice("The cluster has no workers yet. Waiting for one.")
        elif max(threads.values()) > 1:
            notice("A worker does one job at a time, whatever its threads. Start them with --nworkers N --nthreads 1.")
        try:
            client.register_plugin(_WorkerCarrier(Worker(unpack)), name=plugin_name)
        except ImportError as error:
            raise InputError(f"The cluster cannot load kgpath: {error}. Install it on every machine.") from error
        yield ClusterPool(client, plugin_name)
    except InputError:
        raise
    except (OSError, CancelledError) as error:
        raise InputError("The scheduler was lost. Repeat the command: training resumes where it was.") from error
    finally:
        if client.status == "running":
            with suppress(Exception):
                client.unregister_worker_plugin(plugin_name)


class _WorkerCarrier(WorkerPlugin):
    """A plugin is Dask's way to send something to each worker once."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker

    def teardown(self, worker: Any) -> None:
        self.worker.close()


def _run(plugin_name: str, job: Job[Shared, Result]) -> Result | WorkerError:
    carrier = get_worker().plugins[plugin_name]
    assert isinstance(carrier, _WorkerCarrier)
    return carrier.worker.run(job)
