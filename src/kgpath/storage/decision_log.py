"""The rows of a file of reviews that belong to one graph. Rows are only ever added, so each subject has a history."""

import json
import sqlite3
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from kgpath.graph.ledger import Fact
from kgpath.io.transfer import SAME_GRAPH
from kgpath.storage.pair_decisions import Pair, Verdict
from kgpath.storage.same_graph import ReviewedGraph

Subject = Fact | Pair
"""What is decided on."""


class Entry(NamedTuple):
    """A row of the file.

    Attributes:
        verdict: None takes a decision back. That of an undoing is the one that stood after it.
        step: The name that all decisions of one action share, and by which they are undone. Older files have none.
        probability: The one that the reviewer saw.
        was_stored: Whether the reviewer saw it as a fact of the graph, to keep or to remove.
        instead_of: The stored fact for which this one was offered as a repair.
        in_bulk: Whether it was taken for its probability alone, with all others above some limit.
        is_undoing: Whether it undoes what its `step` did to this subject.
        number: Its place in its table, which the file gives it, like the `time` in UTC.
        spelling: A fact's keys as the row has them. The `subject` has others if those have been merged away.
    """

    subject: Subject
    verdict: Verdict | None
    step: str | None = None
    reviewer: str = ""
    note: str = ""
    probability: float | None = None
    was_stored: bool = False
    instead_of: Fact | None = None
    in_bulk: bool = False
    is_undoing: bool = False
    number: int = 0
    time: str = ""
    spelling: Fact | None = None


Histories = dict[Hashable, list[Entry]]
"""The entries on each subject, oldest first, by its `identity`. The subject that was touched last comes last."""

_DETAILS = ", ".join(Entry._fields[1:-1])
_SUBJECT_COLUMNS = {"decisions": "head, relation, tail", "pairs": "first, second, kind, inverse"}


def identity(subject: Subject) -> Hashable:
    return subject.identity if isinstance(subject, Pair) else subject


def counting(history: Sequence[Entry]) -> Entry | None:
    """The last decision that has been neither undone nor taken back."""
    decisions = in_force(history)
    return decisions[-1] if decisions else None


def in_force(history: Sequence[Entry]) -> list[Entry]:
    """The decisions that have been neither undone nor taken back, oldest first. Later ones may have overruled them.

    Taking one back leaves those on another spelling, which was another fact until a merge.
    """
    undone = {entry.step for entry in history if entry.is_undoing}
    decisions: list[Entry] = []
    for entry in history:
        if entry.step in undone:
            continue
        if entry.verdict:
            decisions.append(entry)
        else:
            others = [other for other in decisions if other.spelling != entry.spelling]
            # With none of its own spelling, it was made after the merge.
            decisions = others if len(others) < len(decisions) else []
    return decisions


def agreeing(history: Sequence[Entry]) -> list[Entry]:
    """The decision that counts and those just before it that say the same, the latest first."""
    decisions = in_force(history)[::-1]
    return list(takewhile(lambda entry: entry[:2] == decisions[0][:2], decisions))


def by_subject(entries: Iterable[Entry]) -> Histories:
    histories: Histories = {}
    for entry in entries:
        history = histories.pop(identity(entry.subject), [])
        history.append(entry)
        histories[identity(entry.subject)] = history
    return histories


def last_entries(entries: Iterable[Entry]) -> list[Entry]:
    """For each subject, the entry that counts; or else its last one, without a verdict."""
    return [counting(history) or history[-1]._replace(verdict=None) for history in by_subject(entries).values()]


