"""Running jobs for another process. Local processes and Dask's workers both do it this way."""

import shutil
import tempfile
import threading
from importlib.metadata import version
from pathlib import Path
from typing import Generic

from kgpath.parallel.pool import Job, Result, Shared, Unpack
from kgpath.parallel.threads import limited_to
from kgpath.support.errors import InputError, WorkerError, machine_limits
from kgpath.support.messages import collected_notices

# A Dask worker may have several threads, and torch has one random state for all of them.
_ONE_JOB_AT_A_TIME = threading.RLock()


class Worker(Generic[Shared]):
    """The pool makes one, and sends each process a copy. That unpacks what jobs share when its first job comes.

    Args:
        home: Where it makes its folder. By default, among the temporary files of its machine.
    """

    def __init__(self, unpack: Unpack[Shared], home: str | None = None) -> None:
        self._unpack: Unpack[Shared] | None = unpack
        self._home = home
        self._senders_version = version("kgpath")
        self._folder: Path | None = None

    def run(self, job: Job[Shared, Result]) -> Result | WorkerError:
        """The job's result, or why this worker can do no job. It runs on one thread, and its notices go nowhere."""
        with _ONE_JOB_AT_A_TIME, limited_to(1), collected_notices():
            try:
                self._prepare()
            except InputError as error:
                return WorkerError(f"On a worker: {error}")
            return job(self._shared)

    def close(self) -> None:
        """Remove its folder."""
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _prepare(self) -> None:
        if self._unpack is None:
            return
        installed = version("kgpath")
        if installed != self._senders_version:
            raise InputError(f"kgpath {installed} is installed. Install {self._senders_version} on every machine.")
        self.close()  # an earlier attempt may have left files
        with machine_limits():
            self._folder = Path(tempfile.mkdtemp(prefix="kgpath-", dir=self._home))
            self._shared = self._unpack(self._folder)
        self._unpack = None  # it holds all the files that were sent
