"""What threads, local processes and a cluster have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from kgpath.support.errors import WorkerError

Shared = TypeVar("Shared")
Result = TypeVar("Result")

Job = Callable[[Shared], Result]
"""It must pickle, as a `partial` of a module's function does. It may be run again if its worker is killed."""

Unpack = Callable[[Path], Shared]
"""Makes a worker's copy of what jobs share, given an empty folder that lasts as long as the worker. It must pickle."""


class Pool(ABC, Generic[Shared]):
    """Runs jobs. Their results are the same in every kind of pool."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many jobs keep it busy."""

    @abstractmethod
    def as_completed(self, jobs: Sequence[Job[Shared, Result]]) -> Iterator[tuple[int, Result | WorkerError]]:
        """Each job's position and result, as it comes. What a job raises is raised here.

        A killed worker's job is run again. If it keeps killing workers, or its worker cannot work at all, its result
        is a `WorkerError`, and the other jobs go on.
        """

    def in_order(self, jobs: Sequence[Job[Shared, Result]]) -> Iterator[Result]:
        """The results of jobs that must all succeed, in the order of the jobs."""
        completed = self.as_completed(jobs)
        arrived: dict[int, Result | WorkerError] = {}
        for position in range(len(jobs)):
            while position not in arrived:
                finished, result = next(completed)
                arrived[finished] = result
            result = arrived.pop(position)
            if isinstance(result, WorkerError):
                raise result
            yield result
