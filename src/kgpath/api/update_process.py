"""`update` in a process of its own, which can be ended at once, and whose failure or memory harms no other work."""

import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from loky.backend import get_context

from kgpath.api.updating import update
from kgpath.support.errors import FailedRelationsError, InputError, machine_limits
from kgpath.support.messages import collected_notices
from kgpath.support.watching import Draft, Progress, watched_by


class Updated(NamedTuple):
    """What `update` returned, and what it said on the way."""

    report: dict[str, Any]
    notices: list[str]


class UpdateProcess:
    """It starts at once, and updates the run in its own folder."""

    def __init__(self, run: Path, reviews: Path, trust: bool) -> None:
        context = get_context("loky")  # unlike the standard ones, it does not run the caller's script again
        self._receiver, sender = context.Pipe(duplex=False)
        self._process = context.Process(target=_update, args=(run, reviews, trust, sender), daemon=True)
        with sender:
            self._process.start()

    def result(self, on_progress: Callable[[Progress], None]) -> Updated:
        """Wait for the end. It raises an `InputError` for whatever is no fault of kgpath."""
        try:
            with self._receiver:
                while isinstance(message := self._receiver.recv(), Progress):
                    on_progress(message)
        except (EOFError, OSError):
            message = InputError("Its process was ended, perhaps for lack of memory. A new update goes on from there.")
        self._process.join()
        if isinstance(message, Exception):
            raise message
        return message

    def kill(self) -> None:
        self._process.terminate()


class _Sender:
    """A `Watcher`. If the other end has gone, sending fails, and that ends the work."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()

    def on_progress(self, progress: Progress) -> None:
        with self._lock:
            self._connection.send(progress)

    def on_draft(self, draft: Draft) -> None:
        pass


def _update(run: Path, reviews: Path, trust: bool, connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends Ctrl-C here too, but the parent decides
    sender = _Sender(connection)
    outcome: Updated | Exception
    try:
        sender.on_progress(Progress("reading the graph", 0, 0))
        with machine_limits(), watched_by(sender), collected_notices() as notices:
            outcome = Updated(update(run, reviews=reviews, trust=trust), notices)
    except (InputError, FailedRelationsError) as error:
        outcome = InputError(str(error))
    except Exception:
        outcome = RuntimeError(traceback.format_exc())
    with suppress(BrokenPipeError):
        connection.send(outcome)
