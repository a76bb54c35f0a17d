"""The SQLite file in which reviewers' decisions are kept."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from kgpath.storage.layout import is_run
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, WriteError
from kgpath.support.files import writing

_APPLICATION = 0x6B677061
"""The letters "kgpa", which mark the file as kgpath's."""

_WAIT_SECONDS = 30
"""For another program to let go of the file."""

_DETAILS = (
    "step TEXT",
    "reviewer TEXT NOT NULL DEFAULT ''",
    "note TEXT NOT NULL DEFAULT ''",
    "probability REAL",
    "was_stored INTEGER NOT NULL DEFAULT 0",
    "instead_of TEXT",
    "in_bulk INTEGER NOT NULL DEFAULT 0",
    "is_undoing INTEGER NOT NULL DEFAULT 0",
)
"""The columns that version 3 gives both tables. `decision_log.Entry` says what they hold."""

# What makes each version of the file from the one before. A new file goes through them all.
_MIGRATIONS = (
    (
        # Every decision is kept, and the last one on a fact counts. One without a verdict takes that back.
        """CREATE TABLE decisions (
    number INTEGER PRIMARY KEY,
    head TEXT NOT NULL,
    relation TEXT NOT NULL,
    tail TEXT NOT NULL,
    verdict TEXT CHECK (verdict IN ('accepted', 'rejected')),
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
)""",
        "CREATE INDEX by_fact ON decisions (head, relation, tail)",
        f"PRAGMA application_id = {_APPLICATION}",
    ),
    (
        "CREATE TABLE graphs (number INTEGER PRIMARY KEY, sample TEXT NOT NULL UNIQUE)",
        # The decisions of version 1 have none.
        "ALTER TABLE decisions ADD COLUMN graph INTEGER REFERENCES graphs",
    ),
    (
        # As with facts, the last decision on a pair counts.
        """CREATE TABLE pairs (
    number INTEGER PRIMARY KEY,
    first TEXT NOT NULL,
    second TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('entities', 'relations')),
    inverse INTEGER NOT NULL CHECK (inverse IN (0, 1)),
    verdict TEXT CHECK (verdict IN ('accepted', 'rejected')),
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    graph INTEGER NOT NULL REFERENCES graphs
)""",
        *(f"ALTER TABLE {table} ADD COLUMN {column}" for table in ("decisions", "pairs") for column in _DETAILS),
        "CREATE INDEX by_step ON decisions (step)",
    ),
)
VERSION = len(_MIGRATIONS)
FIRST_WITH_PAIRS = 3

_LOCKED = "Another program holds it. Close that one, or let it commit, and try again."
_REMEDIES = {
    sqlite3.SQLITE_BUSY: _LOCKED,
    sqlite3.SQLITE_LOCKED: _LOCKED,
    sqlite3.SQLITE_CORRUPT: "It is damaged. Restore it from a copy, or rescue its rows with sqlite3's `.recover`.",
    sqlite3.SQLITE_READONLY: "Allow writing to it and to its folder, or give a copy elsewhere as {reviews}.",
    sqlite3.SQLITE_FULL: "Free some space on its disk, and try again.",
    sqlite3.SQLITE_CANTOPEN: "Check that it is a file, in a folder that you may write to, or choose another {reviews}.",
    sqlite3.SQLITE_IOERR: "Check its disk and your quota, or give a copy on a local disk as {reviews}.",
}
_OTHERWISE = "Restore it from a copy, or choose another {reviews}."


class Reviews:
    """The file, which may hold the decisions of several graphs. Threads and processes may share it.

    It is made if there is none, and upgraded if it is older, unless it is opened `read_only`.

    Attributes:
        version: That of the file.
    """

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        path = path.expanduser().resolve()
        self.path = path
        self.version = VERSION
        if read_only:
            if not path.is_file():
                raise InputError(f"There is no file {path}. Check the path of {argument('reviews')}.")
            with self.transaction("DEFERRED") as database:
                self.version = self._version(database)
            return
        if run := next(filter(is_run, path.parents), None):
            raise InputError(f"{path} would be lost with the run {run}. Choose a {argument('reviews')} outside it.")
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        with self.transaction() as database:
            for statements in _MIGRATIONS[self._version(database) :]:
                for statement in (*statements, f"PRAGMA user_version = {VERSION}"):
                    database.execute(statement)

    @contextmanager
    def transaction(self, kind: str = "IMMEDIATE") -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, _WAIT_SECONDS, isolation_level=None)) as database:
                database.execute(f"BEGIN {kind}")
                yield database
                database.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            # The low byte of an extended code is its primary one.
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from error
            remedy = _REMEDIES.get(code, _OTHERWISE).format(reviews=argument("reviews"))
            raise WriteError(f"Cannot use {self.path}: {error}. {remedy}") from error

    def copied(self, path: Path) -> "Reviews":
        """A new file at `path`, of today's version, with all that this one has at one moment."""
        with self.transaction("DEFERRED") as database, closing(sqlite3.connect(path)) as copy:
            self._version(database)  # the first read takes the lock, and waits for it
            database.backup(copy)
        return Reviews(path)

    def count_on_pairs(self) -> int:
        """How many decisions on pairs it has ever been given, for any graph."""
        with self.transaction("DEFERRED") as database:
            return database.execute("SELECT count(*) FROM pairs").fetchone()[0]

    def _version(self, database: sqlite3.Connection) -> int:
        """0 for an empty file."""
        (application,) = database.execute("PRAGMA application_id").fetchone()
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return 0
        if application != _APPLICATION:
            raise self._foreign()
        if version > VERSION:
            raise InputError(f"{self.path} is from a later kgpath. Upgrade kgpath.")
        return version

    def _foreign(self) -> InputError:
        return InputError(
            f"{self.path} is no file of reviews, and is left as it is. Choose another {argument('reviews')}."
        )
