"""A whole training as a job: a seed of an experiment, or a trial of a search."""

from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from kgpath.api.run import stored_run
from kgpath.api.training import train_what_can_be
from kgpath.graph.dataset import Dataset
from kgpath.parallel import open_pool
from kgpath.parallel.pool import Pool, Unpack


class TrainingJob(NamedTuple):
    """Calls `train` with the `arguments`. It gives the run's metrics, or with `returns_files` its files by name."""

    arguments: dict[str, Any]
    returns_files: bool = False

    def __call__(self, data: Dataset) -> dict[str, Any]:
        run = train_what_can_be(data, **self.arguments)
        return stored_run(run).folder.read_whole() if self.returns_files else run.metrics


def training_cluster(address: str, data: Dataset) -> AbstractContextManager[Pool[Dataset]]:
    """A pool of a cluster's workers, whose jobs share the data."""
    return open_pool(data, _pack_data, cluster=address)


def _pack_data(data: Dataset) -> Unpack[Dataset]:
    return partial(_unpack_data, replace(data))  # the copy has none of the graphs that were built


def _unpack_data(data: Dataset, _: Path) -> Dataset:
    return data
