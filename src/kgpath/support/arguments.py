"""Naming an argument in a message: as Python spells it, unless the command line is asking."""

import shlex
from collections.abc import Iterable
from contextlib import AbstractContextManager
from contextvars import ContextVar

from kgpath.support.context import holding

as_flags = ContextVar("as_flags", default=False)


def argument(name: str, value: str | bool | None = None) -> str:
    """`agent='none'` or `--agent none`; `overwrite=True` or `--overwrite`; with no value, `out` or `--out`."""
    if not as_flags.get():
        return f"`{name}`" if value is None else f"{name}={value!r}"
    flag = f"--{name.replace('_', '-')}"
    return f"{flag} {shlex.quote(value)}" if isinstance(value, str) else flag


def worded_as_flags(flags: bool = True) -> AbstractContextManager[bool]:
    return holding(as_flags, flags)


def listed(names: str | Iterable[str] | None) -> list[str]:
    """An argument that takes one name or several."""
    return [names] if isinstance(names, str) else list(names or ())
