"""Sharing out the work on a whole graph: among threads, or among the workers of a Dask cluster."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from kgpath.graph.dataset import Dataset
from kgpath.parallel.threads import side_by_side
from kgpath.storage.folder import RunFolder
from kgpath.storage.stored_run import StoredRun

_ROUND = 8

Job = Callable[[StoredRun], Any]
"""It must pickle, as a `partial` of a module's function does."""


class Pool(NamedTuple):
    """`results` come in the order of the jobs. `width` jobs keep all its workers busy."""

    results: Callable[[Sequence[Job]], Iterator[Any]]
    width: int = _ROUND


def on_threads(run: StoredRun) -> Pool:
    def results(jobs: Sequence[Job]) -> Iterator[Any]:
        for start in range(0, len(jobs), _ROUND):
            yield from side_by_side(*(partial(job, run) for job in jobs[start : start + _ROUND]))

    return Pool(results)


@contextmanager
def pool_for(run: StoredRun, address: str | None) -> Iterator[Pool]:
    """A cluster's workers are sent the run once, so they need no shared disk."""
    if address is None:
        yield on_threads(run)
        return
    from kgpath.parallel.cluster import connect, started

    with closing(connect(address)) as client:
        start = partial(_RemoteRun, run.folder.read_whole(), run.trusted, replace(run.data) if run.moved else None)
        with started(client, start) as cluster:
            yield Pool(cluster.in_order, max(cluster.size, _ROUND))


class _RemoteRun:
    def __init__(self, files: dict[str, bytes], trusted: bool, data: Dataset | None) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="kgpath-")
        RunFolder(path := Path(self._scratch.name), {}).write_files(files)
        run = StoredRun(path, trusted)
        self._run = run if data is None else run.working_on(data, is_encoded=True)

    def work(self, job: Job) -> Any:
        return job(self._run)

    def close(self) -> None:
        self._scratch.cleanup()
