"""Reviewers' decisions, in an SQLite file. Each belongs to the graph that it was made on, and so outlives a run."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from kgpath.graph.dataset import Dataset
from kgpath.io.transfer import SAME_GRAPH
from kgpath.storage.folder import is_run
from kgpath.storage.same_graph import Fact, ReviewedGraph
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, WriteError
from kgpath.support.files import writing

_APPLICATION = 0x6B677061
"""The letters "kgpa", which mark the file as kgpath's."""

_WAIT_SECONDS = 30
"""For another program to let go of the file."""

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
)
VERSION = len(_MIGRATIONS)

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
    """The file, which may hold the decisions of several graphs. Threads and processes may share it."""

    def __init__(self, path: Path) -> None:
        path = path.expanduser().resolve()
        self.path = path
        if run := next(filter(is_run, path.parents), None):
            raise InputError(f"{path} would be lost with the run {run}. Choose a {argument('reviews')} outside it.")
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        with self.transaction() as database:
            (application,) = database.execute("PRAGMA application_id").fetchone()
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                version = 0
            elif application != _APPLICATION:
                raise self._foreign()
            elif version > VERSION:
                raise InputError(f"{path} is from a later kgpath. Upgrade kgpath.")
            for statements in _MIGRATIONS[version:]:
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

    def _foreign(self) -> InputError:
        return InputError(
            f"{self.path} is no file of reviews, and is left as it is. Choose another {argument('reviews')}."
        )


class Decisions:
    """Those of a file that belong to one graph.

    A decision does if the graph has most of the facts of the one that it was made on, and has its three names.
    Version 1 recorded no graph. Its decisions belong to a graph that has the names of most of them.
    """

    def __init__(self, reviews: Reviews, data: Dataset) -> None:
        self._reviews = reviews
        self._graph = ReviewedGraph(data)
        self._continues: dict[int | None, bool] = {}

    def decide(self, fact: Fact, verdict: Verdict | None, replaces: Verdict | None) -> None:
        """It is on disk when this returns. It is refused unless the fact's verdict is the one that it `replaces`."""
        with self._reviews.transaction() as database:
            standing = self._verdict(database, fact)
            if standing not in (replaces, verdict):
                done = f"{standing} this fact" if standing else "taken back the decision on this fact"
                raise OverruledError(f"Someone else has just {done}. Decide again to overrule them.")
            if standing != verdict:
                row = *fact, verdict, self._number(database)
                database.execute("INSERT INTO decisions (head, relation, tail, verdict, graph) VALUES (?,?,?,?,?)", row)

    def verdict(self, fact: Fact) -> Verdict | None:
        with self._reviews.transaction("DEFERRED") as database:
            return self._verdict(database, fact)

    def standing(self) -> list[Decision]:
        """The latest first."""
        with self._reviews.transaction("DEFERRED") as database:
            last: dict[Fact, Decision] = {}
            for decision in self._belonging(database):
                last.setdefault(decision[:3], decision)
        return [decision for decision in last.values() if decision.verdict]

    def count_of_others(self) -> int:
        """How many of the file's decisions do not belong to this graph."""
        with self._reviews.transaction("DEFERRED") as database:
            (total,) = database.execute("SELECT count(*) FROM decisions").fetchone()
            return total - len(self._belonging(database))

    def claim_since(self, trained: float) -> None:
        """Record this graph for the decisions of version 1 that have its names, and came after its run was `trained`.

        That parts the graphs which took turns in one folder. The time is in seconds since 1970.
        """
        later = (
            "SELECT number, head, relation, tail FROM decisions WHERE graph ISNULL AND time > datetime(?, 'unixepoch')"
        )
        with self._reviews.transaction() as database:
            for number, head, relation, tail in database.execute(later, [trained]).fetchall():
                if self._graph.has_names((head, relation, tail)):
                    graph = self._number(database)
                    database.execute("UPDATE decisions SET graph = ? WHERE number = ?", [graph, number])

    def _verdict(self, database: sqlite3.Connection, fact: Fact) -> Verdict | None:
        decisions = self._belonging(database, "WHERE (head, relation, tail) = (?, ?, ?)", fact)
        return decisions[0].verdict if decisions else None

    def _belonging(self, database: sqlite3.Connection, where: str = "", values: tuple = ()) -> list[Decision]:
        """The latest first, with those that take another back."""
        query = f"SELECT graph, head, relation, tail, verdict, time FROM decisions {where} ORDER BY number DESC"
        return [
            Decision(head, relation, tail, verdict, time)
            for graph, head, relation, tail, verdict, time in database.execute(query, values).fetchall()
            if self._is_same(database, graph) and self._graph.has_names((head, relation, tail))
        ]

    def _is_same(self, database: sqlite3.Connection, graph: int | None) -> bool:
        """Whether the file's graph of that number is this one."""
        if graph in self._continues:
            return self._continues[graph]
        if graph is None:
            facts = database.execute(
                "SELECT DISTINCT head, relation, tail FROM decisions WHERE graph ISNULL"
            ).fetchall()
            is_same = sum(map(self._graph.has_names, facts)) > SAME_GRAPH * len(facts)
        else:
            row = database.execute("SELECT sample FROM graphs WHERE number = ?", [graph]).fetchone()
            is_same = row is not None and self._graph.continues([tuple(fact) for fact in json.loads(row[0])])
        self._continues[graph] = is_same
        return is_same

    def _number(self, database: sqlite3.Connection) -> int:
        """That of this graph's row, which is made if there is none."""
        sample = [json.dumps(self._graph.sample)]
        database.execute("INSERT OR IGNORE INTO graphs (sample) VALUES (?)", sample)
        return database.execute("SELECT number FROM graphs WHERE sample = ?", sample).fetchone()[0]
