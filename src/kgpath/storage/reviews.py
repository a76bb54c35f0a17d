"""Reviewers' decisions. Each belongs to the graph that it was made on, and so outlives a run."""

import sqlite3
import tempfile
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, cast

from kgpath.graph.dataset import Dataset
from kgpath.graph.ledger import Fact
from kgpath.storage.decision_log import (
    DecisionLog,
    Entry,
    Histories,
    Subject,
    by_subject,
    counting,
    identity,
    in_force,
    last_entries,
)
from kgpath.storage.layout import MANIFEST
from kgpath.storage.merged_facts import without_clashes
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
    """A decision would overrule some `standing` ones that its reviewer has not been told of."""

    def __init__(self, standing: Sequence[Entry]) -> None:
        first = standing[0]
        what = "pair" if isinstance(first.subject, Pair) else "fact"
        who = first.reviewer or "Someone else"
        super().__init__(f"{who} has {first.verdict} this {what}. Decide again to overrule them.")
        self.standing = standing


class Choice(NamedTuple):
    """An entry to add. It `replaces` the standing decision that the reviewer knows of, by its verdict or its number."""

    entry: Entry
    replaces: Verdict | int | None = None


class Position(NamedTuple):
    """How far the file has been read: the last number in each of its tables."""

    facts: int = 0
    pairs: int = 0


def default_reviews(run_folder: Path) -> Path:
    """Where a run's decisions are kept unless the user chooses. The file need not exist."""
    return Path(f"{run_folder.resolve()}.reviews.sqlite")


def decided_pairs(path: Path, data: Dataset) -> list[PairDecision]:
    """`Decisions.on_pairs` of a file, which is neither made nor changed."""
    reviews = Reviews(path, read_only=True)
    return Decisions(reviews, data).on_pairs() if reviews.version >= FIRST_WITH_PAIRS else []


class LastWords(NamedTuple):
    """The last decision on each fact and on each pair, oldest first. One that was taken back has no verdict.

    The facts that were accepted `in_bulk` were not read, and so say nothing of how true a probability is.
    """

    on_facts: list[Decision]
    on_pairs: list[PairDecision]
    in_bulk: frozenset[Fact] = frozenset()


@contextmanager
def decisions_now(path: Path, data: Dataset, run_folder: Path) -> Iterator["Decisions"]:
    """Those of a file at one moment, on that run's graph. Even a file of an earlier version is not changed."""
    with tempfile.TemporaryDirectory(prefix="kgpath-") as folder:
        decisions = Decisions(Reviews(path, read_only=True).copied(Path(folder, "reviews.sqlite")), data)
        decisions.claim_since((run_folder / MANIFEST).stat().st_mtime)
        if others := decisions.count_of_others():
            notice(f"Of the decisions in {path}, {others:,} are about another graph, or names that it no longer has.")
        yield decisions


