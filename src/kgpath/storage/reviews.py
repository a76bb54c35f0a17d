"""Reviewers' decisions. Each belongs to the graph that it was made on, and so outlives a run."""

import json
import sqlite3
import tempfile
from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple

from kgpath.graph.dataset import Dataset
from kgpath.graph.ledger import Fact
from kgpath.io.transfer import SAME_GRAPH
from kgpath.storage.pair_decisions import Pair, PairDecision, Verdict, beyond, check_chains
from kgpath.storage.review_file import FIRST_WITH_PAIRS, Reviews
from kgpath.storage.same_graph import ReviewedGraph
from kgpath.support.errors import InputError
from kgpath.support.messages import notice


class Decision(NamedTuple):
    """The time is UTC."""

    head: str
    relation: str
    tail: str
    verdict: Verdict
    time: str


class OverruledError(InputError):
    """Someone else has decided on the fact or the pair since it was shown."""


def default_reviews(run_folder: Path) -> Path:
    """Where a run's decisions are kept unless the user chooses. The file need not exist."""
    return Path(f"{run_folder.resolve()}.reviews.sqlite")


def decided_pairs(path: Path, data: Dataset) -> list[PairDecision]:
    """`Decisions.on_pairs` of a file, which is neither made nor changed."""
    reviews = Reviews(path, read_only=True)
    return Decisions(reviews, data).on_pairs() if reviews.version >= FIRST_WITH_PAIRS else []


class LastWords(NamedTuple):
    """The last decision on each fact and on each pair, oldest first. One that was taken back has no verdict."""

    on_facts: list[Decision]
    on_pairs: list[PairDecision]


def last_words(path: Path, data: Dataset, trained: float) -> LastWords:
    """Those of a file at one moment. It is not changed, even if it is of an earlier version.

    Args:
        trained: When the graph's run was made, in seconds since 1970.
    """
    with tempfile.TemporaryDirectory(prefix="kgpath-") as folder:
        decisions = Decisions(Reviews(path, read_only=True).copied(Path(folder, "reviews.sqlite")), data)
        decisions.claim_since(trained)
        if others := decisions.count_of_others():
            notice(f"Of the decisions in {path}, {others:,} are about another graph, or names that it no longer has.")
        return decisions.last_words()


