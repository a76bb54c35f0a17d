"""The exceptions that kgpath raises, and the parts of their messages."""

import errno
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

_FULL = "Free some space. Caches go to the folders of KGPATH_CACHE and NUMBA_CACHE_DIR, if those are set."
_DENIED = "Check the permissions, or choose another place."
_REMEDIES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), _FULL),
    **dict.fromkeys((errno.EACCES, errno.EROFS), _DENIED),
    **dict.fromkeys((errno.ENAMETOOLONG, errno.ENOTDIR, errno.ELOOP), "Check the path."),
}

_LONGEST_NAME = 300
"""Characters of a name that a message shows. FB15k-237's longest relation has about half as many."""


class InputError(ValueError):
    """Something the user can put right. The message gives the cause and the remedy."""


class WriteError(InputError, OSError):
    """The file system refused. No relation is to blame, so a run of many stops at once."""


class WorkerError(InputError):
    """A worker could not do its job. The relation is not to blame, so it is never given up on."""


class NoPathError(InputError):
    """No walk could succeed. A run of many relations goes on without this one's agent."""


class FailedRelationsError(RuntimeError):
    """Training ended without some relations.

    Attributes:
        runs: The `Run` of each seed. Their other relations answer.
    """

    def __init__(self, message: str, runs: Iterable[Any] = ()) -> None:
        super().__init__(message)
        self.runs = list(runs)


@contextmanager
def machine_limits() -> Iterator[None]:
    """Turn a full disk, a path that the system refuses, or a lack of memory into advice, whichever library met it."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        if error.errno not in _REMEDIES:
            raise
        where = f": {error.filename}" if error.filename else ""
        raise WriteError(f"{error.strerror}{where}. {_REMEDIES[error.errno]}") from error
    except (MemoryError, RuntimeError) as error:
        # Torch reports it in words.
        if isinstance(error, RuntimeError) and not any(words in str(error) for words in ("allocate mem", "out of mem")):
            raise
        raise InputError("Memory ran out. Lower the sizes that you set, or use fewer workers.") from error


def closest(text: str, choices: Iterable[str], limit: int = 5) -> list[str]:
    """The choices most like `text`, best first."""
    from rapidfuzz import fuzz, process

    ranked = process.extract(text[:_LONGEST_NAME], list(choices), scorer=fuzz.ratio, limit=limit)
    return [choice for choice, _, _ in ranked]


def quoted(names: Iterable[str]) -> str:
    """Names as a message lists them, with a huge one cut short."""
    return ", ".join(_cut_short(repr(name)) for name in names)


def some_of(things: Iterable[Any], most: int = 3, called: Callable[[Any], str] = str) -> str:
    """Such as "a, b, c and 4 more". Only the things that it names are `called` anything."""
    things = list(things)
    more = f" and {len(things) - most:,} more" if len(things) > most else ""
    return ", ".join(map(called, things[:most])) + more


def _cut_short(text: str) -> str:
    return text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "..."
