"""The pairs that a run's merge files, its user and its reviewers have decided on. The last word on a pair wins."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

from kgpath.graph.dataset import Dataset
from kgpath.graph.ledger import PairEdit, rows_of, table_of
from kgpath.io.merging.graphs import merged_dataset, pairs_by_key
from kgpath.io.pairs import DecidedPairs, read_pairs
from kgpath.io.reading import Reading
from kgpath.io.report import Report

_KINDS: tuple[Literal["entities", "relations"], ...] = ("entities", "relations")

DecidedPair = tuple[str, str, Literal["entities", "relations"], bool, str | None, str]
"""A reviewer's last word on a pair: as a `PairEdit` begins; then the verdict and the time, as for a fact."""


def pairs_of(data: Dataset) -> list[PairEdit]:
    """All that stand behind a run's merged names. Until an update has recorded any, they are its source's."""
    if len(data.ledger.pairs):
        return rows_of(PairEdit, data.ledger.pairs)
    rows = []
    for of, names in zip(_KINDS, (data.entities, data.relations), strict=True):
        keys = names.keys
        rows += [PairEdit(keys[kept], key, of, inverse, True, "source") for key, _, kept, inverse in names.merged]
        rows += [PairEdit(keys[first], keys[second], of, False, False, "source") for first, second in names.apart]
    return rows


def read_pair_edits(
    tables: Any, data: Dataset, reading: Reading, by: Literal["source", "user"], *, must_match: bool = True
) -> list[PairEdit]:
    """Those of some files or objects, as `load` takes them as `merge`."""
    return _named(read_pairs(tables, data, reading, with_unknown=True, must_match=must_match), data, by)


def with_pair_decisions(pairs: Sequence[PairEdit], decided: Iterable[DecidedPair]) -> list[PairEdit]:
    """The pairs with the decisions, oldest first, that they do not have yet, and without those that were undone."""
    earlier = {pair.identity: pair for pair in pairs if pair.by == "reviewer"}
    new = []
    replaced = set()
    for first, second, of, inverse, verdict, time in decided:
        pair = PairEdit(first, second, of, inverse, verdict == "accepted", "reviewer", time)
        if not verdict or earlier.get(pair.identity) != pair:
            replaced.add(pair.identity)
            new += [pair] if verdict else []
    return [pair for pair in pairs if pair.by != "reviewer" or pair.identity not in replaced] + new


def with_given_pairs(pairs: Sequence[PairEdit], given: Sequence[PairEdit]) -> list[PairEdit]:
    """The pairs, and after them those of the `given` ones that say anything new."""
    said = {pair[:5] for pair in standing(pairs) if pair.by == "user"}
    repeated = {pair.identity for pair in given} - {pair.identity for pair in given if pair[:5] not in said}
    new = [pair for pair in given if pair.identity not in repeated]
    replaced = {pair.identity for pair in new}
    return [pair for pair in pairs if pair.by != "user" or pair.identity not in replaced] + new


def standing(pairs: Sequence[PairEdit]) -> list[PairEdit]:
    """Those of whoever spoke last on each pair. A file may say several things of one, such as in each direction."""
    last = {pair.identity: pair.by for pair in pairs}
    return [pair for pair in pairs if pair.by == last[pair.identity]]


def undoes_merges(before: Sequence[PairEdit], now: Sequence[PairEdit]) -> bool:
    """Whether a pair that was accepted no longer is."""
    was, still = ({pair[:4] for pair in standing(pairs) if pair.accepted} for pairs in (before, now))
    return not was <= still


def merged_by(data: Dataset, pairs: Sequence[PairEdit]) -> Dataset:
    """The data with the `standing` pairs merged or kept apart, and with all of them in its ledger."""
    if pairs:
        decided = []
        for of, names in zip(_KINDS, (data.entities, data.relations), strict=True):
            own = [pair for pair in standing(pairs) if pair.of == of]
            keys = [key for pair in own for key in pair[:2]]
            decided.append(pairs_by_key(keys, [pair.accepted for pair in own], [pair.inverse for pair in own], names))
        entities, relations = decided
        data = merged_dataset(data, DecidedPairs(entities, relations, "the run's pairs", is_requested=False), Report())
    is_worth_keeping = any(pair.by != "source" for pair in pairs)
    return replace(data, ledger=replace(data.ledger, pairs=table_of(PairEdit, pairs if is_worth_keeping else ())))


def _named(decided: DecidedPairs, data: Dataset, by: Literal["source", "user"]) -> list[PairEdit]:
    """A key that the data has merged away is not among the ids, and is named as the one that was kept."""
    rows = []
    for of, pairs, names in zip(_KINDS, decided[:2], (data.entities, data.relations), strict=True):
        keys = [*names.keys, *pairs.unknown] if len(pairs) else []
        columns = pairs.ids.tolist(), pairs.is_inverse.tolist(), pairs.is_accepted.tolist()
        for (first, second), inverse, accepted in zip(*columns, strict=True):
            rows.append(PairEdit(keys[first], keys[second], of, inverse, accepted, by))
    return sorted(set(rows))
