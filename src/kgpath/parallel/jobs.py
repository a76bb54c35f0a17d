"""The conditions under which a worker does a job for another process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

from kgpath.parallel.threads import limited_to
from kgpath.support.arguments import worded_as_flags
from kgpath.support.errors import WorkerError
from kgpath.support.messages import collected_notices

# A Dask worker may have several threads, and torch has one random state for all of them.
_ONE_JOB = threading.RLock()


@contextmanager
def one_job(senders_version: str, as_flags: bool) -> Iterator[list[str]]:
    """On one thread, and with messages worded as the sender's are. It gives the notices."""
    if senders_version != (installed := version("kgpath")):
        raise WorkerError(f"A worker has kgpath {installed}. Install {senders_version} on every machine.")
    with _ONE_JOB, limited_to(1), worded_as_flags(as_flags), collected_notices() as notices:
        yield notices
