"""A function's arguments: naming them in a message, and the checks that several functions make."""

import ast
import re
import shlex
from collections.abc import Iterable, Mapping

from kgpath.support.errors import InputError

_ARGUMENT = re.compile(r"""`(?P<name>[a-z_]+)=(?P<value>True|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")?`""")
"""What `argument` writes."""


def argument(name: str, value: str | bool | None = None) -> str:
    """How a message names a Python argument: `agent='none'`, `overwrite=True`, or without a value `out=`.

    The backticks are part of it. The command line finds it by them, and prints the flag instead.
    """
    return f"`{name}=`" if value is None else f"`{name}={value!r}`"


def flag(name: str, value: str | bool | None = None) -> str:
    """The same for a shell: `--agent none`, `--overwrite` or `--out`."""
    option = "--" + name.replace("_", "-")
    return f"{option} {shlex.quote(value)}" if isinstance(value, str) else option


def flags(options: Mapping[str, str | bool | list[str]]) -> list[str]:
    """A `flag` for each option, and for each item of one that is a list."""
    by_name = {name: value if isinstance(value, list) else [value] for name, value in options.items()}
    return [flag(name, value) for name, values in by_name.items() for value in values]


def with_flags(message: str) -> str:
    """The message with a `flag` in place of each `argument`."""

    def as_flag(match: re.Match[str]) -> str:
        try:
            value = ast.literal_eval(match["value"] or "None")
        except (SyntaxError, ValueError):
            return match[0]  # part of a name from the data
        return flag(match["name"], value)

    return _ARGUMENT.sub(as_flag, message)


def listed(names: str | Iterable[str] | None) -> list[str]:
    """An argument that takes one name or several, as a list."""
    return [names] if isinstance(names, str) else list(names or ())


def check_top(top: int | None, what: str) -> None:
    """Refuse a list of `what` that could have no rows."""
    if top is not None and top < 1:
        raise InputError(f"Cannot list the top {top} {what}. Ask for 1 or more.")
