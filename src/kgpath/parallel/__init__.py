"""Sharing work among threads, local processes and a Dask cluster.

A *job* is a function of one object that all jobs share, such as a run. `open_pool` gives a `Pool` that runs jobs, and
the caller need not know where. Within a job, `threads.side_by_side` spreads single calls over the job's threads.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from kgpath.parallel.pool import Pool, Shared, Unpack
from kgpath.parallel.threads import ThreadPool
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError


def check_pool(workers: int, cluster: str | None) -> None:
    """Refuse what `open_pool` would. Call it before long work, so that a wrong address costs none."""
    check_workers(workers, cluster)
    if cluster is not None:
        from kgpath.parallel.cluster import connect

        connect(cluster).close()


@contextmanager
def open_pool(
    shared: Shared, pack: Callable[[Shared], Unpack[Shared]], *, workers: int = 1, cluster: str | None = None
) -> Iterator[Pool[Shared]]:
    """A pool of a `cluster`'s workers, or of several local `workers`, or else of this process's threads.

    Args:
        shared: What every job is called with. Threads use the object itself.
        pack: Gives the function with which another process makes its own copy of `shared`. That is sent to each
            worker once, with all that it needs, so no disk is shared.
        cluster: The address of a Dask scheduler.
    """
    check_workers(workers, cluster)
    if cluster is not None:
        from kgpath.parallel.cluster import cluster_pool, connect

        with closing(connect(cluster)) as client, cluster_pool(client, pack(shared)) as pool:
            yield pool
    elif workers > 1:
        from kgpath.parallel.processes import ProcessPool

        with closing(ProcessPool(workers, pack(shared))) as processes:
            yield processes
    else:
        yield ThreadPool(shared)


def check_workers(workers: int, cluster: str | None) -> None:
    """The part of `check_pool` that calls no scheduler."""
    if workers < 1:
        raise InputError(f"Cannot use {workers} workers. Ask for 1 or more.")
    if cluster is not None and workers > 1:
        raise InputError(
            f"{argument('workers')} runs jobs here and {argument('cluster')} runs them elsewhere. Choose one."
        )
