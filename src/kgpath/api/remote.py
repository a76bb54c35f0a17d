"""Whole trainings as the jobs of a Dask cluster: the seeds of an experiment, and the trials of a search."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from kgpath.api.run import stored_run
from kgpath.api.training import train_what_can_be
from kgpath.graph.dataset import Dataset

if TYPE_CHECKING:
    from kgpath.parallel.cluster import Cluster


class _Trainings:
    """A job is the arguments of `train`, and whether the run's files are wanted or only its metrics."""

    def __init__(self, data: Dataset) -> None:
        self._data = data

    def work(self, job: tuple[dict[str, Any], bool]) -> Any:
        run = train_what_can_be(self._data, **job[0])
        return stored_run(run).folder.read_whole() if job[1] else run.metrics

    def close(self) -> None:
        pass


@contextmanager
def training_cluster(address: str, data: Dataset) -> Iterator["Cluster"]:
    """Its workers are sent the data once."""
    from kgpath.parallel.cluster import connect, started

    with closing(connect(address)) as client, started(client, partial(_Trainings, replace(data))) as cluster:
        yield cluster
