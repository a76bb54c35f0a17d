"""`--cluster`: jobs on Dask distributed."""

import uuid
from collections.abc import Generator
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, WorkerError
from kgpath.support.messages import notice
from kgpath.training.jobs import JobResult, Worker, WorkerInputs

try:
    from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker
except ImportError as error:
    raise InputError(f"{argument('cluster')} needs Dask. Install kgpath with its `cluster` extra.") from error

CONNECT_SECONDS = 10


def connect(address: str) -> Client:
    """A client of the scheduler at `address`."""
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. Start one with `dask scheduler`, "
            "and give the address that it prints, such as tcp://127.0.0.1:8786."
        ) from error


def on_cluster(client: Client, inputs: WorkerInputs, relations: list[int]) -> Generator[JobResult]:
    """Each relation's result, as it comes. Dask gives a lost worker's job to another."""
    name = f"kgpath-{uuid.uuid4().hex}"
    try:
        threads = client.nthreads()
        if not threads:
            notice("The cluster has no workers yet. Waiting for one.")
        elif max(threads.values()) > 1:
            notice("A worker does one job at a time, whatever its threads. Start them with --nworkers N --nthreads 1.")
        client.register_plugin(_Plugin(inputs), name=name)
        suspects: list[int] = []
        yield from _results(client, name, relations, suspects)
        # Dask blames every job that waited on a dying worker. Only one that kills them when it is alone is at fault.
        for relation in suspects:
            lost: list[int] = []
            yield from _results(client, name, [relation], lost)
            if lost:
                yield JobResult.failed(relation, WorkerError("Its workers kept dying. Give them more memory."))
    except ImportError as error:
        raise InputError(f"The cluster cannot load kgpath: {error}. Install it on every machine.") from error
    except (OSError, CancelledError) as error:
        raise InputError("The scheduler was lost. What is finished is kept: repeat the command to resume.") from error
    finally:
        if client.status == "running":
            with suppress(Exception):
                client.unregister_worker_plugin(name)


def _results(client: Client, name: str, relations: list[int], lost: list[int]) -> Generator[JobResult]:
    """The relations that Dask gives up on, after their workers died, join `lost`."""
    jobs = {client.submit(_work, name, relation, pure=False): relation for relation in relations}
    for future in as_completed(jobs, loop=client.loop):
        relation = jobs.pop(future)
        try:
            yield future.result()
        except KilledWorker:
            lost.append(relation)
        future.release()


class _Plugin(WorkerPlugin):
    """The scheduler hands a plugin to each worker once, and to any that joins later."""

    def __init__(self, inputs: WorkerInputs) -> None:
        self.inputs = inputs

    def setup(self, worker: Any) -> None:
        self.worker = Worker(self.inputs)

    def teardown(self, worker: Any) -> None:
        self.worker.close()


def _work(name: str, relation: int) -> JobResult:
    plugin = get_worker().plugins[name]
    assert isinstance(plugin, _Plugin)
    return plugin.worker.work(relation)
