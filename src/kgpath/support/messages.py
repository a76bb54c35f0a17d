"""Notices and progress bars. Both go to standard error, and the `kgpath` logger's level silences both."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from tqdm import tqdm

from kgpath.support.context import holding

logger = logging.getLogger("kgpath")

_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer a terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def notice(text: str) -> None:
    """Tell the user what was detected, decided or left out."""
    if (collected := _collected.get()) is None:
        logger.warning("%s", printable(text))
    else:
        collected.append(text)


def collected_notices() -> AbstractContextManager[list[str]]:
    """Keep notices in a list and hide progress bars, in a worker that has no user to talk to."""
    return holding(_collected, [])


def are_collected() -> bool:
    return _collected.get() is not None


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(record.getMessage(), file=sys.stderr)


@contextmanager
def notices_on_stderr() -> Iterator[None]:
    """Print notices as plain lines that leave progress bars whole."""
    handler = _AboveBars()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def progress(label: str, total: int, done: int = 0) -> tqdm:
    """A progress bar that shows only on a terminal, and vanishes when closed."""
    hidden = None if total > 1 and _collected.get() is None and logger.isEnabledFor(logging.WARNING) else True
    return tqdm(desc=printable(label), total=total, initial=done, leave=False, disable=hidden)
