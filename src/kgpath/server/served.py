"""The run that a server answers from, and the change to a new one when its folder is replaced.

A request takes the current run once, and so begins and ends on the same one.
"""

import asyncio
import gc
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Request

from kgpath.api.browsing import browsers
from kgpath.api.run import Run, current_run, open_run, stored_run
from kgpath.storage.layout import MANIFEST
from kgpath.storage.review_file import Reviews
from kgpath.storage.reviews import Decisions
from kgpath.support.errors import InputError
from kgpath.support.files import stamp
from kgpath.support.messages import collected_notices, notice

_RETRY_SECONDS = 2.0
"""A run that could not be opened may still be being copied, so it is tried again after this long."""

_RETRY_FACTOR = 20
"""Or after that many times as long as the attempt took, so that requests seldom wait for one."""


class HeldRun:
    """A run that outlives its folder. It writes nothing, and its file of `reviews` need not exist.

    Attributes:
        browser: Gives the browser of its graph, as its source files are now.
    """

    def __init__(self, run: Run, reviews: Path) -> None:
        stored_run(run).folder.hold()
        self.run = run
        self.reviews = reviews
        self.browser = browsers(run)

    def announce(self) -> None:
        """Tell the operator whatever is worth knowing, now that it is served."""


class ServedRun(HeldRun):
    """One on which reviewers decide.

    Attributes:
        decisions_on: Gives the decisions that belong to a `Dataset`.
    """

    def __init__(self, run: Run, reviews: Reviews) -> None:
        trained = (stored_run(run).folder.path / MANIFEST).stat().st_mtime
        super().__init__(run, reviews.path)
        self.decisions_on = lru_cache(maxsize=1)(partial(Decisions, reviews))
        self.decisions_on(run.data).claim_since(trained)

    @property
    def decisions(self) -> Decisions:
        return self.decisions_on(self.browser().data)

    def announce(self) -> None:
        with suppress(InputError):  # if the file cannot be read now, a request for the decisions says why
            if others := self.decisions.count_of_others():
                notice(f"That file also keeps decisions on another graph, or on names that this one lacks: {others:,}.")


Held = TypeVar("Held", bound=HeldRun)


class Switch(Generic[Held]):
    """Follows a run's folder. While that stays as it is, a request costs one `stat`.

    A run that was given other evidence is not followed, since the next one would lack it.

    Attributes:
        complaint: Why the folder's run is not the one that is `served`, or "".
    """

    def __init__(self, run: Run, hold: Callable[[Run], Held], on_change: Callable[[], None]) -> None:
        self.folder = run.path.absolute()
        self.complaint = ""
        self._is_followed = not stored_run(run).moved
        self._hold = hold
        self._on_change = on_change
        self._stamp = stamp(self.folder / MANIFEST)
        self._manifest = _manifest_of(self.folder)
        self._retry_at = float("inf")
        self._lock = threading.Lock()
        if self._is_followed and stored_run(run).folder.is_replaced:
            run = open_run(self.folder, trust=stored_run(run).trusted)
        self.served = hold(run)

    async def current(self) -> Held:
        """The newest whole run that the folder has held. Requests wait while a new one is opened."""
        if self._is_due():
            await asyncio.to_thread(self.refresh)
        return self.served

    def refresh(self) -> None:
        """Change to the folder's run, if that is another one and is whole."""
        with self._lock:
            if self._is_due():
                self._look()

    def _is_due(self) -> bool:
        has_changed = stamp(self.folder / MANIFEST) != self._stamp
        return self._is_followed and (has_changed or time.monotonic() >= self._retry_at)

    def _look(self) -> None:
        started = time.monotonic()
        seen = stamp(self.folder / MANIFEST)
        manifest = _manifest_of(self.folder)
        retry_at = float("inf")
        if manifest == self._manifest:
            self.complaint = ""
        elif manifest is not None:  # there is none for an instant between the two renames of a replacement
            try:
                self._change_to(self._opened())
                self._manifest = manifest
            except Exception as error:  # whatever is wrong with the new run, the old one still serves
                retry_at = time.monotonic() + max(_RETRY_SECONDS, _RETRY_FACTOR * (time.monotonic() - started))
                self._complain(f"The earlier run is still served, since the new one in {self.folder} fails: {error}")
        self._stamp = seen
        self._retry_at = retry_at

    def _opened(self) -> Held:
        """The folder's run, once all its files are checked and it has answered a question."""
        run = open_run(self.folder, trust=stored_run(self.served.run).trusted)
        served = self._hold(run)
        folder = stored_run(run).folder
        for name in filter(folder.is_bulky, folder.checksums):  # opening has checked the others
            folder.checked(name)
        refusal = warm_up(run)
        if refusal and not warm_up(self.served.run):
            raise InputError(refusal)
        return served

    def _change_to(self, served: Held) -> None:
        earlier = weakref.ref(stored_run(self.served.run))
        self.served = served
        self.complaint = ""
        self._on_change()
        notice(f"{self.folder} holds a new run, which is served from now on. Decisions stay in {served.reviews}.")
        served.announce()
        if gc.get_freeze_count():  # as `serve` does. A frozen run would never be freed
            gc.unfreeze()
            gc.collect()
            if earlier() is None:
                gc.freeze()

    def _complain(self, complaint: str) -> None:
        if complaint != self.complaint:
            notice(complaint)
        self.complaint = complaint


async def _current(request: Request) -> ServedRun:
    return await request.app.state.switch.current()


Served = Annotated[ServedRun, Depends(_current)]
"""As a route's argument, it is the run that answers the request."""


def warm_up(run: Run) -> str:
    """Ask a first question, which loads the members and the kernels. Returns why it was refused, or else ""."""
    try:
        with collected_notices():
            stored = current_run(run)
            relation = stored.data.relations.keys[stored.answerable[0]]
            run.predict(stored.data.entities.keys[0], relation=relation, top=1)
    except InputError as error:
        return str(error)
    return ""


def _manifest_of(folder: Path) -> bytes | None:
    """It has the checksum of every file, and so tells one run from another."""
    with suppress(OSError):
        return (folder / MANIFEST).read_bytes()
    return None