class DecisionLog:
    """Each method works within a transaction of the caller's. Entries come oldest first.

    A row belongs to a graph that has most of the facts of the one that it was made on, and has the names in it,
    if only as names that were merged into others. Version 1 recorded no graph. Its rows belong
    to a graph that has the names of most of them.
    """

    def __init__(self, graph: ReviewedGraph) -> None:
        self._graph = graph
        self._continues: dict[int | None, bool] = {}

    def on_facts(self, database: sqlite3.Connection, where: str = "TRUE", values: Any = ()) -> list[Entry]:
        """Those that meet an SQL condition. Their keys are those of this graph."""
        return [
            _entry(self._graph.current((head, relation, tail)), [*details, (head, relation, tail)])
            for head, relation, tail, *details in self._rows(database, "decisions", where, values)
            if self._graph.has_names((head, relation, tail))
        ]

    def on_pairs(self, database: sqlite3.Connection, where: str = "TRUE", values: Any = ()) -> list[Entry]:
        """The same, by the keys that they were made with, so that a merge can be taken back."""
        return [
            _entry(Pair(first, second, of, bool(inverse)), details)
            for first, second, of, inverse, *details in self._rows(database, "pairs", where, values)
            if self._graph.has_pair(Pair(first, second, of))
        ]

    def histories(self, database: sqlite3.Connection, subjects: Collection[Subject]) -> Histories:
        """One for each of the subjects, whose keys are this graph's. It is empty if nobody has decided on that."""
        facts = [subject for subject in subjects if not isinstance(subject, Pair)]
        entities = self._graph.keys["entities"]
        # A fact may have been decided under a name that is merged away, and with an inverse relation from its tail.
        ends = json.dumps([key for fact in facts for end in fact[::2] for key in (end, *entities.former(end))])
        near = "head IN (SELECT value FROM json_each(:ends)) AND tail IN (SELECT value FROM json_each(:ends))"
        entries = self.on_facts(database, near, {"ends": ends})
        if len(facts) < len(subjects):
            entries += self.on_pairs(database)
        found = by_subject(entries)
        return {key: found.get(key, []) for key in map(identity, subjects)}

    def of_step(self, database: sqlite3.Connection, step: str) -> list[Entry]:
        return [*self.on_facts(database, "step = ?", [step]), *self.on_pairs(database, "step = ?", [step])]

    def add(self, database: sqlite3.Connection, entries: Iterable[Entry]) -> None:
        graph = self._number(database)
        for entry in entries:
            table = "pairs" if isinstance(entry.subject, Pair) else "decisions"
            given = entry._asdict() | {"instead_of": entry.instead_of and json.dumps(entry.instead_of), "graph": graph}
            del given["subject"], given["number"], given["time"], given["spelling"]
            values = [*entry.subject, *given.values()]
            columns = ", ".join([_SUBJECT_COLUMNS[table], *given])
            database.execute(f"INSERT INTO {table} ({columns}) VALUES ({', '.join('?' * len(values))})", values)

    def claim_since(self, database: sqlite3.Connection, trained: float) -> None:
        """Record this graph for the rows of version 1 that have its names, and came after its run was `trained`."""
        later = (
            "SELECT number, head, relation, tail FROM decisions WHERE graph ISNULL AND time > datetime(?, 'unixepoch')"
        )
        for number, head, relation, tail in database.execute(later, [trained]).fetchall():
            if self._graph.has_names((head, relation, tail)):
                database.execute("UPDATE decisions SET graph = ? WHERE number = ?", [self._number(database), number])

    def _rows(self, database: sqlite3.Connection, table: str, where: str, values: Any) -> list[list[Any]]:
        """The subject's columns and then the `_DETAILS`, of the rows that were made on this graph."""
        query = f"SELECT graph, {_SUBJECT_COLUMNS[table]}, {_DETAILS} FROM {table} WHERE {where} ORDER BY number"
        return [row for graph, *row in database.execute(query, values).fetchall() if self._is_same(database, graph)]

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


def _entry(subject: Subject, details: Sequence[Any]) -> Entry:
    """From a row's `_DETAILS` and any spelling, in which a fact is text, and a truth value a number."""
    entry = Entry(subject, *details)
    return entry._replace(
        was_stored=bool(entry.was_stored),
        instead_of=tuple(json.loads(str(entry.instead_of))) if entry.instead_of else None,
        in_bulk=bool(entry.in_bulk),
        is_undoing=bool(entry.is_undoing),
    )
