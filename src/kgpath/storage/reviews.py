"""Reviewers' decisions, in an SQLite file. It names facts by their ids, so it serves a retrained run too."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from kgpath.storage.folder import is_run
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, WriteError
from kgpath.support.files import writing

VERSION, _APPLICATION = 1, 0x6B677061
_HEADER = ("application_id", "user_version")
"""Where the file keeps those two."""

_WAIT_SECONDS = 30

# Every decision is kept, and the last one on a fact counts. One without a verdict takes that back.
_TABLE = """CREATE TABLE decisions (
    number INTEGER PRIMARY KEY,
    head TEXT NOT NULL,
    relation TEXT NOT NULL,
    tail TEXT NOT NULL,
    verdict TEXT CHECK (verdict IN ('accepted', 'rejected')),
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
)"""
_LAST = "SELECT verdict FROM decisions WHERE (head, relation, tail) = (?, ?, ?) ORDER BY number DESC LIMIT 1"
_STANDING = """SELECT head, relation, tail, verdict, time FROM decisions
    WHERE verdict IS NOT NULL AND number IN (SELECT max(number) FROM decisions GROUP BY head, relation, tail)
    ORDER BY number DESC"""

Verdict = Literal["accepted", "rejected"]


class Decision(NamedTuple):
    """The time is UTC."""

    head: str
    relation: str
    tail: str
    verdict: Verdict
    time: str


class OverruledError(InputError):
    """Someone else has decided on the fact since it was shown."""


class Reviews:
    """Threads and processes may share one file."""

    def __init__(self, path: Path) -> None:
        self.path = path = path.expanduser().resolve()
        if run := next(filter(is_run, path.parents), None):
            raise InputError(f"{path} would be lost with the run {run}. Choose a {argument('reviews')} outside it.")
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction() as database:
            application, version = (database.execute(f"PRAGMA {key}").fetchone()[0] for key in _HEADER)
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                database.execute(_TABLE)
                database.execute("CREATE INDEX by_fact ON decisions (head, relation, tail)")
                for key, value in zip(_HEADER, (_APPLICATION, VERSION), strict=True):
                    database.execute(f"PRAGMA {key} = {value}")
            elif application != _APPLICATION:
                raise self._foreign()
            elif version > VERSION:
                raise InputError(f"{path} is from a later kgpath. Upgrade kgpath.")

    def decide(self, fact: tuple[str, str, str], verdict: Verdict | None, replaces: Verdict | None) -> None:
        """It is on disk when this returns. It is refused unless the fact's verdict is the one that it `replaces`."""
        with self._transaction() as database:
            (standing,) = database.execute(_LAST, fact).fetchone() or [None]
            if standing not in (replaces, verdict):
                done = f"{standing} this fact" if standing else "taken back the decision on this fact"
                raise OverruledError(f"Someone else has just {done}. Decide again to overrule them.")
            if standing != verdict:
                row = *fact, verdict
                database.execute("INSERT INTO decisions (head, relation, tail, verdict) VALUES (?, ?, ?, ?)", row)

    def verdict(self, fact: tuple[str, str, str]) -> Verdict | None:
        with self._transaction("DEFERRED") as database:
            return (database.execute(_LAST, fact).fetchone() or [None])[0]

    def standing(self) -> list[Decision]:
        """The latest first."""
        with self._transaction("DEFERRED") as database:
            return list(map(Decision._make, database.execute(_STANDING)))

    @contextmanager
    def _transaction(self, kind: str = "IMMEDIATE") -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, _WAIT_SECONDS, isolation_level=None)) as database:
                database.execute(f"BEGIN {kind}")
                yield database
                database.execute("COMMIT")
        except sqlite3.OperationalError as error:
            raise WriteError(f"Cannot use {self.path}: {error}. Check the free space and the permissions.") from error
        except sqlite3.DatabaseError as error:
            raise self._foreign() from error

    def _foreign(self) -> InputError:
        return InputError(
            f"{self.path} is no file of reviews, and is left as it is. Choose another {argument('reviews')}."
        )
