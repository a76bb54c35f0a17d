"""Relations that only repeat another backwards. kgpath walks both ways, and they would give answers away."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kgpath.graph.facts import Facts
from kgpath.graph.timeline import SPLIT
from kgpath.io.report import Report, counted
from kgpath.io.source import Source
from kgpath.numerics.arrays import Ints, distinct, no_rows, without
from kgpath.support.messages import notice

_MARKS = "inv|inverse|rev|reverse"
_PATTERNS = (rf"(.+)[_ .-](?:{_MARKS})", r"(.+)(?:\^-1|⁻¹)", rf"(?:{_MARKS})[_ .-](.+)", "_(.+)")


class _Pairs(NamedTuple):
    """One relation's (head, tail) pairs in each kind of file, `[N, 2]` each."""

    train: Ints
    evidence: Ints
    held_out: Ints


def fold_inverses(source: Source, evidence: Ints, report: Report) -> Source:
    """The source with exact inverses turned into the facts that they mirror. No held-out fact reaches training so.

    Args:
        evidence: Further training facts, as MINERVA's `graph.txt` has them. They join here, since an inverse among
            them may be a held-out fact.
    """
    target = _fold_targets(source, evidence)
    keys = source.relations.keys
    stays = target == np.arange(len(keys))
    if stays.all() and not len(evidence):
        return source
    new_id = (stays.cumsum() - 1)[target]

    def convert(rows: Ints) -> Ints:
        ends = np.where(stays[rows[:, 1], None], rows[:, [0, 2]], rows[:, [2, 0]])
        return np.column_stack([ends[:, 0], new_id[rows[:, 1]], ends[:, 1], rows[:, 3:]])

    is_forward = stays[source.facts[:, 1]]
    if not stays.all():
        report.dropped["inverses"] += int(np.sum(~is_forward))
    added = without(convert(np.concatenate([source.facts[~is_forward], evidence])), convert(_held_out(source)))
    valid, test = (None if rows is None else distinct(convert(rows)) for rows in (source.valid, source.test))
    facts = distinct(np.concatenate([convert(source.facts[is_forward]), added]))
    dated = source.dated
    if dated is not None:
        occurrences = Facts.from_rows(convert(dated))
        dated = occurrences.take((occurrences.dates[:, SPLIT] > 0) | occurrences.among(Facts(facts))).to_rows()
    return replace(
        source,
        relations=source.relations.take(np.flatnonzero(stays).tolist()),
        facts=facts,
        dated=dated,
        valid=valid,
        test=test,
        labelled={split: convert(rows) for split, rows in source.labelled.items()},
    )


def _fold_targets(source: Source, evidence: Ints) -> Ints:
    """For each relation, the one that it is folded into, or itself."""
    keys = source.relations.keys
    target = np.arange(len(keys))
    suspects = _suspects(source)
    if not suspects:
        return target
    tables = (_by_relation(rows, len(keys)) for rows in (source.facts, evidence, _held_out(source)))
    pairs = list(map(_Pairs, *tables))
    folded = []
    kept = []
    for inverse, base in suspects:
        if target[base] != base or target[inverse] != inverse:
            continue
        if _mirrors(pairs[base], _Pairs(*(rows[:, ::-1] for rows in pairs[inverse]))):
            folded.append(f"{keys[inverse]!r} and {keys[base]!r}")
            target[inverse] = base
        else:
            kept.append(f"{keys[inverse]!r} and {keys[base]!r}")
    if folded:
        notice(f"Inverses folded: {len(folded):,} (such as {folded[0]}, which mirror each other exactly).")
    if kept:
        others = f" The same goes for {counted(len(kept) - 1, 'more pair')}." if len(kept) > 1 else ""
        notice(f"{kept[0]} do not mirror each other exactly, so both stay.{others}")
    return target


def _held_out(source: Source) -> Ints:
    return np.concatenate([no_rows(3), *(rows for rows in (source.valid, source.test) if rows is not None)])


def _suspects(source: Source) -> list[tuple[int, int]]:
    """Each relation that is named as the inverse of another, with that other. Shorter names come first."""
    ids = {key: i for i, key in enumerate(source.relations.keys)}
    keys = sorted(ids, key=lambda key: (len(key), key))
    matches = (re.fullmatch(pattern, key, re.IGNORECASE) for key in keys for pattern in _PATTERNS)
    return [(ids[match[0]], ids[match[1]]) for match in matches if match and match[1] in ids]


def _by_relation(facts: Ints, count: int) -> list[Ints]:
    """Each relation's (head, tail) pairs."""
    sizes = np.bincount(facts[:, 1], minlength=count)
    return np.split(facts[np.argsort(facts[:, 1]), ::2], sizes.cumsum()[:-1])


def _mirrors(first: _Pairs, second: _Pairs) -> bool:
    """Whether two relations have the same pairs.

    Data sets often add inverses to all but the held-out facts, or to the evidence only, so those count alone too.
    """
    held_out = np.concatenate([first.held_out, second.held_out])

    def versions(pairs: _Pairs) -> list[Ints]:
        learned = np.concatenate([pairs.train, pairs.evidence])
        return [np.concatenate(pairs), without(learned, held_out), without(pairs.evidence, held_out)]

    compared = zip(versions(first), versions(second), strict=True)
    return any(len(pairs) and np.array_equal(distinct(pairs), distinct(others)) for pairs, others in compared)
