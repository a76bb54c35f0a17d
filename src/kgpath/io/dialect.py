"""What the command line has said about every text file that a command reads."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar

from kgpath.io.reading import Reading
from kgpath.support.context import holding

_current = ContextVar("dialect", default=Reading())  # noqa: B039


def dialect() -> Reading:
    return _current.get().with_options()


def reading_as(
    encoding: str | None = None, separator: str | None = None, read_as: str | Sequence[str] | None = None
) -> AbstractContextManager[Reading]:
    """For a block. What is None stays as it is outside it."""
    return holding(_current, dialect().with_options(encoding=encoding, separator=separator, read_as=read_as))
