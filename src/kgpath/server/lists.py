"""Lists of a whole graph, which take minutes. Each is made once, shows drafts as it goes, and is then kept."""

import asyncio
import math
import threading
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import pandas as pd

from kgpath.server.work import Answer, StoppedError
from kgpath.support.messages import logger
from kgpath.support.watching import Draft, Progress, watched_by

_KEPT = 32
"""Lists that stay in memory."""

_AT_ONCE = 3
"""The most that are worked on. As many more may be left unfinished, in case someone comes back to them."""

_LOOK_SECONDS = 0.02  # between two looks at a list that is waited for
_WANTED_SECONDS = 1.0  # a list is wanted for that long after the last look
_HEAD_START_SECONDS = 3.0  # the others give way to a new list for that long

_DRAFT_SECONDS = 1.0
"""The least time between two drafts that have rows."""

_WORK_FOR_A_DRAFT = 3
"""After a draft the list is worked on for that many times as long, so drafts take at most a quarter of the time."""


class Snapshot(NamedTuple):
    """A list as it stood. No other has its `version`."""

    answer: Answer
    is_done: bool
    version: str

    @classmethod
    def of(cls, answer: Answer, is_done: bool = False) -> "Snapshot":
        return cls(answer, is_done, uuid.uuid4().hex)


class GrowingList:
    """Made by a thread of its own, whose `Watcher` it is. That thread pauses unless `has_turn` says yes."""

    def __init__(self, work: Callable[[], Any], has_turn: Callable[["GrowingList"], bool]) -> None:
        self.snapshot = Snapshot.of(Answer([], []))
        self.progress: Progress | None = None
        self.started = time.monotonic()
        self.is_kept = True
        self.is_stopped = False
        self.has_told_error = False
        self._has_turn = has_turn
        self._error: Exception | None = None
        self._wanted_at = self.started
        self._shown_at = -math.inf
        self._draft_due = -math.inf
        self.thread = threading.Thread(target=self._make, args=(work,), daemon=True)

    @property
    def is_over(self) -> bool:
        return self.snapshot.is_done or self._error is not None

    @property
    def is_wanted(self) -> bool:
        return time.monotonic() - self._wanted_at < _WANTED_SECONDS

    async def whole(self) -> Answer:
        """The finished list."""
        await self._until(lambda: self.snapshot.is_done, math.inf, shows_drafts=False)
        return self.snapshot.answer

    async def after(self, version: str | None, seconds: float) -> Snapshot:
        """As soon as it has rows of another version than that, or else after the seconds."""

        def is_new() -> bool:
            snapshot = self.snapshot
            return snapshot.is_done or (snapshot.version != version and bool(snapshot.answer.content))

        await self._until(is_new, seconds, shows_drafts=True)
        return self.snapshot

    def on_progress(self, progress: Progress) -> None:
        """It is no place to pause: the work may hold a lock, as while it fits a model, for which others would wait."""
        self.progress = progress
        self._check_stopped()

    def on_draft(self, draft: Draft) -> None:
        self._await_turn()
        started = time.monotonic()
        if started < self._draft_due or started - self._shown_at > _WANTED_SECONDS:
            return
        try:
            answer = Answer.of(lambda: pd.DataFrame(draft(), dtype=object))
        except Exception:  # the list does not need its drafts
            logger.exception("A draft failed, so this list has no more until it is finished.")
            self._draft_due = math.inf
            return
        if answer.content != self.snapshot.answer.content:
            self.snapshot = Snapshot.of(answer)
        ended = time.monotonic()
        self._draft_due = ended + max(_DRAFT_SECONDS * bool(answer.content), _WORK_FOR_A_DRAFT * (ended - started))

    async def _until(self, is_ready: Callable[[], bool], seconds: float, shows_drafts: bool) -> None:
        deadline = time.monotonic() + seconds
        while not is_ready() and time.monotonic() < deadline:
            if self._error is not None:
                self.has_told_error = True
                raise self._error
            self._check_stopped()
            self._wanted_at = time.monotonic()
            if shows_drafts:
                self._shown_at = self._wanted_at
            await asyncio.sleep(_LOOK_SECONDS)

    def _make(self, work: Callable[[], Any]) -> None:
        try:
            self._await_turn()
            with watched_by(self):
                self.snapshot = Snapshot.of(Answer.of(work), is_done=True)
        except Exception as error:  # whoever waits for the list gets it
            self._error = error

    def _await_turn(self) -> None:
        self._check_stopped()
        while not self._has_turn(self):
            time.sleep(_LOOK_SECONDS)
            self._check_stopped()

    def _check_stopped(self) -> None:
        if self.is_stopped:
            raise StoppedError
        if not self.is_kept and not self.is_wanted:
            raise StoppedError("The list was dropped, since nobody was waiting for it. Ask again.")


class Lists:
    """Those that were asked for last. One that nobody waits for gives way to one that somebody does."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, GrowingList] = OrderedDict()
        self._unfinished: list[GrowingList] = []  # oldest first. It is replaced, since the lists' threads read it
        self._lock = threading.Lock()
        self._is_stopped = False

    def get(self, key: Hashable, work: Callable[[], Any]) -> GrowingList:
        """The list of that key, which `work` begins to make if there is none. One that failed is tried again."""
        with self._lock:
            if key not in self._kept or self._kept[key].has_told_error:
                self._kept[key] = self._begun(work)
            self._kept.move_to_end(key)
            growing = self._kept[key]
            unfinished = [other for other, each in self._kept.items() if not each.is_over and not each.is_wanted]
            for other in {*list(self._kept)[:-_KEPT], *unfinished[:-_AT_ONCE]}:
                self._kept.pop(other).is_kept = False
            return growing

    def forget(self) -> None:
        """Keep none. Whoever is waiting for one still gets it."""
        with self._lock:
            while self._kept:
                self._kept.popitem()[1].is_kept = False

    def stop(self) -> None:
        """End the waiting for all lists at once, and the work on each at its next step."""
        with self._lock:
            self._is_stopped = True
            for growing in self._unfinished:
                growing.is_stopped = True

    def _begun(self, work: Callable[[], Any]) -> GrowingList:
        growing = GrowingList(work, self._has_turn)
        growing.is_stopped = self._is_stopped
        self._unfinished = [*(other for other in self._unfinished if not other.is_over), growing]
        growing.thread.start()
        return growing

    def _has_turn(self, growing: GrowingList) -> bool:
        unfinished = [other for other in self._unfinished if not other.is_over]
        wanted = [other for other in unfinished if other.is_wanted][:_AT_ONCE]
        new = [other for other in wanted if time.monotonic() - other.started < _HEAD_START_SECONDS]
        return growing in (new or wanted or unfinished[-1:])
