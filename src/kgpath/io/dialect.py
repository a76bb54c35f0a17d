"""What the user has said about the text files that a call reads."""

import codecs
from collections.abc import Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import NamedTuple

from kgpath.support.arguments import argument, listed
from kgpath.support.context import holding
from kgpath.support.errors import InputError

_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class Dialect(NamedTuple):
    """What is None is detected. `read_as` has texts such as "born=%d/%m/%Y"."""

    encoding: str | None = None
    separator: str | None = None
    read_as: tuple[str, ...] = ()


_current = ContextVar("dialect", default=Dialect())  # noqa: B039
dialect = _current.get


def reading_as(
    encoding: str | None = None, separator: str | None = None, read_as: str | Sequence[str] | None = None
) -> AbstractContextManager[Dialect]:
    """For a block. What is None stays as it is outside it."""
    separator = separator and _SPELLED.get(separator.lower(), separator)
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n'):
        raise InputError(f"{argument('separator')} takes one ASCII character, or tab or space, and not {separator!r}.")
    try:
        "".encode(codecs.lookup(encoding or "utf-8").name)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Give one such as cp1250, cp1251 or shift_jis.") from None
    outer = dialect()
    rules = tuple(dict.fromkeys([*outer.read_as, *listed(read_as)]))
    return holding(_current, Dialect(encoding or outer.encoding, separator or outer.separator, rules))
