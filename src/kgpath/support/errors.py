"""The exception that bad input raises."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something the user can put right. The message gives the cause and the remedy."""


class WriteError(InputError, OSError):
    """The file system refused. No relation is to blame, so a run of many stops at once."""


class WorkerError(InputError):
    """A worker could not do its job. The relation is not to blame, so it is never given up on."""


class NoPathError(InputError):
    """No walk could succeed. A run of many relations goes on without this one's agent."""


def closest(text: str, choices: Iterable[str], limit: int = 5) -> list[str]:
    """The choices most like `text`, best first."""
    return difflib.get_close_matches(text, list(choices), n=limit, cutoff=0)


def quoted(names: Iterable[str]) -> str:
    """Names as a message lists them."""
    return ", ".join(repr(name) for name in names)
