"""Notices and progress bars. Both go to standard error, and the `kgpath` logger's level silences both."""

import logging
import re
from contextlib import AbstractContextManager
from contextvars import ContextVar

from tqdm import tqdm

from kgpath.support.context import holding
from kgpath.support.watching import Progress, Watcher, current_watcher

logger = logging.getLogger("kgpath")

_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)
"""A handler of the logger would not do: it gets the notices of every thread, and a server must keep each request's."""

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer a terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def notice(text: str) -> None:
    """Tell the user what was detected, decided or left out."""
    collected = _collected.get()
    if collected is None:
        logger.warning("%s", printable(text))
    else:
        collected.append(text)


def collected_notices() -> AbstractContextManager[list[str]]:
    """For a block: its notices go into the list that it is given, and its progress bars are hidden."""
    return holding(_collected, [])


def are_collected() -> bool:
    """Whether the caller is inside `collected_notices`."""
    return _collected.get() is not None


def progress(label: str, total: int, done: int = 0) -> tqdm:
    """A progress bar that shows only on a terminal, and vanishes when closed. A watcher gets it instead."""
    if watcher := current_watcher():
        return _WatchedBar(watcher, label, total, done)
    is_wanted = total > 1 and not are_collected() and logger.isEnabledFor(logging.WARNING)
    disable = None if is_wanted else True  # None leaves it to whether there is a terminal
    return tqdm(desc=printable(label), total=total, initial=done, leave=False, disable=disable)


class _WatchedBar(tqdm):
    def __init__(self, watcher: Watcher, label: str, total: int, done: int) -> None:
        super().__init__(total=total, initial=done, disable=True)
        self._watcher = watcher
        self._label = label
        self.update(0)

    def update(self, n: float | None = 1) -> None:
        self.n += n or 0
        self._watcher.on_progress(Progress(self._label, int(self.n), int(self.total)))