class Decisions:
    """Those of a file that belong to one graph. What is decided is on disk when the method returns."""

    def __init__(self, reviews: Reviews, data: Dataset) -> None:
        self._reviews = reviews
        self._graph = ReviewedGraph(data)
        self._log = DecisionLog(self._graph)

    def take(self, choices: Sequence[Choice]) -> None:
        """Add the entries of one step, all or none. A step that is sent again, after a lost answer, counts once.

        It is refused if it would overrule a decision that it does not say it `replaces`, or if accepted pairs
        would then join a rejected pair, or an accepted fact and a rejected one. An entry `in_bulk` gives way to any
        decision on a fact instead.
        """
        step = choices[0].entry.step
        with self._reviews.transaction() as database:
            if step and self._log.of_step(database, step):
                return
            histories = self._log.histories(database, [self.current(entry.subject) for entry, _ in choices])
            entries = []
            unknown = []
            for entry, replaces in choices:
                history = histories[identity(self.current(entry.subject))]
                standing = counting(history)
                if standing and entry.in_bulk:
                    continue
                if standing and _overrules(entry, standing) and replaces not in (standing.verdict, standing.number):
                    unknown.append(standing)
                elif entry.verdict:
                    entries.append(entry)
                else:
                    spellings = dict.fromkeys(decision.spelling or entry.subject for decision in in_force(history))
                    entries += [entry._replace(subject=spelling) for spelling in spellings]
            if unknown:
                raise OverruledError(unknown)
            self._check_pairs(database, entries)
            self._log.add(database, without_clashes(entries, database, self._log, self._graph))

    def undo(self, step: str, reviewer: str = "") -> list[Subject]:
        """Leave a step's subjects, which it returns, as if it had not been taken. Others' decisions stay."""
        with self._reviews.transaction() as database:
            taken = self._log.of_step(database, step)
            subjects = [entry.subject for entry in taken if not entry.is_undoing]
            if len(subjects) < len(taken):
                return subjects
            undoings = []
            for history in self._log.histories(database, subjects).values():
                after = counting([entry for entry in history if entry.step != step]) or Entry(history[-1].subject, None)
                undoings.append(Entry(after.subject, after.verdict, step, reviewer, is_undoing=True))
            self._check_pairs(database, undoings)
            self._log.add(database, without_clashes(undoings, database, self._log, self._graph))
            return subjects

    def decide(self, fact: Fact, verdict: Verdict | None, replaces: Verdict | None) -> None:
        """`take` one decision, without a reviewer."""
        self.take([Choice(Entry(fact, verdict), replaces)])

    def decide_pair(self, pair: Pair, verdict: Verdict | None, replaces: Verdict | None) -> None:
        self.take([Choice(Entry(pair, verdict), replaces)])

    def current(self, subject: Subject) -> Subject:
        """A fact by this graph's keys. A pair keeps its own, so that a merge can be taken back."""
        return subject if isinstance(subject, Pair) else self._graph.current(subject)

    def history(self, subject: Subject) -> list[Entry]:
        """Oldest first."""
        with self._reviews.transaction("DEFERRED") as database:
            [history] = self._log.histories(database, [self.current(subject)]).values()
            return history

    def changed_since(self, position: Position) -> tuple[Histories, Position]:
        """The whole history of each subject that has an entry after the `position`, and the position now."""
        ends = "SELECT (SELECT ifnull(max(number), 0) FROM decisions), (SELECT ifnull(max(number), 0) FROM pairs)"
        with self._reviews.transaction("DEFERRED") as database:
            entries = self._log.on_facts(database, "number > ?", [position.facts])
            entries += self._log.on_pairs(database, "number > ?", [position.pairs])
            histories = by_subject(entries)
            if position != Position():
                histories = self._log.histories(database, [history[0].subject for history in histories.values()])
            return histories, Position(*database.execute(ends).fetchone())

    def verdict(self, fact: Fact) -> Verdict | None:
        standing = counting(self.history(fact))
        return standing.verdict if standing else None

    def standing(self) -> list[Decision]:
        """The latest first."""
        return [decision for decision in self.last_words().on_facts[::-1] if decision.verdict]

    def last_words(self) -> LastWords:
        with self._reviews.transaction("DEFERRED") as database:
            on_facts = last_entries(self._log.on_facts(database))
            on_pairs = last_entries(self._log.on_pairs(database))
        return LastWords(
            [Decision._make([*entry.subject, entry.verdict, entry.time]) for entry in on_facts],
            list(map(_pair_decision, on_pairs)),
            frozenset(cast(Fact, entry.subject) for entry in on_facts if entry.in_bulk),
        )

    def on_pairs(self) -> list[PairDecision]:
        """Those that stand, the latest first, by this graph's keys, without the pairs that it has merged."""
        current: dict[Hashable, PairDecision] = {}
        for decision in self.last_words().on_pairs[::-1]:
            pair = self._graph.current_pair(decision.pair)
            if decision.verdict and pair.first != pair.second:
                current.setdefault(pair.identity, PairDecision(*pair, decision.verdict, decision.time))
        return list(current.values())

    def merges(self) -> list[PairDecision]:
        """All that a merge file should say: what the graph's own merge files did, and the decisions, latest last."""
        with self._reviews.transaction("DEFERRED") as database:
            return self._with_given(self._log.on_pairs(database))

    def named(self, pair: Pair) -> dict[str, Any]:
        """A pair in the columns of `duplicates`, with `of`."""
        name_of = self._graph.keys[pair.of].name_of
        names = {"first": name_of(pair.first), "second": name_of(pair.second)}
        return names | {"first_id": pair.first, "second_id": pair.second, "of": pair.of, "inverse": pair.inverse}

    def count_of_others(self) -> int:
        """How many of the file's decisions do not belong to this graph."""
        with self._reviews.transaction("DEFERRED") as database:
            total = "SELECT (SELECT count(*) FROM decisions) + (SELECT count(*) FROM pairs)"
            own = len(self._log.on_facts(database)) + len(self._log.on_pairs(database))
            return database.execute(total).fetchone()[0] - own

    def claim_since(self, trained: float) -> None:
        """Record this graph for the decisions of version 1 that have its names, and came after its run was `trained`.

        That parts the graphs which took turns in one folder. The time is in seconds since 1970.
        """
        with self._reviews.transaction() as database:
            self._log.claim_since(database, trained)

    def _check_pairs(self, database: sqlite3.Connection, entries: Sequence[Entry]) -> None:
        """Refuse entries after which the pairs could not be merged."""
        on_pairs = [entry for entry in entries if isinstance(entry.subject, Pair)]
        if not on_pairs:
            return
        standing = self._with_given(self._log.on_pairs(database))
        for decision in map(_pair_decision, on_pairs):
            standing = [other for other in standing if other.pair.identity != decision.pair.identity]
            if decision.verdict:
                check_chains(decision.pair, decision.verdict, standing, self._graph.keys[decision.of].name_of)
                standing.append(decision)

    def _with_given(self, entries: list[Entry]) -> list[PairDecision]:
        """The pairs that the graph was given as merged or apart, and then the standing decisions, the latest last.

        What it was given may have come from these decisions. That is left to them, so that it can be taken back.
        """
        history = list(map(_pair_decision, entries))
        standing = [_pair_decision(entry) for entry in last_entries(entries) if entry.verdict]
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
        return given + standing


def _overrules(entry: Entry, standing: Entry) -> bool:
    """Two who find that a pair is one still differ if they would keep different names."""
    is_merge = isinstance(entry.subject, Pair) and entry.verdict == "accepted"
    return entry.verdict != standing.verdict or (is_merge and entry.subject != standing.subject)


def _pair_decision(entry: Entry) -> PairDecision:
    return PairDecision._make([*entry.subject, entry.verdict, entry.time])
