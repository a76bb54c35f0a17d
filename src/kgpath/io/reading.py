"""What the user has said about how to read some files. Every reader is handed it."""

import codecs
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kgpath.io.remedies import RefusalError, Remedy
from kgpath.io.report import Report, counted
from kgpath.io.roles.option import FACT_ROLES, NODE_ROLES, Columns, parse_columns
from kgpath.support.arguments import argument, listed
from kgpath.support.errors import InputError
from kgpath.support.files import Stamp, stamp

TEXT_OPTIONS = ("encoding", "separator", "read_as")
"""Those that hold for every file, and not only for a graph."""

_SPELLED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class UnlistedError(InputError):
    """A file is not among those that are `permitted`."""


@dataclass(frozen=True)
class Reading:
    """The arguments of `load` that say how a file is read, and the report that is written meanwhile.

    Attributes:
        columns: By role.
        permitted: The only files that may be read, if there is such a list.
        inputs: The files that have been read, each with its stamp from before that.
        is_partial: Whether the file holds only some facts of a graph, whose first may be unlike the others.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    skip_bad_rows: bool = False
    sql: str | None = None
    encoding: str | None = None
    separator: str | None = None
    read_as: tuple[str, ...] = ()
    permitted: Collection[Path] | None = None
    inputs: dict[Path, Stamp] = field(default_factory=dict)
    is_partial: bool = False
    report: Report = field(default_factory=Report)

    def with_options(
        self,
        columns: Columns = None,
        skip_bad_rows: bool = False,
        sql: str | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        read_as: str | Sequence[str] | None = None,
    ) -> "Reading":
        """With the options that are given, as a user spells them, and with nothing read yet."""
        return Reading(
            self.columns if columns is None else parse_columns(columns),
            bool(skip_bad_rows) or self.skip_bad_rows,
            self.sql if sql is None else sql,
            _checked_encoding(encoding) if encoding else self.encoding,
            self.separator if separator is None else _checked_separator(separator),
            tuple(dict.fromkeys([*self.read_as, *listed(read_as)])),
            self.permitted,
        )

    def with_columns(self, columns: Mapping[str, str]) -> "Reading":
        return replace(self, columns=columns)

    @property
    def fact_columns(self) -> dict[str, str]:
        return {role: column for role, column in self.columns.items() if role in FACT_ROLES}

    @property
    def node_columns(self) -> dict[str, str]:
        return {role: column for role, column in self.columns.items() if role in NODE_ROLES}

    def may_read(self, path: Path) -> bool:
        return self.permitted is None or path.resolve() in self.permitted

    def note_input(self, path: Path) -> None:
        """Call it before a file is read."""
        if not self.may_read(path):
            raise UnlistedError(f"{path.resolve()} is not among the files that may be read.")
        self.inputs.setdefault(path.resolve(), stamp(path))

    def refuse_or_skip(self, origin: object, count: int, first: str, rows: int = 0) -> None:
        """Deal with `count` bad rows among `rows`. `first` is a clause such as "line 3 has no tail"."""
        bad_rows = counted(count, "bad row")
        if self.skip_bad_rows:
            self.report.drop("bad rows", count, f"Skipped {bad_rows} of {origin}; the first: {first}.")
            return
        cause = f"In {origin}, {first}." if count == 1 else f"In {origin}, {first} ({bad_rows} in all)."
        if rows and count > 2 and 2 * count > rows:
            raise InputError(f"{cause} That is most of them, so check its columns and its {argument('separator')}.")
        raise RefusalError(f"{cause} Correct it.", [Remedy("If such rows can be spared", {"skip_bad_rows": True})])


def tables_in(given: Any) -> list[Any]:
    """An argument that takes one table or several, as a list. A list of rows is one table."""

    def is_row(item: Any) -> bool:
        is_flat = isinstance(item, list | tuple) and not any(isinstance(cell, list | tuple | dict) for cell in item)
        return is_flat or isinstance(item, dict)

    if not isinstance(given, list | tuple):
        return [] if given is None else [given]
    return [given] if given and given[0] is not None and is_row(given[0]) and len(given[0]) else list(given)


def _checked_separator(separator: str) -> str:
    separator = _SPELLED_SEPARATORS.get(separator.lower(), separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise InputError(f"{argument('separator')} takes one ASCII character, or tab or space, and not {separator!r}.")
    return separator


def _checked_encoding(encoding: str) -> str:
    try:
        "".encode(codecs.lookup(encoding).name)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Give one such as cp1250, cp1251 or shift_jis.") from None
    return encoding