class Decisions:
    """Those of a file that belong to one graph.

    A decision does if the graph has most of the facts of the one that it was made on, and has the names in it,
    if only as names that were merged into others. Version 1 recorded no graph. Its decisions belong
    to a graph that has the names of most of them.
    """

    def __init__(self, reviews: Reviews, data: Dataset) -> None:
        self._reviews = reviews
        self._graph = ReviewedGraph(data)
        self._continues: dict[int | None, bool] = {}

    def decide(self, fact: Fact, verdict: Verdict | None, replaces: Verdict | None) -> None:
        """It is on disk when this returns. It is refused unless the fact's verdict is the one that it `replaces`."""
        with self._reviews.transaction() as database:
            standing = self._verdict(database, fact)
            _check_unchanged("fact", standing, (replaces, verdict))
            if standing != verdict:
                row = *fact, verdict, self._number(database)
                database.execute("INSERT INTO decisions (head, relation, tail, verdict, graph) VALUES (?,?,?,?,?)", row)

    def verdict(self, fact: Fact) -> Verdict | None:
        with self._reviews.transaction("DEFERRED") as database:
            return self._verdict(database, fact)

    def standing(self) -> list[Decision]:
        """The latest first."""
        with self._reviews.transaction("DEFERRED") as database:
            return [decision for decision in self._last_on_facts(database) if decision.verdict]

    def last_words(self) -> LastWords:
        with self._reviews.transaction("DEFERRED") as database:
            return LastWords(self._last_on_facts(database)[::-1], _last_on_pairs(self._belonging_pairs(database))[::-1])

    def decide_pair(self, pair: Pair, verdict: Verdict | None, replaces: Verdict | None) -> None:
        """As `decide`. It is also refused if accepted pairs would then join a rejected one."""
        with self._reviews.transaction() as database:
            history = self._belonging_pairs(database)
            before = next((other for other in _last_on_each(history) if other.pair.identity == pair.identity), None)
            _check_unchanged("pair", before.verdict if before else None, (replaces, verdict))
            if verdict:
                check_chains(pair, verdict, self._with_given(history), self._graph.keys[pair.of].name_of)
            is_repeated = before[:5] == (*pair, verdict) if before else verdict is None
            if not is_repeated:
                columns = "first, second, kind, inverse, verdict, graph"
                row = *pair, verdict, self._number(database)
                database.execute(f"INSERT INTO pairs ({columns}) VALUES (?,?,?,?,?,?)", row)

    def standing_pairs(self) -> list[PairDecision]:
        """The latest first, by the keys that they were made with."""
        with self._reviews.transaction("DEFERRED") as database:
            return _last_on_each(self._belonging_pairs(database))

    def on_pairs(self) -> list[PairDecision]:
        """The same by this graph's keys, without the pairs that it has merged."""
        current = [
            PairDecision(*self._graph.current_pair(decision.pair), decision.verdict, decision.time)
            for decision in self.standing_pairs()
        ]
        return _last_on_each([decision for decision in current if decision.first != decision.second])

    def merges(self) -> list[PairDecision]:
        """All that a merge file should say: what the graph's own merge files did, and the decisions, latest last."""
        with self._reviews.transaction("DEFERRED") as database:
            return self._with_given(self._belonging_pairs(database))

    def named(self, pair: Pair) -> dict[str, Any]:
        """A pair in the columns of `duplicates`, with `of`."""
        name_of = self._graph.keys[pair.of].name_of
        names = {"first": name_of(pair.first), "second": name_of(pair.second)}
        return names | {"first_id": pair.first, "second_id": pair.second, "of": pair.of, "inverse": pair.inverse}

    def count_of_others(self) -> int:
        """How many of the file's decisions do not belong to this graph."""
        with self._reviews.transaction("DEFERRED") as database:
            counting = "SELECT (SELECT count(*) FROM decisions) + (SELECT count(*) FROM pairs)"
            (total,) = database.execute(counting).fetchone()
            return total - len(self._belonging(database)) - len(self._belonging_pairs(database))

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
        fact = self._graph.current(fact)
        entities = self._graph.keys["entities"]
        # It may have been decided under a name that is merged away, and with an inverse relation from its tail.
        ends = json.dumps([key for end in fact[::2] for key in (end, *entities.former(end))])
        near = "WHERE head IN (SELECT value FROM json_each(:ends)) AND tail IN (SELECT value FROM json_each(:ends))"
        decisions = self._belonging(database, near, {"ends": ends})
        return next((decision.verdict for decision in decisions if decision[:3] == fact), None)

    def _last_on_facts(self, database: sqlite3.Connection) -> list[Decision]:
        """The latest first, with those that take another back."""
        last: dict[Fact, Decision] = {}
        for decision in self._belonging(database):
            last.setdefault(decision[:3], decision)
        return list(last.values())

    def _belonging(self, database: sqlite3.Connection, where: str = "", values: Any = ()) -> list[Decision]:
        """The latest first, with those that take another back. Their keys are those of this graph."""
        query = f"SELECT graph, head, relation, tail, verdict, time FROM decisions {where} ORDER BY number DESC"
        return [
            Decision(*self._graph.current((head, relation, tail)), verdict, time)
            for graph, head, relation, tail, verdict, time in database.execute(query, values).fetchall()
            if self._is_same(database, graph) and self._graph.has_names((head, relation, tail))
        ]

    def _belonging_pairs(self, database: sqlite3.Connection) -> list[PairDecision]:
        """The latest first, with those that take another back."""
        query = "SELECT graph, first, second, kind, inverse, verdict, time FROM pairs ORDER BY number DESC"
        return [
            PairDecision(first, second, of, bool(inverse), verdict, time)
            for graph, first, second, of, inverse, verdict, time in database.execute(query).fetchall()
            if self._is_same(database, graph) and self._graph.has_pair(Pair(first, second, of))
        ]

    def _with_given(self, history: list[PairDecision]) -> list[PairDecision]:
        """The pairs that the graph was given as merged or apart, and then the standing decisions, the latest last.

        What it was given may have come from these decisions. That is left to them, so that it can be taken back.
        """
        standing = _last_on_each(history)
        overruled = {decision.pair.identity for decision in standing}
        decided = {self._graph.current_pair(decision.pair).identity for decision in history}
        given = []
        for of, keys in self._graph.keys.items():
            applied = [
                (decision.first, decision.second)
                for decision in history
                if (decision.of, decision.verdict) == (of, "accepted")
                and keys.current(decision.first)[0] == keys.current(decision.second)[0]
            ]
            merges = [pair for pair in beyond(keys.merges, applied) if pair.identity not in overruled]
            given += [PairDecision(*pair, "accepted", "") for pair in merges]
            given += [PairDecision(*pair, "rejected", "") for pair in keys.apart if pair.identity not in decided]
        return given + standing[::-1]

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


def _check_unchanged(what: str, standing: Verdict | None, expected: tuple[Verdict | None, ...]) -> None:
    if standing not in expected:
        done = f"{standing} this {what}" if standing else f"taken back the decision on this {what}"
        raise OverruledError(f"Someone else has just {done}. Decide again to overrule them.")


def _last_on_each(latest_first: list[PairDecision]) -> list[PairDecision]:
    """Those that stand."""
    return [decision for decision in _last_on_pairs(latest_first) if decision.verdict]


def _last_on_pairs(latest_first: list[PairDecision]) -> list[PairDecision]:
    """The same, with those that take another back."""
    last: dict[Hashable, PairDecision] = {}
    for decision in latest_first:
        last.setdefault(decision.pair.identity, decision)
    return list(last.values())
