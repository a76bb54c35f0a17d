"""Facts that accepted pairs will make one. Their verdicts must agree, or the merge would silently drop one."""

import sqlite3
from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import cast

from kgpath.graph.ledger import Fact
from kgpath.storage.decision_log import DecisionLog, Entry, last_entries
from kgpath.storage.pair_decisions import Of, Pair, joined_with
from kgpath.storage.same_graph import ReviewedGraph
from kgpath.support.errors import InputError

_KINDS: tuple[Of, ...] = "entities", "relations", "entities"
"""Of a fact's keys."""


def without_clashes(
    entries: list[Entry], database: sqlite3.Connection, log: DecisionLog, graph: ReviewedGraph
) -> list[Entry]:
    """Refuse the entries of a step if one fact would then be accepted and rejected. Those in bulk give way instead."""
    on_pairs = [entry for entry in entries if isinstance(entry.subject, Pair)]
    decided = last_entries([*log.on_pairs(database), *on_pairs])
    merging = _Merging([graph.current_pair(cast(Pair, each.subject)) for each in decided if each.verdict == "accepted"])
    new = [_spelled(entry, graph) for entry in entries]
    on_facts = [entry for entry in new if not isinstance(entry.subject, Pair)]
    spellings = [fact for entry in on_facts for fact in merging.spellings(_fact(entry))]
    if any(entry.verdict == "accepted" for entry in on_pairs):
        earlier = log.on_facts(database)
    elif len(spellings) > len(on_facts):
        histories = log.histories(database, spellings).values()
        earlier = sorted(chain.from_iterable(histories), key=lambda entry: entry.number)
    else:
        return entries
    clashes = list(merging.clashes(last_entries([*earlier, *on_facts])))
    kept = []
    for given, entry in zip(entries, new, strict=True):
        clash = next((clash for clash in clashes if merging.has_part_in(entry, *clash)), None)
        if clash is None:
            kept.append(given)
        elif not entry.in_bulk:
            first, second = (_text(each, graph) for each in clash)
            raise InputError(f"Merging makes one fact of {first} and {second}. Take one of the decisions back first.")
    return kept


class _Merging:
    """What some accepted pairs will do."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self._pairs = [pair for pair in pairs if pair.first != pair.second]  # the others are merged already
        self._paired = {(pair.of, key) for pair in self._pairs for key in pair[:2]}
        self._groups: dict[tuple[Of, str], dict[str, bool]] = {}

    def spellings(self, fact: Fact) -> list[Fact]:
        """The facts that will be one with it, itself included."""
        heads, relations, tails = (self._group(of, key) for of, key in zip(_KINDS, fact, strict=True))
        return [
            (head, relation, tail) if relations[relation] == relations[fact[1]] else (tail, relation, head)
            for head, relation, tail in product(heads, relations, tails)
        ]

    def clashes(self, last_words: Sequence[Entry]) -> Iterator[tuple[Entry, Entry]]:
        """The decisions, each with a later one, that differ on what will be one fact."""
        standing: dict[Fact, Entry] = {}
        for entry in last_words:
            if not entry.verdict:
                continue
            for earlier in filter(None, map(standing.get, self.spellings(_fact(entry)))):
                # A repair that only respells a fact says what the merge does.
                if earlier.verdict != entry.verdict and not _repairs(entry, earlier):
                    yield earlier, entry
            standing[_fact(entry)] = entry

    def has_part_in(self, entry: Entry, first: Entry, second: Entry) -> bool:
        """Whether it is one of two decisions on facts, or accepts a pair that makes those one."""
        if not isinstance(entry.subject, Pair):
            return entry.subject in (first.subject, second.subject)
        differing = set(first.subject) ^ set(second.subject)
        group = self._group(entry.subject.of, entry.subject.first)
        return entry.verdict == "accepted" and not differing.isdisjoint(group)

    def _group(self, of: Of, key: str) -> dict[str, bool]:
        """As `joined_with` gives it."""
        if (of, key) not in self._paired:
            return {key: False}
        if (of, key) not in self._groups:
            self._groups[of, key] = joined_with(key, [pair for pair in self._pairs if pair.of == of])
        return self._groups[of, key]


def _repairs(entry: Entry, earlier: Entry) -> bool:
    return entry.verdict == "accepted" and entry.instead_of == earlier.subject


def _fact(entry: Entry) -> Fact:
    return cast(Fact, entry.subject)


def _spelled(entry: Entry, graph: ReviewedGraph) -> Entry:
    """By the graph's keys, as the log will give it."""
    if isinstance(entry.subject, Pair):
        return entry._replace(subject=graph.current_pair(entry.subject))
    return entry._replace(subject=graph.current(entry.subject), spelling=entry.subject)


def _text(entry: Entry, graph: ReviewedGraph) -> str:
    head, relation, tail = (graph.keys[of].name_of(key) for of, key in zip(_KINDS, _fact(entry), strict=True))
    return f"{head} —{relation}→ {tail} ({entry.verdict} by {entry.reviewer or 'someone'})"
