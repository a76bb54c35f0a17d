"""The run that a server answers from, and the change to a new one when its folder is replaced.

A request takes the current run once, and so begins and ends on the same one.
"""

import asyncio
import gc
import time
import weakref
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from kgpath.api.browsing import browsers
from kgpath.api.run import Run, current_run, open_run, stored_run
from kgpath.server.work import Lists, Threads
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


class ServedRun:
    """A run that outlives its folder, with all that the server keeps about it.

    Attributes:
        browser: Gives the browser of its graph, as its source files are now.
        decisions_on: Gives the decisions that belong to a `Dataset`.
    """

    def __init__(self, run: Run, reviews: Reviews, threads: Threads) -> None:
        folder = stored_run(run).folder
        trained = (folder.path / MANIFEST).stat().st_mtime
        folder.hold()
        self.run = run
        self.lists = Lists(threads)
        self.browser = browsers(run)
        self.decisions_on = lru_cache(maxsize=1)(partial(Decisions, reviews))
        self.decisions_on(run.data).claim_since(trained)

    @property
    def decisions(self) -> Decisions:
        return self.decisions_on(self.browser().data)


class Switch:
    """Follows a run's folder. While that stays as it is, a request costs one `stat`.

    A run that was given other evidence is not followed, since the next one would lack it.
    """

    def __init__(self, run: Run, reviews: Reviews, threads: Threads) -> None:
        self._folder = run.path.absolute()
        self._is_followed = not stored_run(run).moved
        self._reviews = reviews
        self._threads = threads
        self._stamp = stamp(self._folder / MANIFEST)
        self._manifest = _manifest_of(self._folder)
        self._retry_at = float("inf")
        self._complaint = ""
        self._lock = asyncio.Lock()
        self.served = ServedRun(run, reviews, threads)

    async def current(self) -> ServedRun:
        """The newest whole run that the folder has held. Requests wait while a new one is opened."""
        if self._is_due():
            async with self._lock:
                if self._is_due():
                    await asyncio.to_thread(self._look)
        return self.served

    def _is_due(self) -> bool:
        has_changed = stamp(self._folder / MANIFEST) != self._stamp
        return self._is_followed and (has_changed or time.monotonic() >= self._retry_at)

    def _look(self) -> None:
        """Change to the folder's run, if that is another one and is whole."""
        started = time.monotonic()
        seen = stamp(self._folder / MANIFEST)
        manifest = _manifest_of(self._folder)
        retry_at = float("inf")
        # There is none for an instant between the two renames of a replacement.
        if manifest is not None and manifest != self._manifest:
            try:
                self._change_to(self._opened())
                self._manifest = manifest
            except Exception as error:  # whatever is wrong with the new run, the old one still serves
                retry_at = time.monotonic() + max(_RETRY_SECONDS, _RETRY_FACTOR * (time.monotonic() - started))
                self._complain(f"The earlier run is still served, since the new one in {self._folder} fails: {error}")
        self._stamp = seen
        self._retry_at = retry_at

    def _opened(self) -> ServedRun:
        """The folder's run, once all its files are checked and it has answered a question."""
        run = open_run(self._folder, trust=stored_run(self.served.run).trusted)
        served = ServedRun(run, self._reviews, self._threads)
        folder = stored_run(run).folder
        for name in filter(folder.is_bulky, folder.checksums):  # opening has checked the others
            folder.checked(name)
        refusal = warm_up(run)
        if refusal and not warm_up(self.served.run):
            raise InputError(refusal)
        return served

    def _change_to(self, served: ServedRun) -> None:
        earlier = weakref.ref(stored_run(self.served.run))
        self.served = served
        self._complaint = ""
        path = self._reviews.path
        notice(f"{self._folder} holds a new run, which is served from now on. Decisions stay in {path}.")
        tell_of_other_decisions(served)
        if gc.get_freeze_count():  # as `serve` does. A frozen run would never be freed
            gc.unfreeze()
            gc.collect()
            if earlier() is None:
                gc.freeze()

    def _complain(self, complaint: str) -> None:
        if complaint != self._complaint:
            notice(complaint)
        self._complaint = complaint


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


def tell_of_other_decisions(served: ServedRun) -> None:
    """If the file of decisions cannot be read now, a request for them says why."""
    with suppress(InputError):
        if others := served.decisions.count_of_others():
            notice(f"That file also keeps decisions on another graph, or on names that this one lacks: {others:,}.")


def _manifest_of(folder: Path) -> bytes | None:
    """It has the checksum of every file, and so tells one run from another."""
    with suppress(OSError):
        return (folder / MANIFEST).read_bytes()
    return None
