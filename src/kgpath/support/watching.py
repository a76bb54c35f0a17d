"""Looking on at long work: how far it has come, and what it has found so far. No result depends on it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol

from kgpath.support.context import holding

Rows = list[dict[str, Any]]

Draft = Callable[[], Rows]
"""Makes the rows of a list as it stands. Later ones may lack some of them."""


class Progress(NamedTuple):
    """What a progress bar would show."""

    stage: str
    done: int
    total: int


class Watcher(Protocol):
    """The work calls it between two steps. It may hold the work up, or end it by raising."""

    def on_progress(self, progress: Progress) -> None: ...

    def on_draft(self, draft: Draft) -> None:
        """A draft costs nothing unless it is called, which must be done before this returns."""


_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def watched_by(watcher: Watcher | None) -> AbstractContextManager[Watcher | None]:
    """For a block: its progress and its drafts go to the watcher."""
    return holding(_watcher, watcher)


def current_watcher() -> Watcher | None:
    return _watcher.get()


def offer_draft(draft: Draft) -> None:
    """Let any watcher see the list that is being made. The draft's own steps are not watched."""
    watcher = _watcher.get()
    if watcher is not None:
        with watched_by(None):
            watcher.on_draft(draft)


def drafts_through(change: Callable[[Rows], Rows]) -> AbstractContextManager[Watcher | None]:
    """For a block: any watcher gets what `change` makes of its drafts' rows."""
    watcher = _watcher.get()
    return watched_by(watcher and _Changing(watcher, change))


class _Changing(NamedTuple):
    watcher: Watcher
    change: Callable[[Rows], Rows]

    def on_progress(self, progress: Progress) -> None:
        self.watcher.on_progress(progress)

    def on_draft(self, draft: Draft) -> None:
        self.watcher.on_draft(lambda: self.change(draft()))
